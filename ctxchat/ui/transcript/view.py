"""The transcript widget: every message of a branch, at a cost that does not depend on how many there are."""

from dataclasses import dataclass
from itertools import islice, takewhile

from textual import events, message
from textual.timer import Timer

from ctxchat.chat.host import ReplyEnded, ReplyMarked, ReplyStreamed, SessionChanged, SessionSwitched, Update
from ctxchat.conversation.events import Item
from ctxchat.conversation.message import Message
from ctxchat.ui.transcript.gutter import Lens
from ctxchat.ui.transcript.line_source import FIRST, ItemSource, TranscriptLines
from ctxchat.ui.transcript.lines import Run, cells
from ctxchat.ui.transcript.scroller import RowRuns, Scroller
from ctxchat.ui.transcript.viewport import Place, Row, Viewport, backward, forward

FRAME = 1 / 13  # seconds between redraws of a streaming reply
_VIVID = {"match", "selected", "offending", "faint"}  # roles that are not dimmed in an unsent message


class Transcript(Scroller):
    BINDINGS = [
        ("space", "fold"),
        ("enter", "open"),
    ]

    @dataclass
    class Selected(message.Message):
        item: Item | None

    @dataclass
    class Opened(message.Message):
        item: Item

    @dataclass
    class LinkChosen(message.Message):
        url: str

    def __init__(self) -> None:
        self._content = TranscriptLines()
        super().__init__(self._content, follows=True)
        self._selected: int | None = None
        self._marked: int | None = None
        self._frame: Timer | None = None
        self._behind = False

    @property
    def selected(self) -> Item | None:
        return None if self._selected is None else self._content.item(self._selected)

    def load(self, source: ItemSource) -> None:
        """Shows the end of another session or branch, with nothing selected. The lens stays."""
        self._content = TranscriptLines(source, self._content.lens)
        self._selected = self._marked = None
        self.restart(Viewport(self._content, follows=True))

    def follow(self, update: Update, source: ItemSource) -> None:
        match update:
            case ReplyStreamed():
                self.stream(update.item)
            case ReplyEnded() | ReplyMarked():
                self.changed(update.item)
            case SessionChanged():
                self.grew()
            case SessionSwitched():
                self.load(source)

    def grew(self) -> None:
        self._content.recount()
        self.redraw()

    def changed(self, item: Item) -> None:
        """Replaces an item. If it was streaming, it has finished."""
        self._content.replace(item, live=False)
        self.redraw()

    def stream(self, item: Item) -> None:
        """Shows a reply so far. Call it as often as text arrives."""
        self._content.replace(item, live=True)
        self._behind = True
        if self._frame is None:
            self._next_frame()

    def _next_frame(self) -> None:
        self._frame = self.set_timer(FRAME, self._next_frame) if self._behind else None
        if self._behind:
            self._behind = False
            self.redraw()

    def set_lens(self, lens: Lens) -> None:
        self._content.set_lens(lens)
        self.redraw()

    def mark(self, message: int | None) -> None:
        """Tints the message with this number."""
        self._marked = message
        self.redraw()

    def reveal(self, position: int) -> None:
        """Brings an item into view, and leaves the selection alone."""
        self._reveal(position)
        self.redraw()

    def highlight(self, query: str) -> None:
        """Picks out a phrase. While it is set, `select` unfolds and reveals an item's first match."""
        self._content.search(query)
        self.redraw()

    def select(self, position: int | None, reveal: bool = True) -> None:
        """Posts Selected if the selection changes."""
        if position is not None:
            position = max(0, min(position, self._content.count - 1)) if self._content.count else None
        if position != self._selected:
            self._selected = position
            self.post_message(self.Selected(self.selected))
        if position is not None and reveal:
            self._reveal(position)
            self._reveal_match(position)
        self.redraw()

    # Keys and mouse

    def action_step(self, direction: int) -> None:
        shown = [row.place.position for row in self.viewport.rows if row.place.part >= FIRST]
        if not shown:
            return
        if self._selected is None or self._selected not in shown:
            self.select(shown[-1] if direction < 0 or self.viewport.at_end else shown[0], reveal=False)
        elif hidden := self._hidden_rows(self._selected, direction):
            self.move(direction * hidden)
        elif 0 <= (position := self._selected + direction) < self._content.count:
            self._reveal(position, from_below=direction < 0)
            self.select(position, reveal=False)

    def action_fold(self) -> None:
        if self._selected is not None and (folds := self._content.section(self._selected).folds):
            self._fold(self._selected, [fold.name for fold in folds], not all(fold.open for fold in folds))

    def action_open(self) -> None:
        if item := self.selected:
            self.post_message(self.Opened(item))

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # which would select all the text on a double click
        if event.button != 1 or self.text_selection is not None:
            return
        if (found := self.row_at(event)) is None:
            self.select(None)
            return
        (place, line), run = found
        if run.link:
            if event.chain == 1:
                self.post_message(self.LinkChosen(run.link))
        elif line.fold:
            opened = any(f.open for f in self._content.section(place.position).folds if f.name == line.fold)
            self._fold(place.position, [line.fold], not opened)
        elif place.part >= FIRST:
            self.select(place.position, reveal=False)
            if event.chain == 2:
                self.action_open()

    def _fold(self, position: int, names: list[str], opened: bool) -> None:
        for name in names:
            self._content.fold(position, name, opened)
        self.drop_selection()
        start = Place(position, FIRST)
        self.viewport.put(self.viewport.top if opened else min(self.viewport.top, start))
        self.redraw()

    # Bringing items into view

    def _hidden_rows(self, position: int, direction: int) -> int:
        """How far one key press scrolls through an item that runs off the view."""
        view = self.viewport
        stride = max(view.height // 3, 1)
        if direction < 0:
            rows = backward(self._content, view.top)
        else:
            rows = islice(forward(self._content, view.rows[-1].place), 1, None)
        inside = takewhile(lambda row: row.place.position == position and row.place.part >= FIRST, rows)
        return len(list(islice(inside, stride)))

    def _reveal(self, position: int, from_below: bool = False) -> None:
        view, start = self.viewport, Place(position, FIRST)
        rows = takewhile(lambda row: row.place.position == position, forward(self._content, start))
        own = list(islice(rows, view.height + 1)) if view.rows else []
        if len(own) > view.height and from_below:
            view.put(Place(position + 1), view.height)
        elif not own or len(own) > view.height or start < view.top:
            view.put(start)
        elif own[-1].place > view.rows[-1].place:
            view.put(start, view.height - len(own))

    def _reveal_match(self, position: int) -> None:
        if (pattern := self._content.pattern) is None:
            return
        for fold in self._content.section(position).folds:
            if not fold.open and pattern.search(fold.text):
                self._content.fold(position, fold.name, True)
                self.viewport.put(Place(position, FIRST))
        self.redraw()
        for index, part in enumerate(self._content.parts(position)):
            if pattern.search(part.text):
                for number, line in enumerate(self._content.lines(position, index)):
                    if any("match" in run.roles for run in line.runs):
                        place = Place(position, index, number)
                        if all(row.place != place for row in self.viewport.rows):
                            self.viewport.put(place, self.viewport.height // 3)
                        return

    # Drawing

    def row_runs(self, row: Row, width: int) -> RowRuns:
        place, line = row
        if place.part < FIRST:
            return (Run(" " * width),)
        section, gutter = self._content.section(place.position), self._content.gutter
        value, fate = section.item.value, section.status.fate
        ground: tuple[str, ...] = ()
        edge = Run(" ")
        runs = (*line.lead, *line.runs)
        if isinstance(value, Message):
            if fate != "sent":
                runs = tuple(run if _VIVID.intersection(run.roles) else _with(run, "muted") for run in runs)
            # A message that starts above the view still shows its fate, on the top row.
            first = place[1:] == (FIRST, 0) or (place == self.viewport.top and not gutter.stacked)
            runs = (*(gutter.draw(value, fate) if first else [Run(" " * gutter.width)]), *runs)
            if value.role == "user":
                ground = ("asked",)
            if value.number == self._marked:
                ground, edge = ("marked",), Run("┆", ("cursor",))
        if place.position == self._selected:
            ground, edge = (*ground, "current"), Run("▌", ("cursor",))
        runs = (edge, *runs, *line.tail)
        runs = (*runs, Run(" " * (width - cells(runs) - 1), line.fill), Run(" "))
        return tuple(Run(run.text, ground + run.roles, run.link) for run in runs) if ground else runs


def _with(run: Run, role: str) -> Run:
    return Run(run.text, (*run.roles, role), run.link)
