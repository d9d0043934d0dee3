"""Mouse selection. Textual is given a column for x and a place for y, so a selection survives scrolling."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from rich.cells import split_graphemes
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Offset
from textual.selection import Selection
from textual.strip import Strip

from ctxchat.ui.transcript.lines import cells, divide
from ctxchat.ui.transcript.viewport import LineSource, Place, Row, forward

_BASE = 1 << 24
_FAR = 1 << 16  # a column to the right of any text


class Point(NamedTuple):
    place: Place
    column: int


class SelectedRange(NamedTuple):
    start: Point
    stop: Point

    def characters(self, row: Row, margin: int) -> tuple[int, int] | None:
        """What is selected of a row's text. A wide character is taken if either half is touched."""
        if not self.start.place <= row.place <= self.stop.place:
            return None
        text = row.line.text
        column = margin + cells(row.line.lead)
        left = self.start.column if row.place == self.start.place else 0
        right = self.stop.column if row.place == self.stop.place else _FAR
        if left <= column and right == _FAR:
            return 0, len(text)
        touched: list[int] = []
        for start, stop, width in split_graphemes(text)[0]:
            if column + width > left and column < right:
                touched += (start, stop)
            column += width
        return (touched[0], touched[-1]) if touched else (0, 0)

    def text(self, source: LineSource) -> str:
        """The selected text as it was before wrapping."""
        found = []
        for row in takewhile(lambda row: row.place <= self.stop.place, forward(source, self.start.place)):
            start, stop = self.characters(row, source.margin(row.place.position)) or (0, 0)
            runs = divide(divide(row.line.runs, stop)[0], start)[1]
            found += ["\t" if run.tab else run.text for run in runs]
            if row.place != self.stop.place:
                found.append(row.line.joint)
        return "".join(found)


def extent(selection: Selection | None, rows: Sequence[Row]) -> SelectedRange | None:
    """A selection that runs in from another widget, or out to one, stops at the edge of the view."""
    if selection is None or not rows:
        return None
    start = _point(selection.start, rows) if selection.start is not None else Point(rows[0].place, 0)
    stop = _point(selection.end, rows) if selection.end is not None else Point(rows[-1].place, _FAR)
    return SelectedRange(min(start, stop), max(start, stop))


def _point(offset: Offset, rows: Sequence[Row]) -> Point:
    if offset.y < _BASE:  # over the border or padding, Textual gives a row of the view
        return Point(rows[min(offset.y, len(rows) - 1)].place, offset.x)
    rest, line = divmod(offset.y, _BASE)
    position, part = divmod(rest, _BASE)
    return Point(Place(position - 1, part, line), offset.x)


def with_offsets(strip: Strip, place: Place) -> Strip:
    """A strip from which Textual reads the column and place under the pointer."""
    y = ((place.position + 1) * _BASE + place.part) * _BASE + place.line
    return Strip(_located(strip, y), strip.cell_length)


def _located(strip: Strip, y: int) -> Iterator[Segment]:
    column = 0
    for text, style, _ in strip:
        # Textual counts characters along a segment, which are columns only in ASCII.
        spans = [(0, len(text), len(text))] if text.isascii() else split_graphemes(text)[0]
        for start, stop, width in spans:
            yield Segment(text[start:stop], Style.from_meta({"offset": (column, y)}) + style)
            column += width
