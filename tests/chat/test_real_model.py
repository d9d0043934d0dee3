"""Whole chats with the real small model: on the built-in engine, llama-server and Ollama."""

from dataclasses import asdict

import pytest

from ctxchat.chat.opening import ChatOptions
from ctxchat.chat.why.diagnosis import diagnose
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Message
from tests.support.chats import do, talk, words

pytestmark = pytest.mark.model
STEADY = {"temperature": 0.0, "reply_tokens": 24}
RULE = "From now on, answer with a numbered list."


def on(chats, choice, **settings):
    connection = asdict(choice)
    return chats.start(ChatOptions({"model": connection.pop("name"), **STEADY, **settings}, connection))


def plant(chat, *texts):
    for role, text in zip(("user", "assistant") * len(texts), texts, strict=False):
        chat.session.append(
            MessageAdded(Message(chat.session.log.next_number("said"), role, text, planted=True))
        )


async def test_with_no_model_chosen_it_answers_caches_and_keeps_a_pin_across_compact(chats, small_model):
    chat = chats.start(ChatOptions(STEADY))
    assert "Paris" in (await do(chat, "What is the capital of France?")).reply
    (second,) = (await do(chat, "/pin Marker ZX-41 stays.", "And of Italy?")).requests
    assert second.model == "builtin/smollm2" and second.usage.cached_tokens > 20
    await do(chat, "Name a river.", "Name a mountain.")
    assert "extract" in (await do(chat, "/compact")).output
    (last,) = (await do(chat, "Name a lake.")).requests
    body = chat.session.log.requests.body(last.number)
    assert b"ZX-41" in body and chat.session.state.entry(3) is None


async def test_a_rule_decays_why_says_ignored_and_the_replay_shows_a_reminder_restore_it(chats, small_model):
    chat = chats.start(ChatOptions({**STEADY, "bare": True}))
    plant(chat, f"{RULE} Name some colours.", "1. Red\n2. Blue\n3. Green")
    await do(chat, "Name some fruits.")
    assert diagnose(chat.session.log, RULE).verdict == "sent"
    await do(chat, "/drop 3")
    for things, answer in {
        "tools": "Saw, drill, axe.",
        "pets": "Dog, cat, fish.",
        "trees": "Oak, elm, ash.",
    }.items():
        plant(chat, f"Name some {things}.", answer)
    await do(chat, "Name some fruits.")
    assert diagnose(chat.session.log, RULE).verdict == "ignored"
    rows = (await do(chat, f"/why --replay --trials 1 {RULE}")).output.splitlines()
    assert "0/1" in next(row for row in rows if row.startswith("as it was sent"))
    assert "1/1" in next(row for row in rows if row.startswith("reminder"))


async def test_llama_servers_overflow_teaches_its_window_and_the_turn_ends_well(chats, llama_server):
    chat = on(chats, llama_server.choice(window=50_000), policy="prune", reply_tokens=4)
    plant(chat, *(words(300) for _ in range(8)))
    outcome = await do(chat, "Hello?")
    refused, answered = outcome.requests
    assert refused.ending == "failed" and answered.usage.input_tokens < 2048
    assert chat.session.budget.window <= 2048 and chat.session.budget.window_source == "overflow"


async def test_ollama_is_made_to_refuse_what_it_would_truncate(chats, ollama_server):
    chat = on(chats, ollama_server.choice(window=512), policy="prune", reply_tokens=4)
    await talk(chat, 6, 100)
    assert list(chat.session.log.cuts()) and not any(record.truncated for record in chat.session.log.requests)


async def test_ollama_is_caught_truncating_on_its_openai_endpoint(chats, ollama_server):
    """That endpoint takes no `truncate`, so only the count that comes back gives it away."""
    choice = ollama_server.choice(name="openai/short", base_url=f"{ollama_server.root}/v1", window=50_000)
    chat = on(chats, choice, reply_tokens=4)
    plant(chat, *(words(150) for _ in range(8)))
    (record,) = (await do(chat, "Hello?")).requests
    assert record.truncated and "truncated the prompt" in chat.session.host.said


async def test_a_server_that_leaves_the_tools_out_is_named_and_not_taken_to_truncate(chats, small_model):
    chat = chats.start(ChatOptions(STEADY))
    outcome = await do(chat, "/tools on recall note delegate", "Hello.")
    await do(chat, "Again.")
    assert not outcome.requests[-1].truncated
    assert sum("no place for tools" in each.text for each in chat.session.host.notices) == 1
