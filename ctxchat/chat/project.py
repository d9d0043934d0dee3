"""A project's instructions for a model. They can add words, and nothing else."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ctxchat.chat.session import Session
from ctxchat.context.losses import removed_lines
from ctxchat.conversation.message import Document
from ctxchat.conversation.setup import Setup
from ctxchat.errors import CtxchatError
from ctxchat.fences import FENCED_BLOCK
from ctxchat.text import Tell, counted, one_line, read_text, storable

NAMES = ("AGENTS.md", "CLAUDE.md")
LIMIT = 1_000_000  # bytes, of all the files together
_MOST_FILES = 100
_IMPORT = re.compile(r"""^[ \t]*(?:[-*+][ \t]+)?@(?:"([^"\n]+)"|((?:\\ |\S)+))[ \t\r]*$""", re.MULTILINE)
_PROSE = (".md", ".mdc", ".markdown", ".rules", ".cursorrules", ".clinerules", ".windsurfrules")


def with_project(session: Session, setup: Setup, *, new: bool = False) -> Setup:
    """The setup with its project's instructions as they are now. Call it only at a break.

    A new chat belongs to the working folder, and keeps that project wherever it is resumed.
    """
    if not session.defaults.reads_project:
        return setup
    try:
        if new:
            setup = replace(setup, project_folder=storable(str(Path.cwd().resolve())))
        folder = Path(setup.project_folder)
        # An imported file could name any folder.
        trusted = new or not session.log.origin or folder == Path.cwd().resolve()
        if not (setup.project_folder and trusted and folder.is_dir()):
            return setup
        files = _Files(folder, setup.withheld, partial(session.notice, once=True))
    except OSError as error:
        session.notice(f"The project's instructions were not read. {error}", warning=True, once=True)
        return setup
    for problem in files.problems:
        session.notice(
            f"Some of the project's instructions were not read. {problem}", warning=True, once=True
        )
    if files.withheld or (files.problems and not files.texts):
        return setup
    project, text = files.document, files.document.text if files.document else ""
    if project != setup.project and not new:
        gone = removed_lines(setup.project.text if setup.project else "", text)
        lost = f' The model is no longer told "{one_line(gone[0], 60)}"' if gone else ""
        more = f" and {counted(len(gone) - 1, 'more line')}" if len(gone) > 1 else ""
        session.notice(f"The project's instructions have changed.{lost}{more}", warning=bool(gone))
    return replace(setup, project=project)


class _Files:
    """The instructions from the repository's root down to a folder, with the files that they name."""

    def __init__(self, folder: Path, withheld: Collection[str], tell: Tell | None = None) -> None:
        self._folder, self._withheld, self._tell = folder, withheld, tell
        self.texts: dict[Path, str] = {}
        self.problems: list[str] = []
        self.withheld = False  # one of them holds text that was erased from the chat
        above = (folder, *folder.parents)
        root = next((each for each in above if os.path.lexists(each / ".git")), folder)
        # Anyone could make a repository of a shared folder such as /tmp.
        self._root = root if root.stat().st_uid == folder.stat().st_uid else folder
        self._seen: set[str] = set()
        for each in reversed(above[: above.index(self._root) + 1]):
            if path := next((each / name for name in NAMES if (each / name).is_file()), None):
                self._read(path, imported=False)

    @property
    def document(self) -> Document | None:
        named = {self._name(path): text for path, text in self.texts.items() if text}
        parts = (f"From {name}:\n{text}" if at else text for at, (name, text) in enumerate(named.items()))
        return Document(next(iter(named)), "\n\n".join(parts)) if named else None

    def _name(self, path: Path) -> str:
        return storable(Path(os.path.relpath(path, self._folder)).as_posix())

    def _read(self, path: Path, *, imported: bool) -> None:
        if (real := os.path.realpath(path)) in self._seen or len(self._seen) == _MOST_FILES:
            return
        self._seen.add(real)
        if str(path) in self._withheld:
            self.withheld = True
            return
        try:
            text = self._text(path, imported)
        except (CtxchatError, OSError) as error:
            self.problems.append(str(error))
            return
        self.texts[path] = text
        for line in _IMPORT.finditer(re.sub(FENCED_BLOCK, "", text, flags=re.MULTILINE)):
            name = line[1] or line[2].replace("\\ ", " ")
            target = Path(os.path.normpath(Path(real).parent / name))
            if name.startswith("~"):
                self.problems.append(f"{self._name(path)} names {name}. It is outside the folder.")
            elif os.path.isfile(target):  # noqa: PTH113 (Path raises on a long name)
                self._read(target, imported=True)
            elif "." in name:  # Else it is likelier a person's handle than a file.
                self.problems.append(f"{self._name(path)} names {name}, which is not a file.")

    def _text(self, path: Path, imported: bool) -> str:
        """A cloned repository could otherwise have any of the user's files sent, by a link or an @ line."""
        room = LIMIT - sum(map(len, self.texts.values()))
        if not imported and not path.is_symlink():
            return read_text(path, room, self._tell).strip()
        from ctxchat.tools import library_files  # Its git library is slow to load.

        target = path.resolve()
        if imported or target.suffix.lower() in _PROSE or target.name in _PROSE:
            reason = library_files.why_withheld(path, self._root, hidden_too=not imported)
        else:
            reason = "It holds no instructions."
        text = "" if reason else read_text(path, room, self._tell).strip()
        if reason := reason or library_files.SECRET * library_files.holds_private_key(text):
            how = "is named in an @ line" if imported else f"is a link to {target}"
            raise CtxchatError("file", f"{path} {how}. {reason} Copy the text into {NAMES[0]} to send it.")
        return text


def files_holding(setup: Setup, pattern: re.Pattern[str]) -> list[str]:
    """The project's file and the library's that have this text, and so would send it again."""
    from ctxchat.tools.library import Library

    library = Library()
    for path in setup.library:
        with suppress(CtxchatError):
            library.add(Path(path), setup.withheld)
    files = library.matching(pattern)
    if setup.project and pattern.search(setup.project.text):
        with suppress(OSError):
            texts = _Files(Path(setup.project_folder), ()).texts
            files += [path for path, text in texts.items() if pattern.search(text)]
    return [storable(str(file)) for file in files]
