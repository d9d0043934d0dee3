"""`learn --serve`, from a real browser and over real sockets."""

import asyncio
import base64
import socket
import subprocess
import sys
import time
from pathlib import Path

import aiohttp
import httpx
import psutil
import pytest

from ctxchat.chat.commands.base import Command
from ctxchat.cli import main
from ctxchat.ui.learn.room.commands import GuestCommands
from tests.support.app import configure
from tests.support.browser import Browser
from tests.support.room import PATIENCE, Grid, Served
from tests.support.server import Answer, ScriptedServer

KEY = "sk-the-teachers-own-key"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("TEACHER_KEY", KEY)
    with ScriptedServer("Biscuit.", key=KEY) as server:
        yield server


def served(server, *more, wire="chat"):
    model = ("-m", "mine/scripted", "--base-url", server.base_url(wire), "--key-env", "TEACHER_KEY")
    return Served(*model, "--wire", wire, *more)


def until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_guest_joins_by_its_code_plays_downloads_and_leaves_in_chromium(server, tmp_path):
    screen = Grid()

    def shows(text):
        browser.run("0")
        while browser.frames:
            screen.feed(base64.b64decode(browser.frames.pop(0)))
        return text in screen.text

    def type(text):
        browser.call("Input.insertText", text=text)
        browser.press("Enter", windowsVirtualKeyCode=13)

    with served(server, "sent") as room, Browser() as browser:
        browser.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path / "saved"))
        browser.open(room.origin + "/")
        browser.run(f"code.value = {room.code.lower().replace('-', ' ')!r}; document.forms[0].submit()")
        until(lambda: shows(" 1 of "))
        until(lambda: not shows("Playing…"))
        type("My own words.")
        until(lambda: server.requests)
        type("/export md")
        until(lambda: shows("browser is saving") and list(tmp_path.glob("saved/*.md")))
        assert "My own words." in next(tmp_path.glob("saved/*.md")).read_text()
        assert server.requests[0].last == "My own words."
        assert len(browser.fetched) > 3 and all(url.startswith(room.origin) for url in browser.fetched)
        assert browser.problems == []
        [(process, folder)] = room.guests().items()
        browser.open(room.origin + "/")
        until(lambda: not process.is_running() and not folder.exists() and "0 of 30" in room.news)


async def test_a_guest_reaches_nothing_of_the_teachers(server, home, monkeypatch):
    secret = Path("diary.txt").resolve()
    secret.write_text("PRIVATE")
    Path("AGENTS.md").write_text("PRIVATE")
    configure('system = "PRIVATE"\nrules = ["PRIVATE"]')
    monkeypatch.setenv("EDITOR", "touch edited")
    closed = [f"/attach {secret}", f"/library {secret}", "/model openai/x", "/retry openai/x", "/tools"]
    closed += ["/rules save mine", "/learn ../a.toml", "/export md ../out.md", "/set budget 9", "/lab drift"]
    closed += ["/pin --always Be brief.", "/compare a b"]
    before = sorted(home.parent.rglob("*"))
    with served(server, "sent") as room:
        async with room.guest(first="1 of ") as guest:
            for line in closed:
                await guest.send(line)
                await guest.until(lambda line=line: is_refused(line.split()[0], guest.text))
            await guest.press("/")  # The refused line is selected, so this types over it.
            await guest.until("/unpin")
            await guest.press("help\r")
            await guest.until("Every day")
            assert "/model" not in guest.text
            await guest.press("\x1b[27u")  # Esc
            await guest.until(lambda: "Every day" not in guest.text)
            await guest.press("\x07")  # Ctrl+G
            await guest.until("An editor is closed to guests")
            await guest.press(f"Read @{secret} \r")
            await guest.until(lambda: "Biscuit." in guest.text.replace("is Biscuit.", ""))
            await guest.send("word " * 900)
            await guest.until("may have 4,000 characters")
            [folder] = room.guests().values()
            stored = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    [seen] = server.requests
    assert seen.last.strip() == f"Read @{secret}"
    assert "PRIVATE" not in seen.text and KEY not in stored and server.url not in stored
    assert sorted(home.parent.rglob("*")) == before


def is_refused(name, screen):
    return any(name in row and "is closed to guests" in row for row in screen.splitlines())


def test_a_command_added_later_is_closed_until_it_is_listed():
    table = GuestCommands()
    table.add(Command("shell", "LINE", "run it", None))
    assert "shell" not in table.by_name and "pin" in table.by_name


def test_a_guests_process_can_open_list_run_and_reach_nothing_outside(tmp_path, server):
    (tmp_path / "seat").mkdir()
    (tmp_path / "diary.txt").write_text("PRIVATE")
    script = f"""
import os, pathlib, socket, subprocess, sys
from ctxchat.ui.learn.room.fence import confine
relay = socket.create_server(("127.0.0.1", 0))
confine(pathlib.Path({str(tmp_path / "seat")!r}), "http://127.0.0.1:%d" % relay.getsockname()[1])
for attempt in (
    lambda: open("own.txt", "w"),
    lambda: socket.create_connection(relay.getsockname()),
    lambda: open("../diary.txt"),
    lambda: open("../new.txt", "w"),
    lambda: os.listdir(".."),
    lambda: subprocess.run([sys.executable, "-V"]),
    lambda: socket.create_connection(("127.0.0.1", {server.port})),
    lambda: os.environ["TEACHER_KEY"],
):
    try:
        print(bool(attempt()))
    except (PermissionError, KeyError):
        print(False)
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert said.split() == ["True"] * 2 + ["False"] * 6


def test_every_lesson_plays_behind_the_fence_with_a_guests_commands(tmp_path):
    script = """
import asyncio, pathlib, sys
from ctxchat.chat.opening import ChatOptions
from ctxchat.conversation.model import ModelProfile
from ctxchat.lab.lessons.lesson import listing
from ctxchat.lab.lessons.player import Player, open_classroom
from ctxchat.providers.endpoint import Endpoint
from ctxchat.ui.learn.room import commands, fence, guest, ticket

async def play():
    profile = ModelProfile("mine/x", "chat", 8000, "set", 400)
    given = ticket.Ticket(profile, Endpoint("mine", "x", "chat", sys.argv[2]), None, {}, (), None)
    fence.confine(pathlib.Path(sys.argv[1]), sys.argv[2])
    start = ChatOptions({"model": "mine/x"})
    chat = commands.GuestChat(open_classroom(guest.GuestServices(given), start, None).session)
    for lesson in listing().values():
        player = Player(lesson, chat, start)
        while player.upcoming:
            card = await player.advance(0)
            assert not card.failed, card.text
    for line in ("/pin Always answer in French.", "/pin Reply in JSON.", "Hello", "/why French", "/cost"):
        assert not (await chat.submit(line)).error
    assert all("".join(guest.export(chat.session.log, each)) for each in guest.EXPORTS)

asyncio.run(play())
"""
    with ScriptedServer("This reply is long enough for its language to be told.") as server:
        subprocess.run([sys.executable, "-c", script, tmp_path, server.base_url()], check=True)


async def test_guests_need_the_code_and_a_seat_and_do_not_see_each_other(server):
    with served(server, "sent", "--seats", "2") as room, httpx.Client(trust_env=False) as client:
        wrong = client.get(f"{room.origin}/", params={"code": "<b>é"})
        assert wrong.status_code == 403 and "<b>" not in wrong.text and room.code[:4] not in wrong.text
        assert client.get(f"{room.origin}/AAAA-AAAA/ws").status_code == 403
        async with room.guest(first="1 of ") as first:
            async with room.guest(first="1 of ") as second:
                assert "The room is full, at 2 seats" in client.get(room.url).text
                with pytest.raises(aiohttp.WSServerHandshakeError):
                    await room.guest().__aenter__()
                await first.send("A secret of mine.")
                await first.until(lambda: server.requests)
                for rubbish in ("{", "[]", '["resize", {"width": 1e99}]', '["stdin", 5]'):
                    await second.socket.send_str(rubbish)
                await second.send("/find secret")
                await second.until("Nothing on this branch")
            await asyncio.to_thread(until, lambda: client.get(room.url).status_code == 200)
            [(process, folder)] = room.guests().items()
            room.process.kill()
            until(lambda: not folder.exists())
            until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)


async def test_the_room_stops_short_of_its_cost_and_the_accounts_errors_go_to_the_teacher(server):
    # Each reply costs $0.50, and could cost $2.
    configure('[prices."mine/scripted"]\ninput = 0\noutput = 1000')
    server.respond = lambda seen: "word " * 498 + f"end{len(server.requests)}"
    server.queue(Answer(status=403, error="Project moonshot is suspended"))
    with served(server, "sent", "--max-cost", "2.9", wire="anthropic") as room:
        async with room.guest(first="1 of ") as guest:
            await guest.send("/policy prune")
            await guest.send("Hello")
            await guest.until("The room's model did not answer")
            assert "moonshot" in room.news and "moonshot" not in guest.text
            await guest.press("\r")
            await guest.until("end2")
            await guest.send("Again")
            await guest.until("end3")
            await guest.send("Once more")
            await guest.until("reached its spending limit")
        assert len(server.requests) == 3 and "--max-cost" in room.news


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--host", "0.0.0.0"], 2, "goes with --serve"),
        (["--serve", "--print", "1"], 2, "Give one of them"),
        (["--serve", "nosuch"], 2, "There is no lesson"),
        (["--serve", "--host", " "], 2, "needs an address"),
        (["--serve", "-m", "deepseek/unheard-of"], 2, "cost cannot be limited"),
    ],
)
def test_a_wrong_call_opens_no_room(capsys, arguments, status, words):
    with pytest.raises(SystemExit) as ended:
        main(["learn", *arguments])
    assert ended.value.code == status and words in capsys.readouterr().err


def test_a_port_in_use_is_named(server, capsys):
    model = ["-m", "mine/scripted", "--base-url", server.base_url()]
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit):
        main(["learn", "--serve", "--port", str(taken.getsockname()[1]), *model])
    assert "Choose another --port" in capsys.readouterr().err
