"""Results go to stdout and all else to stderr. On a terminal, text cannot drive it."""

import io
import json
import sys
import threading
from typing import Any, TextIO

from ctxchat.errors import CtxchatError
from ctxchat.text import decode, printable, storable

_STDIN_PATIENCE = 1.0  # seconds


def _put(stream: TextIO, text: str) -> None:
    stream.write(printable(text.replace("\r\n", "\n")) if stream.isatty() else storable(text))
    stream.flush()


def write(text: str) -> None:
    """Part of the result, with no line end added."""
    _put(sys.stdout, text)


def write_json(value: Any) -> None:
    """One line of JSON. It is ASCII, so no reader's idea of a line end can split it."""
    write(json.dumps(value).replace("\x7f", "\\u007f") + "\n")


def say(text: str) -> None:
    """A line that is not part of the result."""
    end_progress()
    sys.stderr.write(printable(text) + "\n")
    sys.stderr.flush()


_shown = ""


def progress(text: str, fraction: float | None = None) -> None:
    """One line that is rewritten on a terminal. A log gets each new stage once."""
    global _shown
    stage = text.rstrip("0123456789.,/ MBsof%:(")
    if sys.stderr.isatty():
        import shutil

        bar = "" if fraction is None else f"{'█' * round(fraction * 20):░<20} {fraction:4.0%} "
        line = (bar + printable(text))[: shutil.get_terminal_size().columns - 1]
        sys.stderr.write(f"\r\x1b[K{line}")
    elif stage and stage != _shown:
        sys.stderr.write(printable(text) + "\n")
    sys.stderr.flush()
    _shown = stage


def end_progress() -> None:
    if _shown and sys.stderr.isatty():
        progress("")


def use_utf8() -> None:
    """Whatever the locale says, so that no reply fails to print."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def read_stdin(limit: int) -> str:
    hint = "Waiting for the end of standard input. If there is none to give, add < /dev/null."
    waiting = threading.Timer(_STDIN_PATIENCE, say, [hint])
    waiting.daemon = True
    waiting.start()
    try:
        data = sys.stdin.buffer.read(limit + 1)
    finally:
        waiting.cancel()
    if len(data) > limit:
        raise CtxchatError(
            "too_large", f"The input is over the limit of {limit / 1e6:g} MB. Split or trim it."
        )
    return decode(data, "The piped input", say)
