"""A chat that was copied from a page or saved as Markdown, with a label before each message."""

from collections.abc import Iterator
from itertools import pairwise

from ctxchat.import_export.source import ImportFile, TextRecord
from ctxchat.import_export.speakers import labels
from ctxchat.import_export.steps import Conversation, ImportedTurn, Step, System
from ctxchat.json_values import Json


def recognises(record: Json) -> bool:
    return isinstance(record, TextRecord)


def read(source: ImportFile) -> Iterator[Conversation]:
    for record in source:
        yield Conversation(_steps(record["text"]))


def _steps(text: str) -> Iterator[Step]:
    for label, following in pairwise((*labels(text), None)):
        assert label
        said = text[label.end : following.start if following else None].strip()
        said = said.removesuffix("\n---").removesuffix("\n* * *").strip()  # a line drawn between messages
        yield System(said, adds=True) if label.role == "system" else ImportedTurn(label.role, said)
