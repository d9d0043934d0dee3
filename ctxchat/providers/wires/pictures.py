"""An image within the limits of Claude's models, which refuse a larger one in every request that has it."""

import base64
import io
from dataclasses import replace
from functools import lru_cache

from ctxchat.conversation.message import Image

# Pixels. Up to 20 images may have 8,000, but changing the earlier ones at the 21st would lose the cache.
LONGEST_SIDE = 2000
MOST_BASE64 = 5 * 2**20


def fitted(image: Image) -> Image:
    fits = max(image.width, image.height) <= LONGEST_SIDE and len(image.data) <= MOST_BASE64
    return image if fits else _shrunk(image)


@lru_cache(maxsize=128)
def _shrunk(image: Image) -> Image:
    """One that cannot be decoded goes as it is, and the service's refusal then names it."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with Pillow.open(io.BytesIO(base64.b64decode(image.data))) as opened:
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        return image
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    for kind, mode in (("png", "RGBA"), ("jpeg", "RGB"))[image.media_type == "image/jpeg" :]:
        picture.convert(mode).save(saved := io.BytesIO(), kind)
        if len(data := base64.b64encode(saved.getvalue()).decode()) <= MOST_BASE64:
            break
    return replace(image, media_type=f"image/{kind}", data=data, width=picture.width, height=picture.height)
