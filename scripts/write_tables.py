"""Rewrite the docs' generated tables from the product's own: python scripts/write_tables.py [--check]."""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import click

from ctxchat.chat.commands import rules
from ctxchat.chat.commands.base import Command
from ctxchat.chat.opening import ChatOptions
from ctxchat.cli import SUBCOMMANDS, subcommand
from ctxchat.cli.chat import chat
from ctxchat.settings.table import APP, CHAT, PRICE, PROVIDER, RULE, Setting
from ctxchat.ui.app import build
from ctxchat.ui.keys import ACTIONS, Action, Keymap

DOCS = Path(__file__).resolve().parents[1] / "docs"
_MARKED = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- /generated -->)", re.DOTALL)


def markdown(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"

    return line(heads) + "|" + "---|" * len(heads) + "\n" + "".join(map(line, rows))


def app_commands() -> dict[str, list[Command]]:
    """The commands of a running app, since its screens add their own."""

    async def listed() -> dict[str, list[Command]]:
        # A model that is named is not looked for, and this provider has no server to start.
        app = build(ChatOptions({"model": "openai/none"}, {"base_url": "http://127.0.0.1:9/v1"}, save=False))
        app._begin = lambda connect: None  # type: ignore[method-assign]
        async with app.run_test():
            await app.ready.wait()
            return app.chat.commands.grouped()

    return asyncio.run(listed())


def commands() -> str:
    rows = []
    for group, members in app_commands().items():
        rows.append((f"**{group}**", ""))
        for each in members:
            names = [each.signature, *(f"/{alias}" for alias in each.aliases)]
            rows.append((", ".join(f"`{name}`" for name in names), each.help))
    return markdown(("Command", "Does"), rows)


def rule_actions() -> str:
    rows = [
        (f"`{f'/rules {name} {usage}'.strip()}`", help) for name, (_, usage, help) in rules.ACTIONS.items()
    ]
    return markdown(("Command", "Does"), rows)


def keys() -> str:
    keymap = Keymap({})

    def row(action: Action) -> tuple[str, ...]:
        return ", ".join(keymap.labels(action.name)), action.help, f"`{action.name}`"

    rows = [row(each) for each in ACTIONS.values() if each.scope != "message"]
    rows.append(("**On a selected message**", "", ""))
    rows += [row(each) for each in ACTIONS.values() if each.scope == "message"]
    return markdown(("Keys", "Does", "Name in `[keys]`"), rows)


def settings(group: Mapping[str, Setting]) -> Callable[[], str]:
    def default(value: object) -> str:
        return "" if value in (None, "", ()) else f"`{str(value).lower()}`"

    rows = [(f"`{each.name}`", default(each.default), each.help) for each in group.values()]
    if any(row[1] for row in rows):
        return lambda: markdown(("Key", "Default", "Meaning"), rows)
    return lambda: markdown(("Key", "Meaning"), [(name, help) for name, _, help in rows])


def _options(command: click.Command, but: Iterable[str | None] = ()) -> list[tuple[str, str]]:
    context = click.Context(command)
    options = (each for each in command.params if isinstance(each, click.Option) and each.name not in but)
    return [
        (f"`{names}`", help) for names, help in filter(None, (o.get_help_record(context) for o in options))
    ]


def flags() -> str:
    return markdown(("Flag", "Does"), _options(chat))


def subcommands() -> str:
    shared, rows = [each.name for each in chat.params], []
    for name in SUBCOMMANDS:
        top = subcommand(name)
        members = top.commands.items() if isinstance(top, click.Group) else [("", top)]
        for word, command in members:
            context = click.Context(command)
            arguments = [piece for each in command.params for piece in each.get_usage_pieces(context)]
            own = " ".join(names for names, _ in _options(command, shared))
            usage = " ".join(filter(None, (name, word, *arguments)))
            rows.append((f"`{usage}`", command.get_short_help_str(200), own))
    return markdown(("`ctxchat …`", "Does", "Its own flags"), rows)


TABLES = {
    "commands": commands,
    "rule-actions": rule_actions,
    "keys": keys,
    "flags": flags,
    "subcommands": subcommands,
    "chat-settings": settings(CHAT),
    "app-settings": settings(APP),
    "provider-settings": settings(PROVIDER),
    "price-settings": settings(PRICE),
    "rule-settings": settings(RULE),
}


def main() -> None:
    stale = []
    with tempfile.TemporaryDirectory() as home:
        os.environ["CTXCHAT_HOME"] = home
        for page in sorted(DOCS.glob("*.md")):
            old = page.read_text("utf-8")
            new = _MARKED.sub(lambda found: found[1] + TABLES[found[2]]() + found[3], old)
            if new != old:
                stale.append(page.name)
                if "--check" not in sys.argv:
                    page.write_text(new, "utf-8")
    if stale and "--check" in sys.argv:
        sys.exit(f"The tables in {', '.join(stale)} are stale. Run python scripts/write_tables.py.")


if __name__ == "__main__":
    main()
