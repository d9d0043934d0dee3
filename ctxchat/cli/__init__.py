"""The `ctxchat` command: one module a subcommand, imported only when it is called."""

import gc
import os
import sys
from importlib import import_module

import click

from ctxchat.errors import CtxchatError, UsageError

SUBCOMMANDS = {  # each with its module and function
    "play": "play.play",
    "inspect": "inspect.inspect",
    "why": "why.why",
    "sessions": "sessions.sessions",
    "delete": "sessions.delete",
    "import": "import_.import_",
    "export": "export.export",
    "audit": "audit.audit",
    "watch": "watch.watch",
    "rules": "rules.rules",
    "lab": "lab.lab",
    "learn": "learn.learn",
    "doctor": "doctor.doctor",
    "completion": "completion.completion",
}


def subcommand(name: str) -> click.Command:
    module, function = SUBCOMMANDS[name].split(".")
    command: click.Command = getattr(import_module(f"ctxchat.cli.{module}"), function)
    return command


def main(arguments: list[str] | None = None) -> None:
    """Exit 1 is a failure, 2 a wrong call, and 130 an interruption."""
    gc.set_threshold(20_000)  # at the usual 700, a tenth of starting and of painting goes in sweeps
    from ctxchat.cli import output
    from ctxchat.cli.routing import dispatch

    output.use_utf8()
    try:
        status = dispatch(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except click.ClickException as error:
        output.say(error.format_message() + (" Try --help." if isinstance(error, click.UsageError) else ""))
        status = error.exit_code
    except CtxchatError as error:
        output.say(error.message)
        status = 2 if isinstance(error, UsageError) else 1
    except (KeyboardInterrupt, click.Abort):
        output.end_progress()
        status = 130
    except OSError as error:
        # Python flushes stdout again as it exits, and would report the same failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if status := int(not isinstance(error, BrokenPipeError)):  # a reader that has had enough is no error
            output.say(f"{error}. Check the path, its permissions and the free space.")
    sys.exit(status)
