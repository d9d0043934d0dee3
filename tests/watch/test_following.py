"""A watched session in the app and on the command line, while it is recorded and afterwards."""

import json
import re

import httpx
import pytest

from ctxchat.chat.opening import ChatOptions
from ctxchat.errors import CtxchatError
from tests.support.app import configure, running
from tests.support.chats import ctxchat, flags
from tests.support.tmux import Terminal, needs_tmux
from tests.support.watching import RULE, WATCH, FakeApp, body_of, transcript, user


async def test_the_app_follows_a_watch_and_a_pin_reaches_the_guard(store):
    app = FakeApp(store, guard=True)
    history = app.chat("Plan a trip.")
    async with running(start=ChatOptions(session="last")) as ui:
        await ui.until("guarded")
        assert "Next request" not in ui.text
        await ui.send(f"/pin {RULE}")
        history = app.chat("To Lisbon.", history=history)
        assert RULE.encode() in app.sent[-1]
        await ui.until("Added to message 3")
        await ui.until("This is reply 2")

        app.chat("To Porto, rather.", history=history[:2])
        await ui.until(lambda: "To Porto" in ui.text and "To Lisbon" not in ui.text)
        app.chat("A second chat.")
        await ui.until("The app has started another chat")

        for line in ("/compact", "A message"):
            assert (await ui.chat.submit(line)).error.code == "watched"
        with pytest.raises(CtxchatError, match="open in another"):
            store.delete(ui.chat.session.log.name)
        await ui.send("/new")
        assert (ui.chat.session.setup.watched, ui.chat.session.setup.policy) == ("", "compact")
    app.close()


async def test_nothing_says_that_a_lost_rule_will_come_back_without_the_guard(store):
    app = FakeApp(store)
    app.chat("And Porto?", history=app.chat(RULE, "Plan a trip.")[2:])
    app.close()
    async with running(start=ChatOptions(session="last")) as ui:
        await ui.sees("not sent", ui.main.query_one("#rules"))
        outcome = await ui.chat.submit("/why semicolons")
        assert "lost" in outcome.output and "next request" not in outcome.output
        assert [offer for offer in outcome.offers if not offer.command.startswith("/why")] == []


def test_a_watched_session_is_exported_audited_erased_from_and_forked(store, server):
    app = FakeApp(store)
    history = app.chat(RULE, "The door code is 4471.", tools=[{"name": "read"}])
    app.chat("And Porto?", history=history[2:], tools=[{"name": "read"}])
    app.close()
    name = app.session.name
    assert RULE in ctxchat("export", name, "--format", "html").text
    ctxchat("export", name, "--format", "json", "-o", "chat.json")
    (audited,) = ctxchat("audit", "chat.json", "--json").json()[0]
    assert [rule["at_end"] for rule in audited["rules"]] == ["lost"]
    assert ctxchat("audit", name, "--json").json()[0][0]["rules"] == audited["rules"]
    assert "There is no file called nosuch" in ctxchat("audit", "nosuch").errors

    assert ctxchat("play", "-r", name, "-", stdin="/redact 4471").returncode == 0
    assert "[redacted]" in json.loads(store.read(name).requests.body(3))["messages"][0]["content"]
    assert "--fork" in ctxchat("-r", name, "-p", "Hello", *flags(server)).errors
    assert ctxchat("-r", name, "--fork", "-p", "Hello", *flags(server)).text == "OK.\n"
    assert RULE in server.requests[-1].text and "read" not in server.requests[-1].tools
    assert len(transcript(store.read(name))) == 6


@needs_tmux
def test_with_no_command_the_app_opens_on_the_traffic(server):
    configure()
    with Terminal(*WATCH, "--upstream", server.base_url()) as terminal:
        terminal.until("Waiting for the app")
        terminal.until("OLLAMA_HOST=")
        address = re.search(r"OPENAI_BASE_URL=(\S+)", terminal.screen())[1]
        httpx.post(f"{address}/chat/completions", json=body_of("chat", [user(RULE)]), trust_env=False)
        terminal.until("✓ kept")
        terminal.press("C-d")
        terminal.until(lambda: terminal.status is not None)
        assert terminal.status == 0 and "To open it: ctxchat -r" in terminal.screen()
