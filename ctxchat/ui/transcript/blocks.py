"""Cutting Markdown into blocks that can be drawn apart, without parsing it.

A reply that grows changes only its last block, so the others are drawn once.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ctxchat.tex import display_closer
from ctxchat.ui.transcript.code import draw_code
from ctxchat.ui.transcript.lines import PIECE, Line, Run, indent, pieces
from ctxchat.ui.transcript.parts import Part, Space
from ctxchat.ui.transcript.prose import draw_prose
from ctxchat.ui.transcript.table import TABLE_RULE

_MARKER = r"(?:[-+*]|\d{1,9}[.)])[ \t]+"
_ITEM = re.compile(rf"[ \t]*{_MARKER}")
_FENCE = re.compile(rf"([ \t]*(?:{_MARKER})?)(`{{3,}}+(?!.*`)|~{{3,}})[ \t]*([\w+#.-]*)")
# Code is highlighted a stretch at a time, so a stretch must not end inside one of these.
_QUOTES = ('"""', "'''", "`")
_BRACKETS = (("/*", "*/"), ("<!--", "-->"), ("<script", "</script"), ("<style", "</style"))
CODE_ROWS, LIST_SIZE, TABLE_ROWS = 12, 400, 40


@dataclass(frozen=True)
class Prose:
    text: str
    margin: int = 0
    joint: str = "\n"

    def draw(self, width: int) -> Sequence[Line]:
        margin = min(self.margin, width // 3)
        return _placed(draw_prose(self.text, width - margin, nested=margin > 0), margin, self.joint)


@dataclass(frozen=True)
class Code:
    text: str
    language: str = ""
    margin: int = 0
    first: bool = True
    joint: str = "\n"

    def draw(self, width: int) -> Sequence[Line]:
        margin = min(self.margin, width // 3)
        return _placed(draw_code(self.text, self.language, width - margin, self.first), margin, self.joint)


def _placed(lines: list[Line], margin: int, joint: str) -> list[Line]:
    lines[-1] = lines[-1]._replace(joint=joint)
    return indent(lines, Run(" " * margin)) if margin else lines


class PlacedPart(NamedTuple):
    """A part, and the characters of the message that it shows."""

    start: int
    stop: int
    part: Part


class _Block(NamedTuple):
    first: int  # the number of its first row
    rows: list[str]  # without their margin
    margin: int
    language: str | None  # None for prose
    spaced: bool


def code_blocks(text: str) -> list[str]:
    """The source of each code block, in order."""
    found = []
    for block in _blocks(text.split("\n")):
        if block.language is not None:
            found.append("\n".join(block.rows))
        elif block.rows[0].startswith(">"):
            quoted = _blocks([re.sub("^> ?", "", row) for row in block.rows])
            found += ["\n".join(inner.rows) for inner in quoted if inner.language is not None]
    return found


@lru_cache(8)  # a new lens lays out the messages in view again
def split(text: str) -> list[PlacedPart]:
    return Splitter().split(text)


class Splitter:
    """Splits a text that grows, going over only what follows its last settled block."""

    def __init__(self) -> None:
        self._settled = ""
        self._placed: list[PlacedPart] = []

    def split(self, text: str) -> list[PlacedPart]:
        if not text.startswith(self._settled):
            self._settled, self._placed = "", []
        rows = text[len(self._settled) :].split("\n")
        starts = list(accumulate((len(row) + 1 for row in rows), initial=len(self._settled)))
        placed = list(self._placed)
        settled, count = starts[0], len(placed)
        for block in _blocks(rows):
            # Nothing before an unindented paragraph bears on what follows it.
            at = block.first
            if (
                block.language is None
                and 0 < at < len(rows) - 1
                and not rows[at - 1].strip()
                and not _margin(rows[at])
            ):
                settled, count = starts[at], len(placed)
            if placed and (block.spaced or starts[at] == starts[0]):
                placed.append(PlacedPart(0, 0, Space()))
            placed += _place(block, starts)
        self._settled, self._placed = text[:settled], placed[:count]
        return placed


def _place(block: _Block, starts: Sequence[int]) -> Iterator[PlacedPart]:
    stretches = _prose_stretches if block.language is None else _code_stretches
    for first, last, head in stretches(block.rows):
        start, stop = (starts[min(block.first + row, len(starts) - 1)] for row in (first, last))
        source = "\n".join((*head, *block.rows[first:last]))
        if head:
            yield PlacedPart(0, 0, Space())
        for left, right, joint in pieces(source):
            part: Part
            if block.language is None:
                part = Prose(source[left:right], block.margin, joint)
            else:
                part = Code(source[left:right], block.language, block.margin, first == left == 0, joint)
            yield PlacedPart(start + left, stop if right == len(source) else start + right, part)


def _blocks(rows: list[str]) -> Iterator[_Block]:
    rows = [row.removesuffix("\r") for row in rows]
    at, spaced, listed = 0, False, False
    while at < len(rows):
        row = rows[at]
        if not row.strip():
            at, spaced = at + 1, True
            continue
        margin, end = _margin(row), at + 1
        listed = (listed and margin > 0) or (bool(_ITEM.match(row)) and (listed or margin < 4))
        if fence := _FENCE.match(row):
            if marker := fence[1].strip():
                yield _Block(at, [marker], margin, None, spaced)
            margin = len(fence[1].expandtabs(4))
            while end < len(rows) and not _closes(rows[end], fence[2], margin, end == len(rows) - 1):
                end += 1
            code = rows[at + 1 : end]
            if end == len(rows) and code and not code[-1]:
                code.pop()
            yield _Block(at + 1, _dedent(code, margin) or [""], margin, fence[3], not marker)
            at, spaced = end + 1, True
        elif margin >= 4 and not listed:
            while end < len(rows) and (not rows[end].strip() or _margin(rows[end]) >= 4):
                end += 1
            while not rows[end - 1].strip():
                end -= 1
            yield _Block(at, _dedent(rows[at:end], 4), 0, "", True)
            at, spaced = end, True
        else:
            margin, end = margin if listed else 0, _after(rows, at)
            while end < len(rows) and rows[end].strip() and not _FENCE.match(rows[end]):
                if margin and _margin(rows[end]) < margin:
                    break
                listed = listed or bool(_ITEM.match(rows[end]))
                end = _after(rows, end)
            yield _Block(at, _dedent(rows[at:end], margin), margin, None, spaced)
            at, spaced = end, False


def _after(rows: list[str], at: int) -> int:
    """The next row; or, where this one opens a displayed formula, the row after the formula."""
    closer, end = display_closer(rows[at]), at + 1
    while closer and end < len(rows) and not _FENCE.match(rows[end]):
        closer, end = "" if closer in rows[end] else closer, end + 1
    return end


def _margin(row: str) -> int:
    return len(row[: len(row) - len(row.lstrip(" \t"))].expandtabs(4))


def _dedent(rows: list[str], margin: int) -> list[str]:
    if not margin:
        return rows
    blank = re.compile(rf"^(?: {{1,{margin}}}|\t{{1,{(margin + 3) // 4}}})")
    return [blank.sub("", row) for row in rows]


def _closes(row: str, fence: str, margin: int, last: bool) -> bool:
    """Half a fence counts at the very end, so that it does not flash up as code while it arrives."""
    marks = row.strip()
    return (
        marks.startswith(fence[0] if last else fence)
        and not marks.strip(fence[0])
        and _margin(row) < margin + 4
    )


def _code_stretches(rows: list[str]) -> Iterator[tuple[int, int, Sequence[str]]]:
    first = 0
    for last in range(CODE_ROWS, len(rows), CODE_ROWS):
        text = "\n".join(rows[first:last])
        inside = any(text.count(quote) % 2 for quote in _QUOTES)
        inside = inside or any(text.rfind(left) > text.rfind(right) for left, right in _BRACKETS)
        if not inside or len(text) > PIECE * 2 // 3:
            yield first, last, ()
            first = last
    yield first, len(rows), ()


def _prose_stretches(rows: list[str]) -> Iterator[tuple[int, int, Sequence[str]]]:
    """A long list is cut between items. A long table is cut between rows, and its head is repeated."""
    first = size = formula_end = 0
    head: Sequence[str] = ()
    repeated: Sequence[str] = ()
    for at, row in enumerate(rows):
        if at < formula_end:
            continue
        formula_end = _after(rows, at)
        if not head and at and TABLE_RULE.match(row):
            head = rows[at - 1 : at + 1]
        elif head and "|" not in row:
            head = ()
        elif head:
            if at - first >= TABLE_ROWS or (size + len(row) >= PIECE and at - first > 2):
                yield first, at, repeated
                first, size, repeated = at, len("".join(head)) + 2, head
        elif size > LIST_SIZE and not row[0].isspace() and _ITEM.match(row):
            yield first, at, repeated
            first, size, repeated = at, 0, ()
        size += len(row) + 1
    yield first, len(rows), repeated
