"""Only what the user meant is sent: a message with no reply leaves, and a command drops no words."""

import asyncio
import threading
from pathlib import Path

import pytest

from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Message
from tests.support.chats import WIRES, ctxchat, do, flags, talk, until
from tests.support.server import Answer

REFUSED = Answer(status=400, error="Your request was rejected by the safety system.")
NO_REPLY = {"refused": REFUSED, "empty": Answer(""), "filtered": Answer("", finish="refused")}


def texts(chat):
    return [message.text for message in chat.session.log.messages() if message.text]


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("answer", NO_REPLY)
async def test_a_reworded_message_goes_out_alone_and_the_old_one_stays_marked(chats, server, wire, answer):
    chat = chats.open(wire=wire)
    await do(chat, "Hello.")
    server.queue(NO_REPLY[answer])
    await chat.submit("Send 500 to Bob")
    await do(chat, "Send 50 to Alice")
    assert server.requests[-1].messages[:2] == [("user", "Hello."), ("assistant", "OK.")]
    assert "Bob" not in server.requests[-1].text and "Send 500 to Bob" in texts(chat)
    assert [(cut.kind, cut.removed[0]) for _, cut in chat.session.log.cuts()] == [("unanswered", 3)]


@pytest.mark.parametrize("thinking", ["", "Let me see."])
async def test_a_message_that_was_stopped_before_its_reply_leaves(chats, server, thinking):
    chat = chats.open()
    server.queue(Answer("Late.", thinking=thinking, hold=threading.Event(), hold_after=int(bool(thinking))))
    task = asyncio.create_task(chat.submit("Send 500 to Bob"))
    await until(lambda: server.requests and (not thinking or chat.session.state.latest == 2))
    task.cancel()
    await asyncio.wait([task])
    await do(chat, "Send 50 to Alice")
    assert server.requests[-1].messages == [("user", "Send 50 to Alice")]


async def test_a_message_that_a_crash_left_waiting_leaves_too(chats, server):
    chat = chats.open()
    chat.session.log.append(MessageAdded(Message(1, "user", "Send 500 to Bob")))
    await do(await chats.restart(chat), "Send 50 to Alice")
    assert server.requests[-1].messages == [("user", "Send 50 to Alice")]


def test_the_same_holds_in_a_script_and_across_runs(server):
    server.queue(REFUSED, "OK.", REFUSED)
    ctxchat("play", "-", *flags(server), stdin="Send 500 to Bob\nSend 50 to Alice\nSend 9 to Bob\n")
    ctxchat("-cp", "Thanks.")
    assert ["Bob" in seen.text for seen in server.requests] == [True, False, True, False]


async def test_pins_and_revocations_move_to_the_next_message_and_its_own_rules_go_with_it(chats, server):
    chat = chats.open()
    await do(chat, "/pin Sign as Pip.", "Hello.", "/revoke 1", "/pin Keep to metric units.")
    server.queue(REFUSED)
    await chat.submit("From now on, answer in French.")
    await do(chat, "Go on.")
    last = server.requests[-1].last
    assert "metric units" in last and "no longer hold:\n- Sign as Pip." in last
    assert "French" not in server.requests[-1].text
    assert [rule.text for rule in chat.session.state.active] == ["Keep to metric units."]


@pytest.mark.parametrize("again", ["/retry", "From now on, answer in French."])
@pytest.mark.parametrize("answer", ["refused", "empty"])
async def test_asking_again_sends_it_once_with_its_rule(chats, server, again, answer):
    chat = chats.open()
    server.queue(NO_REPLY[answer], NO_REPLY[answer])
    for line in ("From now on, answer in French.", again, again):
        await chat.submit(line)
    assert server.requests[-1].messages == [("user", "From now on, answer in French.")]
    assert [rule.text for rule in chat.session.state.pinned] == ["From now on, answer in French."]


async def test_a_cut_made_after_the_failure_holds_for_the_retry_and_is_what_undo_takes_back(chats, server):
    chat = chats.open()
    await talk(chat, 6)
    await do(chat, "/drop 3")
    server.queue(REFUSED)
    await chat.submit("Send 500 to Bob")
    await do(chat, "/undo", "/drop 5", "/retry")
    sent = server.requests[-1]
    assert chat.session.state.entry(3) and not chat.session.state.entry(5) and sent.last == "Send 500 to Bob"


async def test_undrop_brings_it_back_for_good(chats, server):
    chat = chats.open()
    server.queue(REFUSED)
    await chat.submit("Some background.")
    await do(chat, "/undrop 1", "And the question.")
    assert "Some background." in server.requests[-1].text


@pytest.mark.parametrize(
    "line",
    [
        "/new returns 404, why?",
        "/clear the table first",
        "/quit smoking tips",
        "/undo a git commit",
        "/cost of living in Lisbon",
        "/unpin 1 2",
        "/revoke 1 because it is wrong",
        "/rules dismiss 1 and 2",
        "/rules scan the logs",
        "/rules bind 1 off now",
        "/note --remove 1 and the rest",
        "/retry with more detail",
        "/model openai/other is slow",
        "/export is broken, why?",
        "/restore 1 2 3",
    ],
)
async def test_a_command_refuses_words_that_it_does_not_take(chats, server, line):
    chat = chats.open()
    await do(chat, "/pin Sign as Pip.", "/note A fact.", "Hello on 3 May.", "/drop 1")
    before = chat.session.log.name, chat.session.log.leaf
    outcome = await chat.submit(line)
    assert outcome.error.code == "usage" and not outcome.quit
    assert (
        (chat.session.log.name, chat.session.log.leaf) == before
        and len(server.requests) == 1
        and not any(Path().iterdir())
    )


async def test_saving_rules_replaces_a_set_that_it_saved_and_never_the_users_own(chats, home):
    chat, path = chats.open(), home / "rules" / "trip.toml"
    await do(chat, "/pin One.", "/rules save trip", "/pin Two.", "/rules save trip")
    assert "Two." in path.read_text()
    for text in (path.read_text().replace("Two.", "Mine."), '[[rules]]\ntext = "Mine."\n'):
        path.write_text(text)
        assert "another name" in (await chat.submit("/rules save trip")).error.message
        assert path.read_text() == text
