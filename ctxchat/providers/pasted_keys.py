"""A key that the user pastes: trying it, and keeping it in the system keyring."""

import asyncio
import re
from dataclasses import replace

from ctxchat.errors import CtxchatError
from ctxchat.providers.catalogue import Provider
from ctxchat.providers.keys import KEYRING_SERVICE, keyed_endpoint
from ctxchat.providers.listing import ask, chat_models
from ctxchat.settings.config import Config, load_config, remember

# People copy the whole line from a provider's page or from their shell.
_AS_COPIED = re.compile(
    r"""(?:(?:export\s+|set\s+|\$env:)?[A-Z][A-Z_]{5,}\s*=\s*|Bearer\s+)?["']?(.*?)["']?"""
)
_LIKE_A_KEY = re.compile(r"(?=.*\d)[\w.-]{30,}|(?:sk-|gsk_)[\w-]{8,}", re.ASCII)


def key_in(pasted: str) -> str:
    found = _AS_COPIED.fullmatch(pasted.strip())
    return found[1].strip() if found else pasted.strip()


def looks_like_a_key(text: str) -> bool:
    return _LIKE_A_KEY.fullmatch(key_in(text)) is not None


async def try_key(provider: Provider, key: str, config: Config) -> None:
    """Use the key from now on in this process, if its provider accepts it. Raises CtxchatError if not."""
    provider = replace(provider, pasted_key=key)
    if provider.ways == "openrouter":  # Its list of models is open to anyone.
        await ask(await keyed_endpoint(provider, ""), f"{provider.base_url}/key")
    else:
        await chat_models(provider)
    config.pasted_keys[provider.key_address] = key


async def save_key(provider: Provider, key: str) -> bool:
    """False where there is no keyring. The key is then written nowhere."""
    if not await asyncio.to_thread(_saved, provider.key_address, key):
        return False
    try:
        remember(saved_keys=sorted({*load_config()["saved_keys"], provider.key_address}))
    except CtxchatError:
        return False
    return True


def _saved(address: str, key: str) -> bool:
    import keyring  # It is slow to load.

    try:
        keyring.set_password(KEYRING_SERVICE, address, key)
        return keyring.get_password(KEYRING_SERVICE, address) == key  # A disabled one takes it in silence.
    except Exception:  # Each system's keyring has errors of its own.
        return False
