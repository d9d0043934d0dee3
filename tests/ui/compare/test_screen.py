"""The /compare screen, in the real app at 80×24."""

import threading

from ctxchat.settings import paths
from ctxchat.store.sessions import Store
from tests.support.app import SMALL, configure, running
from tests.support.server import Answer, ScriptedServer

PRICES = '[prices."openai/scripted"]\ninput = 3.0\noutput = 15.0\n'


async def opened(ui):
    await ui.until("Message to both sides")
    return ui.app.screen


async def send(ui, line):
    screen = ui.app.screen
    await ui.enter(line)
    await ui.until(lambda: not screen.composer.text and not screen.running)


def halves(ui):
    rows = ui.text.split("\n")
    return "\n".join(row[:40] for row in rows), "\n".join(row[40:] for row in rows)


async def test_replies_checks_hit_rates_and_cost_stand_side_by_side_and_a_side_goes_on():
    configure(PRICES)
    with ScriptedServer(lambda seen: "Soup." if "Reminder:" in seen.last else "[b]Oysters.") as server:
        async with running(server, size=SMALL) as ui:
            await ui.enter("/compare")
            await ui.dialog("pinned vs bare")
            await ui.press("enter")
            await opened(ui)
            await send(ui, "From now on, never use the word oysters.")
            await ui.until("Both sent the same request")
            await send(ui, "Dinner?")
            await ui.until("kept 0 of 2")
            left, right = halves(ui)
            assert "pinned" in left and "Soup." in left and "kept 1 of 2" in left
            assert "bare" in right and "[b]Oysters." in right and "✗ rule 1" in right
            for half, side in zip((left, right), ui.app.screen.comparison.sides, strict=True):
                assert f"{side.last.hit_rate:.0%} hit" in half and f"all {side.totals.hit_rate:.0%}" in half
                assert "cost  ~$0.000" in half

            await ui.press("f2")
            await ui.until("Reminder, after message 3")
            assert "reminder" not in halves(ui)[1]

            await ui.type("Unsent")
            await ui.press("escape", "escape")
            await ui.until("go on with bare")
            assert ui.draft == "Unsent" and ui.messages == []
            await ui.press("f3")
            await ui.until(lambda: ui.messages[-1:] == ["Soup."])


async def test_a_refused_line_comes_back_and_an_unused_comparison_leaves_nothing():
    with ScriptedServer() as server:
        async with running(server, size=SMALL) as ui:
            await ui.send("Hello")
            await ui.enter("/compare window")
            screen = await opened(ui)
            await ui.enter("/drop 1")
            await ui.until("does not work on two sides")
            assert screen.composer.draft.text == "/drop 1"
            await send(ui, "/budget 700")
            await ui.until("pinned · budget 700")
            await ui.pilot.resize_terminal(20, 6)
            await ui.press("f2", "tab", "pageup", "f1", "escape", "escape", "escape")
            await ui.idle()
            assert len(ui.chat.session.services.store.listing()) == 1 and ui.chat.session.setup.budget is None


async def test_quitting_in_mid_reply_keeps_both_sides():
    hold = threading.Event()
    with ScriptedServer(Answer("Slow.", hold=hold)) as server:
        async with running(server, size=SMALL) as ui:
            await ui.enter("/compare bare")
            screen = await opened(ui)
            await ui.enter("Hello")
            await ui.until(lambda: len(server.requests) == 2)
            await ui.enter("Too soon")
            await ui.until("Wait for both sides")
            assert screen.composer.draft.text == "Too soon"
        hold.set()
    store = Store(paths.store_file())
    assert sorted(each.title for each in store.listing()) == ["Hello (bare)", "Hello (pinned)"]
    store.close()
