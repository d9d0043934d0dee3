"""Make the README's picture from a real chat with the built-in model.

.venv/bin/python scripts/screenshot.py [FILE.svg]
"""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from xml.sax.saxutils import escape

from rich.cells import cell_len
from rich.segment import Segment
from textual.strip import Strip

from ctxchat.chat.opening import ChatOptions
from ctxchat.ui.app import build

SIZE = (140, 38)
SETTINGS = {
    "model": "builtin/smollm2",
    "system": "You are a travel guide. Answer in one short sentence.",
    "temperature": 0.0,
    "budget": 800,
}
LINES = (
    "/rename A week in Lisbon",
    "What is the capital of Portugal?",
    "/pin Never use the word seafood.",
    "What language is spoken there?",
    "What is Lisbon famous for?",
    "How do people get around the city?",
    "What is a pastel de nata?",
    "What is fado?",
    "What currency does Portugal use?",
    "What is the weather like in May?",
    "/compact",
    "What food is Lisbon known for?",
    "I prefer walking. Where can I watch the sunset?",
)
DRAFT = "And a day trip?"

WIDTH, HEIGHT, MARGIN = 9, 19, 12  # of a cell, and round the screen, in pixels
FONTS = "'DejaVu Sans Mono', Menlo, Consolas, monospace"
# Frames are drawn as lines, because few fonts' box characters meet at this spacing.
STROKES = {
    "─": "m0 9.5h9",
    "│": "m4.5 0v19",
    "╭": "m9 9.5q-4.5 0 -4.5 4.5v5",
    "╮": "m0 9.5q4.5 0 4.5 4.5v5",
    "╰": "m9 9.5q-4.5 0 -4.5 -4.5v-5",
    "╯": "m0 9.5q4.5 0 4.5 -4.5v-5",
}


async def chat() -> tuple[list[Strip], str]:
    """The screen's rows after the lines have been typed, and its background."""
    app = build(ChatOptions(SETTINGS))
    async with app.run_test(size=SIZE) as pilot:
        await app.ready.wait()
        for line in LINES:
            app.main.notices.clear()
            if error := (await app.main.submit(line)).error:
                raise SystemExit(f"{line}: {error.message}")
        app.main.composer.put(DRAFT)
        await pilot.pause(2)  # for the draft to be counted
        return app.screen._compositor.render_strips(), app.screen.styles.background.hex


def shapes(segment: Segment, column: int, top: int, screen: str) -> Iterator[str]:
    style = segment.style
    ink, paper = (each.get_truecolor().hex if each else screen for each in (style.color, style.bgcolor))
    if style.reverse:
        ink, paper = paper, ink
    if paper.lower() != screen.lower():
        size = f'width="{segment.cell_length * WIDTH}" height="{HEIGHT}"'
        yield f'<rect x="{column * WIDTH}" y="{top}" {size} fill="{paper}" shape-rendering="crispEdges"/>'
    weight = ' font-weight="bold"' * bool(style.bold)
    # Each word and each sign is placed by itself, so that the columns hold in any font.
    for found in re.finditer(r"[!-~]+|─+|\S", segment.text):
        text, left = found[0], (column + cell_len(segment.text[: found.start()])) * WIDTH
        if text[0] in STROKES:
            path = STROKES[text[0]] + "h9" * (len(text) - 1)
            yield f'<path d="M{left} {top}{path}" fill="none" stroke="{ink}"/>'
        else:
            place = f'x="{left}" y="{top + 14}" textLength="{cell_len(text) * WIDTH}"'
            yield f'<text {place} fill="{ink}"{weight}>{escape(text)}</text>'


def as_svg(rows: list[Strip], screen: str) -> str:
    width, height = SIZE[0] * WIDTH + 2 * MARGIN, SIZE[1] * HEIGHT + 2 * MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">',
        "<title>ctxchat: the transcript, beside the request that the model was sent</title>",
        f'<rect width="{width}" height="{height}" rx="10" fill="{screen}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" font-family="{FONTS}" font-size="15">',
    ]
    for index, row in enumerate(rows):
        column, drawn = 0, []
        for segment in row.simplify():
            drawn += shapes(segment, column, index * HEIGHT, screen)
            column += segment.cell_length
        lines.append("".join(drawn))
    return "\n".join((*lines, "</g></svg>", ""))


def main() -> None:
    usual = Path(__file__).parents[1] / "docs" / "screenshot.svg"
    target = Path(sys.argv[1] if sys.argv[1:] else usual).resolve()
    # A home and a folder of its own keep the user's config, sessions and AGENTS.md out of the picture.
    with tempfile.TemporaryDirectory() as home, chdir(home):
        os.environ["CTXCHAT_HOME"] = home
        os.environ.pop("NO_COLOR", None)
        picture = as_svg(*asyncio.run(chat()))
    target.write_text(picture, encoding="utf-8")
    print(target)


if __name__ == "__main__":
    main()
