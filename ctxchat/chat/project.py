"""The working folder's instructions for a model. They can add words, and nothing else."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ctxchat.chat.session import Session
from ctxchat.context.losses import removed_lines
from ctxchat.conversation.message import Document
from ctxchat.conversation.setup import Setup
from ctxchat.errors import CtxchatError
from ctxchat.text import counted, one_line, read_text, storable

NAMES = ("AGENTS.md", "CLAUDE.md")
LIMIT = 1_000_000
_PROSE = (".md", ".mdc", ".markdown", ".rules", ".cursorrules", ".clinerules", ".windsurfrules")


def with_project(session: Session, setup: Setup, *, new: bool = False) -> Setup:
    """The setup with its project's file as it is now. Call it only at a break.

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
        path = next((folder / name for name in NAMES if (folder / name).is_file()), None)
        if path and str(path) in setup.withheld:
            return setup
        text = read_text(_checked(path), LIMIT, partial(session.notice, once=True)).strip() if path else ""
    except (CtxchatError, OSError) as error:
        session.notice(f"The project's instructions were not read. {error}", warning=True, once=True)
        return setup
    project = Document(path.name, text) if path and text else None
    if project != setup.project and not new:
        gone = removed_lines(setup.project.text if setup.project else "", text)
        lost = f' The model is no longer told "{one_line(gone[0], 60)}"' if gone else ""
        more = f" and {counted(len(gone) - 1, 'more line')}" if len(gone) > 1 else ""
        session.notice(f"The project's instructions have changed.{lost}{more}", warning=bool(gone))
    return replace(setup, project=project)


def _checked(path: Path) -> Path:
    """A cloned repository could otherwise have any of the user's files sent to the model, through a link."""
    if not path.is_symlink():
        return path
    from ctxchat.tools.library_files import why_withheld  # Its git library is slow to load.

    target = path.resolve()
    is_prose = target.suffix.lower() in _PROSE or target.name in _PROSE
    reason = why_withheld(path, path.parent, hidden_too=True) if is_prose else "It holds no instructions."
    if reason:
        raise CtxchatError("file", f"{path} is a link to {target}. {reason} Copy the text into {path.name}.")
    return path


def files_holding(setup: Setup, pattern: re.Pattern[str]) -> list[str]:
    """The project's file and the library's that have this text, and so would send it again."""
    from ctxchat.tools.library import Library

    library = Library()
    for path in setup.library:
        with suppress(CtxchatError):
            library.add(Path(path), setup.withheld)
    files = library.matching(pattern)
    if setup.project and pattern.search(setup.project.text):
        files.append(Path(setup.project_folder, setup.project.name))
    return [storable(str(file)) for file in files]
