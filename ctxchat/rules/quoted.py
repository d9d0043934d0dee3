"""Hiding what a message only quotes: code, quotations and tagged documents. Offsets never move."""

import re

from ctxchat.fences import FENCED_BLOCK

HIDDEN = "\ufffc"

# Three quotation marks or backticks enclose a paste wherever they stand. Alone in a line they are only
# being talked about, as in "never use ``` blocks".
_BLOCK = re.compile(
    rf"""{FENCED_BLOCK}|(?P<marks>`{{3}}|"{{3}}|'{{3}})(?s:.*?)(?P=marks)|^(?:"{{3}}|'{{3}})(?s:.*)""",
    re.MULTILINE,
)
_OPENING_TAG = re.compile(r"<([A-Za-z][\w-]{0,30})(?: [^<>\n]{0,200})?>")
_QUOTED_LINE = re.compile(r"^ {0,3}>.*", re.MULTILINE)
_INLINE = re.compile(
    r"""`[^`\n]{1,400}`
      | (?<!\d)"[^"]{1,2000}"
      | „[^„“”"]{1,2000}[“”"] | “[^“”]{1,2000}” | «[^«»]{1,2000}» | 「[^「」]{1,2000}」 | 『[^『』]{1,2000}』
      | (?<!\w)['‘](?=\S)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,400}+['’](?!\w)""",
    re.VERBOSE,
)
_MOST_TAGS = 20
_OWN_TAGS = ("rules", "rule", "instructions", "constraints", "preferences", "important")


def hide_blocks(text: str) -> str:
    """The text with each fenced or tagged block overwritten by HIDDEN."""
    text = _hide(text, [block.span() for block in _BLOCK.finditer(text)])
    return _hide(text, _tagged(text))


def hide_quotations(text: str) -> str:
    """The text with quoted lines, quotations and inline code overwritten by HIDDEN."""
    for pattern in (_QUOTED_LINE, _INLINE):
        text = pattern.sub(lambda found: HIDDEN * len(found.group()), text)
    return text


def _hide(text: str, spans: list[tuple[int, int]]) -> str:
    pieces = []
    done = 0
    for start, end in spans:
        pieces += [text[done:start], HIDDEN * (end - start)]
        done = end
    return "".join([*pieces, text[done:]])


def _tagged(text: str) -> list[tuple[int, int]]:
    spans = []
    at = 0
    for _ in range(_MOST_TAGS):
        tag = _OPENING_TAG.search(text, at)
        if not tag:
            break
        at = tag.end()
        closing = f"</{tag.group(1)}>"
        if tag.group(1).lower() not in _OWN_TAGS and (close := text.find(closing, at)) >= 0:
            at = close + len(closing)
            spans.append((tag.start(), at))
    return spans
