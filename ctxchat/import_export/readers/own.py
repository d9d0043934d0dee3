"""Our own JSON export. It may come from anyone, so all of it is checked before any of it is stored."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

import msgspec

from ctxchat.conversation.cut import Cut, Entry, Head, Summary
from ctxchat.conversation.events import (
    AddendaAttached,
    CutReversed,
    Event,
    KeepChanged,
    MessageAdded,
    NoteChanged,
    ReplyJudged,
    RuleChanged,
    SetupChanged,
)
from ctxchat.conversation.message import Message
from ctxchat.conversation.model import ModelChoice
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.working_set import Block
from ctxchat.errors import CtxchatError
from ctxchat.import_export import fields, limits
from ctxchat.import_export.formats import IMPORTS, OWN, OWN_VERSION
from ctxchat.import_export.sharing import expand
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.spool import Spool
from ctxchat.json_values import Json, is_array
from ctxchat.settings.table import CHAT
from ctxchat.store.codec import EVENTS, decode
from ctxchat.text import storable

_NOT_JSON = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_HIGHEST = 1 << 31  # of a message's, a rule's, a note's or a cut's number


class _Header(msgspec.Struct):
    title: str = ""
    origin: str = ""
    leaf: int = 0


class _EventRow(msgspec.Struct, forbid_unknown_fields=True):
    id: int
    parent: int
    time: float
    kind: str
    data: Any


class _RequestRow(msgspec.Struct, forbid_unknown_fields=True):
    event: int
    record: Any  # a RequestRecord, once it has been checked
    url: str
    body: Any
    blocks: Any
    headers: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class SavedRequest:
    event: int
    record: RequestRecord
    body: list[int]
    blocks: list[int]


@dataclass
class Saved:
    """A session that has passed every check."""

    title: str
    origin: str
    leaf: int
    digest: str = ""
    neutralised: bool = False
    events: Spool[tuple[int, float, Event]] = field(default_factory=Spool)  # each with its parent and time
    bodies: Spool[bytes] = field(default_factory=Spool)
    blocks: Spool[Block] = field(default_factory=Spool)
    rows: Spool[_RequestRow] = field(default_factory=Spool)

    def requests(self) -> Iterator[SavedRequest]:
        before: dict[str, tuple[list[int], list[int]]] = {}
        for row in self.rows:
            body, blocks = before.get(row.record.purpose, ([], []))
            body = expand(body, row.body, len(self.bodies), limits.REQUEST_PIECES)
            blocks = expand(blocks, row.blocks, len(self.blocks), limits.REQUEST_PIECES)
            before[row.record.purpose] = body, blocks
            yield SavedRequest(row.event, row.record, body, blocks)


def recognises(record: Json) -> bool:
    return record.get("format") == OWN


def read(source: ImportFile) -> Iterator[Saved]:
    for record in source.matching(recognises):
        version = record.get("version")
        if type(version) is int and version > OWN_VERSION:
            raise CtxchatError(
                "format",
                f"{source.name} is in version {version} of ctxchat's JSON, and this ctxchat reads "
                f"version {OWN_VERSION}. Upgrade ctxchat.",
            )
        yield _Checker(source.name, record).saved


def _need(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _bounded(data: Any) -> Any:
    """JSON that the store can hold: whole characters, and no huge number."""
    if isinstance(data, dict):
        return {storable(name): _bounded(value) for name, value in data.items()}
    if isinstance(data, list):
        return [_bounded(value) for value in data]
    _need(not isinstance(data, int | float) or abs(data) < 1e15, "a number is out of range")
    return storable(data) if isinstance(data, str) else data


def _as_it_is(words: Any) -> Any:
    return words


class _Checker:
    def __init__(self, name: str, record: Json) -> None:
        self._name = name
        self._record = record
        self._hash = sha256()
        self._messages: set[int] = set()
        self._newest = self._newest_cut = 0
        self._latest = [0]  # for each event, the newest message on the way to it
        with self._checking("the file"):
            _need(record.get("version") in range(1, OWN_VERSION + 1), f"version should be {OWN_VERSION}")
            for member in ("events", "requests", "body_pieces", "blocks"):
                _need(is_array(record.get(member)), f"{member} should be a list")
            head = msgspec.convert(
                _bounded({name: record[name] for name in ("title", "origin", "leaf") if name in record}),
                _Header,
            )
            _need(not head.origin or head.origin in IMPORTS, "origin is not a known format")
            _need(0 <= head.leaf <= len(record["events"]), "leaf is not one of its events")
            _need(
                len(record["events"]) <= limits.MESSAGES, f"is over the limit of {limits.MESSAGES:,} events"
            )
        # A file that was imported before is known by this digest, so its spelling must not change.
        self._hash.update(f"_Head(title={head.title!a}, origin={head.origin!a}, leaf={head.leaf})".encode())
        self.saved = Saved(head.title, head.origin, head.leaf)
        self._check_events()
        self._check_requests()
        self.saved.digest = self._hash.hexdigest()[:32]

    @contextmanager
    def _checking(self, what: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise CtxchatError(
                "format",
                f"{self._name} is not a valid ctxchat export ({what}: {error}). Export the session again.",
            ) from None

    def _rows(self, member: str) -> Iterator[tuple[int, Any]]:
        for number, row in enumerate(self._record[member], 1):
            self._hash.update(ascii(row).encode())
            yield number, row

    def _check_events(self) -> None:
        for id, data in self._rows("events"):
            with self._checking(f"event {id}"):
                row = msgspec.convert(_bounded(data), _EventRow)
                _need(row.id == id and 0 <= row.parent < id, "is out of order")
                _need(row.kind in EVENTS, "is of an unknown kind")
                _need(fields.moment(row.time) == row.time, "time is not a date")
                event: Event = decode(EVENTS[row.kind], row.data, _as_it_is)
                self._latest.append(self._latest[row.parent])
                self.saved.events.append((row.parent, row.time, self._checked(event)))

    def _checked(self, event: Event) -> Event:
        match event:
            case MessageAdded(message):
                _need(self._newest < message.number < _HIGHEST, "a message's number is out of order")
                self._newest = self._latest[-1] = message.number
                self._messages.add(message.number)
                self._message(message)
            case AddendaAttached(number) | KeepChanged(number) | ReplyJudged(number):
                self._known(number)
            case RuleChanged(rule):
                _need(0 < rule.id < _HIGHEST, "a rule's number is out of range")
                self._known(rule.source)
            case NoteChanged(id):
                _need(0 < id < _HIGHEST, "a note's number is out of range")
            case Cut():
                _need(self._newest_cut < event.number < _HIGHEST, "a cut's number is out of order")
                self._newest_cut = event.number
                self._known(*event.removed, *(stub.message for stub in event.offloaded))
                self._head(event.head)
                self._summary(event.summary)
            case CutReversed():
                _need(
                    event.cut is None or 0 < event.cut <= self._newest_cut, "undoes a cut that is not there"
                )
                self._known(event.opening)
                self._head(event.head)
                self._entries(event.entries)
            case SetupChanged(setup):
                return SetupChanged(self._harmless(setup))
        return event

    def _known(self, *messages: int | None) -> None:
        for number in messages:
            earlier = number is None or (number in self._messages and number <= self._latest[-1])
            _need(earlier, "names a message that does not come before it")

    def _request(self, number: int | None) -> None:
        _need(
            number is None or 0 < number <= len(self._record["requests"]), "names a request that is not there"
        )

    def _message(self, message: Message) -> None:
        self._request(message.request)
        for image in message.images:
            _need(fields.is_picture(image), "an image is not base64 of PNG, JPEG, GIF or WebP")

    def _entries(self, entries: tuple[Entry, ...]) -> None:
        for entry in entries:
            self._known(entry.number)
            self._message(entry.message)

    def _head(self, head: Head | None) -> None:
        if head:
            self._known(head.opening.message if head.opening else None)
            for summary in head.summaries:
                self._summary(summary)

    def _summary(self, summary: Summary | None) -> None:
        if summary:
            self._request(summary.request)
            _need(min(summary.first, summary.last) >= 0, "a summary's range is wrong")
            _need(summary.last <= self._newest, "a summary stands for messages that are not there")

    def _harmless(self, setup: Setup) -> Setup:
        for name, value in vars(setup).items():
            if name in CHAT and name != "model" and value is not None:
                with suppress(ValueError):
                    if CHAT[name].parse(value) == value:
                        continue
                raise ValueError(f"the setting {name} has a value that it cannot take")
        # Even a model's name chooses a provider, and with it a server and one of the user's keys.
        harmless = replace(setup, model=ModelChoice(), library=(), library_files="", approved=())
        if harmless == setup:
            return setup
        self.saved.neutralised = True
        return replace(harmless, learnt_window=None, reads_images=True)

    def _check_requests(self) -> None:
        saved, sizes = self.saved, []
        for number, piece in self._rows("body_pieces"):
            with self._checking(f"body piece {number}"):
                _need(isinstance(piece, str), "should be text")
                _need(not _NOT_JSON.search(piece), "has a character that no request's body has")
                saved.bodies.append(data := piece.encode())
                sizes.append(len(data) + 1)
        for number, data in self._rows("blocks"):
            with self._checking(f"block {number}"):
                saved.blocks.append(block := decode(Block, _bounded(data), _as_it_is))
                numbers = (block.message or 0, *(block.covers or ()))
                _need(all(0 <= each <= self._newest for each in numbers), "names a message that is not there")
        for number, data in self._rows("requests"):
            with self._checking(f"request {number}"):
                row = msgspec.convert(_bounded(data), _RequestRow)
                row.record = decode(RequestRecord, row.record, _as_it_is)
                saved.rows.append(row)
                _need(row.record.number == number, "is out of order")
                _need(0 <= row.event <= len(saved.events), "follows an event that is not there")
                _need(min(row.record.scale, row.record.learnt_scale or 1) > 0, "scale should be above 0")
                _need(0 < (row.record.forecast.against or 1) <= number, "forecast names a later request")
        total = pieces = 0
        with self._checking("a request"):
            for request in saved.requests():
                size = sum(map(sizes.__getitem__, request.body))
                total, pieces = total + size, pieces + len(request.body) + len(request.blocks)
                _need(
                    size <= limits.REQUEST_BYTES, f"it is over the limit of {limits.REQUEST_BYTES / 1e6:g} MB"
                )
                _need(
                    total <= limits.ALL_REQUEST_BYTES and pieces <= limits.ALL_REQUEST_PIECES,
                    f"with those before, it is over the limit of {limits.ALL_REQUEST_BYTES / 1e9:g} GB "
                    f"or {limits.ALL_REQUEST_PIECES:,} pieces",
                )
