"""ShareGPT: `{"conversations": [{"from", "value"}]}` alone, in an array or one a line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ctxchat.import_export import fields
from ctxchat.import_export.readers.openai import message_steps
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.steps import Conversation, ImportedTurn, Step, System
from ctxchat.json_values import Json, is_array, mapping, mappings, string

_ROLES = {
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool_response"), "tool"),
}


def recognises(record: Json) -> bool:
    return any("from" in each or "role" in each for each in mappings(record.get("conversations")))


def read(source: ImportFile) -> Iterator[Conversation]:
    for chat in source.matching(lambda record: is_array(record.get("conversations"))):
        yield Conversation(_steps(source, chat), fields.name(chat.get("id")), string(chat.get("title")))


def _steps(source: ImportFile, chat: Json) -> Iterator[Step]:
    if system := string(chat.get("system")):
        yield System(system)
    for each in chat["conversations"]:
        message = mapping(each)
        role = fields.word(message.get("from") or message.get("role"))
        value = message.get("value", message.get("content"))
        if role in ("function_call", "tool_call"):
            yield _calls(value)
        elif steps := message_steps({**message, "role": _ROLES.get(role, role), "content": value}):
            yield from steps
        else:
            source.skip("a message has no known speaker")


def _calls(value: Any) -> ImportedTurn:
    parsed = value
    with suppress(TypeError, ValueError, RecursionError):
        parsed = json.loads(value)
    asked = [each for each in mappings(parsed if isinstance(parsed, list) else [parsed]) if "name" in each]
    with suppress(RecursionError):
        if calls := [fields.call("", each["name"], each.get("arguments")) for each in asked]:
            return ImportedTurn("assistant", calls=calls, joins=True)
    return ImportedTurn("assistant", calls=[fields.call("", "", value)], joins=True)
