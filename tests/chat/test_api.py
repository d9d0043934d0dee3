"""The public Python API, as a user's own test meets it."""

import asyncio
import json
import threading
from pathlib import Path

import pytest

import ctxchat
from ctxchat.context import tokens
from ctxchat.conversation.model import Usage
from tests.support.chats import ctxchat as run_ctxchat
from tests.support.chats import flags, words
from tests.support.server import Answer


@pytest.fixture
def opened(server):
    usual = {"model": "openai/scripted", "base_url": server.base_url(), "context_window": 8000, "save": False}
    return lambda **more: ctxchat.Chat.open(**usual | more)


async def test_a_reply_has_the_bytes_that_went_out_and_nothing_is_stored(opened, server, home):
    async with opened(pins=["No seafood."]) as chat:
        reply = await chat.send("Where should we eat?")
        story = await chat.why("no seafood")
    assert (reply.text, reply.finish, reply.request) == ("OK.", "stop", server.requests[0].body)
    assert b"No seafood." in reply.request and story.verdict == story.evidence["verdict"] == "sent"
    assert not any(home.iterdir())


@pytest.mark.parametrize(("bare", "verdict"), [(False, "sent"), (True, "lost")])
async def test_whether_a_rule_survives_can_be_tested(opened, bare, verdict):
    async with opened(bare=bare, budget=600) as chat:
        for text in (
            "Hello.",
            "From now on, never mention oysters.",
            *(words(100, f"w{n}") for n in range(12)),
        ):
            await chat.send(text)
        assert (await chat.why("never mention oysters")).verdict == verdict


async def test_sends_made_at_once_run_in_order_with_numbers_of_their_own(opened, server):
    server.respond = lambda seen: Answer(f"Re: {seen.last}", delay=0.002)
    async with opened() as chat:
        replies = await asyncio.gather(*(chat.send(f"m{n}") for n in range(5)))
        assert [message.number for message in chat.view.log.messages()] == list(range(1, 11))
    assert [reply.text for reply in replies] == [f"Re: m{n}" for n in range(5)]
    assert [reply.request for reply in replies] == [seen.body for seen in server.requests]


async def test_a_stream_gives_the_text_as_it_comes_and_leaving_it_stops_the_reply(opened, server):
    server.queue(
        Answer("abcdef", chunk_size=2), Answer("uvwxyz", chunk_size=2, hold=threading.Event(), hold_after=1)
    )
    async with opened() as chat:
        stream = chat.stream("One.")
        assert "".join([text async for text in stream]) == stream.reply.text == "abcdef"
        async for text in chat.stream("Two."):
            assert text == "uv"
            break
        await chat.send("Three.")
    assert server.requests[-1].messages[-2:] == [("assistant", "uv"), ("user", "Three.")]


async def test_a_broken_rule_is_named_and_a_discarded_try_is_not_streamed(opened, server):
    server.queue("Yes, sir.", "Yes, sir.", "Yes sir.")
    async with opened(pins="Use no commas.") as chat:
        assert list((await chat.send("One.")).broken) == ["Use no commas."]
        await chat.submit("/enforce 1")
        assert [text async for text in chat.stream("Two.")] == ["Yes sir."]


async def test_a_failure_raises_and_the_chat_goes_on(opened, server):
    server.queue(Answer(status=400, error="No."))
    async with opened() as chat:
        with pytest.raises(ctxchat.CtxchatError, match=r"No\.") as failure:
            await chat.send("One.")
        assert failure.value.code == "bad_request" and (await chat.send("/help")).text == "OK."
    assert server.requests[-1].messages == [("user", "/help")]


@pytest.mark.parametrize("asked", [False, True])
async def test_no_file_is_read_unless_asked(opened, asked):
    Path("AGENTS.md").write_text("Use tabs.")
    Path("notes.txt").write_text("Private.")
    async with opened(project=asked, mentions=asked) as chat:
        request = (await chat.send("See @notes.txt")).request
    assert (b"Use tabs." in request, b"Private." in request) == (asked, asked)


async def test_a_saved_chat_is_resumed(opened, server):
    async with opened(save=True) as chat:
        await chat.send("One.")
    async with ctxchat.Chat.open(resume="last") as chat:
        assert len(json.loads((await chat.send("Two.")).request)["messages"]) == 3


@pytest.mark.parametrize(
    ("wrong", "named"), [({"polcy": "full"}, "Did you mean policy"), ({"budget": 1}, "50")]
)
def test_a_wrong_argument_is_named(opened, wrong, named):
    with pytest.raises(ctxchat.CtxchatError, match=named):
        opened(**wrong)


async def test_a_message_that_plainly_fits_needs_no_token_table(opened, server, monkeypatch):
    server.count = len
    server.queue("OK.", Answer("OK.", usage=Usage(300, output_tokens=1)))
    monkeypatch.setattr(tokens, "_loaded", None)
    tokens.exact_count.cache_clear()
    text = "From now on, use no emoji. " + words(50, "unseen")
    async with opened(system="Be brief, and be kind.", context_window=32_000) as chat:
        await chat.send(text)
        assert not tokens.loaded() and chat.view.state.pinned
        await chat.send(words(2000, "longer"))
        stored, record = chat.view.log.requests.working_set(2), chat.view.log.requests.record(2)
        assert record.truncated and stored.blocks[-1].tokens == tokens.count(words(2000, "longer")) + 4


async def test_a_stream_keeps_its_place_among_sends_and_is_read_once(opened, server):
    async def read(stream):
        return [text async for text in stream]

    async with opened() as chat:
        first = chat.stream("a")
        await asyncio.gather(read(first), chat.send("b"), read(chat.stream("c")), chat.submit("d"))
        with pytest.raises(ctxchat.CtxchatError, match="read once"):
            await read(first)
    assert [seen.last for seen in server.requests] == list("abcd")


async def test_closing_a_chat_stops_its_stream_and_later_calls_say_that_it_is_closed(opened, server):
    server.queue(Answer("uvwxyz", chunk_size=2, hold=threading.Event(), hold_after=1))
    async with opened(save=True) as chat:
        pieces = aiter(chat.stream("One."))
        assert await anext(pieces) == "uv"
    await pieces.aclose()
    for call in (chat.send, chat.why):
        with pytest.raises(ctxchat.CtxchatError, match="chat is closed"):
            await call("Two.")
    async with ctxchat.Chat.open(resume="last") as chat:
        assert chat.view.log.message(2)[1].ending == "cancelled"


async def test_with_nobody_to_ask_an_export_replaces_no_file(opened, server):
    Path("notes.md").write_text("Mine.")
    Path("script").write_text("Hello\n/export notes.md")
    async with opened() as chat:
        await chat.send("One.")
        assert (await chat.submit("/export notes.md")).error.code == "file"
    assert "notes.md exists" in run_ctxchat("play", "script", *flags(server)).errors
    assert Path("notes.md").read_text() == "Mine."
