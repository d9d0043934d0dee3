"""Taking a rule back, narrowing it, and contradicting it."""

import pytest

from ctxchat.conversation.rule import Rule
from ctxchat.rules.conflicts import changes_of_mind, contradicted
from ctxchat.rules.detect import detect

OTHER = Rule(2, "Cite your sources.")


def changes(message, rules):
    return changes_of_mind(message, detect(message), rules)


def lifted(message, rules):
    return list(changes(message, rules).retracted)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Never use emoji.", "You can use emoji again."),
        ("Never use emoji.", "emojis are fine now"),
        ("Keep it short.", "forget what I said about keeping it short"),
        ("Be concise.", "Ignore my rule about length."),
        ("From now on, no seafood.", "Thanks. Never mind about the seafood. Where next?"),
        ('Never say "delve".', 'You can say "delve" again.'),
        ("Always answer in French.", "Stop answering in French."),
        ("Always answer in French.", "ok you can go back to english"),
        ("Always answer in French.", "ok back to English please"),
        ("Never suggest meat.", "I eat meat again"),
        ("Keep answers under 50 words.", "Forget the word limit."),
        ("No bullet points.", "ignore what i said about bullet points"),
        ("Never use tables.", "the no tables rule no longer applies"),
        ("I'm vegetarian.", "I'm no longer vegetarian."),
        ("Ask before deleting files.", "You don't need to ask before deleting any more."),
        ("Keine Emojis.", "Du darfst wieder Emojis benutzen."),
        ("No uses emojis.", "Ya puedes usar emojis."),
        ("N'utilise pas d'emojis.", "Tu peux à nouveau utiliser des emojis."),
        ("Não use emojis.", "Pode voltar a usar emojis."),
        ("Не используй эмодзи.", "Можешь снова использовать эмодзи."),
        ("不要用表情符号。", "现在可以用表情符号了。"),
        ("絵文字を使わないで。", "もう絵文字を使ってもいいよ。"),
    ],
)
def test_a_message_lifts_the_rule_that_it_names(text, message):
    assert lifted(message, [Rule(1, text), OTHER]) == [Rule(1, text)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Never use emoji.", "Stop using emoji!"),
        ("Never use emoji.", "Can I use emoji in a CV?"),
        ("Never use emoji.", "Don't forget the rule about emoji."),
        ("Never use emoji.", 'She wrote "you can use emoji again".'),
        ("Never use emoji.", "You can use tables again."),
        ("Never use emoji.", "Delete the firewall rule."),
        ("Always answer in French.", "Cancel my French lesson."),
        ("Always answer in English.", "You can go back to English."),
        ("No seafood.", "Forget it, what about Friday?"),
        ("From now on keep your answers short.", "forget about the short story, write a poem"),
        ("Never use emoji.", "why did you ignore what I said about emoji"),
        ("Never use emoji.", "you always forget what I said about emoji"),
        ("Never push to main.", "You can push to the feature branch."),
    ],
)
def test_a_near_miss_lifts_nothing(text, message):
    found = changes(message, [Rule(1, text), OTHER])
    assert found.retracted == found.unclear == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Never use emoji.", "actually emojis are fine in emails"),
        ("Never use emoji.", "You can use emoji when I do."),
        ("Never use emoji.", "You can use emoji just this once."),
        ("From now on, no seafood.", "maybe seafood is ok"),
        ("Always answer in French.", "Forget what I said."),
    ],
)
def test_a_narrowed_or_doubtful_retraction_is_unclear_and_is_carried(text, message):
    found = changes(message, [OTHER, Rule(3, text)])
    assert (found.retracted, found.unclear) == ((), (Rule(3, text),))
    assert [(span.tier, span.score >= 0.5) for span in found.detected] == [("carried", True)]


def test_only_the_rule_that_fits_best_is_retracted():
    rules = [Rule(1, "Keep the tone friendly."), Rule(2, "Keep it short."), Rule(3, "Keep code in one file.")]
    found = changes("forget what I said about keeping it short", rules)
    assert (found.retracted, found.unclear) == ((rules[1],), ())


def test_two_rules_that_fit_alike_are_both_unclear():
    rules = [Rule(1, "No emoji in titles."), Rule(2, "No emoji in commits.")]
    found = changes("Forget the emoji rule.", rules)
    assert (found.retracted, found.unclear) == ((), tuple(rules))


def test_a_new_statement_is_paired_with_the_rule_that_it_contradicts():
    rules = [Rule(1, "Always answer in French."), OTHER]
    *_, span = changes("What next? From now on answer in German.", rules).detected
    assert contradicted(span.text, rules) == rules[:1]


@pytest.mark.parametrize(
    ("message", "ids"),
    [("Scratch that rule.", [2]), ("Forget rule 1.", [1]), ("Forget all the rules.", [1, 2])],
)
def test_rules_are_lifted_by_place_by_number_or_all_at_once(message, ids):
    rules = [Rule(1, "No seafood."), OTHER, Rule(3, "No tables.", status="revoked")]
    assert [rule.id for rule in lifted(message, rules)] == ids
    assert all(span.tier == "carried" for span in detect(message))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always answer in French.", "From now on answer in German."),
        ("Antworte immer auf Deutsch.", "Always answer in English."),
        ("请一直用中文回答。", "以后用英文回答。"),
        ("Never use emoji.", "Use emoji in every reply."),
        ("Always use bullet points.", "No more bullet points."),
        ("Use tabs.", "Always use spaces."),
        ("Be brief.", "Give detailed answers."),
        ("Keep answers under 50 words.", "Keep answers under 200 words."),
        ("At most 50 words.", "Write at least 100 words."),
        ("Never give more than 20% off.", "Never give more than 10% off."),
        ("Call me Sam.", "Call me Alex."),
    ],
)
def test_a_new_rule_contradicts_an_active_one(old, new):
    assert contradicted(new, [Rule(1, old), OTHER, Rule(3, old, status="dismissed")]) == [Rule(1, old)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Never use emoji.", "No emoji."),
        ("Never use emoji.", "Never use tables."),
        ("Use tabs in Go.", "Use spaces in Python."),
        ("At most 100 words.", "At least 20 words."),
        ("Under 50 words.", "At most 3 sentences."),
        ("Answer in French.", "Write code comments in English."),
        ("Call me Sam.", "Always call me Sam."),
        ("Never use tables.", "When I ask for a comparison, use a table."),
    ],
)
def test_rules_that_can_hold_together_do_not_clash(old, new):
    assert contradicted(new, [Rule(1, old)]) == contradicted(old, [Rule(1, new)]) == []


@pytest.mark.parametrize(
    ("text", "message", "merely"),
    [
        ("Always answer in French.", "Stop answering in French.", True),
        ("Always use bullet points.", "please stop using bullet points", True),
        ("Never use emoji.", "Stop using emoji!", False),
        ("Always answer in French.", "Stop answering in French and use German.", False),
        ("Cite your sources.", "Stop answering in French.", False),
        ("Always answer in French.", "From now on, stop answering in French.", False),
    ],
)
def test_stopping_what_a_rule_asked_for_merely_lifts_it(text, message, merely):
    [span] = changes(message, [Rule(1, text)]).detected
    assert (span.tier == "carried") is merely


def test_scratch_that_puts_in_doubt_only_a_rule_of_the_message_before():
    rules = [Rule(1, "Never use emoji.", source=1), Rule(2, "No seafood.", source=3)]
    assert changes_of_mind("actually, scratch that", [], rules, previous=3).unclear == (rules[1],)
    assert changes_of_mind("actually, scratch that", [], rules, previous=5).unclear == ()
    assert changes_of_mind("Review this poem:\nI wait.\nNever mind.", [], rules, previous=3).unclear == ()


def test_a_word_shared_with_something_else_that_ends_takes_no_rule_back():
    assert lifted("I no longer need French lessons, cancel the class", [Rule(1, "Answer in French.")]) == []
