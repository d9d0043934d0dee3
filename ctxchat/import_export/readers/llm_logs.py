"""The output of `llm logs --json`: a row an exchange, with conversations mixed together."""

from collections.abc import Iterable, Iterator

from ctxchat.conversation.message import Document
from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.spool import Spool
from ctxchat.import_export.steps import Conversation, ImportedTurn, Step, System
from ctxchat.json_values import Json, as_text, mappings, string

_USUAL_ROWS = 3  # what the command prints without -n


def recognises(record: Json) -> bool:
    return (
        "prompt" in record
        and "response" in record
        and ("conversation_id" in record or "datetime_utc" in record)
    )


def read(source: ImportFile) -> Iterator[Conversation]:
    rows: Spool[Json] = Spool()
    chats: dict[str | int, list[tuple[float, int]]] = {}
    time = 0.0
    for row in source.matching(lambda record: "prompt" in record or "response" in record):
        time = fields.moment(row.get("datetime_utc")) or time
        chats.setdefault(fields.name(row.get("conversation_id")) or len(rows), []).append((time, len(rows)))
        rows.append(row)
    if len(rows) == _USUAL_ROWS:
        source.notes.append("`llm logs` prints only its latest three exchanges. Add `-n 0` to get them all.")
    for id, places in chats.items():
        yield Conversation(_steps(rows[place] for _, place in sorted(places)), string(id))


def _steps(rows: Iterable[Json]) -> Iterator[Step]:
    system = ""
    for row in rows:
        time, model = fields.moment(row.get("datetime_utc")), string(row.get("model"))
        if string(row.get("system")) not in ("", system):
            yield System(system := row["system"])
        for result in mappings(row.get("tool_results")):
            id, tool = fields.name(result.get("tool_call_id")), string(result.get("name"))
            yield ImportedTurn("tool", as_text(result.get("output")), call_id=id, tool=tool, time=time)
        typed = fields.turn("user", row.get("prompt"))
        typed.time = time
        for fragment in mappings(row.get("prompt_fragments")):
            typed.documents.append(Document("fragment", string(fragment.get("content"))))
        for attachment in mappings(row.get("attachments")):
            typed.documents.append(fields.missing_file(string(attachment.get("path")) or "attachment"))
        yield typed
        calls = [
            fields.call(call.get("tool_call_id"), call.get("name"), call.get("arguments"))
            for call in mappings(row.get("tool_calls"))
        ]
        text, thinking = fields.plain(row.get("response")), string(row.get("reasoning"))
        yield ImportedTurn("assistant", text, calls=calls, thinking=thinking, model=model, time=time)
