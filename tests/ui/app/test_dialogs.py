"""Approval, the pickers, and opening."""

import asyncio
import io

import pytest

from ctxchat.chat.host import ApprovalRequest
from ctxchat.chat.opening import ChatOptions
from ctxchat.conversation.rule import Rule
from ctxchat.errors import CtxchatError
from ctxchat.settings import paths
from ctxchat.settings.config import load_config
from ctxchat.store.sessions import Store
from ctxchat.ui import app as entry
from ctxchat.ui.activity import Activity
from tests.support.app import configure, running, start_on
from tests.support.chats import asks_for_summary, words
from tests.support.mcp_server import calls_made, stdio_entry, write_mcp_json
from tests.support.server import Answer


async def test_a_tool_waits_for_approval_with_its_arguments_shown(server, home, tmp_path):
    write_mcp_json(home, demo=stdio_entry(record=tmp_path / "calls"))
    server.queue(Answer(calls=[("echo", {"text": "[/INST] one"}), ("echo", {"text": "two"})]))
    async with running(server) as ui:
        await ui.enter("Use the tool")
        await ui.dialog("Run demo/echo?")
        assert "always" in ui.text
        await ui.answer('text: "[/INST] one"', "enter")
        assert not calls_made(tmp_path / "calls")
        await ui.answer('text: "two"', "y")
        await ui.idle()
        assert [call["arguments"] for call in calls_made(tmp_path / "calls")] == [{"text": "two"}]


async def test_escape_at_an_approval_stops_the_turn_and_runs_nothing(server, home, tmp_path):
    write_mcp_json(home, demo=stdio_entry(record=tmp_path / "calls"))
    server.queue(Answer(calls=[("echo", {"text": "cd /\nforce: true"}), ("echo", {"text": "two"})]))
    async with running(server) as ui:
        await ui.enter("Use the tool")
        await ui.dialog("│ cd /")
        await ui.answer("│ force: true", "escape")
        await ui.until("Stopped.")
        assert ui.app.screen is ui.main
        assert len(server.requests) == 1 and not calls_made(tmp_path / "calls")
        await ui.send("Never mind")
        assert ui.messages[-1].startswith("Reply")


async def test_a_summary_and_a_handoff_note_are_edited_before_they_are_used(server):
    server.respond = lambda seen: "Trams." if asks_for_summary(seen) else words(40)
    async with running(server) as ui:
        await ui.send("One", "Two", "Three", "Four")
        for command, added in (("/compact --edit", " And ferries."), ("/handoff", " And boats.")):
            await ui.enter(command)
            await ui.dialog("Ctrl+S save")
            await ui.type(added)
            await ui.press("ctrl+s")
            await ui.idle()
            await ui.send("Next")
            assert f"Trams.{added}" in str(server.requests[-1].messages)


async def test_the_labs_commands_are_offered_and_run(server):
    async with running(server) as ui:
        await ui.type("/half")
        await ui.until("/halflife N")
        await ui.press("ctrl+c")
        await ui.send("/lab")
        await ui.until("/lab drift")


async def test_a_rule_that_says_to_ask_allows_no_standing_approval(server):
    async with running(server) as ui:
        with ui.app._context():
            asking = asyncio.create_task(
                ui.main.host.approve(ApprovalRequest("a/b", "{", Rule(3, "Ask me first.")))
            )
        await ui.answer("Rule 3 says to ask: Ask me first.", "a")
        assert "always" not in ui.text and not asking.done()
        await ui.press("ctrl+c")
        assert await asking == "no"


async def test_the_browser_finds_a_message_jumps_to_it_renames_and_deletes(server):
    async with running(server) as ui:
        await ui.send("About trams", "里斯本的电车很老", "More", "/new", "About boats")
        await ui.press("ctrl+r")
        await ui.dialog("Sessions")
        await ui.type("电车")
        await ui.press("enter")
        await ui.until(lambda: ui.main.panes.selected)
        assert (ui.chat.session.log.title, ui.main.panes.selected.number) == ("About trams", 3)
        await ui.press("escape")
        await ui.enter("/resume")
        await ui.dialog("Sessions")
        await ui.type("boats")
        await ui.press("f2")
        await ui.dialog("Rename")
        await ui.press("!", "enter")
        await ui.dialog("About boats!")
        await ui.press("ctrl+d")
        await ui.answer("Erase session", "y")
        await ui.dialog("No sessions here.")
        assert [each.title for each in ui.chat.session.services.store.listing()] == ["About trams"]


async def test_the_browser_keeps_what_it_found_while_the_next_word_is_begun(server):
    async with running(server) as ui:
        await ui.send("About trams", "The yellow carriage is old", "/new", "About boats")
        await ui.press("ctrl+r")
        await ui.dialog("Sessions")
        await ui.type("yellow ca")
        await ui.press("enter")
        await ui.until(lambda: ui.main.panes.selected)
        assert (ui.chat.session.log.title, ui.main.panes.selected.number) == ("About trams", 3)


async def test_the_narrow_status_line_counts_a_request_made_before_any_message(server):
    async with running(server, size=(80, 24)) as ui:
        await ui.send("/delegate Count to three.")
        await ui.until("1 side request")


async def test_the_model_picker_searches_the_live_list(server):
    server.models += ["larger"]
    async with running(server) as ui:
        await ui.enter("/model")
        await ui.dialog("openai/larger")
        await ui.press(*"larg", "enter")
        await ui.idle()
        await ui.send("Hello")
        assert server.requests[0].json["model"] == "larger"
        await ui.until(lambda: ui.text.split("\n")[0].endswith("openai/larger"))


async def test_the_first_run_offers_what_is_found_remembers_it_and_then_sends_the_prompt(server):
    configure(f'[providers.mine]\nbase_url = "{server.base_url()}"\n')
    async with running(start=ChatOptions(), prompt="Hello") as ui:
        await ui.dialog("1 model at")
        assert not server.requests
        await ui.press(*"mine", "enter")
        await ui.until("Reply 1.")
    assert load_config()["model"] == "mine/scripted"
    async with running(start=ChatOptions()) as ui:
        assert ui.app.screen is ui.main


async def test_enter_at_once_chooses_the_tiny_model_and_an_early_message_is_kept(monkeypatch):
    started = []
    monkeypatch.setattr(Activity, "connect_early", lambda self: started.append(True))
    async with running(start=ChatOptions()) as ui:
        await ui.dialog("choose a model")
        await ui.enter("what is a tram")
        await ui.dialog("kept as your draft")
        assert not started
        await ui.press("enter")
        await ui.until("poor for answers. /model")
        assert (ui.draft, load_config()["model"], started) == ("what is a tram", "builtin/smollm2", [True])


async def test_a_theme_is_previewed_and_kept_only_if_chosen(server):
    async with running(server) as ui:
        for key, kept in (("escape", "ink"), ("enter", "paper")):
            await ui.enter("/theme")
            await ui.dialog("Theme")
            await ui.press("down")
            assert ui.app.theme == "paper"
            await ui.press(key)
            await ui.idle()
            assert ui.app.theme == kept
    async with running(server) as ui:
        assert ui.main.styles.background.brightness > 0.5


async def test_the_palette_runs_a_command_and_leaves_the_draft_alone(server):
    async with running(server) as ui:
        await ui.type("draft")
        await ui.press("ctrl+p")
        await ui.dialog("Commands and keys")
        await ui.enter("pin")
        await ui.dialog("keep a rule in every request")
        await ui.enter("No seafood.")
        await ui.until(lambda: ui.chat.session.state.pinned)
        assert (ui.draft, ui.chat.session.state.pinned[0].text) == ("draft", "No seafood.")


@pytest.mark.parametrize(
    ("config", "session", "said"),
    [("budget = [", None, "config.toml"), ('[keys]\nhalp = "f9"', None, "help"), ("", "nope", "no session")],
)
def test_what_can_be_refused_is_raised_before_the_screen_is_taken(server, config, session, said):
    configure(config)
    with pytest.raises(CtxchatError, match=said):
        entry.run(start_on(server, session=session), None)


async def test_a_locked_session_offers_a_fork_at_the_start_and_in_the_app(server, monkeypatch):
    async with running(server) as ui:
        await ui.send("Hello")
        name = ui.chat.session.log.name
        await ui.send("/new")
        other = Store(paths.store_file())
        holder = other.open(name)
        await ui.send(f"/resume {name}")
        await ui.click("go on in a fork")
        await ui.until("Hello (fork)")

    class Typed(io.StringIO):
        def isatty(self):
            return True

    shown = []
    monkeypatch.setattr(entry, "show", shown.append)
    monkeypatch.setattr("sys.stdin", Typed("n\n\n"))
    with pytest.raises(CtxchatError, match="open in another"):
        entry.run(start_on(server, session=name), None)
    entry.run(start_on(server, session=name), None)
    assert shown[0].chat.session.log.title == "Hello (fork)"
    await shown[0].chat.aclose()
    await shown[0].chat.session.services.aclose()
    holder.close()
    other.close()
