"""JSON values from a stream of text, one at a time.

The standard decoder does the parsing. Unlike a streaming parser, it can start again after a damaged line.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from ctxchat.import_export import limits
from ctxchat.import_export.spool import Spool

CHUNK = 65_536
_WHOLE = 2_000_000  # characters; a longer object is read member by member, with its arrays spooled
_EDGE = 16  # a number, a literal or an escape this near the buffer's end may go on in the next chunk
_BLANK = re.compile("[ \t\n\ufeff]*")
_STRAY = re.compile(r"\[ *[^\s{\[\]]")
_decode = json.JSONDecoder().raw_decode
TOO_DEEP = f"nested more than {limits.DEPTH} levels deep"


class Damaged(Exception):
    """A value cannot be read. The argument says what it is, to follow "it is"."""


class _Long(Damaged):
    pass


class Scanner:
    def __init__(self, start: str, read: Callable[[int], str]) -> None:
        self._read = read
        self._text = start
        self._at = 0
        self._ended = False
        self._lines = 0  # in the text that has been let go
        self._passed = 0
        self.indent: str | None = ""  # the white space before the cursor, if nothing else is on its line

    @property
    def line(self) -> int:
        return self._lines + self._text.count("\n", 0, self._at) + 1

    @property
    def offset(self) -> int:
        return self._passed + self._at

    def _fill(self) -> bool:
        more = self._read(max(CHUNK, len(self._text) - self._at))
        self._lines, self._passed = self.line - 1, self.offset
        self._text, self._at, self._ended = self._text[self._at :] + more, 0, not more
        return bool(more)

    def peek(self) -> str:
        """The next character that is not white space; "" at the end."""
        while True:
            blank = _BLANK.match(self._text, self._at)
            assert blank
            _, newline, spaces = blank[0].rpartition("\n")
            if newline or self.indent is not None:
                self.indent = ((not newline and self.indent) or "")[:100] + spaces[:100]
            self._at = blank.end()
            if self._at < len(self._text) or not self._fill():
                return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        if found:
            self._at, self.indent = self._at + 1, None
        return found

    def opens_records(self) -> bool:
        """Take the start of an array. Past a file's first line, "[12:00] text" is damage, and not one."""
        if self.peek() != "[":
            return False
        stray = self.indent == "" and _STRAY.match(self._text, self._at) and self.line > 1
        return not stray and self.take("[")

    def skip_line(self) -> None:
        while (end := self._text.find("\n", self._at)) < 0:
            self._at = len(self._text)
            if not self._fill():
                return
        self._at, self.indent = end + 1, ""

    def record(self) -> Any:
        """The next value. The arrays directly inside a long object come as spools."""
        if self.peek() != "{":
            return self._value()
        try:
            return self._value(_WHOLE)
        except _Long:
            members = {}
            for _ in self._each("{", "}"):
                name = self._value()
                if not isinstance(name, str) or not self.take(":"):
                    raise Damaged("not valid JSON") from None
                listed = self.peek() == "["
                members[name] = (
                    Spool(self._value() for _ in self._each("[", "]")) if listed else self._value()
                )
            return members

    def _each(self, opening: str, closing: str) -> Iterator[None]:
        self.take(opening)
        while not self.take(closing):
            yield
            if not self.take(",") and self.peek() != closing:
                raise Damaged("not valid JSON" if self.peek() else "cut short")

    def _value(self, limit: int = limits.VALUE_CHARACTERS) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
                if self._ended or end < len(self._text) - _EDGE or isinstance(value, dict | list | str):
                    break
            except json.JSONDecodeError as error:
                unfinished = error.pos >= len(self._text) - _EDGE or error.msg.startswith("Unterminated")
                if self._ended or not unfinished:
                    raise Damaged("cut short" if unfinished else "not valid JSON") from None
            except ValueError:  # a number of thousands of digits
                raise Damaged("not valid JSON") from None
            except RecursionError:
                raise Damaged(TOO_DEEP) from None
            if len(self._text) - self._at > limit:
                raise _Long(f"over the limit of {limit / 1e6:g} million characters")
            self._fill()
        if self._text.count("[", self._at, end) + self._text.count("{", self._at, end) > limits.DEPTH:
            _check_depth(value)
        self._at, self.indent = end, None
        return value


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) is dict or type(inner) is list
        ]
        if not level:
            return
    raise Damaged(TOO_DEEP)
