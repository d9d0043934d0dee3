"""TeX mathematics inside Markdown: finding it, so that the transcript and the HTML export show its source.

A parser's plug-in would come too late. By then a formula's bars have split its table row, and its = line
has become a heading. So the formula's punctuation is escaped before any parsing.
"""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

_CLOSERS = {"$": "$", "$$": "$$", "\\(": "\\)", "\\[": "\\]"}
_MARKERS = r"(?:[ \t>]|[-+*] |\d{1,9}[.)] )*+"  # of the quotes and lists around a line
# The other branches step over code, addresses, escapes and the $$$ of a price guide.
_OPENER = re.compile(
    r"(?P<opener>\\[(\[]|\$\$?+(?!\$))|\$++|\\."
    r"|(?P<ticks>`++)(?:(?:[^\n]|\n(?!\n)){1,2000}?(?<!`)(?P=ticks)(?!`))?|https?://[^\s)]++"
)
_DISPLAY = re.compile(rf"{_MARKERS}(\$\$|\\\[)[ \t]*+(?:\\begin.*)?\r?$", re.MULTILINE)
_TEX = re.compile(r"\\|\^|_\{|^[ \t>]*=", re.MULTILINE)
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_BLOCKS = MarkdownIt("js-default").disable(["inline", "lheading"])


def display_closer(line: str) -> str:
    """What ends the displayed formula that this line opens; "" if it opens none."""
    found = _DISPLAY.match(line)
    return _CLOSERS[found[1]] if found and _CLOSERS[found[1]] not in line[found.end(1) :] else ""


def escape_math(markdown: str) -> str:
    """The same Markdown, in which each formula is plain text. A formula that is still arriving counts too."""
    if not re.search(r"\$|\\[(\[]", markdown):
        return markdown
    markdown = re.sub(r"\r\n?", "\n", markdown)
    pieces: list[str] = []
    done = 0
    for start, stop in _formulas(markdown):
        quoted = markdown[markdown.rfind("\n", 0, start) + 1 : start].lstrip().startswith(">")
        first, *rest = markdown[start:stop].split("\n")
        lines = [_escaped(first)]
        for line in rest:
            source = line.lstrip(" \t>" if quoted else " \t")
            # A no-break space keeps an empty line from ending the paragraph.
            lines.append(line.removesuffix(source) + (_escaped(source) or "\u00a0"))
        pieces += (markdown[done:start], "\n".join(lines))
        done = stop
    return "".join((*pieces, markdown[done:]))


def _escaped(source: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", source)


def _formulas(text: str) -> Iterator[tuple[int, int]]:
    starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text)]
    code = [each.map for each in _BLOCKS.parse(text) if each.type in ("fence", "code_block") and each.map]
    at = 0
    for first, last in [*code, (-1, -1)]:
        while found := _OPENER.search(text, at, starts[first]):
            stop = _end_of_formula(text, found) if found["opener"] else None
            at = stop or found.end()
            if stop:
                yield found.start(), stop
        at = max(at, starts[last])


def _end_of_formula(text: str, opener: re.Match[str]) -> int | None:
    """None where the dollar sign is more likely money, or a shell's."""
    sign, closer = opener[0], _CLOSERS[opener[0]]
    display = _DISPLAY.match(text, text.rfind("\n", 0, opener.start()) + 1)
    displayed = bool(display and display.end(1) == opener.end())
    limit = "`|~~~" if displayed else r"`|\n" if sign == "$" else r"`|\n[ \t>]*+\n"
    body = re.compile(rf"(?:(?!{re.escape(closer)}|{limit})(?:\\.|[\s\S]))*+").match(text, opener.end())
    assert body
    source, closed = body[0], text.startswith(closer, body.end())
    stop = body.end() + len(closer) if closed else opener.end() + len(source.rstrip())
    if displayed or sign.startswith("\\"):
        return stop
    # Pandoc's rule: no space just inside the signs, and no digit after the second.
    tight = closed and source == source.strip() and "\n" not in source and not text[stop : stop + 1].isdigit()
    tex = bool(_TEX.search(source))
    if sign == "$" and source[:1].isdigit():
        return stop if tight and (tex or "|" not in source) else None
    starts_well = not re.match(r"[)*,/]|\|[^|]*$", source)
    spaced = closed and sign == "$$" and " = " in source and "\n" not in source
    return stop if starts_well and (tight or tex or spaced) else None
