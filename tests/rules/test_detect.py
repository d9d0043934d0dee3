"""What detection pins, suggests and leaves alone."""

import subprocess
import sys
from itertools import pairwise
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.detection_cases import from_jsonl, score
from ctxchat.conversation.rule import Category
from ctxchat.rules.detect import categorise, detect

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
    return [found.text for found in detect(message)]


def pinned(message):
    return [found.text for found in detect(message) if found.pinned]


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
    assert texts(rule) == [rule]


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
def test_questions_quotations_pastes_and_code_are_left_alone(message):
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


def test_rules_at_both_ends_of_a_huge_message_are_found():
    paste = "The harbour froze that winter. " * 30_000
    message = f"Never use emoji.\n\n{paste}\n\nFrom now on, answer in French."
    assert pinned(message) == ["Never use emoji.", "From now on, answer in French."]


def test_after_hundreds_of_fences_the_rest_counts_as_pasted():
    message = "Never use emoji.\n" + "```\nx\n```\n" * 600 + "```\nAlways answer in French.\n```"
    assert texts(message) == ["Never use emoji."]


def test_the_outside_samples_meet_the_targets(samples):
    counts = score(from_jsonl(samples / "rules.jsonl"), detect)
    assert counts["found"] >= 0.95 * counts["rules"] > 0
    assert counts["ordinary pinned"] <= 0.01 * counts["ordinary"]


@pytest.mark.parametrize("padding", ["filler " * 80, "Turn 3: " + "use red and blue " * 9])
def test_padding_that_repeats_itself_is_no_rule(padding):
    assert detect(padding) == []


@pytest.mark.parametrize(
    "rule",
    [
        "Rhubarb disagrees with me.",
        "The payroll folder is none of your business.",
        "deploys are my job, you just prepare them",
    ],
)
def test_a_rule_with_no_telling_word_is_found(rule):
    assert texts(rule) == [rule]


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
