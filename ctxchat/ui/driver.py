"""The terminal on Linux and macOS: reading its keys, and leaving cleanly when it closes or on a signal."""

import asyncio
import os
import signal
import sys
from codecs import getincrementaldecoder
from contextlib import suppress
from select import select
from typing import Any

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from ctxchat.ui.input_parser import InputParser


class TerminalDriver(LinuxDriver):
    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self.app, self.loop = app, asyncio.get_running_loop()
        self.suspended = False
        # Textual draws on stderr, which `ctxchat 2>log` sends elsewhere.
        self.terminal = sys.__stderr__ if os.isatty(2) else sys.__stdout__
        # Textual believes these, and they go stale as soon as the window is resized.
        for name in ("COLUMNS", "LINES"):
            os.environ.pop(name, None)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            self.loop.add_signal_handler(number, app.exit, None, 128 + number)

    def write(self, data: str) -> None:
        """Textual's writing thread dies of a failed write, and the app then hangs on its full queue."""
        try:
            print(data, end="", file=self.terminal, flush=True)
        except OSError:
            self._hang_up()

    def run_input_thread(self) -> None:
        parser, decode = InputParser(), getincrementaldecoder("utf-8")("replace").decode
        while not self.exit_event.is_set():
            data = b""
            if select([self.fileno], [], [], 0.1)[0]:
                with suppress(OSError):
                    data = os.read(self.fileno, 4096)
                if not data:
                    self._hang_up()
                    return
            for event in (*parser.feed(decode(data)), *parser.tick()):
                self.process_message(event)

    def suspend_application_mode(self) -> None:
        self.suspended = True
        super().suspend_application_mode()

    def resume_application_mode(self) -> None:
        """A closing terminal sends SIGCONT too, at which Textual would start its threads a second time."""
        if self.suspended:
            self.suspended = False
            super().resume_application_mode()

    def _hang_up(self) -> None:
        if self.app.is_running:
            with suppress(RuntimeError):  # the loop has just closed
                self.loop.call_soon_threadsafe(self.app.exit, None, 128 + signal.SIGHUP)
