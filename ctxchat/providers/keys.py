"""Finding a provider's key in the environment, in the system keyring, or by running the user's command."""

import asyncio
import os
import shlex
import subprocess
from contextlib import suppress

from ctxchat.errors import CtxchatError
from ctxchat.providers.catalogue import Provider
from ctxchat.providers.endpoint import Endpoint
from ctxchat.settings import paths
from ctxchat.text import decode

COMMAND_SECONDS = 60  # long enough to unlock a password manager
KEY_LIMIT = 16_384
KEYRING_SERVICE = "ctxchat"
PASTED, KEYRING = "the pasted text", "the system keyring"


def key_source(provider: Provider) -> str | None:
    """The variable that holds the key, or else where it is; None if there is none. It runs nothing."""
    if provider.pasted_key:
        return PASTED
    variable = next((name for name in provider.key_envs if os.environ.get(name, "").strip()), None)
    return variable or ("key_command" if provider.key_command else KEYRING if provider.key_saved else None)


async def keyed_endpoint(provider: Provider, model: str) -> Endpoint:
    if not provider.base_url:
        raise CtxchatError(
            "config",
            f"There is no address for {provider.label}. Set {provider.address_env}, or add base_url under "
            f"[providers.{provider.name}] in {paths.config_file()}.",
        )
    source = key_source(provider)
    if source is None:
        variables = " or ".join(provider.key_envs)
        if provider.needs_key:
            raise CtxchatError(
                "no_key",
                f"There is no key for {provider.label}. Set {variables}, paste one under /model in the app, "
                f"or add key_command under [providers.{provider.name}] in {paths.config_file()}.",
            )
        return provider.endpoint(model, None, variables)
    return provider.endpoint(model, await fetch_key(provider, source), source)


async def fetch_key(provider: Provider, source: str) -> str:
    if source == PASTED:
        key = provider.pasted_key or ""
    elif source == KEYRING:
        key = await asyncio.to_thread(_from_keyring, provider)
    else:
        key = (os.environ[source] if source in provider.key_envs else await _run(provider)).strip()
    if len(key) > KEY_LIMIT or not (key.isascii() and key.isprintable()):
        raise CtxchatError(
            "no_key",
            f"What {source} gives for {provider.label} is not a key: a key is one line of plain ASCII. "
            "Copy it again.",
        )
    return key


def _from_keyring(provider: Provider) -> str:
    import keyring  # It is slow to load, and may ask to be unlocked, so only a saved key is looked for.

    with suppress(Exception):  # Each system's keyring has errors of its own.
        if key := keyring.get_password(KEYRING_SERVICE, provider.key_address):
            return key
    raise CtxchatError(
        "no_key",
        f"The system keyring gave no key for {provider.label}. Unlock it, paste the key again under /model,"
        f" or set {' or '.join(provider.key_envs) or 'key_env'}.",
    )


async def _run(provider: Provider) -> str:
    """The first line printed. Nothing that the command says is shown, since it may hold the key."""

    def failure(what: str) -> CtxchatError:
        if not provider.key_named:
            return CtxchatError("no_key", f"gcloud {what}. Sign in with `gcloud auth login`, and try again.")
        return CtxchatError(
            "no_key",
            f"The key_command of {provider.label} {what}. Try it in a terminal, and correct it in "
            f"{paths.config_file()}. It runs without a shell.",
        )

    try:
        child = await asyncio.create_subprocess_exec(
            *_words(provider.key_command or ()),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError as error:
        raise failure(f"cannot be started: {error.strerror}") from error
    except ValueError as error:
        raise failure("is not a command with its quotes closed") from error
    assert child.stdout
    try:
        async with asyncio.timeout(COMMAND_SECONDS):
            output = b""
            while piece := await child.stdout.read(KEY_LIMIT):
                output += piece
                if len(output) > KEY_LIMIT * 64:
                    raise failure("printed far more than a key")
            status = await child.wait()
    except TimeoutError as error:
        raise failure(f"did not finish in {COMMAND_SECONDS} seconds") from error
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                child.kill()
            with suppress(TimeoutError):  # a child of its own may still hold the pipe
                await asyncio.wait_for(child.communicate(), 0.5)
    if status:
        raise failure(f"failed with status {status}")
    if not (key := decode(output).strip().partition("\n")[0]):
        raise failure("printed nothing")
    return key


def _words(command: str | tuple[str, ...]) -> list[str]:
    if isinstance(command, str):
        # On Windows a backslash belongs to a path.
        command = tuple(shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command))
    if not command:
        raise ValueError("empty")
    return [os.path.expanduser(word) for word in command]  # noqa: PTH111 (most words are not paths)
