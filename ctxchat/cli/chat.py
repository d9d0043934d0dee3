"""`ctxchat [PROMPT]`: the app, or with -p one reply on stdout."""

import sys
from typing import Any

import click

from ctxchat.cli import SUBCOMMANDS, subcommand
from ctxchat.cli.flags import chat_flags, session_flags, start_from
from ctxchat.errors import UsageError
from ctxchat.text import one_line, storable
from ctxchat.version import __version__


class _Root(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, subcommand(name).get_short_help_str(70)) for name in SUBCOMMANDS])


@click.command(cls=_Root, context_settings={"allow_extra_args": True})
@click.argument("prompt", required=False)
@click.option("-p", "--print", "once", is_flag=True, help="Print one reply and exit. Piped input is added.")
@chat_flags
@session_flags
@click.version_option(__version__, "--version", message="ctxchat %(version)s")
def chat(prompt: str | None, once: bool, **options: Any) -> None:
    """Chat with a model, beside exactly what it was sent.

    PROMPT is one argument. Put -- before one that is the name of a command.
    """
    if extra := click.get_current_context().args:
        raise UsageError(
            f"There is an extra argument, {one_line(extra[0], 40)}. Put quotes round a prompt of several"
            " words."
        )
    start, prompt = start_from(options), prompt and storable(prompt)
    if once:
        from ctxchat.cli.once import print_reply

        print_reply(start, prompt or "")
    elif sys.stdin.isatty() and sys.stdout.isatty():
        from ctxchat.ui.app import run

        run(start, prompt)
    else:
        raise UsageError("The app needs a terminal. In a pipe or a script, use -p or `ctxchat play`.")
