"""The models that a provider offers now."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError
from ctxchat.json_values import dig
from ctxchat.providers.builtin.sources import NAMED
from ctxchat.providers.catalogue import BUILTIN, Provider, resolve, split_name, with_environment
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.keys import keyed_endpoint
from ctxchat.providers.model import load_transport
from ctxchat.settings.config import Config

SECONDS = 15.0
MOST_PAGES = 50
# Looked for in the last part of a name only: llama-server names a model by its path.
_NOT_FOR_CHAT = re.compile(r"(?i)\b(embed|embedding|rerank|reranker|whisper|tts|dall-e|moderation)\b[^/\\]*$")
_WINDOW_FIELDS = (
    "max_input_tokens",
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
)


@dataclass(frozen=True)
class Listed:
    name: str  # provider/model
    window: int | None = None


async def ask(
    endpoint: Endpoint, url: str, body: Any = None, seconds: float = SECONDS, key_header: str | None = None
) -> Any:
    from ctxchat.providers.transport import fetch_json  # httpx is slow to import

    return await fetch_json(endpoint, url, body, seconds, key_header)


async def list_models(choice: ModelChoice, config: Config) -> list[Listed]:
    """The list of the choice's provider; its name needs no model. Raises CtxchatError."""
    if split_name(choice.name)[0] == BUILTIN:
        return [Listed(f"{BUILTIN}/{name}", source.window) for name, source in NAMED.items()]
    await load_transport()
    return await chat_models(await located(resolve(with_environment(choice), config)))


async def chat_models(provider: Provider, seconds: float = SECONDS) -> list[Listed]:
    if provider.name == "vertex" and not provider.address_named:
        raise CtxchatError("no_list", "Vertex lists no models here. Name one, as vertex/google/MODEL.")
    listed = {}
    for entry in await model_entries(await keyed_endpoint(provider, ""), seconds):
        model = entry["id"].removeprefix("models/") if provider.ways == "gemini" else entry["id"]
        if not _NOT_FOR_CHAT.search(model):
            listed[model] = Listed(f"{provider.name}/{model}", window_in(entry))
    return list(listed.values())


async def located(provider: Provider) -> Provider:
    """llama-server's usual port has changed. The old one is taken only if llama-server answers there."""
    for address in (provider.base_url, provider.older_url) if provider.older_url else ():
        moved = replace(provider, base_url=address)
        with suppress(CtxchatError):
            entries = await model_entries(moved.endpoint(""), seconds=1)  # asked without the key
            if any(entry.get("owned_by") == "llamacpp" for entry in entries):
                return moved
    return provider


async def model_entries(endpoint: Endpoint, seconds: float = SECONDS) -> list[dict[str, Any]]:
    """Every page of a server's list, each entry with a printable "id"."""
    root = endpoint.base_url.removesuffix("/v1")
    first = {"ollama": f"{root}/api/tags", "anthropic": f"{root}/v1/models?limit=1000"}.get(
        endpoint.wire, f"{endpoint.base_url}/models"
    )
    entries: list[dict[str, Any]] = []
    seen: set[str] = set()
    address = first
    while address not in seen and len(seen) < MOST_PAGES:
        seen.add(address)
        page = await ask(endpoint, address, seconds=seconds)
        items = (
            page if isinstance(page, list) else dig(page, "models" if endpoint.wire == "ollama" else "data")
        )
        if not isinstance(items, list):
            raise CtxchatError(
                "stream", f"{endpoint.provider} did not answer with a list of models. Check its address."
            )
        for item in items:
            name = dig(item, "id") or dig(item, "name")
            if isinstance(name, str) and name.isprintable() and len(name) <= 1000:
                entries.append({**item, "id": name})
        if dig(page, "has_more") and entries:
            cursor = "&after_id" if endpoint.wire == "anthropic" else "?after"
            address = f"{first}{cursor}={quote(entries[-1]['id'], safe='')}"
    return entries


def window_in(entry: Any) -> int | None:
    told = (*(dig(entry, name) for name in _WINDOW_FIELDS), dig(entry, "meta", "n_ctx"))
    return next(filter(None, map(token_limit, told)), None)


def token_limit(value: Any) -> int | None:
    """A number of tokens that a model could have."""
    return value if isinstance(value, int) and 64 <= value <= 10**9 else None
