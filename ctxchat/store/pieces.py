"""Long sequences that share most of their parts, as requests do, stored at the cost of what is new.

A sequence is a list of piece ids. Runs of ids are themselves stored as pieces, ending at places that
depend on the ids alone, so two requests share their runs wherever a cut has moved them.
"""

import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

from ctxchat.store.database import SPAN, Database

T = TypeVar("T", bound=Hashable)
_RUN = 12  # the mean length of a run
_REMEMBERED = 8192


def packed(data: bytes) -> bytes:
    small = zlib.compress(data, 6 if len(data) < 200_000 else 1, wbits=-15)
    return b"z" + small if len(small) < len(data) else b"=" + data


def unpacked(db: Database, body: bytes) -> bytes:
    try:
        return zlib.decompress(body[1:], wbits=-15) if body[:1] == b"z" else body[1:]
    except zlib.error as error:
        raise db.damaged() from error


class Pieces:
    def __init__(self, db: Database, base: int) -> None:
        self._db = db
        self._base = base
        self._ids: dict[Hashable, int] = {}

    def put(self, kind: str, parts: Sequence[T], to_bytes: Callable[[T], bytes]) -> str:
        if len(self._ids) > _REMEMBERED + 2 * len(parts):
            self._ids.clear()
        known = self._ids.get
        names: list[int] = []
        run: list[int] = []
        previous = 0
        for part in parts:
            id = known(part) or self._store(kind, part, to_bytes(part))
            run.append(id)
            if (previous * 40_503 + id) * 2_654_435_761 % (1 << 32) < (1 << 32) // _RUN or len(run) == 64:
                names.append(known(tuple(run)) or self._store("run", tuple(run), _spelt(run).encode()))
                run = []
            previous = id
        return _spelt(names + run)

    def _store(self, kind: str, part: Hashable, data: bytes) -> int:
        hash, body = zlib.crc32(data), packed(data)
        key = self._db.value(
            "SELECT key FROM pieces WHERE hash = ? AND key > ? AND key < ? AND kind = ? AND body = ?",
            *(hash, self._base, self._base + SPAN, kind, body),
        )
        if not key:
            key = self._base + self._db.last_number("pieces", self._base) + 1
            self._db.run("INSERT INTO pieces VALUES (?, ?, ?, ?)", key, hash, kind, body)
        self._ids[part] = id = int(key - self._base)
        return id

    def get(self, sequence: str) -> Iterator[bytes]:
        for id in sequence.split():
            kind, body = self._db.rows("SELECT kind, body FROM pieces WHERE key = ?", self._base + int(id))[0]
            if kind == "run":
                yield from self.get(unpacked(self._db, body).decode())
            else:
                yield unpacked(self._db, body)

    def forget(self) -> None:
        """Call after a rollback or an erasure, when remembered ids may no longer be true."""
        self._ids.clear()


def _spelt(ids: list[int]) -> str:
    return " ".join(map(str, ids))
