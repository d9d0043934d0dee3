"""Sending, queueing, stopping and failing."""

import asyncio
import re
import threading

import anyio
from textual.widgets import Static

from ctxchat.chat.commands.base import Command
from ctxchat.chat.host import StatusChanged
from ctxchat.settings import paths
from tests.support.app import SMALL, running
from tests.support.server import Answer

LONG = "The tram climbs past the cathedral and on towards the castle above the river. " * 3


def held(text="One two three four five six.", after=2):
    return Answer(text, chunk_size=4, hold=threading.Event(), hold_after=after)


async def test_a_prompt_from_the_command_line_is_sent_and_shown_beside_its_request(server):
    async with running(server, prompt="Plan a week in Lisbon") as ui:
        await ui.until("Reply 1.")
        await ui.until("request 1")
        await ui.until(lambda: ui.text.split("\n")[0].split()[:2] == ["Plan", "a"])
        await ui.until(lambda: "Esc stop" not in ui.text)


async def test_a_stopped_reply_keeps_its_text_and_the_next_send_works(server):
    server.queue(held())
    async with running(server) as ui:
        await ui.enter("Count")
        await ui.until("One two")
        await ui.until("Replying")
        await ui.type("Again")
        await ui.press("escape")
        await ui.until("Stopped.")
        assert ui.draft == "Again"
        await ui.press("enter")
        await ui.idle()
        assert ui.messages == ["Count", "One two ", "Again", "Reply 3."]


async def test_lines_sent_during_a_reply_wait_in_order_while_instant_commands_run(server):
    server.queue(answer := held())
    async with running(server) as ui:
        for line in ("First", "Second", "/help", "Third"):
            await ui.enter(line)
        await ui.until("queued  Third")
        assert [each.text for each in ui.main.runner.unsent] == ["Second", "Third"]
        await ui.enter("/help")
        await ui.until("Every day")
        answer.hold.set()
        await ui.idle()
        assert ui.messages[::2] == ["First", "Second", "Third"]
        await ui.until(lambda: "queued" not in ui.text)


async def test_stopping_gives_the_queue_back_and_sends_none_of_it(server):
    server.queue(held())
    async with running(server) as ui:
        await ui.enter("First")
        await ui.until("One two")
        await ui.enter("Second")
        await ui.press("alt+up")
        assert ui.draft == "Second"
        await ui.press("enter")
        await ui.type("half typed")
        await ui.press("escape")
        await ui.idle()
        assert ui.draft == "Second\nhalf typed"
        assert len(server.requests) == 1


async def test_typing_during_a_slow_summary_keeps_the_draft_and_its_count(server):
    server.respond = LONG
    async with running(server) as ui:
        await ui.send("One", "Two", "Three", "Four")
        server.queue(summary := held("Trams.", after=0))
        await ui.enter("/compact")
        await ui.until("Summarising")
        await ui.press(*"and then")
        summary.hold.set()
        await ui.until("compacted 2–4")
        await ui.idle()
        assert ui.draft == "and then"
        await ui.paste(LONG * 5)
        await ui.until(lambda: ui.text.endswith("tokens"))


async def test_a_refused_message_comes_back_and_is_not_stored_twice(server):
    server.queue(Answer(status=400, error="Not today"))
    async with running(server) as ui:
        await ui.send("Hello")
        await ui.until("Not today")
        assert ui.draft == "Hello"
        await ui.press("enter")
        await ui.idle()
        assert ui.messages == ["Hello", "Reply 1."]
        assert "Not today" not in ui.text.split("╰")[-2]


async def test_a_retry_counts_down_and_escape_ends_it(server):
    server.queue(Answer(status=429, error="Slow down", headers={"Retry-After": "50"}))
    async with running(server, size=SMALL) as ui:
        ui.main.footer.flash("Old news")
        await ui.enter("Hello")
        await ui.until("Try 2 in")
        assert re.search(r"HTTP 4.* Try 2 in \d+ s +Esc stop$", ui.text)
        await ui.press("escape")
        await ui.idle()
        await ui.until(lambda: "Try 2 in" not in ui.text)
        await ui.press("f3")
        await ui.until("Reply 1.")


async def test_a_mistyped_command_comes_back_to_be_mended_or_typed_over(server):
    async with running(server) as ui:
        await ui.send("/compcat")
        await ui.until("Did you mean")
        assert ui.draft == "/compcat"
        await ui.press(*"Hi")
        assert ui.draft == "Hi"


async def test_an_offer_is_taken_by_key_or_click_and_the_draft_stays(server):
    async with running(server) as ui:
        for rule, take in (("French", lambda: ui.press("ctrl+o")), ("Dutch", lambda: ui.click("undo"))):
            await ui.send(f"From now on, always answer in {rule}.")
            assert len(ui.chat.session.state.pinned) == 1
            await ui.type("draft")
            await take()
            await ui.until(lambda: not ui.chat.session.state.pinned)
            assert ui.draft == "draft"
            assert ui.main.composer.has_focus
            await ui.press("ctrl+c")


async def test_progress_shows_as_a_bar_and_leaves_no_timer_behind(server):
    async with running(server, size=SMALL) as ui:
        await ui.until(lambda: not ui.main.activity._early)  # connecting clears the status as it ends
        ui.main.host.notify(StatusChanged("Downloading the model", 0.5))
        await ui.until("Downloading the model  ━━━━━━─────── 50%   Esc stop")
        await ui.send("Hello")
        nodes = [ui.app, *ui.app.screen.walk_children(with_self=True)]

        def repeating():
            return [
                t for node in nodes for t in node._timers if t._task and t._active.is_set() and t._repeat != 0
            ]

        await ui.until(lambda: not repeating())


async def test_code_built_on_the_app_adds_commands_and_widgets_and_awaits_lines(server):
    async def lesson(chat, rest):
        return f"Lesson {rest}"

    async def faulty(chat, rest):
        raise KeyError("secret")

    async with running(server) as ui:
        ui.chat.commands.add(Command("learn", "N", "", lesson), Command("find", "", "", faulty))
        await ui.main.mount(Static("Watch the right side."), after=ui.main.panes)
        outcomes = await asyncio.gather(*map(ui.main.submit, ("Hello", "/learn 1", "/find", "Never sent")))
        assert (outcomes[0].reply, outcomes[1].output) == ("Reply 1.", "Lesson 1")
        assert [each.error.code for each in outcomes[2:]] == ["internal", "cancelled"]
        await ui.until("Watch the right side.")
        await ui.until("a fault of its own")
        log = (paths.log_dir() / "fault.log").read_text()
        assert log.endswith("KeyError\n") and "in faulty" in log
        assert ui.draft == ""


async def test_a_message_with_no_reply_is_shown_as_not_sent(server):
    server.queue(Answer(status=400))
    async with running(server) as ui:
        await ui.send("Send 500 to Bob")
        await ui.press("ctrl+c")
        await ui.send("Send 50 to Alice")
        for text in ("○  1 you   Send 500 to Bob", "no reply", "●  2 you   Send 50 to Alice"):
            await ui.sees(text, ui.main.panes.transcript)


async def test_a_stop_holds_while_a_library_is_cancelling_a_wait_of_its_own(server):
    async def connecting(chat, rest):
        with anyio.move_on_after(0):
            try:
                await asyncio.Event().wait()
            finally:
                ui.main.runner.stop()
        await asyncio.Event().wait()

    async with running(server) as ui:
        ui.chat.commands.add(Command("connect", "", "", connecting))
        outcome = await asyncio.wait_for(ui.main.submit("/connect"), 30)
        assert outcome.error.code == "cancelled"
