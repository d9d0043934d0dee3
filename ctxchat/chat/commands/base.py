"""What a slash command is, how it is told from a message, and how its arguments are read."""

import os
import re
import shlex
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ctxchat.chat.host import Outcome
from ctxchat.chat.session import Session
from ctxchat.chat.turn import Turn
from ctxchat.errors import UsageError
from ctxchat.text import one_line, typed_path

_COMMAND = re.compile(r"\s*/([A-Za-z?][\w-]*|)(?:\s+|$)")

CommandResult = str | Outcome | Turn  # its text, a whole outcome, or the turn that it starts
Run = Callable[[Session, str], Awaitable[CommandResult]]
Options = Iterable[tuple[str, str]]  # each a word and what it means


@dataclass(frozen=True)
class Command:
    """`run` takes the rest of the line. It raises CtxchatError to refuse."""

    name: str
    usage: str  # its arguments; square brackets mark those that may be left out
    help: str
    run: Run
    # The options for the word being typed, given the words before it and that word so far.
    complete: Callable[[Session, list[str], str], Options] | None = None
    aliases: tuple[str, ...] = ()
    instant: bool = False  # it adds no event and calls no model, so it may run during a reply
    group: str = "Chat"  # its heading in /help

    @property
    def signature(self) -> str:
        return f"/{self.name} {self.usage}".strip()

    @property
    def runs_alone(self) -> bool:
        """Whether it needs no argument."""
        return not self.usage or (self.usage.startswith("[") and self.usage.endswith("]"))


def words(*options: str) -> Callable[[Session, list[str], str], Options]:
    """Completion of the first argument from fixed words."""
    return lambda session, before, typed: () if before else ((option, "") for option in options)


def parse_command(line: str) -> tuple[str, str] | None:
    """A command's name and the rest of its line. A line such as "/etc/hosts is empty" is a message."""
    found = _COMMAND.match(line)
    if not found or (not found[1] and line.strip() != "/"):
        return None
    return found[1].lower() or "help", line[found.end() :].strip()


def as_message(line: str) -> str:
    """A doubled slash sends a line that would be a command."""
    return line[1:] if line.startswith("//") and parse_command(line[1:]) else line


def first_word(text: str) -> tuple[str, str]:
    word, rest = [*text.split(None, 1), "", ""][:2]
    return word, rest.strip()


def shell_words(text: str) -> list[str]:
    """Words, which quotation marks may group. A backslash stays, since a path or a pattern may hold one."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    try:
        return list(words)
    except ValueError as error:
        raise UsageError("A quotation mark is not closed. Close it, or use the other kind.") from error


def flags(text: str, *known: str) -> tuple[dict[str, str], str]:
    """The --flags before or after a text, and the text. A known name that ends in = takes a value."""
    given: dict[str, str] = {}
    while text.startswith("--"):
        word, text = first_word(text)
        name, equals, value = word[2:].partition("=")
        if word == "--":
            return given, text
        if f"{name}=" in known and not equals:
            value, text = first_word(text)
        elif name not in known and f"{name}=" not in known:
            options = ", ".join(f"--{each.rstrip('=')}" for each in known)
            raise UsageError(f"{one_line(word)} is not an option here. It takes {options}.")
        given[name] = value
    trailing = "|".join(rf"{name[:-1]}[= ]\S+" if name.endswith("=") else name for name in known)
    while last := re.search(rf"\s--({trailing})$", text[-200:]):
        name, _, value = last[1].replace("=", " ", 1).partition(" ")
        given[name], text = value, text[: -len(last[0])].rstrip()
    return given, text


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[#◆◇]?[0-9]{1,9}", text))


def number(text: str, usage: str) -> int:
    if not is_number(text):
        raise UsageError(f"That needs a number: {usage}.")
    return int(text.lstrip("#◆◇"))


def unquoted(text: str) -> str:
    """Without one pair of quotes around the whole."""
    quoted = len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”") and text[-1] not in text[1:-1]
    return text[1:-1] if quoted else text


def numbers(text: str, usage: str) -> list[int]:
    return [number(word, usage) for word in text.replace(",", " ").split() or [""]]


def path_in(text: str) -> Path:
    """A path as it is typed, completed or dropped on a terminal."""
    spellings = (text, unquoted(text), unquoted(text.removeprefix("@")).replace("\\ ", " "))
    paths = [typed_path(each) for each in spellings]
    return next(filter(os.path.exists, paths), paths[1])


def nothing_more(rest: str, usage: str) -> None:
    """Refuse words that a command would otherwise drop."""
    if rest.strip():
        raise UsageError(
            f'"{one_line(rest, 40)}" is more than the command takes: {usage}. Nothing was done. '
            "To send the line as a message, start it with //."
        )
