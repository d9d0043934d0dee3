"""Putting a rule back together where it was cut into clauses. Too much of it is better than too little."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from ctxchat.rules.clauses import Clause
from ctxchat.rules.cues import ABOUT_CHAT, LASTING, ORDERS, TASKS, words
from ctxchat.rules.lexicon import cues_of

if TYPE_CHECKING:
    from ctxchat.rules.network import Reading

_FRAGMENT = 3  # words, in a clause too short to stand alone
_SEQUEL = 7  # words, in a sentence that may lean on the one before
_TASK_AS_RULE = 0.4  # the score at which "give me code only" is taken as part of the rule after it
_GAP = 12  # characters, of a joining word and its marks
# The network's log odds from which a clause continues the one before. Two rules are best pinned apart.
_TWO_PINS, _PIN_AND_RULE, _PIN_AND_PART, _NO_PIN = 1.5, -0.5, -2.5, -3.5
_STANDS_ALONE = 0.7  # the score from which a sentence is likely a rule by itself
_PRONOUNS = frozenset({"it", "that", "them", "those", "these"})


@dataclass(frozen=True)
class Scored:
    clause: Clause
    confidence: float
    found: bool
    pinned: bool
    reading: "Reading | None"


def joined(scored: list[Scored | None], message: str) -> list[list[Scored]]:
    """The runs of clauses that each make one rule. None stands for a clause that no rule may take in."""
    runs: list[list[Scored]] = []
    for before, each in pairwise([None, *scored]):
        if before and each and _belong(before, each, message):
            runs[-1].append(each)
        elif each:
            runs.append([each])
    return [run for run in runs if any(each.found for each in run)]


def _belong(left: Scored, right: Scored, message: str) -> bool:
    if not (left.found or right.found) or "listed" in (left.clause.place, right.clause.place):
        return False
    gap = message[left.clause.end : right.clause.start]
    if len(gap) > _GAP or "\n" in gap:
        return False
    same_sentence = right.clause.sentence == left.clause.sentence
    if right.reading and right.reading.continues > _bar(left, right, same_sentence):
        return True
    if same_sentence:
        return _one_rule(left, right)
    return not gap.strip(" ") and _leans(left, right)


def _bar(left: Scored, right: Scored, same_sentence: bool) -> float:
    if not (left.pinned or right.pinned):
        return _NO_PIN
    if left.pinned and right.pinned and not same_sentence:
        return _TWO_PINS
    alone = not same_sentence and min(left.confidence, right.confidence) >= _STANDS_ALONE
    return _PIN_AND_RULE if alone else _PIN_AND_PART


def _one_rule(left: Scored, right: Scored) -> bool:
    """Whether two parts of a sentence are one rule. A pin takes in less, since it is obeyed and checked."""
    if left.clause.opening & {"rule", "note"} and not left.found:
        return False
    if left.found and right.found and left.pinned == right.pinned:
        return True
    rule, other = (left, right) if (left.pinned, left.found) > (right.pinned, right.found) else (right, left)
    if "question" in other.clause.cues:
        return False
    if other is right:
        return not (rule.pinned and _asks_for_one(other.clause))
    if other.clause.opening & (TASKS | {"chat", "act"}):
        return other.found and other.confidence >= _TASK_AS_RULE and not _asks_for_one(other.clause)
    follows = "so" in rule.clause.terms[0].cues
    return follows or other.found or not rule.pinned or len(words(other.clause.terms)) <= _FRAGMENT


def _asks_for_one(clause: Clause) -> bool:
    """Whether a clause is a request of its own: "give me a recipe", not "give me dnf commands"."""
    said = words(clause.terms)
    if clause.opening & {"wh", "aux", "canyou", "now", "present"}:
        return True
    counted = len(said) > 2 and cues_of(said[1:3]) & {"a", "the", "number", "this", "present", "piece"}
    return bool(clause.opening & TASKS and (counted or "piece" in clause.cues))


def _leans(left: Scored, right: Scored) -> bool:
    """Whether a sentence needs the one before it, as "Always." and "Quit using those." do."""
    said = words(right.clause.terms)
    if not 0 < len(said) <= _SEQUEL or left.clause.opening & TASKS:
        return False
    if all(term.cues & (LASTING | {"usually"}) for term in said):
        return True
    if left.found and right.found and said[-1].text == "instead":
        return True
    if "question" in right.clause.cues or not any(term.text.split()[-1] in _PRONOUNS for term in said[:3]):
        return False
    # After another rule, "keep it short" is about the reply. After a complaint it is the remedy.
    if left.clause.opening & {"you", "nag"} and left.clause.cues & (ABOUT_CHAT | {"nag", "again"}):
        return not said[0].cues or bool(said[0].cues & ORDERS)
    return bool(said[0].cues & ORDERS) and not (left.found or right.pinned)
