"""How likely each clause is to hold a rule. A linear scorer reads them all, and the network the open ones."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

from ctxchat.conversation.rule import Category
from ctxchat.rules.clauses import Clause
from ctxchat.rules.cues import PADDING
from ctxchat.rules.lexicon import Lexeme

if TYPE_CHECKING:  # NumPy is slow to load, and a plain question does without it
    from ctxchat.rules.network import Reading

WEIGHTS = Path(__file__).with_name("weights.json")
NETWORK_SHARE = 0.65
_HOPELESS = -4.0  # log odds from which the network all but never brings a clause back
# The terms of one message that the network reads. A long message has used up more of its time already.
_MOST_TERMS, _LESS_PER_TERM = 100, 0.3
_SMALL_TALK = PADDING | {"chat"}


@dataclass(frozen=True)
class Score:
    confidence: float
    reading: "Reading | None" = None


Scorer = Callable[[list[Clause], list[set[str]]], list[Score]]


def scores(clauses: list[Clause], features: list[set[str]]) -> list[Score]:
    linear = [log_odds(_weights(), each) for each in features]
    if not (wanted := open_clauses(clauses, linear)):
        return blend(linear, {})
    from ctxchat.rules.network import network

    readings = network().read([clause.terms for clause in clauses], wanted)
    return blend(linear, dict(zip(wanted, readings, strict=True)))


def open_clauses(clauses: list[Clause], linear: list[float]) -> list[int]:
    """The clauses worth the network's time, likeliest first."""
    if all(term.cues & _SMALL_TALK for clause in clauses for term in clause.terms):
        return []
    wanted: list[int] = []
    read = {0}
    most = _MOST_TERMS - _LESS_PER_TERM * sum(len(clause.terms) for clause in clauses)
    for at in sorted(range(len(clauses)), key=lambda at: -linear[at]):
        read |= {max(at - 1, 0), at, min(at + 1, len(clauses) - 1)}
        if wanted and sum(len(clauses[each].terms) for each in read) > most:
            break
        # Beside a likely rule, even a hopeless clause may be a part of it.
        if linear[at] > _HOPELESS or any(
            abs(at - other) == 1 and linear[other] > _HOPELESS for other in wanted
        ):
            wanted.append(at)
    return wanted


def blend(linear: list[float], readings: "dict[int, Reading]", share: float = NETWORK_SHARE) -> list[Score]:
    return [
        Score(chance(odds + share * (each.rule - odds)), each)
        if (each := readings.get(at))
        else Score(chance(odds))
        for at, odds in enumerate(linear)
    ]


def categories(rules: list[list[Lexeme]]) -> list[Category]:
    if not rules:
        return []
    from ctxchat.rules.network import network

    return [each.category for each in network().read_apart(rules)]


def log_odds(weights: dict[str, int], features: set[str]) -> float:
    """Logistic regression. Weights are in hundredths, and the one with no name is the bias."""
    return (weights[""] + sum(map(weights.get, features, repeat(0)))) / 100


def chance(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


@cache
def _weights() -> dict[str, int]:
    weights: dict[str, int] = json.loads(WEIGHTS.read_bytes())
    return weights
