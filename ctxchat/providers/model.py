"""A model to talk to: it turns a working set into bytes, and streams the answer to them."""

import asyncio
import importlib
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.providers.endpoint import Endpoint, masked, without_login
from ctxchat.providers.reply import News, ReplyBuilder
from ctxchat.providers.wires import WIRES
from ctxchat.providers.wires.chat import ECHO
from ctxchat.providers.wires.wire import Options, to_bytes

if TYPE_CHECKING:
    from ctxchat.providers.transport import Transport

__all__ = ["Model", "Options", "Request", "encode"]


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


def encode(profile: ModelProfile, endpoint: Endpoint, working_set: WorkingSet, options: Options) -> Request:
    """The request for a working set. The same arguments always give the same bytes."""
    wire = WIRES[endpoint.wire]
    return Request(
        masked(without_login(wire.url(endpoint.base_url))),
        endpoint.wire,
        to_bytes(wire.body(profile, endpoint, working_set, options)),
        {"Content-Type": "application/json", **wire.headers},
        wire.key_header,
        wire.key_prefix,
        bool(working_set.tools),
    )


async def load_transport() -> None:
    """Import the HTTP stack away from the event loop, since that takes a while."""
    await asyncio.to_thread(importlib.import_module, "ctxchat.providers.transport")


class Model:
    def __init__(self, profile: ModelProfile, endpoint: Endpoint) -> None:
        self.profile = profile
        self.endpoint = endpoint
        self._transport: Transport | None = None

    def encode(self, working_set: WorkingSet, options: Options) -> Request:
        return encode(self.profile, self.endpoint, working_set, options)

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
            async with aclosing(self._transport.stream(self.ready, request, reply)) as stream:
                async for news in stream:
                    yield news
        except BaseException as error:
            reply.ending = "failed" if isinstance(error, Exception) else "cancelled"
            raise

    async def aclose(self) -> None:
        transport, self._transport = self._transport, None
        if transport is not None:
            await transport.aclose()
