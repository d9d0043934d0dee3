"""Codex's rollout files. The model's items are read; their twins among the events say which were typed."""

from collections.abc import Iterator

from ctxchat.conversation.message import Document
from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.spool import Spool
from ctxchat.import_export.steps import Conversation, ImportedCut, ImportedTurn, Project, Step, System
from ctxchat.json_values import Json, array, dig, is_array, mapping, mappings, string

_AGENTS = "# AGENTS.md instructions"
SUMMARY = "Another language model started to solve this problem"
INJECTED = (
    _AGENTS,
    SUMMARY,
    "<environment_context",
    "<user_instructions",
    "<user_shell_command",
    "<turn_aborted",
    "<subagent_notification",
    "<skill",
    "<image",
    "</image",
)
_START = 40  # characters by which a kept message that was cut short is known


def recognises(record: Json) -> bool:
    kinds = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
    wrapped = record.get("type") in kinds and isinstance(record.get("payload"), dict)
    return wrapped or record.get("record_type") == "state" or _is_bare_header(record)


def _is_bare_header(record: Json) -> bool:
    return {"id", "timestamp"} <= record.keys() <= {"id", "timestamp", "instructions", "git", "cwd"}


def _wrapped(line: Json) -> Json:
    """Until September 2025 a rollout held its header and items bare."""
    if "payload" in line or "record_type" in line:
        return line
    return {"type": "response_item" if "type" in line else "session_meta", "payload": line}


def read(source: ImportFile) -> Iterator[Conversation]:
    rollout = _Rollout()
    for line in source:
        rollout.add(_wrapped(line))
    yield Conversation(rollout.steps(), rollout.id)


class _Rollout:
    def __init__(self) -> None:
        self.id = ""
        self._lines: Spool[Json] = Spool()
        self._typed: dict[int, str] = {}  # by the line of an item, or of an event that has no item
        self._summaries: set[int] = set()  # lines that look like replies
        self._item: int | None = None  # a user item whose event may be still to come
        self._event: int | None = None  # and the other way about
        self._reply: int | None = None
        self._shown = 0  # the last reply that an event showed to the user
        # The messages in the model's history: by their role and text, and typed ones by their start.
        self._history: dict[int, list[int]] = {}
        self._starts: dict[str, int] = {}

    def add(self, line: Json) -> None:
        kind, payload, place = line.get("type"), mapping(line, "payload"), len(self._lines)
        if kind == "session_meta":
            self.id = self.id or fields.name(payload.get("id"))
        elif kind == "event_msg":
            if shown := _event_text(payload, "agent_message", "AgentMessage"):
                self._shown = _key("", shown)
            if (typed := _event_text(payload, "user_message", "UserMessage")) is None:
                return
            self._typed[place if self._item is None else self._item] = typed
            self._event, self._item = place if self._item is None else None, None
        elif kind == "response_item" and payload.get("role") == "user":
            self._reply = None
            if not _own_part(payload).empty:
                self._item = place
                if self._event is not None:
                    self._typed[place], self._item, self._event = self._typed.pop(self._event), None, None
        elif kind == "response_item" and payload.get("role") not in ("developer", "system"):
            self._item = self._event = None
            self._reply = place if payload.get("role") == "assistant" else None
        elif kind == "compacted":
            self._note_summary(string(payload.get("message")))
        elif kind != "turn_context":
            return
        self._lines.append(line)

    def _note_summary(self, message: str) -> None:
        """The summary is also recorded as a reply, just before its compaction."""
        if self._reply is not None:
            reply = fields.plain(mapping(self._lines[self._reply], "payload").get("content")).strip()
            if reply and message.rstrip().endswith(reply) and _key("", reply) != self._shown:
                self._summaries.add(self._reply)
        self._reply = None

    def steps(self) -> Iterator[Step]:
        model = ""
        for place, line in enumerate(self._lines):
            kind, payload = line.get("type"), mapping(line, "payload")
            time = fields.moment(line.get("timestamp"))
            if kind == "session_meta":
                if prompt := fields.plain(payload.get("base_instructions") or payload.get("instructions")):
                    yield System(prompt)
            elif kind == "turn_context":
                model = string(payload.get("model")) or model
            elif kind == "compacted":
                yield self._compaction(payload, time)
            elif place not in self._summaries:
                if payload.get("role") == "user":
                    yield from _project(payload)
                if turn := self._turn(place, payload):
                    turn.time, turn.model = time, model
                    if payload.get("role") or turn.role == "user":
                        turn.id = place
                        self._remember(place, turn, payload)
                    yield turn

    def _turn(self, place: int, payload: Json) -> ImportedTurn | None:
        if place in self._typed:
            turn = _own_part(payload)
            turn.text = self._typed[place]
            return turn
        if payload.get("role") == "user":
            # With no twin it was injected, unless it says otherwise or the file records no events at all.
            return _own_part(payload) if content_kinds(payload) or not self._typed else None
        return from_model(payload)

    def _remember(self, place: int, turn: ImportedTurn, payload: Json) -> None:
        text = fields.plain(payload.get("content")) or turn.text
        self._history.setdefault(_key(turn.role, text), []).append(place)
        if turn.role == "user":
            self._starts[text[:_START]] = place
            if _key("user", turn.text) != _key("user", text):  # a local compaction keeps the words alone
                self._history.setdefault(_key("user", turn.text), []).append(place)

    def _compaction(self, payload: Json, time: float | None) -> ImportedCut:
        items = list(mappings(payload.get("replacement_history")))
        summary = string(payload.get("message"))
        kept: dict[int, str] = {}
        history: dict[int, list[int]] = {}
        starts: dict[str, int] = {}
        if not is_array(payload.get("replacement_history")):  # older versions keep what was typed
            typed = {place for places in self._history.values() for place in places} & self._typed.keys()
            return ImportedCut(summary or None, dict.fromkeys(sorted(typed), ""), time)
        for item in reversed(items):
            role, text = string(item.get("role")), fields.plain(item.get("content"))
            if places := self._history.get(key := _key(role, text)):
                kept[place := places.pop()] = ""
            elif role == "user" and "truncated" in text and text[:_START] in self._starts:
                kept.setdefault(place := self._starts[text[:_START]], text)
            else:
                summary = summary or (text if text.startswith(SUMMARY) else "")
                continue
            history.setdefault(key, []).append(place)
            if role == "user":
                starts.setdefault(text[:_START], place)
        self._history, self._starts = {key: places[::-1] for key, places in history.items()}, starts
        encrypted = any(item.get("type") in ("compaction", "compaction_summary") for item in items)
        return ImportedCut(None if encrypted else summary or None, kept, time)


def _key(role: str, text: str) -> int:
    return hash((role, "".join(text.split())))


def _event_text(payload: Json, old: str, new: str) -> str | None:
    """The text of an event of one kind, under its name in older versions or in newer ones."""
    item = mapping(payload, "item")
    if payload.get("type") == "item_completed" and item.get("type") == new:
        return fields.plain(item.get("content"))
    return string(payload.get("message")) if payload.get("type") == old else None


def content_kinds(payload: Json) -> list[str]:
    kinds = dig(payload, "internal_chat_message_metadata_passthrough", "content_item_kinds")
    return [string(kind) for kind in array(kinds) if kind != "unknown"]


def _own_part(payload: Json) -> ImportedTurn:
    """A user item without what Codex put in it."""
    blocks, kinds = fields.blocks(payload.get("content")), content_kinds(payload)
    if kinds and len(kinds) == len(blocks):
        own = [block for block, kind in zip(blocks, kinds, strict=True) if kind.startswith("user.")]
    elif kinds and not any(kind.startswith("user.") for kind in kinds):
        own = []
    else:
        own = [block for block in blocks if not string(block.get("text")).lstrip().startswith(INJECTED)]
    return fields.turn("user", own)


def _project(payload: Json) -> Iterator[Project]:
    for block in fields.blocks(payload.get("content")):
        if (text := string(block.get("text"))).startswith(_AGENTS):
            inside = text.partition("<INSTRUCTIONS>")[2].partition("</INSTRUCTIONS>")[0]
            yield Project(Document("AGENTS.md", inside.strip() or text))


def from_model(item: Json) -> ImportedTurn | None:
    kind, id = string(item.get("type")), item.get("call_id")
    if item.get("role") == "assistant":
        return fields.turn("assistant", item.get("content"))
    if kind == "reasoning":
        thoughts = (string(part.get("text")) for part in mappings(item.get("summary")))
        return ImportedTurn("assistant", thinking=fields.joined(thoughts))
    if kind.endswith("_call") and id:
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        call = fields.call(id, item.get("name") or kind.removesuffix("_call"), arguments)
        return ImportedTurn("assistant", calls=[call], joins=True)
    if kind.endswith("_output") and id:
        output = item.get("output")
        result = fields.turn("tool", mapping(output).get("content", output))
        result.call_id = fields.name(id)
        return result
    return None
