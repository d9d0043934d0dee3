"""Asking a server for a JSON document, without importing the HTTP stack before it is needed."""

import asyncio
import importlib
from typing import Any

from ctxchat.providers.endpoint import Endpoint

SECONDS = 15.0


async def load_transport() -> None:
    """Import the HTTP stack away from the event loop, since that takes a while."""
    await asyncio.to_thread(importlib.import_module, "ctxchat.providers.transport")


async def ask(
    endpoint: Endpoint, url: str, body: Any = None, seconds: float = SECONDS, key_header: str | None = None
) -> Any:
    from ctxchat.providers.transport import fetch_json

    return await fetch_json(endpoint, url, body, seconds, key_header)


def dig(value: Any, *names: str) -> Any:
    """A field of a server's JSON, whatever shape that came in."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value
