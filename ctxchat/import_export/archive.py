"""Opening what the user named: a file, a pipe, or the chat files in a vendor's .zip."""

import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from ctxchat.errors import CtxchatError
from ctxchat.import_export import limits
from ctxchat.import_export.source import ImportFile
from ctxchat.text import one_line

_VENDOR = re.compile(r"(?:^|/)conversations(?:-\d+)?\.json$", re.IGNORECASE)
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".md", ".txt")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


@contextmanager
def sources(path: Path, on_read: Callable[[float], None]) -> Iterator[Iterator[ImportFile]]:
    """The files to read, in turn. `on_read` is told what share of their bytes has been read."""
    try:
        with _seekable(path) as file:
            size = file.seek(0, 2)
            _check_size(path, size)
            file.seek(0)
            zipped = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
            file.seek(0)
            if zipped:
                with zipfile.ZipFile(file) as archive:
                    yield _members(path, archive, on_read)
            else:
                yield iter([ImportFile(str(path), file, partial(_tell, on_read, 0, size))])
    except _ZIP_FAULTS as error:
        raise CtxchatError(
            "file", f"{path} is a damaged .zip: {one_line(str(error))}. Download it again."
        ) from error
    except OSError as error:
        raise CtxchatError(
            "file",
            f"Cannot read {path}: {error.strerror or error}. "
            "Check the path, its permissions, and that the temporary folder has room.",
        ) from error


def _tell(on_read: Callable[[float], None], before: int, total: int, position: int) -> None:
    on_read((before + position) / max(total, 1))


@contextmanager
def _seekable(path: Path) -> Iterator[IO[bytes]]:
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode) and not stat.S_ISFIFO(mode):
        raise CtxchatError("file", f"{path} is not a file. Name one exported file, or a .zip of several.")
    with path.open("rb") as file:
        if stat.S_ISREG(mode):
            yield file
            return
        with TemporaryFile() as copy:
            while data := file.read(1 << 20):
                _check_size(path, copy.tell() + len(data))
                copy.write(data)
            yield copy


def _check_size(path: Path, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise CtxchatError(
            "too_large", f"{path} holds more than the limit of {limits.FILE_BYTES / 1e9:g} GB. Split it."
        )


def _members(path: Path, archive: zipfile.ZipFile, on_read: Callable[[float], None]) -> Iterator[ImportFile]:
    members = [
        member
        for member in archive.infolist()
        if member.filename.lower().endswith(_SUFFIXES) and not member.filename.startswith("__MACOSX/")
    ]
    members = [member for member in members if _VENDOR.search(member.filename)] or members
    total = sum(member.file_size for member in members)
    _check_size(path, total)
    # Members may share their packed bytes, so the archive's own size is the bound on those.
    packed = min(sum(member.compress_size for member in members), archive.start_dir)
    if total > max(limits.ZIP_FREE, packed * limits.ZIP_RATIO):
        raise CtxchatError(
            "too_large",
            f"{path} unpacks to over {limits.ZIP_RATIO} times its size, which is the limit. "
            "If you trust it, unpack it yourself and import the file inside.",
        )
    # Python unpacks only these two methods a bounded piece at a time.
    plain = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(member.flag_bits & 1 or member.compress_type not in plain for member in members):
        raise CtxchatError(
            "file", f"{path} is encrypted or unusually packed. Unpack it and import the file inside."
        )
    before = 0
    for member in members:
        with archive.open(member) as file:
            name = f"{one_line(member.filename, 200)} in {path}"
            yield ImportFile(name, file, partial(_tell, on_read, before, total))
        before += member.file_size
