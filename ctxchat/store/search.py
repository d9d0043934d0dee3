"""Finding messages by their words, in one session or across all."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from time import perf_counter

from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Message
from ctxchat.store import index, terms
from ctxchat.store.database import SPAN, Database
from ctxchat.store.texts import Texts
from ctxchat.text import one_line

_MOST_WORDS = 64
_FEW = 10  # sessions; asking each of these for a word is quicker than reading all its matches


@dataclass(frozen=True)
class Hit:
    session: int
    event: int
    message: Message
    excerpt: str
    live: bool  # on the session's current branch


def in_session(db: Database, session: int, query: str, limit: int = 200) -> list[Hit]:
    """Messages with every word of the query, newest first. Its last word may be unfinished."""
    hits: dict[int, Hit] = {}
    for match in _matches(query):
        keys = chain.from_iterable(_pages(db, match, session * SPAN, (session + 1) * SPAN))
        new = _hits(db, (key for (key,) in keys if key % SPAN not in hits), query)
        hits.update((hit.event, hit) for hit in islice(new, limit - len(hits)))
    return sorted(hits.values(), key=lambda hit: -hit.event)


def across_sessions(db: Database, query: str, limit: int) -> list[Hit]:
    """The newest such message of each session, and then the sessions whose messages share the words out."""
    hits: dict[int, Hit] = {}
    for match in _matches(query):
        new = _hits(db, _outside(db, match, hits), query)
        hits.update((hit.session, hit) for hit in islice(new, limit - len(hits)))
    if len(hits) < limit and len(words := terms.words(query)) > 1:
        rarest, sessions = _holding_all(db, words[:_MOST_WORDS])
        for session in sorted(sessions - hits.keys(), reverse=True)[: limit - len(hits)]:
            hits.update((session, hit) for hit in in_session(db, session, rarest, 1))
    return list(hits.values())


def _holding_all(db: Database, words: Sequence[str]) -> tuple[str, set[int]]:
    """One of the rarer words, and the sessions that have every word."""
    holding: dict[str, set[int]] = {}
    left: set[int] | None = None
    for word in sorted(set(words), key=len, reverse=True):  # A long word is likelier to be rare.
        match = terms.match(word, prefix=word == words[-1])
        if left is not None and len(left) <= _FEW:
            whole = terms.match(word, prefix=False)
            left = {each for each in left if _has(db, each, whole) or _has(db, each, match)}
            continue
        found = holding[word] = set()
        for key in _outside(db, match, found):
            found.add(key // SPAN)
        left = found if left is None else left & found
    return min(holding, key=lambda word: len(holding[word])), left or set()


def _has(db: Database, session: int, match: str) -> bool:
    query = "SELECT 1 FROM search(?) WHERE rowid > ? AND rowid < ? LIMIT 1"
    return bool(db.value(query, match, session * SPAN, (session + 1) * SPAN))


def _outside(db: Database, match: str, found: Container[int]) -> Iterator[int]:
    """The matching keys, newest first, but for those of the sessions that are `found` by then.

    Starting a query is quick for a word and slow for a word's start. So the rest of a session is read past
    until that has taken as long as starting did, and then the query is started again below it.
    """
    below = 1 << 62
    while True:
        begun, starting = perf_counter(), 0.0
        for page in _pages(db, match, 0, below):
            now, newest, oldest = perf_counter(), page[0][0] // SPAN, page[-1][0] // SPAN
            starting = starting or now - begun
            if newest != oldest or oldest not in found:
                yield from (key for (key,) in page if key // SPAN not in found)
                begun = perf_counter()
            elif now - begun > starting:
                below = oldest * SPAN
                break
        else:
            return


def _matches(query: str) -> list[str]:
    """Whole words first: they are quick however common, and may fill the list by themselves."""
    both = (terms.match(query, prefix=False), terms.match(query, prefix=True))
    return [match for match in dict.fromkeys(both) if match]


def _pages(db: Database, match: str, above: int, below: int) -> Iterator[list[tuple[int]]]:
    query = "SELECT rowid FROM search(?) WHERE rowid > ? AND rowid < ? ORDER BY rowid DESC"
    return db.pages(query, match, above, below)


def _hits(db: Database, keys: Iterable[int], query: str) -> Iterator[Hit]:
    words = terms.words(query)
    for key in keys:
        session, event = divmod(key, SPAN)
        for data, live in db.rows("SELECT data, live FROM events WHERE key = ?", key):
            message = Texts(db, session * SPAN).load(MessageAdded, data).message
            text = index.searchable(message)
            folded = terms.folded(text)
            # The index does not know the order of an unspaced word's pairs.
            if all(word in folded for word in words):
                start = max(0, folded.find(words[0]) - 30)
                start = text.find(" ", start, start + 20) + 1 or start if start else 0
                excerpt = ("…" if start else "") + one_line(text[start : start + 2000], 160)
                yield Hit(session, event, message, excerpt, bool(live))
