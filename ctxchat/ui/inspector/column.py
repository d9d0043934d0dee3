"""The inspector's column: it follows the chat, and tells its panels which request to show."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.timer import Timer

from ctxchat.chat.host import RequestUpdated, SessionChanged, SessionSwitched, Update
from ctxchat.chat.recorder import is_awaited
from ctxchat.chat.session import SessionView
from ctxchat.context.budget import CUT_AT, UNKNOWN_LIMIT
from ctxchat.conversation.message import Attachment
from ctxchat.conversation.request import RequestRecord
from ctxchat.errors import CtxchatError
from ctxchat.ui.inspector import framing
from ctxchat.ui.inspector.cache_screen import CacheScreen
from ctxchat.ui.inspector.loss_screen import LossScreen
from ctxchat.ui.inspector.next_request import NextPanel, NextRequest, look_ahead
from ctxchat.ui.inspector.request_view import RequestView, as_counted, lens_on, live_lens
from ctxchat.ui.inspector.rules_panel import RulesPanel
from ctxchat.ui.inspector.rules_screen import RulesScreen
from ctxchat.ui.inspector.sent import LISTS, VIEWS, SentPane
from ctxchat.ui.inspector.status import CachePanel
from ctxchat.ui.transcript.gutter import Lens

_SETTLE = 0.04  # seconds to wait after an update, so that a burst of them is drawn once
_SHORT, _CRAMPED = 28, 17  # rows
_NEXT = -1


class Inspector(Vertical):
    DEFAULT_CSS = """
    Inspector {
        border: round $border-blurred;
        border-title-color: $foreground;
        border-subtitle-color: $text-muted;
        &:focus-within { border: round $primary; border-title-color: $text-primary; }
        & > #next, & > #rules, & > #cache {
            height: 2;
            border-top: solid $border-blurred;
            border-title-color: $foreground;
            &:focus { border-top: solid $primary; border-title-color: $text-primary; }
        }
        & > #cache { height: 3; }
        &.-short > #cache { height: 2; }
        &.-short #heading { height: 3; }
        &.-cramped #heading { height: 2; }
        &.-short.-reading > #next, &.-cramped > #next, &.-past > #next { display: none; }
    }
    """
    BINDINGS = [
        ("left,left_square_bracket", "request(-1)"),
        ("right,right_square_bracket", "request(1)"),
        ("l", "request(0)"),
        ("v", "view('')"),
        *((str(key), f"view('{view}')") for key, view in enumerate(VIEWS)),
    ]

    @dataclass
    class Shown(Message):
        """The request shown, or the fates in it, changed."""

        lens: Lens

    @dataclass
    class Drafted(Message):
        tokens: int

    def __init__(self, session: SessionView) -> None:
        super().__init__()
        self.session = session
        self.sent = SentPane(session)
        self._next = NextPanel(self.sent.open)
        self._rules = RulesPanel(session, self.open_rules)
        self._cache = CachePanel(session, self.open_cache)
        self._draft: tuple[str, Sequence[Attachment]] = ("", ())
        self._drawing: Timer | None = None
        self._stale = asyncio.Event()
        self._reset()

    def _reset(self) -> None:
        self._wanted: int | None = None  # a request, or _NEXT; None follows the latest
        self._turns = self.session.state.turns
        self._flying: dict[int, RequestRecord] = {}
        self._working_set = lru_cache(3)(self.session.log.requests.working_set)
        self._ahead: NextRequest | None = None
        self._ahead_of: int | None = None  # the chat request that it was compared with
        self._lens_key: object = None
        self._lens_leaf = 0
        self._epoch = object()

    def compose(self) -> ComposeResult:
        yield from (self.sent, self._next, self._rules, self._cache)

    def on_mount(self) -> None:
        self._draw()
        self._stale.set()
        self.call_after_refresh(self.run_worker, self._keep_ahead)

    # What the app calls

    def handle(self, update: Update) -> None:
        if isinstance(update, SessionSwitched):
            self._reset()
            if self.is_mounted:
                self.sent.forget()
                self._draw()
        elif isinstance(update, RequestUpdated):
            self._flying[update.record.number] = update.record
            if update.done:
                del self._flying[update.record.number]
        elif not isinstance(update, SessionChanged):
            return
        elif self._turns != self.session.state.turns:  # whoever sends a message wants to see it go
            self._turns, self._wanted = self.session.state.turns, None
        if self._drawing is None and self.is_mounted:
            self._drawing = self.set_timer(_SETTLE, self._catch_up)

    def show(self, request: int | None) -> None:
        """Show a stored request. None follows the latest, and so does a number that the store lacks."""
        known = request is not None and 0 < request <= len(self.session.log.requests)
        self._turn_to(request if known and request != self._latest() else None)

    def set_draft(self, text: str, attachments: Sequence[Attachment] = ()) -> None:
        draft = (text, tuple(attachments))
        if draft != self._draft:
            self._draft = draft
            self._stale.set()

    def mark(self, message: int | None) -> None:
        self.sent.mark(message)

    def focus(self, scroll_visible: bool = True) -> "Inspector":
        self.sent.body.focus(scroll_visible)
        return self

    # Dialogs

    def open_cut(self, number: int) -> None:
        self.app.push_screen(LossScreen(self.sent, number))

    def open_last_cut(self) -> None:
        if not (last := next(self.session.log.cuts(), None)):
            raise CtxchatError("not_found", "Nothing has been cut, so nothing is lost.")
        self.open_cut(last[1].number)

    def open_rules(self, rule: int | None = None) -> None:
        self.app.push_screen(RulesScreen(self.sent, rule))

    def open_cache(self) -> None:
        self.app.push_screen(CacheScreen(self.sent))

    # Following the chat

    def _latest(self) -> int | None:
        """The last chat request, or a call that the chat is waiting for."""
        waited = [number for number, record in self._flying.items() if is_awaited(record)]
        return max(waited, default=None) or self.session.log.requests.last_chat()

    def _turn_to(self, wanted: int | None) -> None:
        if wanted != self._wanted:
            self._wanted = wanted
            if self.is_mounted:
                self._draw()

    def _catch_up(self) -> None:
        self._drawing = None
        self._draw()
        self._stale.set()

    def _request_view(self) -> RequestView:
        log, following = self.session.log, self._wanted is None
        number = self._wanted or self._latest()
        if number and number != _NEXT:
            record = self._flying.get(number) or log.requests.record(number)
            working_set = as_counted(self._working_set(number), record)
            budget = 0 if record.budget == UNKNOWN_LIMIT else record.budget
            return RequestView(working_set, record, budget, following, number in self._flying)
        if not self._ahead or self.session.setup.watched:
            return RequestView(following=following)
        note = framing.unsent_note(log, self._ahead)
        return RequestView(self._ahead.settled, None, self._ahead.next.budget.tokens, following, note=note)

    def _draw(self) -> None:
        shown, ahead = self._request_view(), self._ahead
        record = shown.record
        cut_at = ahead.cut_at if ahead else None
        watched = bool(self.session.setup.watched)  # What another app will send or cut is not known.
        if watched or (record and record.purpose != "chat"):
            cut_at = None
        elif record and not (ahead and ahead.next.budget.tokens == record.budget):
            cut_at = round(record.budget * CUT_AT)
        compared = ahead and record and not watched and record.number == self._ahead_of
        self.sent.show(shown, ahead.staying if ahead and compared else None, cut_at)
        # Under an old request, the next one's blocks would read as what followed it.
        past = watched or bool(record and not shown.following)
        if past and self._next.has_focus:
            self.focus()
        self.set_class(past, "-past")
        self._rules.update(shown)
        self._cache.update(shown)
        self.border_title = framing.title(shown, self.session.log)
        self._send_lens(shown)
        self.sent.updated.publish(None)

    def _send_lens(self, shown: RequestView) -> None:
        log, state = self.session.log, self.session.state
        number = None if shown.following else shown.number
        key = (number, state.rules, state.kept)
        if key != self._lens_key or (number is None and log.cut_since(self._lens_leaf)):
            self._lens_key, self._lens_leaf = key, log.leaf
            self.post_message(
                self.Shown(lens_on(log, number, shown.working_set) if number else live_lens(log))
            )

    async def _keep_ahead(self) -> None:
        """One count at a time, in a thread: the token table may be loading, or the draft huge."""
        while await self._stale.wait():
            self._stale.clear()
            session, epoch, (text, files) = self.session, self._epoch, self._draft
            state, number = session.state, session.log.requests.last_chat()
            last = self._working_set(number) if number else None
            try:
                job = (state, session.budget, last, text, [*session.attachments, *files])
                ahead = await asyncio.to_thread(look_ahead, *job)
            except CtxchatError:
                continue  # sending will meet the same fault, and say what to do
            if epoch is self._epoch:
                self._take(ahead, number)

    def _take(self, ahead: NextRequest, number: int | None) -> None:
        before, self._ahead = self._ahead, ahead
        moved = not before or number != self._ahead_of or _settled(before) != _settled(ahead)
        self._ahead_of = number
        last = self.session.state.entries[-1].message if self._flying and self.session.state.entries else None
        self._next.update(ahead, last.number if last and last.request in self._flying else None)
        if moved:
            self._draw()
        self.post_message(self.Drafted(ahead.next.draft_tokens))

    # Keys and clicks

    def action_request(self, step: int) -> None:
        """Step through the requests of every purpose, and past the last to the next. 0 follows the latest."""
        total = len(self.session.log.requests)
        number = max(1, min((self.sent.shown.number or total + 1) + step, total + 1))
        number = _NEXT if number > total else number
        self._turn_to(None if not step or number == (self._latest() or _NEXT) else number)

    def action_view(self, view: str) -> None:
        current = self.sent.view if self.sent.view in VIEWS else VIEWS[0]
        self.sent.action_view(view or VIEWS[(VIEWS.index(current) + 1) % len(VIEWS)])

    def on_resize(self, event: events.Resize) -> None:
        height = event.size.height
        self.set_class(height < _SHORT, "-short")
        self.set_class(height < _CRAMPED, "-cramped")
        self._next.fit(2 if height < _SHORT else height // 5)
        self._rules.fit(1 if height < _CRAMPED else 2 if height < _SHORT else height // 6)
        self._hint()

    def on_sent_pane_turned(self, event: SentPane.Turned) -> None:
        event.stop()
        self.set_class(self.sent.view not in LISTS, "-reading")
        self._next.show_detail(self.sent.list_view == "blocks")
        self._hint()

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _hint(self) -> None:
        focused = next((each.id for each in self.children if each.has_focus), None)
        part = self.sent.view if self.sent.has_focus_within else focused
        self.border_subtitle = framing.hints(part, self.size.width - 4)


def _settled(ahead: NextRequest) -> object:
    """All of a look ahead that the draft has no part in."""
    return ahead.settled, ahead.cut_at, ahead.next.budget, ahead.leaves
