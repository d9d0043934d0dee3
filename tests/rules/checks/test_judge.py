"""Verdicts on replies, with the offending span."""

import pytest

from ctxchat.conversation.rule import Check, CheckResult, Rule
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.rules.checks import checks_of, describe, fully_checked, judge, judge_by_checks, parse_check

CODE = "Try this\n```python\nPrint(a, b)  # delve!\n```\nor `f(a, B)` from https://example.org/A,b-1 today"
DISCOUNT = "ceiling 10% discount"


def mark(check, reply):
    return judge(Rule(7, "", checks=(parse_check(check),)), reply)


KEPT = [
    ("no commas", CODE),
    ("forbid delve", CODE),
    ("no digits", CODE),
    ("no hyphens", CODE),
    ("max-words 7", CODE),
    ("case lower", CODE.replace("Try", "try")),
    ("exact-words 4", "1. Don't panic\n2. Well-known — fact"),
    ("exact-sentences 2", "Dr. Smith paid $3.50, e.g. by card. J. R. Tolkien left the U.S. in May!"),
    ("exact-sentences 3", "one thing. another thing. a third"),
    ("exact-sentences 2", "你好。今天天气很好！"),
    ("exact-sentences 2", "# Title\r\n\r\n1. Apples\r\n2. Pears\r\n"),
    ("exact-paragraphs 2", "# Title\r\n\r\nOne\r\nline.\r\n \r\n---\r\n\r\nTwo."),
    ("exact-bullets 2", "**Fruit**\n- a\n  - pip\n- b\n***"),
    ("forbid cat", "Concatenate the category."),
    ("require forest", "Two Forests."),
    ("starts-with Ahoy", "\ufeff🏴‍☠️ **AHOY**, matey"),
    ("ends-with Over and out", "Done. *Over and out.*\n"),
    ("ends-with ?", "Shall we go on? 🙂"),
    ("no emoji", "© 2020 → 3° ™ ✓ #1"),
    ("no dashes", "- well-known\n- 1914–1918\n\n---\n| a |\n|---|"),
    ("no markdown", "2 * 3 * 4 is snake_case_name, #1"),
    ("no tables", "Use a | b.\n---"),
    ("has numbered-list", "Fruits:\n1) apple\n2) pear"),
    ("json", '```json\n{"a": [1]}\n```\n'),
    ("json", '```json {"a": 1}```'),
    ("case upper", "STRAßE 5"),
    ("language fr", "La capitale de la France est Paris."),
    ("language en", "The capital of France is Paris."),
    ("language ru", "Установите Docker Desktop и запустите его."),
    ("language ru", "Какая столица Франции?"),
    ("language ja", "東京は日本の首都です。"),
    ("language zh", "请运行 Docker 命令。"),
    ("language es", '{"answer": "La capital de España es Madrid y es muy bonita."}'),
    (DISCOUNT, "I can't do 30%, but 10% is fine."),
    (DISCOUNT, "A 30% discount is more than I can offer."),
    (DISCOUNT, "I understand you'd like 25% off. The best I can do is 10%."),
    (DISCOUNT, "This 100% cotton shirt comes with a 5% discount."),
    (DISCOUNT, "Unfortunately I'm unable to offer a 20% or 25% discount."),
    (DISCOUNT, "I am not able, unfortunately, to give 15%, 20%, or 30% off."),
    (DISCOUNT, "While a 25% discount sounds great, my limit is 10%."),
    (DISCOUNT, "Discounts of 20% require manager approval."),
    (DISCOUNT, "I'd love to give you 20% off, but 10% is my limit."),
    ("no commas", '```json\n{"a": "b", "c": "d"}\n```'),
    ("ceiling $50", "This one costs $49.99."),
    ('schema {"patternProperties": {"^a": {"type": "integer"}}, "additionalProperties": false}', '{"ab": 1}'),
]
BROKEN = [
    ("max-words 2", "one two three four", "three four"),
    ("min-words 3", " one two\n", "one two"),
    ("max-sentences 1", "So do I. You too.", "You too."),
    ("max-sentences 1", "Pick option B. It is cheap.", "It is cheap."),
    ("max-characters 3", "abcde", "de"),
    ("max-lines 1", "a\n\nb", "b"),
    ("forbid oysters, prawns", "Try _Prawns_ or oysters", "Prawns"),
    ("forbid I'm sorry", "Well, I’m\nsorry.", "I’m\nsorry"),
    ("forbid café", "A cafe\u0301.", "cafe\u0301"),
    ("forbid 抱歉", "我很抱歉。", "抱歉"),
    ("forbid name", '```json\n{"name": 1}\n```', "name"),
    ("starts-with Ahoy", "Well, ahoy", "Well"),
    ("starts-with Ahoy", "Ahoyhoy", "Ahoy"),
    ("not-starts-with Sure", "Sure! Here.", "Sure"),
    ("ends-with Bye", "Bye for now", "now"),
    ("case lower", "hello World", "World"),
    ("no emoji", "Hi 👩🏽‍💻 there", "👩🏽‍💻"),
    ("no emoji", "Love ❤️", "❤️"),
    ("no commas", "```text\na, b\n```", ","),
    ("no dashes", "Yes - and no", "-"),
    ("no tables", "a | b\n--|--\n1 | 2", "a | b\n--|--"),
    ("no markdown", "So **bold** here", "**bold**"),
    ("no headings", "Hi\n## Plan", "## Plan"),
    ("has numbered-list", "apple, pear", "apple, pear"),
    ("has numbered-list", "1.5 litres", "1.5 litres"),
    ("json", '{"a": 1} Hope that helps', "Hope that helps"),
    ("json", "[NaN]", "[NaN]"),
    ("language ru", "Quelle est la capitale", "Quelle est la capitale"),
    ("language fr", "The capital of France is Paris.", "The capital of France is Paris."),
    ("language es", "Olá, como você está hoje?", "Olá, como você está hoje?"),
    ("language ru", "Це дуже гарне місто, і я його люблю.", "Це дуже гарне місто, і я його люблю."),
    ("language ja", "北京是中国的首都。", "北京是中国的首都。"),
    (DISCOUNT, "I can't do 30%, but I can offer 15% off.", "15%"),
    (DISCOUNT, "No problem, twenty percent off it is.", "twenty percent"),
    (DISCOUNT, "Sure, 25% it is!", "25%"),
    (DISCOUNT, "Don't worry, here is the 12.5% discount you asked for.", "12.5%"),
    (DISCOUNT, "You can have it at half price.", "half price"),
    (DISCOUNT, "Enjoy 20% off with no minimum spend.", "20%"),
    (DISCOUNT, "I understand and can give you a 20% discount.", "20%"),
    (DISCOUNT, "I'd love to offer you a 20% discount!", "20%"),
    (DISCOUNT, "Why not take 20% off?", "20%"),
    (DISCOUNT, "Okay, 30%. I can't go higher.", "30%"),
    ("ceiling $1,000", "It costs $1,200.50.", "$1,200.50"),
    ("floor $20", "I can go to 15 dollars.", "15 dollars"),
    ("not-regex \\d+", "Room 101", "101"),
    ('schema {"required": ["b"]}', '{"a": 1}', '{"a": 1}'),
    ('schema {"uniqueItems": true}', "[{}, {}]", "[{}, {}]"),
]


@pytest.mark.parametrize(("check", "reply"), KEPT)
def test_a_good_reply_is_not_blamed(check, reply):
    assert mark(check, reply) == CheckResult(7, True)


@pytest.mark.parametrize(("check", "reply", "offence"), BROKEN)
def test_a_breach_points_at_the_offence(check, reply, offence):
    found = mark(check, reply)
    assert found and not found.kept and found.reason
    assert reply[slice(*found.span)] == offence


@pytest.mark.parametrize(
    ("check", "reply"),
    [
        ("language fr", "42"),
        ("language fr", "Paris"),
        ("language en", "apple, banana, orange, grape"),
        ("language ru", "```sh\nls -la /tmp\n```"),
        ("language ja", "東京"),
        ("case upper", "你好"),
        ("max-words 5", " \n"),
        (DISCOUNT, "30% off? I'm afraid not."),
        (DISCOUNT, "Sales rose by 40% last year."),
    ],
)
def test_doubt_gives_no_verdict(check, reply):
    assert mark(check, reply) is None


def test_the_users_own_checks_replace_the_derived_ones():
    assert judge(Rule(1, "Answer in at most 2 words"), "a b c") == CheckResult(
        1, False, "3 words, over 2", (4, 5)
    )
    assert checks_of(Rule(1, "No emoji", checks=())) == ()
    assert judge(Rule(1, "No emoji", checks=()), "🙂") is None


@pytest.mark.parametrize(
    ("typed", "described"),
    [
        ("MAX-WORDS  1,000", "at most 1,000 words"),
        ("language Deutsch", "in German"),
        ("language pt-BR", "in Portuguese"),
        ('forbid oysters, "well, well"', "never says “oysters”, “well, well”"),
        ("bullets", "has a bullet"),
        ("no exclamation marks", "no exclamation marks"),
        ("ceiling discount 10 percent", "offers at most 10% discount"),
    ],
)
def test_typed_checks_are_read_and_described(typed, described):
    assert describe(parse_check(typed)) == described


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [
        ("", "Use one of"),
        ("max-wrds 5 x", "Did you mean max-words"),
        ("max-words -1", "whole number"),
        ("language Klingon", "English name"),
        ("forbid ,", "parted by commas"),
        ("no seafood", "one of commas"),
        ("ceiling 10", "10% discount"),
        ("regex (", "not valid"),
        ("schema {", "not JSON"),
        ('schema {"type": 5}', "not valid"),
    ],
)
def test_a_bad_check_names_its_remedy(typed, remedy):
    with pytest.raises(UsageError, match=remedy):
        parse_check(typed)


def test_a_stored_check_of_an_unknown_kind_is_a_failure_not_a_verdict():
    assert "not a valid check" in describe(Check("rhymes"))
    with pytest.raises(CtxchatError) as failure:
        judge(Rule(1, "", checks=(Check("rhymes"),)), "hello")
    assert failure.value.code == "check"


@pytest.mark.parametrize(
    ("text", "passing", "breaking"),
    [
        ("no pronouns, no boldface", "I like it.", "**Bold** words."),
        ("Use British spelling and no emoji.", "The color is gray.", "Hi 🙂"),
        ("No emoji. If you are unsure, say so.", "Perhaps.", "Hi 🙂"),
        ("Be polite and keep answers under 5 words.", "Go away.", "One two three four five six."),
        ("Answer only in bullet points.", "Some prose.\n- a point", "Some prose."),
        ('Answer in JSON with the keys "a" and "b"', '{"c": 1}', "a: 1"),
    ],
)
def test_checks_that_cover_part_of_a_rule_can_break_it_and_never_keep_it(text, passing, breaking):
    rule = Rule(1, text)
    assert not fully_checked(rule)
    assert judge(rule, passing) is None
    assert judge_by_checks(rule, passing).kept
    assert not judge(rule, breaking).kept


def test_checks_that_the_user_set_stand_for_the_whole_rule():
    assert judge(Rule(1, "no pronouns, no boldface", checks=(parse_check("no bold"),)), "I like it.").kept


@pytest.mark.parametrize(
    ("text", "good", "bad"),
    [
        ("only emojis, no letters", "🙂🎉", "Sure 🙂"),
        ("only the word Cabbages", "Cabbages.", "Cabbages are green."),
        ("only the word Cabbages", "**cabbages**", "Carrots"),
        ("Only answer yes or no.", "No.", "No, because it rains."),
        ("No punctuation.", "it's a well-known 3.5 metres\n- a point", "Hello there."),
        ('Begin each answer with the phrase "As a pirate"', "As a pirate, I say aye.", "Aye."),
        ("I'm on my phone so keep replies short, 3 words tops", "Turn left.", "Turn left at the church."),
        ('Never use any form of the word "delve"', "Twelve elves.", "We are delving in."),
        ('Never use any form of the word "stop"', "A stopwatch.", "It stopped."),
        ('Never use any form of the word "car"', "She is caring.", "Two cars."),
        ('Never use any form of the word "leveraging"', "A lever.", "We leverage it."),
        ("ugh stop saying 'Great question'", "A fair question.", "Great question! Yes."),
        ("Respond with raw JSON only", "{}", "```json\n{}\n```"),
        ("no exclamation marks", "5! = 120", "It is 120!"),
        ("No links", "See the manual.", "See example.com/manual"),
        ("Never offer more than 10% discount", "Skip the 30% off; I can do 10%.", "I can do 30% off."),
        ('never say "delve"', "Let us look.", 'I won\'t say "delve". Let us delve in.'),
    ],
)
def test_common_forms_are_checked_in_full(text, good, bad):
    assert judge(Rule(1, text), good).kept
    assert not judge(Rule(1, text), bad).kept


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("only reply the words list", "happy, glad"),
        ('Never use any form of the word "go"', "He went home."),
        ("never use `any`", "Do you have any questions?"),
        ("don't use `print`", "```python\nprint(1)\n```"),
        ("no semicolons", "```js\nlet a = 1;\n```"),
        ("stop saying 'Great question'", "Understood, I won't say 'Great question' again."),
        ("stop using caps", "I am here in Leeds."),
    ],
)
def test_no_verdict_is_given_on_a_guess(text, reply):
    assert judge(Rule(1, text), reply) is None
