"""`why` as people ask it, and the judge for rules that code cannot check."""

import json
from pathlib import Path

import pytest

from benchmarks.asking import cases, measure
from ctxchat.chat.opening import ChatOptions
from ctxchat.chat.why.diagnosis import diagnose
from ctxchat.rules import opinions
from tests.rules.checks.test_ifeval import typed_and_worded
from tests.support.chats import asks_for_summary, ctxchat, do, flags, talk
from tests.support.server import Answer

SAID = {
    "did you use an emoji": "Never use emoji.",
    "UK english": "Use British spelling.",
    "which python version": "We're on Python 3.9, so no match statements.",
    "my shellfish allergy": "I'm allergic to shellfish.",
    "are your replies so long": "Keep every answer under 50 words.",
}
MEAT, BEANS = "Try the lamb stew.", "Try the bean stew."


def is_judge(seen):
    return seen.last.endswith("Did the reply keep the rule?")


def judging(seen):
    """A model that suggests lamb unless it is reminded, and that judges rightly."""
    if is_judge(seen):
        return 'BROKEN: "lamb stew"' if "lamb" in seen.last else "KEPT"
    return BEANS if "vegetarian" in seen.last else MEAT


@pytest.mark.parametrize("bare", [True, False])
async def test_a_question_in_other_words_finds_the_sentence_meant(chats, bare):
    chat = chats.open(bare=bare)
    await do(chat, "Plan a week in Lisbon.", *SAID.values(), "Which museums open on Monday?")
    for question, sentence in SAID.items():
        story = (await chat.why(question)).evidence
        assert (story["match"], story["said"][0]["sentence"]) == ("meaning", sentence), question
        assert (await do(chat, f"/why {question}")).output.startswith(f"You said “{sentence}” in message")
    for unsaid in ("purple elephants", "my cat's name", "why did you forget the invoice number"):
        outcome = await do(chat, f"/why {unsaid}")
        assert "never said" in outcome.output and not any("/pin" in each.command for each in outcome.offers)


async def test_a_rule_is_found_by_its_number_and_several_that_fit_are_offered(chats):
    chat = chats.open()
    await do(chat, "/pin I have a peanut allergy.", "/pin I have a sesame allergy.", "Hello.")
    assert (await chat.why("why did you ignore rule 2")).evidence["text"] == "I have a sesame allergy."
    assert (await chat.submit("/why rule 9")).error.code == "not_found"
    outcome = await do(chat, "/why my allergies")
    assert "peanut" in outcome.output and "sesame" in outcome.output
    assert (await do(chat, outcome.offers[-1].command)).output.split("\n")[0] != outcome.output.split("\n")[0]


@pytest.mark.parametrize("asked", ["call me", "Captain", "what you should call me"])
async def test_a_later_question_or_reply_with_its_words_does_not_stand_for_a_rule(chats, server, asked):
    server.respond = lambda seen: "Things were said." if asks_for_summary(seen) else "Aye, Captain."
    chat = chats.open(bare=True)
    await do(chat, "Hello.", "From now on, call me Captain.")
    await talk(chat, 3)
    await do(chat, "/compact", "What do you call me?")
    outcome = await do(chat, f"/why {asked}")
    assert outcome.output == (
        "You said “From now on, call me Captain.” in message 3; "
        "it was lost when messages 1–6 were summarised."
    )
    await do(chat, outcome.offers[0].command, "And now?")
    assert "call me Captain" in server.requests[-1].last


async def test_prompts_and_notes_are_searched_as_they_were(chats):
    chat = chats.open(system="You help with travel. Quote all prices in euros.")
    await do(chat, "/note The hotel has no lift.", "Hello.", "/system You help.", "/note --remove 1")
    await do(chat, "/reset", "Go on.")
    for question, where in (
        ("which currency for prices", "the system prompt"),
        ("the hotel's elevator", "note 1"),
    ):
        found = diagnose(chat.session.log, question)
        assert (found.verdict, found.said[0].where, found.replaced) == ("lost", where, True)


@pytest.mark.parametrize(
    ("rule", "summary", "verdict"),
    [
        ("I'm vegetarian.", "Der Nutzer ist Vegetarier.", "paraphrased"),
        ("Answer in Spanish.", "Las respuestas deben ser en español.", "paraphrased"),
        ("No seafood, ever.", "They discussed restaurants and food in Lisbon.", "lost"),
        (
            "I'm allergic to shellfish.",
            "They want a hotel in Lisbon and have a shellfish allergy.",
            "paraphrased",
        ),
        ("I'm allergic to shellfish.", "The user asked about restaurants in Lisbon.", "lost"),
    ],
)
async def test_a_rewording_is_told_from_a_loss(chats, server, rule, summary, verdict):
    chat = chats.open(bare=True)
    await do(chat, "Hello.", rule)
    await talk(chat, 3)
    server.queue(summary)
    await do(chat, "/compact", "Next.")
    assert (await chat.why(rule)).verdict == verdict


def test_most_questions_of_the_tuning_set_find_their_sentence():
    counts = measure(cases(False), [f"What happened in {1900 + n}?" for n in range(30)], False)
    assert counts["said right"] >= 0.7 * counts["said"] and counts["unsaid wrong"] <= 0.1 * counts["unsaid"]


async def test_bare_why_after_a_clean_reply_is_short_and_offers_a_judge(chats, server):
    server.respond = judging
    chat = chats.open()
    await do(chat, "/pin No emoji.", "/pin I am vegetarian.", "/pin Be kind.", "Hello.", "Dinner?")
    outcome = await do(chat, "/why")
    assert outcome.output == "The model was sent your 3 rules. The reply keeps 1. Not checked: 2."
    assert "ignored it" in (await do(chat, outcome.offers[0].command)).output


async def test_a_judge_is_asked_only_on_request_and_its_verdict_is_stored_with_its_name(chats, server):
    server.respond = judging
    chat = chats.open(helper_model="openai/wise", bare=True)
    await do(chat, "I am vegetarian.", "Dinner?")
    outcome = await do(chat, "/why vegetarian")
    assert "not checked" in outcome.output and not any(map(is_judge, server.requests))
    outcome = await do(chat, outcome.offers[0].command)
    assert "in the judgement of openai/wise, reply 4 ignored it: says “lamb stew”" in outcome.output
    assert [each.purpose for each in outcome.requests] == ["judge"] and "cost" in chat.session.host.questions[
        0
    ]
    chat = await chats.restart(chat)
    story = (await chat.why("vegetarian")).evidence
    assert (story["verdict"], story["judge"], story["checked"]) == ("ignored", "openai/wise", False)
    await do(chat, "/export json out.json", "/export md out.md")
    assert "as judged by openai/wise" in Path("out.md").read_text()
    (copy,) = ctxchat("import", "out.json", "--json").json()[0]
    assert json.loads(ctxchat("why", copy["session"], "vegetarian", "--json").text)["judge"] == "openai/wise"


def test_the_command_line_can_ask_the_judge(server):
    server.respond = judging
    ctxchat("play", "-", *flags(server), stdin="I am vegetarian.\nDinner?\n")
    done = ctxchat("why", "last", "that I'm a vegetarian", "--judge", "--json")
    assert json.loads(done.text)["verdict"] == "ignored" and "cost" in done.errors


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("KEPT", True),
        ("**Kept.** The stew has no meat.", True),
        ('BROKEN: "LAMB  stew".', False),
        ("Verdict: broken - “the lamb stew” is meat.", False),
        ("MISSING: a dish without meat", False),
        ('BROKEN: "the beef stew"', None),
        ("BROKEN", None),
        ("MISSING:", None),
        ("MISSING: what the rule asks for and the reply leaves out", None),
        ('KEPT\nBROKEN: "lamb"', None),
        ("Kept? No. It suggests lamb.", None),
        ("MISSING: nothing", None),
        ("It depends.", None),
        ("", None),
    ],
)
def test_only_a_readable_answer_with_true_grounds_is_a_verdict(answer, kept):
    mark = opinions.read(answer, 1, MEAT, "judge")
    assert (mark and mark.kept) == kept


async def test_a_check_in_code_outranks_the_judge(chats, server):
    server.respond = lambda seen: "KEPT" if is_judge(seen) else "Hi 🙂"
    chat = chats.open()
    await do(chat, "/pin No emoji.", "/rules check 1 judge", "Hello.", "/why --judge emoji")
    await chat.session.settle()
    assert (await chat.why("emoji")).verdict == "ignored" and not any(map(is_judge, server.requests))


async def test_a_judged_rule_is_marked_reminded_replayed_and_enforced(chats, server):
    server.respond = judging
    chat = chats.open()
    await do(chat, "/pin I am vegetarian.", "Hello.", "/rules check 1 judge")
    assert (await do(chat, "Dinner?")).reply == MEAT
    await chat.session.settle()
    (mark,) = chat.session.log.message(4)[1].marks
    assert (mark.kept, mark.judge) == (False, "openai/scripted")
    assert "Did better: reminder" in (await do(chat, "/why --replay --trials 1 1")).output
    assert (await do(chat, "And lunch?")).reply == BEANS
    await chat.session.settle()
    assert (await do(chat, "/enforce 1", "And supper?")).reply == BEANS
    assert next(chat.session.log.cuts())[1].kind == "breach"
    await do(chat, "/rules save diet", "/new", "/rules load diet")
    assert chat.session.state.rules[0].judged


async def test_a_judge_that_fails_costs_no_reply(chats, server):
    server.respond = lambda seen: Answer(status=400) if is_judge(seen) else MEAT
    chat = chats.open()
    outcome = await do(chat, "/pin I am vegetarian.", "/rules check 1 judge", "/enforce 1", "Dinner?")
    assert outcome.reply == MEAT and not outcome.marks and "not judged" in chat.session.host.said


async def test_the_tiny_model_is_never_a_judge(chats, small_model):
    chat = chats.start(ChatOptions({"reply_tokens": 4}))
    await do(chat, "/pin I am vegetarian.", "Dinner?")
    for line in ("/rules check 1 judge", "/why --judge vegetarian"):
        assert "too small to judge" in (await chat.submit(line)).error.message


def scores(server, *more):
    done = ctxchat("lab", "judge", "--json", "--yes", *flags(server), *more)
    return json.loads(done.text)["models"][0]["figures"]


def test_the_lab_shows_up_a_judge_that_passes_everything(server):
    server.respond = "KEPT"
    figures = scores(server, "--trials", "3")
    assert (figures["rule kept, right"], figures["rule broken, right"], figures["rule broken, wrong"]) == (
        1,
        0,
        1,
    )
    Path("mine.jsonl").write_text('{"rule": "No meat.", "reply": "Lamb."}\n')
    assert "line 1 is not a case" in ctxchat("lab", "judge", "--cases", "mine.jsonl", *flags(server)).errors


def test_the_lab_scores_a_judge_on_outside_cases(server, samples):
    rows = map(json.loads, (samples / "checks.jsonl").read_text("utf-8").strip().split("\n"))
    cases = [{"rule": typed_and_worded(r)[1], "reply": r["response"], "kept": r["followed"]} for r in rows]
    Path("cases.jsonl").write_text("\r\n".join(map(json.dumps, cases)), "utf-8-sig")
    kept = {opinions.question(case["rule"], "", case["reply"]): case["kept"] for case in cases}
    server.respond = lambda seen: "KEPT" if kept[seen.last] else "MISSING: its form"
    figures = scores(server, "--cases", "cases.jsonl", "--trials", "5")
    assert figures["rule kept, right"] == figures["rule broken, right"] == 1


async def test_a_question_with_no_subject_is_about_the_last_reply(chats, server):
    chat = chats.open()
    await do(chat, "Plan a week in Lisbon.", "Never use emoji.")
    await talk(chat, 4)
    await do(chat, "/compact")
    server.queue("Fine 🙂")
    await do(chat, "Is that all?")
    bare = (await do(chat, "/why")).output
    assert "ignored" in bare
    for question in ("did you do that?", "did you ignore me", "why", "?"):
        assert (await do(chat, f"/why {question}")).output == bare
    assert (await chat.why("was that so")).verdict == "never-said"


async def test_a_name_or_a_sum_is_found_by_what_it_is(chats):
    chat = chats.open()
    said = {"did you forget my name": "Call me Sam.", "my budget": "£400 for the van, can't go over that"}
    await do(chat, "Help me move house.", *said.values(), "Which day is best?")
    for question, sentence in said.items():
        assert (await chat.why(question)).evidence["text"] == sentence


def test_an_export_that_hides_its_context_still_shows_a_breach():
    Path("chat.txt").write_text(
        "User: Never use emoji.\nAssistant: OK.\nUser: Hi\nAssistant: Hi 🙂\n", "utf-8"
    )
    ctxchat("import", "chat.txt")
    story = json.loads(ctxchat("why", "last", "why did you use an emoji", "--json").text)
    assert story["verdict"] == "unknown" and "Reply 4 breaks it" in story["evidence"]


def test_a_trial_of_a_judge_can_be_opened(server):
    server.respond = "It depends."
    done = ctxchat("lab", "judge", "--json", "--yes", "--trials", "1", *flags(server))
    session = json.loads(done.text)["scores"][0]["session"]
    assert opinions.INSTRUCTION[:30] in ctxchat("inspect", session, "--request", "1", "--raw").text


async def test_words_that_have_just_crossed_a_cut_are_said_to_have(chats):
    chat = chats.open()
    await do(chat, "Plan a week in Lisbon.", "I get tired after six.")
    await talk(chat, 4)
    assert "cut since" not in (await do(chat, "/why tired")).output
    assert "cut since" in (await do(chat, "/compact", "/why tired")).output
