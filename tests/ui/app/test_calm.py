"""What the screen shows at a glance, and the keys that must not move."""

import re

from ctxchat.chat.commands.table import EVERYDAY
from ctxchat.chat.host import Offer
from ctxchat.conversation.model import Usage
from ctxchat.settings.config import load_config
from tests.support.app import SMALL, running
from tests.support.inspecting import LONG, TURNS, inspecting, planner
from tests.support.server import Answer


async def test_the_overview_folds_plain_messages_and_names_all_else():
    async with inspecting(planner) as ui:
        await ui.say(*TURNS, "/compact", "Sixth.", "Seventh.", "/drop 9", "/pin No seafood.", "Eighth.")
        await ui.sees("Added to message 15", ui.inspector)
        shown = ui.within(ui.inspector.sent)
        rows = ("Summary of messages 2–6", "Messages 7–8, word", "Messages 9–10: not sent", "No seafood.")
        assert sorted(rows, key=shown.index) == list(rows)
        assert "tram" not in shown and "~" not in shown
        ui.inspector.focus()
        await ui.press("home", "down", "down", "down", "enter")
        await ui.sees("▌● 7 you", ui.inspector)
        await ui.press("escape")
        await ui.sees("Messages 7–8, word", ui.inspector)


async def test_numbers_used_on_another_branch_are_not_taken_for_lost_messages():
    async with inspecting() as ui:
        await ui.say("One.", "/retry", "Two.")
        await ui.sees("request 3")
        assert "not sent" not in ui.within(ui.inspector)


async def test_no_figure_on_show_contradicts_the_servers():
    async with inspecting() as ui:
        ui.server.queue(Answer("Hi.", usage=Usage(100, 97)))
        await ui.say(LONG)
        await ui.sees("97% hit", ui.inspector)
        assert "0%" not in ui.within(ui.inspector) and "first request" not in ui.text
        ui.inspector.sent.turn_to("blocks")
        await ui.until(lambda: re.search(r"1 you +~100 ", ui.text) and "100 / 32,000" in ui.text)


async def test_an_offer_keeps_its_key_and_one_key_undoes_the_newest_thing_first(server):
    async with running(server) as ui:
        await ui.send("/pin One.", "/pin Two.")
        notice = ui.chat.session.notice
        notice("First.", Offer("note it", "/note first"))
        notice("Second.", Offer("note this", "/note second"), Offer("undo", "/unpin 1"))
        notice("Third.", Offer("undo", "/unpin 2"))
        await ui.until("F4 note this")
        assert "F3 note it" in ui.text and ui.text.count("Ctrl+O undo") == 1
        await ui.press("f3", "ctrl+o")
        await ui.until(lambda: [rule.id for rule in ui.chat.session.state.pinned] == [1])
        await ui.press("f4")
        await ui.until(lambda: [note.text for note in ui.chat.session.state.notes] == ["first", "second"])


async def test_an_automatic_cut_gives_a_notice_that_can_undo_it():
    async with inspecting(planner, budget=600, size=SMALL) as ui:
        await ui.say(*TURNS)
        await ui.chat.session.settle()
        await ui.say("And then?")
        await ui.until("To make room, the model now gets a summary of messages 2–")
        await ui.sees("Model sees summary + ", ui.main.status_line)
        await ui.press("ctrl+o")
        await ui.until(lambda: not ui.chat.session.state.head.summaries)


async def test_help_and_the_menu_open_on_the_everyday_commands_in_24_rows(server):
    async with running(server, size=SMALL) as ui:
        for keys in (["/"], [*"help", "enter"]):
            await ui.press(*keys)
            await ui.until(lambda: re.findall(r"(?m)^│[ ▌]+/(\w+)", ui.text) == list(EVERYDAY))
            assert "…" not in ui.text
        await ui.until("Every day")


async def test_enter_declines_to_erase_and_a_cheap_switch_asks_nothing():
    async with inspecting(config='[prices."openai/dear"]\ninput = 9000.0\noutput = 1.0\n') as ui:
        await ui.say("Hello.", "/model openai/dear/", "/model openai/scripted")
        await ui.enter("/delete")
        await ui.answer("n no (Enter)", "enter")
        await ui.until("Nothing was erased.")
        await ui.enter("/model openai/dear")
        await ui.answer("y yes (Enter)", "enter")
        await ui.until("The model is openai/dear")


async def test_a_rule_kept_for_new_chats_is_seen_and_removed_in_the_app(server):
    async with running(server) as ui:
        await ui.send("Hello.")
        older = ui.chat.session.log.name
        await ui.send("/new", "/pin No seafood.", "/rules")
        await ui.press("a", "escape")
        await ui.until("◆1 always No seafood.")
    async with running(server) as ui:
        await ui.send("Dinner?")
        assert "No seafood." in server.requests[-1].text
        await ui.send(f"/resume {older}", "/rules")
        await ui.until("new chats only")
        await ui.press("d")
        await ui.until("New chats no longer start with")
        await ui.press("escape")
        await ui.send("/new")
        assert not ui.chat.session.state.rules and not load_config()["rules"]
