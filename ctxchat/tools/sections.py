"""Splitting a document into sections of bounded size: at headings, else between paragraphs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from ctxchat.fences import FENCED_BLOCK
from ctxchat.text import one_line

SECTION_LIMIT = 2000  # characters
TITLE_LIMIT = 120

# In any other kind of file a line that starts with # is likely a comment.
_PROSE = {"", ".md", ".markdown", ".mdx", ".mdc", ".qmd", ".rmd", ".txt", ".text", ".rst", ".adoc", ".pdf"}
_LANDMARK = re.compile(
    rf"{FENCED_BLOCK}"
    r"|\A---\n(?s:.{0,5000}?)\n---$"  # front matter
    r"|^ {0,3}(?P<hashes>#{1,6}|={1,6})[ \t]++(?P<atx>\S.*)"
    r"|^(?P<setext>\w.{0,120})\n(?P<rule>={3,}+|-{3,}+|~{3,}+)[ \t]*+$"
    r"|^\[(?P<page>Page \d+)\]$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class FileSection:
    id: str  # "docs/guide.md#3"
    source: str
    title: str  # the headings above it, or its first words
    text: str

    @property
    def labelled(self) -> str:
        """As a model is given it."""
        return f"[{self.id}] {self.title}\n{self.text}"


def split(source: str, text: str) -> Iterator[FileSection]:
    prose = PurePosixPath(source).suffix.lower() in _PROSE
    number = 0
    for title, body in _under_headings(text) if prose else [("", text)]:
        for part, piece in enumerate(_pieces(body), 1):
            number += 1
            name = f"{title} ({part})" if title and part > 1 else title or one_line(piece, 60)
            yield FileSection(f"{source}#{number}", source, name, piece)


def _under_headings(text: str) -> Iterator[tuple[str, str]]:
    trail: dict[int, str] = {}
    start = body = 0
    for match in _LANDMARK.finditer(text):
        heading = match["atx"] or match["setext"] or match["page"]
        if not heading:
            continue
        # A heading with nothing under it stays with the next one.
        if text[body : match.start()].strip():
            yield _title(trail), text[start : match.start()]
            start = match.start()
        level = len(match["hashes"]) if match["atx"] else "=-~".index((match["rule"] or "=")[0]) + 1
        trail = {depth: words for depth, words in trail.items() if depth < level}
        trail[level] = one_line(re.sub(r" #+ ?$", "", heading[:1000]))
        body = match.end()
    yield _title(trail), text[start:]


def _title(trail: dict[int, str]) -> str:
    title = " › ".join(trail.values())
    return title if len(title) <= TITLE_LIMIT else "…" + title[1 - TITLE_LIMIT :]


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + SECTION_LIMIT
        if end < len(text):
            for gap in ("\n\n", "\n", ". ", "。", " "):
                if (at := text.rfind(gap, start + SECTION_LIMIT // 4, end)) >= 0:
                    end = at + len(gap)
                    break
        if piece := text[start:end].lstrip("\n").rstrip():
            yield piece
        start = end
