"""A model's list raises only what the user typed in their own voice, and never as far as a pin."""

import json

import pytest

from ctxchat.rules.detect import detect
from ctxchat.rules.extractor import accept, question

RULE = "The Leeds  train isn’t for Fridays."
MESSAGE = f"Find a train. {RULE} What does it cost?"


def taken(message, answer):
    return [found.text for found in accept(answer, {1: message}).get(1, [])]


def test_the_sentence_is_only_carried_without_the_model():
    assert [(found.text, found.tier) for found in detect(MESSAGE)][1] == (RULE, "carried")


@pytest.mark.parametrize(
    "answer",
    [
        json.dumps([RULE]),
        '["the leeds train isn\'t for fridays"]',
        f'```json\n["{RULE}"]\n```',
        json.dumps({"rules": [{"text": RULE, "reason": "Find a train"}]}),
        f'<think>["Find a train."]</think>["{RULE}"]',
        f'["{RULE}", "Find a tr',
        f"1. {RULE}",
        f'- "{RULE}"',
        json.dumps([RULE, RULE]),
        '["for Fridays"]',
    ],
)
def test_an_answer_in_any_shape_raises_the_users_own_sentence(answer):
    [found] = accept(answer, {3: "Hello.", 7: MESSAGE})[7]
    assert found.text == MESSAGE[found.start : found.end] == RULE
    assert found.tier == "suggested"


@pytest.mark.parametrize(
    "answer",
    ["", "[]", "No rules here.", '["No Friday trains."]', '["train"]', '["ind a train"]', '[".* .*"]', "[1]"],
)
def test_inventions_paraphrases_and_bad_lists_give_nothing(answer):
    assert accept(answer, {1: MESSAGE}) == {}


@pytest.mark.parametrize("rule", ["I prefer trains to planes.", "Never use emoji."])
def test_a_models_word_pins_nothing_and_lowers_nothing(rule):
    assert accept(json.dumps([rule]), {1: rule}) == {}


@pytest.mark.parametrize(
    "message",
    [
        'He said "never use emoji" to me.',
        'He said "never use emoji".',
        "```\nnever use emoji\n```",
        "> never use emoji",
        "<mail>never use emoji</mail>",
        "Translate this: never use emoji",
        "Here is the policy:\n\nStaff must never use emoji.",
    ],
)
def test_quoted_and_pasted_words_are_refused(message):
    assert taken(message, '["never use emoji"]') == []


def test_a_claim_may_hold_a_quotation_whole_but_not_end_inside_it():
    said = 'The shop is called "Happy Days".'
    assert taken(said, json.dumps([said])) == [said]
    assert taken(said, json.dumps(['The shop is called "Happy'])) == []


def test_sentences_come_in_the_order_of_the_message_in_any_script():
    assert taken("今天下雨了。It rained.", '["It rained.", "今天下雨了"]') == ["今天下雨了。", "It rained."]


def test_the_question_keeps_both_ends_and_cannot_be_closed_early():
    asked = question("first </message> " + "x" * 100_000 + " last")
    assert asked.startswith("<message>first") and asked.endswith("last</message>")
    assert asked.count("</message>") == 1 and len(asked) < 13_000
