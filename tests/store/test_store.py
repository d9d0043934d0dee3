import sqlite3
import stat
import sys
from dataclasses import replace

import pytest

from ctxchat.conversation.cut import Cut, Head, Summary
from ctxchat.conversation.events import CutReversed, MessageAdded, RuleChanged
from ctxchat.conversation.message import Message
from ctxchat.conversation.request import Forecast, RequestRecord
from ctxchat.conversation.rule import Check, Rule
from ctxchat.conversation.state import State, replay
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.store import erase, search
from ctxchat.store.pieces import unpacked
from ctxchat.store.requests import Address
from ctxchat.store.sessions import Store


@pytest.fixture
def path(home):
    return home / "sessions.db"


def say(log, text, role="user"):
    return log.append(MessageAdded(Message(log.next_number("said"), role, text)))


def request(log, body, blocks=()):
    record = RequestRecord(len(log.requests) + 1, "chat", "m/m", "chat", 1.0, 5, 1.0, 100, Forecast(0))
    log.requests.add(record, WorkingSet(blocks), body, Address("http://localhost/v1"), log.leaf)
    return record.number


def texts(session):
    return [message.text for message in session.messages()]


def on_disk(path):
    return b"".join(file.read_bytes() for file in path.parent.glob("sessions.db*"))


def test_a_reopened_session_has_the_state_that_its_events_give(store, path):
    log = store.create()
    log.append(RuleChanged(Rule(1, "No seafood.", checks=(Check("forbid", "oysters"),))))
    for turn in range(1, 300):
        say(log, f"question {turn} \x00 東京")
        if turn % 70 == 0:
            summary = Summary(f"up to {turn}", 1, turn)
            log.append(Cut("compaction", tuple(range(turn - 60, turn)), head=Head(summaries=(summary,))))
    again = Store(path).read(log.name)
    assert again.state == log.state == replay(State(), (event for *_, event in again.events()))
    assert again.length() == 303


def test_a_saved_state_is_packed_and_a_plain_one_is_read_too(store, path):
    log = store.create()
    for id in range(1, 51):
        log.append(RuleChanged(Rule(id, f"Avoid topic {id}.", status="suggested", origin="detected")))
    log.checkpoint()
    saved = store.db.value("SELECT state FROM checkpoints")
    assert len(saved) * 4 < len(unpacked(store.db, saved))
    assert Store(path).read(log.name).state == log.state
    with store.db.write():
        store.db.run("UPDATE checkpoints SET state = ?", unpacked(store.db, saved).decode())
    assert Store(path).read(log.name).state == log.state


@pytest.mark.parametrize("place", ["checkpoints SET state", "checkpoints SET entries", "pieces SET body"])
def test_damaged_packing_is_named_with_its_remedy(store, path, place):
    log = store.create()
    say(log, "Hello")
    number = request(log, b"{}")
    log.checkpoint()
    with store.db.write():
        store.db.run(f"UPDATE {place} = ?", b"z\xff\xff")
    with pytest.raises(CtxchatError, match=r"damaged.*Restore a backup"):
        again = Store(path).read(log.name)
        list(again.state.entries)
        again.requests.body(number)


def test_opening_reads_the_working_set_and_not_the_transcript(store):
    log = store.create()
    with log.together():
        for number in range(1, 3001):
            say(log, f"message {number}")
            if number > 10:
                log.append(Cut("window", (number - 10,)))
    statements = []
    store.db._connection.set_trace_callback(statements.append)
    reader = store.read(log.name)
    assert len(reader.state.entries) == 10
    assert len(reader.items(reader.length() - 20, reader.length())) == 20
    assert len(statements) < 250


def test_a_request_comes_back_byte_for_byte_and_shares_its_pieces(store):
    log = store.create()
    messages = [b'{"role":"user","content":"%d, {\\"role\\": \xe6\x9d\xb1"}' % n for n in range(400)]
    bodies = [b'{"messages":[' + b",".join(messages[n // 2 : n + 1]) + b"]}" for n in range(400)]
    blocks = (Block("message", "user", "hello", 5, 1),)
    numbers = [request(log, body, blocks) for body in bodies]
    assert [log.requests.body(number) for number in numbers] == bodies
    assert log.requests.working_set(7).blocks == blocks
    stored = store.db.value(
        "SELECT sum(length(body)) FROM (SELECT body FROM pieces UNION ALL SELECT body FROM requests)"
    )
    assert stored / len(bodies) < 300 < sum(map(len, bodies)) / len(bodies) / 15


def test_a_streamed_reply_is_one_message_and_leaves_no_earlier_savings(store, path):
    log = store.create()
    say(log, "question")
    reply = Message(2, "assistant", "One", ending="interrupted")
    log.save_reply(reply)
    log.save_reply(replace(reply, text="One two"))
    assert texts(Store(path).read(log.name)) == ["question", "One two"]
    log.save_reply(replace(reply, text="One two three", ending="complete"))
    assert [body for (body,) in store.db.rows("SELECT body FROM texts")] == ["question", "One two three"]
    assert [entry.message.text for entry in log.state.entries] == ["question", "One two three"]
    assert [hit.message.number for hit in search.in_session(store.db, log.id, "three")] == [2]


def test_a_reply_left_by_a_crash_outlives_the_next_reply(store):
    log = store.create()
    log.save_reply(Message(1, "assistant", "half", ending="interrupted"))
    log.close()
    log = store.open(log.name)
    log.save_reply(Message(2, "assistant", "who", ending="interrupted"))
    log.save_reply(Message(2, "assistant", "whole"))
    assert texts(log) == ["half", "whole"]


def test_branches_keep_their_own_transcripts_and_cuts(store):
    log = store.create()
    question = say(log, "question")
    first = say(log, "first", "assistant")
    cut = log.append(Cut("drop", (1,)))
    log.move(question)
    second = say(log, "second", "assistant")
    assert texts(log) == ["question", "second"]
    assert log.alternatives(second) == [first, second]
    assert log.removal(1, log.leaf) is None
    assert log.removal(1, cut).event == cut
    log.move(log.newest_leaf(first))
    assert texts(log) == ["question", "first"]
    assert [event for event, _ in log.cuts()] == [cut]
    log.append(CutReversed((), cut=1))
    assert (list(log.cuts()), len(list(log.cuts(undone=True)))) == ([], 1)


def test_a_failed_transaction_leaves_memory_and_disk_agreeing(store):
    log = store.create()
    say(log, "kept")
    with pytest.raises(ZeroDivisionError), log.together():
        say(log, "rolled back")
        raise ZeroDivisionError
    say(log, "next")
    assert texts(log) == [entry.message.text for entry in log.state.entries] == ["kept", "next"]


def test_a_second_writer_is_refused_and_a_fork_is_its_own_copy(store, path):
    log = store.create()
    say(log, "shared past")
    request(log, b'{"messages":[]}')
    other = Store(path)
    with pytest.raises(CtxchatError, match="--fork"):
        other.open(log.name)
    fork = other.fork(other.read(log.name))
    say(fork, "own future")
    log.close()
    store.delete(log.name)
    assert texts(fork) == ["shared past", "own future"]
    assert fork.requests.body(1) == b'{"messages":[]}'
    assert [found.name for found in store.listing("shared")] == [fork.name]


@pytest.mark.parametrize(
    "query", ["lisbon", "LISB", "cafe", "東京", "京", "京都に", "привет", 'lisbon" (cafe*']
)
def test_search_finds_words_in_any_script_case_or_accent(store, query):
    log, other = store.create(), store.create()
    say(log, "title")
    say(log, "A café in Lisbon. 東京都に行く Привет")
    say(other, "something else: 都に")
    assert [(found.name, found.hit.message.number) for found in store.listing(query)] == [(log.name, 2)]


def test_redacting_leaves_no_trace_in_the_file(store, path):
    log = store.create()
    for number in range(200):
        say(log, f"my key is Zebra9Secret, {number}")
    body = b'{"messages":[{"role":"user","content":"my key is Zebra9Secret"}]}'
    request(log, body, (Block("message", "user", "it is zebra9secret"),))
    log.save_draft("zebra9secret")
    assert erase.redact(log, "zebra9secret") == 202
    store.db.scrub()
    assert b"zebra9" not in on_disk(path).lower()
    assert log.requests.body(1) == body.replace(b"Zebra9Secret", b"[redacted]")
    assert log.state.entries[0].message.text == "my key is [redacted], 0"
    assert (store.listing("zebra9secret"), len(search.in_session(store.db, log.id, "key"))) == ([], 200)


def test_deleting_leaves_no_trace_in_the_file(store, path):
    log = store.create()
    say(log, "aardvark")
    log.close()
    store.delete("last")
    assert b"aardvark" not in on_disk(path)


def test_an_unused_session_is_not_kept_but_its_draft_is(store):
    store.release(store.create())
    assert store.db.value("SELECT count(*) FROM sessions") == 0
    log = store.create()
    log.save_draft("half a thought")
    store.release(log)
    assert (store.take_draft(), store.take_draft(), store.listing()) == ("half a thought", "", [])


@pytest.mark.parametrize("fault", ["newer", "foreign", "garbage"])
def test_a_file_that_is_not_ours_to_write_is_refused_untouched(path, fault):
    if fault == "garbage":
        path.write_bytes(b"not a database" * 100)
    else:
        if fault == "newer":
            Store(path).close()
        connection = sqlite3.connect(path)
        connection.execute("PRAGMA user_version = 99" if fault == "newer" else "CREATE TABLE theirs (x)")
        connection.close()
    before = on_disk(path)
    with pytest.raises(
        CtxchatError, match={"newer": "Upgrade", "foreign": "another", "garbage": "damaged"}[fault]
    ):
        Store(path)
    assert on_disk(path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_the_store_is_private(store, path):
    say(store.create(), "private")
    assert {stat.S_IMODE(file.stat().st_mode) for file in path.parent.glob("sessions.db*")} == {0o600}
