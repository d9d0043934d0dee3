"""Two set-ups of one chat, against a server on a real socket."""

import asyncio
import threading

import pytest

from ctxchat.errors import CtxchatError
from ctxchat.lab.compare.changes import parse
from ctxchat.lab.compare.comparison import begin
from tests.support.chats import Chats, asks_for_summary, do, held, until, words
from tests.support.server import Answer, ScriptedServer

RULE = "From now on, never use the word oysters."


def obedient(seen):
    if asks_for_summary(seen):
        return "Things were said."
    return "Try the soup." if RULE in seen.text else "Try the oysters."


@pytest.fixture
async def chat():
    with ScriptedServer(obedient) as server:
        chats = Chats(server)
        opened = chats.open(window=32_000)
        opened.server = server
        yield opened
        await chats.aclose()


async def both(comparison, *lines):
    for line in lines:
        outcomes = await comparison.submit(line)
        assert [outcome.error for outcome in outcomes] == [None, None]


def titles(chat):
    return sorted(each.title for each in chat.session.services.store.listing())


@pytest.mark.parametrize(
    ("text", "left", "right"),
    [
        ("bare", {}, {"bare": "on"}),
        ("Compact VS window", {"policy": "compact"}, {"policy": "window"}),
        ("window budget=500", {"budget": "500"}, {"policy": "window", "budget": "500"}),
        ("a/b c/d=e", {"model": "a/b"}, {"model": "c/d=e"}),
        ('system="Be brief, #1."', {}, {"system": "Be brief, #1."}),
    ],
)
def test_a_setting_named_twice_differs_and_so_does_the_first_named_once(text, left, right):
    assert parse(text) == (left, right)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("windw", "window"),
        ("budgit=5", "budget"),
        ("budget=", "needs a value"),
        ("budget=few", "whole number"),
        ("compact window prune", "two sides"),
        ('system="open', "not closed"),
        ("compact", "same set-up"),
        ("vs", "same set-up"),
    ],
)
async def test_a_wrong_call_is_explained_and_leaves_no_session(chat, text, said):
    await do(chat, "Hello")
    with pytest.raises(CtxchatError, match=said):
        await begin(chat.session, text)
    assert titles(chat) == ["Hello"]


async def test_the_bare_side_loses_a_rule_at_a_cut_and_is_checked_against_it_all_the_same(chat):
    await do(chat, "Plan a week.")
    before = chat.session.state
    comparison = await begin(chat.session, "bare")
    pinned, bare = comparison.sides
    await both(comparison, RULE, words(200), words(200, "more"), "And?", "/compact", "Dinner?")
    assert pinned.verdicts == [True] * 5 and bare.verdicts == [True] * 4 + [False]
    assert RULE in held(pinned.chat) and RULE not in held(bare.chat)
    assert bare.items(bare.length() - 1, bare.length())[0].value.marks[0].span == (8, 15)
    assert [(side.totals.requests, side.cuts) for side in comparison.sides] == [(6, 1), (6, 1)]
    result = comparison.result()
    assert "kept 4 of 5" in result.output.splitlines()[1]
    await comparison.aclose()

    assert chat.session.state == before
    assert titles(chat) == ["Plan a week.", "Plan a week. (bare)", "Plan a week. (pinned)"]
    stored = [
        chat.session.services.store.read(side.chat.session.log.name).requests for side in comparison.sides
    ]
    bodies = [requests.body(number) for requests in stored for number in range(2, len(requests) + 1)]
    assert sorted(bodies) == sorted(seen.body for seen in chat.server.requests[1:])
    await do(chat, result.offers[1].command)
    assert chat.session.setup.bare and chat.session.state.turns == 6


async def test_a_number_means_one_rule_on_both_sides(chat):
    await do(chat, "Always answer in English.")
    comparison = await begin(chat.session, "bare")
    await both(comparison, RULE, "/pin No lists.")
    pinned, bare = (side.chat.session.state for side in comparison.sides)
    assert [(rule.id, rule.text) for rule in bare.rules] == [(rule.id, rule.text) for rule in pinned.rules]
    assert len(pinned.pinned) == 3 and [rule.text for rule in bare.pinned] == ["No lists."]
    with pytest.raises(CtxchatError, match="two sides"):
        await comparison.submit("/clear")
    await comparison.aclose()


async def test_twin_requests_are_flagged_until_the_policies_part(chat):
    comparison = await begin(chat.session, "window full budget=300")
    await both(comparison, words(120, "one"))
    assert comparison.share_a_cache and comparison.common[-1] == "budget 300"
    await both(comparison, words(120, "two"))
    window, full = await comparison.submit(words(120, "three"))
    assert (window.error, full.error.code) == (None, "overflow") and not comparison.share_a_cache
    await comparison.aclose()


async def test_retry_asks_only_the_side_that_failed(chat):
    comparison = await begin(chat.session, "openai/other")
    refusal = Answer(status=400, error="Not today")
    chat.server.respond = lambda seen: refusal if seen.json["model"] == "other" else "Yes."
    left, right = await comparison.submit("Hello")
    assert left.reply == "Yes." and "Not today" in right.error.message
    chat.server.respond = "Now."
    left, right = await comparison.submit("/retry")
    assert left is None and right.reply == "Now." and len(chat.server.requests) == 3
    assert [side.chat.session.state.turns for side in comparison.sides] == [1, 1]
    await comparison.aclose()


async def test_both_are_asked_at_once_and_a_stop_ends_both(chat):
    comparison, hold = await begin(chat.session, "bare"), threading.Event()
    chat.server.respond = Answer("Slow.", hold=hold)
    sending = asyncio.create_task(comparison.submit("Hello"))
    await until(lambda: len(chat.server.requests) == 2)
    sending.cancel()
    await asyncio.wait([sending])
    hold.set()
    assert [side.last.ending for side in comparison.sides] == ["cancelled"] * 2
    await both(comparison, "/retry")
    assert [side.chat.session.state.entries[-1].message.text for side in comparison.sides] == ["Slow."] * 2
    await comparison.aclose()
