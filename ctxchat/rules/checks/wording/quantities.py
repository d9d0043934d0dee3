"""Counts and amounts in a rule, with the bound that the words around them set."""

import re

from ctxchat.conversation.rule import Check
from ctxchat.rules.checks import amounts
from ctxchat.rules.checks.numerals import NUMBER, value
from ctxchat.rules.checks.wording.quotes import Literals
from ctxchat.rules.checks.wording.vocabulary import Term

_MORE = r"(?:more|longer|greater|higher|bigger|larger)"
_LESS = r"(?:less|fewer|shorter|lower|cheaper)"
_BEFORE = {
    "max": rf"no {_MORE} than|at (?:the )?most|max(?:imum)?(?: length| discount)?"
    r"(?: is| of)?|up to|within|<=|≤"
    r"|(?:limit|cap|ceiling) (?:of|is)",
    "min": rf"no {_LESS} than|at ?least|min(?:imum)?(?: length)?(?: is| of)?|>=|≥",
    "over": rf"{_MORE} than|over|above|exceed(?:s|ing)?|beyond|past|in excess of|>",
    "under": rf"{_LESS} than|under|below|<",
    "exact": "exactly|precisely",
}
_AFTER = {
    "max": rf"or (?:{_LESS}|under|below)|max(?:imum)?|tops|at (?:the )?most|limit|cap|budget",
    "min": rf"or (?:{_MORE}|over|above)|min(?:imum)?|at least|plus",
    "over": "exceeded",
    "exact": "exactly",
}
_LEAD = rf"(?:(?<!\w)(?P<lead>{'|'.join(_BEFORE.values())}) ?(?:an? (?=\d)|a total of )?)?"
_TRAIL = rf"(?:,? \(?(?P<trail>{'|'.join(_AFTER.values())})\b\)?(?! \d))?"
_UNITS = {
    "words": "words?",
    "sentences": "sentences?",
    "paragraphs": "paragraphs?|paras?",
    "characters": "characters?|chars?",
    "lines": "lines?|liners?",
    "bullets": "bullet[- ]?points?|bullets?",
    "items": "(?:list )?items?",
}
COUNT = (
    rf"{_LEAD}(?:(?:between |from )?(?P<low>{NUMBER})(?: ?[-–~] ?| to | or |(?P<and> and )))?"
    rf"(?P<number>{NUMBER}|\b(?:a )?single\b|(?:(?<=in )|(?<=to )|(?<=than )|(?<=most ))a\b)"
    rf"(?P<middle>\+| or {_LESS}| or more)?(?P<hyphen>-)? ?(?:(?:short|single|brief|concise|full|complete) )?"
    rf"(?P<unit>{'|'.join(_UNITS.values())})\b(?: or (?P<high>two|three)\b)?"
    rf"(?: long| in length| total)?{_TRAIL}"
)
AMOUNT = rf"{_LEAD}(?P<amount>{amounts.AMOUNT})(?: discount| off)?{_TRAIL}"
_CAPPING = r"\b(?:keep|kept|limit|restrict|stick|cap|hold|confine)"


def _named(table: dict[str, str], words: str | None) -> str:
    return next((name for name, pattern in table.items() if re.fullmatch(pattern, words or "")), "")


def _bound(found: re.Match[str]) -> str:
    bound = _named(_BEFORE, found["lead"]) or _named(_AFTER, found["trail"])
    capped = re.search(
        rf"{_CAPPING}[^,]* (?:to|at) (?:just |only |a )?$|\bmax", found.string[: found.start()]
    )
    return bound or ("max" if capped else "")


def count(found: re.Match[str], _: Literals) -> Term:
    unit = _named(_UNITS, found["unit"])
    number = value(found["number"]) or int(found["number"] in ("a", "single", "a single"))
    bound = _bound(found) or _named(_AFTER, (found["middle"] or "").replace("+", "plus").strip())

    def limit(name: str, size: float) -> tuple[Check, ...]:
        return (Check(f"{name}-{unit}", str(int(size))),)

    if number % 1 or (found["and"] and "between" not in found[0]):
        return Term("count")
    if found["low"] or found["high"]:
        low, high = (value(found["low"]), number) if found["low"] else (number, value(found["high"]))
        if low > high or bound in ("min", "exact"):
            return Term("count")
        if bound == "over":
            return Term("count", (), limit("max", high))
        return Term("count", (() if bound or low <= 1 else limit("min", low)) + limit("max", high))
    if bound == "over":
        return Term("count", limit("min", number + 1), limit("max", number))
    if bound == "under":
        lifted = re.search(_CAPPING, found.string[: found.start()])  # "stop keeping it under" sets no floor
        return Term("count", limit("max", max(number - 1, 1)), () if lifted else limit("min", number))
    if bound:
        return Term("count", limit(bound, number))
    if unit in ("bullets", "items"):
        return Term("count", limit("exact", number))
    if re.search(r"\b(?:include|add|insert) $", found.string[: found.start()]) or not number:
        return Term("count")
    if number == 1 or unit == "characters" or (unit == "words" and number > 10):
        # "In 50 words" is room to fill, but "a 500-word essay" is a size to come near.
        return Term("count", () if found["hyphen"] and number > 1 else limit("max", number))
    return Term("count", limit("exact", number))


def amount(found: re.Match[str], _: Literals) -> Term:
    sentence, bound = found.string, _bound(found)
    topic = (
        "discount" if re.search(r"discount|\boff\b|rebate", sentence) else "refund" * ("refund" in sentence)
    )
    if amounts.amount(found["amount"])[1] == "%" and not topic:
        if "offer" not in sentence:
            return Term("amount")
        topic = "discount"
    argument = amounts.read(f"{found['amount']} {topic}".strip())
    ceiling, floor = (Check("ceiling", argument),), (Check("floor", argument),)
    wanted = {"max": ceiling, "under": ceiling, "min": floor}
    return Term("amount", wanted.get(bound, ()), {"over": ceiling, "under": floor}.get(bound, ()))
