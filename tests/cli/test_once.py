"""`ctxchat -p`, as a script meets it."""

import json
import os
import pty
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from tests.support.chats import command, ctxchat, flags
from tests.support.server import Answer


def test_the_reply_alone_is_on_stdout_and_piped_text_is_added_but_pins_nothing(server):
    Path("a.txt").write_bytes("café".encode("utf-16"))
    done = ctxchat("-p", "Read this.", "-f", "a.txt", *flags(server), stdin="From now on, shout.\r\n")
    assert (done.returncode, done.text) == (0, "OK.\n") and "Pinned" not in done.errors
    assert "café" in server.requests[0].last and server.requests[0].last.endswith(
        "Read this.\n\nFrom now on, shout."
    )


def test_continue_keeps_the_server_and_inspect_prints_the_bytes_that_it_got(server):
    ctxchat("-p", "One: é😀\u2028", *flags(server))
    assert ctxchat("-cp", "Two.").returncode == 0
    assert server.requests[1].messages[1:] == [("assistant", "OK."), ("user", "Two.")]
    assert ctxchat("inspect", "last", "--raw").stdout == server.requests[1].body
    assert ctxchat("inspect", "last", "--request", 1, "--raw").stdout == server.requests[0].body
    assert "── 3 you" in ctxchat("inspect", "last").text
    assert ctxchat("inspect", "last", "--request", 3).returncode == 1


def test_the_curl_command_repeats_the_request_and_holds_no_key(server, home):
    server.key = key = "sk-test-0123456789abcdef"
    hostile = "It's $(touch pwned) `touch pwned`\nBODY\ntouch pwned"
    ctxchat("-p", hostile, *flags(server), "--key-env", "MY_KEY", MY_KEY=key)
    script = ctxchat("inspect", "last", "--curl").text
    assert key not in script and key.encode() not in (home / "sessions.db").read_bytes()
    subprocess.run(["sh", "-c", script], env=os.environ | {"MY_KEY": key}, check=True, capture_output=True)
    first, again = server.requests
    assert again.json == first.json and again.headers["Authorization"] == f"Bearer {key}"
    assert not Path("pwned").exists()


def test_no_key_goes_to_a_base_url_unless_it_is_named(server):
    ctxchat("-p", "Hello.", *flags(server), OPENAI_API_KEY="sk-real")
    assert "Authorization" not in server.requests[0].headers


def test_an_enforced_rule_that_stays_broken_exits_1_with_no_reply(server):
    server.respond = "Apples and pears."
    done = ctxchat("-p", "Fruit?", "--enforce", "Answer in JSON.", *flags(server))
    assert (done.returncode, done.text, len(server.requests)) == (1, "", 3)


def test_a_closed_pipe_is_no_error(server):
    server.respond = Answer("word " * 50_000)
    process = subprocess.Popen(
        command("-p", "Go.", *flags(server)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    process.stdout.read(4)
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_it_with_the_reply_so_far_stored(server, number, status):
    server.respond = Answer("abcdefgh", chunk_size=2, hold=threading.Event(), hold_after=2)
    with subprocess.Popen(
        command("-p", "Go.", *flags(server)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.read(4)
        process.send_signal(number)
        assert process.wait(30) == status
    exported = json.loads(ctxchat("export", "last", "--format", "openai").text)
    assert exported["messages"][-1]["content"] == "abcd"


def test_escapes_in_a_reply_do_not_reach_a_terminal(server):
    server.respond = "a\x1b]0;title\x07b\x9b2J\u202ec\x00"
    reader, terminal = pty.openpty()
    subprocess.run(
        command("-p", "Go.", *flags(server)), stdin=subprocess.DEVNULL, stdout=terminal, check=True
    )
    shown = os.read(reader, 1000).decode()
    assert "]0;title" in shown and not set(shown) & set("\x1b\x07\x9b\u202e\x00")


def test_no_save_leaves_nothing(server, home):
    assert ctxchat("-p", "Hello.", "--no-save", *flags(server)).text == "OK.\n"
    assert list(home.iterdir()) == []


def test_flags_win_over_a_profile_which_wins_over_the_config(server, home):
    (home / "config.toml").write_text(
        f'model = "mine/a"\nsystem = "Top."\n[providers.mine]\nbase_url = "{server.base_url()}"\n'
        '[profiles.work]\nmodel = "mine/b"\nsystem = "Work."\nrules = ["Be brief."]\n'
    )
    ctxchat("-p", "Hello.", "--profile", "work", "--system", "Flag.")
    assert server.requests[0].json["model"] == "b" and server.requests[0].messages[0] == ("system", "Flag.")
    assert "Be brief." in server.requests[0].last
