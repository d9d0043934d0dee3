"""The main screens at both sizes, as text. UPDATE_SNAPSHOTS=1 writes them anew: read the diff."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.app import SMALL, WIDE, running
from tests.support.chats import asks_for_summary

FOLDER = Path(__file__).with_name("snapshots")
CHAT = {
    "Plan a week in Lisbon from 3 May": "Start in **Alfama**, then take tram 28 to Estrela.",
    "From now on, never use the word oysters.": "Understood. " + "There is plenty else to eat. " * 6,
    "What will it cost?": "| Item | Euros |\n|---|--:|\n| Hotel | 640 |\n| Trams | 42 |",
    "Add that up in code.": "```python\nprint(640 + 42)\n```",
    "/compact": "",
    "Where should we eat on Friday?": "Try the oysters at the market.",
    "Something else?": "A vegetarian place near the castle.",
}


def respond(seen):
    if asks_for_summary(seen):
        return "Aim: a week in Lisbon, from 3 May."
    return [reply for question, reply in CHAT.items() if question in seen.last][-1]


def steady(ui):
    """The screen without what differs from run to run: the session's id, a scrollbar's guess."""
    text = ui.text
    if ui.app.screen is not ui.main:  # what lies behind a dialog is in the text only after some frames
        box = ui.app.screen.frame.region
        text = "\n".join(row[box.x : box.right] for row in text.split("\n")[box.y : box.bottom])
    text = text.replace(ui.chat.session.log.name, "abc123")
    text = re.sub("[▁-▇](?=│)", " ", text)  # it depends on which heights were known as the chat grew
    return re.sub(r" just now|1 min ago", " just now", text).strip("\n") + "\n"


async def matches(ui, name, last_drawn):
    await ui.until(last_drawn)
    path = FOLDER / f"{name}-{ui.app.size.width}x{ui.app.size.height}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        await asyncio.sleep(3)  # the rest of the new screen is not known, so it cannot be waited for
        path.write_text(steady(ui), encoding="utf-8")
    expected = path.read_text(encoding="utf-8")
    with suppress(AssertionError):  # the comparison below shows where they differ
        await ui.until(lambda: steady(ui) == expected, seconds=30)
    assert steady(ui) == expected, f"{path.name} differs. If that is meant, run with UPDATE_SNAPSHOTS=1."


@pytest.mark.parametrize("size", [WIDE, SMALL], ids=["wide", "small"])
async def test_the_main_screens_look_as_recorded(server, size):
    server.respond = respond
    async with running(server, size=size, settings={"system": "You plan trips.", "budget": 1000}) as ui:
        await matches(ui, "empty", "F1 help")
        await ui.send(*CHAT)
        await ui.type("And on Saturday?")
        await matches(ui, "chat", "> And on Saturday?")
        await ui.press("f2")
        await matches(ui, "other-pane", "what was sent" if size == WIDE else "back to chat")
        await ui.press("f2", "ctrl+up", "up", "up", "w")
        await matches(ui, "why", "F3 ")
        await ui.press("escape", "ctrl+r")
        await matches(ui, "sessions", "Ctrl+D delete")
