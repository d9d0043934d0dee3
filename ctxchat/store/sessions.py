"""The store as a whole: making, finding, listing, copying and deleting sessions."""

import os
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from ctxchat.errors import CtxchatError
from ctxchat.store import index, search, terms
from ctxchat.store.database import SPAN, Database
from ctxchat.store.log import WATCHED, Log
from ctxchat.store.reader import LAST_NUMBER, Reader
from ctxchat.text import one_line, storable

_LETTERS = "abcdefghjkmnpqrstuvwxyz"  # no i, l or o, so no name is misread or starts like "last"
_COLUMNS = {
    "texts": "hash, body",
    "pieces": "hash, kind, body",
    "requests": "event, purpose, data, address, body, blocks",
    "removals": "event",
    "checkpoints": "state, count, entries",
    "events": ":id, parent, kind, number, position, follows, live, time, data",
}


@dataclass(frozen=True)
class Listing:
    name: str
    title: str
    updated: float
    messages: int
    origin: str
    hit: search.Hit | None = None  # the message that matched a search


class Store:
    """Every session, in one file; with no path, in memory."""

    def __init__(self, path: Path | None) -> None:
        self.db = Database(path)

    def close(self) -> None:
        self.db.close()

    def create(
        self,
        *,
        title: str = "",
        kind: str = "chat",
        origin: str = "",
        name: str = "",
        watched: str | None = None,
    ) -> Log:
        """A new session. Only those of kind "chat" are listed, and only once something is in them.

        `watched` is given for another app's chat: a digest of the app's name for it, or "".
        """
        with self.db.write():
            while not name or self.db.value("SELECT 1 FROM sessions WHERE name = ?", name):
                first, *rest = os.urandom(6)
                name = _LETTERS[first % len(_LETTERS)] + "".join(
                    (_LETTERS + "23456789")[n % 31] for n in rest
                )
            id = self.db.value(
                "INSERT INTO sessions (name, title, kind, origin, created, updated, fingerprint) "
                "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
                *(name, storable(one_line(title, 200)), kind, origin, time.time(), time.time()),
                None if watched is None else WATCHED + watched,
            )
            (log := Log(self.db, id)).hold()
            return log

    def watched(self, name: str | None, limit: int) -> list[str]:
        """The latest watched sessions with this name from their app; with None, under any."""
        first, last = (WATCHED, WATCHED + "~") if name is None else (WATCHED + name,) * 2
        rows = self.db.rows(
            "SELECT name FROM sessions WHERE fingerprint BETWEEN ? AND ? AND listed "
            "ORDER BY updated DESC LIMIT ?",
            *(first, last, limit),
        )
        return [session for (session,) in rows]

    def open(self, session: str) -> Log:
        return Log(self.db, self._resolve(session))

    def read(self, session: str) -> Reader:
        return Reader(self.db, self._resolve(session))

    def _resolve(self, session: str) -> int:
        """A session by its name, a unique start of it, or `last`."""
        session = storable(session).strip().lower()
        if session == "last":
            query = "SELECT id FROM sessions WHERE listed AND kind = 'chat' ORDER BY updated DESC, id DESC"
            if (id := self.db.value(query + " LIMIT 1")) is None:
                raise CtxchatError("not_found", "There is no session yet. Start one with `ctxchat`.")
            return int(id)
        rows = self.db.rows(
            "SELECT id, name FROM sessions WHERE name >= ?1 AND name < ?1 || '~' AND ?1 != '' "
            "AND (name = ?1 OR listed AND kind = 'chat') ORDER BY name LIMIT 6",
            session,
        )
        if len(rows) == 1 or (rows and rows[0][1] == session):
            return int(rows[0][0])
        if rows:
            names = ", ".join(name for _, name in rows)
            raise CtxchatError(
                "ambiguous", f'Several sessions start with "{session}": {names}. Give more of it.'
            )
        raise CtxchatError("not_found", f'There is no session "{session}". `ctxchat sessions` lists them.')

    def listing(self, query: str = "", limit: int | None = None) -> list[Listing]:
        """Sessions, newest first; with a query, those with its words in their title or their messages."""
        query = storable(query).strip()
        hits = {hit.session: hit for hit in search.across_sessions(self.db, query, limit or SPAN)}
        words = terms.words(query) or query.split()
        found = []
        for id, name, title, updated, origin in self.db.rows(
            "SELECT id, name, title, updated, origin FROM sessions WHERE listed AND kind = 'chat' "
            "ORDER BY updated DESC, id DESC"
        ):
            if id in hits or name == query or all(word in terms.folded(title) for word in words):
                messages = self.db.value(LAST_NUMBER, id, "said")
                found.append(Listing(name, title, updated, messages or 0, origin, hits.get(id)))
                if len(found) == limit:
                    break
        return found

    def names(self) -> list[str]:
        """Every session, those that are not listed too."""
        return [name for (name,) in self.db.rows("SELECT name FROM sessions ORDER BY updated DESC")]

    def fork(self, source: Reader) -> Log:
        """A copy of a session, with its branches and requests."""
        with self.db.write():
            title = source.title.removesuffix(" (fork)")
            log = self.create(title=f"{title} (fork)" if title else "", origin=source.origin)
            for table, columns in _COLUMNS.items():
                self.db.run(
                    f"INSERT INTO {table} SELECT key + ?1, {columns.replace(':id', str(log.id))} "
                    f"FROM {table} WHERE key >= ?2 AND key < ?3",
                    *(log.base - source.base, source.base, source.base + SPAN),
                )
            self.db.run(
                "UPDATE sessions SET (leaf, totals, listed) = "
                "(SELECT leaf, totals, listed FROM sessions WHERE id = ?) WHERE id = ?",
                *(source.id, log.id),
            )
            for key, message in log.every_message():
                index.add(self.db, key, message)
            log.texts.settle_passing()
        log.reload()
        return log

    def delete(self, session: str) -> str:
        """Erase a session from the file, free pages and all, and give its name."""
        with closing(self.open(session)) as log:
            self.discard(log)
        self.db.scrub()
        return log.name

    def discard(self, log: Log) -> None:
        """Remove a session's rows."""
        log.hold()
        with log.together():
            for key, message in log.every_message():
                index.remove(self.db, key, message)
            for table in _COLUMNS:
                self.db.run(f"DELETE FROM {table} WHERE key >= ? AND key < ?", log.base, log.base + SPAN)
            self.db.run("DELETE FROM sessions WHERE id = ?", log.id)

    def release(self, log: Log) -> None:
        """Let a session go, and leave nothing of one that was opened and never used."""
        with closing(log), suppress(CtxchatError):
            if self.db.value("SELECT NOT listed AND draft = '' FROM sessions WHERE id = ?", log.id):
                self.discard(log)

    def take_draft(self) -> str:
        """The unsent draft of the session used last, unless another process has that open."""
        rows = self.db.rows(
            "SELECT name, draft FROM sessions WHERE kind = 'chat' AND (listed OR draft != '') "
            "ORDER BY updated DESC LIMIT 1"
        )
        for name, draft in rows:
            if draft:
                with suppress(CtxchatError):
                    log = self.open(name)
                    log.save_draft("")
                    self.release(log)
                    return str(draft)
        return ""
