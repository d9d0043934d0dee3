"""Outside text: decoding it as people save it, and making it safe to store and show."""

import codecs
import difflib
import io
import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, cast

from ctxchat.errors import CtxchatError

Tell = Callable[[str], object]  # takes a sentence for the user

# Leaving out rare code pages keeps them from winning on a short text.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949", "koi8-r", "koi8-u", "cp866", "iso8859-2"),
    *("iso8859-5", "iso8859-6", "iso8859-7", "iso2022_jp_2", "mac-cyrillic", "mac-roman", "cp850"),
)
_WESTERN = "Windows-1252"
_CLEAR_LEAD = 0.03  # in chardet's confidence. On a word or two, the Latin code pages are closer than this.
STRAY_BYTES = "ctxchat.stray"  # the `errors` to decode with
_LINE = re.compile(
    rb".[ -\xff]{0,200}[!-\xff]*", re.DOTALL
)  # a long one is taken in parts, which end at a space
_JIS = re.compile(rb"\x1b\$[B@](?:[!-~]{2})++\x1b\([BJ]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def _stray_bytes(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are Windows-1252, as in a file or a pipe that two programs wrote to."""
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    return stray.decode(_WESTERN, "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(STRAY_BYTES, _stray_bytes)


def encoding_of(data: bytes, name: str = "", tell: Tell | None = None, *, whole: bool = True) -> str:
    """The encoding to decode some bytes with, under `STRAY_BYTES`. If it is a guess, `tell` is told so.

    Unless they are `whole`, the bytes may end in the middle of a character.
    """
    valid = False
    with suppress(UnicodeDecodeError):
        codecs.getincrementaldecoder("utf-8")().decode(data, whole)
        valid = True
    # UTF-16 and ISO-2022-JP can pass for UTF-8. The first has NULs, and the second its escapes.
    disguised = b"\0" in data or bool(_JIS.search(data) and data.isascii())
    if valid and not disguised:
        return "utf-8"
    import chardet  # It takes a tenth of a second to load, and UTF-8 has no need of it.

    # chardet reads only the start of what it is given, so lines of ASCII are left out. So are the
    # escapes of a coloured log, which it would take for binary data.
    lines = (line[0] for line in _LINE.finditer(data) if not line.start() or not line[0].isascii())
    sample = data if disguised else b"".join(islice(lines, 1000)).replace(b"\x1b", b" ")
    best, *others = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, prefer_superset=True
    )
    western = max((each["confidence"] for each in (best, *others) if each["encoding"] == _WESTERN), default=0)
    encoding = "utf-8" if _is_mostly_utf8(sample) else _WESTERN
    # One or two different bytes fit any code page: the à of "Mis à jour" is also a Russian word.
    telling = encoding == _WESTERN and sum(byte > 127 for byte in set(sample)) > 2
    if (telling or disguised or best["confidence"] == 1) and best["confidence"] > western + _CLEAR_LEAD:
        encoding = best["encoding"] or encoding
    if tell and best["confidence"] < 1 and not (valid and encoding == "utf-8"):
        read_as = f"{_WESTERN} wherever it is not" if encoding == "utf-8" else encoding
        tell(f"{name} is not valid UTF-8, and was read as {read_as}. If that is wrong, save it as UTF-8.")
    return encoding


def _is_mostly_utf8(data: bytes) -> bool:
    """A little of Windows-1252 is valid UTF-8 by chance, as is the end of „Gruß“."""
    sound = data.decode("utf-8", "ignore")
    return len(sound) - len(sound.encode("ascii", "ignore")) >= len(data) - len(sound.encode())


def decode(data: bytes, name: str = "", tell: Tell | None = None) -> str:
    """Text with LF line ends, from bytes in any usual encoding."""
    return unix_lines(data.decode(encoding_of(data, name, tell), STRAY_BYTES).lstrip("\ufeff"))


def decoded_lines(stream: IO[bytes], limit: int, tell: Tell | None = None) -> Iterator[str]:
    """A pipe's lines as they come, decoded as `decode` would."""
    buffered = cast(io.BufferedReader, stream)
    encoding = encoding_of(buffered.peek(), "The input", tell, whole=False)
    text = io.TextIOWrapper(buffered, encoding, STRAY_BYTES)
    while line := text.readline(limit + 1):
        if len(line) > limit:
            raise CtxchatError("too_large", f"A line is over the limit of {limit:,} characters. Split it.")
        yield line.lstrip("\ufeff")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def typed_path(text: str) -> Path:
    """A path that a user gave, with ~ expanded. One that no file can have is refused here, in words."""
    if "\0" in text or any(len(part.encode(errors="replace")) > 255 for part in re.split(r"[/\\]", text)):
        raise CtxchatError("file", f"No file can be named {one_line(printable(text), 60)}. Check the path.")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises for ~nobody)


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content, refused quickly when it is over `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise CtxchatError(
            "file", f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error
    if len(data) > limit:
        raise CtxchatError("too_large", f"{path} is over the limit of {limit / 1e6:g} MB. Split or trim it.")
    return data


def read_text(path: Path, limit: int = 10_000_000, tell: Tell | None = None) -> str:
    return decode(read_bytes(path, limit), storable(path.name), tell)


def storable(text: str) -> str:
    """Text that UTF-8 can carry: split surrogate pairs are joined and lone ones replaced."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Text that cannot drive a terminal. Each control becomes one visible character, so offsets hold."""
    return _CONTROL.sub(_picture, text)


def _picture(match: re.Match[str]) -> str:
    code = ord(match.group())
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def one_line(text: str, width: int = 80) -> str:
    """The start of a text on one line, for a title or a row."""
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width and len(text) <= width * 8 else line[: width - 1].rstrip() + "…"


def squeezed(text: str) -> str:
    """Without case or white space."""
    return "".join(text.casefold().split()).replace("’", "'")


def common_start(one: str, other: str) -> int:
    """How many characters two texts begin with alike."""
    return bisect_left(range(1, len(one) + 1), True, key=lambda end: not other.startswith(one[:end]))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def nearest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name that this one may be a slip for. Two swapped letters count, however short it is."""
    name, names = name[:200], list(known)
    swaps = {name[:i] + name[i + 1] + name[i] + name[i + 2 :] for i in range(len(name) - 1)}
    near = sorted(swaps.intersection(names)) or difflib.get_close_matches(name, names, 1, likeness)
    return near[0] if near else None


def suggest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest known name. If none is near it is `otherwise`, or lists them all."""
    names = list(known)
    if near := nearest(name, names):
        return f"Did you mean {near}?"
    return otherwise or (f"Choose from: {', '.join(names)}." if names else "There are none yet.")
