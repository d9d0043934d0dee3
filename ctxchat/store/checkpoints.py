"""Saved states, so that opening a session replays only its last few events."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ctxchat.conversation.cut import Entry
from ctxchat.conversation.state import State
from ctxchat.store import codec
from ctxchat.store.database import Database
from ctxchat.store.pieces import packed, unpacked
from ctxchat.store.texts import Texts


class _Unread(Sequence[Entry]):
    """Entries that are read when first looked at: an import may leave 100,000 of them uncut."""

    def __init__(self, count: int, read: Callable[[], tuple[Entry, ...]]) -> None:
        self._count = count
        self._read = read

    @cached_property
    def _entries(self) -> tuple[Entry, ...]:
        return self._read()

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._entries[index]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._entries == tuple(other)

    def __hash__(self) -> int:
        return hash(self._entries)


class Checkpoints:
    def __init__(self, db: Database, base: int, texts: Texts) -> None:
        self._db = db
        self._base = base
        self._texts = texts

    def save(self, event: int, state: State) -> None:
        entries = codec.dumps([codec.encode(entry, self._texts.put) for entry in state.entries])
        # Packed, because each checkpoint repeats the whole register.
        rest = packed(self._texts.dump(replace(state, entries=())).encode())
        self._db.run(
            "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?)",
            *(self._base + event, rest),
            *(len(state.entries), packed(entries.encode())),
        )

    def load(self, event: int) -> State:
        key = self._base + event
        data, count = self._db.rows("SELECT state, count FROM checkpoints WHERE key = ?", key)[0]

        def read() -> tuple[Entry, ...]:
            entries = json.loads(
                unpacked(self._db, self._db.value("SELECT entries FROM checkpoints WHERE key = ?", key))
            )
            return tuple(codec.decode(Entry, entry, self._texts.get) for entry in entries)

        state = self._texts.load(State, data if isinstance(data, str) else unpacked(self._db, data))
        return replace(state, entries=_Unread(count, read))
