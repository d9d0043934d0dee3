"""The app, opened for lessons."""

from pathlib import Path

from ctxchat.chat.api import Chat
from ctxchat.chat.host import Host
from ctxchat.chat.opening import ChatOptions, open_services
from ctxchat.chat.services import Services
from ctxchat.lab.lessons.lesson import Lesson, named
from ctxchat.lab.lessons.player import open_classroom
from ctxchat.ui import app as chat_app
from ctxchat.ui.app import ChatApp, opened, show
from ctxchat.ui.learn.screen import LessonScreen


class LearnApp(ChatApp):
    CSS_PATH = Path(chat_app.__file__).with_name("screen.tcss")  # type: ignore[assignment]
    SCREEN = LessonScreen
    main: LessonScreen

    def __init__(self, services: Services, start: ChatOptions, first: tuple[str, Lesson] | None) -> None:
        self._services, self._flags, self._first = services, start, first
        super().__init__(self.open_chat)

    def open_chat(self, host: Host) -> Chat:
        return open_classroom(self._services, self._flags, host)

    def get_default_screen(self) -> LessonScreen:
        self.main = self.SCREEN(self.chat, self.host, self.keymap, self._flags)
        return self.main

    def on_ready(self) -> None:
        self.main.attempt(self._open())

    async def _open(self) -> None:
        await self.ready.wait()
        if self._first:
            self.main.begin(*self._first)
        else:
            self.main.submit("/learn")


def build(start: ChatOptions, name: str | None) -> LearnApp:
    """What can be refused is raised here, before the screen is taken."""
    first = named(name)
    with opened(open_services(start, mcp=False)) as services:
        return LearnApp(services, start, first)


def run(start: ChatOptions, name: str | None) -> None:
    show(build(start, name))
