"""The surface of a reply: its case, and marks such as commas, emoji, lists and tables."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ctxchat.fences import FENCE_LINE
from ctxchat.rules.checks.finding import KEPT, Finding, breach, whole
from ctxchat.rules.checks.prose import (
    BULLET,
    HEADING,
    INLINE_CODE,
    NUMBERED,
    RULER,
    outside_blocks,
    prose,
    without_markers,
)

# Symbols such as © and → are text unless a variation selector asks for their picture.
_PICTURE = (
    "(?:[\U0001f1e6-\U0001f1ff\U0001f300-\U0001f64f\U0001f680-\U0001f6ff\U0001f7e0-\U0001f7f0"
    "\U0001f90c-\U0001f9ff\U0001fa70-\U0001faff\U0001f191-\U0001f19a🀄🃏🆎"
    "⌚⌛⏩-⏬⏰⏳☀☔☕☹☺♈-♓♿⚓⚠⚡⚪⚫⚽⚾⛄⛅⛎⛔⛪⛲⛳⛵⛺⛽✅✊-✌✨❌❎❓-❕❗❤➕-➗➰➿⬛⬜⭐⭕]\ufe0f?"
    "|[^\\s\ufe0f]\ufe0f\u20e3?)"
)
_TABLE = r"(?m)^(?=[^\n]*\|)[^\n]*\n(?=[^\n]*\|)(?=[^\n]*-)[ \t|:-]{3,}+\r?$|<table\b|^\+[-=]{3,}+\+"
_BOLD = r"\*\*[^\s*][^*\n]{0,300}\*\*|(?<!\w)__[^\s_][^_\n]{0,300} [^_\n]{0,300}__(?!\w)"
_ITALIC = r"(?<![\w*])\*[^\s*][^*\n]{0,300}(?<!\s)\*(?![\w*])|(?<!\w)_[^\s_][^_\n]{0,300}(?<!\s)_(?!\w)"
_BLOCK = f"(?m){FENCE_LINE}"
_LINK = r"\[[^\[\]\n]{1,300}\]\([^\s()]{1,500}\)"


def _either(*patterns: str) -> str:
    return "(?m)" + "|".join(pattern.removeprefix("(?m)") for pattern in patterns)


def _running_text(reply: str) -> str:
    """Prose without the dashes and numbers that only lay out lists, rulers and tables."""
    layout = rf"(?m)^{RULER}|^[ \t]*[-–](?=[ \t])|^(?=[^\n]*\|)[ \t|:-]++\r?$"
    return re.sub(layout, lambda found: " " * len(found[0]), without_markers(prose(reply, "x")))


def _code_marked(reply: str) -> str:
    """Inline code is no bold or italic text, however many stars it holds."""
    return prose(reply, "x")


class Feature(NamedTuple):
    one: str  # "a comma", for a reason
    pattern: str
    view: Callable[[str], str] = prose
    of_code_too: bool = False  # A ban on it may be meant for code, where it then leaves the verdict open.


FEATURES = {
    "commas": Feature("a comma", "[,，،、]"),
    # An apostrophe or a hyphen inside a word is spelling, and a point inside a number is part of it.
    "punctuation": Feature(
        "punctuation",
        r"""[!?;"“”«»()\[\]…—–¿¡。，、；：！？]|(?<!\d)[.,:]|[.,:](?!\d)|(?<!\w)['‘’-]|['’-](?!\w)""",
        _running_text,
    ),
    "letters": Feature("a letter", r"[^\W\d_ℹ]+", str),
    "emoji": Feature("an emoji", f"{_PICTURE}(?:\u200d?{_PICTURE})*", str),
    "digits": Feature("a digit", r"\d+", _running_text),
    "dashes": Feature(
        "a dash", r"[—―]|(?<!\d)–|–(?!\d)|(?<=[^\s|] )-(?= \D)|(?<=\w)--(?=\w)| -- ", _running_text
    ),
    "em-dashes": Feature("an em dash", "[—―]"),
    "en-dashes": Feature("an en dash", "–"),
    "hyphens": Feature("a hyphen", "[-‐‑]", _running_text),
    "semicolons": Feature("a semicolon", "[;；]", of_code_too=True),
    "colons": Feature("a colon", r"(?<!\d):|:(?!\d)|：", _running_text),
    "parentheses": Feature("a parenthesis", r"(?<!\])[(（]", _running_text),
    "asterisks": Feature("an asterisk", r"\*+"),
    "ellipses": Feature("an ellipsis", r"\.{3,}|…"),
    "exclamation-marks": Feature("an exclamation mark", r"!(?!\[| ?=)|[！¡]"),
    "question-marks": Feature("a question mark", "[?？¿؟]"),
    "hashtags": Feature("a hashtag", r"(?<![\w&#])#(?![0-9a-fA-F]{6}\b)[^\W\d]\w*"),
    "links": Feature(
        "a link", rf"{_LINK}|\b(?:https?://|www\.|[\w-]{{1,63}}\.(?:com|org|net|edu|gov)/)\S+", outside_blocks
    ),
    "bullets": Feature("a bullet", BULLET, outside_blocks),
    "numbered-lists": Feature("a numbered list", NUMBERED, outside_blocks),
    "lists": Feature("a list", _either(BULLET, NUMBERED), outside_blocks),
    "tables": Feature("a table", _TABLE, outside_blocks),
    "headings": Feature("a heading", _either(HEADING, r"^\S[^\n]*\n={3,}\r?$"), outside_blocks),
    "bold": Feature("bold text", _BOLD, _code_marked),
    "italics": Feature("italic text", _ITALIC, _code_marked),
    "code-blocks": Feature("a code block", _BLOCK, str),
    # Plain text has numbered lines and dashed lists too, so those are not counted as Markdown.
    "markdown": Feature(
        "Markdown",
        _either(HEADING, _TABLE, _BOLD, _ITALIC, _BLOCK, _LINK, INLINE_CODE, r"^[ \t]*\* \S|^> \S"),
        str,
    ),
}
CASES = {"lower": "all lower case", "upper": "all capitals"}


def read_feature(argument: str) -> str:
    name = "-".join(argument.lower().split())
    for form in (name, name + "s", name + "es", name.removesuffix("s")):
        if form in FEATURES:
            return form
    raise ValueError(f"it takes one of {', '.join(FEATURES)}")


def _find(name: str, reply: str) -> re.Match[str] | None:
    return re.search(FEATURES[name].pattern, FEATURES[name].view(reply))


def without(name: str, reply: str) -> Finding | None:
    feature = FEATURES[name]
    if found := _find(name, reply):
        return breach(f"has {feature.one}", found.span())
    return None if feature.of_code_too and re.search(feature.pattern, reply) else KEPT


def having(name: str, reply: str) -> Finding:
    return KEPT if _find(name, reply) else breach(f"lacks {FEATURES[name].one}", whole(reply))


def read_case(argument: str) -> str:
    name = argument.lower().removesuffix("case").strip(" -")
    if name not in CASES:
        raise ValueError("it takes lower or upper")
    return name


def case(name: str, reply: str) -> Finding | None:
    text = prose(reply)
    if text.lower() == text.upper():
        return None
    wrong = str.isupper if name == "lower" else str.islower
    for word in re.finditer(r"[^\W\d_]+", text):
        # ß and the ordinal signs have no everyday capital.
        if any(wrong(letter) and letter not in "ßºªµ" for letter in word[0]):
            return breach("has capitals" if name == "lower" else "has lower case", word.span())
    return KEPT
