"""Choosing a model, and asking for its provider's key: at the first run, and with /model."""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from textual.content import Content

from ctxchat.chat.session import Session
from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.providers.builtin.engine import is_installed
from ctxchat.providers.catalogue import BUILTIN, Provider, resolve, split_name, with_environment
from ctxchat.providers.discovery import ModelOffer, builtin_offers, discover, without_keys
from ctxchat.providers.keys import KEYRING, PASTED, key_source
from ctxchat.providers.listing import list_models
from ctxchat.providers.pasted_keys import key_in, looks_like_a_key, save_key, try_key
from ctxchat.text import printable
from ctxchat.ui.choices import Choice
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.dialogs import Prompt
from ctxchat.ui.picker import Picker
from ctxchat.ui.screen import ChatScreen

_WELCOME = (
    "The built-in models run on this computer and need no key. For a hosted model, choose its provider and "
    "paste your key. /model changes your choice at any time."
)
_NOT_HERE = "That looks like a key, so it was not kept. Choose its provider first, and paste it there."
_KNOWN_FOR = {  # the names that people search for
    "anthropic": "Claude",
    "openai": "GPT, ChatGPT",
    "openrouter": "many makers' models",
    "groq": "open models",
}
_TYPE = "Search, or type PROVIDER/MODEL"


async def first_run(screen: ChatScreen, then: Callable[[bool], None]) -> None:
    """The tiny model leads, so that Enter at once gives a chat. `then` is told whether one was chosen."""
    session = screen.session

    async def found() -> list[Choice]:
        return [_offered(each) for each in await discover(session.config) if each.provider != BUILTIN]

    header: str | Content = _WELCOME
    while chosen := await screen.host.ask(
        Picker(
            "Welcome to ctxchat: choose a model",
            [_offered(each) for each in _built_in()],
            load=found,
            last=_keyless(session),
            header=header,
            accept_typed=True,
            placeholder=_TYPE,
            rows=13,
        )
    ):
        if chosen.typed and looks_like_a_key(chosen.key):
            header = _NOT_HERE
            continue
        if chosen.typed and not re.match(r"[\w.-]+/\S", chosen.key):
            screen.composer.restore(Draft.naming(chosen.key))
            header = "That is not a model's name, so it is kept as your draft. Enter chooses a model for it."
            continue
        try:
            name = await _model_of(screen, chosen)
        except CtxchatError as failure:
            name, header = None, _error(failure)
        if (
            name
            and name != session.setup.model.name
            and (error := (await screen.submit(f"/model {name}")).error)
        ):
            header = _error(error)
        elif name:
            screen.remember(model=session.setup.model.name)
            break
    then(chosen is not None)


def _built_in() -> list[ModelOffer]:
    return builtin_offers() if is_installed() else []


def _error(error: CtxchatError) -> Content:
    return Content.styled(printable(error.message), "$text-error")


def _offered(offer: ModelOffer) -> Choice:
    known_for = f" ({_KNOWN_FOR[offer.provider]})" if offer.provider in _KNOWN_FOR else ""
    return Choice(
        offer.model or offer.provider, offer.label + known_for, columns=(offer.detail,), value=offer
    )


def _keyless(session: Session) -> list[Choice]:
    return [
        _offered(ModelOffer(each.name, None, each.label, f"needs {each.key_envs[0]}"))
        for each in without_keys(session.config)
    ]


async def _model_of(screen: ChatScreen, chosen: Choice) -> str | None:
    """The model that a row leads to. A provider's row goes on to its key, if it needs one, and its list."""
    offer: ModelOffer | None = chosen.value
    if offer and offer.model:
        return offer.model
    if not offer:
        return chosen.key
    provider = resolve(with_environment(ModelChoice(offer.provider)), screen.session.config)
    if await _lacks_key(screen.session, provider) and not await _ask_for_key(screen, provider):
        return None
    return await _from_list(screen, offer)


async def _lacks_key(session: Session, provider: Provider) -> bool:
    """A key that was pasted before may have been withdrawn since. One from a variable is changed there."""
    source = key_source(provider)
    if source is None and provider.needs_key and provider.base_url:
        return True
    if source in (None, PASTED, KEYRING):
        try:
            await list_models(ModelChoice(provider.name), session.config)
        except CtxchatError as error:
            if error.code == "config":
                raise
            return error.code in ("auth", "no_key")
    return False


async def _ask_for_key(screen: ChatScreen, provider: Provider) -> bool:
    session = screen.session
    note: str | Content = (
        f"It is tried at once, sent only to {provider.place}, and kept in the system keyring."
    )
    while key := key_in(
        await screen.host.ask(Prompt(f"Paste your key for {provider.label}", note=note, secret=True)) or ""
    ):
        session.status(f"Trying the key at {provider.label}")
        try:
            await try_key(provider, key, session.config)
        except CtxchatError as error:
            note = _error(error)
            continue
        finally:
            session.status()
        if split_name(session.setup.model.name)[0] == provider.name:
            await session.services.disconnect(session.setup.model)  # It holds the old key.
        if await save_key(provider, key):
            session.notice("The key works, and is kept in the system keyring.")
        else:
            variable = next(iter(provider.key_envs), "YOUR_VARIABLE")
            line = f"setx {variable} YOUR_KEY" if os.name == "nt" else f"export {variable}=YOUR_KEY"
            where = "run" if os.name == "nt" else "add this line to your shell's start-up file"
            text = f"The key works until you quit, as there is no keyring here. To keep it, {where}: {line}"
            session.notice(text, warning=True)
        return True
    return False


async def _from_list(screen: ChatScreen, offer: ModelOffer) -> str | None:
    picker = Picker(
        f"{offer.label}: choose a model",
        load=lambda: _listed(screen.session, ModelChoice(offer.provider)),
        accept_typed=True,
    )
    chosen = await screen.host.ask(picker)
    prefix = f"{offer.provider}/"
    return prefix + chosen.key.removeprefix(prefix) if chosen else None


async def _listed(session: Session, choice: ModelChoice) -> list[Choice]:
    return [
        Choice(each.name, each.name, columns=(f"{each.window:,} tokens" if each.window else "",))
        for each in await list_models(choice, session.config)
    ]


async def choose(screen: ChatScreen) -> str | None:
    """A model of the current provider, of any other that is found, or one that is typed."""
    session, current = screen.session, screen.session.setup.model
    own_provider = split_name(current.name)[0]
    known = [Choice(str(each.model), str(each.model), each.label, (each.detail,)) for each in _built_in()]
    own = next((row for row in known if row.key == current.name), Choice(current.name, current.name))

    keyless = [row for row in _keyless(session) if not (current.base_url and row.key == own_provider)]

    async def listed(choice: ModelChoice) -> Sequence[Choice]:
        provider = split_name(choice.name)[0]
        try:
            return await _listed(session, choice)
        except CtxchatError as error:
            if provider in (row.key for row in keyless):
                return ()
            session.notice(error.message, warning=True)
            again = error.code in ("auth", "no_key") and not choice.base_url
            return [_offered(ModelOffer(provider, None, provider, "needs another key"))] * again

    async def live() -> list[Choice]:
        choices = {each.provider: ModelChoice(each.provider) for each in await discover(session.config)}
        choices[own_provider] = current
        lists = await asyncio.gather(*(listed(each) for name, each in choices.items() if name != BUILTIN))
        return [row for rows in lists for row in rows if row.key != current.name]

    rows = [replace(own, current=True), *(row for row in known if row is not own)]
    picker = Picker("Model", rows, load=live, last=keyless, accept_typed=True, placeholder=_TYPE)
    if not (chosen := await screen.host.ask(picker)):
        return None
    if chosen.typed and looks_like_a_key(chosen.key):
        raise UsageError(_NOT_HERE)
    name = await _model_of(screen, chosen)
    return name if name != current.name else None
