"""Talking to one MCP server through the SDK, and connecting again when the connection is lost."""

import asyncio
import logging
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp import Client, types
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import MCPError, SessionNotFoundError

from ctxchat.errors import CtxchatError
from ctxchat.settings import paths
from ctxchat.text import Tell, one_line, storable
from ctxchat.tools.mcp_config import ServerConfig
from ctxchat.tools.mcp_sign_in import SignIn
from ctxchat.tools.mcp_transport import McpTransport
from ctxchat.version import __version__

# Seconds. A server's own "timeout" replaces the first two.
CONNECT_TIMEOUT = 30
CALL_TIMEOUT = 60
PROBE_TIMEOUT = 2  # for a sign of life after a call has timed out
CLOSE_TIMEOUT = 4
# For one server's list of tools.
TOOL_LIMIT = 5000
PAGE_LIMIT = 1000
LISTING_LIMIT = 20_000_000  # characters

# Their records would spoil the screen, and can quote addresses and headers.
for _name in ("mcp", "client", "httpx2", "httpcore2"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False
warnings.filterwarnings("ignore", module=r"mcp(_types)?(\.|$)")


class _Connection:
    """A client held open by a task of its own, since the SDK must be entered and left in one task."""

    def __init__(self, config: ServerConfig, sign_in: SignIn, changed: asyncio.Event) -> None:
        self.line = McpTransport(config, sign_in)
        self._changed = changed
        self.client: Client | None = None
        self.error: Exception | None = None
        self.lost = False
        self.settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._hold())

    def close(self) -> None:
        self.lost = True
        self._scope.cancel()

    async def _hold(self) -> None:
        about = types.Implementation(name="ctxchat", version=__version__)
        try:
            with self._scope:
                # Results go to a model, which has no need of their matching an output schema.
                async with Client(
                    self._watched(),
                    client_info=about,
                    cache=None,
                    validate_tool_results=False,
                    message_handler=self._hear,
                ) as self.client:
                    self.settled.set()
                    await self._listen(self.client)
                    await anyio.sleep_forever()
        except Exception as error:
            self.error = error
        finally:
            self.lost = True
            self.settled.set()

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed.set()

    async def _listen(self, client: Client) -> None:
        """From the protocol of July 2026 on, a server tells of changes only to a client that asks."""
        tools = client.server_capabilities.tools
        with suppress(ListenNotSupportedError, SubscriptionLost, MCPError, OAuthError):
            if tools and tools.list_changed:
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._changed.set()

    @asynccontextmanager
    async def _watched(self) -> AsyncIterator[Any]:
        """The transport, noting when it ends: a server that dies while idle should cost no call."""
        send, receive = anyio.create_memory_object_stream[Any]()

        async def relay(messages: Any) -> None:
            with send, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in messages:
                    _mend_schemas(message)
                    await send.send(message)
                self.lost = True

        with send, receive:
            async with self.line.open() as (read, write), anyio.create_task_group() as group:
                group.start_soon(relay, read)
                yield receive, write
                group.cancel_scope.cancel()


class Link:
    """One server. Every failure is a CtxchatError with no secret in it."""

    def __init__(self, config: ServerConfig, tell: Tell) -> None:
        self.config = config
        self.sign_in = SignIn(config, tell)
        self.changed = asyncio.Event()  # the server says that its tools have changed
        self._connections: list[_Connection] = []  # the last is current; the others are closing
        self._connecting = asyncio.Lock()
        self._stalled = False
        self._closed = False

    async def list_tools(self) -> list[types.Tool]:
        seconds = self.config.timeout or CONNECT_TIMEOUT
        connection, client = await self._connect()
        self.changed.clear()
        try:
            async with self.sign_in.timeout(seconds):
                return await _all_pages(client)
        except Exception as error:
            connection.close()
            raise self._failure("could not list its tools", connection, error, seconds) from None

    async def call(self, name: str, arguments: dict[str, Any], retry: bool = True) -> types.CallToolResult:
        seconds = self.config.timeout or CALL_TIMEOUT
        connection, client = await self._connect()
        try:
            async with self.sign_in.timeout(seconds):
                return await client.call_tool(name, arguments)
        except Exception as error:
            forgotten = isinstance(error, SessionNotFoundError)
            self._stalled |= isinstance(error, TimeoutError)
            if forgotten or (isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED):
                connection.close()
            # A call that may have run is never repeated. A restarted server has refused this one unread.
            if not (forgotten and retry):
                raise self._failure(f"failed in {name}", connection, error, seconds) from None
        return await self.call(name, arguments, retry=False)

    async def aclose(self) -> None:
        self._closed = True
        for connection in self._connections:
            connection.close()
        if tasks := [connection.task for connection in self._connections]:
            _, late = await asyncio.wait(tasks, timeout=CLOSE_TIMEOUT)
            for task in late:
                task.cancel()

    async def _connect(self) -> tuple[_Connection, Client]:
        seconds = self.config.timeout or CONNECT_TIMEOUT
        async with self._connecting:
            if self._stalled:
                await self._probe(self._connections[-1])
            if self._closed:
                raise CtxchatError("mcp", f"MCP server {self.config.name} has been shut down.")
            if not self._connections or self._connections[-1].lost:
                for old in self._connections:
                    old.close()
                closing = [old for old in self._connections if not old.task.done()]
                self._connections = [*closing, _Connection(self.config, self.sign_in, self.changed)]
            connection = self._connections[-1]
        try:
            async with self.sign_in.timeout(seconds):
                await connection.settled.wait()
        except TimeoutError as error:
            connection.close()
            raise self._failure("did not start", connection, error, seconds) from None
        if connection.client is None or connection.task.done():
            raise self._failure("did not start", connection, ConnectionError("it was stopped"), seconds)
        return connection, connection.client

    async def _probe(self, connection: _Connection) -> None:
        """Keep a server that was only slow, with its state; drop one that is stuck."""
        if connection.client and not connection.lost:
            try:
                async with asyncio.timeout(PROBE_TIMEOUT):
                    await connection.client.list_tools()
            except Exception:
                connection.close()
        self._stalled = False

    def _failure(self, what: str, connection: _Connection, error: Exception, seconds: float) -> CtxchatError:
        line = connection.line
        remedy = line.remedy()
        cause = connection.error or error
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        reason = one_line(self.sign_in.hide(self.config.hide(str(cause))), 500) or type(cause).__name__
        if isinstance(error, TimeoutError):
            reason = f"no answer in {seconds:g} s"
            remedy = f'If it needs longer, raise its "timeout". {remedy}'
        if self.sign_in.waiting:
            reason = "the sign-in was not finished" if isinstance(error, TimeoutError) else reason
            remedy, self.sign_in.waiting = "Sign in again with /tools reload.", False
        elif reason.startswith("The OAuth store failed"):  # The SDK has no class of error for this.
            remedy = f"Delete {paths.sign_in_dir()}, and sign in again with /tools reload."
        elif line.fault:
            reason = line.fault if line.fault in reason or connection.lost else f"{reason} ({line.fault})"
        elif connection.lost and (words := line.last_words()):
            reason += f" ({words})"
        return CtxchatError("mcp", storable(f"MCP server {self.config.name} {what}: {reason}. {remedy}"))


def _mend_schemas(received: Any) -> None:
    """Make each listed tool's schema an object: the SDK refuses the whole list for one that is not."""
    result = getattr(getattr(received, "message", None), "result", None)
    tools = result.get("tools") if isinstance(result, dict) else None
    for tool in tools if isinstance(tools, list) else ():
        if isinstance(tool, dict):
            given = tool.get("inputSchema")
            schema = tool["inputSchema"] = {**(given if isinstance(given, dict) else {}), "type": "object"}
            if not isinstance(schema.get("properties"), dict):
                schema["properties"] = {}
            if not isinstance(schema.get("required", []), list):
                del schema["required"]
            tool.pop("outputSchema", None)


async def _all_pages(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor, size = None, 0
    for _ in range(PAGE_LIMIT):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        size += len(page.model_dump_json())
        if len(tools) > TOOL_LIMIT or size > LISTING_LIMIT:
            raise ValueError(f"they are over the limit of {TOOL_LIMIT:,} tools or {LISTING_LIMIT / 1e6:g} MB")
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError(f"the list goes on past the limit of {PAGE_LIMIT:,} pages")
