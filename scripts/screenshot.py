"""Make the manual's pictures from real chats with the built-in model.

.venv/bin/python scripts/screenshot.py [FOLDER]
"""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path
from xml.sax.saxutils import escape

from rich.cells import cell_len
from rich.segment import Segment
from textual.strip import Strip

from ctxchat.chat.opening import ChatOptions
from ctxchat.ui.app import build
from ctxchat.ui.learn import app as learn

SETTINGS = {
    "model": "builtin/smollm2",
    "system": "You are a travel guide. Answer in one short sentence.",
    "temperature": 0.0,
}
QUESTIONS = (
    "What language is spoken there?",
    "What is Lisbon famous for?",
    "How do people get around the city?",
    "What is a pastel de nata?",
    "What currency does Portugal use?",
)
OPENING = ("What is the capital of Portugal?", "From now on, no emoji.", *QUESTIONS)
Picture = tuple[list[Strip], str]  # the screen's rows, and its background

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


async def chat(size: tuple[int, int], lines: Sequence[str], **settings: object) -> Picture:
    app = build(ChatOptions(SETTINGS | settings))
    async with app.run_test(size=size) as pilot:
        await app.ready.wait()
        for line in lines:
            app.main.notices.clear()
            if error := (await app.main.submit(line)).error:
                raise SystemExit(f"{line}: {error.message}")
        await pilot.pause(2)  # for the inspector to catch up
        return app.screen._compositor.render_strips(), app.screen.styles.background.hex


async def lesson() -> Picture:
    app = learn.build(ChatOptions({"model": SETTINGS["model"]}), "sent")
    async with app.run_test(size=(120, 28)) as pilot:
        while True:
            await pilot.pause(2)
            rows = app.screen._compositor.render_strips()
            if any("Predict" in row.text for row in rows):
                return rows, app.screen.styles.background.hex
            if app.ready.is_set() and not app.main.playing:
                await pilot.press("enter")


PICTURES = {
    "screenshot": lambda: chat(
        (152, 38), (*OPENING, "/compact", "What is fado?", "Where is Sintra?"), budget=800
    ),
    "why": lambda: chat((128, 32), (*OPENING, "/why emoji"), bare=True, policy="window", budget=120),
    "lesson": lesson,
}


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
    width, height = rows[0].cell_length * WIDTH + 2 * MARGIN, len(rows) * HEIGHT + 2 * MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">',
        "<title>ctxchat</title>",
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
    folder = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "docs").resolve()
    os.environ.pop("NO_COLOR", None)
    for name, take in PICTURES.items():
        # A home and a folder of its own keep the user's config, sessions and AGENTS.md out of the picture.
        with tempfile.TemporaryDirectory() as home, chdir(home):
            os.environ["CTXCHAT_HOME"] = home
            (folder / f"{name}.svg").write_text(as_svg(*asyncio.run(take())), encoding="utf-8")
        print(folder / f"{name}.svg")


if __name__ == "__main__":
    main()
