"""pi's session files: a tree of entries, of which the path to the last one is the chat."""

from collections.abc import Iterator

from ctxchat.conversation.message import Document
from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.spool import Spool
from ctxchat.import_export.steps import Conversation, ImportedCut, ImportedTurn, Step
from ctxchat.json_values import Json, array, count, mapping, string

_ROLES = ("user", "assistant", "toolResult", "bashExecution")


def recognises(record: Json) -> bool:
    if record.get("type") == "session":
        return "id" in record and "cwd" in record
    return (
        record.get("type") == "message"
        and "parentId" in record
        and mapping(record, "message").get("role") in _ROLES
    )


def read(source: ImportFile) -> Iterator[Conversation]:
    entries: Spool[Json] = Spool()
    places: dict[str, int] = {}
    parents: list[int] = []
    id = title = ""
    for place, entry in enumerate(source):
        entries.append(entry)
        # The oldest files have no tree, and damage leaves a gap in it. The line before then stands in.
        root = "parentId" in entry and entry["parentId"] is None
        parents.append(-1 if root else places.get(fields.name(entry.get("parentId")), place - 1))
        if entry.get("type") == "session":
            id = id or fields.name(entry.get("id"))
        elif name := fields.name(entry.get("id")):
            places[name] = place
        if entry.get("type") == "session_info":
            title = string(entry.get("name"))
    path = [len(entries) - 1]
    while parents[path[-1]] >= 0:
        path.append(parents[path[-1]])
    yield Conversation(_steps(entries, path[::-1], places), id, title)


def _steps(entries: Spool[Json], path: list[int], places: dict[str, int]) -> Iterator[Step]:
    said: list[int] = []
    for place in path:
        entry = entries[place]
        time = fields.moment(entry.get("timestamp"))
        if entry.get("type") == "compaction":
            first = count(
                places.get(fields.name(entry.get("firstKeptEntryId"))), entry.get("firstKeptEntryIndex")
            )
            kept = [each for each in said if first is not None and each >= first]
            if tail := len(array(entry.get("retainedTail"))):
                kept = said[-tail:]
            yield ImportedCut(string(entry.get("summary")), dict.fromkeys(kept, ""), time)
        elif turn := _turn(entry):
            turn.time, turn.id = time, place
            said.append(place)
            yield turn


def _turn(entry: Json) -> ImportedTurn | None:
    message = mapping(entry, "message") or entry
    role, content = message.get("role") or entry.get("type"), message.get("content")
    blocks = [_block(block) for block in fields.blocks(content)]
    if role == "user":
        return fields.turn("user", blocks)
    if role == "assistant":
        reply = fields.turn("assistant", blocks)
        reply.model = string(message.get("model"))
        return reply
    if role == "toolResult":
        result = fields.turn("tool", blocks)
        result.call_id, result.tool = fields.name(message.get("toolCallId")), string(message.get("toolName"))
        result.failed = fields.flag(message.get("isError"))
        return result
    # The model reads these as the user's. They become attachments, since nobody typed them.
    if role == "bashExecution" and not message.get("excludeFromContext"):
        text = f"$ {string(message.get('command'))}\n{string(message.get('output'))}"
    elif role in ("custom", "hookMessage", "custom_message", "branch_summary"):
        text = fields.plain(blocks) or string(message.get("summary"))
    else:
        return None
    return ImportedTurn("user", documents=[Document(string(role), text)]) if text.strip() else None


def _block(block: Json) -> Json:
    """A block as Anthropic spells it."""
    if block.get("type") == "toolCall":
        return {**block, "type": "tool_use", "input": block.get("arguments")}
    if block.get("type") == "image":
        return {"type": "image", "source": {"media_type": block.get("mimeType"), "data": block.get("data")}}
    return block
