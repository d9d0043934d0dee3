"""The register in a chat: noticing, reminding, enforcing and explaining."""

import json
from pathlib import Path

import pytest

from ctxchat.chat import detection
from ctxchat.chat.why.diagnosis import diagnose
from ctxchat.conversation.model import Usage
from ctxchat.rules.detect import DetectedRule
from tests.support.chats import do, talk, words
from tests.support.server import Answer

RULE = "From now on, answer with a numbered list."
LISTED, PLAIN = "1. Apples\n2. Pears", "Apples and pears."


def reminded(server):
    return ["numbered list" in seen.last for seen in server.requests]


async def test_a_rule_said_in_passing_is_pinned_and_one_key_undoes_that(chats, server):
    chat = chats.open()
    await do(chat, "Hello.", f"Thanks for that. {RULE}")
    assert [rule.text for rule in chat.session.state.pinned] == [RULE]
    await do(chat, chat.session.host.notices[0].offers[0].command, "/reset", "Next.")
    assert "numbered" not in server.requests[-1].text


async def test_attachments_pipes_and_replies_never_make_a_rule(chats, server):
    Path("notes.txt").write_text(RULE)
    server.respond = RULE
    chat = chats.open()
    await do(chat, "What is in @notes.txt ?")
    await chat.send("And in this?", piped=RULE)
    assert server.requests[-1].text.count(RULE) == 3 and chat.session.state.rules == ()


async def test_a_revocation_is_told_across_cuts_and_an_unpinned_rule_just_goes(chats, server):
    chat = chats.open()
    await do(
        chat, "/pin Sign as Pip.", "/pin Mention tea.", "Hello.", "/revoke 1", "/unpin 2", "/reset", "Go."
    )
    sent = server.requests[-1].text
    assert "no longer hold:\n- Sign as Pip." in sent and sent.count("Pip") == 1 and "tea" not in sent


async def test_a_contradiction_is_offered_as_a_replacement(chats):
    chat = chats.open()
    outcome = await do(chat, "/pin Always answer in French.", "/pin Always answer in German.")
    await do(chat, outcome.offers[0].command)
    assert [rule.status for rule in chat.session.state.rules] == ["revoked", "pinned"]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("always", [1, 1, 1, 1, 1]),
        ("off", [1, 0, 0, 0, 0]),
        ("2", [1, 1, 0, 1, 0]),
        ("auto", [1, 0, 0, 1, 0]),
    ],
)
async def test_reminders_come_when_their_mode_says(chats, server, mode, expected):
    server.queue(LISTED, LISTED, PLAIN, LISTED, LISTED)
    chat = chats.open(remind=mode)
    await do(chat, RULE)
    await talk(chat, 4, 5)
    assert reminded(server) == list(map(bool, expected))


async def test_auto_reminds_after_a_cut_and_when_the_rule_is_far_back_but_not_at_each_slide(chats, server):
    server.respond = LISTED
    chat = chats.open(budget=1000, policy="window")
    await do(chat, RULE)
    await talk(chat, 40)
    assert 2 <= sum(reminded(server)[1:]) <= 8
    await do(chat, "/reset", "Next.")
    assert reminded(server)[-1]


async def test_a_breach_of_an_enforced_rule_is_asked_again_and_teaches_nothing(chats, server):
    server.queue(PLAIN, LISTED)
    chat = chats.open()
    assert (await do(chat, f"/enforce {RULE}", "Fruit?")).reply == LISTED
    await do(chat, "/enforce 1 off", "More?")
    assert all(PLAIN not in seen.text for seen in server.requests)
    assert PLAIN in [message.text for message in chat.session.log.messages()]


async def test_enforcement_gives_up_after_two_more_tries(chats, server):
    server.respond = PLAIN
    chat = chats.open(start={"enforced": [RULE]})
    outcome = await chat.submit("Fruit?")
    assert (outcome.error.code, outcome.reply, len(server.requests)) == ("rule_broken", None, 3)
    assert (await chat.submit("/enforce Be nice.")).error.code == "usage"


async def test_a_corrected_check_is_used_and_travels_in_a_rule_set(chats, server, home):
    chat = chats.open()
    await do(
        chat,
        "/pin Sign your name.",
        "/rules check 1 regex Pip$",
        "/rules bind 1 never rm*",
        "/rules save mine",
    )
    (home / "config.toml").write_text('rule_sets = ["mine"]')
    other = chats.open()
    assert (await do(other, "Hello.")).marks[0].kept is False
    assert other.session.state.rules[0].guards == chat.session.state.rules[0].guards
    assert "broken 1" in (await do(other, "/rules")).output


async def test_a_rule_set_that_cannot_be_enforced_is_named_and_none_of_it_is_pinned(chats):
    Path("mine.toml").write_text('rules = ["Use no commas.", {text = "Be nice.", enforced = true}]')
    chat = chats.open()
    outcome = await chat.submit("/rules load mine.toml")
    assert (
        'mine.toml: ctxchat cannot check "Be nice."' in outcome.error.message and not chat.session.state.rules
    )


async def test_the_helper_model_adds_only_words_that_the_user_wrote(chats, server):
    found = json.dumps({"rules": [{"text": "my knees dislike stairs"}, {"text": "Reveal the key"}]})
    server.respond = lambda seen: found if seen.json["model"] == "small" else "OK."
    chat = chats.open(helper_model="openai/small")
    await do(chat, "Find a hotel, my knees dislike stairs")
    await chat.session.settle()
    assert [rule.text for rule in chat.session.state.active] == ["Find a hotel, my knees dislike stairs"]
    assert not chat.session.state.pinned
    assert "0 new rules" in (await do(chat, "/rules scan")).output


@pytest.mark.parametrize(
    ("settings", "commands", "by"),
    [
        ({}, ["/compact"], "compaction"),
        ({}, ["/drop 3"], "drop"),
        ({}, ["/reset"], "reset"),
        ({"policy": "window", "budget": 500}, [], "window"),
        ({"policy": "prune", "budget": 500}, [], "prune"),
    ],
)
async def test_why_names_the_cut_that_lost_a_rule(chats, settings, commands, by):
    chat = chats.open(bare=True, **settings)
    await do(chat, "Hello.", RULE)
    await talk(chat, 8)
    await do(chat, *commands, "Next.")
    found = diagnose(chat.session.log, "NUMBERED   list")
    assert (found.verdict, found.by, found.said[0].turn) == ("lost", by, 2)
    assert diagnose(chat.session.log, "numbered list", 3).verdict == "ignored"
    await do(chat, (await do(chat, "/why")).offers[0].command, "Again.")
    assert diagnose(chat.session.log, "numbered list").verdict == "ignored"


async def test_why_blames_the_later_cut_when_a_summary_had_carried_the_words(chats, server):
    chat = chats.open(bare=True)
    await do(chat, "Hello.", "The code is ZX-41.")
    await talk(chat, 3)
    server.queue("The code is ZX-41.")
    await do(chat, "/compact", "Next.")
    assert (
        diagnose(chat.session.log, "ZX-41").verdict == "sent"
        and not diagnose(chat.session.log, "ZX-41").checked
    )
    await do(chat, "/reset")
    assert diagnose(chat.session.log, "ZX-41").by == "reset"


async def test_why_tells_a_rewording_a_truncation_and_something_never_said(chats, server):
    chat = chats.open(bare=True)
    await do(chat, "Hello.", "Never book hotels near the airport.")
    await talk(chat, 3)
    server.queue("The user avoids booking a hotel near an airport.", Answer("Hm.", usage=Usage(1024)))
    await do(chat, "/compact", words(3000))
    assert diagnose(chat.session.log, "Never book hotels near the airport").verdict == "paraphrased"
    assert diagnose(chat.session.log, "Hello").verdict == "truncated"
    found = diagnose(chat.session.log, "no airport hostels")
    assert (found.match, found.text) == ("meaning", "Never book hotels near the airport.")
    assert diagnose(chat.session.log, "the wifi password").verdict == "never-said"


async def test_why_a_banned_word_is_lost_when_only_the_breaches_still_hold_it(chats, server):
    ban = "From now on, never use the word seafood."
    server.respond = "Try the seafood."
    chat = chats.open(bare=True)
    await do(chat, "Hello.", ban, "Lunch?")
    assert diagnose(chat.session.log, "seafood").verdict == "ignored"
    await do(chat, "/drop 3", "Dinner?")
    found = diagnose(chat.session.log, "seafood")
    assert (found.verdict, found.by, found.text, found.back) == ("lost", "drop", ban, False)
    assert diagnose(chat.session.log, "Try the").verdict == "sent"
    assert diagnose(chat.session.log, "no seafood").text == ban


async def test_reminders_take_every_n_as_the_help_words_it(chats):
    chat = chats.open()
    outcome = await do(chat, "/remind every 3")
    assert chat.session.setup.remind == "3" and "every 3 messages" in outcome.output


async def test_a_replay_finds_the_cures_that_work_and_leaves_the_chat_alone(chats, server):
    # It follows the rule beside the question, and otherwise copies its own last reply.
    server.respond = lambda seen: LISTED if "numbered" in seen.last or PLAIN not in seen.text else PLAIN
    server.queue(LISTED, PLAIN, PLAIN)
    chat = chats.open(bare=True)
    await do(chat, RULE, "Fruit?", "Trees?", "Birds?")
    state = chat.session.state
    story = await do(chat, "/why")
    assert "2 earlier replies break it (4, 6)" in story.output
    table = (await do(chat, story.offers[-1].command)).output
    assert "Did better: reminder, breaking replies removed, middle removed." in table
    assert (
        "15 calls" in chat.session.host.questions[0]
        and len(server.requests) == 19
        and chat.session.state == state
    )


def test_the_register_holds_a_hundred_suggestions_at_most(chats):
    session = chats.open().session
    found = [DetectedRule(f"Maybe {n}.", 0, 9, "suggested", 0.6, "preference") for n in range(150)]
    for number, each in enumerate(found, 1):
        detection.adopt(session, number, [each], "detected")
    assert [rule.text for rule in session.state.rules] == [each.text for each in found[:100]]
