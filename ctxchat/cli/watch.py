"""`ctxchat watch`: record another app's requests as a session."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ctxchat.cli import output
from ctxchat.settings.table import WIRES
from ctxchat.text import storable

if TYPE_CHECKING:
    from ctxchat.watch.routes import Routes


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--upstream", metavar="URL", help="The server to pass requests to, as its vendor's SDK takes it."
)
@click.option(
    "--wire",
    type=click.Choice(WIRES),
    help="What --upstream speaks. By default, what a known app does, else OpenAI's wires.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The proxy's port. By default, a free one.",
)
@click.option("--guard", is_flag=True, help="Add the pinned rules that a request lacks.")
@click.option("--pin", "pins", multiple=True, metavar="RULE", help="Pin a rule. It repeats.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def watch(
    upstream: str | None,
    wire: str | None,
    port: int,
    guard: bool,
    pins: tuple[str, ...],
    command: tuple[str, ...],
) -> None:
    """Record another app's requests, and see which rules it loses.

    COMMAND, such as `claude`, is run with its requests sent through a proxy on this machine. With none, the
    proxy's addresses are shown, and the app opens on the traffic.
    """
    import asyncio

    from ctxchat.conversation.rule import Rule
    from ctxchat.rules.register import Register
    from ctxchat.watch import running
    from ctxchat.watch.clients import app_for
    from ctxchat.watch.routes import VENDORS
    from ctxchat.watch.traffic import WatchOptions

    rules = tuple(Register((), 1).pinned(Rule(0, storable(text))).text for text in pins)
    app = app_for(command)
    routes = app.routes(upstream, VENDORS.get(wire or ""))

    options = WatchOptions(guard, rules)

    async def during(port: int) -> int:
        if command:
            return await running.run_command(app, routes, port)
        _show_addresses(routes, port)
        output.say("Give the app one of those addresses. Ctrl+C ends the watch.")
        return await running.until_stopped()

    if command or not (sys.stdin.isatty() and sys.stdout.isatty()):
        status, report = asyncio.run(running.watching(routes, options, port, during))
    else:
        from ctxchat.ui.app import look_on

        def show(port: int) -> None:
            look_on(f"Give the app one of these addresses:\n{_show_addresses(routes, port)}")

        status, report = running.watching_behind(routes, options, port, show)
    with suppress(OSError):  # The terminal may have gone.
        output.say(report)
    sys.exit(status)


def _show_addresses(routes: "Routes", port: int) -> str:
    from ctxchat.watch.routes import VARIABLES

    ordered = sorted(routes.by_vendor.values(), key=lambda route: route.vendor != routes.replaced)
    addresses = "\n".join(f"{VARIABLES[route.vendor]}={route.address(port)}" for route in ordered)
    output.write(addresses + "\n")
    return addresses
