"""Sharing the screen, at any size."""

from ctxchat.chat.host import Offer
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Message
from ctxchat.settings.config import load_config
from ctxchat.store.reader import Reader
from ctxchat.ui.output import hanging
from tests.support.app import SMALL, running


async def test_the_inspector_is_resized_by_key_and_mouse_hidden_and_remembered(server):
    async with running(server) as ui:
        inspector = ui.main.panes.inspector
        before = inspector.region.width
        await ui.press("f7")
        await ui.until(lambda: inspector.region.width > before)
        await ui.pilot.mouse_down("Grip")
        await ui.pilot.hover(offset=(63, 9))
        await ui.pilot.mouse_up(offset=(63, 9))
        await ui.until(lambda: load_config()["inspector_width"] == 60)
        await ui.press("f2")
        await ui.send("Hello", "/drop 1")
        await ui.until("○  1 you")  # a hidden inspector still gives the fates
        assert "Blocks" not in ui.text
    async with running(server) as ui:
        assert "Blocks" not in ui.text
        await ui.press("f2")
        await ui.until(lambda: ui.main.panes.inspector.region.width == 96)


async def test_on_a_narrow_screen_the_inspector_is_a_tab(server):
    async with running(server, size=SMALL) as ui:
        await ui.send("Hello")
        await ui.until("hit")
        assert "Blocks" not in ui.text
        await ui.press("ctrl+up")
        await ui.click(" Sent ")
        await ui.until("Blocks")
        assert "Transcript" not in ui.text and ui.main.composer.has_focus
        await ui.pilot.resize_terminal(120, 30)
        await ui.until(lambda: "Blocks" in ui.text and "Transcript" in ui.text)


async def test_long_output_scrolls_from_the_input_and_escape_closes_it(server):
    async with running(server, size=SMALL) as ui:
        await ui.send("/help all")
        await ui.until("/unpin N")
        await ui.press(*["pagedown"] * 15)
        await ui.until("Start a line with //")
        await ui.press("escape")
        await ui.until(lambda: "Start a line" not in ui.text)


def test_a_long_row_goes_on_under_its_last_column():
    assert hanging("  /pin N   keeps a rule for good", 24) == [
        "  /pin N   keeps a rule",
        "           for good",
    ]


async def test_a_tiny_screen_keeps_the_input_whatever_is_open(server):
    async with running(server, size=(20, 5)) as ui:
        await ui.send("From now on, always answer in French.", "/help")
        await ui.type("draft")
        await ui.until("> draft")
        for key in ("f1", "ctrl+p", "ctrl+r", "ctrl+f", "f2", "tab"):
            await ui.press(key, "escape")
        await ui.until("> draft")


async def test_opening_and_sending_read_no_more_of_a_long_chat_than_of_a_short_one(server, monkeypatch):
    read, real = [], Reader._item
    monkeypatch.setattr(Reader, "_item", lambda self, *row: read.append(row) or real(self, *row))
    async with running(server) as ui:
        said = [MessageAdded(Message(n, ("assistant", "user")[n % 2], f"Line {n}")) for n in range(1, 1001)]
        with ui.chat.session.log.together():
            for event in (*said, Cut("drop", tuple(range(1, 997)))):
                ui.chat.session.log.write(event)
            ui.chat.session.log.checkpoint()
    read.clear()
    async with running(server, session="last") as ui:
        await ui.until("Line 1000")
        await ui.send("More")
        await ui.until("Reply")
        assert len(read) < 200


async def test_no_notice_or_offer_is_crowded_out(server):
    async with running(server, size=(80, 24)) as ui:
        ui.chat.session.notice("Oldest. " + "word " * 60, Offer("first step", "/cost"))
        ui.chat.session.notice("Newest. " + "word " * 300, Offer("second step", "/cost"))
        for text in ("Oldest.", "F3 first step", "Newest.", "F4 second step", "Message, or /"):
            await ui.until(text, seconds=5)
