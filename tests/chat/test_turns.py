"""A turn, and the ways that one goes wrong."""

import asyncio
import threading
from pathlib import Path

import pytest

from ctxchat.conversation.model import Usage
from tests.support.chats import WIRES, do, held, talk, until, words
from tests.support.server import Answer, ScriptedServer


def texts(chat):
    return [message.text for message in chat.session.log.messages()]


@pytest.mark.parametrize("wire", WIRES)
async def test_the_second_request_extends_the_first_and_hits_the_cache(chats, server, wire):
    chat = chats.open(wire=wire, system=words(1500))
    await do(chat, "Hello.", "/pin Sign every reply as Pip.")
    (record,) = (await do(chat, "And again.")).requests
    assert server.requests[1].messages[:2] == server.requests[0].messages
    assert server.requests[1].last.index("And again.") < server.requests[1].last.index("as Pip")
    if wire != "ollama":  # it reports no cached tokens
        assert abs(record.hit_rate - record.forecast_rate) < 0.05 and record.hit_rate > 0.9


async def test_a_message_is_on_disk_before_it_is_sent(chats, server):
    chat, gate = chats.open(), threading.Event()
    server.queue(Answer("Late.", hold=gate))
    task = asyncio.create_task(chat.submit("Is this stored?"))
    await until(lambda: server.requests)
    other = chats.open()
    assert (
        texts(other) == [] and next(other.session.services.store.read(chat.session.log.name).messages()).text
    )
    gate.set()
    assert (await task).reply == "Late."


async def test_stopping_a_reply_keeps_what_came_and_the_next_send_works(chats, server):
    chat = chats.open()
    server.queue(Answer("abcdefghij", chunk_size=2, hold=threading.Event(), hold_after=3))
    task = asyncio.create_task(chat.submit("Go."))
    await until(lambda: sum(len(getattr(update, "text", "")) for update in chat.session.host.updates) >= 6)
    task.cancel()
    await asyncio.wait([task])
    await do(chat, "More.")
    assert server.requests[-1].messages == [("user", "Go."), ("assistant", "abcdef"), ("user", "More.")]


@pytest.mark.parametrize("fault", [{"cut_after": 2}, {"finish": None}])
async def test_a_stream_that_ends_early_is_a_failure_that_keeps_its_text(chats, server, fault):
    chat = chats.open()
    server.queue(Answer("abcd", chunk_size=2, **fault))
    outcome = await chat.submit("Go.")
    assert outcome.error and outcome.reply == "abcd" and not outcome.unanswered
    assert [message.ending for message in chat.session.log.messages()][-1] == "failed"
    assert (await do(chat, "Again.")).reply == "OK."


async def test_a_dead_server_gives_one_error_and_the_same_message_goes_once_later(chats, server):
    chat = chats.open()
    await do(chat, "One.")
    server.stop()
    outcome = await chat.submit("Two.")
    assert outcome.error.code == "unreachable" and outcome.unanswered
    with ScriptedServer(port=server.port) as again:
        await do(chat, "Two.")
        assert again.requests[0].messages == [("user", "One."), ("assistant", "OK."), ("user", "Two.")]


async def test_an_unknown_command_is_not_sent_and_a_path_is(chats, server):
    chat = chats.open()
    assert "/compact" in (await chat.submit("/compcat")).error.message
    await do(chat, "/etc/hosts is empty", "//help")
    assert [seen.last for seen in server.requests] == ["/etc/hosts is empty", "/help"]


async def test_a_server_that_reads_far_less_than_was_sent_is_called_out(chats, server):
    chat = chats.open()
    server.queue(Answer("Hm.", usage=Usage(4096, output_tokens=2)))
    (record,) = (await do(chat, words(6000))).requests
    assert record.truncated and "truncated" in chat.session.host.said
    assert chat.session.budget.scale == 1.0


@pytest.mark.parametrize("usage", [None, Usage(9_000_000, 0, output_tokens=1)])
async def test_missing_or_absurd_usage_cuts_nothing(chats, server, usage):
    server.respond = Answer("Hello.", usage=usage)
    chat = chats.open(budget=2000)
    await do(chat, "hi", "hi again", "and again", "once more")
    assert len(server.requests) == 4 and not list(chat.session.log.cuts())
    assert "~" in (await do(chat, "/cache")).output and chat.session.log.requests.totals().hit_rate is None


async def test_a_dearer_tokenizer_is_learnt_and_the_budget_still_holds(chats, server):
    server.count = lambda text: len(text) // 3
    chat = chats.open(budget=2000)
    await talk(chat, 30, 100)
    assert max(seen.prompt_tokens for seen in server.requests) <= 2000 and list(chat.session.log.cuts())


@pytest.mark.parametrize("wire", WIRES)
async def test_an_overflow_teaches_the_window_and_the_turn_goes_on(chats, server, wire):
    server.window = 1000
    chat = chats.open(wire=wire)
    await talk(chat, 25, 90)
    assert sum(seen.prompt_tokens > 1000 for seen in server.requests) <= 2
    assert chat.session.budget.window_source == "overflow"


async def test_a_message_over_the_budget_is_sent_whole_and_one_over_the_window_is_refused(chats, server):
    chat = chats.open(budget=500, window=4000)
    await do(chat, "Remember this.", big := words(1500))
    assert big in server.requests[-1].text and "too large" in chat.session.host.said
    refused = await chat.submit(words(5000))
    assert refused.error.code == "too_large" and refused.unanswered
    await do(chat, "Small again.")
    assert server.requests[-1].prompt_tokens <= 500


async def test_resuming_in_another_folder_sends_the_same_prefix(chats, server, tmp_path, monkeypatch):
    Path("AGENTS.md").write_text("Use tabs.")
    chat = chats.open()
    await do(chat, "One.")
    monkeypatch.chdir(tmp_path)
    await do(await chats.restart(chat), "Two.")
    first, second = server.requests
    assert "Use tabs." in first.text and second.messages[:2] == first.messages


async def test_the_project_file_is_read_anew_only_at_a_break(chats, server):
    Path("AGENTS.md").write_text("Use tabs.")
    chat = chats.open()
    await do(chat, "One.")
    Path("AGENTS.md").write_text("Use spaces.")
    await do(chat, "Two.", "/reset", "Three.")
    assert ["Use spaces." in seen.text for seen in server.requests] == [False, False, True]


async def test_editing_the_system_prompt_is_pointed_at_as_the_cause_of_a_miss(chats):
    chat = chats.open(system="You plan trips to Lisbon.")
    await do(chat, "One.", "Two.", "/system You plan trips to Porto.", "Three.")
    assert 'system changed at character 19: "Porto."' in (await do(chat, "/cache")).output


async def test_a_pin_survives_retry_and_a_detected_rule_follows_its_message(chats, server):
    chat = chats.open()
    await do(chat, "Hello.", "From now on, never mention prices.", "/pin Sign as Pip.", "/retry")
    assert "Sign as Pip." in server.requests[-1].text
    await do(chat, "/edit What is there to see?")
    assert [rule.text for rule in chat.session.state.pinned] == ["Sign as Pip."] and "prices" not in held(
        chat
    )
    await do(chat, "/previous")
    assert len(chat.session.state.pinned) == 2


async def test_retry_on_another_model_stays_with_the_same_server(chats, server):
    chat = chats.open()
    server.queue("First.", "Second.")
    await do(chat, "Hello.", "/retry openai/other")
    assert server.requests[1].json["model"] == "other" and "not cached" in chat.session.host.said
    assert texts(chat) == ["Hello.", "Second."]
    assert (await do(chat, "/previous")).output == "Alternative 1 of 2." and texts(chat)[1] == "First."


async def test_a_model_that_has_no_key_leaves_the_old_one_in_place(chats):
    chat = chats.open()
    assert "GROQ_API_KEY" in (await chat.submit("/model groq/some-model")).error.message
    assert "openai/scripted" in (await do(chat, "/model")).output
    assert (await do(chat, "Hello.")).reply == "OK."


async def test_cost_is_unknown_until_a_price_is_configured(chats, home):
    assert "unknown" in (await do(chats.open(), "Hello.", "/cost")).output
    (home / "config.toml").write_text('[prices."openai/scripted"]\ninput = 1000\noutput = 0\n')
    chat = chats.open()
    tokens = (await do(chat, "Hello.")).requests[0].usage.input_tokens
    assert f"~${tokens / 1000:.4f}" in (await do(chat, "/cost")).output


async def test_redacted_text_is_gone_from_the_file_and_from_later_requests(chats, server, home):
    chat = chats.open()
    server.respond = lambda seen: f"You said: {seen.last[:80]}"
    await do(chat, "My code is hunter2xyzzy.", "/pin Never repeat hunter2xyzzy", "/fork")
    await talk(chat, 3)
    offer = (await do(chat, "/compact --extract", "/redact hunter2xyzzy")).offers[0]
    await do(chat, offer.command, "Next.")
    assert "xyzzy" not in server.requests[-1].text
    assert not any(b"xyzzy" in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_sessions_are_made_renamed_resumed_and_deleted(chats):
    chat = chats.open(start={"pins": ["Be kind."]})
    first = chat.session.log.name
    await do(chat, "Hello.", "/pin Only here.", "/rename [b]Trip", "/new")
    assert [rule.text for rule in chat.session.state.pinned] == ["Be kind."] and not texts(chat)
    assert "[b]Trip" in (await do(chat, "/resume")).output
    await do(chat, f"/resume {first}", "/export openai out.json", "/delete")
    assert "Hello." in Path("out.json").read_text() and chat.session.services.store.listing() == []
