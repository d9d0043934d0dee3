"""Erasing what the lab has stored: its trials' sessions, which no list shows, and its unfinished runs."""

from contextlib import closing

from ctxchat.errors import CtxchatError
from ctxchat.lab import journal
from ctxchat.lab.bench import SESSION_KIND
from ctxchat.store.sessions import Store


def forget(store: Store) -> int:
    """How many trials went. One that is open elsewhere stays."""
    erased = 0
    for (name,) in store.db.rows("SELECT name FROM sessions WHERE kind = ?", SESSION_KIND):
        try:
            with closing(store.open(name)) as log:
                store.discard(log)
            erased += 1
        except CtxchatError as error:
            if error.code not in ("locked", "not_found"):
                raise
    store.db.scrub()
    journal.remove_all()
    return erased
