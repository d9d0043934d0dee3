"""Reading a compressed body for the record. What passes through stays as it came."""

import zlib
from collections.abc import Callable

import brotli  # type: ignore[import-untyped]
import zstandard

Inflate = Callable[[bytes], bytes]
_ENCODINGS: dict[str, Callable[[], Inflate]] = {
    "": lambda: bytes,
    "identity": lambda: bytes,
    "gzip": lambda: zlib.decompressobj(wbits=47).decompress,
    "deflate": lambda: zlib.decompressobj(wbits=47).decompress,
    "br": lambda: brotli.Decompressor().process,
    "zstd": lambda: zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress,
}


def inflater(encoding: str) -> Inflate:
    """It takes a body piece by piece."""
    if not (make := _ENCODINGS.get(encoding.strip().lower())):
        raise ValueError(f"its encoding, {encoding}, is not known")
    return make()
