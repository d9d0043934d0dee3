"""A viewer for large styled text, which wraps only what is in view."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from textual.cache import LRUCache

from ctxchat.ui.transcript.lines import TAB, Line, Run, pieces, wrap
from ctxchat.ui.transcript.roles import ROLES
from ctxchat.ui.transcript.scroller import Scroller
from ctxchat.ui.transcript.viewport import LineSource, Place, Viewport

Span = tuple[int, int, str]


class Page:
    """A text for the pager, written a line at a time."""

    def __init__(self, text: str = "", spans: Iterable[Span] = ()) -> None:
        self._parts = [text]
        self.length = len(text)
        self.spans = list(spans)
        self.at = 0  # the character to open at

    @property
    def text(self) -> str:
        return "".join(self._parts)

    def line(self, text: str = "", *roles: str) -> "Page":
        self.spans += [(self.length, self.length + len(text), role) for role in roles]
        self._parts.append(f"{text}\n")
        self.length += len(text) + 1
        return self


class TextLines(LineSource):
    """A text whose items are its pieces, each of one part."""

    def __init__(self, text: str = "", spans: Sequence[Span] = ()) -> None:
        self._text = text
        self._pieces = list(pieces(text)) if text else []
        self._spans = spans
        self._order = sorted(range(len(spans)), key=lambda index: spans[index][0])
        self._reach = list(accumulate((spans[index][1] for index in self._order), max))
        self._newlines = text.count("\n")
        self._lines: LRUCache[tuple[int, int], Sequence[Line]] = LRUCache(32)
        self.count = len(self._pieces)

    def guess_height(self) -> int:
        return self._newlines + len(self._text) // self.width

    def lines(self, position: int, part: int) -> Sequence[Line]:
        if (cached := self._lines.get((position, self.width))) is not None:
            return cached
        start, stop, joint = self._pieces[position]
        lines = wrap(self._runs(start, stop), self.width)
        lines[-1] = lines[-1]._replace(joint=joint)
        self._lines[position, self.width] = lines
        return lines

    def place(self, offset: int) -> Place:
        """Where a character is drawn."""
        position = max(bisect_right(self._pieces, offset, key=lambda piece: piece[0]) - 1, 0)
        start, stop, _ = self._pieces[position]
        # Counted as drawn, where a tab is several characters and CRLF is one.
        remaining = len(self._text[start : min(offset, stop)].replace("\r\n", "\n").replace("\t", TAB))
        ends = list(accumulate(len(line.text + line.joint) for line in self.lines(position, 0)))
        return Place(position, 0, min(bisect_right(ends, remaining), len(ends) - 1))

    def _runs(self, start: int, stop: int) -> list[Run]:
        first = bisect_right(self._reach, start)
        last = bisect_right(self._order, stop, key=lambda index: self._spans[index][0])
        spans = [
            (self._edge(max(left, start)), self._edge(min(right, stop)), role)
            for left, right, role in (self._spans[index] for index in sorted(self._order[first:last]))
            if max(left, start) < min(right, stop) and role in ROLES
        ]
        edges = sorted({start, stop, *(edge for span in spans for edge in span[:2])})
        roles: list[tuple[str, ...]] = [()] * len(edges)
        for left, right, role in spans:
            for index in range(bisect_right(edges, left) - 1, bisect_right(edges, right) - 1):
                roles[index] += (role,)
        return [
            Run(self._text[left:right], roles[index]) for index, (left, right) in enumerate(pairwise(edges))
        ]

    def _edge(self, offset: int) -> int:
        """A span must not part a CR from its LF, or the CR would show."""
        return offset - (offset > 0 and self._text.startswith("\r\n", offset - 1))


class Pager(Scroller):
    def __init__(self, *, classes: str | None = None) -> None:
        self._content = TextLines()
        super().__init__(self._content, follows=False, classes=classes)
        self._at = 0

    def show(self, text: str, spans: Sequence[Span] = (), at: int = 0) -> None:
        """Spans are (start, end, role), and later ones win. `at` is the character to scroll to."""
        self._content, self._at = TextLines(text, spans), at
        self.restart(Viewport(self._content, follows=False))

    def redraw(self) -> None:
        # A character's row depends on the width, which a hidden pager does not have yet.
        if (
            self._at > 0
            and self._content.count
            and self.is_mounted
            and (area := self.scrollable_content_region)
        ):
            self._content.fit(area.width)
            self.viewport.put(self._content.place(self._at), min(2, area.height - 1))
            self._at = 0
        super().redraw()
