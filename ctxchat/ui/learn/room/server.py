"""The room's web server: the join code, the seats, and a guest's process behind each."""

import asyncio
import errno
import json
import os
import re
import secrets
import shlex
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from aiohttp import WSMsgType, web
from textual_serve.app_service import AppService
from textual_serve.server import Server

from ctxchat.errors import CtxchatError
from ctxchat.import_export.writers.templates import render
from ctxchat.text import counted
from ctxchat.ui.learn.room.relay import Relay
from ctxchat.ui.learn.room.ticket import GUEST_MESSAGE, TICKET_FILE, Ticket

_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that can be taken for another on a projector
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_LONGEST_INPUT = 5 * GUEST_MESSAGE  # characters of one paste that are passed on


class _Seat(AppService):
    async def run(self) -> None:
        """A process that has died must not keep its seat."""
        try:
            await super().run()
        finally:
            await self.remote_close()


class Room(Server):
    """textual-serve's pages, processes and downloads, behind a join code."""

    def __init__(self, relay: Relay, ticket: Ticket, seats: int, tell: Callable[[str], None]) -> None:
        super().__init__("ctxchat")
        self.code = "".join(secrets.choice(_ALPHABET) for _ in range(8))
        self._relay, self._ticket, self._seats, self._tell = relay, ticket, seats, tell
        self._guests: set[web.WebSocketResponse] = set()

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[int]:
        """Gives the port."""
        app = web.Application()
        app.add_routes(
            [
                web.get("/", self._page),
                web.static("/static", self.statics_path),
                web.get("/download/{key}", self.handle_download),
                web.get("/{code}", self._page),
                web.get("/{code}/ws", self._visit),
            ]
        )
        runner = web.AppRunner(app, shutdown_timeout=5)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, host, port).start()
            except OSError as error:
                remedy = "Choose another --port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else ""
                raise CtxchatError(
                    "serve",
                    f"Cannot listen on {host}, port {port}: {error.strerror}. "
                    f"{remedy or 'Give --host an address of this machine, or 0.0.0.0 for all of them'}.",
                ) from error
            yield runner.addresses[0][1]
        finally:
            await asyncio.gather(*(guest.close() for guest in self._guests))
            await runner.cleanup()

    def _refusal(self, code: str) -> tuple[int, str] | None:
        if not secrets.compare_digest(re.sub("[^A-Z0-9]", "", code.upper()), self.code):
            return 403, "That is not this room's code. Check it, and try again."
        if len(self._guests) >= self._seats:
            return 503, f"The room is full, at {counted(self._seats, 'seat')}. Try again when someone leaves."
        return None

    async def _page(self, request: web.Request) -> web.Response:
        code = request.match_info.get("code") or request.query.get("code", "")
        status, problem = (self._refusal(code) if code else None) or (200, "")
        joined = self.code if code and not problem else ""
        page = render(Path(__file__).with_name("page.html"), joined=joined, problem=problem, typed=code[:20])
        return web.Response(text="".join(page), status=status, content_type="text/html", headers=_HEADERS)

    async def _visit(self, request: web.Request) -> web.StreamResponse:
        if refusal := self._refusal(request.match_info["code"]):
            return web.Response(status=refusal[0], text=refusal[1])
        guest = web.WebSocketResponse(heartbeat=30)
        self._guests.add(guest)
        try:
            await guest.prepare(request)
            self._tell(f"A guest joined: {len(self._guests)} of {counted(self._seats, 'seat')} taken.")
            async with self._seated(guest, _size(request.query)) as seat:
                async for message in guest:
                    if message.type == WSMsgType.TEXT:
                        await _pass_on(message.data, seat)
        finally:
            self._guests.remove(guest)
        self._tell(f"A guest left: {len(self._guests)} of {counted(self._seats, 'seat')} taken.")
        return guest

    @asynccontextmanager
    async def _seated(self, guest: web.WebSocketResponse, size: tuple[int, int]) -> AsyncIterator[_Seat]:
        async def close() -> None:
            await guest.close()

        with (
            TemporaryDirectory(prefix="ctxchat-guest-", ignore_cleanup_errors=True) as home,
            self._relay.admitted() as endpoint,
        ):
            Path(home, TICKET_FILE).write_bytes(msgspec.json.encode(replace(self._ticket, endpoint=endpoint)))
            # -P keeps the teacher's working folder off the import path.
            command = [sys.executable, "-P", "-m", "ctxchat.ui.learn.room.guest", home]
            seat = _Seat(
                subprocess.list2cmdline(command) if os.name == "nt" else f"exec {shlex.join(command)}",
                write_bytes=guest.send_bytes,
                write_str=guest.send_str,
                close=close,
                download_manager=self.download_manager,
            )
            await seat.start(*size)
            try:
                yield seat
            finally:
                await seat.stop()


def _size(given: Mapping[str, Any]) -> tuple[int, int]:
    """Columns and rows, within what a screen can have."""
    width, height = (str(given.get(name)) for name in ("width", "height"))
    if not re.fullmatch(r"[0-9]{1,9} [0-9]{1,9}", f"{width} {height}"):
        return 80, 24
    return max(20, min(int(width), 400)), max(5, min(int(height), 150))


async def _pass_on(message: str, seat: AppService) -> None:
    with suppress(ValueError, RecursionError):
        match json.loads(message):
            case ["stdin", str(keys)]:
                if len(keys) > _LONGEST_INPUT:  # The end stays, since it closes the paste.
                    keys = keys[:_LONGEST_INPUT] + keys[-10:]
                await seat.send_bytes(keys.encode(errors="replace"))
            case ["resize", dict(size)]:
                await seat.set_terminal_size(*_size(size))
            case ["focus"]:
                await seat.focus()
            case ["blur"]:
                await seat.blur()
