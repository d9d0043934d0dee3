"""A window on any number of lines. It is held by the place of its top row, so nothing is measured."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ctxchat.ui.transcript.lines import Line


class LineSource:
    """Items made of parts made of lines. As it stands, each item is one part of about one line."""

    count = 0
    width = 8

    def fit(self, width: int) -> bool:
        """Takes the view's width, and says whether lines that were just read are out of date."""
        self.width = max(width - 1, 2)
        return False

    def parts(self, position: int) -> Sequence[object]:
        return (position,)

    def lines(self, position: int, part: int) -> Sequence[Line]:
        raise NotImplementedError

    def margin(self, position: int) -> int:
        """The columns to the left of an item's lines."""
        return 0

    def guess_height(self) -> int:
        return self.count


class Place(NamedTuple):
    position: int = 0
    part: int = 0
    line: int = 0


class Row(NamedTuple):
    place: Place
    line: Line


def forward(source: LineSource, start: Place) -> Iterator[Row]:
    """The rows from a place on."""
    position, part, skip = start
    while position < source.count:
        for index in range(part, len(source.parts(position))):
            lines = source.lines(position, index)
            for row in range(skip, len(lines)):
                yield Row(Place(position, index, row), lines[row])
            skip = 0
        position, part, skip = position + 1, 0, 0


def backward(source: LineSource, stop: Place) -> Iterator[Row]:
    """The rows before a place, nearest first."""
    for position in range(min(stop.position, source.count - 1), -1, -1):
        last = len(source.parts(position)) - 1
        for index in range(min(last, stop.part) if position == stop.position else last, -1, -1):
            lines = source.lines(position, index)
            for row in range(len(lines) - 1, -1, -1):
                if (place := Place(position, index, row)) < stop:
                    yield Row(place, lines[row])


class Viewport:
    def __init__(self, source: LineSource, follows: bool) -> None:
        self.source = source
        self.top = Place()
        self.rows: list[Row] = []
        self.height = 0
        self.at_end = follows
        self._follows = follows  # whether a view of the end stays on the end

    def settle(self, width: int, height: int) -> None:
        """Reads the rows in view."""
        self.height = height
        self.source.fit(width)
        self._read()
        if self.source.fit(width):
            self._read()

    def _read(self) -> None:
        if not (self.at_end and self._follows):
            rows = list(islice(forward(self.source, self.top), self.height + 1))
            self.rows, self.at_end = rows[: self.height], len(rows) <= self.height
        if self.at_end:
            self.rows = list(islice(backward(self.source, Place(self.source.count)), self.height))[::-1]
        if self.rows:
            self.top = self.rows[0].place

    def put(self, place: Place, row: int = 0) -> None:
        """Moves so that a place is on a row of the view."""
        self.top, self.at_end = place, False
        for above in islice(backward(self.source, place), row):
            self.top = above.place

    def move(self, rows: int) -> None:
        if rows < 0:
            self.put(self.top, -rows)
        elif not self.at_end:
            for below in islice(forward(self.source, self.top), rows + 1):
                self.top = below.place

    def end(self) -> None:
        self.top, self.at_end = Place(self.source.count), True

    def jump(self, fraction: float) -> None:
        if fraction >= 1 or not self.source.count:
            self.end()
            return
        position, within = divmod(max(fraction, 0) * self.source.count, 1)
        part, within = divmod(within * len(self.source.parts(int(position))), 1)
        line = within * len(self.source.lines(int(position), int(part)))
        self.put(Place(int(position), int(part), int(line)), int(max(fraction, 0) * self.height))

    @property
    def at_start(self) -> bool:
        return next(backward(self.source, self.top), None) is None

    @property
    def fraction(self) -> float:
        """How far down the view is, counting every item as the same height."""
        if self.at_end or not self.rows:
            return 1.0
        if self.at_start:
            return 0.0
        above, below = self._depth(self.top), self.source.count - self._depth(self.rows[-1].place)
        return above / (above + below)

    def _depth(self, place: Place) -> float:
        within = place.line / len(self.source.lines(place.position, place.part))
        return place.position + (place.part + within) / len(self.source.parts(place.position))
