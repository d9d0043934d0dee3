"""A small convolutional network that reads clauses by the meaning of their words.

It knows words that no list has. scripts/train_network.py trains it, and holds the same layers in PyTorch.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from ctxchat.conversation.rule import Category
from ctxchat.rules.lexicon import Lexeme
from ctxchat.rules.pieces import Piece, pieces
from ctxchat.rules.vectors import vectors

NETWORK = Path(__file__).with_name("network.npz")
CATEGORIES: tuple[Category, ...] = get_args(Category)
MOST_CUES = 3  # of one term

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Reading:
    """What the network makes of a clause. The numbers are log odds."""

    rule: float  # that it holds a rule
    continues: float  # if so, that the rule began in the clause before
    category: Category
    inside: dict[int, float]  # if so, that a term is part of the rule, by the term's index


def neighbours(at: int, count: int) -> list[int]:
    """The clauses read with one: itself, those on either side, and the opening one. -1 stands for none."""
    return [at, at - 1, at + 1 if at + 1 < count else -1, 0 if at > 1 else -1]


def cue_rows(term: Lexeme, known: dict[str, int]) -> list[int]:
    rows = sorted(known[cue] for cue in term.cues if cue in known)
    return (rows + [0] * MOST_CUES)[:MOST_CUES]


class Network:
    """Several networks of one shape, whose outputs are averaged. Each array's first axis is the member."""

    def __init__(self, path: Path) -> None:
        self._threads = ThreadpoolController()
        with np.load(path) as stored:
            self._cues = {str(cue): row for row, cue in enumerate(stored["cue names"], 1)}
            self._weights: dict[str, Array] = {
                name: stored[name].astype(np.float32) for name in stored if name.endswith(("weight", "bias"))
            }

    def read(self, clauses: Sequence[list[Lexeme]], wanted: Sequence[int]) -> list[Reading]:
        """A reading for each wanted clause of a message."""
        with self._one_thread():
            return self._read(clauses, [neighbours(at, len(clauses)) for at in wanted])

    def read_apart(self, clauses: Sequence[list[Lexeme]]) -> list[Reading]:
        """A reading for each clause as if it were a whole message, in one pass."""
        with self._one_thread():
            return self._read(clauses, [[at, -1, -1, -1] for at in range(len(clauses))])

    def _one_thread(self) -> AbstractContextManager[object]:
        """Waking threads for sums this small takes longer than the sums."""
        limit: AbstractContextManager[object] = self._threads.limit(limits=1, user_api="blas")
        return limit

    def _read(self, clauses: Sequence[list[Lexeme]], around: list[list[int]]) -> list[Reading]:
        wanted = [each[0] for each in around]
        cut = {at: pieces(clauses[at], vectors().rows) for at in sorted({*np.ravel(around).tolist()} - {-1})}
        starts = np.cumsum([0, *map(len, cut.values())])
        states, summaries = self._encode(clauses, cut, starts)
        place = {at: index for index, at in enumerate(cut)} | {-1: -1}
        summaries = np.concatenate([summaries, np.zeros_like(summaries[:, :1])], 1)
        beside = summaries[:, [[place[at] for at in each] for each in around]]
        hidden = _relu(self._layer("context", beside.reshape(len(beside), len(wanted), -1)))
        verdicts = self._layer("verdict", hidden).mean(0)
        inside = self._layer("inside", states).mean(0)[:, 0].tolist()
        return [
            Reading(
                float(verdict[0]),
                float(verdict[1]),
                CATEGORIES[verdict[2:].argmax()],
                {piece.term: inside[index] for index, piece in enumerate(cut[at], starts[place[at]])},
            )
            for at, verdict in zip(wanted, verdicts, strict=True)
        ]

    def _encode(
        self, clauses: Sequence[list[Lexeme]], cut: dict[int, list[Piece]], starts: NDArray[np.int64]
    ) -> tuple[Array, Array]:
        """A state for each piece, and a summary of each clause."""
        cues = [cue_rows(clauses[at][piece.term], self._cues) for at in cut for piece in cut[at]]
        words = vectors().of([piece.row for each in cut.values() for piece in each])
        lengths = np.diff(starts)
        owner = np.repeat(np.arange(len(cut)), lengths)
        states = self._layer("words", words) + self._weights["cues.weight"][:, cues].sum(2)
        states = _relu(self._layer("first", _window(states, owner, 1)))
        states += _relu(self._layer("second", _window(states, owner, 1)))
        whole = self._layer("whole", np.maximum.reduceat(states, starts[:-1], 1))
        states += _relu(self._layer("third", _window(states, owner, 2)) + whole[:, owner])
        mean = np.add.reduceat(states, starts[:-1], 1) / lengths[:, None].astype(np.float32)
        pooled = np.concatenate([np.maximum.reduceat(states, starts[:-1], 1), mean], 2)
        return states, _relu(self._layer("summary", pooled))

    def _layer(self, name: str, inputs: Array) -> Array:
        return inputs @ self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"][:, None]


def _window(states: Array, owner: NDArray[np.int64], reach: int) -> Array:
    """Each state between the two that lie `reach` away, or zeros where its clause ends."""
    width = states.shape[2]
    same = (owner[reach:] == owner[:-reach])[:, None]
    window = np.zeros((*states.shape[:2], 3 * width), np.float32)
    window[:, reach:, :width] = states[:, :-reach] * same
    window[:, :, width : 2 * width] = states
    window[:, :-reach, 2 * width :] = states[:, reach:] * same
    return window


def _relu(values: Array) -> Array:
    return np.maximum(values, 0, out=values)


@cache
def network() -> Network:
    return Network(NETWORK)
