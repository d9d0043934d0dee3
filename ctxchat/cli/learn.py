"""`ctxchat learn`: guided lessons in the app."""

import sys
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from ctxchat.cli import output
from ctxchat.cli.flags import chat_flags, start_from
from ctxchat.errors import UsageError
from ctxchat.lab.flags import parse_dollars
from ctxchat.lab.lessons import SHIPPED
from ctxchat.text import counted, read_text

_ROOM = ("host", "port", "seats", "max_cost")


def _names(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    known = [CompletionItem(name) for name in SHIPPED if name.startswith(typed)]
    return known or [CompletionItem(typed, type="file")]


@click.command()
@click.argument("name", metavar="[LESSON]", required=False, shell_complete=_names)
@click.option("--list", "listing", is_flag=True, help="List the lessons.")
@click.option("--template", is_flag=True, help="Print the lesson's file, to copy and edit.")
@click.option("--print", "printed", is_flag=True, help="Play the lesson without the app, and print it.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Play the lesson, or all of them, and write a page that steps through the recording.",
)
@click.option("--no-save", is_flag=True, help="Store none of the lesson's chats.")
@click.option("--serve", is_flag=True, help="Serve the lessons to browsers.")
@click.option("--host", metavar="ADDRESS", help="With --serve: where to listen; 0.0.0.0 lets the room in.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="With --serve: 8000 by default.")
@click.option("--seats", type=click.IntRange(1, 500), metavar="N", help="With --serve: 30 by default.")
@click.option(
    "--max-cost", callback=parse_dollars, metavar="USD", help="With --serve: the room's limit; 5 by default."
)
@chat_flags
def learn(
    name: str | None, listing: bool, template: bool, printed: bool, serve: bool, **options: Any
) -> None:
    """Take a guided lesson on how chats forget. With no LESSON, choose from a list.

    LESSON is a name, a number or a .toml file.
    """
    from ctxchat.lab.lessons import lesson as lessons

    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if not name and (template or printed):
        raise UsageError(f"Name a lesson too: {', '.join(SHIPPED)}, or a .toml file.")
    room = {key: options[key] for key in _ROOM if options[key] is not None}
    if room and not serve:
        raise UsageError(f"--{next(iter(room)).replace('_', '-')} goes with --serve. Add that.")
    if listing + template + printed + serve + bool(options["html"]) > 1:
        raise UsageError(
            "--list, --template, --print, --html and --serve each do another job. Give one of them."
        )
    if serve:
        _serve(name, room, options)
    elif options["html"]:
        from ctxchat.lab.writers.files import wanted

        _rehearse(name, wanted(options)["html"], options)
    elif listing or not (name or on_terminal):
        for number, (key, each) in enumerate(lessons.listing().items(), 1):
            output.write(f"{number:>2}  {key:<9} {each.title}: {each.about}\n")
    elif name and template:
        output.write(read_text(lessons.path_of(name)))
    elif name and printed:
        _rehearse(name, None, options)
    elif on_terminal:
        from ctxchat.ui.learn.app import run

        run(start_from(options), name)
    else:
        lessons.load(lessons.path_of(name or ""))
        raise UsageError("A lesson needs a terminal. In a pipe or a script, add --print.")


def _serve(name: str | None, room: dict[str, Any], options: dict[str, Any]) -> None:
    import asyncio
    import signal
    from contextlib import suppress

    from ctxchat.cli.headless import Headless
    from ctxchat.ui.learn.room.opening import RoomOptions, serve

    def invite(text: str) -> None:
        output.end_progress()
        output.write(text + "\n")
        sys.stdout.flush()

    async def run() -> None:
        serving = asyncio.create_task(
            serve(start_from(options), RoomOptions(name, **room), Headless(), invite)
        )
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, serving.cancel)
        await serving

    with suppress(KeyboardInterrupt, asyncio.CancelledError):  # That is how a room is closed.
        asyncio.run(run())


def _rehearse(name: str | None, page: Path | None, options: dict[str, Any]) -> None:
    """Play one lesson or all of them, and print each step, or else write them as a page."""
    import asyncio
    from contextlib import aclosing

    from ctxchat.chat.host import Host
    from ctxchat.chat.opening import open_services
    from ctxchat.cli.headless import Headless
    from ctxchat.lab.lessons import lesson as lessons
    from ctxchat.lab.lessons.player import open_classroom
    from ctxchat.lab.lessons.rehearsal import PlayedStep, as_lines, as_page, rehearse
    from ctxchat.settings.files import write_file
    from ctxchat.text import printable

    chosen = [lessons.load(lessons.path_of(each)) for each in ([name] if name else SHIPPED)]
    start = start_from(options)

    def show(*lines: str) -> None:
        if not page:
            output.end_progress()
            output.write(printable("\n".join(lines)) + "\n")

    async def play() -> None:
        async with (
            aclosing(open_services(start, mcp=False)) as services,
            aclosing(open_classroom(services, start, Host() if page else Headless())) as chat,
        ):
            model, played = chat.view.profile.name, list[tuple[lessons.Lesson, list[PlayedStep]]]()
            await services.model(chat.view.setup.model, output.progress)
            for lesson in chosen:
                if page:
                    output.progress(f"Playing “{lesson.title}”", len(played) / len(chosen))
                show(f"{lesson.title} · {counted(len(lesson.step), 'step')} · {model}", "")
                played.append((lesson, []))
                async for step in rehearse(lesson, chat, start):
                    played[-1][1].append(step)
                    show(*as_lines(step))
        if page:
            write_file(page, as_page(played, model))
            output.say(f"Wrote {page}.")

    try:
        asyncio.run(play())
    finally:
        output.end_progress()
