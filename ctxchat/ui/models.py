"""Choosing a model: at the first run, and from the live lists with /model."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from textual.content import Content

from ctxchat.chat.session import Session
from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError
from ctxchat.providers.builtin.engine import is_installed
from ctxchat.providers.catalogue import BUILTIN, split_name
from ctxchat.providers.discovery import ModelOffer, builtin_offers, discover
from ctxchat.providers.listing import list_models
from ctxchat.text import printable
from ctxchat.ui.choices import Choice
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.picker import Picker
from ctxchat.ui.screen import ChatScreen

_WELCOME = (
    "The built-in models run on this computer and need no key. API keys in your environment and running "
    "local servers are listed too. Your choice is remembered, and /model changes it at any time."
)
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
            header=header,
            accept_typed=True,
            placeholder=_TYPE,
            rows=7,
        )
    ):
        if chosen.typed and not re.match(r"[\w.-]+/\S", chosen.key):
            screen.composer.restore(Draft.naming(chosen.key))
            header = "That is not a model's name, so it is kept as your draft. Enter chooses a model for it."
            continue
        name = chosen.key if chosen.typed else chosen.value.model or await _from_list(screen, chosen.value)
        if (
            name
            and name != session.setup.model.name
            and (error := (await screen.submit(f"/model {name}")).error)
        ):
            header = Content.styled(printable(error.message), "$text-error")
        elif name:
            screen.remember(model=session.setup.model.name)
            break
    then(chosen is not None)


def _built_in() -> list[ModelOffer]:
    return builtin_offers() if is_installed() else []


def _offered(offer: ModelOffer) -> Choice:
    return Choice(offer.model or offer.provider, offer.label, columns=(offer.detail,), value=offer)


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
    known = [Choice(str(each.model), str(each.model), each.label, (each.detail,)) for each in _built_in()]
    own = next((row for row in known if row.key == current.name), Choice(current.name, current.name))

    async def listed(choice: ModelChoice) -> Sequence[Choice]:
        try:
            return await _listed(session, choice)
        except CtxchatError as error:
            session.notice(error.message, warning=True)
            return ()

    async def live() -> list[Choice]:
        choices = {each.provider: ModelChoice(each.provider) for each in await discover(session.config)}
        choices[split_name(current.name)[0]] = current
        lists = await asyncio.gather(*(listed(each) for name, each in choices.items() if name != BUILTIN))
        return [row for rows in lists for row in rows if row.key != current.name]

    rows = [replace(own, current=True), *(row for row in known if row is not own)]
    chosen = await screen.host.ask(Picker("Model", rows, load=live, accept_typed=True, placeholder=_TYPE))
    return chosen.key if chosen and chosen.key != current.name else None
