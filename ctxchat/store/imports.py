"""Sessions on their way in: hidden until whole, written in short transactions, and known again later.

A fingerprint is `CONTENT:SOURCE:LEAF`: a digest of what was imported, a digest of which conversation it is,
and the session's last event at the time.
"""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice

from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.state import State
from ctxchat.errors import CtxchatError
from ctxchat.store import index
from ctxchat.store.checkpoints import Checkpoints
from ctxchat.store.log import Log
from ctxchat.store.sessions import Store

_HIDDEN = "importing"
# SQLite has no queue: a waiting writer looks again every so often, and must find the file free.
_HOLD = 0.2  # seconds of writing
_PAUSE = 0.03
_PAGE = 500


class Imports:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self._held = 0.0

    def find(self, content: str, source: str = "") -> str | None:
        """The session that was imported from this content, and if one is given from this source."""
        start = f"{content}:{source}"
        name = self._db.value(
            "SELECT name FROM sessions WHERE fingerprint > ? AND fingerprint < ? LIMIT 1", start, start + "~"
        )
        return str(name) if name else None

    def sweep(self) -> None:
        """Erase what killed imports left. One that is still running holds its session's lock."""
        for (name,) in self._db.rows("SELECT name FROM sessions WHERE kind = ?", _HIDDEN):
            with suppress(CtxchatError), closing(self._store.open(name)) as log:
                if self._is_hidden(log):
                    self._erase(log)

    @contextmanager
    def begin(self, title: str, origin: str) -> Iterator[Log]:
        """A hidden session. Unless `finish` shows it, it is erased: now, or by the next sweep."""
        with closing(self._store.create(title=title, kind=_HIDDEN, origin=origin)) as log:
            try:
                yield log
            finally:
                with suppress(CtxchatError):
                    if self._is_hidden(log):
                        self._erase(log)

    @contextmanager
    def batch(self, log: Log) -> Iterator[None]:
        """One short transaction of a long job."""
        if self._held > _HOLD:
            self._held = 0.0
            time.sleep(_PAUSE)
        start = time.monotonic()
        with log.together():
            yield
        self._held += time.monotonic() - start

    def checkpoint(self, log: Log, event: int, state: State) -> None:
        """Save the state after an event. Its texts are stored already, so only one row is written."""
        Checkpoints(self._db, log.base, log.texts).save(event, state)

    def finish(self, log: Log, content: str, source: str, earlier: str | None) -> str:
        """Show a session, and give its name. It takes the place of `earlier` if that has not been used."""
        with self._claimed(earlier) as old:
            with log.together():
                if name := self.find(content):  # another process was importing the same file
                    return name
                self._db.run(
                    "UPDATE sessions SET kind = 'chat', listed = 1, fingerprint = ? WHERE id = ?",
                    *(f"{content}:{source}:{log.leaf}", log.id),
                )
                if not old:
                    return log.name
                log.rename(old.title or log.title)
                self._db.run(
                    "UPDATE sessions SET name = ?, kind = ?, fingerprint = NULL WHERE id = ?",
                    *(f"{log.name}-replaced", _HIDDEN, old.id),
                )
                self._db.run("UPDATE sessions SET name = ? WHERE id = ?", old.name, log.id)
            self._erase(old)
            return old.name

    @contextmanager
    def _claimed(self, name: str | None) -> Iterator[Log | None]:
        """An imported session, if nobody has it open and it is just as it came."""
        log = None
        with suppress(CtxchatError):
            log = self._store.open(name) if name else None
        if log is None:
            yield None
            return
        with closing(log):
            fingerprint = self._db.value("SELECT fingerprint FROM sessions WHERE id = ?", log.id) or ""
            last = self._db.last_number("events", log.base)
            yield (
                log if fingerprint.endswith(f":{last}") and not log.draft and not len(log.requests) else None
            )

    def _is_hidden(self, log: Log) -> bool:
        return bool(self._db.value("SELECT kind = ? FROM sessions WHERE id = ?", _HIDDEN, log.id))

    def _erase(self, log: Log) -> None:
        events = self._db.scan("events", "kind, data", log.base)
        while page := list(islice(events, _PAGE)):
            said = [(key, log.texts.load(MessageAdded, data)) for key, kind, data in page if kind == "said"]
            with self.batch(log):
                for key, event in said:
                    index.remove(self._db, key, event.message)
                self._db.run("DELETE FROM events WHERE key >= ? AND key <= ?", page[0][0], page[-1][0])
        last = self._db.last_number("texts", log.base)
        for start in range(log.base, log.base + last + 1, _PAGE):
            with self.batch(log):
                self._db.run("DELETE FROM texts WHERE key >= ? AND key < ?", start, start + _PAGE)
        self._store.discard(log)
