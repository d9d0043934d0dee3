"""Somebody's Markdown inside our own document: it may format itself, and can do nothing else."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ctxchat.tex import escape_math

_LONGEST = 100_000  # characters; a longer text is shown as it was written
_MOST_CELLS = 200_000  # a table's short rows are filled out, so a small text can hold very many
_MOST_GROWTH = 30
_SAFE_LINK = re.compile(r"https?://|mailto:|[^:]*$", re.IGNORECASE)
_MAY_REACH_OUT = re.compile(r"<|```|~~~|\][(:]|#|^\s*[-=]+\s*$", re.MULTILINE)
_OUR_HEADING = re.compile(r"\d+ (?:you|model|tool)\b")


def _affordable(text: str) -> bool:
    if len(text) > _LONGEST:
        return False
    lines = text.split("\n")
    return len(lines) * max(line.count("|") for line in lines) <= _MOST_CELLS


def _walk(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from _walk(token.children or ())


@cache
def _renderer() -> MarkdownIt:
    # An image would be fetched, and a reference can repeat a long address without limit.
    return MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference"])


def as_html(text: str) -> str | None:
    """A reply as HTML that runs and fetches nothing; None if it is better shown as it was written."""
    if not _affordable(text):
        return None
    parser = _renderer()
    tokens = parser.parse(escape_math(text))
    for token in _walk(tokens):
        if token.type == "link_open":
            target = str(token.attrs["href"])
            token.attrs = {"title": target}
            if ":" in target and _SAFE_LINK.match(target):
                token.attrs |= {"href": target, "rel": "noopener noreferrer", "target": "_blank"}
        elif style := token.attrs.pop("style", None):  # the page's policy allows no inline style
            token.attrs["class"] = str(style).removeprefix("text-align:")
        elif token.level >= parser.options["maxNesting"] - 1:  # what lies deeper has been left out
            return None
    html: str = parser.renderer.render(tokens, parser.options, {})
    return html if len(html) <= _MOST_GROWTH * len(escape(text)) + 1000 else None


class _Trusting(MarkdownIt):
    """Reads a text as the most lenient viewer would."""

    def validateLink(self, url: str) -> bool:
        return True


@cache
def _viewers() -> tuple[MarkdownIt, ...]:
    # A table's bar ends a code span, so viewers with and without tables see different HTML.
    return _Trusting("commonmark"), _Trusting("commonmark").enable("table")


def is_contained(text: str) -> bool:
    """Whether a text has no HTML, image or script link, and leaves the Markdown around it as it is."""
    if not _MAY_REACH_OUT.search(text):
        return True
    if not _affordable(text):
        return False
    for parser in _viewers():
        found: dict[str, object] = {}
        tokens = parser.parse(f"{text}\n\n***", found)
        if found.get("references") or not tokens or tokens[-1].type != "hr":  # a fence was left open
            return False
        for token, following in pairwise(tokens):
            if token.type == "heading_open" and _OUR_HEADING.match(following.content):
                return False
        for token in _walk(tokens):
            unsafe_link = not _SAFE_LINK.match(str(token.attrs.get("href", "")))
            too_deep = token.level >= parser.options["maxNesting"] - 1
            if token.type in ("html_block", "html_inline", "image") or unsafe_link or too_deep:
                return False
    return True
