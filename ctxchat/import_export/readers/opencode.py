"""The output of `opencode export`: a session's `info`, and its messages, each with `info` and `parts`."""

from collections.abc import Iterator
from heapq import heappop, heappush

from ctxchat.conversation.message import Document
from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.steps import Cleared, Conversation, ImportedCut, ImportedTurn, Step
from ctxchat.json_values import Json, dig, is_array, mapping, mappings, string

_CLEARED = "[Old tool result content cleared]"


def recognises(record: Json) -> bool:
    return any(
        "role" in mapping(each, "info") and "parts" in each for each in mappings(record.get("messages"))
    )


def read(source: ImportFile) -> Iterator[Conversation]:
    for chat in source.matching(lambda record: is_array(record.get("messages"))):
        info = mapping(chat, "info")
        yield Conversation(_steps(chat), fields.name(info.get("id")), string(info.get("title")))


def _steps(chat: Json) -> Iterator[Step]:
    places: dict[str, int] = {}
    pruned: list[tuple[float, str]] = []  # when each result was cleared, which is later than it came
    tail: int | None = None  # where the messages start that the compaction under way keeps
    for place, message in enumerate(mappings(chat["messages"])):
        info, parts = mapping(message, "info"), list(mappings(message.get("parts")))
        time = fields.moment(dig(info, "time", "created"))
        while pruned and time and pruned[0][0] <= time:
            yield Cleared([heappop(pruned)[1]], _CLEARED)
        places[fields.name(info.get("id"))] = place
        if asked := next((part for part in parts if part.get("type") == "compaction"), None):
            tail = places.get(fields.name(asked.get("tail_start_id")) or "none")
            continue
        turn = _turn(info, parts)
        if info.get("summary") is True:
            if info.get("finish") and not info.get("error"):
                kept = range(place if tail is None else tail, place)
                yield ImportedCut(turn.text, dict.fromkeys(kept, ""), time)
            continue
        turn.time, turn.id = time, place
        yield turn
        for part in (part for part in parts if part.get("type") == "tool" and turn.role == "assistant"):
            state, id = mapping(part, "state"), fields.name(part.get("callID"))
            text = string(state.get("output") or state.get("error"))
            yield ImportedTurn("tool", text, call_id=id, failed=state.get("status") != "completed")
            if cleared := fields.moment(dig(state, "time", "compacted")):
                heappush(pruned, (cleared, id))
    if pruned:
        yield Cleared([id for _, id in pruned], _CLEARED)


def _turn(info: Json, parts: list[Json]) -> ImportedTurn:
    from_user = info.get("role") == "user"
    own = [part for part in parts if part.get("type") in ("text", "reasoning") and not part.get("ignored")]
    added = [part for part in own if from_user and part.get("synthetic")]
    turn = fields.turn("user" if from_user else "assistant", [part for part in own if part not in added])
    turn.model = string(info.get("modelID"))
    turn.documents += [Document("added by opencode", string(part.get("text"))) for part in added]
    for part in parts:
        if part.get("type") == "tool" and not from_user:
            turn.calls.append(fields.call(part.get("callID"), part.get("tool"), dig(part, "state", "input")))
        elif part.get("type") == "file" and string(part.get("mime")).startswith("image/"):
            picture = fields.turn("user", {"type": "image_url", "image_url": part.get("url")})
            turn.images += picture.images
            turn.documents += picture.documents
    return turn
