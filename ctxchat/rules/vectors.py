"""Word vectors, which put words of like meaning near each other in all eight languages."""

import re
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ctxchat.rules.phrasing import UNSPACED, fold
from ctxchat.rules.quoted import HIDDEN

VECTORS = Path(__file__).with_name("vectors.npz")
WIDTH = 256
# Each number is stored in two bits, as the nearest of the four levels that best fit a bell curve.
LEVELS = np.array([-1.51, -0.453, 0.453, 1.51], np.float32)
WORD_START = "▁"
MARKS = {
    **dict.fromkeys(",，、", ","),
    **dict.fromkeys("—–;；(", "—"),
    **dict.fromkeys(":：", ":"),
    **dict.fromkeys("?？", "?"),
    HIDDEN: '"',
}
_MARKS = "".join(MARKS)
_UNPACKED: NDArray[np.float32] = LEVELS[np.arange(256)[:, None] >> np.array([0, 2, 4, 6]) & 3]
_WORD = re.compile(
    rf"""[{UNSPACED}]{{1,200}} | {HIDDEN}+ | [{_MARKS}]
      | (?:[cdjlnCDJLN]|[qQ]u)(?=['’]\w\w)  # a French word that has lost its vowel, as in "n'utilise"
      | (?:[^\W_{UNSPACED}]|(?<=\w)['’](?=\w))+""",
    re.VERBOSE,
)
_UNKNOWN = 0
_LONGEST_PIECE = 20


@cache
def _stored() -> tuple[dict[str, int], NDArray[np.uint8]]:
    with np.load(VECTORS) as stored:
        names = stored["names"].tobytes().decode().split("\n")
        return dict(zip(names, range(len(names)), strict=True)), stored["table"]


def vectors(rows: NDArray[np.int64] | list[int]) -> NDArray[np.float32]:
    return _UNPACKED.take(_stored()[1][rows], axis=0).reshape(len(rows), WIDTH)


def pieces(text: str) -> list[tuple[int, int]]:
    """The words and parts of words in a text, each as its row in the table and its offset."""
    return [(row, word.start() + at) for word in _WORD.finditer(text) for row, at in _word_pieces(word[0])]


@lru_cache(maxsize=50_000)
def _word_pieces(word: str) -> list[tuple[int, int]]:
    """The longest known piece at each place."""
    rows = _stored()[0]
    if word[0] in MARKS:
        return [(rows[MARKS[word[0]]], 0)]
    if word[0].isdigit():  # The table has no digits, and one number is as good as another.
        return [(rows[WORD_START + "five"], 0)]
    spaced = word[0] < UNSPACED[0] or word[0] > UNSPACED[-1]
    spelt = WORD_START + fold(word[: 2 * _LONGEST_PIECE]) if spaced else word
    found, start = [], 0
    while start < len(spelt):
        end = min(start + _LONGEST_PIECE, len(spelt))
        while end > start + 1 and spelt[start:end] not in rows:
            end -= 1
        found.append((rows.get(spelt[start:end], _UNKNOWN), 0 if spaced else start))
        start = end
    return found


@lru_cache(maxsize=4096)
def embed(text: str) -> NDArray[np.float32]:
    """A text's meaning as a vector of length 1, or of zeros if it has no words. Rare words count for most."""
    words = [row for row, _ in pieces(text) if row > len(set(MARKS.values()))]  # The marks come first.
    rows, counts = np.unique(np.array(words, np.int64), return_counts=True)
    # The table is in order of frequency, so a row's number says how rare its word is.
    total: NDArray[np.float32] = (counts * rows / (rows + 1000)).astype(np.float32) @ vectors(rows)
    return total / np.float32(np.linalg.norm(total) or 1)


def similarity(one: str, other: str) -> float:
    """How near two texts are in subject, from about 0 (unrelated) to 1, whatever their word order."""
    return float(embed(one) @ embed(other))
