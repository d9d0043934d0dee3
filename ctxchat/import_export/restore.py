"""Storing a session that was read from our own JSON, with its branches and its requests."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import TypeVar

from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.state import State, replay
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.import_export.formats import OWN
from ctxchat.import_export.readers.own import Saved
from ctxchat.import_export.report import Imported
from ctxchat.store.imports import Imports
from ctxchat.store.log import Log
from ctxchat.store.requests import Address
from ctxchat.store.sessions import Store

T = TypeVar("T")
NEUTRALISED = (
    "The file's choice of model, server, key variable, library paths and approved tools was left out, since "
    "a file must not choose those for you. The chat goes on with your usual model, or the one that -m names."
)
# `inspect --curl` would send a request where the file says, with a variable that the file chose.
_NOWHERE = Address("")
_EVENTS = 200  # in one transaction
_REQUESTS = 10


def restore(
    store: Store, imports: Imports, saved: Saved, notes: list[str], progress: Callable[[float], None]
) -> Imported:
    known = name = imports.find(saved.digest)
    if not name:
        with imports.begin(saved.title, saved.origin or OWN) as log:
            _write(imports, log, saved, progress)
            name = imports.finish(log, saved.digest, OWN, None)
    if saved.neutralised and NEUTRALISED not in notes:
        notes.append(NEUTRALISED)
    typed = compactions = 0
    for id in _branch(saved):
        event = saved.events[id - 1][2]
        typed += (
            isinstance(event, MessageAdded)
            and event.message.role == "user"
            and bool(event.message.text.strip())
        )
        compactions += isinstance(event, Cut) and event.kind == "compaction"
    return Imported(name, OWN, store.read(name).title, typed, compactions, "unchanged" if known else "new")


def _branch(saved: Saved) -> list[int]:
    ids = [saved.leaf]
    while ids[-1]:
        ids.append(saved.events[ids[-1] - 1][0])
    return ids[-2::-1]


def _pages(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    while page := list(islice(rest, size)):
        yield page


def _write(imports: Imports, log: Log, saved: Saved, progress: Callable[[float], None]) -> None:
    work = max(1, len(saved.events) + len(saved.rows))
    for events in _pages(saved.events, _EVENTS):
        with imports.batch(log):
            for parent, time, event in events:
                if parent != log.leaf:
                    log.move(parent)
                log.write(event, time)
        progress(log.leaf / work)
    log.move(saved.leaf)
    body, block = lru_cache(4096)(saved.bodies.__getitem__), lru_cache(4096)(saved.blocks.__getitem__)
    for requests in _pages(saved.requests(), _REQUESTS):
        with imports.batch(log):
            for request in requests:
                working_set = WorkingSet(tuple(map(block, request.blocks)), request.record.scale)
                data = b",".join(map(body, request.body))
                log.requests.add(request.record, working_set, data, _NOWHERE, request.event)
                if request.record.ending != "interrupted":
                    log.requests.finish(request.record)
        progress((len(saved.events) + requests[-1].record.number) / work)
    _checkpoint(imports, log, saved)


def _checkpoint(imports: Imports, log: Log, saved: Saved) -> None:
    """Save states along the branch, further apart as they grow, so that no old reply is slow to open."""
    state, branch, start = State(), _branch(saved), 0
    while start < len(branch):
        ids = branch[start : start + max(_EVENTS, len(state.entries))]
        state = replay(state, (saved.events[id - 1][2] for id in ids))
        imports.checkpoint(log, ids[-1], state)
        start += len(ids)
