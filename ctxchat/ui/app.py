"""The app: opening a chat before the screen is taken, and closing it afterwards."""

import asyncio
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from textual import events
from textual.app import App
from textual.filter import LineFilter, Monochrome

from ctxchat.chat.api import Chat
from ctxchat.chat.host import Host
from ctxchat.chat.opening import ChatOptions, open_services, open_session
from ctxchat.chat.services import Services
from ctxchat.chat.session import Session
from ctxchat.context import tokens
from ctxchat.errors import CtxchatError
from ctxchat.rules.detect import categorise
from ctxchat.text import printable
from ctxchat.ui import themes
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.host import ScreenHost
from ctxchat.ui.keys import Keymap, bindings
from ctxchat.ui.main_screen import MainScreen
from ctxchat.ui.modal import Modal
from ctxchat.ui.models import first_run

if sys.platform == "win32":
    from textual.drivers.windows_driver import WindowsDriver as TerminalDriver
else:
    from ctxchat.ui.driver import TerminalDriver


class ChatApp(App[None], inherit_bindings=False):
    """It opens its chat with `make_chat`, and closes it, with its services, as it ends."""

    TITLE = "ctxchat"
    CSS_PATH = "screen.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = bindings("app")

    def __init__(
        self, make_chat: Callable[[Host], Chat], prompt: str | None = None, *, first_run: bool = False
    ) -> None:
        super().__init__(driver_class=TerminalDriver)
        self.animation_level = "none"
        self.no_color = bool(os.environ.get("NO_COLOR"))  # an empty one does not count
        self.host = ScreenHost(self, lambda: self.main.runner.stop())
        self.chat = make_chat(self.host)
        self.farewell = ""
        self.ready = asyncio.Event()  # set once the screen is up and the slow tables are loaded
        config = self.chat.session.services.config
        try:
            self.keymap = Keymap(config.keys)
        except CtxchatError:
            self.chat.session.services.store.release(self.chat.session.log)
            raise
        self.set_keymap(self.keymap.overrides)
        try:
            theme = themes.load_theme(config["theme"] or themes.DEFAULT)
        except CtxchatError as error:
            self.chat.session.notice(error.message, warning=True)
            theme = themes.load_theme(themes.DEFAULT)
        self.register_theme(theme)
        self.theme = theme.name
        self._prompt, self._first_run = prompt, first_run

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen(self.chat, self.host, self.keymap)
        config = self.chat.session.config
        self.main.panes.beside = config["show_inspector"] and config["inspector_width"] != 0
        return self.main

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = [each for each in super().get_line_filters() if not isinstance(each, Monochrome)]
        return [*filters, themes.colourless(self.current_theme)] if self.no_color else filters

    def on_mount(self) -> None:
        if self._first_run:
            self.main.attempt(first_run(self.main, self._begin))

    def on_ready(self) -> None:
        self.main.attempt(self._start())

    def on_app_blur(self, event: events.AppBlur) -> None:
        """Textual never gives the keys to a dialog that opens in a blurred app, and a browser's starts so."""
        event.prevent_default()

    async def _start(self) -> None:
        try:
            await asyncio.to_thread(_preload)
        finally:
            self.ready.set()
        if not self._first_run:
            self._begin(True)

    def _begin(self, connect: bool) -> None:
        if self._prompt:
            self.main.submit(Draft.typed(self._prompt))
        elif connect:
            self.main.activity.connect_early()

    def action_interrupt(self) -> None:
        """Ctrl+C does the least harmful thing that there is to do."""
        text = getattr(self.focused, "selected_text", "") or self.screen.get_selected_text()
        if text:
            self.main.copy(text)
        elif isinstance(self.screen, Modal):
            self.screen.interrupt()
        elif self.screen is self.main:
            self.main.interrupt()

    async def on_unmount(self) -> None:
        try:
            await self.main.aclose()
            session = self.chat.session
            if session.log.length() and session.services.store.db.path and not session.setup.watched:
                self.farewell = f"To go on with this chat: ctxchat -r {self.chat.session.log.name}"
            await self.chat.aclose()
        finally:
            await self.chat.session.services.aclose()


def _preload() -> None:
    """Load what the first message needs while it is being typed. It would hold the first frame up."""
    categorise("Never shout.")  # reads the detector's words and weights
    tokens.preload()


def build(start: ChatOptions, prompt: str | None = None) -> ChatApp:
    """The app for these flags. What can be refused is raised here, as CtxchatError."""
    with opened(open_services(start)) as services:
        chosen = start.session or start.connection or start.values(services.config).get("model")
        start = replace(start, writes_ahead=True)
        return ChatApp(lambda host: Chat(open_session(services, start, host)), prompt, first_run=not chosen)


@contextmanager
def opened(services: Services) -> Iterator[Services]:
    """The store is closed again if the app is refused. Otherwise the app closes it as it ends."""
    try:
        yield services
    except BaseException:
        services.store.close()
        raise


def run(start: ChatOptions, prompt: str | None) -> None:
    try:
        app = build(start, prompt)
    except CtxchatError as error:
        if error.code != "locked" or not _wants_fork():
            raise
        app = build(replace(start, fork=True), prompt)
    show(app)


def look_on(greeting: str) -> None:
    """Open on the next chat that a watch records."""

    def make_chat(host: Host) -> Chat:
        session = Session(services, services.store.create(), host)
        session.configure(watched="record")
        session.notice(greeting)
        return Chat(session)

    with opened(open_services(ChatOptions(), mcp=False)) as services:
        app = ChatApp(make_chat)
    show(app)


def show(app: ChatApp) -> None:
    """Take the screen until the user leaves. After a signal or a crash, exit with its status."""
    app.run()
    if app.farewell:
        with suppress(OSError):  # the terminal may have gone
            print(printable(app.farewell), file=sys.stderr)
    if app.return_code:
        raise SystemExit(app.return_code)


def _wants_fork() -> bool:
    if not sys.stdin.isatty():
        return False
    question = "That session is open in another ctxchat. Go on in a fork of it? [Y/n] "
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().lower().replace(" ", "") in ("\n", "y\n", "yes\n")
