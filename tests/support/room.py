"""A served room in a process of its own, and guests who speak to it as a browser's page does.

with Served("window", "--seats", "2") as room:
    async with room.guest() as guest:
        await guest.send("Hello")
        await guest.until("OK.")
"""

import asyncio
import re
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import psutil

PATIENCE = 120  # seconds
_PIECE = re.compile(r"\x1b\[(\d+);(\d+)H|\x1b\[[^a-zA-Z]*[a-zA-Z]|\x1b\].*?(?:\a|\x1b\\)|(\n)|([^\x1b\n]+)")


class Grid:
    """Enough of a terminal for what Textual writes: a position, then text. Every character is one cell."""

    def __init__(self):
        self._rows, self._x, self._y = {}, 0, 0

    def feed(self, data):
        for y, x, newline, text in _PIECE.findall(data.decode(errors="replace")):
            if y:
                self._y, self._x = int(y) - 1, int(x) - 1
            elif newline:
                self._y, self._x = self._y + 1, 0
            elif text:
                row = self._rows.get(self._y, "").ljust(self._x)
                self._rows[self._y] = row[: self._x] + text + row[self._x + len(text) :]
                self._x += len(text)

    @property
    def text(self):
        return "\n".join(row.rstrip() for _, row in sorted(self._rows.items()))


class Guest(Grid):
    def __init__(self, socket):
        super().__init__()
        self.socket, self.told = socket, []  # `told` is what the page was asked to do

    async def press(self, keys):
        await self.socket.send_json(["stdin", keys])

    async def send(self, line):
        await self.press(f"\x1b[200~{line}\x1b[201~\r")

    async def until(self, wanted, patience=PATIENCE):
        holds = wanted if callable(wanted) else lambda: wanted in self.text
        try:
            async with asyncio.timeout(patience):
                while not holds():
                    message = await self.socket.receive()
                    if message.type == aiohttp.WSMsgType.BINARY:
                        self.feed(message.data)
                    else:
                        assert message.type == aiohttp.WSMsgType.TEXT, f"the room closed on:\n{self.text}"
                        self.told.append(message.json())
        except TimeoutError:
            raise AssertionError(f"{wanted!r} did not come:\n{self.text}") from None


class Served:
    def __init__(self, *arguments):
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-m", "ctxchat", "learn", "--serve", "--port", "0", *arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self._errors, text=True)
        first = self.process.stdout.readline()
        assert first.startswith("Join at "), self.news
        self.url = first.split()[-1]
        self.origin, _, self.code = self.url.rpartition("/")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process, self._errors:
            self.process.terminate()
            assert self.process.wait(PATIENCE) in (0, -9) and "Traceback" not in self.news, self.news

    @property
    def news(self):
        """What the teacher has been told."""
        self._errors.seek(0)
        return self._errors.read().decode()

    def guests(self):
        """Each guest's process, with its folder."""
        found = {}
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if "ctxchat.ui.learn.room.guest" in (command := child.cmdline()):
                    found[child] = Path(command[-1])
        return found

    @asynccontextmanager
    async def guest(self, size=(160, 45), first="Enter"):
        address = f"{self.url}/ws?width={size[0]}&height={size[1]}"
        async with aiohttp.ClientSession() as client, client.ws_connect(address) as socket:
            guest = Guest(socket)
            await guest.until(first)
            yield guest
