"""Telling a subcommand from a prompt."""

import os

import click
from click.shell_completion import shell_complete

from ctxchat.cli import SUBCOMMANDS, subcommand
from ctxchat.cli.chat import chat
from ctxchat.errors import UsageError
from ctxchat.text import nearest

COMPLETE_VARIABLE = "_CTXCHAT_COMPLETE"


def dispatch(arguments: list[str]) -> int:
    if instruction := os.environ.get(COMPLETE_VARIABLE):
        return complete(instruction)
    command: click.Command = chat
    name = "ctxchat"
    if (index := _first_word(arguments)) is not None:
        word = arguments[index]
        alike = (each for each in SUBCOMMANDS if abs(len(each) - len(word)) <= 2)
        if word in SUBCOMMANDS:
            command, name = subcommand(word), f"ctxchat {word}"
            arguments = arguments[:index] + arguments[index + 1 :]
        elif word.isalpha() and (near := nearest(word.lower(), alike, 0.75)):
            raise UsageError(
                f"There is no command {word}. Did you mean {near}? For a prompt, put -- before it."
            )
    # Not `command.main`, which turns a closed pipe into exit 1.
    try:
        with command.make_context(name, arguments, help_option_names=["-h", "--help"]) as context:
            command.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    return 0


def complete(instruction: str) -> int:
    flags = [each for each in chat.params if isinstance(each, click.Option)]
    group = click.Group("ctxchat", {name: subcommand(name) for name in SUBCOMMANDS}, params=[*flags])
    return shell_complete(group, {}, "ctxchat", COMPLETE_VARIABLE, instruction)


def _first_word(arguments: list[str]) -> int | None:
    """The index of the first argument that is no flag or flag's value. After -p or -- it is a prompt."""
    valued = {
        name
        for each in chat.params
        if isinstance(each, click.Option) and not each.is_flag
        for name in each.opts
    }
    index = 0
    while index < len(arguments):
        word = arguments[index]
        if word in ("--", "--print"):
            return None
        if not word.startswith("-"):
            return index
        if not word.startswith("--"):  # short flags may run together, as in -cp or -cm MODEL
            letters = next(
                (word[1 : i + 1] for i in range(1, len(word)) if f"-{word[i]}" in valued), word[1:]
            )
            if "p" in letters:
                return None
            word = f"-{letters[-1:]}" if len(letters) == len(word) - 1 else ""
        index += 2 if word in valued else 1
    return None
