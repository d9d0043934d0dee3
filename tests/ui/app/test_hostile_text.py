"""Markup, escapes, bidirectional controls, NUL and lone surrogates, in every place that shows text."""

import unicodedata
from pathlib import Path

from ctxchat.chat.host import Offer
from tests.support.app import running
from tests.support.chats import asks_for_summary, words
from tests.support.mcp_server import stdio_entry, write_mcp_json
from tests.support.server import Answer

HOSTILE = "[/INST] [b]x[/] \x1b]0;t\x07\u202e\x00\x9b\ud800"
SHOWN = "[/INST] [b]x[/] ␛]0;t␇�␀��"
MARKUP = "[/INST] [b]x[/]"  # where the rest is cut short, or spelt as JSON spells it


async def shows(ui, *texts):
    for text in texts:
        await ui.until(text)
    controls = {each for each in ui.text if unicodedata.category(each) in ("Cc", "Cf", "Cs")}
    assert controls == {"\n"}


async def test_in_the_transcript_the_bars_and_the_notices(server):
    server.queue(Answer(f"Said {HOSTILE}", f"Thought {HOSTILE}"), Answer(status=400, error=f"No {HOSTILE}"))
    async with running(server, pins=[f"Rule {HOSTILE}"]) as ui:
        await ui.send(f"Title {HOSTILE}")
        await ui.press("ctrl+up", "space", "escape")
        await shows(ui, f"Said {SHOWN}", f"Thought {SHOWN}", f"◆1 Rule {SHOWN}")
        await ui.until(lambda: ui.text.startswith(f" Title {SHOWN}"))
        await ui.send(f"Again {HOSTILE}")
        await shows(ui, f"No {MARKUP}", f"> Again {SHOWN}")
        ui.chat.session.status(f"Status {HOSTILE}")
        ui.chat.session.notice(f"Notice {HOSTILE}", Offer(f"Offer {HOSTILE}", f"/pin {HOSTILE}"))
        ui.main.output.open(f"/name {HOSTILE}", f"Output {HOSTILE}")
        ui.main.tray.show_queue([f"Queued {HOSTILE}"])
        await shows(
            ui, *(f"{text} {SHOWN}" for text in ("Status", "Notice", "Offer", "/name", "Output", "Queued"))
        )
        await ui.press("ctrl+p")
        await shows(ui, f"▌ Offer {MARKUP}")


async def test_in_the_pickers_and_editors(server):
    server.respond = f"```{MARKUP}\nCode {HOSTILE}\n```\n\n```\nMore\n```"
    server.models += [f"model {HOSTILE}", "[/INST][b]x[/]"]
    async with running(server) as ui:
        await ui.send(f"Title {HOSTILE}")
        for line, text in {
            "/resume": f"● Title {SHOWN}",
            "/copy code": f"▌ Code {SHOWN}",
            "/rename": f"Title {SHOWN}",
            "/model": "openai/[/INST][b]x[/]",
        }.items():
            await ui.enter(line)
            await ui.dialog(text)
            await shows(ui)
            await ui.press("escape")
            await ui.idle()
        await ui.send("/edit 1")
        await shows(ui, f"/edit 1 Title {SHOWN}")
        await ui.press("escape", "ctrl+f")
        await ui.dialog("Find in this chat")
        await ui.type(f"Title {HOSTILE}")
        await shows(ui, f"> Title {SHOWN}")


async def test_in_the_inspector_and_its_screens(server):
    server.respond = lambda seen: f"Sum {HOSTILE}" if asks_for_summary(seen) else words(40)
    async with running(server, settings={"system": f"Be {HOSTILE}"}, pins=[f"Rule {HOSTILE}"]) as ui:
        await ui.send("One", f"The code is 4417 {HOSTILE}", "Three", "Four", "/compact", "Five")
        await shows(ui, f"Be {SHOWN}", f"Sum {MARKUP}")
        for line, text in (("/rules", f"Rule {MARKUP}"), ("/losses", "4417"), ("/cache", "summary")):
            await ui.enter(line)
            await ui.dialog(text)
            await shows(ui)
            await ui.press("escape")
        await ui.click("Raw")
        await shows(ui, '"role":"system"', "[/INST]")
        await ui.send(f"/why {HOSTILE}")
        await shows(ui, f"/why {SHOWN}")


async def test_in_tool_calls_and_the_names_of_files(server, home):
    write_mcp_json(home, demo=stdio_entry())
    Path("[b]x\x1b\u202e.txt").write_text("Notes")
    sendable = HOSTILE.removesuffix("\ud800")
    server.queue(
        Answer(calls=[(f"Name {HOSTILE}", {}), ("echo", {"text": f"A\nLine {sendable}", HOSTILE: 1})])
    )
    async with running(server) as ui:
        await ui.type("See @")
        await shows(ui, "▌ [b]x␛�.txt")
        await ui.press("tab")
        await shows(ui, "+ [b]x␛�.txt  ~")
        await ui.press("enter")
        await ui.dialog("Run demo/echo?")
        await shows(ui, f"│ Line {SHOWN[:-1]}", f"  {MARKUP}")
        await ui.answer("always", "y")
        await ui.idle()
        await shows(ui, f"Name {MARKUP}", "[b]x␛�.txt")
