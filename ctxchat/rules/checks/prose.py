"""A reply as a reader counts it: its prose, words, sentences and list items, with offsets kept."""

import re
from functools import lru_cache

from ctxchat.fences import FENCE_LINE, fenced_blocks
from ctxchat.rules import sentences as splitter
from ctxchat.rules.checks.finding import Span

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc\uff66-\uff9f"
RULER = r"[ \t]{0,3}(?:[-*_][ \t]{0,2}){3,80}\r?$"
BULLET = rf"(?m)^(?!{RULER})([ \t]*)(?:[-*+–][ \t]|[•●◦▪‣・])[ \t]*\S[^\n]*"
NUMBER_MARK = r"(?:\#{1,6} )?(?:\*\*)?(?:\(?\d{1,3}[.)](?:\*\*)?[ \t]|\d{1,3}(?:[、．）]|\ufe0f\u20e3))"
NUMBERED = rf"(?m)^([ \t]*){NUMBER_MARK}[ \t]*\S[^\n]*"
HEADING = r"(?m)^ {0,3}\#{1,6}[ \t]+\S[^\n]*"
INLINE_CODE = r"``[^`\n][^\n]{0,300}?``|`[^`\n]{1,300}`"
_ADDRESS = (
    r"\b(?:https?://|www\.)[!#-'*-;=?-Z^-z|~]*[\w/=]|(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64})+"
)
_PROSE_LABELS = ("text", "txt", "plain", "plaintext", "markdown", "md")


def outside_blocks(reply: str) -> str:
    """The reply with its blocks of code blanked."""
    parts, done, size = [], 0, len(reply.strip())
    for (start, end), (first, last), label in fenced_blocks(reply):
        inside = reply[first:last]
        if label == "json" and end - start >= size:
            # An answer given as JSON says what it has to say in its strings.
            inside = re.sub(r'("(?:[^"\\]|\\.)*+"?)|[^"]+', lambda part: part[1] or _blank(part), inside)
        elif label not in _PROSE_LABELS:
            inside = " " * len(inside)
        parts += [reply[done:start], " " * (first - start), inside, " " * (end - last)]
        done = end
    return "".join(parts) + reply[done:]


@lru_cache(maxsize=4)  # Every rule asks for the same views of the same reply.
def prose(reply: str, filler: str = " ") -> str:
    """The reply with blocks blanked, and with `filler` written over inline code and addresses."""
    return re.sub(f"{INLINE_CODE}|{_ADDRESS}", lambda found: filler * len(found[0]), outside_blocks(reply))


def without_markers(text: str) -> str:
    return re.sub(rf"(?m)^[ \t]*{NUMBER_MARK}", _blank, text)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _worded(text: str, pattern: str) -> list[Span]:
    return [found.span() for found in re.finditer(pattern, text) if re.search(r"[^\W_]", found[0])]


def words(reply: str) -> list[Span]:
    # Chinese and Japanese have no spaces, and their words average about two characters.
    return _worded(without_markers(prose(reply, "x")), rf"[{HAN}{KANA}]{{1,2}}|[^\s—{HAN}{KANA}]+")


def sentences(reply: str) -> list[Span]:
    """A list item is a sentence, a heading is not, and a wrapped line goes on."""
    text = without_markers(re.sub(HEADING, _blank, prose(reply, "X")))
    text = re.sub(r"\r?\n(?=\w)", _unwrapped, text)
    return [(start, end) for start, end in splitter.sentences(text) if re.search(r"[^\W_]", text[start:end])]


def _unwrapped(line_break: re.Match[str]) -> str:
    return _blank(line_break) if line_break.string[line_break.end()].islower() else line_break[0]


def paragraphs(reply: str) -> list[Span]:
    return _worded(re.sub(HEADING, _blank, outside_blocks(reply)), r"\S[^\n]*(?:\n[ \t]*\S[^\n]*)*")


def lines(reply: str) -> list[Span]:
    return [line.span() for line in re.finditer(r"\S[^\r\n]*", reply) if not re.match(FENCE_LINE, line[0])]


def characters(reply: str) -> list[Span]:
    start = len(reply) - len(reply.lstrip())
    return [(start + at, start + at + 1) for at in range(len(reply.strip()))]


def bullets(reply: str) -> list[Span]:
    """The outermost bullets; sub-points belong to the bullet above them."""
    return _outermost(list(re.finditer(BULLET, outside_blocks(reply))))


def items(reply: str) -> list[Span]:
    text = outside_blocks(reply)
    found = [*re.finditer(BULLET, text), *re.finditer(NUMBERED, text)]
    return sorted(_outermost(found))


def _outermost(found: list[re.Match[str]]) -> list[Span]:
    margin = min((len(item[1].expandtabs(4)) for item in found), default=0)
    return [item.span() for item in found if len(item[1].expandtabs(4)) < margin + 2]
