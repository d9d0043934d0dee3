"""OpenAI messages: `{"messages": [...]}` alone, in an array or one a line, or a bare array of messages."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.steps import Conversation, ImportedTurn, Step, System
from ctxchat.json_values import Json, array, as_text, is_array, mapping, mappings, string

_USER = ("user", "human")
_ASSISTANT = ("assistant", "model", "ai")
_SYSTEM = ("system", "developer")
_TOOL = ("tool", "function")


def recognises(record: Json) -> bool:
    return _is_message(record) or any(map(_is_message, mappings(record.get("messages"))))


def _is_message(record: Json) -> bool:
    known = fields.word(record.get("role")) in (*_USER, *_ASSISTANT, *_SYSTEM, *_TOOL)
    return known and ("content" in record or "tool_calls" in record or "function_call" in record)


def read(source: ImportFile) -> Iterator[Conversation]:
    usable = source.matching(lambda record: is_array(record.get("messages")) or _is_message(record))
    for bare_array, records in groupby(usable, lambda each: source.array if _is_message(each) else None):
        if bare_array is not None:
            yield Conversation(_steps(source, records))
            continue
        for chat in records:
            steps = _steps(source, array(chat["messages"]), fields.plain(chat.get("system")))
            yield Conversation(steps, fields.name(chat.get("id")), string(chat.get("title")))


def _steps(source: ImportFile, messages: Iterable[object], system: str = "") -> Iterator[Step]:
    if system:
        yield System(system)
    for message in messages:
        if isinstance(message, dict) and (steps := message_steps(message)):
            yield from steps
        else:
            source.skip("a message has no known role")


def message_steps(message: Json) -> list[Step]:
    """One message as steps; none if its role is unknown."""
    role, content = fields.word(message.get("role")), message.get("content")
    if role in _SYSTEM:
        return [System(fields.plain(content), adds=True)]
    if role in _USER:
        return [*fields.results(content), fields.turn("user", content)]
    if role in _ASSISTANT:
        return [_reply(message)]
    if role not in _TOOL:
        return []
    result = fields.turn("tool", content)
    if content and result.empty:
        result.text = as_text(content)
    result.call_id, result.tool = fields.name(message.get("tool_call_id")), string(message.get("name"))
    return [result]


def _reply(message: Json) -> ImportedTurn:
    reply = fields.turn("assistant", message.get("content") or message.get("refusal"))
    reply.model = string(message.get("model"))
    reply.thinking += string(message.get("reasoning_content") or message.get("reasoning"))
    for call in mappings(message.get("tool_calls")):
        function = mapping(call, "function") or mapping(call, "custom") or call
        arguments = function.get("arguments", function.get("input"))
        reply.calls.append(fields.call(call.get("id"), function.get("name"), arguments))
    if function := mapping(message, "function_call"):
        reply.calls.append(fields.call("", function.get("name"), function.get("arguments")))
    return reply
