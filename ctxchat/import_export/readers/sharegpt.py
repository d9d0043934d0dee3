"""ShareGPT: `{"conversations": [{"from", "value"}]}` alone, in an array or one a line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ctxchat.import_export import fields
from ctxchat.import_export.readers.openai import message_steps
from ctxchat.import_export.source import ImportFile, Record
from ctxchat.import_export.steps import Conversation, ImportedTurn, Step, System

_ROLES = {
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool_response"), "tool"),
}


def recognises(record: Record) -> bool:
    return any("from" in each or "role" in each for each in fields.objects(record.get("conversations")))


def read(source: ImportFile) -> Iterator[Conversation]:
    for chat in source:
        if fields.is_array(chat.get("conversations")):
            yield Conversation(
                _steps(source, chat), fields.name(chat.get("id")), fields.text(chat.get("title"))
            )
        else:
            source.skip()


def _steps(source: ImportFile, chat: Record) -> Iterator[Step]:
    if system := fields.text(chat.get("system")):
        yield System(system)
    for each in chat["conversations"]:
        message = fields.inner(each)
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
    asked = [
        each for each in fields.objects(parsed if isinstance(parsed, list) else [parsed]) if "name" in each
    ]
    with suppress(RecursionError):
        if calls := [fields.call("", each["name"], each.get("arguments")) for each in asked]:
            return ImportedTurn("assistant", calls=calls, joins=True)
    return ImportedTurn("assistant", calls=[fields.call("", "", value)], joins=True)
