"""Open WebUI's export: chats whose `history` is a tree, of which the path to `currentId` is the chat."""

import re
from collections.abc import Iterator

from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.steps import Conversation, Step, System
from ctxchat.json_values import Json, dig, is_array, mapping, mappings, string

_THINKING = re.compile(r'\s*<details type="reasoning".*?</summary>(.*?)</details>', re.DOTALL)


def recognises(record: Json) -> bool:
    return bool(mapping(_chat(record), "history", "messages")) or is_array(dig(record, "chat", "messages"))


def _chat(record: Json) -> Json:
    """Older exports have no wrapper."""
    return mapping(record, "chat") or record


def read(source: ImportFile) -> Iterator[Conversation]:
    for record in source.matching(lambda record: recognises(record) or "chat" in record):
        chat = _chat(record)
        yield Conversation(_steps(chat), fields.name(record.get("id")), string(chat.get("title")))


def _path(chat: Json) -> list[Json]:
    nodes, id = dict(mapping(chat, "history", "messages")), fields.name(dig(chat, "history", "currentId"))
    if id not in nodes and (listed := list(mappings(chat.get("messages")))):
        return listed
    id, path = id if id in nodes else next(reversed(nodes), ""), []
    while node := mapping(nodes.pop(id, None)):
        path.append(node)
        id = fields.name(node.get("parentId"))
    return path[::-1]


def _steps(chat: Json) -> Iterator[Step]:
    if system := string(dig(chat, "params", "system") or chat.get("system")):
        yield System(system)
    for message in _path(chat):
        role = fields.word(message.get("role"))
        if role == "system":
            yield System(fields.plain(message.get("content")), adds=True)
            continue
        turn = fields.turn("user" if role == "user" else "assistant", message.get("content"))
        if role != "user" and (thought := _THINKING.match(turn.text)):
            turn.thinking = re.sub(r"(?m)^> ?", "", thought[1]).strip()
            turn.text = turn.text[thought.end() :].strip()
        names = (string(file.get("name") or file.get("type")) for file in mappings(message.get("files")))
        turn.documents += [fields.missing_file(name or "file") for name in names]
        turn.model, turn.time = string(message.get("model")), fields.moment(message.get("timestamp"))
        yield turn
