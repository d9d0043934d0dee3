"""One file as a stream of records, from JSON, JSON Lines, YAML or text, and what had to be skipped."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Any

from ctxchat.import_export import limits
from ctxchat.import_export.scanner import CHUNK, Damaged, Scanner
from ctxchat.import_export.speakers import is_transcript
from ctxchat.json_values import Json
from ctxchat.text import STRAY_BYTES, encoding_of, unix_lines

_YAML = re.compile(r"""^["']?(?:model|messages|compressed_messages)["']?:(?:\s|$)""", re.MULTILINE)
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_OPENING_RECORDS = 1_000  # a file that shows no known format in this many records and lines is refused
_OPENING_CHARACTERS = 20_000_000


class YamlRecord(Json):
    """A record that was read from YAML."""


class TextRecord(Json):
    """A whole file that is a chat in text, as its member "text"."""


class ImportFile:
    def __init__(self, name: str, file: IO[bytes], on_read: Callable[[int], None]) -> None:
        self.name = name
        self.skipped = 0
        self.fault = ""  # the first thing skipped, and why
        self.notes: list[str] = []
        self.array = 0  # changes with each top-level array, which may be a conversation by itself
        self._file, self._on_read = file, on_read
        self._known = self._lost_some = False
        self._decoder: io.IncrementalNewlineDecoder | None = None
        start = self._read(CHUNK).lstrip("\ufeff")
        if not start.strip() and len(start) < CHUNK:
            self.fault = "it is empty"
        self._scanner = Scanner(start, self._read)
        is_yaml = not start.lstrip().startswith(("{", "[")) and _YAML.search(start)
        is_text = is_transcript(start)
        if not (self.fault or is_text or is_yaml or re.search(r"(?m)^[ \t]*[{\[]", start)):
            self.fault = 'it is not JSON, and its messages have no labels such as "User:" or "Assistant:"'
        self._records = self._text(start) if is_text else self._yaml(start) if is_yaml else self._json()

    def __iter__(self) -> Iterator[Json]:
        return self._records

    def _read(self, size: int) -> str:
        data = self._file.read(size)
        self._on_read(self._file.tell())
        if self._decoder is None:
            # The encoding may show only far into the file, since ASCII reads the same in most.
            if data.isascii() and b"\0" not in data:
                return unix_lines(data.decode())
            data += self._file.read(CHUNK)
            encoding = encoding_of(data, self.name, self.notes.append, whole=False)
            self._decoder = io.IncrementalNewlineDecoder(
                codecs.getincrementaldecoder(encoding)(STRAY_BYTES), True
            )
        return self._decoder.decode(data, final=not data)

    def matching(self, fits: Callable[[Json], object]) -> Iterator[Json]:
        """The records that fit. Any other counts as damaged."""
        for record in self:
            if fits(record):
                yield record
            else:
                self.skip()

    def recognise(self, format_of: Callable[[Json], str | None]) -> str | None:
        """The format of the first record that shows one. The records looked at are still to come."""
        seen, rest = [], self._records
        for record in rest:
            seen.append(record)
            if found := format_of(record):
                self._records, self._known = chain(seen, rest), True
                return found
            if len(seen) > _OPENING_RECORDS or self._scanner.offset > _OPENING_CHARACTERS:
                break
        return None

    def skip(self, why: str = "") -> None:
        """Count a line or a record that cannot be used."""
        self.skipped += 1
        if not self.fault:
            self.fault = why or f"the record that ends on line {self._scanner.line:,} is of another shape"

    @property
    def _hopeless(self) -> bool:
        return not self._known and self.skipped > _OPENING_RECORDS

    def _text(self, start: str) -> Iterator[Json]:
        text = start + self._read(limits.TEXT_CHARACTERS)
        if self._read(1):
            self.skip(f"it is over the limit of {limits.TEXT_CHARACTERS / 1e6:g} million characters")
        else:
            yield TextRecord(text=text)

    def _yaml(self, start: str) -> Iterator[Json]:
        from ctxchat.import_export.yaml_text import load

        try:
            document = load(_FENCE.sub("", start + self._read(limits.YAML_CHARACTERS)))
        except Damaged as fault:
            self.skip(f"it is {fault}")
        else:
            if isinstance(document, dict):
                yield YamlRecord(document)

    def _json(self) -> Iterator[Json]:
        scanner, fenced = self._scanner, False
        # A file may open with comments, or with the fence that it was pasted in.
        while scanner.peek() in ("#", "/", "`") and scanner.offset < CHUNK:
            fenced = fenced or scanner.peek() == "`"
            scanner.skip_line()
        while scanner.peek() and not self._hopeless:
            if scanner.opens_records():
                yield from self._array()
            elif fenced and scanner.peek() == "`":
                scanner.skip_line()
            elif not scanner.take(","):
                try:
                    if scanner.peek() != "{":
                        raise Damaged("not valid JSON")
                    yield scanner.record()
                except Damaged as fault:
                    self._pass_over(fault)

    def _array(self) -> Iterator[Json]:
        scanner = self._scanner
        self.array += 1
        while not scanner.take("]") and not self._hopeless:
            if not scanner.peek():
                self.skip("its end is missing")
                return
            if not scanner.take(","):
                own_line = scanner.indent is not None
                try:
                    yield from self._objects(scanner.record())
                except Damaged as fault:
                    self._pass_over(fault)
                    if not own_line or not scanner.peek():  # the array's end went with it
                        return

    def _objects(self, value: Any) -> Iterator[Json]:
        if isinstance(value, list):  # an array of bare message arrays
            self.array += 1
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict):
                yield each
            else:
                self.skip()

    def _pass_over(self, fault: Damaged) -> None:
        """Go on from the next line, or after the last line of a record that is spread over several."""
        scanner = self._scanner
        indent, offset = scanner.indent, scanner.offset
        self.skip(self.fault or f"what starts on line {scanner.line:,} is {fault}")
        scanner.skip_line()
        while first := scanner.peek():
            depth = len(scanner.indent or "") - len(indent or "")
            if depth < 0 or (depth == 0 and first not in '}"'):
                break
            scanner.skip_line()
        if indent is None and scanner.offset - offset > CHUNK and not self._lost_some:
            self._lost_some = True
            self.notes.append(
                f"Damage in {self.name} hid the {scanner.offset - offset:,} characters that follow it. "
                "Export the file again to get all of it."
            )
