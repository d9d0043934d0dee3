"""Lessons in the app, by key and by mouse, at both sizes."""

import re
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from textual import events

from ctxchat.lab.lessons import SHIPPED
from ctxchat.lab.lessons.lesson import listing
from ctxchat.ui.learn.app import build
from tests.support.app import SMALL, WIDE, Driven, configure, start_on
from tests.support.server import Answer, ScriptedServer
from tests.support.tmux import CTXCHAT, Terminal, needs_tmux

PATIENCE = 60  # seconds


@pytest.fixture
def server():
    configure()
    with ScriptedServer("Biscuit.") as server:
        yield server


@asynccontextmanager
async def learning(server, name, size=SMALL):
    app = build(start_on(server), name)
    async with app.run_test(size=size) as pilot:
        ui = Driven(app, pilot)
        await ui.until(" 1 of " if name else "Type a number", PATIENCE)
        await turn(ui)
        yield ui


async def turn(ui, *keys):
    for key in keys or [None]:
        await ui.press(*[key] if key else [])
        await ui.until(lambda: not ui.main.playing and "Playing…" not in ui.text, PATIENCE)


@pytest.mark.parametrize("size", [SMALL, WIDE])
async def test_enter_and_digits_take_a_lesson_to_its_end_and_on_to_the_next(server, size):
    async with learning(server, "sent", size) as ui:
        await ui.until("planted")
        await turn(ui, "enter", "enter")
        await ui.until("Predict first: type a number")
        assert not server.requests
        await turn(ui, "1", "enter")
        await ui.until("✗ You predicted “Just that question”. It was: The whole chat")
        assert ui.main.panes.inspecting
        await turn(ui, "enter", "enter", "2", "enter", "enter", "enter")
        await ui.click("Yes")
        await ui.until("The end: you predicted 1 of 3.", PATIENCE)
        await turn(ui, "enter")
        await ui.dialog("Type a number")
        await ui.press("enter")
        await ui.until("The window drops your rule · the problem · 1 of 6", PATIENCE)


async def test_typing_is_a_message_and_turns_no_page(server):
    async with learning(server, "sent") as ui:
        await turn(ui, "enter")
        await ui.press("2", "a", "left", "1", "enter")
        await ui.until(lambda: ui.messages[-2:] == ["21a", "Biscuit."], PATIENCE)
        await ui.until("From before your own turns")
        await turn(ui, "7", "enter")
        assert ui.main.player.asking and len(server.requests) == 1
        await turn(ui, "backspace", "2", "enter")
        await ui.until("sent all 3 messages")
        assert "21a" not in server.requests[-1].text


@pytest.mark.parametrize("size", [SMALL, WIDE])
@pytest.mark.parametrize("name", ["window", "summary", "ignored", "delegate"])
async def test_what_a_card_speaks_of_is_on_screen_and_its_figure_is_the_panes(server, name, size):
    async with learning(server, name, size) as ui:
        player = ui.main.player
        while player.upcoming:
            await turn(ui, *["1"] * player.asking, "enter")
            await ui.until(player.lesson.watch)
            assert "taller window" not in ui.text
            card = player.cards[-1]
            if card.facts.get("replies") and ui.main.panes.inspecting:
                await ui.until(f" {card.facts['tokens']} / ")


@pytest.mark.parametrize("size", [SMALL, WIDE])
async def test_the_first_lesson_shows_no_cache_figure(server, size):
    async with learning(server, "sent", size) as ui:
        while ui.main.player.upcoming:
            await turn(ui, *["1"] * ui.main.player.asking, "enter")
            assert not re.search(r"(?i)cache|\bhit\b", ui.text), ui.text


async def test_going_back_rereads_and_replays_nothing(server):
    async with learning(server, "sent") as ui:
        await turn(ui, "enter", "2", "enter", "left")
        await ui.until("This is a real chat")
        await turn(ui, "enter")
        await ui.until("As you predicted")
        assert len(server.requests) == 1


async def test_a_failed_step_says_why_and_can_be_tried_again_or_skipped(server):
    server.queue(*[Answer(status=400, error="Out of order")] * 2)
    async with learning(server, "window") as ui:
        await turn(ui, "enter", "enter")
        await ui.until("Enter try again")
        assert "Out of order" in ui.text and len(server.requests) == 2
        await turn(ui, "right", "enter")
        await ui.until("3 of 6")


async def test_with_no_lesson_named_the_list_shows_them_all(server):
    async with learning(server, None) as ui:
        assert all(lesson.title in ui.text for lesson in listing().values())
        await ui.press("escape")
        await ui.until("No lesson is open")
        await ui.send(f"/learn {SHIPPED[3]}")
        await ui.until("Sent, but ignored · the problem", PATIENCE)


async def test_a_lessons_text_stays_text_and_leaves_room_for_its_keys(server):
    text = r"[bold]x[/] [@click=app.quit]y \u001b[2J"
    Path("a.toml").write_text(f'title = "{text}"\n[[step]]\nsay = "{text}{" word" * 900}"\n')
    async with learning(server, "a.toml") as ui:
        await ui.until("more lessons")
        assert ui.text.count("[bold]x[/] [@click=app.quit]y ␛[2J") >= 2 and "\x1b" not in ui.text


@needs_tmux
def test_in_a_terminal_fast_typing_is_sent_and_enter_alone_goes_on(server):
    flags = ("-m", "openai/scripted", "--base-url", server.base_url())
    with Terminal(CTXCHAT, "learn", "window", *flags, size=SMALL) as terminal:
        terminal.until("Enter send", PATIENCE)
        terminal.press("H", "i", "Enter")
        terminal.until(lambda: "Biscuit." in terminal.screen() and "F1" in terminal.screen(), PATIENCE)
        assert "1 of 6" in terminal.screen() and server.requests[0].last == "Hi"
        terminal.press("Enter")
        terminal.until("2 of 6", PATIENCE)


@pytest.mark.parametrize("number", [1, 2, 12])
async def test_a_number_typed_in_the_list_opens_that_lesson(server, number):
    async with learning(server, None) as ui:
        await ui.press(*str(number), "enter")
        await ui.until(lambda: ui.main.player, PATIENCE)
        assert ui.main.player.lesson == listing()[SHIPPED[number - 1]]


async def test_a_list_that_opens_while_the_window_is_blurred_takes_typing(server):
    async with learning(server, "sent") as ui:
        ui.app.post_message(events.AppBlur())
        await ui.pilot.pause()
        ui.main.submit("/learn")
        await ui.until("Type a number")
        await ui.press("4", "enter")
        await ui.until("Sent, but ignored · the problem", 10)
