"""From a choice to a model: its profile at once, then its key, its window and a way to reach it."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ctxchat.conversation.model import ModelChoice, ModelProfile, WindowSource
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.providers import price_list
from ctxchat.providers.builtin.model import builtin_profile, connect_builtin
from ctxchat.providers.cache_terms import cache_terms
from ctxchat.providers.catalogue import BUILTIN, Provider, resolve, split_name, with_environment
from ctxchat.providers.clouds import CLOUDS
from ctxchat.providers.endpoint import MASK
from ctxchat.providers.keys import fetch_key, keyed_endpoint
from ctxchat.providers.listing import located
from ctxchat.providers.model import Model, load_transport
from ctxchat.providers.windows import OLLAMA_WINDOW, Told, ask_about, reply_room
from ctxchat.settings.config import Config

__all__ = ["connect", "describe", "with_environment"]

DEFAULT_WINDOW = 32_768
LOCAL_WINDOW = 4096  # what Ollama and LM Studio load a model with when not told otherwise


def describe(choice: ModelChoice, config: Config) -> ModelProfile:
    """The best profile known without asking anyone."""
    name, model = split_name(choice.name)
    if name == BUILTIN:
        return builtin_profile(choice)
    provider = _provider(choice, config)
    return _profile(provider, model, Told(), price_list.remembered(provider, model))


async def connect(
    choice: ModelChoice, config: Config, progress: Callable[[str, float | None], None]
) -> Model:
    """A model that is ready for requests. The caller closes it."""
    name, model = split_name(choice.name)
    if name == BUILTIN:
        return await connect_builtin(choice, progress)
    provider = _provider(choice, config)
    if MASK in provider.base_url:
        raise CtxchatError(
            "no_key",
            f"This chat's server is {provider.base_url}, and what is hidden there is never stored."
            " Give the address again with --base-url, or put it under [providers] in config.toml.",
        )
    if provider.key_command:
        progress(f"Getting the key for {provider.label}", None)
    await load_transport()
    provider = await located(provider)
    endpoint = await keyed_endpoint(provider, model)
    told, listed = await asyncio.gather(
        ask_about(provider, endpoint), asyncio.to_thread(price_list.prepare, provider, model)
    )
    endpoint = replace(
        endpoint, thinking_types=told.thinking_types, max_output=told.max_output, told_efforts=told.efforts
    )
    again = partial(fetch_key, provider, "key_command") if endpoint.key_hint == "key_command" else None
    return Model(_profile(provider, model, told, listed), endpoint, again)


def _provider(choice: ModelChoice, config: Config) -> Provider:
    provider = resolve(choice, config)
    if not split_name(choice.name)[1]:
        raise UsageError(f"Name a model as well as its provider: {provider.name}/MODEL.")
    return provider


def _profile(
    provider: Provider, model: str, told: Told, listed: price_list.PriceEntry | None
) -> ModelProfile:
    default = (
        OLLAMA_WINDOW if provider.wire == "ollama" else LOCAL_WINDOW if provider.local else DEFAULT_WINDOW
    )
    known: list[tuple[int | None, WindowSource]] = [
        (provider.window, "set"),
        (told.window, "server"),
        (listed.window if listed else None, "catalogue"),
        (default, "default"),
    ]
    window, source = next((size, source) for size, source in known if size)
    blind = provider.ways == "deepseek" and not model.startswith("deepseek-flash")
    # A service of the user's own that speaks Anthropic's wire is taken to cache as Anthropic does.
    service = (
        "anthropic"
        if provider.wire == "anthropic" and provider.ways in ("generic", *CLOUDS)
        else provider.ways
    )
    return ModelProfile(
        f"{provider.name}/{model}",
        provider.wire,
        window,
        source,
        reply_room(window, told.max_output),
        cache_terms(told.service or service, model),
        reads_images=not blind if told.reads_images is None else told.reads_images,
    )
