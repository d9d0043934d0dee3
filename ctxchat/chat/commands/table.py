"""The one table of slash commands. It feeds the parser, completion, the palette, /help and the docs."""

import re
from dataclasses import replace

from ctxchat.chat.chat import Chat
from ctxchat.chat.commands import cuts, figures, rules, sessions, settings, tools, turns, why
from ctxchat.chat.commands.command import Command, Options
from ctxchat.chat.host import Outcome
from ctxchat.chat.lines import nothing_more, parse_command
from ctxchat.conversation.completion import Completion
from ctxchat.errors import CtxchatError
from ctxchat.text import one_line, suggest


async def _help(chat: Chat, rest: str) -> str:
    if rest:
        command = lookup(chat, rest.lstrip("/").lower())
        return f"{signature(command)}\n{command.help}"
    lines = []
    for group, members in grouped(list(commands(chat).values())).items():
        lines += ["", group, *(f"  {signature(each):<34}  {each.help}" for each in members)]
    return "\n".join((*lines[1:], "", "Start a line with // to send it as a message."))


async def _quit(chat: Chat, rest: str) -> Outcome:
    return Outcome(output="", quit=True)


def _names(chat: Chat, before: list[str], typed: str) -> Options:
    return () if before else ((each.name, each.help) for each in commands(chat).values())


_GROUPS = {
    "Rules": (*rules.COMMANDS, *why.COMMANDS),
    "Context": cuts.COMMANDS,
    "Chat": turns.COMMANDS,
    "Sessions": sessions.COMMANDS,
    "Settings": settings.COMMANDS,
    "Figures": figures.COMMANDS,
    "Tools and documents": tools.COMMANDS,
    "App": (
        Command(
            "help", "[COMMAND]", "list the commands, or explain one", _help, _names, ("?",), instant=True
        ),
        Command("quit", "", "leave", _quit, aliases=("exit",), instant=True),
    ),
}
COMMANDS = {each.name: replace(each, group=group) for group, members in _GROUPS.items() for each in members}


def commands(chat: Chat) -> dict[str, Command]:
    """The table, with the commands that the chat's host adds or replaces."""
    return COMMANDS | {each.name: each for each in chat.extra_commands}


def grouped(table: list[Command]) -> dict[str, list[Command]]:
    groups: dict[str, list[Command]] = {}
    for command in table:
        groups.setdefault(command.group, []).append(command)
    return groups


def signature(command: Command) -> str:
    return f"/{command.name} {command.usage}".strip()


def find(chat: Chat, name: str) -> Command | None:
    table = commands(chat)
    return table.get(name) or next((each for each in table.values() if name in each.aliases), None)


def lookup(chat: Chat, name: str) -> Command:
    if command := find(chat, name):
        return command
    near = suggest(f"/{name}", (f"/{each}" for each in commands(chat)))
    hint = f"{near} " if near.startswith("Did") else ""
    raise CtxchatError(
        "unknown_command",
        f"There is no command /{one_line(name, 40)}. {hint}/help lists them, and // sends a line as it is.",
    )


async def run(chat: Chat, name: str, rest: str) -> Outcome:
    command = lookup(chat, name)
    if not command.usage:
        nothing_more(rest, f"/{name}")
    result = await command.run(chat, rest)
    return Outcome(output=result) if isinstance(result, str) else result


def is_instant(chat: Chat, line: str) -> bool:
    """Whether a line may run while another is under way."""
    parsed = parse_command(line)
    command = find(chat, parsed[0]) if parsed else None
    return bool(command and command.instant)


def completions(chat: Chat, text: str) -> list[Completion]:
    """The ways to finish a command's name or argument. `text` is the draft up to the cursor."""
    if re.fullmatch(r"/[\w?-]*", text):
        typed = text[1:].lower()
        found = [
            (name, each)
            for each in commands(chat).values()
            for name in (each.name, *(each.aliases if typed else ()))
            if name.startswith(typed)
        ]
        return [
            Completion(0, f"/{name}", f"/{name} {each.usage}".strip(), each.help, each.usage[:1] in ("", "["))
            for name, each in sorted(found, key=lambda pair: pair[0] != typed)
        ]
    parsed = parse_command(text) if len(text) < 2000 and "\n" not in text else None
    command = find(chat, parsed[0]) if parsed else None
    if not command or not command.complete:
        return []
    _, *before, typed = re.split(r"\s+", text.lstrip())
    return [
        Completion(len(text) - len(typed), option, option, help)
        for option, help in command.complete(chat, before, typed)
        if option.lower().startswith(typed.lower())
    ]
