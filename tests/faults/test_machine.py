"""A full disk, a home that cannot be written, a bad database, two copies at once, and input past a limit."""

import json
import os
import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.chats import command, ctxchat, do, flags, until
from tests.support.server import Answer

resource = pytest.importorskip("resource")


def limited(*arguments, stdin=b"", **limits):
    """The command under resource limits, named as in RLIMIT_AS."""

    def limit():
        for name, most in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))

    given = {"input": stdin} if isinstance(stdin, bytes) else {"stdin": stdin}
    environment = os.environ | {"MALLOC_ARENA_MAX": "2", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        command(*arguments), **given, capture_output=True, preexec_fn=limit, env=environment
    )
    done.errors = done.stderr.decode()
    assert "Traceback" not in done.errors, done.errors
    return done


def texts(session="last"):
    return [
        each["content"]
        for each in json.loads(ctxchat("export", session, "--format", "openai").text)["messages"]
    ]


def test_with_no_room_on_disk_a_message_is_not_sent_and_what_was_saved_stays(server):
    ctxchat("-p", "One.", *flags(server))
    done = limited("-cp", stdin=os.urandom(30_000).hex(" ", 3).encode(), FSIZE=40_000)
    assert done.returncode == 1 and "disk may be full" in done.errors and len(server.requests) == 1
    assert ctxchat("-cp", "Two.").returncode == 0 and texts() == ["One.", "OK.", "Two.", "OK."]


@pytest.mark.parametrize("spare", range(0, 12, 2))
async def test_a_disk_that_fills_at_any_point_of_a_turn_gives_an_error_and_the_chat_goes_on(
    chats, server, spare
):
    chat = chats.open()
    await do(chat, "One.")
    db = chat.session.log.db
    db.run(f"PRAGMA max_page_count = {db.value('PRAGMA page_count') + spare}")
    server.queue(Answer(os.urandom(20_000).hex(" ", 3), chunk_size=5000))
    failed = await chat.submit(os.urandom(4000).hex(" ", 3))
    assert failed.error.code == "store" and "Free some space" in failed.error.message
    db.run("PRAGMA max_page_count = 1000000")
    await do(chat, "Two.")
    state = chat.session.state
    assert (await chats.restart(chat)).session.state == state and server.requests[-1].messages[0] == (
        "user",
        "One.",
    )


def test_a_home_that_cannot_be_written_is_named_and_no_save_still_works(server, tmp_path):
    # A file in the way stops root too, which permissions do not.
    (tmp_path / "file").write_text("Mine.")
    home = str(tmp_path / "file" / "home")
    done = ctxchat("-p", "Hello.", *flags(server), CTXCHAT_HOME=home)
    assert done.returncode == 1 and home in done.errors and "--no-save" in done.errors and not server.requests
    assert ctxchat("-p", "Hello.", "--no-save", *flags(server), CTXCHAT_HOME=home).text == "OK.\n"


@pytest.mark.parametrize(
    ("fault", "told"), [("newer", "newer ctxchat"), ("head", "damaged"), ("body", "damaged")]
)
def test_a_newer_or_damaged_database_is_refused_and_left_as_it_is(server, home, fault, told):
    ctxchat("-p", "One.", *flags(server))
    path = home / "sessions.db"
    if fault == "newer":
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 99")
    else:
        whole = path.read_bytes()
        keep = 0 if fault == "head" else 4096
        path.write_bytes(whole[:keep] + b"\xa5" * (len(whole) - keep))
    before = path.read_bytes()
    for arguments in (["-cp", "Two."], ["sessions"]):
        done = ctxchat(*arguments)
        assert done.returncode == 1 and told in done.errors and path.read_bytes() == before


async def test_a_second_copy_cannot_write_an_open_session_but_may_fork_it(server):
    server.queue(Answer("Slowly.", chunk_size=2, hold=(hold := threading.Event()), hold_after=1))
    with subprocess.Popen(command("-p", "One.", *flags(server)), stdin=subprocess.DEVNULL) as first:
        await until(lambda: server.requests)
        refused = ctxchat("-cp", "Two.")
        assert refused.returncode == 1 and "--fork" in refused.errors
        assert ctxchat("-cp", "Two.", "--fork").text == "OK.\n"
        hold.set()
    held = {each["title"]: texts(each["session"]) for each in ctxchat("sessions", "--json").json()[0]}
    assert first.returncode == 0 and held["One."] == ["One.", "Slowly."]
    assert held["One. (fork)"][-2:] == ["Two.", "OK."]


def test_all_that_is_written_is_private_and_holds_no_key(server, home):
    key = "sk-test-0123456789abcdef"
    server.queue(Answer(status=400, error=f"Refused, with your key {key} in the text."))
    Path("script").write_text("Hello.\n/pin Be brief.\n/rules save mine\nAgain.\n")
    done = ctxchat("play", "script", "--json", *flags(server), "--key-env", "MY_KEY", MY_KEY=key)
    shown = [done, *(ctxchat("export", "last", "--format", each) for each in ("json", "html"))]
    files = [path for path in home.rglob("*") if path.is_file()]
    assert {path.name for path in files} >= {"sessions.db", "mine.toml"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert not any(
        key.encode() in data for data in (*map(Path.read_bytes, files), *(d.stdout + d.stderr for d in shown))
    )


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("what", ["piped", "attached", "played", "imported", "streamed", "nested"])
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(server, home, what):
    with Path("huge.txt").open("wb") as file:
        file.write(b'{"messages": [{"role": "user", "content": "' + b"word " * 10_000)
        file.truncate(5_000_000_000)  # sparse
    if what == "streamed":
        server.respond = Answer(raw=b"data: " + b"x" * 300_000_000, chunk_size=1 << 20)
    if what == "nested":
        (home / "config.toml").write_text("rules = " + "[" * 100_000)
    arguments = {
        "attached": ["-p", "Read it.", "-f", "huge.txt", *flags(server)],
        "played": ["play", "huge.txt", *flags(server)],
        "imported": ["import", "huge.txt"],
    }.get(what, ["-p", "Hello.", *flags(server)])
    with Path("huge.txt").open("rb") as file:
        done = limited(*arguments, stdin=file if what == "piped" else b"", AS=1_500_000_000, CPU=20)
    assert done.returncode == 1 and any(word in done.errors for word in ("limit", "too deeply", "more than"))
