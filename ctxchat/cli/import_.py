"""`ctxchat import`: chats from another tool's file, or from our own JSON."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ctxchat.cli import output

if TYPE_CHECKING:
    from ctxchat.import_export.report import ImportReport
    from ctxchat.store.sessions import Store


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print an array, with an object for each chat.")
def import_(file: Path, as_json: bool) -> None:
    """Bring in chats from another tool. The format is told by the content, and no model is called."""
    from ctxchat.settings import paths
    from ctxchat.store.sessions import Store

    with closing(Store(paths.store_file())) as store:
        report = run_import(store, file)
    if as_json:
        output.write_json([asdict(each) for each in report.sessions])
        return
    for each in report.sessions:
        output.write(each.line + "\n")


def run_import(store: "Store", file: Path) -> "ImportReport":
    """Import a file, with its progress and its notes on stderr."""
    from ctxchat.import_export.importing import import_file

    shown = -1

    def progress(share: float) -> None:
        nonlocal shown
        if shown != (shown := int(share * 100)):
            output.progress(f"Importing {file.name}", share)

    try:
        report = import_file(store, file, progress)
    finally:
        output.end_progress()
    for line in (report.summary, *report.notes):
        output.say(line)
    return report
