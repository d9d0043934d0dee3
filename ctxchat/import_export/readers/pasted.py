"""A chat that was copied from a page or saved as Markdown, with a label before each message."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ctxchat.import_export.source import ImportFile, TextRecord
from ctxchat.import_export.speakers import labels
from ctxchat.import_export.steps import Conversation, ImportedTurn, Step, System
from ctxchat.json_values import Json

# What a vendor's page shows around a message would count against a check on its start, end or length.
_AROUND = re.compile(
    r"""\A(?:ChatGPT\n+)?(?:(?:Thought|Reasoned)\ for\ [\w ]{1,30}\n)?
    | \n(?:Show\ thinking|(?:No\ file\ chosen)+)$
    | \n(?:ChatGPT|Claude|Gemini)\ (?:is\ AI\ and\ )?can\ make\ mistakes(?s:.{0,400})\Z""",
    re.MULTILINE | re.VERBOSE,
)
_SENT_AT = re.compile(
    r"\n(?:\d\d?:\d\d(?:\s[AaPp][Mm])?|[A-Z][a-z]{2} \d\d?|\d\d? [A-Z][a-z]{2}|yesterday)\Z"
)


def recognises(record: Json) -> bool:
    return isinstance(record, TextRecord)


def read(source: ImportFile) -> Iterator[Conversation]:
    for record in source:
        yield Conversation(_steps(record["text"]))


def _steps(text: str) -> Iterator[Step]:
    found = list(labels(text))
    from_claude = any(label.verb == "responded" for label in found)
    for label, following in pairwise((*found, None)):
        assert label
        said = text[label.end : following.start if following else None].strip()
        said = said.removesuffix("\n---").removesuffix("\n* * *").strip()  # a line drawn between messages
        if from_claude:
            said = _SENT_AT.sub("", said).strip() if label.role == "user" else said
            said = _without_preview(said) if label.end else said
        if label.verb:
            said = _AROUND.sub("", said).strip()
        yield System(said, adds=True) if label.role == "system" else ImportedTurn(label.role, said)


def _without_preview(said: str) -> str:
    """Claude's page repeats the start of a message in its label."""
    preview, _, rest = said.partition("\n")
    return rest.strip() if rest and preview.rstrip(" .…") in rest else said
