"""A file as something to send: its text, or an image."""

import re
import stat
from pathlib import Path

from ctxchat.conversation.message import Document, Image
from ctxchat.errors import CtxchatError
from ctxchat.text import Tell, decode, encoding_of, read_bytes, storable
from ctxchat.tools.images import image_type, read_image
from ctxchat.tools.mentions import complete_path, mentions

__all__ = ["complete_path", "load", "mentions"]

# Bytes.
TEXT_LIMIT = 25_000_000
PDF_LIMIT = 100_000_000
IMAGE_LIMIT = 20_000_000

_HEAD = 8192
# Logs hold bells, backspaces, form feeds and escapes, and old files end in Ctrl+Z.
_BINARY = re.compile("[\x00-\x06\x0e-\x19]")
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")


def load(path: Path, name: str = "", tell: Tell | None = None) -> Document | Image:
    """The file, known by its content. It is called `name`, or by its own name."""
    name = storable(name or path.name or str(path))
    size, head = _look(path, name)
    is_pdf = _PDF.match(head) or (path.suffix.lower() == ".pdf" and b"%PDF-" in head[:1024])
    limit = PDF_LIMIT if is_pdf else IMAGE_LIMIT if image_type(head) else TEXT_LIMIT
    if size > limit:
        raise CtxchatError(
            "too_large",
            f"{name} is too large: {size / 1e6:,.1f} MB, over the limit of {limit / 1e6:g} MB. "
            "Split or shrink it.",
        )
    if is_pdf:
        from ctxchat.tools.pdf import pdf_text

        return Document(name, pdf_text(name, read_bytes(path, limit), TEXT_LIMIT))
    if not image_type(head) and _is_binary(head.decode(encoding_of(head, whole=False), "replace")):
        raise CtxchatError(
            "binary", f"{name} is a binary file. Save it as text, PDF, PNG, JPEG, GIF or WebP, and use that."
        )
    data = read_bytes(path, limit)
    return read_image(name, data) or Document(name, decode(data, name, tell))


def _look(path: Path, name: str) -> tuple[int, bytes]:
    """A file's size and first bytes. Opening a pipe or a device could wait for ever."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise CtxchatError("file", f"{name} is a folder. Name a file in it, or add it with /library.")
        if not stat.S_ISREG(status.st_mode):
            raise CtxchatError("file", f"{name} is a pipe, socket or device. Save its content to a file.")
        with path.open("rb") as file:
            return status.st_size, file.read(_HEAD)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a valid path"
        raise CtxchatError(
            "file", f"Cannot read {storable(str(path))}: {reason}. Check the path and its permissions."
        ) from error


def _is_binary(start: str) -> bool:
    """A stray NUL does not make a log binary; random bytes have about seven such controls in a hundred."""
    return len(_BINARY.findall(start)) > len(start) * 0.01 + (len(start) > 32)
