"""Knowing an image by its content, and reading its size from its header."""

import base64
import io

import imagesize  # type: ignore[import-untyped]

from ctxchat.conversation.message import Image
from ctxchat.errors import CtxchatError


def image_type(start: bytes) -> str | None:
    if start.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if start.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    # A text may begin with these letters too, but has no control bytes after them.
    if start.startswith((b"GIF87a", b"GIF89a")) and min(start[6:32], default=0) < 9:
        return "image/gif"
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "image/webp"
    return None


def read_image(name: str, data: bytes) -> Image | None:
    """The image, or None if the bytes are not PNG, JPEG, GIF or WebP."""
    media_type = image_type(data)
    if media_type is None:
        return None
    width, height = imagesize.get(io.BytesIO(data), exif_rotation=False)
    if min(width, height) <= 0:
        raise CtxchatError("file", f"{name} is a damaged image. Save it again as PNG or JPEG.")
    return Image(name, media_type, base64.b64encode(data).decode(), width, height)
