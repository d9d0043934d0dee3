"""Words that a reply must use, must not use, or must start or end with."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from ctxchat.rules.checks.finding import KEPT, Finding, Span, breach, whole
from ctxchat.rules.checks.prose import HAN, KANA, prose
from ctxchat.text import one_line

LONGEST = 2_000
_UNSPACED = rf"{HAN}{KANA}\u0e00-\u0eff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"
# Classes of so many letters take milliseconds to compile, so they stay out of each phrase's own pattern.
_IS_LETTER = re.compile(_LETTER)
_WORD_END = re.compile(f"(?!{_LETTER})")
_INFLECTED_END = re.compile(f"(?i:e?s|e?d|ing)?(?!{_LETTER})")
_IRREGULAR = frozenset(
    """
    be is have do go say make get take see come know think give find tell feel leave keep begin run write
    speak buy eat drink dive seek weave good bad man woman child person
    """.split()  # noqa: SIM905
)
_DISOWNS = re.compile(
    r"(?i)(?:n['’]t|\b(?:not|never|stop|avoid|no more))(?: (?:say|us[ei]|call)\w*)?"
    r"(?: you| the (?:word|phrase))? [\"'“‘]\Z"
)
_WRAPPING = "*_`\"'“”‘’«»「」"


def split(argument: str) -> list[str]:
    """The phrases of a list such as `oysters, prawns, "well, well"`."""
    found = re.findall(r'\s*(?:"([^"]+)"\s*(?=,|$)|([^,]+))', argument)
    return [phrase for quoted, bare in found if (phrase := (quoted or _unquoted(bare)).strip())]


def join(phrases: list[str]) -> str:
    return ", ".join(f'"{phrase}"' if "," in phrase else phrase for phrase in dict.fromkeys(phrases))


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”", "‘’", "«»") else text


def read_one(argument: str) -> str:
    if len(argument) > LONGEST or not _unquoted(argument).strip():
        raise ValueError(f"it needs some words, up to {LONGEST:,} characters")
    return _unquoted(argument).strip()


def read_list(argument: str) -> str:
    if len(argument) > LONGEST or not split(argument):
        raise ValueError(f"it needs words parted by commas, up to {LONGEST:,} characters")
    return join(split(argument))


def quoted(argument: str) -> str:
    return ", ".join(f"“{phrase}”" for phrase in split(argument))


def _places(phrase: str, text: str, start: int = 0, ending: re.Pattern[str] = _WORD_END) -> Iterator[Span]:
    """Where the phrase stands as whole words, whatever its case, spacing, apostrophes and accent encoding."""
    forms = dict.fromkeys(unicodedata.normalize(form, phrase) for form in ("NFC", "NFD"))
    body = "|".join(r"[\s*_]{1,9}".join(map(re.escape, form.split())) for form in forms)
    pattern = re.compile(re.sub("['’]", "['’]", body), re.IGNORECASE)
    while found := pattern.search(text, start):
        first, last = found.span()
        start = first + 1
        if first and _IS_LETTER.match(phrase) and _IS_LETTER.match(text, first - 1):
            continue
        if not _IS_LETTER.match(phrase[-1]) or ending.match(text, last):
            yield first, last


def forbid(argument: str, reply: str) -> Finding | None:
    """A reply that only promises to drop the words gets no verdict."""
    text = prose(reply)
    hits = sorted(hit for phrase in split(argument) for hit in islice(_places(phrase, text), 5))
    for start, end in hits:
        if not _DISOWNS.search(text, max(0, start - 60), start):
            return breach(f"says “{one_line(reply[start:end], 40)}”", (start, end))
    return None if hits else KEPT


def forbid_forms(argument: str, reply: str) -> Finding | None:
    """Regular English forms only, so a word that has others can be found but never cleared."""
    words = [word.lower() for word in split(argument)]
    finding = forbid(join([form for word in words for form in _forms(word)]), reply)
    regular = all(word.isascii() and word.isalpha() and word not in _IRREGULAR for word in words)
    return finding if regular or finding != KEPT else None


def _forms(word: str) -> list[str]:
    """A word with each ending that it can take. Some of these are not words, and so are never found."""
    base = re.sub(r"(?<=\w{4})(?:ing|ed|(?<![isu])s)$", "", word)
    stems = {base, re.sub("e$", "", base), re.sub(r"(?<=[^aeiou])y$", "i", base)}
    if re.search(r"(?<![aeiou])[aeiou][^aeiouwxy]$", base):
        # A word of one syllable must double its last letter, so "staring" is no form of "star".
        stems = {base + base[-1]} | (stems if len(re.findall("[aeiouy]+", base)) > 1 else set())
    endings = ["ed", "ing", "es"]
    if len(base) > 4:  # On a shorter stem these make other words: "corn" and "corner".
        endings += ["er", "ers", "est", "ation", "ations"]
    forms = [word, *(base + ending for ending in ("", "s", "ly", "ness", "ment", "ments"))]
    if base != word:
        forms.append(f"{base}e")
    return forms + [stem + ending for stem in sorted(stems) for ending in endings]


def one_of(argument: str, reply: str) -> Finding:
    for phrase in split(argument):
        if (found := _opening(phrase, reply)) and found == _closing(phrase, reply):
            return KEPT
    return breach(f"is not just {one_line(quoted(argument), 40)}", whole(reply))


def require(argument: str, reply: str) -> Finding:
    for phrase in split(argument):
        if not any(_places(phrase, reply, ending=_INFLECTED_END)):
            return breach(f"lacks “{one_line(phrase, 40)}”", whole(reply))
    return KEPT


def _opening(phrase: str, reply: str) -> Span | None:
    # Emphasis, quotes and emoji may come first; other words may not.
    found = next(_places(phrase, reply[: LONGEST * 2]), None)
    allowed = r"[\W_]*" if phrase[0].isalnum() else rf"[\s#>{_WRAPPING}]*"
    return found if found and re.fullmatch(allowed, reply[: found[0]]) else None


def _closing(phrase: str, reply: str) -> Span | None:
    last = max(_places(phrase, reply, max(0, len(reply.rstrip()) - LONGEST * 2)), default=None)
    # Only a phrase that brings no punctuation of its own may be followed by some.
    allowed = (
        r"[\W_]*" if phrase[-1].isalnum() else rf"[\s){_WRAPPING}\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]*"
    )
    return last if last and re.fullmatch(allowed, reply[last[1] :]) else None


def starts(phrase: str, reply: str) -> Finding:
    if _opening(phrase, reply):
        return KEPT
    start, end = whole(reply)
    return breach(f"does not start with “{one_line(phrase, 40)}”", (start, min(end, start + len(phrase))))


def ends(phrase: str, reply: str) -> Finding:
    if _closing(phrase, reply.replace("？", "?") if phrase == "?" else reply):
        return KEPT
    start, end = whole(reply)
    return breach(f"does not end with “{one_line(phrase, 40)}”", (max(start, end - len(phrase)), end))


def not_starts(phrase: str, reply: str) -> Finding:
    found = _opening(phrase, reply)
    return breach(f"starts with “{one_line(phrase, 40)}”", found) if found else KEPT


def not_ends(phrase: str, reply: str) -> Finding:
    found = _closing(phrase, reply)
    return breach(f"ends with “{one_line(phrase, 40)}”", found) if found else KEPT
