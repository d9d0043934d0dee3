"""A session's requests: the bytes that went out, their blocks, and what came back."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ctxchat.context.cache import EarlierRequest
from ctxchat.conversation.request import Purpose, RequestRecord, Totals
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.store.database import SPAN, Database
from ctxchat.store.pieces import Pieces
from ctxchat.store.texts import Texts

# Any split is lossless. This one falls between messages, in any style of JSON, and never inside a string.
_BETWEEN = re.compile(rb',(?=\s*(?:\{\s*"\w+|"(?:system|instructions|tools|messages|input))"\s*:)')
_REMEMBERED = 4  # earlier requests that a forecast looks at, beside the last chat request
_READ_BACK = 24  # stored records that a resumed chat learns its corrections from


@dataclass(frozen=True)
class Address:
    """Where a request went. It says how the key was sent, and never holds it."""

    url: str
    headers: tuple[tuple[str, str], ...] = ()  # a key's place is held by its variable, as $NAME


class Requests:
    def __init__(self, db: Database, session: int, texts: Texts) -> None:
        self._db = db
        self._session = session
        self._base = session * SPAN
        self._texts = texts
        self.pieces = Pieces(db, self._base)
        self._taught: dict[str, RequestRecord] | None = None
        self._maybe_cached: list[EarlierRequest] | None = None

    def forget(self) -> None:
        """Call after a rollback or an erasure, when what is held in memory may no longer be true."""
        self.pieces.forget()
        self._maybe_cached = None

    def __len__(self) -> int:
        return self._db.last_number("requests", self._base)

    def add(
        self, record: RequestRecord, working_set: WorkingSet, body: bytes, address: Address, event: int
    ) -> None:
        """Record a request before it is sent. `event` is the branch's leaf at the time."""
        try:
            with self._db.write(durable=True):
                self._db.run(
                    "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?)",
                    *(self._base + record.number, event, record.purpose, self._texts.dump(record)),
                    self._texts.put(json.dumps([address.url, address.headers])),
                    self.pieces.put("body", _BETWEEN.split(body), bytes),
                    self._put_blocks(working_set),
                )
        except BaseException:
            self.pieces.forget()
            raise

    def resize(self, number: int, working_set: WorkingSet) -> None:
        """Store a request's blocks again, with better counts."""
        try:
            with self._db.write():
                blocks = self._put_blocks(working_set)
                self._db.run("UPDATE requests SET blocks = ? WHERE key = ?", blocks, self._base + number)
        except BaseException:
            self.pieces.forget()
            raise

    def _put_blocks(self, working_set: WorkingSet) -> str:
        return self.pieces.put("block", working_set.blocks, lambda block: self._texts.dump(block).encode())

    def amend(self, record: RequestRecord) -> None:
        """What a watched app's request was for may show only afterwards."""
        query = "UPDATE requests SET purpose = ?, data = ? WHERE key = ?"
        self._db.run(query, record.purpose, self._texts.dump(record), self._base + record.number)

    def finish(self, record: RequestRecord, working_set: WorkingSet | None = None) -> None:
        with self._db.write():
            self.amend(record)
            totals = self._texts.dump(self.totals().plus(record))
            self._db.run("UPDATE sessions SET totals = ? WHERE id = ?", totals, self._session)
        if record.learnt_scale and self._taught is not None:
            self._taught[record.model] = record
        if working_set and record.was_read and self._maybe_cached is not None:
            earlier = [*self._maybe_cached, EarlierRequest(record, working_set)]
            last_chat = [each for each in earlier if each.record.purpose == "chat"][-1:]
            recent = earlier[-_REMEMBERED:]
            self._maybe_cached = [
                each for each in last_chat if each.record.number < recent[0].record.number
            ] + recent

    def taught(self, model: str) -> RequestRecord | None:
        """The last request whose counts showed how this model's tokens compare with the bundled table's."""
        if self._taught is None:
            self._taught = {record.model: record for record in self.recent(_READ_BACK) if record.learnt_scale}
        return self._taught.get(model)

    def maybe_cached(self) -> list[EarlierRequest]:
        """The requests that a server's cache may still hold, oldest first."""
        if self._maybe_cached is None:
            records = map(self.record, sorted({len(self), self.last_chat() or 0} - {0}))
            self._maybe_cached = [
                EarlierRequest(r, self.working_set(r.number)) for r in records if r.was_read
            ]
        return self._maybe_cached

    def totals(self) -> Totals:
        return self._texts.load(
            Totals, self._db.value("SELECT totals FROM sessions WHERE id = ?", self._session)
        )

    def record(self, number: int) -> RequestRecord:
        return self._texts.load(RequestRecord, self._column("data", number))

    def body(self, number: int) -> bytes:
        return b",".join(self.pieces.get(self._column("body", number)))

    def working_set(self, number: int) -> WorkingSet:
        blocks = (self._texts.load(Block, piece) for piece in self.pieces.get(self._column("blocks", number)))
        return WorkingSet(tuple(blocks), self.record(number).scale)

    def address(self, number: int) -> Address:
        url, headers = json.loads(self._texts.get(int(self._column("address", number))))
        return Address(url, tuple((name, value) for name, value in headers))

    def event(self, number: int) -> int:
        return int(self._column("event", number))

    def recent(self, limit: int, *, before: int | None = None) -> list[RequestRecord]:
        """The newest records, oldest first."""
        rows = self._db.rows(
            "SELECT data FROM requests WHERE key > ? AND key < ? ORDER BY key DESC LIMIT ?",
            *(self._base, self._base + (before or SPAN), limit),
        )
        return [self._texts.load(RequestRecord, data) for (data,) in reversed(rows)]

    def of_purpose(self, purpose: Purpose, limit: int) -> list[RequestRecord]:
        """The newest records of one purpose, newest first."""
        rows = self._db.rows(
            "SELECT data FROM requests WHERE key > ? AND key < ? AND purpose = ? ORDER BY key DESC LIMIT ?",
            *(self._base, self._base + SPAN, purpose, limit),
        )
        return [self._texts.load(RequestRecord, data) for (data,) in rows]

    def answered(self, digest: str) -> RequestRecord | None:
        """The newest request with this body whose answer was usable."""
        rows = self._db.rows(
            "SELECT data FROM requests WHERE key > ? AND key < ? AND purpose != 'chat' AND instr(data, ?) "
            "ORDER BY key DESC",
            *(self._base, self._base + SPAN, digest),
        )
        records = (self._texts.load(RequestRecord, data) for (data,) in rows)
        return next((record for record in records if record.ending == "complete" and not record.error), None)

    def last_chat(self, *, before: int | None = None) -> int | None:
        """The newest chat request on the current branch."""
        key = self._db.value(
            "SELECT requests.key FROM requests CROSS JOIN events ON events.key = ? + requests.event "
            "WHERE requests.key > ? AND requests.key < ? AND purpose = 'chat' AND live "
            "ORDER BY requests.key DESC LIMIT 1",
            *(self._base, self._base, self._base + (before or SPAN)),
        )
        return int(key - self._base) if key else None

    def __iter__(self) -> Iterator[RequestRecord]:
        for _, data in self._db.scan("requests", "data", self._base):
            yield self._texts.load(RequestRecord, data)

    def _column(self, column: str, number: int) -> str:
        query = f"SELECT {column} FROM requests WHERE key = ?"
        value = self._db.value(query, self._base + number) if 0 < number < SPAN else None
        if value is None:
            remedy = f"They are numbered from 1 to {len(self)}." if len(self) else "It has made none."
            raise CtxchatError("not_found", f"This session has no request {number}. {remedy}")
        return str(value)
