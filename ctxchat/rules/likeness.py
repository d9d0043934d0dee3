"""Whether a sentence says what some other words say, by the bundled word vectors and with no model."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ctxchat.rules.phrasing import UNSPACED, fold
from ctxchat.rules.vectors import embed, pieces

_WORD = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+")
_UNRELATED = 0.15  # the similarity that any two words have by chance
_FAINT = 0.05
_SPELT_ALIKE = 0.75  # the share of letter pairs
_FUNCTION_WORDS = frozenset(
    """
    a about after again all also always am an and any anything are arent as at be been before being but by
    can cannot cant could did didnt do does doesnt dont ever every for from get give go got had has have how
    i if im in into is isnt it its ive just keep let make may me more much must my need never no not now of
    off on only or our out please should shouldnt so some something still such than that thats the their them
    then there these they thing things this those to too up us use used user users uses using very want wants
    was we were what whats when where which who why will with without wont would you youre your
    das der die ein eine ich ist nicht und warum de del el en es la las los por que un una le les des du est
    je ne pas pourquoi o os nao um uma и не в почему 的 了 是 我 你 は を の に
    """.split()  # noqa: SIM905
)


def telling_words(text: str, dropped: frozenset[str] = frozenset()) -> list[str]:
    """The words that say what a text is about, each once."""
    words = []
    for run in _WORD.findall(fold(text)):
        cuts = [at for _, at in pieces(run)] if UNSPACED[0] <= run[0] <= UNSPACED[-1] else [0]
        words += [run[start:end] for start, end in zip(cuts, [*cuts[1:], len(run)], strict=True)]
    return [word for word in dict.fromkeys(words) if word not in _FUNCTION_WORDS and word not in dropped]


class Likeness:
    """Scores sentences by how much of what `words` say they hold, from 0 to 1."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._vectors = np.array([embed(word) for word in words], np.float32)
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
