"""aichat's session files: YAML, with what was compressed in one list and the rest in another."""

from collections.abc import Iterator

from ctxchat.import_export import fields
from ctxchat.import_export.readers.openai import message_steps
from ctxchat.import_export.source import ImportFile, YamlRecord
from ctxchat.import_export.steps import Conversation, ImportedCut, ImportedTurn, Step, System
from ctxchat.json_values import Json, as_text, is_array, mapping, mappings, string

_RECAP = "This is a summary of the chat history as a recap:"


def recognises(record: Json) -> bool:
    # Without a compression it has the shape of an OpenAI request, which is never YAML.
    own = isinstance(record, YamlRecord) or "compressed_messages" in record
    return own and any(is_array(record.get(name)) for name in ("messages", "compressed_messages"))


def read(source: ImportFile) -> Iterator[Conversation]:
    return (Conversation(_steps(source, session)) for session in source.matching(recognises))


def _steps(source: ImportFile, session: Json) -> Iterator[Step]:
    compressed = list(mappings(session.get("compressed_messages")))
    prompt = ""
    for place, message in enumerate([*compressed, *mappings(session.get("messages"))]):
        role, content = fields.word(message.get("role")), message.get("content")
        if role == "system":
            text = fields.plain(content)
            before, recap, summary = text.partition(_RECAP)
            if place == 0 and before.strip():
                yield System(prompt := before.rstrip() if recap else text)
            # The words before a summary can be configured, so its place tells it as well.
            if recap or 0 < place <= len(compressed):
                yield ImportedCut(text.removeprefix(prompt).lstrip() if place else recap + summary)
            elif place:
                yield System(text, adds=True)
        elif "tool_results" in mapping(content):
            yield from _tool_use(mapping(content))
        elif steps := message_steps({"model": session.get("model"), **message}):
            yield from steps
        else:
            source.skip("a message has no known role")


def _tool_use(content: Json) -> Iterator[ImportedTurn]:
    results = list(mappings(content["tool_results"]))
    asked = [mapping(result, "call") for result in results]
    calls = [fields.call(call.get("id"), call.get("name"), call.get("arguments")) for call in asked]
    yield ImportedTurn("assistant", string(content.get("text")), calls=calls)
    for call, result in zip(calls, results, strict=True):
        yield ImportedTurn("tool", as_text(result.get("output")), call_id=call.id)
