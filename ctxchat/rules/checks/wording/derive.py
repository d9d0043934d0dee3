"""The checks that follow from a rule's own words. A wrong check is worse than none, so doubt gives none."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from ctxchat.conversation.rule import Check
from ctxchat.rules.checks.kinds import BY_NAME
from ctxchat.rules.checks.wording import clauses
from ctxchat.rules.checks.wording.abroad import glossed
from ctxchat.rules.checks.wording.quotes import Literals
from ctxchat.rules.checks.wording.readers import TERM, marked
from ctxchat.rules.checks.wording.vocabulary import CONDITION, Term, plainly

# A longer rule is a document, whose parts qualify each other in ways that code cannot follow.
LONGEST = 2_000
_EXCEPTION = r"\s*(?:but|except|unless|however|otherwise|only (?:if|when|for|in)|the (?:only )?exception)\b"
_CONSEQUENCE = r"\s*(?:then|in (?:that|this|such) cases?|otherwise|else)\b"
_SEQUENCE = r"\b(?:then|followed by|afterwards?)\b"


# Words with no check of their own that only repeat what a check of some kind already tests.
_RESTATEMENTS = {
    "max-|exact-": r"(?:(?:be|keep|give|me|it|them|your|replies|answers|responses) )*"
    r"(?:short|brief|concise)(?:ly| answers| replies)?|do not ramble",
    "language": rf"no other languages?|(?:do )?not (?:answer in )?{TERM}",
    "json|one-of|no letters": r"(?:you must not use any|no|without) (?:other |extra )?"
    r"(?:text|words?|letters|prose|explanations?)",
    "no (?:bullets|lists)": r"(?:just|only|(?:write|respond|answer) in) (?:prose|full sentences|paragraphs)",
    "ends-with": r"no other words should follow this phrase",
}


class Derived(NamedTuple):
    checks: tuple[Check, ...]
    complete: bool  # whether they test all that the words ask for


def derive(rule_text: str) -> tuple[Check, ...]:
    return derived(rule_text).checks


@lru_cache(maxsize=4096)
def derived(rule_text: str) -> Derived:
    if len(rule_text) > LONGEST:
        return Derived((), False)
    literals = Literals()
    text = literals.hide(unicodedata.normalize("NFC", rule_text).replace("\r\n", "\n").strip("\ufeff \n"))
    text = unicodedata.normalize("NFKC", text)[: LONGEST * 2]
    gloss = glossed(text)
    checks: list[Check] = []
    unchecked: list[str] = []
    excepted: set[str] = set()
    elsewhere = False
    for plain in re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n+", plainly(gloss or text)):
        # "Be brief, and if you are unsure say so": the condition governs only what follows it.
        plain, *aside = re.split(
            r"(?:;|,? and) (?=(?:if|when|whenever)\b[^,]*(?:,|\b(?:say|ask|tell|use)\b))", plain, maxsplit=1
        )
        unchecked += aside
        for text in aside:
            excepted |= _topics(marked(text, literals)[1])
        sentence, terms = marked(plain, literals)
        if (
            re.search(CONDITION, sentence)
            or re.match(_CONSEQUENCE, sentence)
            or (re.match(_EXCEPTION, sentence) and not terms)
        ):
            if re.match(_EXCEPTION, sentence):
                checks.clear()
            excepted |= _topics(terms)
            elsewhere = True
            unchecked.append(sentence)
        elif plain.rstrip().endswith(":") and (not terms and clauses.is_label(sentence)):
            unchecked.append(sentence)
            break  # what is listed under "For code reviews:" holds only there
        else:
            reading = clauses.read(sentence, terms, elsewhere=elsewhere, wary=gloss is not None)
            found = reading.checks
            unchecked += reading.unchecked
            if re.search(_SEQUENCE, sentence):  # a size or form is then that of one part
                found = [
                    check for check in found if not re.match("max|exact|json|language|one-of", check.kind)
                ]
                unchecked.append(sentence)
            checks += found
            excepted |= _second_languages(sentence, terms)
            elsewhere = elsewhere or (not found and clauses.names_other_subject(sentence))
    valid = _valid(checks)
    binding = [check for check in dict.fromkeys(valid) if not any(_tighter(other, check) for other in valid)]
    sure = tuple(
        check
        for check in binding
        if _topic(check) not in excepted and not any(clash(check, other) for other in binding)
    )
    dropped = len(valid) < len(checks) or len(sure) < len(binding)
    return Derived(sure, bool(sure) and not dropped and all(_restates(words, sure) for words in unchecked))


def _restates(words: str, checks: tuple[Check, ...]) -> bool:
    words = re.sub(r"\b(?:ever|please|always) ?", "", words).strip()
    return any(
        re.match(kind, f"{check.kind} {check.argument}") and re.fullmatch(wording, words)
        for kind, wording in _RESTATEMENTS.items()
        for check in checks
    )


def _topic(check: Check) -> str:
    return (
        check.argument
        if check.kind in ("no", "has")
        else re.sub("^(?:max|min|exact)-.*", "length", check.kind)
    )


def _topics(terms: dict[str, Term]) -> set[str]:
    return {_topic(check) for term in terms.values() for check in term.wanted + term.barred}


def _second_languages(sentence: str, terms: dict[str, Term]) -> set[str]:
    """A reply in "French and English" is in neither."""
    marks = "".join(mark for mark, term in terms.items() if term.sort == "language")
    both = marks and re.search(
        rf"[{marks}] (?:and|with|plus|,)(?: (?:also|in|an?|add|give|the|provide))* [{marks}]", sentence
    )
    return {"language"} if both else set()


def _valid(checks: list[Check]) -> list[Check]:
    valid = []
    for check in checks:
        try:
            valid.append(Check(check.kind, BY_NAME[check.kind].read(check.argument)))
        except ValueError:
            continue
    return valid


def _tighter(one: Check, other: Check) -> bool:
    if one.kind != other.kind or not one.kind.startswith(("max-", "min-")):
        return False
    return (int(one.argument) - int(other.argument)) * (1 if one.kind.startswith("min-") else -1) > 0


def clash(one: Check, other: Check) -> bool:
    """Whether no reply can pass both, or they are two values for one limit."""
    if one.kind == other.kind:
        return one != other and not re.match("no|has|forbid|require|regex", one.kind)
    most, least = sorted((one, other), key=lambda check: check.kind)
    if most.kind.startswith("max-") and least.kind == most.kind.replace("max-", "min-"):
        return int(least.argument) > int(most.argument)
    return {one.kind, other.kind} in ({"no", "has"}, {"forbid", "require"}) and one.argument == other.argument
