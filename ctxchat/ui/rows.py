"""A list with a cursor, of any length. An item is drawn only when it comes into view."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from textual import events
from textual.cache import LRUCache
from textual.message import Message

from ctxchat.ui.transcript.lines import Line, Run, cells, clip
from ctxchat.ui.transcript.scroller import RowRuns, Scroller
from ctxchat.ui.transcript.viewport import LineSource, Place, Row, Viewport

Draw = Callable[[int, int], Sequence[Line]]  # an item's index, and the width


class _Items(LineSource):
    def __init__(self) -> None:
        self.draw: Draw = lambda index, width: ()
        self.drawn: LRUCache[tuple[int, int], Sequence[Line]] = LRUCache(256)

    def lines(self, position: int, part: int) -> Sequence[Line]:
        key = (position, max(self.width, 8))
        if key not in self.drawn:
            self.drawn[key] = self.draw(*key)
        return self.drawn[key]


class Rows(Scroller):
    """A click or an arrow moves the cursor; Enter or a second click opens the item."""

    BINDINGS = [("enter", "open")]
    ALLOW_SELECT = False
    CURSOR_ROLE = "current"

    @dataclass
    class Moved(Message):
        index: int

    @dataclass
    class Activated(Message):
        index: int

    def __init__(self, *, follows: bool = False, shy: bool = False, id: str | None = None) -> None:
        """A list that `follows` opens at its end. A `shy` one hides its cursor without the focus."""
        self._items = _Items()
        super().__init__(self._items, follows, id)
        self._follows, self._shy = follows, shy
        self._stops: Callable[[int], bool] = lambda index: True
        self._marked: Collection[int] = ()
        self._chosen: int | None = None  # where the user last put the cursor
        self.cursor: int | None = None

    def show(
        self,
        count: int,
        draw: Draw,
        stops: Callable[[int], bool] = lambda index: True,
        *,
        fresh: bool = False,
    ) -> None:
        """`stops` tells the items that take the cursor. Unless it is `fresh`, the list keeps its place."""
        self._items.count, self._items.draw, self._stops = count, draw, stops
        self._items.drawn.clear()
        if fresh:
            self.viewport = Viewport(self._items, self._follows)
            self.cursor = self._chosen = None
        self.viewport.top = Place(min(self.viewport.top.position, count))
        if self.cursor is not None:
            self.cursor = self._nearest(self.cursor, -1)
        elif self.has_focus or not self._shy:
            self.cursor = self._nearest(count if self._follows else 0, 1)
        self.redraw()

    def show_note(self, note: Run) -> None:
        """Stand in for an empty list."""
        self.show(1, lambda index, width: [Line(clip([note], width))], lambda index: False)

    def mark(self, indexes: Sequence[int], *, reveal: bool) -> None:
        self._marked = indexes
        if indexes and reveal and self.cursor not in indexes:
            self.put_cursor(indexes[0])
        self.redraw()

    def put_cursor(self, index: int) -> None:
        self.cursor = index
        view = self.viewport
        if not view.rows or Place(index) < view.top:
            view.put(Place(index))
        elif (last := Place(index, 0, len(self._items.lines(index, 0)) - 1)) > view.rows[-1].place:
            view.put(last, view.height - 1)
        self.redraw()

    def _nearest(self, index: int, direction: int) -> int | None:
        """The first stop from here on in this direction; failing that, in the other."""
        count = self._items.count
        index = max(0, min(index, count - 1))
        down, up = range(index, count), range(min(index, count - 1), -1, -1)
        ways = (down, up) if direction > 0 else (up, down)
        return next((at for way in ways for at in way if self._stops(at)), None)

    def _choose(self, index: int | None) -> None:
        if index is not None:
            self._chosen = index
            self.put_cursor(index)
            self.post_message(self.Moved(index))

    def action_step(self, direction: int) -> None:
        target = self._nearest((self.cursor or 0) + direction, direction)
        if target == self.cursor:
            self.move(direction)  # past the last stop there may still be something to read
        if target != self._chosen:
            self._choose(target)

    def scroll_page_up(self, **_: Any) -> None:
        self.action_step(-max(self.viewport.height - 1, 1))

    def scroll_page_down(self, **_: Any) -> None:
        self.action_step(max(self.viewport.height - 1, 1))

    def scroll_home(self, **_: Any) -> None:
        super().scroll_home()
        self._choose(self._nearest(0, 1))

    def scroll_end(self, **_: Any) -> None:
        super().scroll_end()
        self._choose(self._nearest(self._items.count, -1))

    def action_open(self) -> None:
        if self.cursor is not None:
            self.post_message(self.Activated(self.cursor))

    def on_click(self, event: events.Click) -> None:
        if (found := self.row_at(event)) and self._stops(index := found[0].place.position):
            event.stop()
            if index == self._chosen == self.cursor:
                self.action_open()
            else:
                self._choose(index)

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        if self.has_focus and self.cursor is None:
            rows = self.viewport.rows
            seen = rows[-1 if self._follows else 0].place.position if rows else 0
            self.cursor = self._nearest(seen, -1 if self._follows else 1)
        self.redraw()

    def row_runs(self, row: Row, width: int) -> RowRuns:
        index, line = row.place.position, row.line
        current = index == self.cursor and (self.has_focus or not self._shy)
        marked = index in self._marked
        behind = ("marked",) if marked else (self.CURSOR_ROLE,) if current else ()
        edge = Run("▌", ("key",)) if current else Run("▸" if marked else " ", ("cursor",))
        runs = (edge, *line.lead, *line.runs, *line.tail)
        runs += (Run(" " * (width - cells(runs))),)
        return tuple(each._replace(roles=(*behind, *each.roles)) for each in runs) if behind else runs
