"""The draft: what it survives, what it costs, and the keys around it."""

import threading
from pathlib import Path

import pytest

from ctxchat.settings import paths
from ctxchat.store.sessions import Store
from tests.support.app import running
from tests.support.server import Answer


async def test_a_draft_survives_a_restart_and_history_reaches_the_last_session(server):
    async with running(server) as ui:
        await ui.send("Earlier")
        await ui.type("Unsent\nlines")
    async with running(server) as ui:
        assert (ui.draft, ui.messages) == ("Unsent\nlines", [])
        await ui.press("ctrl+c")
        assert ui.draft == ""
        await ui.press("up")
        assert ui.draft == "Unsent\nlines"
        await ui.press("up", "up")
        assert ui.draft == "Earlier"


async def test_the_queue_and_the_draft_are_on_disk_before_any_clean_exit(server):
    server.queue(Answer("Slow", hold=threading.Event()))
    async with running(server) as ui:
        await ui.enter("First")
        await ui.enter("Queued")
        await ui.type("Typed")
        other = Store(paths.store_file())
        await ui.until(lambda: other.read(ui.chat.session.log.name).draft == "Queued\nTyped")
        other.close()


async def test_a_draft_that_moves_to_another_session_leaves_no_copy(server):
    async with running(server) as ui:
        await ui.send("Earlier")
        old = ui.chat.session.log.name
        await ui.type("Travelling")
        await ui.main.submit("/new")
        assert ui.draft == ui.chat.session.log.draft == "Travelling"
        assert ui.chat.session.services.store.read(old).draft == ""


async def test_redacted_text_is_not_recalled_by_up(server):
    async with running(server) as ui:
        await ui.send("The code is swordfish")
        await ui.enter("/redact swordfish")
        await ui.answer("Go ahead?", "y")
        await ui.idle()
        assert not any("swordfish" in line.text for line in ui.main.drafts.history())
        await ui.until(lambda: "swordfish" not in ui.text)


async def comes_back(ui, text):
    """Whether recall, undo, redo or the search box brings the text into view, or into the saved draft."""
    for key in ("ctrl+z", "ctrl+z", "ctrl+y", "ctrl+y", "up", "up", "up", "down", "down", "down", "ctrl+f"):
        await ui.press(key)
        ui.main.drafts.save()
        if text in ui.draft + ui.chat.session.log.draft + ui.text:
            return True
    return False


@pytest.mark.parametrize("command", ["/delete", "/redact swordfish"])
async def test_erased_text_does_not_come_back(server, command):
    async with running(server) as ui:
        await ui.send("The code is swordfish", "/find swordfish")
        await ui.type("Again swordfish")
        await ui.press("ctrl+c")
        await ui.type("Still swordfish")
        done = ui.main.submit(command)
        await ui.answer("Go ahead?", "y")
        await done
        await ui.until(lambda: "swordfish" not in ui.text)
        assert ui.draft == ("" if command == "/delete" else "Still [redacted]")
        assert not await comes_back(ui, "swordfish")


async def test_a_redact_line_is_never_saved_or_recalled(server):
    server.queue(Answer("Slow", hold=threading.Event()))
    async with running(server) as ui:
        await ui.enter("Hello")
        await ui.enter("/redact swordfish")
        await ui.type("/REDACT --all swordfish")
        ui.main.drafts.save()
        assert "swordfish" not in ui.chat.session.log.draft
        await ui.press("escape")
        await ui.idle()
        await ui.press("ctrl+c", "up")
        assert "swordfish" not in ui.draft


@pytest.mark.parametrize("line", ["/keys do not work", "/copy that, over", "/theme of the novel?"])
async def test_a_refused_command_stays_in_the_input_beside_a_waiting_draft(server, line):
    async with running(server) as ui:
        await ui.send(line)
        assert ui.draft == line and ui.app.screen is ui.main
        await ui.type("Waiting")
        await ui.press("up", "enter")
        await ui.idle()
        assert ui.draft == f"{line}\nWaiting"


async def test_a_mention_completes_and_shows_its_cost_before_it_is_sent(server):
    Path("my notes.txt").write_text("word " * 300)
    Path("blob.bin").write_bytes(bytes(range(256)) * 4)
    async with running(server) as ui:
        await ui.type("See @my")
        await ui.until("my notes.txt")
        await ui.press("tab")
        assert ui.draft == "See @my\\ notes.txt"
        await ui.until("+ my notes.txt  ~3")
        await ui.type(" @blob.bin ")
        await ui.until("✗ ")
        await ui.press(*["backspace"] * len("@blob.bin "), "enter")
        await ui.idle()
        assert "word word" in server.requests[0].last
        await ui.until(lambda: not ui.main.tray.display)


async def test_ctrl_c_copies_then_stops_then_clears_before_it_quits(server):
    server.queue(Answer("Alpha beta gamma delta", hold=threading.Event(), hold_after=1))
    async with running(server) as ui:
        await ui.enter("Hello")
        await ui.until("model Alpha beta")
        await ui.type("draft")
        y, line = next(row for row in enumerate(ui.text.split("\n")) if "model Alpha" in row[1])
        x = line.index("Alpha")
        await ui.pilot.mouse_down(offset=(x, y))
        await ui.pilot.hover(offset=(x + 9, y))
        await ui.pilot.mouse_up(offset=(x + 9, y))
        await ui.press("ctrl+c")
        await ui.until(lambda: ui.app.clipboard == "Alpha beta")
        assert ui.main.runner.running and ui.main.composer.has_focus
        await ui.press("ctrl+c")
        await ui.idle()
        assert ui.draft == "draft"
        await ui.press("ctrl+d", "ctrl+c")
        assert ui.draft == ""
        await ui.press("ctrl+c")
        await ui.until("again quits")
        assert ui.app.return_code is None
        ui.app.simulate_key("ctrl+c")
        await ui.until(lambda: ui.app.return_code == 0)


async def test_a_missing_editor_is_named_and_the_draft_stays(server):
    async with running(server) as ui:
        await ui.type("draft")
        await ui.press("ctrl+g")
        await ui.until("No editor is set")
        assert ui.draft == "draft"
