"""The main screen. It lays the parts out, shows what the chat reports, and routes keys."""

import asyncio
import time
from collections.abc import Coroutine
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen
from textual.widget import AwaitMount, Widget

from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Changed, Notice, Outcome, Switched, Update
from ctxchat.errors import CtxchatError
from ctxchat.settings.config import remember
from ctxchat.ui.activity import Activity
from ctxchat.ui.bars import Footer, TitleBar, hint
from ctxchat.ui.composer import Composer
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.drafts import Drafts
from ctxchat.ui.hints import hints
from ctxchat.ui.host import ScreenHost
from ctxchat.ui.inspector import Inspector, StatusLine
from ctxchat.ui.keys import Keymap, bindings
from ctxchat.ui.notices import Notices
from ctxchat.ui.outcomes import present
from ctxchat.ui.output import Output
from ctxchat.ui.panes import Panes
from ctxchat.ui.runner import Job, Runner, logged
from ctxchat.ui.transcript.view import Transcript
from ctxchat.ui.tray import Tray

if TYPE_CHECKING:
    from ctxchat.ui.commands import Commands
    from ctxchat.ui.messages import Messages

_TWICE = {"stop": 0.8, "interrupt": 2.0}  # seconds within which a second press counts
_ERASING = ("redact", "delete")
_STEP = 4  # per cent of the screen's width


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "Composer"
    BINDINGS: ClassVar[list[BindingType]] = bindings("screen")
    VERTICAL_BREAKPOINTS = [(0, "-cramped"), (12, "-short"), (30, "-tall")]  # noqa: RUF012

    def __init__(self, chat: Chat, host: ScreenHost, keymap: Keymap) -> None:
        super().__init__()
        self.chat, self.host, self.keymap = chat, host, keymap
        self.runner = Runner(chat, self._show_state, self._ended)
        self.activity = Activity(chat, lambda: not self.runner.idle)
        self.drafts = Drafts(self)
        self.title_bar = TitleBar()
        self.panes = Panes(chat)
        scrolling = f"{keymap.label('page_up')} {keymap.label('page_down')} scroll"
        self.output = Output(hint(keymap.label("stop"), "close").plain, scrolling)
        self.notices = Notices(keymap.labels("offer"))
        self.tray = Tray(hint(keymap.label("unqueue"), "take back", "unqueue"))
        self.status_line = StatusLine(chat)
        self.composer = Composer(complete=self.drafts.complete, history=self.drafts.history)
        self.footer = Footer()
        self._attempts: set[asyncio.Task[object]] = set()
        self._session = chat.log.name
        self._pressed = ("", 0.0)

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.panes
        yield from (self.output, self.notices, self.status_line, self.tray, self.composer, self.footer)

    def on_mount(self) -> None:
        self._fit_screen()
        self.title_bar.show(self.chat)
        self.host.attach(self._handle)
        self.drafts.recover(new=not self.chat.log.length())

    async def aclose(self) -> None:
        self.drafts.save()
        for task in self._attempts:
            task.cancel()
        await self.activity.aclose()
        await self.runner.aclose()

    @cached_property
    def commands(self) -> "Commands":
        from ctxchat.ui.commands import Commands

        return Commands(self)

    @cached_property
    def messages(self) -> "Messages":
        from ctxchat.ui.messages import Messages

        return Messages(self)

    # For the rest of the app, and for what is built on it

    def submit(self, line: str | Draft) -> asyncio.Future[Outcome]:
        """Run a line in its turn, and show what comes of it. A stopped one ends in the error "cancelled"."""
        job = Job(line.text, line) if isinstance(line, Draft) else Job(line, Draft())
        self.drafts.changed()
        if job.command in _ERASING:
            self.composer.end_recall()  # the line on show may be one that is about to be erased
        if job.command:
            self.drafts.save()  # the command may leave this session, or erase from it
        return self.runner.submit(job, self.commands.is_instant(job.line))

    def narrate(self, widget: Widget) -> AwaitMount:
        """Dock a widget under the panes, until it is removed."""
        return self.mount(widget, after=self.panes)

    def attempt(self, work: Coroutine[Any, Any, object]) -> None:
        """Do something that may wait on the user. If it fails, that is shown."""

        def report(task: asyncio.Task[object]) -> None:
            self._attempts.discard(task)
            if not task.cancelled() and (fault := task.exception()) and self.app.is_running:
                self.notices.add(logged(fault).message, "error")

        task = asyncio.create_task(work)
        self._attempts.add(task)
        task.add_done_callback(report)

    def copy(self, text: str) -> None:
        from ctxchat.ui.clipboard import copy

        async def copy_and_say() -> None:
            self.footer.flash(await copy(self.app, text))

        # With the selection gone, the next Ctrl+C takes the next step.
        self.app.screen.clear_selection()
        self.composer.move_cursor(self.composer.cursor_location)
        self.attempt(copy_and_say())

    def remember(self, **values: Any) -> None:
        try:
            remember(**values)
        except CtxchatError as error:
            self.notices.add(error.message, "warning")

    # Showing what the chat reports

    def _handle(self, update: Update) -> None:
        if isinstance(update, Switched) and self._session != self.chat.log.name:
            self.notices.clear()  # their offers are for another session
            self.output.close()
            if self.runner.running and self.runner.running.command == "delete":
                self.composer.forget(keep=Draft())  # the draft is erased with its session
            self.drafts.move_from(self._session)
            self._session = self.chat.log.name
        self.panes.handle(update)
        self.status_line.handle(update)
        if isinstance(update, Notice):
            self.notices.add(update.text, update.level, update.offers)
        elif isinstance(update, Changed | Switched):
            self.title_bar.show(self.chat)
            self.drafts.changed()
        if self.activity.handle(update) or isinstance(update, Switched):
            self._show_state()

    def _show_state(self) -> None:
        status = self.activity.now(self.runner.running is not None)
        self.footer.wait_for(status.text, status.fraction)
        self.footer.show_hints(hints(self, bool(status.text)))
        self.tray.show_queue([job.line for job in self.runner.waiting])

    def _ended(self, job: Job, outcome: Outcome) -> None:
        if not self.app.is_running:
            return
        if not self.runner.running:
            self.activity.rest()
        self.title_bar.show(self.chat)
        if job.command in _ERASING:
            self.drafts.forget()
            self.messages.forget_search()
            self.notices.clear()
            self.output.close()
        self.drafts.changed()
        present(self, job, outcome)

    # What the parts report

    def on_composer_submitted(self, event: Composer.Submitted) -> None:
        self.drafts.note(event.draft)
        if self.runner.idle:
            self.notices.clear()
        self.output.close()
        if not event.draft.text.startswith("/"):
            self.panes.transcript.select(None)
            self.panes.transcript.scroll_end()
        self.submit(event.draft)

    def on_composer_changed(self) -> None:
        self.drafts.changed()

    def on_inspector_drafted(self, event: Inspector.Drafted) -> None:
        self.footer.show_tokens(event.tokens)

    def on_inspector_run(self, event: Inspector.Run) -> None:
        self.submit(event.line).add_done_callback(event.answered)

    def on_transcript_selected(self, event: Transcript.Selected) -> None:
        if event.item is None and self.panes.transcript.has_focus:
            self.set_focus(self.composer)
        self._show_state()

    def on_text_selected(self) -> None:
        """Dragging over the transcript selects text, and must not take the keys from the input."""
        if self.focused is self.panes.transcript and not self.panes.transcript.selected:
            self.set_focus(self.composer)

    def on_transcript_opened(self, event: Transcript.Opened) -> None:
        self.attempt(self.messages.open(event.item))

    def on_transcript_link_chosen(self, event: Transcript.LinkChosen) -> None:
        self.attempt(self.messages.follow(event.url))

    def on_panes_dragged(self) -> None:
        self.remember(inspector_width=self.panes.share)

    def on_descendant_focus(self) -> None:
        self._show_state()

    def on_resize(self) -> None:
        self._fit_screen()

    def _fit_screen(self) -> None:
        panes = self.panes
        panes.fit_screen(self.app.size.width)
        self.output.fit_screen(self.app.size)
        self.title_bar.show_tab(int(panes.inspecting) if panes.narrow else None)
        self.status_line.display = not panes.inspecting and self.app.size.height >= 12
        if self.focused and not all(node.display for node in self.focused.ancestors_with_self):
            self.set_focus(self.composer)
        self._show_state()

    def on_key(self, event: events.Key) -> None:
        """Typing that no pane has a use for goes to the input."""
        if event.is_printable and event.character and event.key not in self.active_bindings:
            event.stop().prevent_default()
            self._back_to_input()
            self.composer.type(event.character)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self._back_to_input()
        self.composer.paste(event.text)

    # Keys

    def _back_to_input(self) -> None:
        self.set_focus(self.composer)
        self.panes.transcript.select(None)
        self.panes.transcript.mark(None)
        if "messages" in vars(self):
            self.messages.end_search()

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
            self._back_to_input()
        elif self._stop():
            return
        elif self._twice("stop"):
            self.attempt(self.messages.edit_earlier())
        else:
            self.notices.clear()

    def interrupt(self) -> None:
        if self._stop():
            return
        if self.composer.text:
            recallable = self.drafts.note(self.composer.draft)
            self.composer.draft = Draft()
            self.footer.flash("Cleared. ↑ brings it back." if recallable else "Cleared.")
        elif self._twice("interrupt"):
            self.app.exit()
        else:
            self.footer.flash(f"{self.keymap.label('interrupt')} again quits.")

    def action_leave(self) -> None:
        if not self.composer.text:
            self.app.exit()

    def action_run(self, line: str) -> None:
        self.submit(line)

    def action_offer(self, index: int) -> None:
        if offer := self.notices.take(index):
            self.output.close()
            self.submit(offer.command)

    def action_unqueue(self) -> None:
        if lines := self.runner.take_back():
            self.composer.restore(Draft.joined(lines))
        self._show_state()

    def action_editor(self) -> None:
        from ctxchat.ui.editor import edit_externally

        self.drafts.save()
        try:
            # What was typed in the editor cannot be told from what was pasted there.
            before = self.composer.draft
            self.composer.draft = Draft.naming(edit_externally(self.app, before.text), before.words)
        except CtxchatError as error:
            self.notices.add(error.message, "error")
        self.set_focus(self.composer)

    def action_browse(self) -> None:
        if length := self.chat.log.length():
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
        self._fit_screen()

    def action_wider(self, step: int = _STEP) -> None:
        if not self.panes.narrow:
            self.panes.resize(self.panes.share + step)
            self._fit_screen()
            self.on_panes_dragged()

    def action_narrower(self) -> None:
        self.action_wider(-_STEP)

    def action_message(self, name: str) -> None:
        self.attempt(self.messages.act(name))

    def action_find(self) -> None:
        self.attempt(self.messages.search())

    def action_sessions(self) -> None:
        self.attempt(self.commands.sessions())

    def action_palette(self) -> None:
        self.attempt(self.commands.palette())

    def action_help(self) -> None:
        self.attempt(self.commands.help())
