"""Requests as lists of piece ids, so that an export reads each shared piece once."""

from functools import lru_cache
from typing import Literal

from ctxchat.conversation.working_set import Block
from ctxchat.store.pieces import unpacked
from ctxchat.store.reader import Reader


class RequestParts:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._expand = lru_cache(maxsize=1 << 16)(self._members)

    def ids(self, request: int, part: Literal["body", "blocks"]) -> list[int]:
        query = f"SELECT {part} FROM requests WHERE key = ?"
        names = self._reader.db.value(query, self._reader.base + request).split()
        return [id for name in names for id in self._expand(int(name))]

    def _members(self, id: int) -> tuple[int, ...]:
        query = "SELECT body FROM pieces WHERE key = ? AND kind = 'run'"
        run = self._reader.db.value(query, self._reader.base + id)
        return (
            tuple(each for name in unpacked(self._reader.db, run).split() for each in self._expand(int(name)))
            if run
            else (id,)
        )

    def body(self, id: int) -> bytes:
        """A piece of a body. A request's pieces are joined by commas."""
        return next(self._reader.requests.pieces.get(str(id)))

    def block(self, id: int) -> Block:
        return self._reader.texts.load(Block, self.body(id))
