"""The one table of slash commands. It feeds the parser, completion, the palette, /help and the docs."""

import re
from dataclasses import replace

from ctxchat.chat import following
from ctxchat.chat.commands import cuts, figures, rules, sessions, settings, tools, turns, why
from ctxchat.chat.commands.base import Command, CommandResult, Options, nothing_more, parse_command
from ctxchat.chat.host import Completion, Outcome
from ctxchat.chat.session import Session
from ctxchat.errors import CtxchatError
from ctxchat.text import one_line, suggest

_GROUPS = {
    "Rules": (*rules.COMMANDS, *why.COMMANDS),
    "Context": cuts.COMMANDS,
    "Chat": turns.COMMANDS,
    "Sessions": sessions.COMMANDS,
    "Settings": settings.COMMANDS,
    "Figures": figures.COMMANDS,
    "Tools and documents": tools.COMMANDS,
}
EVERYDAY = ("new", "resume", "model", "retry", "pin", "rules", "why", "compact", "undo", "help")


class CommandTable:
    def __init__(self) -> None:
        self.by_name: dict[str, Command] = {}
        for group, members in _GROUPS.items():
            self.add(*(replace(each, group=group) for each in members))
        help = "explain a command; /help all lists them all"
        self.add(
            Command("help", "[COMMAND]", help, self._help, self._names, ("?",), instant=True, group="App"),
            Command("quit", "", "leave", _quit, aliases=("exit",), instant=True, group="App"),
        )

    def add(self, *commands: Command) -> None:
        """A host adds its own commands, which replace any of the same name."""
        self.by_name |= {each.name: each for each in commands}

    def grouped(self) -> dict[str, list[Command]]:
        groups: dict[str, list[Command]] = {}
        for command in self.by_name.values():
            groups.setdefault(command.group, []).append(command)
        return groups

    def _everyday(self) -> list[str]:
        return [name for name in EVERYDAY if name in self.by_name]  # A guest's table lacks some.

    def everyday_first(self) -> list[Command]:
        return [self.by_name[name] for name in dict.fromkeys((*self._everyday(), *self.by_name))]

    def everyday_help(self) -> str:
        rows = [f"  /{name:<8}  {self.by_name[name].help}" for name in self._everyday()]
        return "\n".join(("Every day", *rows))

    def find(self, name: str) -> Command | None:
        return self.by_name.get(name) or next((c for c in self.by_name.values() if name in c.aliases), None)

    def lookup(self, name: str) -> Command:
        if command := self.find(name):
            return command
        near = suggest(f"/{name}", (f"/{each}" for each in self.by_name))
        hint = f"{near} " if near.startswith("Did") else ""
        raise CtxchatError(
            "unknown_command",
            f"There is no command /{one_line(name, 40)}. {hint}"
            "/help lists them, and // sends a line as it is.",
        )

    async def run(self, session: Session, name: str, rest: str) -> CommandResult:
        command = self.lookup(name)
        if not (command.instant or command.name in following.LOOKING_ON):
            following.require_own(session)
        if not command.usage:
            nothing_more(rest, f"/{name}")
        return await command.run(session, rest)

    def is_instant(self, line: str) -> bool:
        """Whether a line may run while another is under way."""
        parsed = parse_command(line)
        command = parsed and self.find(parsed[0])
        return bool(command and command.instant)

    def completions(self, session: Session, text: str) -> list[Completion]:
        """The ways to finish a command's name or argument. `text` is the draft up to the cursor."""
        if re.fullmatch(r"/[\w?-]*", text):
            typed = text[1:].lower()
            found = [
                (name, each)
                for each in self.everyday_first()
                for name in (each.name, *(each.aliases if typed else ()))
                if name.startswith(typed)
            ]
            return [
                Completion(0, f"/{name}", f"/{name} {c.usage if typed else ''}".strip(), c.help, c.runs_alone)
                for name, c in sorted(found, key=lambda pair: pair[0] != typed)
            ]
        parsed = parse_command(text) if len(text) < 2000 and "\n" not in text else None
        command = parsed and self.find(parsed[0])
        if not command or not command.complete:
            return []
        _, *before, typed = re.split(r"\s+", text.lstrip())
        return [
            Completion(len(text) - len(typed), option, option, help)
            for option, help in command.complete(session, before, typed)
            if option.lower().startswith(typed.lower())
        ]

    async def _help(self, session: Session, rest: str) -> str:
        if rest and rest.lower() != "all":
            command = self.lookup(rest.lstrip("/").lower())
            return f"{command.signature}\n{command.help}"
        lines = []
        for group, members in self.grouped().items():
            lines += ["", group, *(f"  {each.signature:<34}  {each.help}" for each in members)]
        return "\n".join((*lines[1:], "", "Start a line with // to send it as a message."))

    def _names(self, session: Session, before: list[str], typed: str) -> Options:
        return () if before else ((each.name, each.help) for each in self.by_name.values())


async def _quit(session: Session, rest: str) -> Outcome:
    return Outcome(output="", quit=True)
