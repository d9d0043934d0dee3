"""`ctxchat audit`: import a file, and say what its compactions did to each rule."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ctxchat.cli import output
from ctxchat.cli.import_ import run_import
from ctxchat.import_export.formats import records_context
from ctxchat.text import counted, one_line

if TYPE_CHECKING:
    from ctxchat.import_export.audit import RuleAudit
    from ctxchat.import_export.report import Imported

_WORDS = {
    "verbatim": "kept verbatim",
    "paraphrased": "only paraphrased (a guess, by word overlap)",
    "lost": "lost",
    "unknown": "unknown: the summary cannot be read",
}


@click.command()
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print an array, with an object for each chat.")
def audit(file: Path, as_json: bool) -> None:
    """Import another tool's chats, and show whether each rule survived each compaction."""
    from ctxchat.import_export import audit as auditing
    from ctxchat.settings import paths
    from ctxchat.store.sessions import Store

    rows = []
    with closing(Store(paths.store_file())) as store:
        chats = run_import(store, file).sessions
        without_rules = 0
        for chat in chats:
            reader = store.read(chat.session)
            findings, recorded = auditing.audit(reader), records_context(reader.origin)
            if as_json:
                rows.append(
                    {**asdict(chat), "records_context": recorded, "rules": list(map(asdict, findings))}
                )
            elif findings or len(chats) == 1:
                output.write("\n".join(_lines(chat, findings, recorded)) + "\n\n")
            else:
                without_rules += 1
    if as_json:
        output.write_json(rows)
    elif without_rules:
        output.write(f"No rules were found in {counted(without_rules, 'chat')}.\n")


def _lines(chat: "Imported", findings: list["RuleAudit"], recorded: bool) -> Iterator[str]:
    yield chat.line
    if not findings:
        yield "  No rules were found. `ctxchat why SESSION TEXT` traces any phrase."
    elif not recorded:
        yield "  This export does not record what the model was sent, so it cannot show that a rule survived."
    elif any(finding.compactions for finding in findings):
        yield "  Each verdict is on a working set reconstructed from the file."
    for finding in findings:
        where = f"said in message {finding.message}" if finding.message else "set outside the chat"
        yield f"\n  Rule {finding.id} ({finding.state}, {where}): {' '.join(finding.text.split())}"
        for each in finding.compactions:
            when = f"compaction {each.compaction}, after message {each.after_message}"
            yield f"    {when}: {_WORDS[each.verdict]}"
            if each.evidence:
                yield f"      the summary says: {one_line(each.evidence, 200)}"
        if not finding.compactions and finding.at_end == "verbatim":
            yield "    no compaction came after it"
        elif not finding.compactions and finding.at_end != "unknown":
            yield f"    taken out of the context: {_WORDS[finding.at_end]}"
