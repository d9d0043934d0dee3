"""What terminals really send, through the parser and through tmux."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from textual import events

from ctxchat.ui.input_parser import InputParser
from tests.support.tmux import Terminal, needs_tmux

PHRASE = "今天天气很好我们去公园"
COMMIT = f"\x1b[49;;{':'.join(str(ord(character)) for character in PHRASE)}u"
APP = """
import json
from textual.app import App
from ctxchat.errors import CtxchatError
from ctxchat.ui.composer.composer import Composer
from ctxchat.ui.driver import TerminalDriver
from ctxchat.ui.editor import edit_externally

class Host(App):
    def compose(self):
        yield Composer()

    def on_composer_submitted(self, event):
        text = event.draft.text
        if text.startswith("edit"):
            try:
                text = edit_externally(self, text)
            except CtxchatError as error:
                text = error.code
        with open("sent", "a") as file:
            print(json.dumps(text), file=file)

Host(driver_class=TerminalDriver).run()
"""
EDITOR = """
import pathlib, sys
path = pathlib.Path(sys.argv[1])
if "fail" in path.read_text():
    sys.exit(1)
path.write_text(path.read_text() + "ed\\n")
"""


def parsed(*reads):
    parser = InputParser()
    found = [event for data in reads for event in parser.feed(data)]
    return [f"<{event.text}>" if isinstance(event, events.Paste) else event.key for event in found]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("\x1b[49;;20320:22909u", ["你", "好"]),
        (COMMIT, list(PHRASE)),
        ("\x1b[27;2;13~a", ["shift+enter", "a"]),
        ("\x1b[200~a\x1b[31mred\r\x1b\rb\x1b[201~\r", ["<a\x1b[31mred\r\x1b\rb>", "enter"]),
    ],
)
def test_input_is_read_the_same_wherever_a_read_ends(data, expected):
    for cut in range(3, len(data)):
        assert parsed(data[:cut], data[cut:]) == expected
    assert parsed(data) == expected


def test_alt_enter_does_not_send():
    assert parsed("a\x1b\rb\r") == ["a", "alt+enter", "b", "enter"]


@needs_tmux
def test_a_real_terminal_delivers_everything_in_order():
    def sent():
        return Path("sent").read_text().splitlines()

    def wait_for(count):
        terminal.until(lambda: len(sent()) >= count and "Message, or /" in terminal.screen())
        return [json.loads(line) for line in sent()]

    Path("host.py").write_text(APP)
    Path("my editor.py").write_text(EDITOR)
    Path("sent").touch()
    editor = shlex.join([sys.executable, "my editor.py"])
    with Terminal("env", f"VISUAL={editor}", sys.executable, "host.py", size=(80, 24)) as terminal:
        wait_for(0)
        terminal.press("onx", "BSpace", "e", "M-Enter", "two", "Enter", "three", "Enter")
        terminal.type(f"\x1b[49;;20320:22909u{COMMIT}\r")
        assert wait_for(3) == ["one\ntwo", "three", "你好" + PHRASE]
        for count, (typed, result) in enumerate([("edit", "edited"), ("edit fail", "editor"), ("z", "z")], 4):
            terminal.press(typed, "Enter")
            assert wait_for(count)[-1] == result
