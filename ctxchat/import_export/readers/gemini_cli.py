"""Gemini CLI's chats: a session as JSON or as a log of changes, and the history that `/chat save` writes."""

from collections.abc import Iterable, Iterator

from ctxchat.conversation.message import Document
from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.spool import Spool
from ctxchat.import_export.steps import Conversation, ImportedCut, ImportedTurn, Step
from ctxchat.json_values import Json, as_text, dig, is_array, mapping, mappings, string

_SUMMARY = "<state_snapshot>"
_FILES = "--- Content from referenced files ---"
_NOT_TYPED = ("<session_context>", "<hook_context>", "This is the Gemini CLI. We are setting up")
_THANKS = ("Got it. Thanks for the context!", "Got it. Thanks for the additional context!")


def recognises(record: Json) -> bool:
    saved = (record, *list(mappings(record.get("history")))[:1])
    return {"sessionId", "projectHash"} <= record.keys() or any(map(_is_content, saved))


def _is_content(record: Json) -> bool:
    return (
        record.get("role") in ("user", "model") and is_array(record.get("parts")) and "content" not in record
    )


def read(source: ImportFile) -> Iterator[Conversation]:
    chat = _Chat()
    for record in source:
        if "sessionId" in record and chat.id not in ("", fields.name(record["sessionId"])):
            yield Conversation(chat.steps(), chat.id, chat.title)
            chat = _Chat()
        chat.add(record)
    yield Conversation(chat.steps(), chat.id, chat.title)


class _Chat:
    def __init__(self) -> None:
        self.id = self.title = ""
        self._records: Spool[Json | ImportedCut] = Spool()
        # By a message's id, in order: where its newest version is, and where its first was, which names it.
        self._places: dict[str, tuple[int, int]] = {}
        self._by_text: dict[int, int] = {}

    def add(self, record: Json) -> None:
        if (back := fields.name(record.get("$rewindTo"))) in self._places:
            while self._places.popitem()[0] != back:
                pass
        elif "type" in record or _is_content(record):
            self._put(record)
        self.id = self.id or fields.name(record.get("sessionId"))
        self.title = string(record.get("summary") or dig(record, "$set", "summary")) or self.title
        for message in mappings(record.get("messages") or record.get("history")):
            self._put(message)
        self._rewrite(list(mappings(dig(record, "$set", "messages"))))

    def _put(self, message: Json | ImportedCut) -> None:
        place = len(self._records)
        id = (isinstance(message, dict) and fields.name(message.get("id"))) or f"at {place}"
        self._places[id] = place, self._places.get(id, (place, place))[1]
        self._records.append(message)
        if isinstance(message, dict) and (text := _text(message)):
            self._by_text[hash(text)] = self._places[id][1]

    def _known(self, message: Json) -> int | None:
        """A message keeps its words, and not always its id, when the history is written anew."""
        known = self._places.get(fields.name(message.get("id")))
        return known[1] if known else self._by_text.get(hash(_text(message)))

    def _rewrite(self, history: list[Json]) -> None:
        """The model's whole history was recorded again. With a new summary in it, that is a compression."""
        for message in (each for each in history if self._known(each) is None and _SUMMARY in _text(each)):
            kept = (place for place in map(self._known, history) if place is not None)
            self._put(
                ImportedCut(_text(message), dict.fromkeys(kept, ""), fields.moment(message.get("timestamp")))
            )
            self._by_text[hash(_text(message))] = -1
        for message in (each for each in history if self._known(each) is None and _text(each)):
            self._put(message)

    def steps(self) -> Iterator[Step]:
        answered: set[str] = set()
        for newest, first in self._places.values():
            record = self._records[newest]
            yield from [record] if isinstance(record, ImportedCut) else _steps(record, first, answered)


def _parts(message: Json) -> list[Json]:
    return fields.blocks(message.get("content", message.get("parts")))


def _text(message: Json) -> str:
    return "".join(string(part.get("text")) for part in _parts(message) if not part.get("thought")).strip()


def _steps(message: Json, id: int, answered: set[str]) -> Iterator[Step]:
    role, text, parts = message.get("type") or message.get("role"), _text(message), _parts(message)
    time = fields.moment(message.get("timestamp"))
    if role == "user" and _SUMMARY in text and text.endswith("</state_snapshot>"):
        yield ImportedCut(text, time=time)
    elif role == "user":
        yield from _results(parts, answered)
        typed, _, files = text.partition(_FILES)
        typed = fields.plain(message.get("displayContent")) or typed.strip()
        if not typed.startswith(_NOT_TYPED) and not (
            typed.startswith("/") and not files and "\n" not in typed
        ):
            documents = [Document("referenced files", files.strip())] if files.strip() else []
            yield ImportedTurn("user", typed, documents, time=time, id=id)
    elif role in ("gemini", "model") and text not in _THANKS:
        made = list(mappings(message.get("toolCalls")))
        calls = made or [call for part in parts if (call := mapping(part, "functionCall"))]
        thoughts = (string(each.get("description")) for each in mappings(message.get("thoughts")))
        reply = ImportedTurn("assistant", text, thinking=fields.joined(thoughts), time=time, id=id)
        reply.calls = [fields.call(call.get("id"), call.get("name"), call.get("args")) for call in calls]
        reply.model = string(message.get("model"))
        yield reply
        for call in made:
            yield from _results(fields.blocks(call.get("result")), answered)


def _results(parts: Iterable[Json], answered: set[str]) -> Iterator[ImportedTurn]:
    """A result may be recorded twice: with its call, and in the user's turn after it."""
    for result in filter(None, (mapping(part, "functionResponse") for part in parts)):
        id, response = fields.name(result.get("id")), mapping(result, "response")
        if id not in answered:
            answered.update(filter(None, [id]))
            text = as_text(response.get("output", response.get("error", response)))
            yield ImportedTurn(
                "tool", text, call_id=id, tool=string(result.get("name")), failed="error" in response
            )
