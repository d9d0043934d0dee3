"""aider's chat history: `####` starts a typed line, `>` one of aider's own, and the rest is a reply."""

import re
from collections.abc import Iterator
from itertools import groupby

from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile, TextRecord
from ctxchat.import_export.speakers import AIDER_START
from ctxchat.import_export.steps import Conversation, ImportedTurn
from ctxchat.json_values import Json

_ASKS = re.compile(r"/(?:ask|code|architect|context)\s+")  # Any other command is not sent to the model.


def recognises(record: Json) -> bool:
    return isinstance(record, TextRecord) and bool(AIDER_START.search(record["text"]))


def read(source: ImportFile) -> Iterator[Conversation]:
    """Each start of aider is a chat of its own, since the model is not given the ones before."""
    for record in source:
        _, *parts = AIDER_START.split(record["text"])
        for started, text in zip(parts[::2], parts[1::2], strict=True):
            if turns := list(_turns(text, fields.moment(started.strip()))):
                yield Conversation(turns, started.strip())


def _turns(text: str, time: float | None) -> Iterator[ImportedTurn]:
    # Two spaces at the end tell those lines from a reply's headings and quotations.
    ending = "  " if re.search(r"(?m)^#### .*  $", text) else ""

    def speaker(line: str) -> str:
        marked = line.endswith(ending)
        return (
            "user" if marked and line.startswith("#### ") else "aider" if marked and line[:1] == ">" else ""
        )

    asked = False
    for who, lines in groupby(text.split("\n"), speaker):
        if who == "user":
            typed = "\n".join(line[5:].rstrip() for line in lines)
            if asked := bool(_ASKS.match(typed)) or not typed.startswith(("/", "!", "<blank>")):
                yield ImportedTurn("user", _ASKS.sub("", typed, 1) if typed[:1] == "/" else typed, time=time)
        elif not who and asked and (reply := "\n".join(lines).strip()):
            yield ImportedTurn("assistant", reply, time=time, joins=True)
