"""Every stored value of a released store comes back under the names, and with the defaults, that it had."""

import json
import lzma
import sqlite3
from dataclasses import MISSING, dataclass, fields
from pathlib import Path

import pytest

from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.working_set import Block
from ctxchat.errors import CtxchatError
from ctxchat.store import codec
from ctxchat.store.sessions import Store

RELEASED = Path(__file__).with_name("format-1")


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "sessions.db").write_bytes(
        lzma.decompress((RELEASED / "sessions.db.xz").read_bytes())
    )
    return path


def test_every_event_and_request_of_the_store_is_written_back_as_it_was(path):
    with sqlite3.connect(path) as db:
        rows = [(codec.EVENTS[kind], data) for kind, data in db.execute("SELECT kind, data FROM events")]
        rows += [(RequestRecord, data) for (data,) in db.execute("SELECT data FROM requests")]
    assert {kind for kind, _ in rows} == {*codec.EVENTS.values(), RequestRecord} - {codec.EVENTS["judged"]}
    for kind, data in rows:
        value = codec.decode(kind, json.loads(data), str)
        assert codec.encode(value, int) == json.loads(data)


def test_every_value_of_the_export_is_written_back_as_it_was():
    export = json.loads((RELEASED / "export.json").read_bytes())
    rows = [(codec.EVENTS[each["kind"]], each["data"]) for each in export["events"]]
    rows += [(RequestRecord, each["record"]) for each in export["requests"]]
    for kind, data in [*rows, *((Block, each) for each in export["blocks"])]:
        assert codec.encode(codec.decode(kind, data, str), str) == data


def shapes():
    """For each stored class, the default of each stored name."""
    for kind, entries in codec.STORED_NAMES.items():
        stored = {entry.rpartition("=")[2]: entry.partition("=")[0] for entry in entries.split()}
        assert stored.keys() == {field.name for field in fields(kind)}, kind
        yield {stored[field.name]: plain(field.default) for field in fields(kind)}


def plain(default):
    if type(default) in codec.STORED_NAMES:
        return codec.encode(default, str)
    return "required" if default is MISSING else [] if default == () else default


def test_no_released_name_or_default_has_changed():
    now = list(shapes())
    for line in (RELEASED / "names.jsonl").read_text("utf-8").splitlines():
        assert any(json.loads(line).items() <= shape.items() for shape in now), line


def test_a_field_can_be_renamed_and_keep_its_stored_name(monkeypatch):
    @dataclass(frozen=True)
    class Renamed:
        plainer: int

    monkeypatch.setitem(codec.STORED_NAMES, Renamed, "old=plainer")
    assert codec.encode(Renamed(1), str) == {"old": 1}
    assert codec.decode(Renamed, {"old": 1}, str) == Renamed(1)


def test_an_unknown_name_is_refused_and_not_dropped(path):
    with sqlite3.connect(path) as db:
        db.execute("UPDATE events SET data = json_set(data, '$.message.later', 1) WHERE kind = 'said'")
    store = Store(path)
    with pytest.raises(CtxchatError, match="damaged"):
        list(store.read("last").messages())
    store.close()
