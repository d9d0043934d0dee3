"""Asking the chosen server about a model: its window, and what else it can do."""

import asyncio
import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from ctxchat.errors import CtxchatError
from ctxchat.json_values import array, dig
from ctxchat.providers.catalogue import Provider, in_ollama_cloud
from ctxchat.providers.clouds import CLOUDS
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.listing import ask, model_entries, token_limit, window_in
from ctxchat.providers.thinking import LEVELS

SECONDS = 2.0
REPLY_TOKENS = 16_384
OLLAMA_WINDOW = 16_384  # its memory is taken at loading, so not the whole of a long window


@dataclass(frozen=True)
class Told:
    window: int | None = None
    reads_images: bool | None = None
    max_output: int | None = None
    thinking_types: tuple[str, ...] | None = None
    service: str = ""  # what a server behind a plain address turned out to be
    efforts: tuple[str, ...] | None = None


async def ask_about(provider: Provider, endpoint: Endpoint) -> Told:
    """Whatever the server tells within a moment. A failure shows at the first request instead."""
    if provider.name in CLOUDS and not provider.address_named:  # They have nowhere to ask.
        return Told()
    try:
        async with asyncio.timeout(SECONDS):
            if provider.ways == "ollama" or provider.wire == "ollama":
                return await _ollama(provider, endpoint)
            if provider.ways == "llamacpp":
                return await llamacpp(endpoint)
            if provider.ways == "lmstudio":
                return await _lmstudio(provider, endpoint)
            if provider.wire == "anthropic":
                return await _anthropic(provider, endpoint)
            if provider.ways == "gemini":
                return await _gemini(endpoint)
            if provider.ways not in ("openai", "deepseek"):  # their lists hold only names
                return await _from_list(endpoint)
    except (CtxchatError, TimeoutError):
        pass
    return Told()


def reply_room(window: int, most: int | None) -> int:
    """The tokens kept free for a reply, its reasoning included."""
    return max(1, min(window // 4, most or REPLY_TOKENS, REPLY_TOKENS))


async def llamacpp(endpoint: Endpoint) -> Told:
    # A server that routes between models needs the name, and is not to load one for the asking.
    query = f"model={quote(endpoint.model, safe='')}&autoload=false"
    props = await ask(endpoint, f"{endpoint.base_url.removesuffix('/v1')}/props?{query}")
    window = token_limit(dig(props, "default_generation_settings", "n_ctx"))
    return Told(window, _flag(dig(props, "modalities", "vision")), service="llamacpp")


async def _ollama(provider: Provider, endpoint: Endpoint) -> Told:
    shown = await ask(endpoint, f"{provider.root}/api/show", {"model": endpoint.model})
    architecture = dig(shown, "model_info", "general.architecture")
    trained = token_limit(dig(shown, "model_info", f"{architecture}.context_length"))
    own = re.search(r"^num_ctx +(\d{1,9}) *$", str(dig(shown, "parameters")), re.MULTILINE)
    window = token_limit(int(own[1])) if own else None
    if in_ollama_cloud(endpoint):
        window = trained
    elif provider.wire == "ollama":
        window = window or (trained and OLLAMA_WINDOW)  # sent as num_ctx
    elif not window:  # /v1 cannot ask for a window, so only a loaded model's is known
        loaded = array(dig(await ask(endpoint, f"{provider.root}/api/ps"), "models"))
        names = (endpoint.model, f"{endpoint.model}:latest")
        window = next((window_in(entry) for entry in loaded if dig(entry, "name") in names), None)
    capabilities = array(dig(shown, "capabilities"))
    return Told(
        min(window, trained) if window and trained else window,
        "vision" in capabilities if capabilities else None,
        service="ollama",
        efforts=() if capabilities and "thinking" not in capabilities else None,
    )


async def _lmstudio(provider: Provider, endpoint: Endpoint) -> Told:
    for entry in array(dig(await ask(endpoint, f"{provider.root}/api/v1/models"), "models")):
        for instance in array(dig(entry, "loaded_instances")):
            if endpoint.model in (dig(entry, "key"), dig(instance, "id")):
                window = token_limit(dig(instance, "config", "context_length"))
                return Told(window, _flag(dig(entry, "capabilities", "vision")))
    return Told()


async def _anthropic(provider: Provider, endpoint: Endpoint) -> Told:
    entry = await ask(endpoint, f"{provider.root}/v1/models/{quote(endpoint.model, safe='')}")
    types = dig(entry, "capabilities", "thinking", "types")
    levels = tuple(level for level in LEVELS if dig(entry, "capabilities", "effort", level, "supported"))
    off = ("none",) if dig(types, "disabled", "supported") else ()
    return Told(
        window_in(entry),
        _flag(dig(entry, "capabilities", "image_input", "supported")),
        token_limit(dig(entry, "max_tokens")),
        tuple(name for name in types if dig(types, name, "supported")) if isinstance(types, dict) else None,
        efforts=(*off, *levels) if levels else None,
    )


async def _gemini(endpoint: Endpoint) -> Told:
    """Only the native API tells, and it takes the key in a header of its own."""
    model = quote(endpoint.model.removeprefix("models/"), safe="")
    address = f"{endpoint.base_url.removesuffix('/openai')}/models/{model}"
    entry = await ask(endpoint, address, key_header="x-goog-api-key")
    return Told(
        token_limit(dig(entry, "inputTokenLimit")), max_output=token_limit(dig(entry, "outputTokenLimit"))
    )


async def _from_list(endpoint: Endpoint) -> Told:
    entries = await model_entries(endpoint)
    # OpenRouter lists no routing suffix, such as :nitro.
    for name in (endpoint.model, endpoint.model.rpartition(":")[0]):
        if entry := next((entry for entry in entries if entry["id"] == name), None):
            break
    else:
        # llama-server serves its one model under any name.
        entry = entries[0] if len(entries) == 1 and entries[0].get("owned_by") == "llamacpp" else {}
    owner = entry.get("owned_by")
    inputs = array(dig(entry, "architecture", "input_modalities"))
    told = Told(
        window_in(entry),
        "image" in inputs if inputs else _flag(dig(entry, "capabilities", "vision")),
        token_limit(
            dig(entry, "top_provider", "max_completion_tokens") or entry.get("max_completion_tokens")
        ),
        service=owner if owner in ("llamacpp", "vllm") else "",
    )
    if owner == "llamacpp" and not told.window:
        return replace(told, window=(await llamacpp(endpoint)).window)
    return told


def _flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None
