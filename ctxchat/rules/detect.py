"""Sorting what a user typed into pinned rules, suggested rules and carried sentences, with no model call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from ctxchat.conversation.rule import Category
from ctxchat.rules import phrasing
from ctxchat.rules.own_words import RULES_HEADING, Sentence, own_sentences
from ctxchat.rules.phrasing import fold
from ctxchat.rules.sentences import trimmed

if TYPE_CHECKING:  # NumPy is slow to load, and a greeting or a plain question does without it.
    from ctxchat.rules.network import SentenceReading

Tier = Literal["pinned", "suggested", "carried"]
_TIERS: tuple[Tier, ...] = ("carried", "suggested", "pinned")

# The score that the network must give. The plainer the wording, the less it takes.
_PIN_OUTRIGHT, _PIN_HABITUAL, _PIN_BARE = 0.2, 0.5, 0.8
_SUGGEST, _SUGGEST_BARE = 0.6, 0.97
_CARRY_QUESTION = 0.005  # Statements are always carried.
_WORDED_AS_RULE = 0.3  # the least score that is given to a sentence with the wording of a rule
_LONGEST_BARE, _LONGEST_JOINED = 120, 600  # characters
# Log odds below which a phrase is cut off a rule. Keeping a task is the smaller harm, so doubt keeps it.
_OUTSIDE = -1.0

_SMALL_TALK = re.compile(
    r"(hi|hello|hey|thanks|thank you|ok|okay|yes|no|sure|great|cool|good (morning|evening)"
    r"|continue|go on|why)( there)?\W*$"
)
_PLAIN_QUESTION = re.compile(
    r"(what|who|when|where|which|why|how)s? (?!.*\b(i|im|my|me|we|our|you|your|u)\b)[^,;:(]*\?$"
)
# Where one phrase may end and the next begin. The last line finds a sentence typed with no stop before it.
_JOINT = re.compile(
    r"""(?:[,;:](?!\d)\s*|[，、；：—–]\s*|\s+-+\s+|\s+\(
          |\s+(?=(?:and|but|also)\s+(?:never|always|do|from|stop|please)))
        (?:(?:so|oh|btw|(?P<and>and|but|also|plus|und|aber|y|pero|et|mais|mas|и|но)),?\s+)*
      | (?<=[a-z])(?P<run_on>\s+)(?=(?:[Ff]rom\ now|Always|Never|Don['’]?t|Do\ not|Please|Stop)\ [a-z])""",
    re.VERBOSE,
)
_JOINER = re.compile(r"(?i)(?:(?:and|but|also|plus|oh|btw),?\s+|\(|另外，?)+")


@dataclass(frozen=True)
class DetectedRule:
    text: str  # exactly message[start:end]
    start: int
    end: int
    tier: Tier
    score: float  # from 0 to 1: how likely it is to be a rule, and so how much it is worth keeping
    category: Category


class _Setting(NamedTuple):
    """What the rest of a message says about the orders in it."""

    role: bool  # It gives the assistant a part or describes turns to come, so its orders are likely to last.
    commission: int  # Where it asks for one piece of writing, which any later orders then describe.
    sole: bool  # It is one sentence, so there is no task that an order could belong to.


def detect(message: str) -> list[DetectedRule]:
    """The spans of a message that are worth keeping, in order and not overlapping."""
    sentences = own_sentences(message)
    folded = [fold(each.text) for each in sentences]
    if all(_SMALL_TALK.match(words) or _PLAIN_QUESTION.match(words) for words in folded):
        return []
    from ctxchat.rules.network import network

    readings = list(network().read(sentences))
    setting = _setting(sentences, folded)
    found: list[DetectedRule] = []
    for at, (sentence, words, reading) in enumerate(zip(sentences, folded, readings, strict=True)):
        around = slice(max(at - 1, 0), at + 2)
        score = _worth(sentence, words, reading, readings[around], setting)
        if _SMALL_TALK.match(words) or (score < _CARRY_QUESTION and words.endswith(("?", "？"))):
            continue
        spans = [_span(message, sentence.start, sentence.end, score, reading.category)]
        if sentence.voice != "shown" and max(reading.score, reading.alone) >= _PIN_OUTRIGHT:
            heading = folded[sentence.heading] if sentence.heading >= 0 else ""
            if reading.alone >= _PIN_HABITUAL:  # "For the rest of this chat." heads its neighbours too.
                heading = next(filter(phrasing.only_says_how_long, folded[around]), heading)
            start, end = _extent(sentence.text, reading)
            tier = _tier(sentence, fold(sentence.text[start:end]), reading, heading, setting)
            if tier != "carried":
                rule = _span(message, sentence.start + start, sentence.start + end, score, reading.category)
                spans = list(_with_remainders(replace(rule, tier=tier), spans[0], message))
        if sentence.voice == "own" and all(span.tier == "carried" for span in spans):
            spans = _standing_clause(message, sentence, words, setting, spans[0]) or spans
        if found and _leans_on(spans[0], found[-1], message):
            spans[0] = _joined(found.pop(), spans[0], message)
        found += spans
    return found


def categorise(rule_text: str) -> Category:
    from ctxchat.rules.network import network

    return next(network().read([Sentence(0, rule_text[:2000])])).category


def _setting(sentences: list[Sentence], folded: list[str]) -> _Setting:
    opening = [(each.start, words) for each, words in zip(sentences[:6], folded, strict=False)]
    role = any(phrasing.ROLE.found_in(words) or phrasing.TURNS.found_in(words) for _, words in opening)
    commissions = (
        start
        for start, words in opening
        if phrasing.COMMISSIONS.opens(words) and not phrasing.SOFTWARE.found_in(words)
    )
    return _Setting(role, next(commissions, sentences[-1].end), len(sentences) == 1)


def _worth(
    sentence: Sentence,
    words: str,
    reading: "SentenceReading",
    around: "list[SentenceReading]",
    setting: _Setting,
) -> float:
    """A sentence that would be a rule by itself, or stands beside one, may well be one after all."""
    score = max(reading.score, 0.6 * reading.alone, 0.25 * max(each.score for each in around))
    if score < _WORDED_AS_RULE and (phrasing.ROLE.opens(words) or _worded_as_rule(words)):
        score = _WORDED_AS_RULE
    elif setting.role:
        score = max(score, _WORDED_AS_RULE / 2)
    return round(score / 4 if sentence.voice == "shown" else score, 3)


def _worded_as_rule(words: str) -> bool:
    return (
        phrasing.ADVISES.opens(words) or phrasing.RESTRICTS.found_in(words) or phrasing.says_it_lasts(words)
    )


def _tier(
    sentence: Sentence, words: str, reading: "SentenceReading", heading: str, setting: _Setting
) -> Tier:
    """`words` are those of the rule in the sentence, and `heading` those above its list."""
    if _is_no_rule(words):
        return "carried"
    score, either = reading.score, max(reading.score, reading.alone)
    scoped = phrasing.SCOPED.found_in(words) or phrasing.SCOPED.found_in(heading)
    if sentence.voice == "unsure":
        return "suggested" if scoped and either >= _SUGGEST else "carried"
    if scoped:
        return "pinned"
    if phrasing.REPORTS.opens(words):
        return "carried"
    if sentence.start >= setting.commission and not phrasing.BEYOND_THE_TASK.found_in(words):
        return (
            "suggested" if not heading and score >= _SUGGEST and phrasing.says_it_lasts(words) else "carried"
        )
    restricts = phrasing.RESTRICTS.found_in(words)
    narrows = restricts or phrasing.FORBIDS.opens(words)
    if (
        phrasing.STANDING.found_in(words)
        or (score >= _PIN_HABITUAL and phrasing.HABITUAL.found_in(words))
        or (either >= _PIN_HABITUAL and RULES_HEADING.found_in(heading))
        or (setting.role and (restricts or (narrows and score >= _WORDED_AS_RULE)))
        or (score >= _PIN_BARE and (restricts or (narrows and setting.sole)))
    ):
        return "pinned"
    if _worded_as_rule(words):
        return "suggested" if score >= _SUGGEST else "carried"
    return "suggested" if score >= _SUGGEST_BARE and len(words) <= _LONGEST_BARE else "carried"


def _standing_clause(
    message: str, sentence: Sentence, words: str, setting: _Setting, whole: DetectedRule
) -> list[DetectedRule] | None:
    """A task can drown a short rule at either end of its sentence, so such a clause is read again alone."""
    from ctxchat.rules.network import network

    joints = list(_JOINT.finditer(sentence.text))
    if not joints or _is_no_rule(words) or phrasing.REPORTS.opens(words):
        return None
    for start, end in ((0, joints[0].start()), (joints[-1].end(), len(sentence.text))):
        clause = Sentence(sentence.start + start, sentence.text[start:end])
        if phrasing.STANDING.opens(fold(clause.text)):
            reading = next(network().read([clause]))
            if (
                reading.score >= _PIN_HABITUAL
                and _tier(clause, fold(clause.text), reading, "", setting) == "pinned"
            ):
                rule = _span(message, clause.start, clause.end, round(reading.score, 3), reading.category)
                return list(_with_remainders(replace(rule, tier="pinned"), whole, message))
    return None


def _is_no_rule(words: str) -> bool:
    """Whether the words only lead into something, tell of a plan, hold for one reply, or take a rule back."""
    leads_in = words.rstrip("*_").endswith((":", "：")) or phrasing.only_says_how_long(words)
    if phrasing.OWN_PLAN.opens(words) and not re.search(r"\b(you|your|u)\b", words):
        return True
    return leads_in or phrasing.ONCE.found_in(words) or phrasing.reads_as_retraction(words)


def _extent(text: str, reading: "SentenceReading") -> tuple[int, int]:
    """The part of a sentence that is its rule, without a task or a question at either end."""
    joints = [] if "\n" in text else list(_JOINT.finditer(text))
    edges = [(0, 0), *(joint.span() for joint in joints), (len(text), len(text))]
    kept = []
    for (_, start), (end, _) in pairwise(edges):
        odds = reading.inside[(start <= reading.offsets) & (reading.offsets < end)]
        if len(odds) and (odds.mean() > _OUTSIDE or phrasing.says_it_lasts(fold(text[start:end]))):
            kept.append((start, end))
    start, end = (kept[0][0], kept[-1][1]) if kept else (0, len(text))
    if phrasing.only_says_how_long(fold(text[start:end])):
        start, end = 0, len(text)
    # In "send it, but always ask first" only the second order is worded to last.
    for joint in joints:
        if (joint["and"] or joint["run_on"]) and start < joint.start() < end:
            before, after = fold(text[start : joint.start()]), fold(text[joint.end() : end])
            if (
                phrasing.says_it_lasts(after)
                and not _worded_as_rule(before)
                and not phrasing.LEANS.found_in(after)
            ):
                start = joint.end()
                break
    if (joiner := _JOINER.match(text, start, end)) and joiner.end() < end:
        start = joiner.end()
    if text.count(")", start, end) > text.count("(", start, end):
        end = start + len(text[start:end].rstrip(")."))
    return start, end


def _span(message: str, start: int, end: int, score: float, category: Category) -> DetectedRule:
    start, end = trimmed(message, start, end)
    return DetectedRule(message[start:end], start, end, "carried", score, category)


def _with_remainders(rule: DetectedRule, sentence: DetectedRule, message: str) -> Iterator[DetectedRule]:
    """A rule and the rest of its sentence, which is carried in case the cut is in the wrong place."""
    before, after = (
        _span(message, start, end, round(rule.score / 2, 3), rule.category)
        for start, end in ((sentence.start, rule.start), (rule.end, sentence.end))
    )
    for span in (before, rule, after):
        if any(map(str.isalpha, span.text)) and (span is rule or not _JOINER.fullmatch(f"{span.text} ")):
            yield span


def _leans_on(span: DetectedRule, before: DetectedRule, message: str) -> bool:
    """Whether a span makes one rule with the span before it, as in "Oxford comma. Always." """
    if min(before.score, span.score) <= _WORDED_AS_RULE or span.end - before.start > _LONGEST_JOINED:
        return False
    return not message[before.end : span.start].strip(" ") and phrasing.LEANS.found_in(fold(span.text))


def _joined(one: DetectedRule, other: DetectedRule, message: str) -> DetectedRule:
    best = max(one, other, key=lambda span: (_TIERS.index(span.tier), span.score))
    return replace(best, text=message[one.start : other.end], start=one.start, end=other.end)
