"""The picker and the dialogs."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from textual import events
from textual.app import App

from ctxchat.errors import CtxchatError
from ctxchat.ui.choices import Choice, ChoiceList
from ctxchat.ui.dialogs import Prompt, Question, TextEditor
from ctxchat.ui.picker import Picker, matching

ROWS = [Choice(str(number), f"chat {number}", "你好", (f"{number} turns",)) for number in range(1000)]
HOSTILE = "[/INST]\x1b[2J"
OPTIONS = [("y", "yes"), ("n", "no")]


@asynccontextmanager
async def opened(screen, size=(80, 24)):
    async with App().run_test(size=size) as pilot:
        results = []
        await pilot.app.push_screen(screen, results.append)
        await burst(pilot)
        yield pilot, results


async def burst(pilot, *keys):
    for key in keys:
        pilot.app.post_message(events.Key(key, key if len(key) == 1 else None))
    await pilot.pause()
    await pilot.pause()


def shown(pilot):
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


def test_an_exact_name_is_not_buried_under_looser_matches():
    labels = ["/policy-in", "/unpin", "/pins", "/pin", "/quit"]
    found = matching([Choice(label, label) for label in labels], "PIN")
    assert [choice.key for choice in found] == ["/pin", "/pins", "/unpin", "/policy-in"]


async def test_typing_ahead_picks_from_the_filtered_rows_once():
    async with opened(Picker("Chats", ROWS)) as (pilot, results):
        await burst(pilot, *"9x", "backspace", "9", "down", "enter", "enter", "escape")
        assert [choice.key for choice in results] == ["199"]


async def test_the_initial_row_is_in_view_and_previewed():
    seen = []
    picker = Picker("Chats", ROWS, initial="700", on_highlight=seen.append, preview=lambda c: f"<{c.key}>")
    async with opened(picker) as (pilot, _):
        assert "▌ chat 700" in shown(pilot)
        await burst(pilot, "down")
        assert "<701>" in shown(pilot)
        assert [choice.key for choice in seen] == ["700", "701"]


async def test_an_extra_key_picks_the_row_with_its_action():
    async with opened(Picker("Chats", ROWS, keys=[("ctrl+d", "erase")])) as (pilot, results):
        await burst(pilot, "down", "ctrl+d")
        assert (results[0].key, results[0].action) == ("1", "erase")


async def test_a_click_picks_its_row():
    async with opened(Picker("Chats", ROWS)) as (pilot, results):
        await pilot.click(ChoiceList, offset=(4, 3))
        await burst(pilot)
        assert results == [ROWS[3]]


async def test_a_failed_load_is_shown_and_typed_text_still_works():
    ready = asyncio.Event()

    async def load():
        await ready.wait()
        raise CtxchatError("server", "No answer [/b].")

    async with opened(Picker("Models", load=load, accept_typed=True)) as (pilot, results):
        assert "Loading…" in shown(pilot)
        ready.set()
        await burst(pilot)
        assert "No answer [/b]." in shown(pilot)
        await burst(pilot, *"a/b", "enter")
        assert (results[0].key, results[0].typed) == ("a/b", True)


async def test_a_highlight_that_fails_leaves_the_picker_working():
    def apply(choice):
        if choice.key == "1":
            raise CtxchatError("theme", "That one is broken.")

    async with opened(Picker("Themes", ROWS[:3], on_highlight=apply)) as (pilot, _):
        await burst(pilot, "down")
        assert "That one is broken." in shown(pilot)
        assert "▌ chat 1" in shown(pilot)
        await burst(pilot, "down")
        assert "broken" not in shown(pilot)


async def test_typing_meant_for_the_composer_does_not_answer_a_question():
    question = Question("Run it?", "body", OPTIONS)
    question.PAUSE = 0
    early = events.Key("y", "y")
    async with opened(question) as (pilot, results):
        pilot.app.post_message(early)
        question.PAUSE = 60
        await burst(pilot, *"say", "enter")
        assert results == []
        await burst(pilot, "escape")
        assert results == [None]


@pytest.mark.parametrize("size", [(80, 24), (24, 12)])
async def test_a_question_shows_its_last_line_and_takes_a_click(size):
    question = Question("Run it?", "line\n" * 500 + "the end", OPTIONS)
    question.PAUSE = 0
    async with opened(question, size) as (pilot, results):
        await burst(pilot, "end")
        await pilot.wait_for_scheduled_animations()
        assert "the end" in shown(pilot)
        await pilot.click("Keys", offset=(3, 1))
        await burst(pilot)
        assert results == ["y"]


async def test_the_text_editor_keeps_its_text_when_no_editor_is_set():
    async with opened(TextEditor("System", "a\r\nb")) as (pilot, results):
        await burst(pilot, "enter", "c", "ctrl+g", "ctrl+s")
        assert results == ["a\nb\nc"]


async def test_a_prompt_stays_on_one_line():
    async with opened(Prompt("Rename", "a")) as (pilot, results):
        pilot.app.post_message(events.Paste("b\r\nc"))
        await burst(pilot, "enter")
        assert results == ["ab c"]


@pytest.mark.parametrize("size", [(80, 24), (20, 5)])
@pytest.mark.parametrize(
    ("make", "times"),
    [
        (lambda t: Picker(t, [Choice("k", t, t, (t,))], header=t, preview=lambda _: t, keys=[("f2", t)]), 7),
        (lambda t: Question(t, t, [("y", t)]), 3),
        (lambda t: TextEditor(t, t, t), 3),
        (lambda t: Prompt(t, "", t, t), 3),
    ],
)
async def test_outside_text_is_shown_as_typed(make, times, size):
    async with opened(make(HOSTILE), size) as (pilot, results):
        assert "\x1b" not in shown(pilot)
        assert shown(pilot).count("[/INST]") >= (times if size == (80, 24) else 2)
        await burst(pilot, "escape")
        assert results == [None]
