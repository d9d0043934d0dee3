"""Whether a sentence says what some other words say, by the bundled word vectors and with no model."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ctxchat.rules.vectors import WIDTH, embed
from ctxchat.rules.words import telling_words

_UNRELATED = 0.15  # the similarity that any two words have by chance
_FAINT = 0.05
_SPELT_ALIKE = 0.75  # the share of letter pairs


class Likeness:
    """Scores sentences by how much of what `words` say they hold, from 0 to 1."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._vectors = np.array([embed(word) for word in words], np.float32).reshape(-1, WIDTH)
        self._whole = embed(" ".join(words))
        self._echoes = lru_cache(maxsize=100_000)(self._echoes_of)

    def _echoes_of(self, word: str) -> NDArray[np.float32]:
        """How nearly a word is each of ours. All numbers have one vector, so they must be equal."""
        near = np.clip((self._vectors @ embed(word) - _UNRELATED) / (0.8 - _UNRELATED), 0, 1)
        for at, ours in enumerate(self._words):
            if ours == word or (ours.isalpha() and _stem(ours) == _stem(word)):
                near[at] = 1
            elif not (ours.isalpha() and word.isalpha()):
                near[at] = 0
            elif min(len(ours), len(word)) >= 6:  # "allergic" and "alérgico", or a slip of the finger
                one, other = set(pairwise(ours)), set(pairwise(word))
                shared = 2 * len(one & other) / (len(one) + len(other))
                near[at] = max(near[at], shared if shared >= _SPELT_ALIKE else 0)
        return near.astype(np.float32)

    def of(self, sentence: str) -> float:
        theirs = telling_words(sentence)
        if not self._words or not theirs:
            return 0.0
        echoes = np.array([self._echoes(word) for word in theirs])
        if echoes.max() < _FAINT:
            return 0.0
        ours_held, theirs_held = echoes.max(axis=0).mean(), echoes.max(axis=1).mean()
        whole = float(self._whole @ embed(" ".join(theirs)))
        return float(0.25 * ours_held + 0.3 * theirs_held + 0.45 * whole)

    def holds(self, sentence: str) -> float:
        """Like `of`, for a sentence that may say much else besides, as a summary's does."""
        echoes = [self._echoes(word) for word in telling_words(sentence)]
        held = float(np.max(echoes, axis=0).mean()) if echoes and self._words else 0.0
        return (2 * held + self.of(sentence)) / 3


def _stem(word: str) -> str:
    return word.removesuffix("s")[:6]
