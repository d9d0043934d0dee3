"""Where things were said in a chat, and which of them a question in other words is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

from ctxchat.context import carried
from ctxchat.context.assemble import lead_blocks
from ctxchat.conversation.events import NoteChanged, RuleChanged, SetupChanged
from ctxchat.conversation.rule import Rule
from ctxchat.rules.checks import checks_of
from ctxchat.rules.sentences import sentences
from ctxchat.rules.words import telling_words
from ctxchat.store.reader import Reader
from ctxchat.text import squeezed

NEAR = 0.38  # the score from which a sentence is taken for the one meant
_AS_GOOD = 0.08  # Another sentence this close to the best is offered too.
_RULE_BONUS, _QUESTION_PENALTY = 0.2, 0.1
_MOST_WEIGHED = 40  # messages that are read for rules, once their words have made them the nearest
_AROUND = 600  # characters
# These words are about asking why, and not about the thing asked after.
_ASKING = frozenset(
    """
    forget forgot forgotten ignore ignored ignoring remember happened rule rules instruction instructions said
    say saying tell told asked ask suggest suggesting suggested recommend recommended stop stopped
    """.split()  # noqa: SIM905
)
# A limit or a language is asked after in words that its rule does not have.
_SUBJECTS = {"max-": "long length limit", "min-": "short length", "language": "language speaking"}
# So is a name or a sum of money.
_FACTS = {"name": re.compile(r"(?i)\b(call|address) me\b"), "budget price": re.compile(r"[$€£]\s?\d")}
_PLACES = {"system": "the system prompt", "project": "the project's instructions", "library": "the library"}


@dataclass(frozen=True)
class Statement:
    """Where something was said: by a role in a message, or in a pin, a note or the system prompt."""

    where: str
    sentence: str
    message: int | None = None
    turn: int | None = None


class Version(NamedTuple):
    """A text outside the transcript, from this event until the next version in the same place."""

    event: int
    where: str
    text: str


def versions(session: Reader, event: int) -> Iterator[Version]:
    """The pins, notes, system prompts and project files as they have been on the way to an event."""
    leads, held = session.leads_to(event), dict[str, str]()
    for at, change in session.changes():
        texts: dict[str, str] = {}
        match change:
            case SetupChanged(setup):
                blocks = {block.kind: block.text for block in lead_blocks(setup)}
                texts = {where: blocks.get(kind, "") for kind, where in _PLACES.items()}  # type: ignore[call-overload]
            case NoteChanged(id, text):
                texts = {f"note {id}": text}
            case RuleChanged(rule) if not rule.is_detected:
                texts = {f"rule {rule.id}": rule.text}
        for where, text in texts.items():
            if held.get(where, "") != text and leads(at):
                held[where] = text
                yield Version(at, where, text)


def spelling(phrase: str) -> str:
    """A pattern for a phrase in any case and spacing."""
    return "(?i:{})".format(r"\s*".join(map(re.escape, phrase.split())))


def sentence_with(text: str, phrase: str) -> str:
    """The sentence of a text that holds a phrase. Where several do, one that is no question is preferred."""
    found = []
    for hit in re.finditer(spelling(phrase), text):
        offset = max(0, hit.start() - _AROUND)
        near = text[offset : hit.end() + _AROUND]
        spans = [
            span
            for span in sentences(near)
            if span[0] < hit.end() - offset and span[1] > hit.start() - offset
        ]
        found.append(" ".join(near[spans[0][0] : spans[-1][1]].split()))
        if not is_question(found[-1]) or len(found) > 20:
            break
    return found[-1] if found else phrase


def is_question(sentence: str) -> bool:
    """Whether a sentence only asks. "Could you call me Sam from now on?" does more."""
    asks = sentence.rstrip("\"'”) ").endswith(("?", "？")) or re.match(r"(?i)(why|what)\b[^.!]*$", sentence)
    return bool(asks) and not rules_in(sentence)


def rules_in(sentence: str) -> list[str]:
    return [span.text for span in carried.read(sentence) if span.tier != "carried"]


def names_nothing(question: str) -> bool:
    """Whether a question has no subject, as "why did you ignore me?" has none."""
    return not telling_words(question, _ASKING)


def ranked(session: Reader, question: str, event: int) -> list[tuple[float, Statement]]:
    """What the user has said or set up that is nearest to a question, best first."""
    from ctxchat.rules.likeness import Likeness

    likeness = Likeness(telling_words(question, _ASKING) or telling_words(question))
    rules = {
        squeezed(rule.text): rule for rule in session.state_at(event).rules if rule.status != "dismissed"
    }

    def nearness(text: str) -> float:
        return max((likeness.of(text[start:end]) for start, end in sentences(text)), default=0.0)

    texts = nlargest(_MOST_WEIGHED, _texts(session, event), key=lambda whole: nearness(whole.sentence))
    texts += [Statement(f"rule {rule.id}", rule.text) for rule in rules.values()]
    scored: dict[str, tuple[float, Statement]] = {}
    for whole in texts:
        for text, worth in _parts(whole.sentence):
            rule = rules.get(words := squeezed(text))
            near = likeness.of(text)
            subject = _checked_subject(rule or Rule(0, text)) if rule or worth >= 0.5 else ""
            subject += "".join(f" {words}" for words, pattern in _FACTS.items() if pattern.search(text))
            near = max(near, likeness.of(subject) * 0.7)
            score = near + _RULE_BONUS * (1.0 if rule else worth) - _QUESTION_PENALTY * (worth < 0)
            if near and words not in scored:
                scored[words] = (
                    score,
                    Statement(whole.where, " ".join(text.split()), whole.message, whole.turn),
                )
    # A later question that shares the words is seldom the thing forgotten.
    return sorted(
        scored.values(), key=lambda pair: (pair[0] < NEAR or is_question(pair[1].sentence), -pair[0])
    )


def rivals(scored: list[tuple[float, Statement]]) -> list[Statement]:
    """The other sentences that fit about as well as the best."""
    least = max(NEAR, scored[0][0] - _AS_GOOD)
    return [
        statement
        for score, statement in scored[1:4]
        if score >= least and not is_question(statement.sentence)
    ]


def _texts(session: Reader, event: int) -> Iterator[Statement]:
    leads, turn = session.leads_to(event), 0
    for key, message in session.every_message():
        if message.role == "user" and leads(key - session.base):
            turn += 1
            yield Statement("user", message.own_text, message.number, turn)
    yield from (Statement(version.where, version.text) for version in versions(session, event))


def _parts(text: str) -> Iterator[tuple[str, float]]:
    """A text in the pieces that would cross a cut, with their scores. Plain questions score just under 0."""
    spans, at = carried.read(text), 0
    yield from ((span.text, span.score) for span in spans)
    for start, end in sentences(text):
        while at < len(spans) and spans[at].end <= start:
            at += 1
        if at == len(spans) or spans[at].start >= end:
            yield text[start:end], -0.01


def _checked_subject(rule: Rule) -> str:
    kinds = [check.kind for check in checks_of(rule)]
    return " ".join(
        words for start, words in _SUBJECTS.items() if any(kind.startswith(start) for kind in kinds)
    )
