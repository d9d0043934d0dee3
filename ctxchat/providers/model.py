"""A model to talk to: it turns a working set into bytes, and streams the answer to them."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.providers.endpoint import Endpoint, masked, without_login
from ctxchat.providers.reply import News, ReplyBuilder
from ctxchat.providers.wires import WIRES
from ctxchat.providers.wires.chat import ECHO
from ctxchat.providers.wires.turns import returned_compaction
from ctxchat.providers.wires.wire import Options, to_bytes

if TYPE_CHECKING:
    from ctxchat.providers.transport import Transport

__all__ = ["Model", "Options", "Request", "encode"]

FetchKey = Callable[[], Awaitable[str]]  # runs the key_command


@dataclass(frozen=True)
class Request:
    """What goes out, less the key."""

    url: str
    wire: str
    body: bytes
    headers: Mapping[str, str]
    key_header: str = "Authorization"  # a key is sent as "{key_header}: {key_prefix}{key}"
    key_prefix: str = "Bearer "
    with_tools: bool = False
    suffix: str = ""  # of the wire's path


def encode(profile: ModelProfile, endpoint: Endpoint, working_set: WorkingSet, options: Options) -> Request:
    """The request for a working set. The same arguments always give the same bytes."""
    wire = WIRES[endpoint.wire]
    headers, suffix = {"Content-Type": "application/json", **wire.headers}, ""
    if wire.compacting and (options.compact or returned_compaction(working_set, endpoint)):
        headers |= wire.compacting.headers
        suffix = wire.compacting.suffix if options.compact else ""
    return Request(
        masked(without_login(wire.url(endpoint.base_url, suffix))),
        endpoint.wire,
        to_bytes(wire.body(profile, endpoint, working_set, options)),
        headers,
        *wire.key_form(endpoint),
        bool(working_set.tools),
        suffix,
    )


async def load_transport() -> None:
    """Import the HTTP stack away from the event loop, since that takes a while."""
    await asyncio.to_thread(importlib.import_module, "ctxchat.providers.transport")


class Model:
    def __init__(self, profile: ModelProfile, endpoint: Endpoint, fetch_key: FetchKey | None = None) -> None:
        self.profile = profile
        self.endpoint = endpoint
        self.drops_tools: bool | None = None  # None until its server has been asked
        self._fetch_key = fetch_key
        self._transport: Transport | None = None

    def encode(self, working_set: WorkingSet, options: Options) -> Request:
        return encode(self.profile, self.endpoint, working_set, options)

    def learn(self, **facts: Any) -> bool:
        """Send later requests by what a refusal has told. False if that is nothing new."""
        before, self.endpoint = self.endpoint, replace(self.endpoint, **facts)
        return self.endpoint != before

    async def _renew_key(self) -> bool:
        """A command's token may have expired. True if the command now gives another."""
        return self._fetch_key is not None and self.learn(key=await self._fetch_key())

    def takes_plain_thinking(self, reply: ReplyBuilder) -> bool:
        """Whether this reply's thinking goes back as its own text, and not as a signed item."""
        endpoint = self.endpoint
        if reply.opaque:
            return reply.items[0] == ECHO
        return endpoint.wire == "ollama" or (
            endpoint.wire == "chat" and bool(endpoint.dialect.reasoning_field)
        )

    async def ready(self) -> Endpoint:
        """The address and key for the next attempt. A model that runs its own server starts it here."""
        return self.endpoint

    async def stream(self, request: Request, reply: ReplyBuilder) -> News:
        """Send a request, and yield what comes. `reply` adds it up, and outlasts a failure or a stop."""
        if self._transport is None:
            from ctxchat.providers.transport import Transport

            self._transport = Transport()
        try:
            async with aclosing(
                self._transport.stream(self.ready, self._renew_key, request, reply)
            ) as stream:
                async for news in stream:
                    yield news
        except BaseException as error:
            reply.ending = "failed" if isinstance(error, Exception) else "cancelled"
            raise

    async def aclose(self) -> None:
        transport, self._transport = self._transport, None
        if transport is not None:
            await transport.aclose()
