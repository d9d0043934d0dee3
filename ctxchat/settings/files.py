"""Reading TOML as people save it, and writing files that are private and never half-written."""

import os
import re
import tempfile
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctxchat.errors import CtxchatError
from ctxchat.settings import paths
from ctxchat.text import read_text

# A copy from a web page brings no-break spaces. In a string or a comment they stay as they are.
_PLAIN_SPACE = re.compile(
    r"""("{3}(?:[^\\]|\\.)*?"{3,5}|'{3}.*?'{3,5}|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#[^\n]*)|[\xa0\u202f]""",
    re.DOTALL,
)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_PLAIN_SPACE.sub(lambda found: found[1] or " ", read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise CtxchatError("config", f"{path} is not valid TOML: {error}. Correct that line.") from error
    except RecursionError as error:
        raise CtxchatError("config", f"{path} is nested too deeply. Flatten it.") from error


def write_private(path: Path, text: str) -> None:
    """Write one of ctxchat's own files, in a folder that is made if need be."""
    with suppress(OSError):  # The write then fails, and says why.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_file(path, [text])


def write_file(path: Path, pieces: Iterable[str]) -> None:
    """Write a file that only the user can read. It appears whole or not at all, and a link stays a link."""
    target, store = Path(os.path.realpath(path)), os.path.realpath(paths.store_file())
    try:
        if str(target) in (store, f"{store}-wal", f"{store}-shm"):
            raise CtxchatError("file", f"{path} holds all your sessions. Choose another name.")
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            _write(os.open(path, os.O_WRONLY), pieces)
            return
        descriptor, draft = tempfile.mkstemp(prefix=".ctxchat-", dir=target.parent)
        try:
            _write(descriptor, pieces)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise CtxchatError(
            "file", f"Cannot write {path}: {error.strerror}. Check the folder, its permissions and its space."
        ) from error


def _write(descriptor: int, pieces: Iterable[str]) -> None:
    with os.fdopen(descriptor, "w", encoding="utf-8", newline="\n") as file:
        file.writelines(pieces)
