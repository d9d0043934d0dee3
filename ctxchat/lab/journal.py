"""The trials that an unfinished run has scored, on disk so that it can go on. Finishing removes them."""

import json
import os
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path

import msgspec

from ctxchat.errors import CtxchatError
from ctxchat.lab.bench import SESSION_KIND
from ctxchat.lab.scores import TrialResult
from ctxchat.settings import paths
from ctxchat.store.sessions import Store


def folder() -> Path:
    return paths.data_dir() / "unfinished"


def forget(store: Store) -> int:
    """Erase the trials' sessions and the unfinished runs, and count the trials. One that is open stays."""
    erased = 0
    for (name,) in store.db.rows("SELECT name FROM sessions WHERE kind = ?", SESSION_KIND):
        try:
            with closing(store.open(name)) as log:
                store.discard(log)
            erased += 1
        except CtxchatError as error:
            if error.code not in ("locked", "not_found"):
                raise
    # The data folder may be one of the user's own, so only what is named as a journal goes.
    for path in folder().glob("[0-9a-f]" * 24 + ".jsonl"):
        Journal(path.stem).remove()
    store.db.scrub()
    return erased


class Journal:
    """With no name, nothing is kept."""

    def __init__(self, name: str | None) -> None:
        self._path = folder() / f"{name}.jsonl" if name else None

    def read(self) -> dict[int, TrialResult]:
        found = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines() if self._path else ():
                with suppress(ValueError):  # a line torn by a crash is run again
                    result = msgspec.json.decode(line, type=TrialResult)
                    found[result.index] = result
        return found

    def add(self, result: TrialResult) -> None:
        if not self._path:
            return
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write("\n" + json.dumps(asdict(result)))
        except OSError as error:
            raise CtxchatError(
                "store",
                f"Cannot write {self._path}: {error.strerror}. Free some space or check its permissions.",
            ) from error

    def remove(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()
