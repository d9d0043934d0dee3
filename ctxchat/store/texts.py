"""A session's texts. Each is stored once, and everything else names it by id."""

import json
from typing import Any, TypeVar
from zlib import crc32

from ctxchat.store import codec
from ctxchat.store.database import SPAN, Database
from ctxchat.text import storable

T = TypeVar("T")


def text_hash(text: str) -> int:
    return crc32(text.encode())


class Texts:
    def __init__(self, db: Database, base: int) -> None:
        self._db = db
        self._base = base

    def put(self, text: str) -> int:
        text = storable(text)
        hash = text_hash(text)
        key = self._db.value(
            "SELECT key FROM texts WHERE hash = ? AND key > ? AND key < ? AND body = ?",
            *(hash, self._base, self._base + SPAN, text),
        )
        return int(key - self._base) if key else self._insert(hash, text)

    def put_passing(self, text: str) -> int:
        """Store a text that nothing else may come to share, so that it can be discarded."""
        return self._insert(None, storable(text))

    def discard_passing(self) -> None:
        self._db.run(
            "DELETE FROM texts WHERE hash IS NULL AND key > ? AND key < ?", self._base, self._base + SPAN
        )

    def settle_passing(self) -> None:
        """Keep for good what a crashed process was still writing."""
        self._db.run(
            "UPDATE texts SET hash = 0 WHERE hash IS NULL AND key > ? AND key < ?",
            self._base,
            self._base + SPAN,
        )

    def _insert(self, hash: int | None, text: str) -> int:
        id = self._db.last_number("texts", self._base) + 1
        self._db.run("INSERT INTO texts VALUES (?, ?, ?)", self._base + id, hash, text)
        return id

    def get(self, id: int) -> str:
        text = self._db.value("SELECT body FROM texts WHERE key = ?", self._base + id)
        if not isinstance(text, str):
            raise self._db.damaged()
        return text

    def dump(self, value: Any) -> str:
        return codec.dumps(codec.encode(value, self.put))

    def load(self, kind: type[T], data: str | bytes) -> T:
        try:
            return codec.decode(kind, json.loads(data), self.get)
        except (ValueError, TypeError) as error:
            raise self._db.damaged() from error
