"""The installed program in a real terminal."""

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from ctxchat.settings import paths
from ctxchat.store.sessions import Store
from tests.support.app import configure
from tests.support.server import Answer
from tests.support.tmux import CTXCHAT, Terminal, needs_tmux


def opened(server, *flags, size=(160, 45)):
    configure()
    return Terminal(CTXCHAT, "-m", "openai/scripted", "--base-url", server.base_url(), *flags, size=size)


@needs_tmux
def test_a_chat_is_held_edited_outside_killed_and_resumed(server, monkeypatch):
    Path("editor.py").write_text("import sys; open(sys.argv[1], 'a').write(' and Porto')")
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "editor.py"]))
    with opened(server) as terminal:
        terminal.until("Message, or / for commands")
        terminal.enter("From now on, never mention seafood.")
        for text in ("Reply 1.", "Pinned rule 1", "request 1", "hit"):
            terminal.until(text)
        terminal.type("Lisbon")
        terminal.until("> Lisbon")
        terminal.press("C-g")
        terminal.until("> Lisbon and Porto")
        store = Store(paths.store_file())
        terminal.until(lambda: store.read("last").draft == "Lisbon and Porto")
        store.close()
        os.kill(terminal.pid, signal.SIGKILL)
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "200")  # stale, as after a resize
    with opened(server, "-c", size=(80, 24)) as terminal:
        terminal.until("> Lisbon and Porto")
        terminal.press("Enter")
        terminal.until("Reply 3.")
        assert not re.search(r"\x1b\[[\d;]*[34]8;", terminal.screen(colours=True))
        terminal.until(lambda: "Sent   Lisbon and Porto" in terminal.screen())
        terminal.resize(20, 5)
        terminal.until("> Message, or / fo\n")
        terminal.press("C-d")
        terminal.until(lambda: terminal.status == 0)


@needs_tmux
@pytest.mark.parametrize("ending", ["terminated", "closed"])
def test_a_signal_or_a_closed_terminal_in_mid_reply_loses_nothing(server, ending):
    server.queue(Answer("The first words, and the rest", hold=threading.Event(), hold_after=1))
    with opened(server, "Hello") as terminal:
        terminal.until("The first words")
        os.kill(terminal.pid, signal.SIGCONT)  # which a closing terminal sends too, sooner or later
        terminal.type("draft")
        terminal.until("> draft")
        if ending == "closed":
            terminal.close()
        else:
            os.kill(terminal.pid, signal.SIGTERM)
            terminal.until(lambda: terminal.status == 128 + signal.SIGTERM)
        terminal.until(lambda: not is_running(terminal.pid))
    assert not list(paths.data_dir().glob("locks/*"))
    store = Store(paths.store_file())
    session = store.read("last")
    reply = list(session.messages())[-1]
    assert (session.draft, reply.text, reply.ending) == ("draft", "The first words,", "cancelled")
    store.close()


def settled(terminal):
    """The screen once it has stopped changing, without the scroll bars' thumbs, whose size is a guess."""
    last, same = None, 0
    while same < 6:
        time.sleep(0.1)
        now = re.sub("[▁-█](?=│)", " ", terminal.screen())
        last, same = now, same + 1 if now == last else 0
    return last


@needs_tmux
@pytest.mark.parametrize("size", [(160, 45), (80, 24)], ids=["wide", "small"])
def test_after_each_step_the_screen_equals_a_full_repaint(server, size):
    server.queue(
        Answer("Understood."),
        Answer("Hello! Here is a list:\n\n- one\n- two\n\n```python\nprint(1)\n```"),
        Answer("Metric it is, from here on."),
        Answer("| City | km |\n|---|---|\n| Porto | 313 |\n\n" + "A long way. " * 60 + "Fin."),
    )
    steps = [
        ("From now on, no emoji\r", "Pinned rule 1"),
        ("hello\r", "print(1)"),
        ("From now on, use metric units\r", "Pinned rule 2"),
        ("How far is it?\r", "Fin."),
        ("From now on, answer in French\r", "Pinned rule 3"),
        ("/drop 3\r", "dropped 3"),
        ("/help\r", "Every day"),
        ("/nonsense\r", "There is no command"),
        ("one\ntwo\nthree", "three"),
        ("\x14", "Your rules"),  # Ctrl+T
    ]
    with opened(server, size=size) as terminal:
        terminal.until("Message, or / for commands")
        for keys, shown in steps:
            terminal.type(keys)
            terminal.until(shown if keys != "\x14" or size[0] < 100 else "what was sent")
            terminal.until("F1 help")  # the line has ended
            drawn = settled(terminal)
            terminal.resize(size[0] + 1, size[1])
            settled(terminal)
            terminal.resize(*size)
            assert drawn == settled(terminal)


def engines(parent):
    """The ids of the built-in engines that a process has started."""
    listing = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, check=True).stdout
    rows = (line.split(None, 2) for line in listing.splitlines())
    return [int(row[0]) for row in rows if int(row[1]) == parent and b"serve.py" in row[2]]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()
    return bool(state) and not state.startswith(b"Z")


@needs_tmux
@pytest.mark.model
def test_a_newcomer_chats_with_the_real_model_pins_compacts_and_closes_the_terminal(small_model):
    configure("temperature = 0\nreply_tokens = 40\n")
    store = Store(paths.store_file())

    def replies():
        return [each for each in store.read("last").messages() if each.role == "assistant"]

    def ask(question, number):
        terminal.enter(question)
        terminal.until(f"request {number} ", seconds=120)
        terminal.until(lambda: len(replies()) == number and "F1 help" in terminal.screen(), seconds=120)

    with Terminal(CTXCHAT) as terminal:
        terminal.until("choose a model")
        terminal.press("Enter")
        terminal.until("poor for answers. /model")
        ask("What is the capital of France?", 1)
        terminal.until("Paris")
        terminal.enter("/pin Marker ZX-41 stays.")
        terminal.until("◆1 Marker ZX-41 stays.")
        for number, thing in enumerate(("river", "mountain", "lake", "forest"), 2):
            ask(f"Describe a {thing}.", number)
        terminal.until(lambda: re.search(r"[1-9]\d*% hit", terminal.screen()))
        terminal.enter("/compact")
        terminal.until("── compacted")
        ask("Name a city.", 6)
        terminal.until(lambda: re.search(r"≈ +3 you", terminal.screen()))
        assert b"ZX-41" in store.read("last").requests.body(6)
        (engine,) = engines(terminal.pid)
    terminal.until(lambda: not is_running(terminal.pid) and not is_running(engine))
    store.close()


@needs_tmux
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_gives_the_terminal_back_as_it_was(server, number):
    configure()
    app = shlex.join([CTXCHAT, "-m", "openai/scripted", "--base-url", server.base_url(), "Hello"])
    inner = shlex.quote(f"echo $$ > pid; exec {app}")
    script = f'stty -g > before; sh -c {inner}; status=$?; stty -g > after; echo "Ended $status"; read line'
    with Terminal("sh", "-c", script) as terminal:
        terminal.until("Reply 1.")
        assert terminal.modes == {"alternate_on", "mouse_any_flag"}
        os.kill(int(Path("pid").read_text()), number)
        terminal.until(f"Ended {128 + number}")
        assert terminal.modes == {"cursor_flag"}
        assert "To go on with this chat: ctxchat -r" in terminal.screen()
    assert Path("before").read_text() == Path("after").read_text()


def test_the_first_frame_waits_for_no_slow_import():
    code = """
import sys
import ctxchat.cli.chat
from ctxchat.chat.opening import ChatOptions
from ctxchat.ui.app import ChatApp, build

ChatApp.on_ready = lambda app: app.exit(list(sys.modules))
print(*build(ChatOptions({"model": "builtin/smollm2"}, pins=["Be brief."])).run(headless=True))
"""
    configure()
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    slow = {
        "httpx",
        "xllamacpp",
        "huggingface_hub",
        "regex",
        "mcp",
        "numpy",
        "genai_prices",
        "ctxchat.rules.network",
    }
    assert "ctxchat.ui.screen" in modules
    assert not slow & set(modules.split())
