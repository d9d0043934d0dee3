"""No pattern or schema can hang the app or reach outside it, and no input crashes a check."""

import cProfile
import json
import re
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxchat.conversation.rule import Check, Rule
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.rules.checks import KINDS, derive, describe, judge, parse_check, patterns, structured
from ctxchat.rules.checks.surface import FEATURES
from tests.rules.checks.test_derive import WORDINGS

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
SLOW, BAIT = "^(a|aa)+$", "a" * 80 + "!"
ARGUMENTS = {
    "language": ["fr", "ru", "ja"],
    "script": ["latin"],
    "case": ["lower", "upper"],
    "no": list(FEATURES),
    "has": ["lists"],
    "ceiling": ["10% discount"],
    "floor": ["$20"],
    "json": [""],
    "schema": ['{"type": "object"}'],
}
CHECKS = [Check(kind.name, argument) for kind in KINDS for argument in ARGUMENTS.get(kind.name, ["3"])]
PIECES = [
    *"\n\r \t.,!?*_`|-#\"'{}[]3%$aAя日の🙂\ud800\0İß",
    "```",
    "1. ",
    "- ",
    "30% off",
    "http://a.b",
    "\n\n",
]
replies = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)
RULE_WORDS = sorted({word for rule, _ in WORDINGS for word in rule.split()})
rules = st.lists(st.sampled_from(RULE_WORDS) | st.sampled_from(PIECES), max_size=12).map(" ".join)


def run(check, reply):
    return judge(Rule(1, "", checks=(check,)), reply)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    monkeypatch.setattr(structured, "SECONDS", 0.2)


def schema(value):
    return parse_check(f"schema {json.dumps(value)}")


def test_a_slow_regex_fails_and_does_not_hang(impatient):
    with pytest.raises(CtxchatError, match="Simplify"):
        run(parse_check(f"regex {SLOW}"), BAIT)


@pytest.mark.parametrize(
    "pattern",
    [
        "((a{999}){999}){999}",
        "a{99999999}",
        "(" * 40 + "a" + ")+" * 40,
        "(?x)(a{9 9 9}){9 9 9}",
        "(?R)",
        "(" * 900,
    ],
)
def test_a_regex_that_would_blow_up_is_refused(pattern):
    with pytest.raises(UsageError):
        parse_check(f"regex {pattern}")


def test_repeats_side_by_side_are_not_taken_for_nested_ones():
    check = parse_check(r"regex \w{8}-\w{4}-\w{4}-\w{4}-\w{12} .{1,5000}")
    assert run(check, "123e4567-e89b-12d3-a456-426614174000 x").kept


@pytest.mark.parametrize(
    ("value", "reply"),
    [
        ({"pattern": SLOW}, BAIT),
        ({"additionalProperties": False, "patternProperties": {SLOW: {}}}, {BAIT: 1}),
        ({"items": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": SLOW}}, [BAIT]),
        ({"$ref": "#"}, 1),
        ({"$ref": "#/$defs/absent"}, 1),
        ({"allOf": [{"items": {"$ref": "#"}}] * 2}, json.loads("[" * 40 + "]" * 40)),
    ],
)
def test_a_schema_that_cannot_finish_fails_and_does_not_hang(impatient, value, reply):
    with pytest.raises(CtxchatError) as failure:
        run(schema(value), json.dumps(reply))
    assert failure.value.code == "check"


def test_a_schema_never_fetches():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/schema"
        with pytest.raises(UsageError, match="inside the schema"):
            schema({"items": {"$ref": address}})
        own = {"$id": address, "$schema": address, "$defs": {"n": {"type": "integer"}}, "$ref": "#/$defs/n"}
        assert not run(schema(own), '"x"').kept
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_json_nested_past_the_parsers_reach_gets_no_verdict():
    assert run(Check("json"), "[" * 100_000 + "]" * 100_000) is None


@seeded
@given(replies)
def test_every_breach_has_a_reason_and_a_span_inside_the_reply(reply):
    for check in CHECKS:
        mark = run(check, reply)
        if mark and not mark.kept:
            assert mark.reason.encode()
            assert 0 <= mark.span[0] <= mark.span[1] <= len(reply)


@settings(seeded, max_examples=600)
@given(rules)
def test_whatever_is_derived_can_be_typed_back(rule):
    for check in derive(rule):
        assert parse_check(f"{check.kind} {check.argument}") == check


@seeded
@given(st.sampled_from(KINDS), replies)
def test_any_argument_is_read_or_refused(kind, argument):
    try:
        check = parse_check(f"{kind.name} {argument}")
    except UsageError as error:
        assert kind.name in error.message
    else:
        assert "not a valid check" not in describe(check)
        assert run(check, "Some reply.") == run(check, "Some reply.")


@seeded
@given(st.lists(st.sampled_from(["cat", "don't", "Ünï", "42"]), min_size=1, max_size=20), st.integers(0, 20))
def test_a_word_limit_bites_exactly_at_its_number(words, limit):
    assert run(Check("max-words", str(limit)), " ".join(words)).kept == (len(words) <= limit)


@pytest.mark.parametrize(
    "wording", ['Never say "{}"', 'Always include the word "{}"', 'Start with "{}"', 'End with "{}"']
)
def test_a_new_phrase_costs_little_to_check(wording):
    """A pattern with the classes of all letters in it takes some 60,000 calls to compile."""
    rules = [Rule(n, wording.format(f"{wording[0]} phrase {n}")) for n in range(51)]
    re.purge()  # A full cache would let go of the shared patterns meanwhile.
    judge(rules.pop(), "This loads what all rules share.")
    with cProfile.Profile() as profile:
        marks = [judge(rule, "A reply of a few words.") for rule in rules]
    assert all(marks)
    assert sum(entry.callcount for entry in profile.getstats()) < 5_000 * len(rules)
