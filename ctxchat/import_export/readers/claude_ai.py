"""Claude.ai: an account's conversations.json, or one saved conversation."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ctxchat.conversation.message import Document
from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.steps import Conversation, ImportedTurn, Step
from ctxchat.json_values import Json, is_array, mapping, mappings, string


def recognises(record: Json) -> bool:
    return is_array(record.get("chat_messages"))


def read(source: ImportFile) -> Iterator[Conversation]:
    for chat in source.matching(recognises):
        yield Conversation(_steps(source, chat), fields.name(chat.get("uuid")), string(chat.get("name")))


def _branch(chat: Json) -> Iterable[Json]:
    """The path to the current leaf where the file has the links; otherwise the messages in order."""
    messages = chat["chat_messages"]
    places, linked = {}, False
    for place, each in enumerate(messages):
        message = mapping(each)
        if id := fields.name(message.get("uuid")):
            places[id] = place
        linked = linked or bool(message.get("parent_message_uuid"))
    id = fields.name(chat.get("current_leaf_message_uuid"))
    if not linked or id not in places:
        return map(mapping, messages)
    path = []
    while id in places:
        path.append(places.pop(id))
        id = fields.name(messages[path[-1]].get("parent_message_uuid"))
    return (messages[place] for place in reversed(path))


def _steps(source: ImportFile, chat: Json) -> Iterator[Step]:
    for message in _branch(chat):
        sender = fields.word(message.get("sender"))
        if sender not in ("human", "user", "assistant"):
            source.skip("a message has no known sender")
            continue
        for turn in _reply(message) if sender == "assistant" else [_typed(message)]:
            turn.time, turn.model = fields.moment(message.get("created_at")), string(chat.get("model"))
            yield turn


def _typed(message: Json) -> ImportedTurn:
    turn = fields.turn("user", message.get("content"))
    turn.text = turn.text or string(message.get("text"))
    for attachment in mappings(message.get("attachments")):
        name = string(attachment.get("file_name")) or "pasted text"
        text = string(attachment.get("extracted_content"))
        turn.documents.append(Document(name, text) if text else fields.missing_file(name))
    return turn


def _reply(message: Json) -> list[ImportedTurn]:
    """A reply holds its own tool results, so it is split at them."""
    turns: list[ImportedTurn] = []
    blocks = fields.blocks(message.get("content"))
    for is_result, run in groupby(blocks, lambda block: block.get("type") == "tool_result"):
        content = list(run)
        turns += fields.results(content) if is_result else [fields.turn("assistant", content)]
    if not any(turn.text or turn.calls for turn in turns):
        turns.append(ImportedTurn("assistant", string(message.get("text"))))
    for turn in turns:
        turn.text = turn.text.removeprefix(" ")
    return turns
