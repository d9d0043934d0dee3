"""The Sent pane: one request as an overview, its blocks, a diff, its bytes, or its rendered template."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.signal import Signal

from ctxchat.chat.session import SessionView
from ctxchat.conversation.request import RequestRecord
from ctxchat.errors import CtxchatError
from ctxchat.providers.template import rendered_template
from ctxchat.text import counted
from ctxchat.ui import clipboard
from ctxchat.ui.inspector import blocks, budget_bar, overview
from ctxchat.ui.inspector.blocks import BlockRow, CacheEdge, ListRow, NoteRow
from ctxchat.ui.inspector.diff import against_earlier
from ctxchat.ui.inspector.overview import Group, OverviewRow
from ctxchat.ui.inspector.request_view import RequestView, identity
from ctxchat.ui.inspector.static_rows import StaticRows, run, spread
from ctxchat.ui.pager import Page, Pager
from ctxchat.ui.rows import Rows
from ctxchat.ui.runner import RunLine
from ctxchat.ui.transcript.lines import Line, Run, cells

VIEWS = ("overview", "blocks", "diff", "raw", "template")
LISTS = VIEWS[:2]
_ROOMY = 18  # rows
_COLOURED = 1_000_000  # characters; more is shown plain
_JSON = re.compile(r'("role": ?"\w+")|("\w+"(?=:))|(\\[nt])|\\.')
_SPECIAL = re.compile(
    r"<[|｜][^<>\n]{1,40}[|｜]>|</?(?:s|think|\w+_of_turn|bos|eos)>|\[/?(?:INST|SYSTEM_PROMPT)\]"
)


class SentPane(Vertical):
    DEFAULT_CSS = """
    SentPane {
        height: 1fr;
        & > #heading { height: 4; }
        & > Rows, & > Pager { height: 1fr; }
        & > Pager { padding-left: 1; }
    }
    """
    BINDINGS = [
        ("escape,backspace", "back"),
        ("i", "indent"),
        ("c", "copy"),
        ("d", "on_message('drop')"),
        ("p", "on_message('keep')"),
    ]

    @dataclass
    class Turned(Message):
        """Another view is up."""

    @dataclass
    class Chosen(Message):
        """The user chose this message's block."""

        message: int

    def __init__(self, session: SessionView) -> None:
        super().__init__()
        self.session = session
        self.updated: Signal[None] = Signal(self, "sent")  # for the dialogs, which then read the chat again
        self._heading = StaticRows(self._draw_heading, id="heading")
        self.rows = Rows(follows=True, shy=True, id="blocks")
        self._pager = Pager()
        self._pager.display = False
        self.shown = RequestView()
        self.shows_cache = True
        self.view = "overview"  # one of VIEWS, or "text" for an opened block
        self.list_view = "overview"  # the one of LISTS that was up last
        self.page = Page()
        self._blocks: list[ListRow] = []
        self._listed: Sequence[ListRow | OverviewRow] = ()
        self._caption = ""
        self._cut_at: int | None = None
        self._marked: int | None = None
        self._indented = False

    def compose(self) -> ComposeResult:
        yield from (self._heading, self.rows, self._pager)

    def show(self, shown: RequestView, staying: Collection[object] | None, cut_at: int | None) -> None:
        """`staying` names the blocks of the next request, where it is known which of these it leaves out."""
        fresh = shown.number != self.shown.number
        self.shown, self._cut_at = shown, cut_at
        listed = blocks.listing(shown, lambda block: staying is not None and identity(block) not in staying)
        listed = [each for each in listed if self.shows_cache or not isinstance(each, CacheEdge)]
        if fresh or listed != self._blocks:
            self._blocks = listed
            self._list(fresh=fresh)
        # A block that is being read stays open while new requests are made.
        if fresh and self.view not in LISTS and not (self.view == "text" and shown.following):
            self.turn_to(self.list_view if self.view == "text" else self.view)
        self._heading.refresh()

    def _list(self, *, fresh: bool) -> None:
        if self.list_view == "blocks":
            self._listed, draw = self._blocks, blocks.drawing(self._blocks)
        else:
            chat = not self.shown.record or self.shown.record.purpose == "chat"
            self._listed = folded = overview.overview(self._blocks, self.session.log if chat else None)
            draw = overview.drawing(folded, roomy=self.size.height >= _ROOMY)
        stops = [not isinstance(each, CacheEdge) for each in self._listed]
        self.rows.show(len(stops), draw, stops.__getitem__, fresh=fresh)
        self.mark(self._marked, reveal=False)

    def on_resize(self) -> None:
        self._list(fresh=False)

    def forget(self) -> None:
        """Nothing shown still holds: it may have been erased."""
        self.show(RequestView(), None, None)
        self._marked = None
        if self.view == "text":
            self.turn_to(self.list_view)

    def mark(self, message: int | None, *, reveal: bool = True) -> None:
        """Mark a message's blocks, or else the summary that stands for it."""
        self._marked = message
        pieces = [(at, each.block) for at, listed in enumerate(self._listed) for each in _rows_of(listed)]
        own = [at for at, block in pieces if message and block.message == message]
        covering = [
            at
            for at, block in pieces
            if message and block.covers and block.covers[0] <= message <= block.covers[1]
        ]
        self.rows.mark(own or covering, reveal=reveal)

    # Views

    @property
    def body(self) -> Rows | Pager:
        return self.rows if self.view in LISTS else self._pager

    def turn_to(self, view: str) -> None:
        record, requests = self.shown.record, self.session.log.requests
        self.workers.cancel_group(self, "template")
        if view in LISTS:
            if view != self.list_view:
                self.list_view = view
                self._list(fresh=True)
            self._put(view)
        elif record is None:
            self._put(view, Page().line("This has not been sent, so there are no bytes to show.", "muted"))
        elif view == "diff":
            page, caption = against_earlier(requests, record, self.shown.working_set)
            self._put(view, page, caption and f"Request {record.number:,} {caption}")
        elif view == "raw":
            body = requests.body(record.number)
            form = "indented; i for the exact bytes" if self._indented else "exactly as sent"
            caption = f"{counted(len(body), 'byte')}, {form} · POST {requests.address(record.number).url}"
            self._put(view, _raw(body, indented=self._indented), caption)
        else:
            caption = "What the model reads, as its server renders it"
            self._put(view, Page().line("Asking the server…", "muted"), caption)
            self.run_worker(self._template(record), group="template")

    async def _template(self, record: RequestRecord) -> None:
        self._put("template", await _rendered(self.session, record), self._caption)

    def open(self, listed: ListRow | OverviewRow) -> None:
        if isinstance(listed, Group):
            if len(listed.rows) == 1:
                self.open(listed.rows[0])
            elif listed.rows:
                self.action_view("blocks")
                self.rows.put_cursor(self._blocks.index(listed.rows[0]))
        elif not isinstance(listed, CacheEdge):
            remark = isinstance(listed, NoteRow) and listed.role == "label"  # its heading may be most of it
            text = f"{listed.label}\n{listed.text}".strip() if remark else listed.text
            facts = []
            if isinstance(listed, BlockRow):
                facts = [f"~{listed.tokens:,} tokens", f"role {listed.block.role}"]
            caption = " · ".join(filter(None, (listed.label, *facts, counted(text.count("\n") + 1, "line"))))
            self._put("text", Page(text), caption)
            self.body.focus()

    def _put(self, view: str, page: Page | None = None, caption: str = "") -> None:
        focused = self.has_focus_within
        self.view, self.page, self._caption = view, page or Page(), caption
        self._pager.show(self.page.text, self.page.spans, self.page.at)
        self.body.display = True
        if focused:
            self.screen.set_focus(self.body)
        (self._pager if view in LISTS else self.rows).display = False
        self._heading.refresh()
        self.post_message(self.Turned())

    def _draw_heading(self, width: int) -> list[Line]:
        shown = self.shown
        current = self.list_view if self.view == "text" else self.view
        tabs: list[Run] = []
        for view in VIEWS:
            role = "title" if view == current else "muted" if shown.record else "faint"
            tabs += [run(view.capitalize(), role, link=f"view('{view}')"), run("  ")]
        bar = budget_bar.bar(shown.working_set, shown.budget, self._cut_at, width)
        if self.view == "overview":
            fate = "summarised" if self.session.setup.policy == "compact" else "dropped"
            mark = f"Past ┊, old messages are {fate}."
            note = Line((run(mark if self._cut_at else "", "muted"),))
        elif self.view == "blocks":
            note = budget_bar.legend(shown.working_set, width)
        else:
            back = [run("‹ back  ", "key", link="back")] if self.view == "text" else []
            note = Line((*back, run(self._caption, "muted")))
        tabs, stepper = tabs[:-1], self._stepper()
        if cells([*tabs, *stepper]) >= width:
            stepper = [each for each in stepper if each.link in ("request(-1)", "request(1)")]
        # With two rows, a caption matters more than the bar, and the bar more than its legend.
        second = note if self._heading.size.height == 2 and self.view not in LISTS else bar
        return [spread(tabs, stepper, width), second, note]

    def _stepper(self) -> list[Run]:
        shown = self.shown
        if not len(self.session.log.requests):
            return []
        where = f"request {shown.number:,}" if shown.number else "next"
        earlier = run("‹ ", "key" if shown.number != 1 else "faint", link="request(-1)")
        later = run(" ›", "key" if shown.number else "faint", link="request(1)")
        return [earlier, run(where, "muted" if shown.following else "warning", link="request(0)"), later]

    # Keys and clicks

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        views = {"back": ("text", *VIEWS[1:]), "indent": ("raw",), "on_message": LISTS}
        return self.view in views.get(action, (self.view,))

    def action_view(self, view: str) -> None:
        self.turn_to(view)
        self.body.focus()

    async def action_request(self, step: int) -> None:
        await self.app.run_action(f"request({step})", self.parent)

    def action_back(self) -> None:
        self.turn_to(self.list_view if self.view == "text" else "overview")

    def action_indent(self) -> None:
        self._indented = not self._indented
        self.turn_to("raw")

    @property
    def _current(self) -> ListRow | OverviewRow | None:
        return None if self.rows.cursor is None else self._listed[self.rows.cursor]

    async def action_copy(self) -> None:
        current = self._current
        text = self.page.text
        if self.view in LISTS and current:
            parts = [current] if isinstance(current, NoteRow) else _rows_of(current)
            text = "\n\n".join(each.text for each in parts)
        self.notify(await clipboard.copy(self.app, text), markup=False)

    def action_on_message(self, command: str) -> None:
        numbers = {each.block.message for each in _rows_of(self._current)} - {None}
        if len(numbers) == 1:
            self.post_message(RunLine(f"/{command} {numbers.pop()}"))
        elif numbers and self._current:
            self.open(self._current)  # so that one of its messages can be chosen

    def on_rows_moved(self, event: Rows.Moved) -> None:
        event.stop()
        if rows := _rows_of(self._current):
            block = rows[0].block
            if message := block.message or (block.covers[0] if block.covers else None):
                self.post_message(self.Chosen(message))

    def on_rows_activated(self, event: Rows.Activated) -> None:
        event.stop()
        if current := self._current:
            self.open(current)


def _rows_of(listed: ListRow | OverviewRow | None) -> Sequence[BlockRow]:
    return listed.rows if isinstance(listed, Group) else [listed] if isinstance(listed, BlockRow) else ()


def _raw(body: bytes, *, indented: bool) -> Page:
    text = body.decode("utf-8", "replace")
    if indented:
        try:
            text = json.dumps(json.loads(text), indent=2, ensure_ascii=False)
        except (ValueError, RecursionError):
            return _raw(body, indented=False)  # an imported or redacted body need not be JSON
    roles = {1: "you", 2: "keyword", 3: "faint"}
    found = _JSON.finditer(text, 0, _COLOURED)
    return Page(text, ((*each.span(), roles[each.lastindex]) for each in found if each.lastindex))


async def _rendered(session: SessionView, record: RequestRecord) -> Page:
    """A request's text goes only to the model that it was made for."""
    log, choice = session.log, session.setup.model
    then = log.state_at(log.requests.event(record.number)).setup.model
    if then != choice or record.model != session.profile.name:
        return Page().line(f"Only {record.model} can render this, and the chat is on another model.", "muted")
    body = log.requests.body(record.number)
    try:
        text = await rendered_template(await session.connect(choice), body)
    except CtxchatError as error:
        return Page().line(error.message, "error")
    if text is None:
        note = "This server does not show its template. The built-in model, llama.cpp and Ollama do."
        return Page().line(note, "muted")
    return Page(text, ((*each.span(), "pinned") for each in _SPECIAL.finditer(text, 0, _COLOURED)))
