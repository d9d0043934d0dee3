"""A list that moves to a private temporary file as it grows, so that an import's memory stays bounded."""

import pickle
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar

T = TypeVar("T")
_IN_MEMORY = 2_000_000  # bytes


class Spool(Sequence[T]):
    def __init__(self, values: Iterable[T] = ()) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - it is closed with the spool
        self._ends = array("q", [0])
        weakref.finalize(self, self._file.close)
        for value in values:
            self.append(value)

    def append(self, value: T) -> None:
        if self._file.tell() != self._ends[-1]:
            self._file.seek(self._ends[-1])
        self._ends.append(self._ends[-1] + self._file.write(pickle.dumps(value)))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def size(self, index: int) -> int:
        """The bytes that a value takes."""
        return self._ends[index + 1] - self._ends[index]

    def __getitem__(self, index: int) -> T:  # type: ignore[override]
        self._file.seek(self._ends[index])
        # Only what this process pickled is ever in the file.
        value: T = pickle.loads(self._file.read(self.size(index)))
        return value

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
