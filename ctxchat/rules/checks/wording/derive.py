"""The checks that follow from a rule's own words. A wrong check is worse than none, so doubt gives none."""

import re
import unicodedata
from functools import lru_cache

from ctxchat.conversation.rule import Check
from ctxchat.rules.checks.kinds import BY_NAME
from ctxchat.rules.checks.wording import clauses
from ctxchat.rules.checks.wording.abroad import glossed
from ctxchat.rules.checks.wording.quotes import Literals
from ctxchat.rules.checks.wording.readers import marked
from ctxchat.rules.checks.wording.vocabulary import CONDITION, Term, plainly

# A longer rule is a document, whose parts qualify each other in ways that code cannot follow.
LONGEST = 2_000
_EXCEPTION = r"\s*(?:but|except|unless|however|otherwise|only (?:if|when|for|in)|the (?:only )?exception)\b"
_CONSEQUENCE = r"\s*(?:then|in (?:that|this|such) cases?|otherwise|else)\b"
_SEQUENCE = r"\b(?:then|followed by|afterwards?)\b"


@lru_cache(maxsize=1024)
def derive(rule_text: str) -> tuple[Check, ...]:
    if len(rule_text) > LONGEST:
        return ()
    literals = Literals()
    text = literals.hide(unicodedata.normalize("NFC", rule_text).replace("\r\n", "\n").strip("\ufeff \n"))
    text = unicodedata.normalize("NFKC", text)[: LONGEST * 2]
    gloss = glossed(text)
    checks: list[Check] = []
    excepted: set[str] = set()
    elsewhere = False
    for plain in re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n+", plainly(gloss or text)):
        # "Be brief, and if you are unsure say so": the condition governs only what follows it.
        plain, *aside = re.split(
            r"(?:;|,? and) (?=(?:if|when|whenever)\b[^,]*(?:,|\b(?:say|ask|tell|use)\b))", plain, maxsplit=1
        )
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
        elif plain.rstrip().endswith(":") and (not terms and clauses.is_label(sentence)):
            break  # what is listed under "For code reviews:" holds only there
        else:
            found = clauses.read(sentence, terms, elsewhere=elsewhere, wary=gloss is not None)
            if re.search(_SEQUENCE, sentence):  # a size or form is then that of one part
                found = [check for check in found if not re.match("max|exact|json|language", check.kind)]
            checks += found
            excepted |= _second_languages(sentence, terms)
            elsewhere = elsewhere or (not found and clauses.names_other_subject(sentence))
    return _consistent([check for check in checks if _topic(check) not in excepted])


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


def _consistent(checks: list[Check]) -> tuple[Check, ...]:
    """Valid checks, once each, without those that contradict each other."""
    valid = []
    for check in checks:
        try:
            valid.append(Check(check.kind, BY_NAME[check.kind].read(check.argument)))
        except ValueError:
            continue
    unique = [check for check in dict.fromkeys(valid) if not any(_tighter(other, check) for other in valid)]
    return tuple(
        check for check in unique if not any(_clash(check, other) for other in unique if other != check)
    )


def _tighter(one: Check, other: Check) -> bool:
    if one.kind != other.kind or not one.kind.startswith(("max-", "min-")):
        return False
    return (int(one.argument) - int(other.argument)) * (1 if one.kind.startswith("min-") else -1) > 0


def _clash(one: Check, other: Check) -> bool:
    if one.kind == other.kind:
        return one.kind not in ("no", "has", "forbid", "require", "not-starts-with", "not-ends-with")
    return {one.kind, other.kind} in ({"no", "has"}, {"forbid", "require"}) and one.argument == other.argument
