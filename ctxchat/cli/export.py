"""`ctxchat export`: a session as Markdown, a web page, lossless JSON or OpenAI messages."""

from contextlib import closing
from pathlib import Path

import click

from ctxchat.cli import output
from ctxchat.import_export.formats import EXPORTS


@click.command()
@click.argument("session")
@click.option(
    "--format", type=click.Choice(list(EXPORTS)), help="By default, what the file's name suggests, or md."
)
@click.option(
    "-o",
    "--output",
    "path",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Write to this file, which only you can read.",
)
def export(session: str, format: str | None, path: Path | None) -> None:
    """Write a session as Markdown, HTML, JSON or OpenAI messages."""
    from ctxchat.import_export import export as exporting
    from ctxchat.settings import paths
    from ctxchat.store.sessions import Store

    format = format or exporting.format_for(path)
    with closing(Store(paths.store_file())) as store:
        reader = store.read(session)
        if path and str(path) != "-":
            exporting.export_file(reader, format, path)
            output.say(f"Wrote {path}.")
        else:
            for piece in exporting.export(reader, format):
                output.write(piece)
