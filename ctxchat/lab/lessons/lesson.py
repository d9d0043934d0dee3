"""A lesson's file. It may come from anyone, so it can name no server, key, file or tool."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from ctxchat.chat.commands.base import parse_command
from ctxchat.chat.opening import SETTABLE
from ctxchat.conversation.model import Price
from ctxchat.conversation.setup import LibraryMode
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.lab.items import read_table
from ctxchat.lab.lessons import FIXES, SHIPPED, conditions, shipped
from ctxchat.rules.checks import parse_check
from ctxchat.settings.files import read_toml
from ctxchat.settings.table import CHAT
from ctxchat.text import one_line, suggest

# The slash commands that touch nothing but the lesson's own chat.
COMMANDS = (
    *("pin", "unpin", "revoke", "enforce", "why", "delegate", "context", "cache", "cost"),
    *("compact", "reset", "handoff", "note", "drop", "undrop", "keep", "unkeep", "undo", "losses", "restore"),
    *("system", "budget", "policy", "remind", "think"),
)
PANES = ("chat", "sent")
MOST_CHOICES = 9  # one digit each
_MENTION = re.compile(r"(?<![A-Za-z0-9])@")  # any @ but an email address's


@dataclass(frozen=True)
class Case:
    when: str
    say: str


@dataclass(frozen=True)
class Step:
    """What it does is done in the order of these fields. `say` is for when no case holds."""

    say: str
    predict: str = ""
    choices: tuple[tuple[str, str], ...] = ()  # an answer, and the condition under which it was right
    start: str = ""  # begins a new chat, with this label
    settings: dict[str, Any] = field(default_factory=dict)
    library: str = ""  # the mode in which the lesson's library is given
    plant: tuple[str, ...] = ()  # names of sets of turns
    yours: str = ""  # stands in for the learner's own message, which is kept, and watched from here on
    send: tuple[str, ...] = ()
    watch: str = ""  # in place of the lesson's, for this step
    checks: tuple[str, ...] = ()  # likewise
    case: tuple[Case, ...] = ()
    look: str = "chat"
    name: str = ""

    def __post_init__(self) -> None:
        if bool(self.predict) != bool(self.choices) or (self.choices and len(self.choices) < 2):
            raise ValueError("a prediction needs both predict and two or more choices")
        if len(self.choices) > MOST_CHOICES:
            raise ValueError(f"there are over {MOST_CHOICES} choices. Leave some out")
        if self.look not in PANES:
            raise ValueError(f"look cannot be {one_line(self.look, 40)!r}. {suggest(self.look, PANES)}")
        modes = get_args(LibraryMode)
        if self.library and self.library not in modes:
            raise ValueError(
                f"library cannot be {one_line(self.library, 40)!r}. {suggest(self.library, modes)}"
            )
        if self.name and not re.fullmatch(r"[a-z][a-z0-9_]*", self.name):
            raise ValueError('name must be one word in small letters, as in name = "bare"')
        for line in (self.yours, *self.send):
            _check_line(line)
        _check_common(self.settings, self.checks)


@dataclass(frozen=True)
class Lesson:
    title: str
    step: tuple[Step, ...]
    about: str = ""
    watch: str = ""  # the words that are traced through each request
    checks: tuple[str, ...] = ()  # as `/rules check` takes them
    library: str = ""  # a Markdown text
    price: Price | None = None  # for the fact `cost`
    show_cache: bool = True
    settings: dict[str, Any] = field(default_factory=dict)
    turns: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _check_common(self.settings, self.checks)
        names: list[str] = []
        for number, step in enumerate(self.step, 1):
            with _within(f"step[{number}]"):
                self._check_step(step, names)
            names += [step.name] if step.name else []

    def _check_step(self, step: Step, earlier: list[str]) -> None:
        if step.name in earlier:
            raise ValueError(f"an earlier step has the name {step.name!r} too. Change one")
        if step.library and not self.library:
            raise ValueError('there is no library to give. Add library = """…""" at the top of the file')
        for name in step.plant:
            if name not in self.turns:
                raise ValueError(f"[turns] has no set {one_line(name, 40)!r}. {suggest(name, self.turns)}")
        for text in (step.say, *(case.say for case in step.case)):
            conditions.check_text(text, earlier)
        asked: set[str] = set()
        for condition in (*(case.when for case in step.case), *(when for _, when in step.choices)):
            asked |= conditions.check_condition(condition, earlier)
        watched = step.watch or self.watch or any(each.yours for each in self.step)
        if asked & {"sent", "paraphrased"} and not watched:
            raise ValueError('nothing is watched, so "sent" cannot be told. Add watch = "some words"')
        if asked & {"kept", "broken", "passes"} and not (step.checks or self.checks):
            raise ValueError('no reply can be judged. Add checks, as in checks = ["max-words 50"]')


@contextmanager
def _within(where: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in {where}, {error}") from error


def _check_line(line: str) -> None:
    command = parse_command(line)
    if command and command[0] not in COMMANDS:
        near = suggest(f"/{command[0]}", (f"/{name}" for name in COMMANDS))
        raise ValueError(f"a lesson cannot run /{one_line(command[0], 40)}. {near}")
    if _MENTION.search(line):
        raise ValueError(
            f"{one_line(line, 40)!r} has a word that starts with @, which could attach a file. "
            "Reword it, or put the text in the lesson's library"
        )


def _check_common(settings: Mapping[str, Any], checks: tuple[str, ...]) -> None:
    parsed(settings)
    try:
        for check in checks:
            parse_check(check)
    except CtxchatError as error:
        raise ValueError(f"the checks are wrong: {error.message}") from error


def parsed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as config.toml would take them. Raises ValueError."""
    values = {}
    for name, value in settings.items():
        if name not in SETTABLE:
            raise ValueError(f"a lesson cannot set {one_line(name, 40)}. {suggest(name, SETTABLE)}")
        try:
            values[name] = CHAT[name].parse(value)
        except ValueError as error:
            raise ValueError(f"settings.{name} must be {error}") from error
    return values


def path_of(name: str) -> Path:
    """A shipped lesson by its name or its number, or any file by its path."""
    numbered = {str(number): each for number, each in enumerate(SHIPPED, 1)} | {"fixes": FIXES[0]}
    if (known := numbered.get(name.lower(), name.lower())) in SHIPPED:
        return shipped(known)
    if name.lower().endswith(".toml") or Path(name).name != name:
        return Path(name)
    raise UsageError(
        f"There is no lesson {one_line(name, 40)!r}. {suggest(name, SHIPPED)} A .toml file works too."
    )


def load(path: Path) -> Lesson:
    try:
        lesson: Lesson = read_table(Lesson, read_toml(path))
    except ValueError as error:
        raise CtxchatError("lesson", f"{path}: {error}") from error
    return lesson


def named(name: str | None) -> tuple[str, Lesson] | None:
    """The lesson that `path_of` finds, after its short name."""
    return (path_of(name).stem, load(path_of(name))) if name else None


def listing() -> dict[str, Lesson]:
    return {name: load(shipped(name)) for name in SHIPPED}
