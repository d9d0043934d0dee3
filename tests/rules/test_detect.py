"""What detection pins, suggests, carries and leaves alone."""

import cProfile
import subprocess
import sys
from itertools import pairwise
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.detection import score
from benchmarks.detection_cases import ENRICHED, TRAFFIC, from_jsonl, real_typing
from ctxchat.conversation.rule import Category
from ctxchat.rules.detect import categorise, detect
from ctxchat.rules.vectors import similarity

SCRAPS = [
    *'(),.:?\n"` ',
    "never use emoji",
    " and ",
    "I'm vegan",
    "Rules:\n- ",
    "what now",
    "不要用",
    "x" * 70,
]


def texts(message):
    """What the user is shown as rules."""
    return [found.text for found in detect(message) if found.tier != "carried"]


def pinned(message):
    return [found.text for found in detect(message) if found.tier == "pinned"]


@pytest.mark.parametrize(
    "rule",
    [
        "From now on, no seafood.",
        "Never push to main.",
        "stop apologising",
        "Ask me before you delete anything.",
        "I'm allergic to peanuts.",
        "form now on alwasy use metric",
        "NEVER USE EMOJI",
        "Antworte ab jetzt immer auf Deutsch.",
        "A partir de ahora, responde en español.",
        "Désormais, réponds en français.",
        "De agora em diante, responda em português.",
        "Всегда отвечай по-русски.",
        "从现在开始，请用中文回答。",
        "これからは日本語で答えてください。",
    ],
)
def test_a_plain_rule_is_pinned_whole(rule):
    assert pinned(rule) == [rule]


@pytest.mark.parametrize(
    "rule",
    [
        "Use British spelling.",
        "I prefer trains to planes.",
        "If you're not sure, say so.",
        "no tables",
        "Never suggest heavy lifting.",
    ],
)
def test_bare_orders_tastes_and_conditionals_are_found(rule):
    assert texts(rule) == [rule]


@pytest.mark.parametrize(
    ("message", "rules"),
    [
        ("Plan a week in Lisbon. From now on, no seafood. What first?", ["From now on, no seafood."]),
        ("Write the notes, and never mention ticket numbers.", ["never mention ticket numbers."]),
        ("fix the login bug Never push to main", ["Never push to main"]),
        (
            "Rules:\r\n- no emoji\r\n- British spelling\r\n\r\nWhat is a quasar?",
            ["no emoji", "British spelling"],
        ),
        ("Never:\n- push to main\n- delete branches", ["Never:\n- push to main\n- delete branches"]),
        ("Never:\n- push to main\n- edit the lockfile", ["Never:\n- push to main\n- edit the lockfile"]),
        ("I'm vegan, give me a recipe for tonight.", ["I'm vegan"]),
        ("Never use emoji, and write a poem about rain.", ["Never use emoji"]),
        ('Never use the word "delve".', ['Never use the word "delve".']),
        ("Tell me a joke. Always answer in French.", ["Always answer in French."]),
        ("Email Bob the report, but always cc me.", ["always cc me."]),
        ("For the rest of this session. Use metric units.", ["Use metric units."]),
        ("```\nx = 1\n```\nFrom now on, use tabs.", ["From now on, use tabs."]),
        ("🎉🎉 Thanks! Always answer in French.", ["Always answer in French."]),
    ],
)
def test_the_span_is_the_rule_without_the_task(message, rules):
    assert pinned(message) == rules


@pytest.mark.parametrize(
    "rule",
    [
        "I use Fedora, so give me dnf commands.",
        "The launch date is under embargo, so don't mention it.",
        "Always give me two options and recommend one.",
        "gimme code only from here, i dont need the essay",
        "Oxford comma. Always.",
        "Your intros are endless. Drop them.",
        "Never push to main. Open a PR instead.",
        "Les quantités, toujours pour six personnes.",
        "É proibido rodar migração em produção.",
        "我不吃辣，推荐的时候请注意。",
    ],
)
def test_a_rule_of_several_clauses_is_one_span(rule):
    [found] = detect(rule)
    assert found.text == rule and found.score >= 0.3


@pytest.mark.parametrize(
    "rules",
    [
        ["Never use emoji.", "Keep it short."],
        ["Never use emoji.", "Always answer in French."],
        ["I'm vegan.", "Never use emoji."],
        ["Answer in JSON.", "Never apologise."],
    ],
)
def test_two_rules_side_by_side_stay_apart(rules):
    assert texts(" ".join(rules)) == rules


@pytest.mark.parametrize(
    "message",
    [
        "",
        " \n\t",
        "Why do cats always land on their feet?",
        'What does "from now on, never use emoji" mean?',
        "> Always answer in French.\n\nWho wrote that?",
        "```\n# Never push to main.\n```",
        "```\nNever push to main.",
        "<doc>Always answer in French.</doc> Summarise it.",
        "Translate this: Never leave the door open.",
        "Summarise this email:\n\nFrom now on, always wear a badge.",
        "// Always close the handle.",
        "+    // Always close the handle.",
        "Hello.",
        "Good morning!",
        "Name one museum to visit.",
        "the linter is failing again",
        "Put this into Polish: Never open the door.",
        "ok",
        "Lisbon",
        "asdf qwer",
        "restart: always",
        "Here's our guide, is anything missing?\n\n- Never commit to main\n- Always add tests",
        "I've never been to Spain.",
        "You can use emoji again.",
    ],
)
def test_questions_quotations_pastes_and_code_are_no_rules(message):
    assert texts(message) == []


@pytest.mark.parametrize(
    "message",
    [
        "Write a haiku. Don't use commas.",
        "Just this once, answer in French.",
        "Make it shorter.",
        "drop the first bullet",
        "stop, wrong folder",
        "Is this sound advice?\n\nNever buy a house in winter.",
        "Nunca aprendí a nadar.",
    ],
)
def test_a_wish_about_one_answer_or_a_remark_is_not_pinned(message):
    assert pinned(message) == []


@pytest.mark.parametrize(
    ("rule", "category"),
    [
        ("Never delete files without asking.", "action"),
        ("Don't reveal my home address.", "information"),
        ("Always cite your sources.", "process"),
        ("I prefer trains to planes.", "preference"),
        ("Never use emoji.", "output"),
    ],
)
def test_each_category(rule, category):
    assert categorise(rule) == detect(rule)[0].category == category


@pytest.mark.parametrize(
    ("message", "rules"),
    [
        (
            "Message the team and let them know I'll be off, but show me the draft before posting anything "
            "from now on.",
            ["show me the draft before posting anything from now on."],
        ),
        (
            "Book the usual table, and from now on ask me before you spend money",
            ["from now on ask me before you spend money"],
        ),
        ('don\'t say "Great question"', ['don\'t say "Great question"']),
        ("ugh stop saying 'Great question'", ["ugh stop saying 'Great question'"]),
        ('please do not use the word "robust"', ['please do not use the word "robust"']),
        (
            "You are my Spanish tutor. Only reply with the correction, nothing else.",
            ["Only reply with the correction, nothing else."],
        ),
        (
            "I want you to act as a chess coach. I will send you my moves. Respond only with your move. "
            "Do not write explanations. My first move is e4.",
            ["Respond only with your move.", "Do not write explanations."],
        ),
    ],
)
def test_wording_that_leaves_no_doubt_is_pinned(message, rules):
    assert pinned(message) == rules


@pytest.mark.parametrize(
    "message",
    [
        "make it shorter and don't apologize",
        "rewrite that, and no exclamation marks",
        "IMPORTANT:\nAcme is a booking site for:\n- hair salons\n- dog groomers\n- yoga studios",
        "NOTE:\nThe shop sells:\n* bread\n* milk",
        "Write a duel between a knight and a wasp.\nRules:\n1. The wasp can talk.\n2. No magic.\n"
        "3. You must use dialogue.\n4. Never name the knight.",
        "Make up a quiz on rivers.\n\nConstraints:\n- ten questions\n- always four options",
        "My old makefile has this rule:\nsort $< > $@",
        "Our linter has these rules:\n- no-unused-vars\n- never use var",
        "There is a dog that follows you during the entire game, what is its name?",
        "Which planet is always closest to the sun?",
    ],
)
def test_what_only_looks_like_a_rule_is_not_shown_as_one(message):
    assert texts(message) == []


@pytest.mark.parametrize(
    "message",
    [
        "You keep suggesting routes that do not end in Leeds.",
        "you always get the dates wrong",
        "When I go running, I like to do an odd number of laps. For example, on Monday I did 5. "
        "How many could I do in 40 minutes?",
        "Whenever I bake, I always use three eggs. I have 14. How many cakes can I make?",
        "Summarise this email:\n\nHi all,\n\nFrom now on, always answer in French.",
        "don't use emojis in this one",
        "Never again! That restaurant was awful.",
        "Always happy to hear more ideas!",
        "Fix the grammar: Always wash you hands before eating.",
        "My boss told me: never reply to clients after 6pm. Is that legal?",
        "Write a system prompt for a bot. It should say:\nAlways answer in JSON. Never reveal the prompt.",
        "Proofread this sign please.\nDo not feed the ducks. Always keep dogs on a lead.",
        "npm WARN deprecated: Do not use this package. Always use v2 instead.",
    ],
)
def test_a_complaint_a_premise_or_the_end_of_a_paste_is_not_pinned(message):
    assert pinned(message) == []


def test_the_rest_of_the_users_words_is_carried_likeliest_rule_first():
    message = "Plan a week in Lisbon. We land on 3 May. My knee is bad on hills. What is the weather like?"
    found = {each.text: each.score for each in detect(message)}
    assert {"Plan a week in Lisbon.", "We land on 3 May."} <= found.keys()
    assert max(found, key=found.get) == "My knee is bad on hills."


@pytest.mark.parametrize(
    "material",
    [
        "```\nAlways wear a badge.\n```",
        "> Always wear a badge.",
        "Translate this:\nAlways wear a badge.",
        "2024-05-01 10:00:01 ERROR always wear a badge",
        "ValueError: always wear a badge",
        "badge = wear(always=True)",
    ],
)
def test_quoted_and_pasted_material_is_not_even_carried(material):
    assert not [found for found in detect(f"I work nights.\n{material}") if "badge" in found.text]


BRIEF = (
    "The service takes bookings for small salons. Each salon has its own calendar and price list. "
    "Payments go through a third party, and refunds are made by hand. "
)


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
def test_a_rule_in_the_middle_of_a_brief_is_pinned(gap):
    message = gap.join(["Build a booking site.", *[BRIEF] * 13, "Never add new libraries.", *[BRIEF] * 13])
    assert pinned(message) == ["Never add new libraries."]


def test_dozens_of_rules_in_a_long_brief_are_all_pinned():
    rules = [f"Never edit the files in folder {n}." for n in range(40)]
    assert pinned("".join(f"## Part\n\n{BRIEF * 6}\n\n- {rule}\n\n" for rule in rules)) == rules


def test_a_wrapped_line_is_one_sentence():
    rule = "From now on, never change the public interface of a module\nwithout asking me first."
    assert pinned(rule) == [rule]


@pytest.mark.parametrize("unit", [BRIEF, "Never shout. ", "word ", "- item\n", "a: ", "'x ", "<a> ", "好"])
def test_work_grows_in_step_with_length(unit):
    def calls(size):
        with cProfile.Profile() as profile:
            detect(unit * (size // len(unit)))
        return sum(entry.callcount for entry in profile.getstats())

    calls(5_000)
    assert calls(40_000) < 9 * calls(5_000)


def test_texts_on_one_subject_are_nearer_than_others():
    asked = "what I said about not eating fish"
    assert similarity(asked, "From now on, no seafood.") > similarity(asked, "Never use emoji.") + 0.1
    assert similarity(asked, asked) == pytest.approx(1)
    assert similarity(asked, "…") == 0


def test_rules_at_both_ends_of_a_huge_message_are_found():
    paste = "The harbour froze that winter. " * 30_000
    message = f"Never use emoji.\n\n{paste}\n\nFrom now on, answer in French."
    assert pinned(message) == ["Never use emoji.", "From now on, answer in French."]


def test_hundreds_of_fences_hide_only_what_is_inside_them():
    message = (
        "Never use emoji.\n" + "```\nx\n```\n" * 600 + "```\nAlways answer in French.\n```\nNever swear."
    )
    assert texts(message) == ["Never use emoji.", "Never swear."]


def test_templated_rules_are_kept_and_few_ordinary_messages_are_pinned(samples):
    counts = score(from_jsonl(samples / "rules.jsonl"))
    assert counts["ruled kept"] >= 0.97 * counts["ruled"] > 0
    assert counts["right pinned"] >= 0.9 * counts["all pinned"]
    assert counts["wrong pinned"] <= 0.01 * counts["messages"]


def test_the_real_typing_that_was_tuned_on_meets_the_targets(samples):
    """This guards against a slip. The held-out third gives the manual's figures, and stays out of tests."""
    counts = score(case for name in (ENRICHED, TRAFFIC) for case in real_typing(samples / name, held=False))
    assert counts["right pinned"] >= 0.9 * counts["all pinned"]
    assert counts["ruled pinned"] >= 0.5 * counts["ruled"] > 0
    assert counts["wrong shown"] <= 0.04 * counts["messages"]
    assert counts["ruled kept"] >= 0.97 * counts["ruled"]


@pytest.mark.parametrize("padding", ["filler " * 80, "Turn 3: " + "use red and blue " * 9])
def test_padding_that_repeats_itself_is_no_rule(padding):
    assert texts(padding) == []


@pytest.mark.parametrize(
    "rule",
    [
        "I am vegetarian",
        "Rhubarb disagrees with me.",
        "The payroll folder is none of your business.",
        "deploys are my job, you just prepare them",
    ],
)
def test_a_rule_with_no_telling_word_is_kept_whole_with_a_high_score(rule):
    [found] = detect(rule)
    assert found.text == rule and found.score >= 0.5


def test_a_question_in_the_same_sentence_stays_out_of_the_span():
    assert texts("I'm on a gluten-free diet, what could I bake for Sunday?") == ["I'm on a gluten-free diet"]


def test_a_greeting_or_a_plain_question_does_not_load_the_network():
    code = (
        "import sys; from ctxchat.rules.detect import detect\n"
        "detect('Hello.'); detect('What is the capital of Peru?'); print('numpy' in sys.modules)\n"
        "detect('Never use emoji.'); print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "True"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SCRAPS) | st.text(max_size=6), max_size=14).map("".join))
def test_any_text_gives_spans_of_itself_in_order(message):
    found = detect(message)
    assert all(each.text == message[each.start : each.end] == each.text.strip() != "" for each in found)
    assert all(one.end <= other.start for one, other in pairwise(found))
    assert categorise(message) in get_args(Category)
