"""Cuts: what they keep, what they report, and that they always end."""

import asyncio
import re
import threading

import pytest

from ctxchat.chat import reports
from ctxchat.context.assemble import assemble
from tests.support.chats import asks_for_summary, do, held, talk, until, words
from tests.support.server import Answer

BAD_SUMMARIES = {
    "empty": "",
    "refused": "I'm sorry, but I can't help with that.",
    "cut off": Answer("It began", finish="length"),
    "overlong": words(3000),
    "rejected": Answer(status=400, error="Bad request."),
}


def summaries(server):
    return [seen for seen in server.requests if asks_for_summary(seen)]


async def test_the_last_loss_report_points_to_the_cuts_before_it(chats):
    chat = chats.open()
    await talk(chat, 4)
    assert "earlier cut" not in (await do(chat, "/drop 3", "/losses")).output
    assert "earlier cut: 2, 1." in (await do(chat, "/drop 5", "/drop 7", "/losses")).output


async def test_a_pin_crosses_three_compactions_with_one_copy_in_the_head(chats, server):
    chat = chats.open(remind="off")
    await do(chat, "/pin Marker ZX-41 stays.")
    for _ in range(3):
        await talk(chat, 4)
        await do(chat, "/compact", "Next.")
        assert server.requests[-1].text.count("ZX-41") == 1
    assert all("ZX-41" in seen.text for seen in server.requests)


def turns_in(seen):
    """The turns that a request holds as messages, and not just quoted in the record of what was said."""
    return [int(n) for n in re.findall(r"^turn(\d+) ", seen.text, re.MULTILINE)]


async def test_compact_keeps_the_first_request_and_the_last_two_turns(chats, server):
    chat = chats.open()
    await talk(chat, 6)
    await do(chat, "/compact the hotel", "Next.")
    assert turns_in(server.requests[-1]) == [1, 5, 6]
    asked = summaries(server)[0]
    assert asked.messages[:-2] == server.requests[5].messages and "the hotel" in asked.last


async def test_a_second_summary_is_appended_so_the_head_stays_cached(chats, server):
    chat = chats.open()
    for text in ("Summary one.", "Summary two."):
        await talk(chat, 4)
        server.queue(text)
        await do(chat, "/compact")
    assert [summary.text for summary in chat.session.state.head.summaries] == ["Summary one.", "Summary two."]


async def test_pins_over_the_budget_send_nothing_and_compact_nothing(chats, server):
    chat = chats.open(budget=500)
    await talk(chat, 3)
    assert "do not fit" in (await do(chat, f"/pin {words(600)}")).output
    outcome = await chat.submit("Hello?")
    assert outcome.error.code == "pins_exceed_budget" and outcome.unanswered and len(server.requests) == 3
    assert (await do(chat, "/unpin 1", "Hello?")).reply == "OK."


@pytest.mark.parametrize("fault", BAD_SUMMARIES)
async def test_a_bad_summary_cuts_nothing_when_asked_for_and_offers_a_way_on(chats, server, fault):
    chat = chats.open()
    await talk(chat, 5)
    before = chat.session.state
    server.queue(BAD_SUMMARIES[fault])
    outcome = await chat.submit("/compact")
    assert "Nothing was cut" in outcome.error.message and chat.session.state == before
    await do(chat, outcome.offers[0].command)
    assert chat.session.state.head.summaries[0].author == "extract" and len(summaries(server)) == 1


@pytest.mark.parametrize("fault", BAD_SUMMARIES)
async def test_after_three_bad_summaries_the_model_is_no_longer_asked(chats, server, fault):
    server.respond = lambda seen: BAD_SUMMARIES[fault] if asks_for_summary(seen) else "OK."
    chat = chats.open(budget=800)
    await talk(chat, 40, 90)
    assert len(summaries(server)) == 3 and len(list(chat.session.log.cuts())) > 5
    assert "no longer asked" in chat.session.host.said and "made in code" in server.requests[-1].text
    assert max(seen.prompt_tokens for seen in server.requests) <= 800


async def test_history_over_the_window_is_summarised_in_chunks_and_resumes(chats, server):
    chat = chats.open()
    await talk(chat, 30, 90)
    server.window = 1000
    server.queue("Part one.", Answer("Never comes.", hold=threading.Event()))
    task = asyncio.create_task(chat.submit("/compact"))
    await until(lambda: sum(seen.prompt_tokens <= 1000 for seen in summaries(server)) == 2)
    task.cancel()
    await asyncio.wait([task])
    assert not list(chat.session.log.cuts())
    await do(chat, "/compact", "Next.")
    read = "".join(seen.text for seen in summaries(server) if seen.prompt_tokens <= 1000)
    assert read.count("turn2 ") == 1 and all(f"turn{n} " in read for n in range(2, 29))
    assert "Part one." in server.requests[-1].text


async def test_a_preview_cuts_nothing_and_its_summary_is_not_made_twice(chats, server):
    chat = chats.open()
    server.queue("Hi.", "You flew on 3 May.")
    await do(chat, "Hello.", words(500))
    await talk(chat, 3)
    preview = await do(chat, "/compact --preview")
    assert all(part in preview.output for part in ("Things were said.", "3 May", "would free", "not cached"))
    assert not list(chat.session.log.cuts())
    chat.session.host.edited = "We fly in May."
    await do(chat, preview.offers[1].command)
    assert len(summaries(server)) == 1 and "We fly in May." in held(chat)
    await do(chat, "/summary We fly soon.")
    assert "We fly soon." in held(chat) and "We fly in May." not in held(chat)


async def test_the_loss_report_names_each_kind_and_restores_an_item(chats, server):
    chat = chats.open(bare=True)
    said = "Ask Marta about INV-2291 by 3 May, for €450, see https://example.org/a and /srv/app/main.py."
    await do(chat, "Hello.", said, "From now on, never mention prices.")
    await talk(chat, 2)
    server.queue("The invoice is INV-2291.")
    await do(chat, "/compact")
    lost = reports.loss_report(chat.session.log).losses
    assert {loss.kind for loss in lost} == {"rule", "name", "date", "number", "url", "path"}
    await do(chat, "/restore 1", "/restore 2", "/reset", "Next.")
    assert "never mention prices" in server.requests[-1].text and "Marta" in server.requests[-1].text


async def test_undo_brings_back_the_cut_turns_and_keeps_the_later_ones(chats, server):
    chat = chats.open()
    await talk(chat, 5)
    await do(chat, "/compact", "Later.", "/undo", "Last.")
    assert server.requests[-1].messages[:9] == server.requests[4].messages
    assert "Later." in server.requests[-1].text and "Things were said." not in server.requests[-1].text
    assert (await chat.submit("/undo")).error.code == "not_found"


@pytest.mark.parametrize("policy", ["compact", "prune", "window"])
async def test_a_kept_turn_outlasts_every_policy(chats, server, policy):
    chat = chats.open(budget=800, policy=policy)
    await talk(chat, 2)
    await do(chat, "/keep 3")
    await talk(chat, 25)
    assert "turn2 " in server.requests[-1].text and "turn3 " not in server.requests[-1].text
    assert bool(summaries(server)) == (policy == "compact")


async def test_full_never_cuts_and_the_chat_goes_on_once_there_is_room(chats, server):
    chat = chats.open(budget=300, policy="full")
    await talk(chat, 4)
    assert (await chat.submit(words(60))).error.code == "overflow" and len(server.requests) == 4
    assert (await do(chat, "/drop 1 3", "/retry")).reply == "OK."


async def test_drop_takes_a_whole_turn_and_undrop_returns_it(chats):
    chat = chats.open()
    await talk(chat, 3)
    before = assemble(chat.session.state)
    await do(chat, "/drop 4")
    fates = reports.fates(chat.session.log, assemble(chat.session.state), chat.session.log.leaf)
    assert [fates.of(n) for n in range(2, 6)] == ["sent", "dropped", "dropped", "sent"]
    await do(chat, "/undrop 3")
    assert assemble(chat.session.state) == before


async def test_the_interval_trigger_keeps_its_overlap(chats, server):
    chat = chats.open(compact_every=4, overlap=1)
    await talk(chat, 5)
    assert turns_in(server.requests[-1]) == [1, 4, 5]


async def test_reset_leaves_only_the_system_prompt_rules_notes_and_its_note(chats, server):
    chat = chats.open(system="Be a guide.", remind="off")
    await talk(chat, 4)
    await do(chat, "/compact", "/pin Sign as Pip.", "/note We are four.", "/reset Day two is next.", "Go.")
    sent = server.requests[-1].text
    assert all(part in sent for part in ("Be a guide.", "Sign as Pip.", "We are four.", "Day two is next."))
    assert "turn" not in sent and "Things were said." not in sent


async def test_a_fresh_fork_inherits_only_rules_notes_and_the_edited_handoff(chats, server):
    chat = chats.open()
    old = chat.session.log.name
    await talk(chat, 2)
    chat.session.host.edited = "Best so far: 44."
    await do(chat, "/pin Sign as Pip.", "/note We are four.", "/fork --fresh", "Go.")
    sent = server.requests[-1].text
    assert (
        all(part in sent for part in ("Sign as Pip.", "We are four.", "Best so far: 44."))
        and "turn" not in sent
    )
    assert chat.session.log.name != old and len(chat.session.services.store.read(old).state.entries) == 4


async def test_a_handoff_every_n_turns_starts_over_with_the_new_message(chats, server):
    chat = chats.open(handoff_every=2)
    await talk(chat, 3)
    assert "Handoff note" in server.requests[-1].text and server.requests[-1].text.count("turn") == 1


async def test_replies_that_barely_differ_bring_a_hint_to_reset(chats, server):
    server.respond = "The best ruler that I can find is still the one with ten marks and a score of 43."
    chat = chats.open()
    await talk(chat, 3, 5)
    assert chat.session.host.notices[-1].offers[0].command == "/handoff"


async def test_the_helper_writes_summaries_only_when_told_to_and_its_cost_is_shown(chats, server):
    chat = chats.open(helper_model="openai/small", helper_summarises=True, bare=True)
    await talk(chat, 5)
    await do(chat, "/compact")
    assert summaries(server)[0].json["model"] == "small" and "none from the cache" in chat.session.host.said


async def test_the_policy_outlook_calls_no_model(chats, server):
    chat = chats.open()
    await talk(chat, 10)
    output = (await do(chat, "/policy")).output
    assert (
        all(name in output for name in ("compact", "prune", "window", "full")) and len(server.requests) == 10
    )
