"""Parts: small frozen stretches of a page, each laid out only when it comes into view."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ctxchat.ui.transcript.lines import Line, Run, cells, clip, emphasise, indent, unwrapped, wrap


class Part(Protocol):
    """Equal parts draw alike, so a part is its own cache key."""

    @property
    def text(self) -> str:
        """Its source, for searching and for guessing its height."""

    def draw(self, width: int) -> Sequence[Line]: ...


@dataclass(frozen=True)
class Space:
    rows: int = 1
    joint: str = "\n"
    text: str = ""

    def draw(self, width: int) -> Sequence[Line]:
        return [Line(joint=self.joint)] * self.rows


@dataclass(frozen=True)
class Plain:
    """Text as it was typed."""

    text: str
    roles: tuple[str, ...] = ()
    joint: str = "\n"
    barred: bool = False  # inside a fold

    def draw(self, width: int) -> Sequence[Line]:
        lines = wrap([Run(self.text, self.roles)], width - 2 * self.barred)
        lines[-1] = lines[-1]._replace(joint=self.joint)
        return indent(lines, Run("│ ", ("faint",))) if self.barred else lines


@dataclass(frozen=True)
class FoldHandle:
    """The row that opens and shuts a fold."""

    fold: str
    open: bool
    label: tuple[Run, ...]
    text: str = ""

    def draw(self, width: int) -> Sequence[Line]:
        arrow = Run("▾ " if self.open else "▸ ", ("muted",))
        return [Line(clip(self.label, width - 2), lead=(arrow,), fold=self.fold)]


@dataclass(frozen=True)
class Preview:
    """The first rows of something folded."""

    text: str
    rows: int

    def draw(self, width: int) -> Sequence[Line]:
        return wrap([Run(self.text)], width)[: self.rows]


@dataclass(frozen=True)
class Remark:
    """A remark about a message, hanging from its sign."""

    sign: str
    text: str
    role: str

    def draw(self, width: int) -> Sequence[Line]:
        first, *rest = wrap([Run(self.text, (self.role,))], width - 2)
        return [first._replace(lead=(Run(self.sign + " ", (self.role,)),)), *indent(rest, Run("  "))]


@dataclass(frozen=True)
class WithBadges:
    """A part with badges after its last word, or under it where they do not fit."""

    part: Part
    badges: tuple[Run, ...]

    @property
    def text(self) -> str:
        return self.part.text

    def draw(self, width: int) -> Sequence[Line]:
        lines = list(self.part.draw(width)) or [Line()]
        for badge in self.badges:
            last = lines[-1]
            used = cells((*last.lead, *last.runs, *last.tail))
            space = Run("" if not used else " " if badge.roles == ("cursor",) else "  ")
            if last.fill or (used and used + cells((space, badge)) > width):
                lines.append(Line(joint="", tail=clip([badge], width)))
            else:
                lines[-1] = last._replace(tail=(*last.tail, space, *clip([badge], width)))
        return lines


@dataclass(frozen=True)
class WithBreach:
    """A part with the characters that broke a rule picked out."""

    part: Part
    before: str  # the source that comes before them in this part
    words: str

    @property
    def text(self) -> str:
        return self.part.text

    def draw(self, width: int) -> Sequence[Line]:
        lines = self.part.draw(width)
        return emphasise(lines, self._find(unwrapped(lines)), "offending")

    def _find(self, shown: str) -> list[tuple[int, int]]:
        """Markdown's marks are gone from what is shown, so failing the exact text, follow its words."""
        if (start := self._occurrence(shown, self.words)) >= 0:
            return [(start, start + len(self.words))]
        found: list[tuple[int, int]] = []
        for word in re.findall(r"[^\W_]+", self.words):
            start = shown.find(word, found[-1][1]) if found else self._occurrence(shown, word)
            if start >= 0:
                found.append((start, start + len(word)))
        return [(found[0][0], found[-1][1])] if found else []

    def _occurrence(self, shown: str, words: str) -> int:
        starts = [match.start() for match in re.finditer(re.escape(words), shown)]
        return starts[min(self.before.count(words), len(starts) - 1)] if starts else -1
