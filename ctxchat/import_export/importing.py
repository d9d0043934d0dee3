"""Importing a file: telling its format, knowing what is here already, and storing the rest."""

from collections import Counter
from collections.abc import Callable, Iterator
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ctxchat.conversation.events import Event, MessageAdded
from ctxchat.conversation.state import State
from ctxchat.errors import CtxchatError
from ctxchat.import_export import archive, limits
from ctxchat.import_export.formats import IMPORTS, OWN
from ctxchat.import_export.rebuild import Rebuilder
from ctxchat.import_export.report import Imported, ImportReport, Outcome
from ctxchat.import_export.restore import restore
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.spool import Spool
from ctxchat.import_export.steps import Conversation, ImportedCut, ImportedTurn, Step
from ctxchat.json_values import Json
from ctxchat.store.imports import Imports
from ctxchat.store.log import Log
from ctxchat.store.sessions import Store
from ctxchat.text import counted

# Told the share that is done, from 0 to 1. It may raise to stop the import.
Progress = Callable[[float], None]
_BATCH = 400  # events
_BATCH_CHARACTERS = 2_000_000
_WORTH_A_CHECKPOINT = 50  # events since the last
_READING = 0.2  # of the work on a conversation; the rest is storing it


def import_file(store: Store, path: Path, progress: Progress | None = None) -> ImportReport:
    """Each conversation appears whole or not at all, and one that is here already is only reported."""
    job = _Job(store, path, progress or (lambda _: None))
    refusal = ""
    with archive.sources(path, job.on_read) as sources:
        for source in sources:
            format = source.recognise(_format_of)
            if format:
                job.take(source, format)
            refusal = refusal or (f" ({source.fault})" if source.fault else "")
    if not job.report.sessions:
        names = ", ".join(each.label for each in IMPORTS.values())
        raise CtxchatError(
            "format",
            f"{path} holds no chat that ctxchat can read{refusal}. "
            f"It reads these, by themselves or in a .zip: {names}.",
        )
    job.show(1.0)
    return job.report


def _reader(format: str) -> ModuleType:
    return import_module(f"ctxchat.import_export.readers.{IMPORTS[format].reader}")


def _format_of(record: Json) -> str | None:
    return next((format for format in IMPORTS if _reader(format).recognises(record)), None)


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]


class _Job:
    def __init__(self, store: Store, path: Path, progress: Progress) -> None:
        self.report = ImportReport()
        self._store = store
        self._imports = Imports(store)
        self._path = path.resolve()
        self._progress = progress
        self._read = self._done = self._shown = 0.0
        self._seen: Counter[str] = Counter()

    def on_read(self, share: float) -> None:
        self._read = share
        self._advance(_READING)

    def _advance(self, part: float) -> None:
        """Show that a part of the conversation in hand is done."""
        self.show(self._done + (self._read - self._done) * part)

    def _storing(self, share: float) -> None:
        self._advance(_READING + (1 - _READING) * share)

    def show(self, share: float) -> None:
        self._shown = min(1.0, max(self._shown, share))
        self._progress(self._shown)

    def take(self, source: ImportFile, format: str) -> None:
        self._imports.sweep()
        for place, chat in enumerate(_reader(format).read(source)):
            if format == OWN:
                imported = restore(self._store, self._imports, chat, self.report.notes, self._storing)
            else:
                # With no id, a conversation is known by where it stands.
                where = chat.id or (self._path, source.name.removesuffix(str(self._path)), place)
                imported = self._conversation(chat, format, _digest(format, where))
            self.report.sessions.append(imported)
            self._storing(1.0)
            self._done = self._read
        self.report.skipped += source.skipped
        if source.skipped:
            count = counted(source.skipped, "damaged line or record", "damaged lines or records")
            self.report.notes.append(f"Skipped {count} of {source.name}: {source.fault}.")
        self.report.notes += source.notes

    def _conversation(self, chat: Conversation, format: str, source: str) -> Imported:
        steps: Spool[Step] = Spool()
        content = _digest(format, chat.id)
        earlier = self._imports.find(content, source)  # the session of a shorter version of this conversation
        typed = compactions = 0
        for step in chat.steps:
            steps.append(step)
            if len(steps) > limits.MESSAGES:
                raise CtxchatError(
                    "too_large",
                    f"A chat in {self._path} is over the limit of {limits.MESSAGES:,} messages. Split it.",
                )
            content = _digest(content, _essence(step))
            earlier = self._imports.find(content, source) or earlier
            typed += (
                isinstance(step, ImportedTurn)
                and step.role == "user"
                and not step.hidden
                and bool(step.text.strip())
            )
            compactions += isinstance(step, ImportedCut)
        self._seen[content] += 1
        if self._seen[content] > 1:  # the file itself holds it twice
            content, earlier = _digest(content, self._seen[content]), None
        outcome: Outcome = "unchanged"
        if not (name := self._imports.find(content)):
            with self._imports.begin(chat.title, format) as log:
                self._write(log, steps)
                name = self._imports.finish(log, content, source, earlier)
            outcome = "updated" if name == earlier else "new"
            if earlier and name != earlier:
                self.report.notes.append(
                    f"The chat imported as {earlier} has grown. That session is open or has been continued, "
                    f"so it stays as it is, and the longer chat is {name}."
                )
        return Imported(name, format, self._store.read(name).title, typed, compactions, outcome)

    def _write(self, log: Log, steps: Spool[Step]) -> None:
        taken = 0

        def counting() -> Iterator[Step]:
            nonlocal taken
            for step in steps:
                taken += 1
                yield step

        rebuilder = Rebuilder()
        batch: list[tuple[Event, float | None]] = []
        characters = saved = 0
        # Events are made outside the transaction, so another ctxchat can write meanwhile.
        for made in rebuilder.events(counting()):
            if not isinstance(made, State):
                batch.append((made, rebuilder.time))
                characters += len(made.message.text) if isinstance(made, MessageAdded) else 0
                if len(batch) < _BATCH and characters < _BATCH_CHARACTERS:
                    continue
            with self._imports.batch(log):
                for event, when in batch:
                    log.write(event, when)
            batch, characters = [], 0
            if isinstance(made, State) and log.leaf - saved >= _WORTH_A_CHECKPOINT:
                self._imports.checkpoint(log, log.leaf, made)
                saved = log.leaf
            self._storing(taken / max(1, len(steps)))
        if rebuilder.rules_left_out:
            self.report.notes.append(
                f'"{log.title}" has more than {limits.RULES:,} rules. '
                f"The last {rebuilder.rules_left_out:,} are in its transcript, and not in its register."
            )


def _essence(step: Step) -> object:
    """What makes a step the same one. Times do not: a local one reads otherwise in another time zone."""
    return [(name, value) for name, value in vars(step).items() if value and name != "time"]
