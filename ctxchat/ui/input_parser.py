"""Textual's input parser, mended for Alt+Enter, long input-method commits and escapes in a paste.

Textual has no public name for its parser. This is the one file that imports a private one, and the reason
why pyproject.toml pins Textual exactly.
"""

import re
from collections.abc import Iterator

from textual import constants, events
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.message import Message

# Textual gives up on a sequence at 32 characters, which five Chinese characters pass.
_COMMIT = re.compile(r"\x1b\[(\d+;[\d:]*;)(\d+(?::\d+)+)u")
# How xterm and tmux spell a key with modifiers, such as Shift+Enter.
_OTHER_KEY = re.compile(r"\x1b\[27;(\d+);(\d+)~")
_UNFINISHED = re.compile(r"\x1b\[\d[\d;:]*\Z")
_ALT_ENTER = "\n" if constants.DISABLE_KITTY_KEY else "\x1b[13;3u"


def _respell(keys: str) -> str:
    keys = _COMMIT.sub(lambda found: "".join(f"\x1b[{found[1]}{c}u" for c in found[2].split(":")), keys)
    return _OTHER_KEY.sub("\x1b[\\2;\\1u", keys).replace("\x1b\r", _ALT_ENTER)


class InputParser:
    """Takes pastes out of the stream whole. Textual would type out whatever follows an escape in one."""

    def __init__(self) -> None:
        self._parser = XTermParser()
        self._held = ""  # the start of a sequence whose end is in the next read
        self._paste: list[str] | None = None

    def feed(self, data: str) -> Iterator[Message]:
        for piece in self._split(data):
            yield from self._parser.feed(piece) if isinstance(piece, str) else [piece]

    def tick(self) -> Iterator[Message]:
        """An Esc that nothing has followed becomes a key here."""
        yield from self._parser.tick()

    def _split(self, data: str) -> Iterator[str | events.Paste]:
        data, self._held = self._held + data, ""
        while data:
            if self._paste is None:
                keys, started, data = data.partition(BRACKETED_PASTE_START)
                if started:
                    self._paste = []
                elif unfinished := _UNFINISHED.search(keys):
                    keys, self._held = keys[: unfinished.start()], unfinished[0]
                if keys:
                    yield _respell(keys)
                continue
            text, ended, data = data.partition(BRACKETED_PASTE_END)
            if ended:
                yield events.Paste("".join([*self._paste, text]).replace("\x00", ""))
                self._paste = None
            else:
                self._paste.append(text[: -len(BRACKETED_PASTE_END)])
                self._held = text[-len(BRACKETED_PASTE_END) :]
