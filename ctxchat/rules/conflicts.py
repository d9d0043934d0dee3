"""Noticing that the user has changed their mind: a rule taken back, narrowed or contradicted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from ctxchat.conversation.rule import Rule
from ctxchat.rules import phrasing
from ctxchat.rules.detect import DetectedRule
from ctxchat.rules.own_words import own_sentences
from ctxchat.rules.phrasing import CANCELS, NEGATION, PERMITS, RELEASES, UNSPACED, Phrases, fold
from ctxchat.rules.quoted import HIDDEN

_LONGEST = 600  # characters of a rule that are compared
_SAME_SUBJECT = 0.6  # the similarity from which two words are taken for one
_LIKELY = 0.5  # the score from which a sentence is compared with older rules

# Words that say how a rule is put, and not what it is about.
_GRAMMAR = Phrases(r"""
    an?; the; to; of; in; on; at; as; for; with; about; and; or; but; so; that; this; those; these; it; its
    them; is; are; be(ing)?; do(es)?; i; im; am; me; my; we; you; u; your; what; all; any(thing)?
    every(thing)?; each; some; only; just; always; ever; more; too; very; really; please; pls; ok(ay)?; fine
    btw; eh; oh; well; then; though; like; one
    (use|add|keep|give|make|write|say|talk|speak|answer|respond|include|suggest|mention)s?; want; need; have
    get; go(?= \w); (us|add|keep|giv|mak|writ|say|talk|speak|answer|reply|respond|includ|suggest|mention)ing
    repl(y|ies); responses?; said; told; asked; earlier; previous; last; whole; things?; stuff; rules?
    instructions?; constraints?; requirements?; restrictions?; bans?; request; preference; forget; ignore
    disregard; scratch; scrap; cancel; drop; lift(ing)?; ditch; before; after; first; revoke; unpin; undo
    mind; take; can; may; from; should; must; d(as|ie|er|en); mit; benutzen?; verwenden?; lo; de; las?; el
    los; us(ar|es?|a); des?; les?; sur; n?utiliser?; a; regel; reg[lr][ae]; что; я; про; использ\w+
    говорил\w?; [用了的要关于を]; 使[っわ]?; よ
""")
# Words that name the same subject, though their vectors lie apart.
_LENGTH = Phrases(r"""
    short(er|ly)?; brief(ly)?; brevity; concise(ly)?; terse; long(er)?; length
    (word|length|sentence) (limit|cap|count)
    (under |max |at most )?(\d+|one|two|three|five)[ -](words?|sentences?|lines?|paragraphs?); kurz\w*
""")
# Words that limit a retraction to some cases, or put it in doubt.
_HEDGES = Phrases(
    "maybe; perhaps; sometimes; a (little|few|bit); not sure; i guess; for now; if; when; unless; except"
)
# These insist on a rule, complain that it was not kept, or report another's words.
_DENIES = Phrases(r"""
    (dont|do not|never) (ever )?(forget|ignore|drop|stop|quit); (he|she|they|my \w+) (says?|said)
    ^(why|how come); (?<!can )(?<!could )(?<!would )(?<!will )(you|u) (always |just |still )?(forget|ignore)
""")
_DROPS_A_TOPIC = Phrases(r"(forget|never ?mind) about(?! .*\b(said|rules?|instructions?|limit|ban)\b)")
_TAKES_THAT_BACK = re.compile(r"((scratch|scrap|forget|ignore|undo|cancel) that|never ?mind( that)?)\W*")
# A reply can follow only one of each group.
_RIVALS = (
    (
        "short|brief|concise|terse",
        "(long|detailed|thorough)(?=(,| and)? (\\w+ )?(answers|replies|responses))|verbose",
    ),
    ("formal", "casual|informal"),
    ("metric", "imperial"),
    ("celsius", "fahrenheit"),
    ("tabs", "spaces"),
    ("british|uk", "american"),
    ("json", "yaml", "xml", "prose"),
    ("bullets?( points?)?", "prose"),
    ("euros?", "dollars?", "pounds"),
    ("npm", "pnpm", "yarn", "bun"),
)
# Every rule that asks for consent has one of these, so they do not tell such rules apart.
_CONSENT = frozenset({"ask", "asking", "check", "checking", "confirm"})
_NAME = re.compile(r"\b(?:call me|address me as|refer to me as|my name is) (\w+)")


@dataclass(frozen=True)
class Changes:
    """What a message does to the active rules. Each list has the best match first."""

    retracted: tuple[Rule, ...]  # plainly taken back
    unclear: tuple[Rule, ...]  # perhaps taken back, or only for some cases
    words: dict[int, str]  # the sentence that does so, by the rule's id
    detected: tuple[DetectedRule, ...]  # the message's spans, with those that only end a rule now carried


class _Stance(NamedTuple):
    wanted: frozenset[str]
    banned: frozenset[str]


class _Match(NamedTuple):
    strength: float
    rule: Rule
    plain: bool


def may_retract(message: str) -> bool:
    folded = (fold(sentence.text) for sentence in own_sentences(message))
    return any(kind.found_in(words) for words in folded for kind in (CANCELS, RELEASES, PERMITS))


def changes_of_mind(
    message: str, detected: Sequence[DetectedRule], rules: Sequence[Rule], previous: int = 0
) -> Changes:
    """`detected` is what `detect` gave for the message. `rules` are from before it, oldest first.

    `previous` is the number of the user's message before it, which "scratch that" may mean.
    """
    active = [rule for rule in rules if rule.active]
    matches: list[_Match] = []
    spans = list(detected)
    said: dict[int, str] = {}
    for sentence in own_sentences(message) if active else ():
        words = fold(message[sentence.start : sentence.end])
        if sentence.voice != "own":
            continue
        if _TAKES_THAT_BACK.fullmatch(phrasing.unpadded(words)):
            found = [_Match(0.5, rule, False) for rule in active if rule.source == previous]
        else:
            found = _retractions(fold(sentence.text), words, active)
        if found:
            matches += found
            said |= {match.rule.id: message[sentence.start : sentence.end] for match in found}
            spans = [
                _demoted(span) if sentence.start <= span.start < sentence.end else span for span in spans
            ]
    matches.sort(key=lambda match: -match.strength)
    retracted = tuple(dict.fromkeys(match.rule for match in matches if match.plain))
    unclear = tuple(dict.fromkeys(match.rule for match in matches if match.rule not in retracted))
    return Changes(retracted, unclear, said, tuple(spans))


def _demoted(span: DetectedRule) -> DetectedRule:
    """Words that end a rule are worth carrying, but are a rule only if they also put one in its place."""
    words = fold(span.text)
    replaces = phrasing.SCOPED.found_in(words) or re.search(
        r"\b(instead|and (use|write|answer|give))\b", words
    )
    if replaces and not PERMITS.found_in(words):
        return span
    return replace(span, tier="carried", score=max(span.score, _LIKELY))


def _retractions(own: str, words: str, rules: list[Rule]) -> list[_Match]:
    """The rules that a sentence takes back. `own` is the sentence with its quotations hidden."""
    if _DENIES.found_in(own) or (own.endswith(("?", "？")) and not re.match(r"(can|could) (you|we)\b", own)):
        return []
    kind = next((kind for kind in (CANCELS, RELEASES, PERMITS) if kind.found_in(own)), None)
    if not kind:
        return []
    # "I'm at my desk, so tables are fine" is about its second part.
    clause = next(
        (part for part in re.split(r"[,;:] | - | so | because ", words) if kind.found_in(part)), words
    )
    subjects = _subjects(clause if kind is CANCELS else kind.pattern.sub(" ", clause), CANCELS)
    if (
        kind is CANCELS
        and (pointed := _pointed_at(clause, subjects, rules)) is not None
        and HIDDEN not in own
    ):
        return pointed or _named(_subjects(words, CANCELS), kind, words, rules)
    return _named(subjects, kind, words, rules)


def _pointed_at(clause: str, subjects: frozenset[str], rules: list[Rule]) -> list[_Match] | None:
    """The rules meant by "rule 2", "all the rules" or "that rule". None if the clause names a subject."""
    if numbers := re.search(r"\brules? #?(\d[\d, and#]*)", clause):
        return [_Match(1, rule, True) for rule in rules if str(rule.id) in re.findall(r"\d+", numbers[1])]
    if subjects:
        return None
    if re.search(r"\b(all|everything)\b|rules|instructions", clause):
        return [_Match(0.5, rule, "rules" in clause) for rule in rules]
    if re.search(r"\b(rule|instruction|said|told)\b", clause):
        return [_Match(0.5, rules[-1], "rule" in clause)]
    return []


def _named(subjects: frozenset[str], kind: Phrases, words: str, rules: list[Rule]) -> list[_Match]:
    """The rules that share most with the subjects of a retraction. Several that tie are all in doubt."""
    hedged = _HEDGES.found_in(words) or phrasing.ONCE.found_in(words)
    reverses = phrasing.REVERSES.found_in(words) or CANCELS.found_in(words)
    matches = []
    for rule in rules:
        stance = _stance(rule.text)
        # "You may use emoji" ends a rule that forbade them, and "stop using emoji" one that asked for them.
        about = {CANCELS: stance.wanted | stance.banned, RELEASES: stance.wanted}.get(kind)
        about = stance.banned | stance.wanted & {"length"} if about is None else about
        named = subjects
        if (
            kind is PERMITS
            and (ruled := _languages(stance.wanted))
            and (other := _languages(subjects) - ruled)
        ):
            about, named = ruled, subjects - other | ruled  # "Go back to English" ends a rule for French.
        shared = {word for word in named if _is_among(word, about)}
        if not shared - _CONSENT and (not shared or shared != named):
            continue
        said, covered = len(shared) / len(named), sum(_is_among(word, named) for word in about) / len(about)
        narrowed = (
            said < 1 and re.search(r"\b(in|for|on|inside|during|with) \w", words) and kind is not CANCELS
        )
        # "Forget about the short story" shares a word with "keep it short", and is about something else.
        if kind is CANCELS and said <= 0.5 and _DROPS_A_TOPIC.found_in(words):
            continue
        if kind is CANCELS and said >= 0.5:
            plain = said > 0.5 or covered >= 0.5
        elif said == 1:
            plain = reverses or kind is RELEASES
        elif (narrowed or hedged or reverses) and (covered >= 0.5 or said > 0.5):
            plain = reverses and not narrowed and said > 0.5
        else:
            continue
        matches.append(_Match(said + covered / 2, rule, plain and not hedged and not shared <= _CONSENT))
    best = max((match.strength for match in matches), default=0)
    close = [match for match in matches if match.strength >= best - 0.2]
    return close if len(close) < 2 else [match._replace(plain=False) for match in close]


def contradicted(rule_text: str, rules: Sequence[Rule]) -> list[Rule]:
    """The active rules that cannot hold together with a new one, or that it plainly replaces."""
    return [rule for rule in rules if rule.active and _clash(rule_text[:_LONGEST], rule.text[:_LONGEST])]


def _clash(new: str, old: str) -> bool:
    from ctxchat.rules.checks.wording.derive import clash, derive

    if any(clash(one, other) for one in derive(new) for other in derive(old)):
        return True
    names = [_NAME.search(fold(text)) for text in (new, old) if not _stance(text).banned]
    if len(names) == 2 and names[0] and names[1]:
        return names[0][1] != names[1][1]
    if _HEDGES.found_in(fold(new)) != _HEDGES.found_in(fold(old)):  # One is an exception to the other.
        return False
    first, second = _stance(new), _stance(old)
    if any(one.banned and one.banned == other.wanted for one, other in ((first, second), (second, first))):
        return True
    for group in _RIVALS:
        (here, new_rest), (there, old_rest) = _choice(group, new), _choice(group, old)
        # What is left says where each applies: "tabs in Go" and "spaces in Python" can both hold.
        if here and there and not here & there and (new_rest == old_rest or new_rest & old_rest):
            return True
    return False


def _choice(group: tuple[str, ...], text: str) -> tuple[set[str], frozenset[str]]:
    """Which of the rivals a rule asks for, and its other subjects."""
    wanted = " ".join(part for part, against in _parts(text) if not against)
    chosen = {rival for rival in group if re.search(rf"\b({rival})\b", wanted)}
    return chosen, _subjects(re.sub(rf"\b({'|'.join(group)})\b", " ", wanted)) if chosen else frozenset()


def _parts(text: str) -> Iterator[tuple[str, bool]]:
    """The parts of a rule, and whether each is forbidden. A negation reaches to the next stop."""
    for part in re.split(
        r"[.;:!] |, (?=(?:and|but|so|use|just|they|it|i|always)\b)| but ", fold(text[:_LONGEST])
    ):
        negation = NEGATION.pattern.search(part)
        # Japanese puts the negation last, and "never exceed 50 words" asks for a length.
        at = len(part) if not negation else 0 if not _subjects(part[negation.end() :]) else negation.start()
        yield part[:at], False
        yield part[at:], True


@lru_cache(maxsize=2048)
def _stance(text: str) -> _Stance:
    parts = list(_parts(text))
    wanted, banned = (
        _subjects(" ".join(part for part, against in parts if against is side)) for side in (False, True)
    )
    return _Stance(wanted, banned)


def _subjects(folded: str, *dropped: Phrases) -> frozenset[str]:
    """The words that say what a text is about."""
    text = re.sub(r"no longer \w+|changed my mind", " ", folded) if dropped else folded
    text = _LENGTH.pattern.sub(" length ", text.replace("no longer", " "))
    for phrases in (phrasing.SCOPED, phrasing.ONCE, phrasing.REVERSES, _HEDGES, NEGATION, _GRAMMAR):
        text = phrases.pattern.sub(" ", text)
    words = re.findall(rf"[{UNSPACED}]+|[^\W\d_{UNSPACED}]{{2,}}", text)
    return frozenset(re.sub(r"(?<=\w\w\w)(?<!s)s$", "", word) for word in words)


def _languages(subjects: frozenset[str]) -> frozenset[str]:
    from ctxchat.rules.checks.language_names import CODES

    return subjects.intersection(CODES)


def _is_among(word: str, others: frozenset[str]) -> bool:
    from ctxchat.rules.vectors import similarity

    if word in others or _languages(frozenset({word})):  # The names of all languages have like vectors.
        return word in others
    return any(
        word[:5] in (other[:5], other[1:6]) or similarity(word, other) >= _SAME_SUBJECT for other in others
    )
