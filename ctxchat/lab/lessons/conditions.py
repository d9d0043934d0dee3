"""The names that a lesson can ask about: in a condition, and between braces in its narration."""

import operator
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ctxchat.text import one_line, suggest

Value = bool | int | str | None  # None: the record does not tell
Facts = Mapping[str, Value]

TRUTHS = {
    "sent": "the watched words are in the request, word for word",
    "paraphrased": "only a summary's rewording of them seems left",
    "truncated": "the server reports reading far less than was sent",
    "kept": "every reply of the step passes the checks",
    "broken": "a reply of the step fails them",
    "pinned": "a rule is pinned",
    "reminded": "the last request ends with a reminder",
    "summarised": "the request has a summary, or an extract",
    "extract": "the request has an extract made in code, in place of a model's summary",
    "toolless": "the server left the request's tools out of the prompt",
    "reported": "the server says how much it read from its cache",
    "uncacheable": "the request is under the provider's cache minimum",
}
NUMBERS = {
    "tokens": "the size of the last request: the server's count, or else an estimate with a ~",
    "budget": "the budget",
    "messages": "the messages in the last request",
    "outside": "the messages of the transcript that it leaves out",
    "cuts": "the cuts made during the step",
    "replies": "the step's live replies",
    "passes": "those that pass the checks",
    "hit": "the per cent of the step's input that came from the cache",
    "read": "the step's input tokens that did not",
}
TEXTS = {
    "reply": "a few words of the last reply",
    "watch": "the watched words",
    "cost": "what the step's input would cost a thousand times over, at the lesson's price",
}

_NAME = r"[a-z][a-z0-9_]*(?:\.[a-z]+)?"
_TERM = re.compile(rf"(not\s+)?({_NAME})(?:\s*(<=|>=|<|>|==?)\s*(?:([0-9]{{1,9}})|({_NAME})))?")
_BRACES = re.compile(r"\{\{|\}\}|(~?)\{([^{}]*)\}")
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Estimate(int):
    """A count that no server reported."""


@dataclass(frozen=True)
class _Term:
    name: str
    negated: bool
    sign: str | None
    other: int | str | None

    def holds(self, facts: Facts) -> bool:
        value = facts.get(self.name)
        other = facts.get(self.other) if isinstance(self.other, str) else self.other
        if not self.sign:
            return value is not None and bool(value) != self.negated
        if not isinstance(value, int) or not isinstance(other, int):
            return False
        return bool(_SIGNS.get(self.sign, operator.eq)(value, other)) != self.negated


def _terms(condition: str) -> Iterator[_Term]:
    for part in re.split(r"\band\b", " ".join(condition.lower().split())):
        if not (found := _TERM.fullmatch(part.strip())):
            raise ValueError(
                f"{one_line(condition, 60)!r} is not a condition. "
                'Write one such as "sent and not kept" or "hit < 50"'
            )
        yield _Term(found[2], bool(found[1]), found[3], int(found[4]) if found[4] else found[5])


def holds(condition: str, facts: Facts) -> bool:
    """What the record does not tell makes a condition false, with `not` or without."""
    return all(term.holds(facts) for term in _terms(condition))


def filled(text: str, facts: Facts) -> str:
    def value(found: re.Match[str]) -> str:
        if found[2] is None:
            return found[0][0]
        if (fact := facts.get(found[2].strip().lower())) is None:
            return "(not reported)"
        tilde = "~" if isinstance(fact, Estimate) else found[1]
        return tilde + (f"{fact:,}" if isinstance(fact, int) else fact)

    return _BRACES.sub(value, text)


def check_condition(condition: str, steps: Collection[str]) -> set[str]:
    """The facts that it asks about. `steps` are the names of earlier steps. Raises ValueError."""
    names = set()
    for term in _terms(condition):
        for name in (term.name, term.other):
            if isinstance(name, str):
                _check_name(name, NUMBERS if term.sign else TRUTHS | NUMBERS, steps)
                names.add(name)
    return names


def check_text(text: str, steps: Collection[str]) -> None:
    for found in _BRACES.finditer(text):
        if found[2] is not None:
            name = found[2].strip().lower()
            if not re.fullmatch(_NAME, name):
                raise ValueError(f"{one_line(found[0], 40)} names no fact. For braces, write {{{{ and }}}}")
            _check_name(name, NUMBERS | TEXTS, steps)


def _check_name(name: str, known: Collection[str], steps: Collection[str]) -> None:
    step, dot, fact = name.rpartition(".")
    if dot and step not in steps:
        raise ValueError(f"no earlier step has the name {one_line(step, 40)!r}. {suggest(step, steps)}")
    if fact not in known:
        raise ValueError(f"{one_line(fact, 40)!r} is not a fact that fits here. {suggest(fact, known)}")
