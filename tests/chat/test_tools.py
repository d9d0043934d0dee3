"""Tools, the library and sub-agents in a chat, against a real MCP server."""

import asyncio
from pathlib import Path

import pytest

from ctxchat.chat.why.diagnosis import diagnose
from tests.support.chats import WIRES, asks_for_summary, do, held, talk, until, words
from tests.support.mcp_server import calls_made, stdio_entry, varied_text, write_mcp_json
from tests.support.server import Answer

ECHO = Answer(calls=[("echo", {"text": "hello"})])


@pytest.fixture
def record(home):
    write_mcp_json(home, demo=stdio_entry(home / "calls"))
    return home / "calls"


def calling(name, /, **arguments):
    return Answer(calls=[(name, arguments)])


@pytest.mark.parametrize("wire", WIRES)
async def test_forty_rounds_of_50_kb_stay_in_budget_with_every_pin(chats, server, record, wire):
    rounds = iter(range(40))

    def respond(seen):
        if asks_for_summary(seen):
            return "Reports were read."
        seed = next(rounds, None)
        return (
            "Done." if seed is None else Answer(calls=[("big", {"seed": seed}), ("add", {"a": 1, "b": seed})])
        )

    server.respond = respond
    start = {"allowed_tools": ["big", "demo/add"], "pins": ["Marker ZX-41 stays."]}
    chat = chats.open(wire=wire, budget=8000, window=32_000, start=start)
    assert (await do(chat, "Read all the reports.")).reply == "Done."
    assert len(calls_made(record)) == 80 and list(chat.session.log.cuts())
    for seen in server.requests:
        assert seen.prompt_tokens <= 8000 and not seen.unpaired()
        assert "ZX-41" in seen.text and "Read all the reports." in seen.text


async def test_an_offloaded_result_is_paged_through_and_why_names_the_offload(chats, server, record):
    chat = chats.open(budget=8000, start={"allowed_tools": ["big"]})
    server.queue(calling("big"), calling("recall", id=3, page=2))
    await do(chat, "Read it.")
    assert "recall" not in server.requests[0].tools and "recall" in server.requests[1].tools
    assert server.requests[2].last.partition("\n[Id")[0] in varied_text(50_000)
    assert diagnose(chat.session.log, varied_text(50_000)[-60:]).by == "offload"


async def test_approval_is_asked_once_for_a_chat_and_a_rule_outranks_it(chats, server, record):
    chat = chats.open()
    for approval, made in (("no", 0), ("once", 1), ("chat", 2), ("no", 3)):
        chat.session.host.approval = approval
        server.queue(ECHO)
        await do(chat, f"Echo, {made}.")
        assert len(calls_made(record)) == made
    await do(chat, "/pin Ask before you echo.", "/rules bind 1 ask echo", "/reset")
    server.queue(ECHO)
    await do(chat, "Echo.")
    assert chat.session.host.asked[-1].rule.id == 1
    chat.session.host.approval = "always"
    server.queue(ECHO)
    await do(chat, "/rules bind 1 never demo", "Echo again.")
    assert len(calls_made(record)) == 3 and "forbids" in server.requests[-1].text


async def test_cancelling_among_parallel_calls_leaves_each_with_a_result(chats, server, record):
    chat = chats.open(start={"allowed_tools": ["slow", "echo"]})
    server.queue(Answer(calls=[("slow", {}), ("echo", {"text": "quick"})]))
    task = asyncio.create_task(chat.submit("Go."))
    await until(lambda: len(calls_made(record)) == 2)
    task.cancel()
    await asyncio.wait([task])
    assert (await do(chat, "And now?")).reply == "OK." and "cancelled" in server.requests[-1].text


async def test_a_model_that_never_stops_calling_is_stopped(chats, server, record):
    server.respond = ECHO
    chat = chats.open(start={"allowed_tools": ["echo"]})
    assert (await chat.submit("Go.")).error.code == "tool_rounds" and len(calls_made(record)) == 50
    server.respond = "OK."
    await do(chat, "Stop.")


async def test_thinking_goes_back_with_its_call_even_after_a_break(chats, server, record):
    chat = chats.open(budget=8000, start={"allowed_tools": ["big"]})
    server.queue(Answer(thinking="I need the report.", calls=[("big", {})]))
    await do(chat, "Go.")
    assert server.requests[1].json["messages"][1]["reasoning_content"] == "I need the report."


async def test_thinking_that_the_wire_leaves_out_is_not_shown_as_sent(chats, server):
    chat = chats.open()
    server.queue(Answer("Hello.", thinking="Private."))
    await do(chat, "One.")
    chat.session.configure(tools_on=("note",))
    await do(chat, "/tools on note", "Two.", "Three.")
    assert not any(block.reasoning for block in chat.session.log.requests.working_set(3).blocks)


async def test_many_tools_become_a_menu_and_only_a_loaded_one_can_be_called(chats, server, home):
    write_mcp_json(home, demo=stdio_entry(home / "calls", many=80))
    chat = chats.open(budget=4000, start={"allowed_tools": ["echo"]})
    server.queue(ECHO, calling("load_tools", names=["echo"]), ECHO)
    await do(chat, "Go.")
    assert server.requests[0].tools == ["load_tools"] and "not loaded" in server.requests[1].last
    assert len(calls_made(home / "calls")) == 1
    assert "in the menu" in (await do(chat, "/tools")).output
    await do(chat, "/tools off demo", "Next.")
    assert server.requests[-1].tools == []


async def test_a_missing_server_is_an_error_in_the_chat_and_nothing_worse(chats, home):
    write_mcp_json(home, gone={"command": "no-such-program-here"})
    chat = chats.open()
    assert (await do(chat, "Hello.")).reply == "OK." and "gone" in chat.session.host.said


async def test_the_model_can_note_search_and_forget_but_never_a_rule(chats, server):
    chat = chats.open()
    await do(chat, "From now on, never mention prices.", "Is the locker code 4471?")
    assert server.requests[-1].tools == []
    chat.session.host.approval = "once"
    server.queue(
        calling("forget", quotes=["mention prices", "locker code"]),
        calling("recall", query="locker"),
        calling("note", text="Four of us."),
    )
    await do(chat, "/tools on recall note forget", "Tidy up.")
    assert "4471" not in server.requests[3].text and "mention prices" in server.requests[3].text
    assert "4471" in server.requests[4].last
    assert "Four of us." in (await do(chat, "/note")).output


async def test_a_sub_agent_gets_the_pins_and_not_the_chat_and_its_cost_counts(chats, server):
    chat = chats.open()
    await do(chat, "The locker code is 4471.", "/pin Sign as Pip.")
    server.queue("Found three.")
    (asked,) = (await do(chat, "/delegate Find hotels.")).requests
    sent = server.requests[-1].text
    assert "Sign as Pip." in sent and "Find hotels." in sent and "4471" not in sent
    assert asked.purpose == "delegate" and "4471" in asked.remark
    assert "Found three." in held(chat) and "delegate" in (await do(chat, "/cost")).output


@pytest.fixture
def guide():
    Path("guide").mkdir()
    Path("guide/billing.md").write_text("# Chargebacks\nA chargeback is billing, never a refund.\n")
    Path("guide/garden.md").write_text(f"# Garden\n{words(900)}\n")
    Path("guide/photo.bin").write_bytes(bytes(range(256)))


async def test_retrieval_shows_its_picks_and_falls_back_when_weak(chats, server, guide):
    chat = chats.open()
    assert "photo.bin" in (await do(chat, "/library guide")).output
    (asked,) = (await do(chat, "What is a chargeback?")).requests
    assert "never a refund" in server.requests[0].last and "Garden" not in server.requests[0].text
    assert "picked" in asked.remark and chat.session.state.rules == ()
    await do(chat, "Quantum zebras?")
    assert "Weak retrieval" in chat.session.host.said and "Garden" in server.requests[1].last


async def test_a_whole_library_leads_the_request_and_a_menu_is_opened(chats, server, guide):
    chat = chats.open()
    await do(chat, "/library guide --mode whole")
    await talk(chat, 2, 5)
    assert (
        server.requests[1].messages[0] == server.requests[0].messages[0]
        and "Garden" in server.requests[0].text
    )
    server.queue(calling("open_section", name="Chargebacks"))
    await do(chat, "/library --mode menu", "Look it up.")
    assert words(900) not in server.requests[-1].text and "never a refund" in server.requests[-1].last


async def test_an_attachment_shows_its_cost_and_one_too_large_is_offered_to_the_library(chats, server, guide):
    chat = chats.open(budget=500)
    assert "tokens" in (await do(chat, "/attach guide/billing.md")).output
    refused = await chat.submit("/attach 'guide/garden.md'")
    assert "Added 1 file" in (await do(chat, refused.offers[0].command)).output
    await do(chat, "Read this.")
    assert "Attached file billing.md" in server.requests[0].text
