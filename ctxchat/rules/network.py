"""A small convolutional network that says how much each sentence of a message reads like a rule.

scripts/train_detector.py trains it, and holds the same layers in PyTorch.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from ctxchat.conversation.rule import Category
from ctxchat.rules.own_words import Sentence
from ctxchat.rules.vectors import pieces, vectors

NETWORK = Path(__file__).with_name("network.npz")
CATEGORIES: tuple[Category, ...] = get_args(Category)
_BATCH = 200  # sentences, which bounds the memory that a long message takes

Array = NDArray[np.float32]


class SentenceReading(NamedTuple):
    """What the network makes of a sentence."""

    score: float  # the chance that it holds a rule, given the sentences around it
    alone: float  # the same, had it been the whole message
    category: Category
    offsets: NDArray[np.int64]  # of its words
    inside: Array  # for each word, the log odds that it is part of the rule


def context(sentences: Sequence[Sentence]) -> list[list[int]]:
    """For each sentence: itself, its neighbours, the first, the last and its heading. -1 stands for none."""
    last = len(sentences) - 1
    return [
        [
            at,
            at - 1,
            at + 1 if at < last else -1,
            0 if at > 1 else -1,
            last if at < last - 1 else -1,
            each.heading,
        ]
        for at, each in enumerate(sentences)
    ]


def sentence_pieces(sentence: Sentence) -> list[tuple[int, int]]:
    return pieces(sentence.text) or [(0, 0)]


class Network:
    def __init__(self, path: Path) -> None:
        self._threads = ThreadpoolController()
        with np.load(path) as stored:
            self._weights: dict[str, Array] = {
                name: stored[name].astype(np.float32) for name in stored if name.endswith(("weight", "bias"))
            }

    def read(self, sentences: Sequence[Sentence]) -> Iterator[SentenceReading]:
        starts = range(0, len(sentences), _BATCH)
        # Waking more threads for sums this small takes longer than the sums.
        with self._threads.limit(limits=1, user_api="blas"):
            encoded = [self._encode(sentences[start : start + _BATCH]) for start in starts]
            summaries = np.concatenate([*(each for each, _ in encoded), np.zeros_like(encoded[0][0][:1])])
            around = np.array(context(sentences))
            alone = np.where(np.arange(around.shape[1]), -1, around)
            verdicts, lone_verdicts = (
                np.concatenate([self._verdicts(summaries[each[start : start + _BATCH]]) for start in starts])
                for each in (around, alone)
            )
        words = (each for _, batch in encoded for each in batch)
        for verdict, lone, each in zip(verdicts, lone_verdicts, words, strict=True):
            category = CATEGORIES[lone[1:].argmax()]
            yield SentenceReading(float(verdict[0]), float(lone[0]), category, *each)

    def _verdicts(self, summaries: Array) -> Array:
        odds = self._layer("verdict", _relu(self._layer("context", summaries.reshape(len(summaries), -1))))
        chances: Array = (1 + np.tanh(odds / 2)) / 2
        return chances

    def _encode(self, sentences: Sequence[Sentence]) -> tuple[Array, list[tuple[NDArray[np.int64], Array]]]:
        """A summary of each sentence, and the offsets and log odds of its words."""
        cut = [sentence_pieces(each) for each in sentences]
        rows, offsets = np.array([piece for each in cut for piece in each]).T
        lengths = np.array([len(each) for each in cut])
        starts = np.cumsum(lengths) - lengths
        owner = np.repeat(np.arange(len(cut)), lengths)
        distinct, places = np.unique(rows, return_inverse=True)
        states = self._layer("words", vectors(distinct))[places]
        states = _relu(self._layer("first", _window(states, owner, 1)))
        states += _relu(self._layer("second", _window(states, owner, 1)))
        whole = self._layer("whole", np.maximum.reduceat(states, starts))
        states += _relu(self._layer("third", _window(states, owner, 2)) + whole[owner])
        mean = np.add.reduceat(states, starts) / lengths[:, None].astype(np.float32)
        summaries = _relu(self._layer("summary", np.hstack([np.maximum.reduceat(states, starts), mean])))
        inside = self._layer("inside", states)[:, 0]
        return summaries, list(zip(np.split(offsets, starts[1:]), np.split(inside, starts[1:]), strict=True))

    def _layer(self, name: str, inputs: Array) -> Array:
        return inputs @ self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _window(states: Array, owner: NDArray[np.int64], reach: int) -> Array:
    """Each state between the two that lie `reach` away, or zeros where its sentence ends."""
    width = states.shape[1]
    same = (owner[reach:] == owner[:-reach])[:, None]
    window = np.zeros((len(states), 3 * width), np.float32)
    window[reach:, :width] = states[:-reach] * same
    window[:, width : 2 * width] = states
    window[:-reach, 2 * width :] = states[reach:] * same
    return window


def _relu(values: Array) -> Array:
    return np.maximum(values, 0, out=values)


@cache
def network() -> Network:
    return Network(NETWORK)
