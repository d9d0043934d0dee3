"""Token counts by tiktoken, from the bundled o200k_base table.

The table takes a few tenths of a second to load. Ask `fits` or `upper_bound` where a count is not needed.
"""

import gzip
import math
import threading
from binascii import a2b_base64
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

import tiktoken

from ctxchat.conversation.message import Image

_TABLE = Path(__file__).with_name("o200k_base.txt.gz")
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SUFFIX = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
PIECES = "|".join(
    (
        rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{_SUFFIX}",
        rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{_SUFFIX}",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    )
)
# tiktoken slows down on a long run with no break, and overflows its stack on a very long one.
_SLICE = 2048  # characters

bytes_per_token = ContextVar("bytes_per_token", default=0)  # 0 means that the table is used
_lock = threading.Lock()
_loaded: tiktoken.Encoding | None = None


def preload() -> None:
    """Start loading the table in the background."""
    threading.Thread(target=_encoding, daemon=True).start()


def loading() -> bool:
    return _lock.locked()


def loaded() -> bool:
    return _loaded is not None


def _encoding() -> tiktoken.Encoding:
    """Built here, since tiktoken.get_encoding would download the table."""
    global _loaded
    with _lock:
        if _loaded is None:
            lines = gzip.decompress(_TABLE.read_bytes()).split()
            ranks = {a2b_base64(line): rank for rank, line in enumerate(lines)}
            _loaded = tiktoken.Encoding(
                "o200k_base", pat_str=PIECES, mergeable_ranks=ranks, special_tokens={}
            )
        return _loaded


def upper_bound(text: str) -> int:
    """No less than `count`, and known without the table: a token is at least one byte."""
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def fits(text: str, limit: int) -> bool:
    """Whether a text is within `limit` tokens. It waits for the table only if the bytes cannot tell."""
    return upper_bound(text) <= limit or count(text) <= limit


@contextmanager
def by_bytes(per_token: int) -> Iterator[None]:
    """Have `count` go by bytes, with no table. One byte a token gives an upper bound; four is usual."""
    token = bytes_per_token.set(per_token)
    try:
        yield
    finally:
        bytes_per_token.reset(token)


def count(text: str) -> int:
    per_token = bytes_per_token.get()
    return math.ceil(upper_bound(text) / per_token) if per_token else exact_count(text)


@lru_cache(maxsize=4096)
def exact_count(text: str) -> int:
    return sum(len(_encoding().encode_ordinary(part)) for part in _slices(text))


def _slices(text: str) -> Iterator[str]:
    """A slice ends, if it can, before a space that follows a letter, since no token spans that."""
    start = 0
    while start < len(text):
        end = start + _SLICE
        space = text.find(" ", end, end + 512)
        while space > 0 and not text[space - 1].isalpha():
            space = text.find(" ", space + 1, end + 512)
        end = max(end, space)
        yield text[start:end]
        start = end


def image_tokens(image: Image) -> int:
    """Services scale an image down and charge by area: about 750 pixels a token, up to about 1,600."""
    return min(1600, max(85, image.width * image.height // 750)) if image.width else 1000


def clip(text: str, limit: int) -> str:
    """The longest start of a text within `limit` tokens, ended at a space where one is near."""
    if upper_bound(text) <= limit:
        return text
    end, room = 0, max(0, limit)
    for part in _slices(text):
        tokens = _encoding().encode_ordinary(part)
        if len(tokens) > room:
            end += len(_encoding().decode(tokens[:room], errors="ignore"))
            space = max(text.rfind(" ", 0, end + 1), text.rfind("\n", 0, end + 1))
            return text[: space if space > max(0, end - 60) else end]
        end, room = end + len(part), room - len(tokens)
    return text
