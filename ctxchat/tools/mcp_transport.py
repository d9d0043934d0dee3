"""The SDK's transports, with bounds on what a server can send and a note of why one failed."""

import hashlib
import json
import os
import re
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from ctxchat.settings import paths
from ctxchat.text import one_line
from ctxchat.tools import mcp_guard
from ctxchat.tools.mcp_config import ServerConfig
from ctxchat.tools.mcp_guard import MESSAGE_LIMIT
from ctxchat.tools.mcp_sign_in import SignIn


def log_file(server: str) -> Path:
    name = re.sub(r"[^a-z0-9_-]", "_", server.lower())[:60]
    if name != server:
        name += "-" + hashlib.sha256(server.encode()).hexdigest()[:6]
    return paths.log_dir() / f"mcp-{name}.log"


class McpTransport:
    """One opening of a server's transport."""

    def __init__(self, config: ServerConfig, sign_in: SignIn) -> None:
        self.config = config
        self._sign_in = sign_in
        self.fault = ""  # what went wrong in HTTP, which the SDK's errors leave out
        self._log = log_file(config.name)
        self._log_start = 0

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        config = self.config
        async with AsyncExitStack() as stack:
            if config.transport == "stdio":
                transport = stdio_client(self._guarded(), errlog=stack.enter_context(self._open_log()))
            elif config.transport == "sse":
                transport = sse_client(
                    config.url, httpx_client_factory=self._client, max_sse_event_size=MESSAGE_LIMIT
                )
            else:
                client = await stack.enter_async_context(self._client())
                transport = streamable_http_client(
                    config.url, http_client=client, max_sse_event_size=MESSAGE_LIMIT
                )
            yield await stack.enter_async_context(transport)

    def last_words(self) -> str:
        """The end of what the server has written to its log since this opening."""
        with suppress(OSError), self._log.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 3 * mcp_guard.LOG_LINE, self._log_start if self._log_start <= size else 0))
            lines = [line for line in file.read().decode(errors="replace").splitlines() if line.strip()]
            return " | ".join(one_line(line, 200) for line in lines[-3:])
        return ""

    def remedy(self) -> str:
        entry = f"Check its entry in {paths.mcp_file()}"
        if self.config.transport == "stdio":
            return f"{entry}, and its log, {self._log}."
        return f"{entry}, and that the server is running."

    def _guarded(self) -> StdioServerParameters:
        config = self.config
        orders = json.dumps({"command": [config.command, *config.args], "secrets": config.secrets})
        return StdioServerParameters(
            command=sys.executable,
            args=["-I", "-S", mcp_guard.__file__],
            env={**config.env, mcp_guard.ORDERS: orders},
            cwd=config.cwd,
        )

    def _open_log(self) -> TextIO:
        try:
            self._log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(self._log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        except OSError:  # a read-only home is no reason to go without tools
            descriptor = os.open(os.devnull, os.O_WRONLY)
        self._log_start = os.fstat(descriptor).st_size
        return os.fdopen(descriptor, "a", encoding="utf-8")

    def _client(self, headers: Any = None, timeout: Any = None, auth: Any = None) -> httpx2.AsyncClient:
        """The SDK passes its defaults, which are not wanted: calls are timed as a whole."""
        return httpx2.AsyncClient(
            headers={**self.config.headers, "Accept-Encoding": "identity"},
            timeout=None,
            auth=self._sign_in.auth,
            event_hooks={"response": [self._inspect]},
        )

    async def _inspect(self, response: httpx2.Response) -> None:
        status = f"HTTP {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}"
        self._sign_in.note_token(response.request.headers.get("authorization", ""))
        # Streamable HTTP may refuse its optional GET and DELETE.
        if response.request.method == "POST" or self.config.transport == "sse":
            self.fault = status if response.is_error else ""
            if response.status_code in (401, 403):
                self.fault += ' (it wants a sign-in, or a valid key in "headers")'
        if response.headers.get("content-encoding", "identity") != "identity":
            self.fault = "it compressed its answer, though asked not to"  # the size could not be bounded
            raise httpx2.ReadError(self.fault)
        # The standing event stream lasts as long as the connection, and is bounded event by event.
        events = response.headers.get("content-type", "").startswith("text/event-stream")
        if not (events and response.is_success and response.request.method == "GET"):
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Bounded(response.stream, self)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, line: McpTransport) -> None:
        self._stream, self._line = stream, line

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MESSAGE_LIMIT:
                self._line.fault = f"it sent a message over the limit of {MESSAGE_LIMIT / 1e6:g} MB"
                raise httpx2.ReadError(self._line.fault)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
