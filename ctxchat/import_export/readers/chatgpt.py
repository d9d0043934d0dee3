"""ChatGPT's conversations.json: a tree of nodes, of which the path to `current_node` is the chat."""

import re
from collections.abc import Iterator

from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.steps import Conversation, ImportedTurn, Instructions, Step, System
from ctxchat.json_values import Json, dig, mapping, mappings, string

_FENCED = re.compile("```(.*)```", re.DOTALL)
_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")


def recognises(record: Json) -> bool:
    return any("message" in mapping(node) for node in mapping(record, "mapping").values())


def read(source: ImportFile) -> Iterator[Conversation]:
    for chat in source.matching(lambda record: isinstance(record.get("mapping"), dict)):
        id = fields.name(chat.get("conversation_id") or chat.get("id"))
        yield Conversation(_steps(chat), id, string(chat.get("title")))


def _path(chat: Json) -> list[Json]:
    nodes = {id: mapping(node) for id, node in chat["mapping"].items()}
    id = fields.name(chat.get("current_node"))
    if id not in nodes:  # take the branch that was written to last
        parents = {fields.name(node.get("parent")) for node in nodes.values()}
        leaves = [each for each in reversed(nodes) if each not in parents]
        id = max(leaves, key=lambda leaf: _time(mapping(nodes[leaf], "message")) or 0, default="")
    path = []
    while (node := nodes.pop(id, None)) is not None:
        path.append(mapping(node, "message"))
        id = fields.name(node.get("parent"))
    return path[::-1]


def _time(message: Json) -> float | None:
    return fields.moment(message.get("create_time"))


def _steps(chat: Json) -> Iterator[Step]:
    time = fields.moment(chat.get("create_time"))
    for message in _path(chat):
        role = fields.word(dig(message, "author", "role"))
        content, metadata = mapping(message, "content"), mapping(message, "metadata")
        kind = fields.word(content.get("content_type"))
        if kind == "user_editable_context" or mapping(metadata, "user_context_message_data"):
            yield from _instructions(content, mapping(metadata, "user_context_message_data"))
        elif role == "system":
            yield System(_turn(content).text, adds=True)
        elif fields.flag(metadata.get("is_visually_hidden_from_conversation")) and role != "tool":
            continue
        elif role in ("user", "assistant", "tool") and kind not in (
            "model_editable_context",
            "reasoning_recap",
        ):
            turn = _turn(content)
            turn.time = time = _time(message) or time
            if role == "assistant":
                _as_reply(turn, message)
            elif role == "tool":
                turn.role, turn.tool = "tool", string(dig(message, "author", "name"))
            yield turn


def _instructions(content: Json, own_words: Json) -> Iterator[Step]:
    """The user's words, without the sentences that ChatGPT wraps them in."""
    for member, own in (("user_profile", "about_user_message"), ("user_instructions", "about_model_message")):
        wrapped = string(content.get(member))
        fenced = _FENCED.search(wrapped)
        if text := (fenced[1] if fenced else string(own_words.get(own)) or wrapped).strip():
            yield Instructions(text, all_rules=member == "user_instructions")


def _turn(content: Json) -> ImportedTurn:
    parts = fields.blocks(content.get("parts"))
    texts = [string(part.get("text")) for part in parts]
    texts += [string(content.get(member)) for member in ("text", "result")]
    pictures = [fields.NO_IMAGE for part in parts if part.get("content_type") == "image_asset_pointer"]
    thoughts = (string(thought.get("content")) for thought in mappings(content.get("thoughts")))
    return ImportedTurn("user", fields.joined(texts), pictures, thinking=fields.joined(thoughts))


def _as_reply(turn: ImportedTurn, message: Json) -> None:
    turn.role, turn.model = "assistant", string(dig(message, "metadata", "model_slug"))
    if (recipient := string(message.get("recipient"))) not in ("", "all"):
        turn.calls, turn.text = [fields.call("", recipient, turn.text)], ""
    else:
        turn.text = _CITATION.sub("", turn.text)
