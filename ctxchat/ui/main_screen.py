"""The main screen: the chat screen with its keys, its commands and the dialogs that they open."""

import time
from contextlib import suppress

from textual.timer import Timer
from textual.widget import Widget

from ctxchat.chat.api import Chat
from ctxchat.chat.following import Follower
from ctxchat.chat.host import SessionSwitched, Update
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.message import Message
from ctxchat.errors import CtxchatError
from ctxchat.ui import commands, messages, sessions
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.editor import edit_externally
from ctxchat.ui.host import ScreenHost
from ctxchat.ui.keys import Keymap, bindings
from ctxchat.ui.screen import ChatScreen
from ctxchat.ui.transcript.view import Transcript

_TWICE = {"stop": 0.8, "interrupt": 2.0}  # seconds within which a second press counts
_LOOK_EVERY = 0.3  # seconds between looks at a watched session
_ON_WATCH = "/why TEXT, /pin RULE, or / for commands"
_STEP = 4  # per cent of the screen's width


class MainScreen(ChatScreen):
    BINDINGS = bindings("screen")

    def __init__(self, chat: Chat, host: ScreenHost, keymap: Keymap) -> None:
        super().__init__(chat, host, keymap)
        self._pressed = ("", 0.0)
        self._usual_hint = self.composer.placeholder
        self._follower = Follower(self.session)
        self._next_look: Timer | None = None
        chat.commands.add(*commands.app_commands(self))

    def on_mount(self) -> None:
        self._follow_watch()

    def show_update(self, update: Update) -> None:
        super().show_update(update)
        if isinstance(update, SessionSwitched):
            self.call_later(self._follow_watch)

    def _follow_watch(self) -> None:
        """Look for what has been recorded, and go on looking for as long as the session is a watched one."""
        if self._next_look:
            self._next_look.stop()
        if self.session.setup.watched:
            self._next_look = self.set_timer(_LOOK_EVERY, self._follow_watch)
            with suppress(CtxchatError):  # The store may be busy, and the next look comes soon.
                self._follower.look()
        hint = _ON_WATCH if self.session.setup.watched else self._usual_hint
        if self.composer.placeholder != hint and self.composer.placeholder in (_ON_WATCH, self._usual_hint):
            self.composer.placeholder = hint

    def on_transcript_opened(self, event: Transcript.Opened) -> None:
        if isinstance(event.item.value, Cut):
            self.panes.inspector.open_cut(event.item.value.number)
        elif isinstance(event.item.value, Message):
            self.attempt(commands.palette(self, message=True))

    def on_transcript_link_chosen(self, event: Transcript.LinkChosen) -> None:
        self.attempt(messages.follow(self, event.url))

    def _twice(self, name: str) -> bool:
        last, when = self._pressed
        twice = last == name and time.monotonic() - when < _TWICE[name]
        self._pressed = ("" if twice else name, time.monotonic())
        return twice

    def _stop(self) -> bool:
        stopping = bool(self.runner.running or self.activity.connecting)
        if stopping:
            self.activity.stop()
            self.runner.stop()
        return stopping

    def action_stop(self) -> None:
        self.clear_selection()
        if self.output.display:
            self.output.close()
            self.set_focus(self.composer)
        elif self.panes.transcript.selected or not self.composer.has_focus:
            self.back_to_input()
        elif self.composer.borrowed:
            self.composer.end_recall()
            self.notices.clear()
        elif self._stop():
            return
        elif self._twice("stop"):
            self.attempt(messages.edit_earlier(self))
        else:
            self.notices.clear()

    def interrupt(self) -> None:
        if self._stop():
            return
        if self.composer.text:
            recallable = self.drafts.note(self.composer.draft)
            if self.composer.borrowed:
                self.composer.end_recall()
            else:
                self.composer.draft = Draft()
            self.footer.flash("Cleared. ↑ brings it back." if recallable else "Cleared.")
        elif self._twice("interrupt"):
            self.app.exit()
        else:
            self.footer.flash(f"{self.keymap.label('interrupt')} again quits.")

    def action_leave(self) -> None:
        if not self.composer.text:
            self.app.exit()

    def action_model(self) -> None:
        self.submit("/model")

    def action_offer(self, index: int) -> None:
        if offer := self.notices.take(index):
            self.output.close()
            self.submit(offer.command)

    def action_editor(self) -> None:
        self.drafts.save()
        try:
            # What was typed in the editor cannot be told from what was pasted there.
            before = self.composer.draft
            edited = Draft.naming(edit_externally(self.app, before.text), before.words)
            if self.composer.borrowed:
                self.composer.borrow(edited)
            else:
                self.composer.draft = edited
        except CtxchatError as error:
            self.notices.add(error.message, "error")
        self.set_focus(self.composer)

    def action_browse(self) -> None:
        if length := self.session.log.length():
            self.panes.reveal(length - 1)

    def action_next_pane(self) -> None:
        self._entered(self.focus_next())

    def action_previous_pane(self) -> None:
        self._entered(self.focus_previous())

    def _entered(self, pane: Widget | None) -> None:
        if pane is self.panes.transcript and not self.panes.transcript.selected:
            self.panes.transcript.action_step(-1)

    def action_page_up(self) -> None:
        (self.output if self.output.display else self.panes.transcript).scroll_page_up()

    def action_page_down(self) -> None:
        (self.output if self.output.display else self.panes.transcript).scroll_page_down()

    def action_inspector(self) -> None:
        self.panes.toggle()
        self.fit_screen()
        if not self.panes.narrow:
            self.remember(show_inspector=self.panes.inspecting)

    def action_wider(self, step: int = _STEP) -> None:
        if not self.panes.narrow:
            self.panes.resize(self.panes.share + step)
            self.fit_screen()
            self.on_grip_released()

    def action_narrower(self) -> None:
        self.action_wider(-_STEP)

    def action_message(self, name: str) -> None:
        self.attempt(messages.act(self, name))

    def action_find(self) -> None:
        self.attempt(messages.find(self))

    def action_sessions(self) -> None:
        self.attempt(sessions.browse(self))

    def action_palette(self) -> None:
        self.attempt(commands.palette(self))

    def action_help(self) -> None:
        self.attempt(commands.show_help(self))
