"""What a newcomer can chat with at once: the keys and local servers found, and the built-in models."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError
from ctxchat.providers.builtin.engine import is_installed
from ctxchat.providers.builtin.sources import NAMED, cache_folder, gguf_in
from ctxchat.providers.catalogue import BUILTIN, Provider, provider_names, resolve, with_environment
from ctxchat.providers.endpoint import is_loopback
from ctxchat.providers.keys import key_source
from ctxchat.providers.listing import chat_models, located
from ctxchat.providers.model import load_transport
from ctxchat.settings.config import Config
from ctxchat.text import counted

SECONDS = 1.0


@dataclass(frozen=True)
class ModelOffer:
    provider: str
    model: str | None  # provider/model; None when the user must pick from the provider's list
    label: str
    detail: str


async def discover(config: Config) -> list[ModelOffer]:
    """Asks only servers on this machine, runs no key_command, and raises nothing."""
    await load_transport()
    found = await asyncio.gather(*(_offer(name, config) for name in provider_names(config)))
    return [*filter(None, found), *(builtin_offers() if is_installed() else ())]


def builtin_offers() -> list[ModelOffer]:
    return [
        ModelOffer(
            BUILTIN,
            f"{BUILTIN}/{name}",
            source.label,
            "downloaded" if gguf_in(cache_folder(source)) else f"{source.download} download",
        )
        for name, source in NAMED.items()
        if source.label
    ]


def without_keys(config: Config) -> list[Provider]:
    """The hosted providers that could be used with a key."""
    found = []
    for name in provider_names(config):
        with suppress(CtxchatError):
            provider = resolve(with_environment(ModelChoice(name)), config)
            if provider.key_envs and not provider.local and not key_source(provider):
                found.append(provider)
    return found


def in_use(name: str, config: Config) -> Provider | None:
    """The provider, if the user has configured it or has its key, or it is a local server to look for."""
    provider = resolve(with_environment(ModelChoice(name)), config)
    looked_for = provider.local and config["find_servers"]
    has_key = not provider.local and (provider.key_named or key_source(provider))
    return provider if provider.address_named or looked_for or has_key else None


async def _offer(name: str, config: Config) -> ModelOffer | None:
    try:
        provider = in_use(name, config)
        if provider is None:
            return None
        source = key_source(provider)
        if is_loopback(provider.base_url) and source != "key_command" and (provider.local or not source):
            return await _running(await located(provider))
    except CtxchatError:
        return None
    if source is None and provider.needs_key:
        return None
    key = {None: "", "key_command": "key from key_command"}.get(source, f"key in {source}")
    place = f"at {provider.place}" if provider.address_named else ""
    return ModelOffer(provider.name, None, provider.label, ", ".join(filter(None, (key, place))))


async def _running(provider: Provider) -> ModelOffer | None:
    models = await chat_models(provider, SECONDS)
    if not models:
        return None
    detail = f"{counted(len(models), 'model')} at {provider.place}"
    return ModelOffer(provider.name, models[0].name if len(models) == 1 else None, provider.label, detail)
