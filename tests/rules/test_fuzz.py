"""Whatever is typed, nothing raises and every span is a piece of the message."""

import json
import random
from itertools import pairwise

import pytest

from benchmarks.detection_cases import tuning
from ctxchat.conversation.rule import Rule
from ctxchat.rules.conflicts import changes_of_mind, contradicted
from ctxchat.rules.detect import categorise, detect
from ctxchat.rules.extractor import accept
from ctxchat.rules.sentences import sentences

ODD = [
    *"\"'`“”«»「」()[]:,;.?!。、—*#>~\\\n\r\t\0\ufffc\ufeff\u200b\u2028\u0301\ud800İß²٣ﷺ🎉",
    *("```", "\n\n", "\n- ", "\n1. ", "<a>", "</a>", "\x1b[31m", "Rules:", "Never:", "9" * 5000),
    *(" and ", " please ", " from now on ", " forget ", " you can ", " again ", " stop it. ", " rule "),
]


def mangled(chance, texts):
    pieces = []
    for _ in range(chance.choice((1, 2, 3, 6, 12, 150))):
        text = chance.choice(texts)
        cut = chance.randrange(len(text))
        pieces.append(chance.choice((text, text[:cut], text[cut:], text.upper(), *chance.choices(ODD, k=3))))
    return chance.choice(("", " ", "\n")).join(pieces)


def assert_in_order(spans, message):
    assert all(message[start:end] == message[start:end].strip() != "" for start, end in spans), message
    assert all(one[1] <= other[0] for one, other in pairwise(spans)), message


@pytest.mark.parametrize("seed", range(4))
def test_mangled_messages(seed):
    chance = random.Random(seed)
    texts = [case.text for case in tuning()]
    for _ in range(200):
        message, other = mangled(chance, texts), mangled(chance, texts)
        cut = chance.randrange(len(message) + 1)
        answer = chance.choice((other, json.dumps([message[cut : cut + 40], other])))
        assert_in_order(sentences(message), message)
        for found in (detect(message), accept(answer, {1: message}).get(1, [])):
            assert_in_order([(each.start, each.end) for each in found], message)
            assert all(each.text == message[each.start : each.end] for each in found)
            assert all(0 <= each.score <= 1 for each in found)
        rules = [Rule(1, other), Rule(2, chance.choice(texts)), Rule(3, message, status="revoked")]
        changes = changes_of_mind(message, detect(message), rules)
        assert {*changes.retracted, *changes.unclear, *contradicted(message, rules)} <= set(rules[:2])
        assert categorise(message)
