"""Exporting a session, as pieces of text or to a private file."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from ctxchat.errors import UsageError
from ctxchat.import_export.formats import EXPORTS
from ctxchat.settings.files import write_file
from ctxchat.store.reader import Reader
from ctxchat.text import suggest

_SUFFIXES = {".html": "html", ".htm": "html", ".json": "json"}


def export(reader: Reader, format: str) -> Iterator[str]:
    if format not in EXPORTS:
        raise UsageError(f'There is no export format "{format}". {suggest(format, EXPORTS)}')
    pieces: Iterator[str] = import_module(f"ctxchat.import_export.writers.{EXPORTS[format]}").write(reader)
    return pieces


def format_for(path: Path | None) -> str:
    """The format that a file's name suggests."""
    return _SUFFIXES.get(path.suffix.lower(), "md") if path else "md"


def export_file(reader: Reader, format: str, path: Path) -> None:
    write_file(path, export(reader, format))
