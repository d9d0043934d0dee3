"""A script is told when a reply is not whole, when a tool dies, and what ctxchat is waiting for."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.support.chats import WIRES, command, ctxchat, flags
from tests.support.mcp_server import write_mcp_json
from tests.support.server import Answer


@pytest.mark.parametrize(
    ("wire", "finish", "said"),
    [
        *((wire, "length", "cut off") for wire in WIRES),
        *((wire, "refused", "filtered") for wire in WIRES[:3]),
    ],
)
def test_half_a_reply_is_printed_and_is_a_failure(server, wire, finish, said):
    server.queue(Answer("Half of", finish=finish))
    done = ctxchat("-p", "Go.", *flags(server, wire))
    assert (done.returncode, done.text) == (1, "Half of\n") and said in done.errors


def test_a_cap_that_the_user_set_is_no_failure(server, home):
    (home / "config.toml").write_text("reply_tokens = 2\n")
    server.queue(Answer("Half of", finish="length"))
    done = ctxchat("-p", "Go.", *flags(server))
    assert done.returncode == 0 and "your limit of 2 tokens" in done.errors


def test_play_says_how_each_reply_finished(server):
    server.queue("Whole.", Answer("Ha", finish="length"), Answer("N", finish="refused"), Answer(status=400))
    server.queue(Answer("abcdef", chunk_size=2, hold=threading.Event(), hold_after=1))
    Path("script").write_text("One.\n/cost\nTwo.\nThree.\nFour.\nFive.\n")
    with subprocess.Popen(
        command("play", "script", "--json", *flags(server)), stdout=subprocess.PIPE
    ) as play:
        while len(server.requests) < 5:
            assert play.poll() is None
            time.sleep(0.02)
        play.send_signal(signal.SIGINT)
        finishes = [json.loads(line)["finish"] for line in play.stdout]
    assert finishes == ["stop", None, "length", "filtered", None, "cancelled"]


def test_an_idle_pipe_is_named_as_what_it_waits_for(server):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command("-p", "Go.", *flags(server)), **pipes) as once:
        watchdog = threading.Timer(60, once.kill)
        watchdog.start()
        said = once.stderr.readline()
        watchdog.cancel()
        assert b"standard input" in said and once.communicate(b"Late.")[0] == b"OK.\n"
    assert server.requests[0].last == "Go.\n\nLate."


def test_a_tool_server_that_dies_is_mentioned(server, home):
    rough = Path(__file__).parents[1] / "tools" / "rough_server.py"
    write_mcp_json(home, rough={"command": sys.executable, "args": [str(rough)], "env": {"TOKEN": "x"}})
    server.queue(Answer(calls=[("do", {"what": "leak and die"})]))
    done = ctxchat("-p", "Go.", "--allow-tool", "do", *flags(server))
    assert done.text == "OK.\n" and "MCP server rough" in done.errors


@pytest.mark.parametrize("left", [(), ("-wal",), ("-wal", "-shm")])
def test_sessions_are_read_from_a_read_only_disk(server, home, tmp_path, store, left):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a read-only mount needs unshare")
    Path("script").write_text("A trip to Lisbon.\n")
    with subprocess.Popen(command("play", "script", *flags(server))):
        pass
    disk = tmp_path / "disk"
    disk.mkdir()
    if left:  # as a crash leaves it, with the newest change in the log alone
        with store.db.write():
            store.db.run("UPDATE sessions SET title = 'Lisbon, renamed'")
    for suffix in ("", *left):
        shutil.copy(home / f"sessions.db{suffix}", disk)

    def run(*arguments):
        mount = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && CTXCHAT_HOME="$0" '
        line = ["unshare", "-rm", "sh", "-c", mount + shlex.join(command(*arguments)), disk]
        return subprocess.run(line, capture_output=True, text=True)

    assert ("Lisbon, renamed" if left else "A trip to Lisbon") in run("sessions", "lisbon").stdout
    assert "A trip to Lisbon." in run("export", "last", "--format", "md").stdout
    refused = run("delete", "last")
    assert refused.returncode == 1 and "Erased" not in refused.stderr and "Traceback" not in refused.stderr
