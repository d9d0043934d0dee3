"""`ctxchat completion`: Tab completion for a shell."""

import click

from ctxchat.cli.routing import complete


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    For bash or zsh, add eval "$(ctxchat completion bash)" to its start-up file. For fish, add
    ctxchat completion fish | source.
    """
    complete(f"{shell}_source")
