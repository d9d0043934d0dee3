"""Cutting a sentence where a task gives way to a rule, or a rule to a task."""

import re

from ctxchat.rules.cues import ABOUT_CHAT, CONDITIONS, LASTING, PADDING, PAUSES, TASKS, opening, words
from ctxchat.rules.lexicon import Lexeme, cues_of

_MOST_PARTS = 4
_REACH = 24
_STARTS_RULE = LASTING | {"stop", "dont", "whenyou", "wheni", "note", "taste", "speak", "fact"}
_STARTS_TALK = frozenset({"chat", "this", "third", "past", "idiom", "the"})
_MAY_START_RULE = frozenset({"order", "no", "only", "consent"})
_FRESH_START = re.compile(
    r"""(?<=[^\s,:;(/*\#–—-]) (?<!said|says|song|book|film|like|word)
    (?<!wrote|means) (?<!called|titled|phrase) [ ]+
    (?=(?:From[ ](?:now|here|this)|For[ ]the[ ]rest|Going[ ]forward|Always|Never|Don['’]?t|Do[ ]not|Please
        |Keep|Stop|When(?:ever)?|Before|Only|Also|Use|Avoid|Prefer),?[ ][a-z])""",
    re.VERBOSE,
)


def run_on(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """A sentence, cut in two where a capital shows that a stop was left out: "fix it Never push"."""
    gap = _FRESH_START.search(text, start, end)
    if not gap or " " not in text[start : gap.start()]:
        return [(start, end)]
    return [(start, gap.start()), (gap.end(), end)]


def parts(terms: list[Lexeme]) -> list[list[Lexeme]]:
    found: list[list[Lexeme]] = []
    start = 0
    for at in range(1, len(terms) - 1):
        if len(found) < _MOST_PARTS and terms[at].cues & (PAUSES | {"join", "scope", "wh"}):
            left, right = terms[start:at], terms[at : at + _REACH]
            if len(words(right)) > 1 and _turns(left, right):
                found.append(left)
                start = at
    return [*found, terms[start:]]


def _turns(left: list[Lexeme], right: list[Lexeme]) -> bool:
    if all(term.cues & (PADDING | {"scope", "project"}) for term in left):
        return False
    before, after = opening(left), opening(right)
    said, coming = cues_of(left), cues_of(right)
    if not right[0].cues & (PAUSES | {"join"}):  # Typed without punctuation.
        if "wh" in after:
            return bool(before & {"iam", "fact"} and left[-1].cues & {"trait", "need"})
        return bool(before & TASKS - {"canyou"} and opening(right[1:]) & (_STARTS_RULE | _MAY_START_RULE))
    if "colon" in right[0].cues and said & {"rule", "note"} and not said & LASTING and len(left) < 9:
        return not before & {"order", "dont", "taste"}
    if before & (CONDITIONS | {"prep"}):
        return False
    if before & (TASKS | {"act"}) and not said & (LASTING | CONDITIONS | {"stop"}):
        # "Rewrite it, and don't use adjectives" is all one request.
        if "dont" in after:
            return bool(coming & (LASTING | {"any", "consent", "unless", "usually"}))
        return bool(after & _STARTS_RULE or ("scope" in coming and after & _MAY_START_RULE))
    if before & _STARTS_TALK and not said & (LASTING | CONDITIONS | {"must"}):
        return bool(after & _STARTS_RULE or (coming & LASTING and after & _MAY_START_RULE))
    return bool(said & (_STARTS_RULE | {"trait", "need"})) and _is_task(right, said)


def _is_task(terms: list[Lexeme], said: frozenset[str]) -> bool:
    """Whether what follows a rule asks for one thing: "give me a recipe", not "give hints instead"."""
    first, second, *_ = words(terms)
    cues = cues_of(terms)
    if cues & LASTING:
        return False
    if first.cues & {"wh", "aux", "canyou"}:
        return "question" in cues or (
            "wh" in first.cues and "comma" in terms[0].cues and not said & ABOUT_CHAT
        )
    if said & CONDITIONS or cues & (ABOUT_CHAT | {"any", "over"}):
        return False
    if "now" in first.cues:
        return first.text == "now" and bool(second.cues & TASKS)
    definite = "the" in second.cues and bool(said & {"fact", "iam", "scope"})
    return bool(first.cues & {"make", "rework"}) and (
        " " in first.text or definite or bool(second.cues & {"a", "number", "present"})
    )
