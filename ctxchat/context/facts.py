"""The particulars in a text that a summary tends to lose: dates, numbers, names, paths, URLs, identifiers."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal, cast

FactKind = Literal["url", "path", "date", "identifier", "number", "name"]

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?"
    r"|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:,? \d{4})?"
_CAPITAL = r"[A-ZÀ-ÞА-Я][a-zß-ÿа-я]{1,30}"
_OPENERS = (
    "The|This|That|Dear|And|But|Or|So|Then|Also|In|On|At|To|For|From|With|If|When|After|Before"
    "|Is|Does|Can|Ask|Tell|See|Visit|Try|Use|Hi|Hello|Thanks|My|Our|Your"
)
# Earlier kinds win, and every repeat is bounded, so the scan is linear.
_KINDS: dict[FactKind, str] = {
    "url": r"https?://[^\s<>\"'`)\]]{1,300}(?<![.,;:!?])",
    "path": r"(?:[A-Za-z]:\\[\w.\\-]{1,200}|(?:~|\.{1,2})?/[\w.-]{1,80}(?:/[\w.-]{1,80}){1,20}"
    r"|(?:[\w.-]{1,80}/){1,20}[\w-]{1,80}\.[A-Za-z]\w{0,5})(?<!\.)",
    "date": rf"\d{{4}}-\d\d-\d\d(?:[T ]\d\d:\d\d)?|\d{{1,2}}[./]\d{{1,2}}[./]\d{{2,4}}"
    rf"|{_DAY} (?:of )?(?i:{_MONTH})\b{_YEAR}|{_MONTH}\.? (?:\d{{4}}|{_DAY}\b{_YEAR})"
    r"|\d{1,2}:\d\d(?: ?[ap]m\b)?|\d{1,2} ?[ap]m\b|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
    r"|(?:\d{4}年)?\d{1,2}月\d{1,2}日",
    "identifier": r"[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64}){1,4}|#\d{1,9}|v?\d{1,4}(?:\.\d{1,4}){2,3}"
    r"|[\w-]{2,60}\.(?:py|[jt]sx?|json|toml|ya?ml|md|txt|csv|pdf|go|rs|sh|html|css|sql|xlsx?|docx?|log)\b"
    r"|[A-Za-z]{1,30}_\w{1,80}|[A-Za-z][a-z]{1,30}[A-Z][A-Za-z0-9]{1,60}"
    r"|(?=[A-Za-z0-9-]{0,40}\d)(?=[A-Za-z0-9-]{0,40}[A-Za-z][A-Za-z0-9-])"
    r"(?:[A-Za-z]|\d+[A-Za-z]+\d)[A-Za-z0-9-]{2,80}",
    "number": r"[$€£¥]\s?\d(?:[\d,.]{0,20}\d)?[kKmM]?\b"
    r"|\d(?:[\d,.]{0,20}\d)?\s?(?:%|€|(?:k|m|c|M|G|K|T)?[mgBb]\b|°[CF]?"
    r"|(?:euros?|dollars?|pounds?|USD|EUR|GBP|people|days?|weeks?|months?|years?|hours?|minutes?|nights?)\b)"
    r"|\d[\d,.]{0,20}\d",
    # A capital at the start of a sentence says nothing, so a name follows a lower-case word or has two parts.
    "name": rf"(?<=[a-zß-ÿа-я,;] ){_CAPITAL}(?: {_CAPITAL}){{0,3}}\b"
    rf"|(?!(?:{_OPENERS}) ){_CAPITAL}(?: {_CAPITAL}){{1,3}}\b",
}


@cache
def _pattern() -> re.Pattern[str]:
    kinds = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items())
    return re.compile(rf"(?<![A-Za-z0-9_À-ÿА-я/])(?:{kinds})")


def facts(text: str) -> Iterator[tuple[FactKind, int, int]]:
    """Each particular as its kind and span, in order."""
    for found in _pattern().finditer(text):
        yield cast(FactKind, found.lastgroup), found.start(), found.end()


@lru_cache(maxsize=1024)
def known_facts(text: str) -> tuple[tuple[FactKind, int, int], ...]:
    """Remembered, so that a cut which was prepared ahead does not read its messages again."""
    return tuple(facts(text))
