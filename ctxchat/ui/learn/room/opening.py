"""Opening a room: its model, its limits, and what the teacher is told."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, replace

import ifaddr

from ctxchat.chat.host import Host, Notice, StatusChanged
from ctxchat.chat.opening import SETTABLE, ChatOptions, open_services, setup_from
from ctxchat.chat.services import Services
from ctxchat.context.labels import dollars
from ctxchat.conversation.model import ModelChoice
from ctxchat.conversation.setup import Setup
from ctxchat.errors import UsageError
from ctxchat.lab.lessons.lesson import named, path_of
from ctxchat.lab.plan import is_own
from ctxchat.providers.builtin.model import BuiltinModel
from ctxchat.providers.endpoint import is_loopback
from ctxchat.text import counted
from ctxchat.ui.learn.room.relay import Purse, Relay
from ctxchat.ui.learn.room.server import Room
from ctxchat.ui.learn.room.ticket import Ticket


@dataclass(frozen=True)
class RoomOptions:
    lesson: str | None = None
    host: str = "127.0.0.1"
    port: int = 8000
    seats: int = 30
    max_cost: float = 5.0


async def serve(start: ChatOptions, options: RoomOptions, host: Host, ready: Callable[[str], None]) -> None:
    """Serve until cancelled. `ready` is given what to tell the room; all other news goes to `host`."""

    def tell(text: str) -> None:
        host.notify(Notice(text))

    if not options.host.strip():
        raise UsageError("--host needs an address, such as 0.0.0.0 for all of this machine's.")
    named(options.lesson)  # A wrong lesson is refused before any download.
    async with aclosing(open_services(replace(start, save=False), mcp=False)) as services:
        config = services.config
        # The model in config.toml may be a paid one, which guests get only when it is named.
        asked = {**(config.profile(start.profile) if start.profile else {}), **start.settings}
        choice = setup_from({"model": asked.get("model")}, start.connection, Setup()).model
        purse = Purse(choice, config, options.max_cost)
        _require_price(services, choice, purse)
        model = await services.model(choice, lambda *step: host.notify(StatusChanged(*step)))
        host.notify(StatusChanged())
        relay = Relay(model, purse, 1 if isinstance(model, BuiltinModel) else options.seats, tell)
        price = config.prices.get(model.profile.name)
        ticket = Ticket(
            model.profile,
            model.endpoint,  # Each seat gets the relay's in its place.
            dict(price) if price else None,
            {name: value for name, value in start.settings.items() if name in SETTABLE},
            tuple(start.pins),
            options.lesson and str(path_of(options.lesson).resolve()),
        )
        room = Room(relay, ticket, options.seats, tell)
        async with relay.running(), room.listening(options.host, options.port) as port:
            ready(_invitation(options, port, room.code, model.profile.name, bool(purse.most(0))))
            try:
                await asyncio.Future()
            finally:
                if purse.spent:
                    tell(f"The room spent ~{dollars(purse.spent)}.")


def _require_price(services: Services, choice: ModelChoice, purse: Purse) -> None:
    name = services.profile(choice).name
    if purse.most(0) is None and not is_own(services, choice):
        raise UsageError(
            f"The price of {name} is not known, so the room's cost cannot be limited. "
            f'Add [prices."{name}"] with input and output to config.toml.'
        )


def _invitation(options: RoomOptions, port: int, code: str, model: str, paid: bool) -> str:
    hosts = (_own_addresses() or ["localhost"]) if options.host in ("0.0.0.0", "::") else [options.host]
    url, *others = (f"http://{f'[{host}]' if ':' in host else host}:{port}" for host in hosts)
    code = f"{code[:4]}-{code[4:]}"
    cost = f", and at most {dollars(options.max_cost)} in all" if paid else ""
    lines = [
        f"Join at {url}/{code}",
        f"or open {url} and type the code {code}.",
        f"{counted(options.seats, 'seat')} on {model}{cost}. Ctrl+C closes the room.",
    ]
    if others:
        lines.insert(2, f"On another of this machine's networks, the address is {' or '.join(others)}.")
    if hosts == [options.host] and is_loopback(url):
        lines.append("Only this machine can join. To let the room in, add --host 0.0.0.0.")
    return "\n".join(lines)


def _own_addresses() -> list[str]:
    """Those that other machines may reach this one by."""
    found = (each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips)
    return [ip for ip in found if isinstance(ip, str) and not ip.startswith(("127.", "169.254."))]
