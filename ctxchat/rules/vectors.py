"""The table of word vectors, which puts words of like meaning near each other in all eight languages."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

VECTORS = Path(__file__).with_name("vectors.npz")
WIDTH = 256
# Each number is stored in two bits, as the nearest of the four levels that best fit a bell curve.
LEVELS = np.array([-1.51, -0.453, 0.453, 1.51], np.float32)
_UNPACKED: NDArray[np.float32] = LEVELS[np.arange(256)[:, None] >> np.array([0, 2, 4, 6]) & 3]


class Vectors:
    def __init__(self) -> None:
        with np.load(VECTORS) as stored:
            names = stored["names"].tobytes().decode().split("\n")
            self._table: NDArray[np.uint8] = stored["table"]
        self.rows = dict(zip(names, range(len(names)), strict=True))

    def of(self, rows: list[int]) -> NDArray[np.float32]:
        return _UNPACKED.take(self._table[rows], axis=0).reshape(len(rows), WIDTH)


@cache
def vectors() -> Vectors:
    return Vectors()
