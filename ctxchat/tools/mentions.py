"""Paths in what the user types: finding @mentions, and completing them."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ctxchat.fences import FENCED_BLOCK

MENTION_LIMIT = 1000  # different @words looked up in one message
COMPLETIONS = 50
SCAN_LIMIT = 100_000  # entries of one folder looked at for a completion

_CODE = rf"{FENCED_BLOCK}|(?<!`)(?P<ticks>`{{1,3}}+)[^`\n]++(?P=ticks)"
# A quotation that is never closed runs to the end. A single mark must be closed, or it is an apostrophe.
_QUOTED = (
    r"""^[ \t]*+(?:[-*+][ \t]++)?>[^\n]*+|(?<![A-Za-z0-9])(?:""\".*?(?:""\"|\Z)|"(?:\\.|[^"])*+"?)"""
    r"|“[^”]*+|„[^“”]*+.?|«[^»]*+»?|»(?=\S)[^«]*+«?|「[^」]*+|『[^』]*+"
    r"|(?<![A-Za-z0-9À-ɏ])['‘](?:[^'‘’]|['’](?=[A-Za-z])){0,2000}+['’]"
)
# Chinese and Japanese put no space before a mention, so only the characters of an address rule one out.
_MENTION = (
    r"""(?<![A-Za-z0-9À-ɏ_.+%/\\@-])@(?:(?P<quoted>"[^"\n]{1,1000}"|'[^'\n]{1,1000}'|“[^”\n]{1,1000}”)"""
    r"|(?P<bare>(?:\\ |[^\s，。、；：！？）」]){1,1000}))"
)
_SCANNER = re.compile(f"{_CODE}|{_QUOTED}|{_MENTION}", re.MULTILINE | re.DOTALL)
_TRAILING = re.compile(r"""(?:['’]s|[.,;:!?)\]}>"'’”…*_])$""")
_DECORATED = re.compile(r"(?:\(.*+)?[ \t\r]*+\n\s*+(?:@\S.*+\n\s*+){0,20}(?:def|async def|class) ")


def mentions(text: str, cwd: Path) -> list[Path]:
    """The existing files that a typed text names as @path, in order, once each."""
    return named_files((word for _, word in mentioned_words(text)), cwd)


def mentioned_words(text: str) -> Iterator[tuple[int, str]]:
    """The offset of each @ outside code and quotations, and the path that follows it."""
    for match in _SCANNER.finditer(text) if "@" in text else ():
        end, bare = match.end(), match["bare"]
        if match["quoted"]:
            yield match.start(), match["quoted"][1:-1]
        elif bare and not (bare.isidentifier() and _DECORATED.match(text, end, end + 2000)):
            yield match.start(), bare.replace("\\ ", " ")


def named_files(words: Iterable[str], cwd: Path) -> list[Path]:
    different = itertools.islice(dict.fromkeys(words), MENTION_LIMIT)
    return list(dict.fromkeys(path for word in different if (path := _named_file(word, cwd))))


def _named_file(word: str, cwd: Path) -> Path | None:
    for _ in range(6):
        path = _place(word, cwd)
        if os.path.isfile(path):  # noqa: PTH113 (Path raises on a long name)
            return path
        word, trimmed = _TRAILING.subn("", word)
        if not trimmed:
            break
    return None


def _place(word: str, cwd: Path) -> Path:
    try:
        return cwd / Path(word).expanduser()
    except (RuntimeError, ValueError):  # no such user
        return cwd / word


def complete_path(prefix: str, cwd: Path) -> list[str]:
    """Paths that begin with `prefix`, spelt as it is, without regard to case. Folders end in a slash."""
    if prefix == "~":
        return ["~/"]
    cut = max(prefix.rfind("/"), prefix.rfind(os.sep)) + 1
    folder, start = prefix[:cut], prefix[cut:].casefold()
    try:
        with os.scandir(_place(folder, cwd)) as entries:
            found = [
                entry
                for entry in itertools.islice(entries, SCAN_LIMIT)
                if entry.name.casefold().startswith(start) and (start or not entry.name.startswith("."))
            ]
    except (OSError, ValueError):
        return []
    found.sort(key=lambda entry: (entry.name.casefold(), entry.name))
    return [folder + e.name + "/" * os.path.isdir(e) for e in found[:COMPLETIONS]]  # noqa: PTH112
