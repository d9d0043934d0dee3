"""The library: files that a model is given whole, by retrieval, or through a menu."""

import itertools
import os
import re
import threading
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from ctxchat.context.tokens import count
from ctxchat.conversation.message import Document
from ctxchat.errors import CtxchatError
from ctxchat.text import Tell, counted, one_line, storable, suggest
from ctxchat.tools import library_files
from ctxchat.tools.attachments import load
from ctxchat.tools.library_menu import menu
from ctxchat.tools.ranking import Index
from ctxchat.tools.sections import FileSection, split

__all__ = ["Added", "FileSection", "Library", "Retrieval"]

FILE_LIMIT = 50_000  # looked at in one addition
TEXT_LIMIT = 100_000_000  # characters in the whole library
SECTION_COUNT_LIMIT = 300_000
EXACT_LIMIT = 200_000  # characters; the tokens of a larger library are estimated from samples
PICK_LIMIT = 12
NEAR_MISSES = 5
PICK_SHARE = 0.4  # of the best score; a section below it is only a near miss
FOLDER_MENU = 2000  # tokens, when a folder is opened
_REDACTED = "It had text that was redacted. To send it all the same, add it by its own path."


@dataclass
class Added:
    files: list[str] = field(default_factory=list)  # names
    sections: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)  # name, reason
    guesses: list[str] = field(default_factory=list)  # a sentence for each encoding that was guessed


@dataclass(frozen=True)
class Retrieval:
    picks: list[tuple[FileSection, float]]  # best first, with scores from 0 to 1
    near_misses: list[tuple[FileSection, float]]
    weak: str | None  # why the picks should not be relied on

    @property
    def text(self) -> str:
        """The picks as a model is given them, within the tokens that were allowed."""
        return "\n\n".join(section.labelled for section, _ in self.picks)


@dataclass(frozen=True)
class _File:
    source: str
    text: str
    sections: list[FileSection]

    @property
    def labelled(self) -> str:
        return f"[{self.source}]\n{self.text}"


class Library:
    """`add` may run in a worker thread while the rest is read in another."""

    def __init__(self) -> None:
        self._files: dict[Path, _File] = {}
        self._paths: dict[Path, set[Path]] = {}  # each path that was added, and the files that it gave
        self._sources: set[str] = set()
        self._size = self._count = 0
        self._index = Index()
        self._adding = threading.Lock()
        self._version = 0
        self._tokens = (0, 0)  # a version, and its tokens

    def add(self, path: Path, withheld: Collection[str] = ()) -> Added:
        """Add a file or a folder. Files that were added from it before are read again, or leave."""
        try:
            path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 (a link keeps its own name)
            real = path.resolve(strict=True)
        except (OSError, RuntimeError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "not a valid path"
            raise CtxchatError("file", storable(f"Cannot add {path}: {reason}. Check the path.")) from error
        added, kept = Added(), set()
        with self._adding:
            files = library_files.walk(real, storable(path.name))
            for file, name, reason in itertools.islice(files, FILE_LIMIT):
                reason = _REDACTED if str(file) in withheld else reason
                if reason := reason or self._read(file, name, added.guesses.append):
                    added.skipped.append((name, reason))
                else:
                    kept.add(file)
                    added.files.append(self._files[file].source)
                    added.sections += len(self._files[file].sections)
            if rest := next(files, None):
                limit = (
                    f"It and all after it are past the limit of {FILE_LIMIT:,} files. Add smaller folders."
                )
                added.skipped.append((rest[1], limit))
            self._paths[real] = kept
            for file in set(self._files).difference(*self._paths.values()):
                self._forget(self._files.pop(file))
        return added

    @property
    def paths(self) -> list[Path]:
        """The files that it holds."""
        return list(self._files)

    def matching(self, pattern: re.Pattern[str]) -> list[Path]:
        return [path for path, file in self._files.items() if pattern.search(file.text)]

    @property
    def sections(self) -> list[FileSection]:
        return [section for file in self._shelved() for section in file.sections]

    @property
    def tokens(self) -> int:
        """What `whole()` costs."""
        version = self._version
        if self._tokens[0] != version:
            self._tokens = (version, _estimate(self.whole()))
        return self._tokens[1]

    def whole(self) -> str:
        """Every file in the order added, so that adding another leaves the cached text as it was."""
        return "\n\n".join(file.labelled for file in self._shelved())

    def menu(self, max_tokens: int) -> str:
        return menu(self.sections, max_tokens)

    def open(self, name: str) -> str:
        """A section by id or title, a file by name, or a folder's menu. Raises if there is no such thing."""
        name = name.strip().strip("[]`\"'").replace("\\", "/").removeprefix("./")
        sections = self.sections
        # A model may copy the whole line of the menu.
        for wanted in dict.fromkeys([name, name.partition(": ")[0], name.partition(" (")[0]]):
            if wanted and (text := self._find(wanted.rstrip("/"), sections)):
                return text
        names = [file.source for file in self._shelved()[:1000]] + [s.title for s in sections[:1000]]
        remedy = suggest(name, names, "Use an id or a name from the menu.")
        raise CtxchatError("library", f"The library has nothing called {one_line(name)}. {remedy}")

    def retrieve(self, query: str, max_tokens: int) -> Retrieval:
        if not self._files:
            return Retrieval([], [], "The library is empty.")
        ranking = self._index.rank(query)
        picks: list[tuple[FileSection, float]] = []
        misses: list[tuple[FileSection, float]] = []
        room = max_tokens
        for section, score in ranking.matches[: PICK_LIMIT + NEAR_MISSES]:
            close = len(picks) < PICK_LIMIT and score >= PICK_SHARE * ranking.matches[0][1]
            if close and (cost := count(section.labelled) + 1) <= room:
                picks.append((section, score))
                room -= cost
            else:
                misses.append((section, score))
        weak = ranking.weak
        if not weak and picks[:1] != ranking.matches[:1]:
            weak = f"The best section does not fit in {counted(max_tokens, 'token')}."
        # Words that are nearly everywhere single nothing out, unless one section stands well clear.
        elif not weak and ranking.spread > max(len(picks), self._count / 2):
            rival = max((score for _, score in misses), default=0)
            if rival > 0.8 * picks[0][1]:
                weak = (
                    f"The words are in {ranking.spread:,} of {self._count:,} sections, and single none out."
                )
        return Retrieval(picks, misses[:NEAR_MISSES], weak)

    def _shelved(self) -> list[_File]:
        return list(self._files.values())

    def _find(self, name: str, sections: list[FileSection]) -> str:
        files, folded = self._shelved(), name.casefold()
        tail = f"/{folded}"
        found = [s.labelled for s in sections if s.id == name] or [
            file.labelled for file in files if file.source == name
        ]
        if found:
            return found[0]
        if inside := [s for s in sections if s.source.startswith(f"{name}/")]:
            return menu(inside, FOLDER_MENU, below=name)
        named = [file for file in files if f"/{file.source}".casefold().endswith(tail)]
        if len(named) == 1:
            return named[0].labelled
        alike = [section for file in named for section in file.sections] or [
            s
            for s in sections
            if f"/{s.id}".casefold().endswith(tail)
            or folded in (s.title.casefold(), s.title.rpartition(" › ")[2].casefold())
        ]
        if len(alike) > 1:
            return f"Several have that name. Open one of these:\n{menu(alike, FOLDER_MENU)}"
        return alike[0].labelled if alike else ""

    def _read(self, path: Path, name: str, tell: Tell) -> str:
        """Put one file in the library, or give the reason not to."""
        try:
            document = load(path, name, tell)
        except CtxchatError as error:
            message = error.message
            return "It" + message.removeprefix(name) if message.startswith(f"{name} ") else message
        if not isinstance(document, Document):
            return "It is an image. Attach it instead."
        text = document.text.strip("\n")
        if not text.strip():
            return "It is empty."
        if library_files.holds_private_key(text):
            return library_files.SECRET
        old = self._files.get(path)
        if old and old.text == text:
            return ""
        source = old.source if old else self._unused(name)
        room = SECTION_COUNT_LIMIT - self._count + (len(old.sections) if old else 0)
        if self._size - (len(old.text) if old else 0) + len(text) > TEXT_LIMIT:
            return f"It would take the library past {TEXT_LIMIT / 1e6:g} MB of text. Add fewer files."
        sections = list(itertools.islice(split(source, text), room + 1))
        if len(sections) > room:
            return f"It would take the library past {SECTION_COUNT_LIMIT:,} sections. Add fewer files."
        if old:
            self._forget(old)
        self._index.add(sections)
        self._files[path] = _File(source, text, sections)
        self._sources.add(source)
        self._size += len(text)
        self._count += len(sections)
        self._version += 1
        return ""

    def _forget(self, file: _File) -> None:
        self._index.remove(file.sections)
        self._sources.remove(file.source)
        self._size -= len(file.text)
        self._count -= len(file.sections)
        self._version += 1

    def _unused(self, name: str) -> str:
        """A name of its own for a file whose name another has: "notes (2).md"."""
        name = name.replace("\n", " ").lstrip("/")
        stem, suffix = os.path.splitext(name)  # noqa: PTH122 (the name is not a path on this system)
        choices = itertools.chain([name], (f"{stem} ({n}){suffix}" for n in itertools.count(2)))
        return next(choice for choice in choices if choice not in self._sources)


def _estimate(text: str) -> int:
    if len(text) <= EXACT_LIMIT:
        return count(text)
    sample = "".join(text[start : start + 1000] for start in range(0, len(text), len(text) // 100))
    return round(count(sample) * len(text) / len(sample))
