"""`ctxchat audit`: say what became of each rule in a file of chats, or in a session."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ctxchat.cli import output
from ctxchat.cli.import_ import run_import
from ctxchat.errors import CtxchatError
from ctxchat.import_export.formats import OWN, records_context
from ctxchat.text import counted, one_line

if TYPE_CHECKING:
    from ctxchat.import_export.audit import RuleAudit
    from ctxchat.import_export.report import Imported
    from ctxchat.store.sessions import Store

_MOST_NAMED = 3
_REST = {
    "verbatim": "still there word for word",
    "unknown": "unknown, behind a summary that cannot be read",
    "revoked": "taken back",
}


@click.command()
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print an array, with an object for each chat.")
def audit(file: Path, as_json: bool) -> None:
    """Show which rules were lost or ignored, in another tool's file or in a session."""
    from ctxchat.import_export import audit as auditing
    from ctxchat.settings import paths
    from ctxchat.store.sessions import Store

    rows = []
    with closing(Store(paths.store_file())) as store:
        chats = _stored(store, file) or run_import(store, file).sessions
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


def _stored(store: "Store", file: Path) -> list["Imported"]:
    """The session that FILE names, if there is one and no such file."""
    from ctxchat.import_export.report import Imported

    if os.path.lexists(file) or not str(file).isalnum():
        return []
    try:
        reader = store.read(str(file))
    except CtxchatError as error:
        raise CtxchatError(error.code, f"There is no file called {file}. {error.message}") from error
    typed = sum(message.role == "user" for message in reader.messages())
    compactions = sum(cut.kind == "compaction" for _, cut in reader.cuts())
    return [Imported(reader.name, reader.origin or OWN, reader.title, typed, compactions, "unchanged")]


def _lines(chat: "Imported", findings: list["RuleAudit"], recorded: bool) -> Iterator[str]:
    """The rules that were lost or broken, and then one line for the rest."""
    yield chat.line
    if not findings:
        yield "  No rules were found. `ctxchat why SESSION TEXT` traces anything that was said."
        return
    told = [(finding, list(_troubles(finding, recorded))) for finding in findings]
    for finding, troubles in sorted(told, key=lambda pair: (pair[0].at_end != "lost", not pair[0].broken_by)):
        if troubles:
            where = f"said in message {finding.message}" if finding.message else "set outside the chat"
            yield f"\n  Rule {finding.id} ({finding.state}, {where}): {' '.join(finding.text.split())}"
            yield from (f"    {line}" for line in troubles)
    rest = [finding for finding, troubles in told if not troubles]
    if rest:
        fates = Counter("revoked" if each.state == "revoked" else each.at_end for each in rest)
        words = _REST if recorded else _REST | {"unknown": "of unknown fate"}
        counts = ", ".join(f"{count} {words[fate]}" for fate, count in fates.items())
        named = " ".join(f"“{one_line(each.text, 80)}”" for each in rest[:_MOST_NAMED])
        more = f" and {len(rest) - _MOST_NAMED} more, which --json lists" * (len(rest) > _MOST_NAMED)
        yield f"\n  No loss or breach seen ({counts}): {named}{more}"
    if not recorded:
        yield "  This export does not record what the model was sent, so it cannot show that a rule survived."
    elif chat.format != OWN and any(finding.compactions for finding in findings):
        yield "  What the model had is reconstructed from the file."


def _troubles(finding: "RuleAudit", recorded: bool) -> Iterator[str]:
    if finding.state != "revoked" and finding.at_end in ("lost", "paraphrased"):
        loss = finding.loss
        when = (
            f"compaction {loss.compaction}, after message {loss.after_message}"
            if loss
            else "taken out of the context"
        )
        yield f"{when}: {'lost' if finding.at_end == 'lost' else 'only paraphrased (a guess)'}"
        if finding.compactions and (evidence := finding.compactions[-1].evidence):
            yield f"the summary says: {one_line(evidence, 200)}"
    if finding.broken_by:
        first, more = finding.broken_by[0], len(finding.broken_by) - 1
        others = f" and {counted(more, 'more reply', 'more replies')}" if more else ""
        verb = "ignored" if recorded else "broken"
        yield f"{verb} by reply {first.reply} ({one_line(first.reason)}){others}"
