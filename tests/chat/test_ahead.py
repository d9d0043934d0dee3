"""The summary that is written while the user reads."""

import threading

import pytest

from tests.support.chats import asks_for_summary, do, talk, until
from tests.support.server import Answer


def purposes(chat):
    return [record.purpose for record in chat.session.log.requests]


async def up_to_a_cut(chats, **settings):
    chat = chats.open(budget=1500, start={"writes_ahead": True}, **settings)
    while not chat.session.ahead:
        await talk(chat, 1)
    return chat


@pytest.fixture
def slow(server):
    """Summaries wait for this event."""
    hold, usual = threading.Event(), server.respond
    server.respond = lambda seen: Answer("Slow.", hold=hold) if asks_for_summary(seen) else usual(seen)
    yield hold
    hold.set()


async def test_the_send_at_a_cut_makes_one_call_and_the_summary_is_on_record(chats, server):
    chat = await up_to_a_cut(chats)
    await chat.session.settle()
    assert purposes(chat)[-1] == "summary" and not chat.session.state.head.summaries
    assert server.requests[-1].cached_tokens >= server.requests[-2].prompt_tokens
    assert "Summarising" not in [getattr(each, "text", "") for each in chat.session.host.updates]
    await do(chat, "/pin No seafood.")
    outcome = await talk(chat, 1)
    assert [record.purpose for record in outcome.requests] == ["chat"]
    assert "Things were said." in server.requests[-1].text and "No seafood." in server.requests[-1].text
    assert "To make room" in chat.session.host.said


@pytest.mark.parametrize(
    "line", ["/drop 3", "/keep 3", "/system Be brief.", "/redact turn2", "/edit 3 Other."]
)
async def test_it_is_dropped_when_the_chat_changes_under_it(chats, line):
    chat = await up_to_a_cut(chats)
    await chat.session.settle()
    stale = len(purposes(chat))
    await do(chat, line)
    await talk(chat, 3)
    assert all(each.request != stale for each in chat.session.state.head.summaries)


async def test_a_message_that_fits_ends_an_unfinished_summary_and_does_not_wait(chats, server, slow):
    chat = await up_to_a_cut(chats)
    await until(lambda: asks_for_summary(server.requests[-1]))
    outcome = await do(chat, "Quick one.")
    assert [(each.purpose, each.ending) for each in outcome.requests] == [
        ("summary", "cancelled"),
        ("chat", "complete"),
    ]
    slow.set()
    await chat.session.settle()
    await do(chat, "And another.")
    assert [each.text for each in chat.session.state.head.summaries] == ["Slow."]


async def test_a_message_that_does_not_fit_waits_for_the_summary_under_way(chats, server, slow):
    chat = await up_to_a_cut(chats)
    threading.Timer(0.2, slow.set).start()
    await talk(chat, 1, size=500)
    assert purposes(chat).count("summary") == 1 and "Slow." in server.requests[-1].text
    assert server.requests[-1].prompt_tokens <= 1500


async def test_a_useless_summary_is_not_asked_for_again_at_the_send(chats, server):
    usual = server.respond
    server.respond = lambda seen: "" if asks_for_summary(seen) else usual(seen)
    chat = await up_to_a_cut(chats)
    await chat.session.settle()
    await do(chat, "Go on.")
    assert purposes(chat).count("summary") == 1 and "an extract instead" in chat.session.host.said


async def test_a_script_makes_no_call_ahead(chats):
    chat = chats.open(budget=1500)
    while "summary" not in purposes(chat):
        await talk(chat, 1)
        await chat.session.settle()
        assert purposes(chat)[-1] == "chat"
