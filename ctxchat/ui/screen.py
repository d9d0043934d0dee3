"""The chat screen. It lays the parts out, runs lines, and shows what the chat reports."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from ctxchat.chat.api import Chat
from ctxchat.chat.host import Notice, Offer, Outcome, SessionChanged, SessionSwitched, Update
from ctxchat.errors import CtxchatError
from ctxchat.settings.config import remember
from ctxchat.ui import clipboard
from ctxchat.ui.activity import Activity
from ctxchat.ui.bars import Footer, TitleBar, hint
from ctxchat.ui.composer.composer import Composer
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.drafts import Drafts, completions
from ctxchat.ui.hints import hints
from ctxchat.ui.host import ScreenHost
from ctxchat.ui.inspector.column import Inspector
from ctxchat.ui.inspector.status import StatusLine
from ctxchat.ui.keys import Keymap
from ctxchat.ui.notices import Notices, PendingBar
from ctxchat.ui.output import Output, is_short
from ctxchat.ui.panes import Panes
from ctxchat.ui.runner import STOPPED, Job, RunLine, Runner, logged
from ctxchat.ui.search import Search
from ctxchat.ui.transcript.view import Transcript

_ERASING = ("redact", "delete")


class ChatScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "Composer"
    COMPOSER = Composer
    VERTICAL_BREAKPOINTS = [(0, "-cramped"), (12, "-short"), (30, "-tall")]

    def __init__(self, chat: Chat, host: ScreenHost, keymap: Keymap) -> None:
        super().__init__()
        self.chat, self.session, self.host, self.keymap = chat, chat.session, host, keymap
        self.runner = Runner(chat, self._show_state, self._ended)
        self.activity = Activity(chat.session, lambda: not self.runner.idle)
        self.title_bar = TitleBar()
        self.panes = Panes(chat.view)
        scrolling = f"{keymap.label('page_up')} {keymap.label('page_down')} scroll"
        self.output = Output(hint(keymap.label("stop"), "close").plain, scrolling)
        self.notices = Notices(keymap.labels("offer"))
        self.tray = PendingBar(hint(keymap.label("unqueue"), "take back", "unqueue"))
        self.status_line = StatusLine(chat.view)
        self.composer = self.COMPOSER(
            complete=partial(completions, chat), history=lambda: self.drafts.history()
        )
        self.footer = Footer()
        self.drafts: Drafts = Drafts(
            chat.session, self.runner, self.composer, self.tray, self.panes.inspector
        )
        self.search = Search(chat.view, self.panes)
        self._attempts: set[asyncio.Task[object]] = set()
        self._session_name = chat.view.log.name

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.panes
        yield from (self.output, self.notices, self.status_line, self.tray, self.composer, self.footer)

    def on_mount(self) -> None:
        self.fit_screen()
        self.title_bar.show(self.session)
        self.host.attach(self.show_update)
        self.drafts.recover(new=not self.session.log.length())

    async def aclose(self) -> None:
        self.drafts.save()
        for task in self._attempts:
            task.cancel()
        await self.activity.aclose()
        await self.runner.aclose()

    # For the commands and dialogs

    def submit(self, line: str | Draft) -> asyncio.Future[Outcome]:
        """Run a line in its turn, and show what comes of it. A stopped one ends in the error "cancelled"."""
        job = Job(line.text, line) if isinstance(line, Draft) else Job(line, Draft())
        self.drafts.changed()
        if job.command in _ERASING:
            self.composer.end_recall()  # the line on show may be one that is about to be erased
        if job.command:
            self.drafts.save()  # the command may leave this session, or erase from it
        return self.runner.submit(job, self.chat.commands.is_instant(job.line))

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
        async def copy_and_say() -> None:
            self.footer.flash(await clipboard.copy(self.app, text))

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

    def show_update(self, update: Update) -> None:
        if isinstance(update, SessionSwitched) and self._session_name != self.session.log.name:
            self.notices.clear()  # their offers are for another session
            self.output.close()
            if self.runner.running and self.runner.running.command == "delete":
                self.composer.forget(keep=Draft())  # the draft is erased with its session
            self.drafts.move_from(self._session_name)
            self._session_name = self.session.log.name
        self.panes.handle(update)
        self.status_line.handle(update)
        if isinstance(update, Notice):
            self.notices.add(update.text, update.level, update.offers)
        elif isinstance(update, SessionChanged | SessionSwitched):
            self.title_bar.show(self.session)
            self.drafts.changed()
        if self.activity.handle(update) or isinstance(update, SessionSwitched):
            self._show_state()

    def _show_state(self) -> None:
        status = self.activity.now(self.runner.running is not None)
        self.footer.wait_for(status.text, status.fraction)
        self.footer.show_hints(
            hints(self.session, self.keymap, self.panes, self.search.match, self.focused, bool(status.text))
        )
        self.tray.show_queue([job.line for job in self.runner.waiting])

    def _ended(self, job: Job, outcome: Outcome) -> None:
        if not self.app.is_running:
            return
        if not self.runner.running:
            self.activity.rest()
        self.title_bar.show(self.session)
        if job.command in _ERASING:
            self.drafts.forget()
            self.search.forget()
            self.notices.clear()
            self.output.close()
        self.drafts.changed()
        if error := outcome.error:
            self._present(job, outcome.output, ())
            self._failed(job, outcome, error)
        else:
            self._present(job, outcome.output, outcome.offers)
        if outcome.quit:
            self.app.exit()

    def _present(self, job: Job, output: str | None, offers: tuple[Offer, ...]) -> None:
        text = (output or "").strip("\n")
        if not is_short(text, self.size.width):
            self.output.open("/redact" if job.command == "redact" else job.line, text)
            text = ""
        if text or offers:
            self.notices.add(text, "output", offers)

    def _failed(self, job: Job, outcome: Outcome, error: CtxchatError) -> None:
        """Say why a line failed, and give it back."""
        composer, offers = self.composer, outcome.offers
        if not self.runner.running:
            self.action_unqueue()  # what was queued took this line's success for granted
        if job.draft and outcome.unanswered:
            composer.restore(job.draft)
            offers = tuple(offer for offer in offers if offer.command != "/retry")  # Enter does that
        elif job.draft and job.command and error.code != STOPPED:
            composer.restore(job.draft)
            if composer.draft == job.draft:
                composer.select_all()  # to be mended, or typed over
        if error.code != STOPPED:
            self.notices.add(error.message, "error", offers)
        elif not job.command and not outcome.unanswered:
            self.notices.add("Stopped.", "info", [Offer("ask again", "/retry")])
        else:
            self.footer.flash("Stopped.")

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

    def on_text_area_changed(self) -> None:
        self.drafts.changed()

    def on_inspector_drafted(self, event: Inspector.Drafted) -> None:
        self.footer.show_tokens(event.tokens)

    def on_run_line(self, event: RunLine) -> None:
        self.submit(event.line).add_done_callback(lambda done: event.answered(done.result()))

    def on_transcript_selected(self, event: Transcript.Selected) -> None:
        if event.item is None and self.panes.transcript.has_focus:
            self.set_focus(self.composer)
        self._show_state()

    def on_text_selected(self) -> None:
        """Dragging over the transcript selects text, and must not take the keys from the input."""
        if self.focused is self.panes.transcript and not self.panes.transcript.selected:
            self.set_focus(self.composer)

    def on_grip_released(self) -> None:
        self.remember(inspector_width=self.panes.share, show_inspector=True)

    def on_descendant_focus(self) -> None:
        self._show_state()

    def on_resize(self) -> None:
        self.fit_screen()

    def fit_screen(self) -> None:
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
            self.back_to_input()
            self.composer.type(event.character)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.back_to_input()
        self.composer.paste(event.text)

    def back_to_input(self) -> None:
        self.set_focus(self.composer)
        self.panes.transcript.select(None)
        self.panes.transcript.mark(None)
        self.search.end()

    def action_unqueue(self) -> None:
        if drafts := self.runner.take_back():
            self.composer.restore(Draft.joined(drafts))
        self._show_state()
