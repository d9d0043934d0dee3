"""The public names, commands, flags, config keys and JSON fields. The list may grow, and never shrinks."""

import json
from pathlib import Path

import click

import ctxchat as package
from ctxchat.cli import SUBCOMMANDS, subcommand
from ctxchat.cli.chat import chat
from ctxchat.settings import table
from ctxchat.ui.keys import ACTIONS
from tests.support.app import running
from tests.support.chats import ctxchat, flags
from tests.support.exports import small_exports, write_lines
from tests.support.server import ScriptedServer

LISTED = Path(__file__).with_name("interface.txt")


def command_line(name, command):
    yield name
    for each in command.params:
        yield from (f"{name} {flag}" for flag in each.opts if isinstance(each, click.Option))
    for word, member in getattr(command, "commands", {}).items():
        yield from command_line(f"{name} {word}", member)


def fields(name, value):
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{name}.{key}"
            yield from fields(f"{name}.{key}", member)
    elif isinstance(value, list):
        for member in value:
            yield from fields(name, member)


def json_fields(server):
    Path("script").write_text("From now on, answer in JSON.\nAgain.\n/nonsense\n")
    write_lines(Path("chat.jsonl"), small_exports()["claude-code"])
    drift = ["lab", "drift", "--turns", "0", "--trials", "1", "--conditions", "plain", "--yes"]
    runs = {
        "play": ["play", "script", "--json", *flags(server)],
        "why": ["why", "last", "answer in JSON", "--json"],
        "sessions": ["sessions", "again", "--json"],
        "export-openai": ["export", "last", "--format", "openai"],
        "import": ["import", "chat.jsonl", "--json"],
        "audit": ["audit", "chat.jsonl", "--json"],
        "lab-drift": [*drift, "--json", *flags(server)],
        "rules-detect": ["rules", "detect"],
    }
    for name, arguments in runs.items():
        done = ctxchat(*arguments, stdin='{"text": "Hello."}\n' if name == "rules-detect" else "")
        yield from fields(f"json {name} ", done.json() if name == "play" else json.loads(done.text))


async def test_the_interface_is_the_listed_one():
    names = {f"python ctxchat.{name}" for name in package.__all__} | {*command_line("ctxchat", chat)}
    for name in SUBCOMMANDS:
        names |= {*command_line(f"ctxchat {name}", subcommand(name))}
    groups = {
        "": table.CHAT | table.APP,
        "providers.": table.PROVIDER,
        "prices.": table.PRICE,
        "keys.": ACTIONS,
    }
    names |= {f"config {prefix}{name}" for prefix, group in groups.items() for name in group}
    names |= {f"rule-set {name}" for name in table.RULE}
    with ScriptedServer() as server:
        names |= {*json_fields(server)}
        async with running(server) as ui:
            names |= {
                f"/{name}"
                for each in ui.chat.commands.by_name.values()
                for name in (each.name, *each.aliases)
            }
    listed = set(LISTED.read_text("utf-8").splitlines())
    assert not listed - names, "These were released, and must keep working."
    assert not names - listed, f"Add these to {LISTED.name}:\n" + "\n".join(sorted(names - listed))
