"""Selecting, finding, copying and acting on messages."""

from ctxchat.ui import messages
from tests.support.app import SMALL, running

CODE = "Try **this**:\n\n```python\nprint(1)\n```\n\nor\n\n```sh\necho  two\n```"


def selected(ui):
    return ui.main.panes.selected and ui.main.panes.selected.number


async def test_an_old_reply_shows_its_request_and_escape_comes_back(server):
    async with running(server) as ui:
        await ui.send("One", "Two", "Three")
        await ui.press("ctrl+up", "up", "up", "up", "up")
        assert selected(ui) == 2
        await ui.until("request 1")
        await ui.until("·  5 you")
        await ui.press("down")
        await ui.until("request 2")
        await ui.press("escape")
        await ui.until("request 3")
        await ui.until("●  5 you")
        assert ui.main.composer.has_focus


async def test_a_chosen_block_marks_its_message(server):
    async with running(server) as ui:
        await ui.send("One", "Two")
        await ui.click("Blocks")
        await ui.until("+ 4 model")
        await ui.click("2 model  ")
        await ui.until("┆●  2 model")


async def test_keys_on_a_message_retry_step_drop_and_keep(server):
    server.queue("First try", "Second try")
    async with running(server) as ui:
        await ui.send("One")
        await ui.type("draft")
        await ui.press("tab", "r")
        await ui.until(lambda: ui.messages == ["One", "Second try"])
        await ui.idle()
        await ui.press("ctrl+up", "left")
        await ui.until(lambda: ui.messages == ["One", "First try"] and selected(ui) == 2)
        await ui.press("p")
        await ui.until(lambda: 2 in ui.chat.session.state.kept or 1 in ui.chat.session.state.kept)
        await ui.until("p unkeep")
        await ui.press("p")
        await ui.until(lambda: not ui.chat.session.state.kept)
        await ui.press("d")
        await ui.until("d undrop")
        assert not ui.chat.session.state.entries
        await ui.press("d")
        await ui.until(lambda: len(ui.chat.session.state.entries) == 2)
        await ui.press("x")
        assert ui.draft == "draftx"
        assert ui.main.composer.has_focus


async def test_why_on_a_breaking_reply_offers_its_cures(server):
    server.respond = "A castle."
    async with running(server, pins=["Never use the word castle."]) as ui:
        await ui.send("One")
        await ui.press("ctrl+up", "w")
        await ui.until("ignored")
        await ui.until("F3 ")


async def test_escape_twice_edits_an_earlier_turn(server):
    async with running(server) as ui:
        await ui.send("One", "Two")
        await ui.type("draft")
        await ui.main.submit("/edit")
        await ui.press("?", "up", "down")
        assert ui.draft == "/edit 3 Two?"
        await ui.press("escape")
        assert ui.draft == "draft"
        ui.app.simulate_key("escape")
        await ui.press("escape")
        await ui.dialog("Edit an earlier turn")
        await ui.press("down", "enter")
        await ui.until("Editing message 1")
        await ui.press("!", "enter")
        await ui.until(lambda: ui.messages == ["One!", "Reply 1."])
        assert ui.draft == "draft"


async def test_copy_takes_the_source_of_a_message_or_of_one_code_block(server):
    server.queue(CODE)
    async with running(server) as ui:
        await ui.send("One", "/copy")
        await ui.until(lambda: ui.app.clipboard == CODE)
        await ui.until("terminal's clipboard")
        await ui.enter("/copy 2 code")
        await ui.dialog("Copy a code block")
        await ui.press("down", "enter")
        await ui.until(lambda: ui.app.clipboard == "echo  two")
        await ui.send("/copy 1 code")
        await ui.until("has no code block")


async def test_find_steps_through_matches_from_the_newest(server):
    async with running(server, size=SMALL) as ui:
        await ui.send("A red tram", "A bus", "A yellow tram", "/find tram")
        assert selected(ui) == 5
        await ui.press("n")
        await ui.until("match 2 of 2")
        assert selected(ui) == 1
        await ui.press("n")
        await ui.until(lambda: selected(ui) == 5)
        await ui.press("escape", "ctrl+f")
        await ui.dialog("Find in this chat")
        await ui.press("ctrl+u", *"bus", "enter")
        await ui.until(lambda: selected(ui) == 3)


async def test_a_link_shows_its_target_and_only_a_web_page_can_be_opened(server):
    server.queue("[Here](https://example.org/a)")
    async with running(server) as ui:
        await ui.send("One")
        opened = []
        ui.app.open_url = opened.append
        ui.main.attempt(messages.follow(ui.main, "file:///tmp/a"))
        await ui.answer("file:///tmp/a", "o")
        await ui.press("escape")
        ui.main.panes.transcript.post_message(ui.main.panes.transcript.LinkChosen("https://example.org/a"))
        await ui.answer("open in a browser", "o")
        await ui.until(lambda: opened == ["https://example.org/a"])
