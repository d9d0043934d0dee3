"""The hub against a real MCP server, over every transport."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import aclosing, nullcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxchat.tools.hub import Hub, wire_names
from ctxchat.tools.mcp_config import read_servers
from tests.support.mcp_server import calls_made, http_server, stdio_entry, varied_text, write_mcp_json


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
async def test_tools_are_listed_called_in_parallel_and_cancelled(home, tmp_path, transport):
    record = tmp_path / "calls"
    over_stdio = nullcontext(stdio_entry(record, many=30))
    with over_stdio if transport == "stdio" else http_server(record, 30, transport) as entry:
        async with aclosing(Hub(read_servers(write_mcp_json(home, demo=entry)))) as hub:
            await hub.start()
            tools = {tool.spec.name: tool for tool in hub.tools}
            assert (hub.problems, len(tools), list(tools)) == ({}, 38, sorted(tools))
            assert json.loads(tools["add"].spec.schema)["required"] == ["a", "b"]

            slow = asyncio.create_task(hub.call(tools["slow"], {}))
            echo, big, failed, picture, wrong = await asyncio.gather(
                hub.call(tools["echo"], {"text": "日本\n\ud800"}),
                hub.call(tools["big"], {"size": 1_100_000}),  # over the SDK's own limit on an event
                hub.call(tools["fail"], {"message": "no such row"}),
                hub.call(tools["picture"], {}),
                hub.call(tools["add"], {"a": "one"}),
            )
            assert (echo.text, echo.is_error) == ("日本\n\ufffd", False)
            assert big.text == varied_text(1_100_000)
            assert failed.is_error and "no such row" in failed.text and wrong.is_error
            assert [(image.media_type, image.width) for image in picture.images] == [("image/png", 1)]
            slow.cancel()
            with pytest.raises(asyncio.CancelledError):
                await slow
            assert (await hub.call(tools["add"], {"a": 2, "b": 3})).text == "5"

            assert (await hub.call(tools["crash"], {})).is_error
            assert [call["tool"] for call in calls_made(record)].count("crash") == 1
            if transport == "http":
                with http_server(port=int(re.search(r":(\d+)", entry["url"])[1])):
                    assert (await hub.call(tools["add"], {"a": 1, "b": 1})).text == "2"


def test_the_sdk_is_not_imported_without_an_enabled_server(home):
    write_mcp_json(home, off=stdio_entry(disabled=True), wrong={})
    script = (
        "import asyncio, sys; from ctxchat.tools import hub, mcp_config, library;"
        "asyncio.run(hub.Hub(mcp_config.read_servers()).start());"
        "print([name for name in ('mcp', 'pypdf', 'chardet') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_tool_keeps_its_name_unless_it_is_taken_or_unsafe():
    tools = [("a", "read"), ("a", "search"), ("b", "search"), ("b", "note"), ("b", "x.y"), ("b", "p.q")]
    names = wire_names([*tools, ("b", "p_q")], frozenset({"note"}))
    assert list(map(names.get, tools)) == ["read", "a__search", "b__search", "b__note", "x_y", "b__p_q"]


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.text("a.é", max_size=2), st.text("a_1.é").map(lambda s: s * 22)), unique=True))
def test_wire_names_never_collide_or_break_a_wire(tools):
    names = list(wire_names(tools, frozenset({"a" * 22})).values())
    assert len({*names, "a" * 22}) == len(tools) + 1
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)
