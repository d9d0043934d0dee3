"""`ctxchat learn`: guided lessons in the app."""

import sys
from typing import Any

import click
from click.shell_completion import CompletionItem

from ctxchat.cli import output
from ctxchat.cli.flags import chat_flags, start_from
from ctxchat.errors import UsageError
from ctxchat.lab.lessons import SHIPPED
from ctxchat.text import counted, read_text


def _names(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    known = [CompletionItem(name) for name in SHIPPED if name.startswith(typed)]
    return known or [CompletionItem(typed, type="file")]


@click.command()
@click.argument("name", metavar="[LESSON]", required=False, shell_complete=_names)
@click.option("--list", "listing", is_flag=True, help="List the lessons.")
@click.option("--template", is_flag=True, help="Print the lesson's file, to copy and edit.")
@click.option("--print", "printed", is_flag=True, help="Play the lesson without the app, and print it.")
@click.option("--no-save", is_flag=True, help="Store none of the lesson's chats.")
@chat_flags
def learn(name: str | None, listing: bool, template: bool, printed: bool, **options: Any) -> None:
    """Take a guided lesson on how chats forget. With no LESSON, choose from a list.

    LESSON is a name, a number or a .toml file.
    """
    from ctxchat.lab.lessons import lesson as lessons

    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if not name and (template or printed):
        raise UsageError(f"Name a lesson too: {', '.join(SHIPPED)}, or a .toml file.")
    if listing or not (name or on_terminal):
        for number, (key, each) in enumerate(lessons.listing().items(), 1):
            output.write(f"{number}  {key:<8} {each.title}: {each.about}\n")
    elif name and template:
        output.write(read_text(lessons.path_of(name)))
    elif name and printed:
        _print(name, options)
    elif on_terminal:
        from ctxchat.ui.learn.app import run

        run(start_from(options), name)
    else:
        lessons.load(lessons.path_of(name or ""))
        raise UsageError("A lesson needs a terminal. In a pipe or a script, add --print.")


def _print(name: str, options: dict[str, Any]) -> None:
    """A rehearsal: what each step comes to on this model."""
    import asyncio

    from ctxchat.chat.host import Outcome
    from ctxchat.chat.opening import open_services
    from ctxchat.cli.headless import Headless
    from ctxchat.errors import CtxchatError
    from ctxchat.lab.lessons.lesson import load, path_of
    from ctxchat.lab.lessons.player import Player, open_classroom
    from ctxchat.text import printable

    lesson, start = load(path_of(name)), start_from(options)

    def show(text: str) -> None:
        output.end_progress()
        output.write(printable(text) + "\n")

    async def play() -> None:
        services = open_services(start, mcp=False)
        try:
            chat = open_classroom(services, start, Headless())

            async def submit(line: str) -> Outcome:
                outcome = await chat.submit(line)
                answer = (outcome.reply or outcome.output or "").strip()
                show(f"  > {line}" + "".join(f"\n    {each}" for each in answer.splitlines()))
                return outcome

            player = Player(lesson, chat, start, submit)
            try:
                show(f"{lesson.title} · {counted(len(lesson.step), 'step')} · {chat.view.setup.model.name}\n")
                while player.upcoming:
                    card = await player.advance()
                    if card.failed:
                        raise CtxchatError("lesson", f"Step {card.number}: {card.text}")
                    asked = f"Predict: {card.text} ({' / '.join(card.choices)})"
                    show(asked if card.choices else f"{card.number}. {card.text}\n")
            finally:
                await chat.aclose()
        finally:
            await services.aclose()
            output.end_progress()

    asyncio.run(play())
