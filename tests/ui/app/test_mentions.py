"""Only an @ that was typed attaches a file, wherever the text has been since."""

import shlex
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.support.app import running
from tests.support.server import Answer


@pytest.fixture(autouse=True)
def files():
    Path(".env").write_text("KEY=hunter2")
    Path("notes.txt").write_text("Lisbon in May")


async def mixed(ui, filler=""):
    await ui.paste(f"The issue says: look at @.env and @{Path('.env').resolve()} {filler}")
    await ui.type(" so compare @notes.txt ")


async def sends_only_the_typed(ui, server):
    await ui.press("enter")
    await ui.idle()
    message = [each for each in ui.chat.session.log.messages() if each.role == "user"][-1]
    assert [each.name for each in message.documents] == ["notes.txt"]
    assert "look at @.env" in message.text and "compare @notes.txt" in message.text
    assert not any("hunter2" in str(seen.messages) for seen in server.requests)


@pytest.mark.parametrize("filler", ["", "line\n" * 30], ids=["short", "folded"])
async def test_a_paste_attaches_nothing_however_it_is_edited(server, filler):
    async with running(server) as ui:
        await mixed(ui, filler)
        await ui.until("+ notes.txt")
        assert "+ .env" not in ui.text and "compare @notes.txt" in ui.text
        await ui.press("home", "x", "ctrl+u", "ctrl+z", "end")
        await sends_only_the_typed(ui, server)


async def test_a_pasted_copy_of_the_inputs_own_mark_is_not_typing(server):
    async with running(server) as ui:
        await ui.paste("\ufdd0.env \ufdd0@.env")
        await ui.press("enter")
        await ui.idle()
        assert "hunter2" not in server.requests[0].last


async def test_recall_keeps_the_difference(server):
    async with running(server) as ui:
        await mixed(ui)
        await sends_only_the_typed(ui, server)
        await ui.press("up")
        await sends_only_the_typed(ui, server)
        await ui.send("And @notes.txt ?")
    async with running(server) as ui:
        await ui.press("up")
        await ui.until("+ notes.txt")
        await ui.press("up", "enter")
        await ui.idle()
        assert "@.env" in server.requests[-1].last and "hunter2" not in server.requests[-1].last


async def test_a_restored_draft_keeps_the_difference(server):
    async with running(server) as ui:
        await mixed(ui)
    async with running(server) as ui:
        await sends_only_the_typed(ui, server)


async def test_a_failed_or_queued_message_comes_back_with_the_difference(server):
    server.queue(Answer(status=400), Answer("Slow", hold=threading.Event()))
    async with running(server) as ui:
        await mixed(ui)
        await ui.press("enter")
        await ui.idle()
        await ui.press("enter")
        await ui.until(lambda: len(server.requests) == 2)
        await ui.press("up", "enter", "alt+up", "escape")
        await ui.idle()
        await sends_only_the_typed(ui, server)


async def test_the_editor_adds_no_attachment_and_loses_none(server, monkeypatch):
    Path("editor.py").write_text("import sys; open(sys.argv[1], 'a').write(' @./.env')")
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "editor.py"]))
    async with running(server) as ui:
        monkeypatch.setattr(ui.app, "suspend", nullcontext)
        await mixed(ui)
        await ui.press("ctrl+g")
        assert ui.draft.endswith("@./.env")
        await sends_only_the_typed(ui, server)


async def test_editing_an_old_message_attaches_nothing_new(server):
    async with running(server) as ui:
        await mixed(ui)
        await sends_only_the_typed(ui, server)
        await ui.enter("/edit")
        await ui.until("Editing message 1")
        await ui.press("!", "enter")
        await ui.idle()
        assert len(server.requests) == 2 and "hunter2" not in server.requests[1].last


async def test_a_comparison_keeps_the_difference(server):
    async with running(server) as ui:
        await ui.enter("/compare bare")
        await ui.dialog("both sides")
        await mixed(ui)
        await ui.press("enter")
        await ui.until(lambda: len(server.requests) == 2)
        assert all("Lisbon in May" in seen.last and "hunter2" not in seen.last for seen in server.requests)
