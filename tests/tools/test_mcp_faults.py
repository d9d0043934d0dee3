"""A server that is missing, crashes, hangs or floods gives an error and nothing worse."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ctxchat.tools.hub import Hub
from ctxchat.tools.mcp_config import read_servers
from ctxchat.tools.mcp_guard import LOG_LIMIT, LOG_LINE
from ctxchat.tools.mcp_result import RESULT_LIMIT
from tests.support.mcp_server import write_mcp_json

KEY = "sk-very-secret-key"
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and file modes")


def rough(*args, **fields):
    script = str(Path(__file__).with_name("rough_server.py"))
    return {"command": sys.executable, "args": ["-S", script, *args], "env": {"TOKEN": KEY}, **fields}


@asynccontextmanager
async def started(home, **entries):
    async with aclosing(Hub(read_servers(write_mcp_json(home, **entries)))) as hub:
        await hub.start()
        yield hub


async def do(hub, what="", **arguments):
    return await hub.call(hub.tools[0], {"what": what, **arguments})


async def ended(*pids):
    for _ in range(100):
        command = ["ps", "-o", "stat=", "-p", ",".join(pids)]
        states = subprocess.run(command, capture_output=True, text=True).stdout.split()
        if all(state.startswith("Z") for state in states):
            return True
        await asyncio.sleep(0.1)
    return False


async def test_bad_servers_are_named_and_leave_the_good_one_working(home, capfd):
    entries = {
        "missing": {"command": "no-such-program"},
        "dies": {"command": sys.executable, "args": ["-c", "raise SystemExit('no licence')"]},
        "mute": rough("mute", timeout=0.5),
        "pages": rough("endless pages"),
        "nowhere": rough(cwd="no-such-folder"),
        "mistyped": {"comand": "x"},
        "good": rough("", "one", "two", "one"),
    }
    async with started(home, **entries) as hub:
        assert [(tool.server, tool.spec.name) for tool in hub.tools] == [("good", "one"), ("good", "two")]
        assert json.loads(hub.tools[0].spec.schema) == {"type": "object", "properties": {}}
        assert not (await do(hub)).is_error
    causes = ["no-such-program", "no licence", "no answer in 0.5 s", "pages.", "no-such-folder", '"command"']
    for name, cause in zip(entries, causes, strict=False):
        assert f"server {name}" in hub.problems[name] and cause in hub.problems[name]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("what", "cause"),
    [
        ("endless line", "over the limit of 32 MB"),
        ("endless lines", "flooded"),
        ("endless notifications", "flooded"),
        ("leak and die", "bad key [hidden]"),
        ("leak", "bad key [hidden]"),
        ("nonsense", "content"),
    ],
)
async def test_a_failed_call_says_why_and_the_next_one_works(home, capfd, what, cause):
    async with started(home, bad=rough()) as hub:
        result = await do(hub, what)
        assert result.is_error and cause in result.text
        assert not (await do(hub)).is_error
    assert KEY not in (home / "logs" / "mcp-bad.log").read_text()
    assert capfd.readouterr() == ("", "")


async def test_a_loose_schema_does_not_cost_the_server_its_tools(home):
    async with started(home, loose=rough("loose schemas")) as hub:
        assert hub.problems == {}
        assert [json.loads(tool.spec.schema) for tool in hub.tools] == [
            {"type": "object", "properties": {}}
        ] * 3


async def test_a_stuck_server_is_replaced(home, monkeypatch):
    monkeypatch.setattr("ctxchat.tools.mcp_link.PROBE_TIMEOUT", 0.2)
    monkeypatch.setattr("ctxchat.tools.mcp_link.CALL_TIMEOUT", 1)
    async with started(home, bad=rough()) as hub:
        first = await do(hub)
        assert "no answer in 1 s" in (await do(hub, "hang")).text
        second = await do(hub)
        assert not second.is_error and second.text != first.text


@posix
async def test_a_server_that_died_while_idle_costs_no_call(home):
    async with started(home, bad=rough()) as hub:
        server, guard, child = (await do(hub, "grandchild")).text.split()
        os.kill(int(server), signal.SIGKILL)
        assert await ended(server, guard, child)
        await asyncio.sleep(0.05)
        assert not (await do(hub)).is_error


async def test_a_huge_result_is_refused_and_a_large_one_is_not(home):
    async with started(home, bad=rough()) as hub:
        assert len((await do(hub, size=RESULT_LIMIT)).text) == RESULT_LIMIT
        result = await do(hub, size=RESULT_LIMIT + 1)
        assert result.is_error and "limit of 10 MB" in result.text


async def test_every_kind_of_content_becomes_text(home):
    content = [
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "inside"}},
        {"type": "resource", "resource": {"uri": "file:///b.bin", "blob": "AAAA"}},
        {"type": "resource_link", "uri": "file:///c.txt", "name": "c"},
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        {"type": "image", "data": "A", "mimeType": "image/png"},
    ]
    async with started(home, bad=rough()) as hub:
        result = await do(hub, content=content)
        assert all(part in result.text for part in ("inside", "3 bytes", "c.txt", "audio/wav", "Damaged"))
        assert (await do(hub, "structure")).text == '{"é": 1}'
        assert (await do(hub, size=float("nan"))).is_error


@posix
async def test_the_log_is_private_bounded_and_holds_no_key(home):
    async with started(home, **{"../Odd name": rough()}) as hub:
        assert not (await do(hub, "noise")).is_error
    (log,) = (home / "logs").iterdir()
    assert log.stat().st_mode & 0o777 == 0o600
    assert log.stat().st_size <= LOG_LIMIT + LOG_LINE + 1
    assert "[hidden]" in log.read_text() and KEY not in log.read_text()


@posix
async def test_no_child_outlives_the_hub(home):
    async with started(home, bad=rough("stubborn")) as hub:
        pids = (await do(hub, "grandchild")).text.split()
        waiting = asyncio.create_task(do(hub, "hang"))
        await asyncio.sleep(0.05)
    assert (await waiting).is_error and (await do(hub)).is_error
    assert await ended(*pids)


@posix
async def test_no_child_outlives_a_killed_app(home):
    write_mcp_json(home, bad=rough("stubborn"))
    script = """
import asyncio
from ctxchat.tools.hub import Hub
from ctxchat.tools.mcp_config import read_servers
async def main():
    hub = Hub(read_servers())
    await hub.start()
    print((await hub.call(hub.tools[0], {"what": "grandchild"})).text, flush=True)
    await asyncio.sleep(60)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as app:
        pids = app.stdout.readline().split()
        app.kill()
    assert len(pids) == 3 and await ended(*pids)


@contextmanager
def web(status, headers=(), chunks=()):
    """A loopback server with one answer to everything. Gives its address and the headers that it saw."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(dict(self.headers))
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            with suppress(OSError):
                self.wfile.writelines(chunks)

        do_GET = do_POST

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp", seen
        finally:
            server.shutdown()


@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_a_key_goes_to_its_server_and_not_to_a_redirect(home, transport):
    with web(200) as (elsewhere, strayed), web(307, [("Location", elsewhere)]) as (url, seen):
        entry = {"type": transport, "url": f"{url}?key=in-the-query", "headers": {"X-Key": KEY}}
        async with started(home, far=entry) as hub:
            problem = hub.problems["far"]
    assert seen[0]["X-Key"] == KEY and strayed == []
    assert "redirect" in problem.lower() and "in-the-query" not in problem


@pytest.mark.parametrize(
    ("status", "headers", "chunks", "cause"),
    [
        (401, [], [KEY.encode()], "HTTP 401"),
        (404, [], [], "HTTP 404"),
        (200, [("Content-Type", "text/html")], [b"<html>"], "text/html"),
        (200, [("Content-Type", "application/json")], [b" " * 100_000] * 5000, "limit of 32 MB"),
        (200, [("Content-Type", "text/event-stream")], [b"d" * 100_000] * 5000, "limit of 32 MB"),
        (200, [("Content-Type", "application/json"), ("Content-Encoding", "gzip")], [], "compressed"),
    ],
)
async def test_a_bad_http_answer_is_explained(home, capfd, status, headers, chunks, cause):
    with web(status, headers, chunks) as (url, _):
        async with started(home, far={"url": url, "headers": {"Authorization": f"Bearer {KEY}"}}) as hub:
            assert cause in hub.problems["far"] and KEY not in hub.problems["far"]
    assert capfd.readouterr() == ("", "")


async def test_a_wrong_key_in_a_header_of_the_servers_own_is_explained_as_one(home):
    with web(401, [], []) as (url, _):
        async with started(home, far={"url": url, "headers": {"X-Key": KEY}}) as hub:
            assert 'a valid key in "headers"' in hub.problems["far"]
