"""Another app's request as parts: what the person typed, what the model and tools said, and the rest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ctxchat.conversation.message import Role, ToolSpec
from ctxchat.import_export import fields
from ctxchat.import_export.readers import claude_code, codex
from ctxchat.import_export.readers.openai import message_steps
from ctxchat.import_export.steps import ImportedTurn
from ctxchat.json_values import Json, array, as_text, dig, mapping, mappings, string

SEALED = "[An encrypted summary, which only the service can read.]"
_SUMMARIES = (claude_code.SUMMARY, codex.SUMMARY)
_PROJECT = re.compile(r"# AGENTS\.md instructions|<system-reminder>\s*(?:Codebase and user|.*\s# claudeMd)")
_OPENCODE_RECAP = "What did we do so far?"  # It stands before a summary, which comes as a reply.
_ASKS_FOR_SUMMARY = re.compile(
    r"(?:CRITICAL: Respond with TEXT ONLY.{0,1000}?)?Your task is to create a detailed summary of"
    r"|You are performing a CONTEXT CHECKPOINT COMPACTION|You are a context summarization agent",
    re.DOTALL,
)
# Claude Code asks these on top of the whole chat, and leaves them out of it afterwards.
_ASKS_ASIDE = re.compile(
    r"\[SUGGESTION MODE|The user stepped away and is coming back"
    r"|(?:<system-reminder>\s*)?This is a side question"
)
_ALSO_INJECTED = (_OPENCODE_RECAP, "Continue if you have next steps", "Base directory for this skill:")
_CANNED = 100  # characters

PartKind = Literal["message", "system", "project", "app", "summary"]


@dataclass(eq=False)
class AppPart:
    """One stretch of a request. Only a "message" belongs in the transcript."""

    kind: PartKind
    turn: ImportedTurn
    item: int = -1  # its place in the request's list of messages
    from_system: bool = False  # it has the system's role, whatever the turn says
    unseen: bool = False  # encrypted, or only named by an id
    number: int | None = None  # of its message, once that is known

    @property
    def text(self) -> str:
        return self.turn.text


@dataclass
class AppRequest:
    model: str
    parts: list[AppPart]
    tools: tuple[ToolSpec, ...] = ()
    continues: str = ""  # the id of the history that the server holds
    asks: Literal["", "summary", "side"] = ""  # where the request itself shows that it is no turn of the chat
    name: str = ""  # of its chat, where the body gives one

    @property
    def turns(self) -> list[AppPart]:
        return [part for part in self.parts if part.kind == "message"]

    @property
    def system(self) -> str:
        return fields.joined(part.text for part in self.parts if part.kind == "system")


def list_name(wire: str) -> str:
    return "input" if wire == "responses" else "messages"


def read_request(wire: str, body: Json, path: str) -> AppRequest:
    listed = body.get(list_name(wire))
    items = [mapping(item) for item in array(listed)]
    items = [{"role": "user", "content": listed}] if isinstance(listed, str) else items
    parts = list(_from_system(body.get("system") or body.get("instructions"), -1, leads=True))
    for index, item in enumerate(items):
        _add_item(parts, item, index)
    if len(parts) > 1 and may_be_canned(parts[-1]):  # The app has begun the reply itself.
        parts[-1].kind = "app"
    offered = [
        body.get("tools"),
        *(item.get("tools") for item in items if item.get("type") == "additional_tools"),
    ]
    conversation = string(body.get("conversation")) or string(dig(body, "conversation", "id"))
    request = AppRequest(
        string(body.get("model")),
        parts,
        tuple(tool for each in offered for tool in _tools(each)),
        string(body.get("previous_response_id")) or conversation,
        name=conversation,
    )
    last = next((part for part in reversed(parts) if not part.from_system), None)
    asked = [part.text.lstrip() for part in parts if last and part.item == last.item and part.kind == "app"]
    compacts = (
        path.endswith("/compact")
        or "compaction" in body
        or dig(items[-1:] and items[-1], "type") == "compaction_trigger"
    )
    if compacts or any(map(_ASKS_FOR_SUMMARY.match, (*asked, request.system))):
        request.asks = "summary"
    elif (
        any(map(_ASKS_ASIDE.match, asked)) or body.get("max_tokens") == 1
    ):  # One token only tests the key or the quota.
        request.asks = "side"
    return request


def may_be_canned(part: AppPart) -> bool:
    """Whether it is a reply so short that the app may have written it."""
    return part.turn.role == "assistant" and not part.turn.calls and 0 < len(part.text) <= _CANNED


def _add_item(parts: list[AppPart], item: Json, index: int) -> None:
    role, kind = fields.word(item.get("role")), string(item.get("type"))
    if role in ("system", "developer"):
        leads = all(part.from_system for part in parts[-1:]) and not any(p.kind == "app" for p in parts[-1:])
        parts += _from_system(item.get("content"), index, leads=leads)
    elif role == "user":
        parts += _from_user(item, index)
    elif kind in ("compaction", "compaction_summary"):
        parts.append(AppPart("summary", ImportedTurn("user", SEALED), index, unseen=True))
    elif kind == "item_reference":
        _add_turn(parts, AppPart("message", ImportedTurn("assistant", joins=True), index, unseen=True))
    else:
        for block in mappings(item.get("content")):
            if block.get("type") == "compaction":  # The service reads nothing before it.
                parts[:] = [part for part in parts if part.kind == "system"]
                parts.append(_text("summary", string(block.get("content")), index))
        for turn in message_steps(item) if role else [codex.from_model(item)]:
            if isinstance(turn, ImportedTurn):
                turn.joins = turn.joins or bool(kind)  # On the Responses wire one reply is several items.
                _add_turn(parts, AppPart("message", turn, index))


def _add_turn(parts: list[AppPart], part: AppPart) -> None:
    turn, last = part.turn, parts[-1] if parts else None
    if turn.role != "assistant":
        parts.append(part)
    elif last and last.kind == "app" and last.text == _OPENCODE_RECAP:
        parts.append(_text("summary", turn.text, part.item, "assistant"))
    elif last and last.kind == "message" and last.turn.role == "assistant" and turn.joins:
        last.turn.text = fields.joined((last.text, turn.text))
        last.turn.thinking = fields.joined((last.turn.thinking, turn.thinking))
        last.turn.calls += turn.calls
        last.unseen |= part.unseen
    else:
        parts.append(part)


def _text(kind: PartKind, text: str, index: int, role: Role = "user") -> AppPart:
    return AppPart(kind, ImportedTurn(role, text), index)


def _from_system(content: object, index: int, *, leads: bool) -> Iterator[AppPart]:
    for block in fields.blocks(content):
        if (text := string(block.get("text"))).strip():
            yield AppPart("system" if leads else "app", ImportedTurn("user", text), index, from_system=True)


def _from_user(item: Json, index: int) -> Iterator[AppPart]:
    content = item.get("content")
    yield from (AppPart("message", result, index) for result in fields.results(content))
    blocks, kinds = fields.blocks(content), codex.content_kinds(item)
    own: list[Json] = []
    after: list[AppPart] = []
    previous = ""
    for at, block in enumerate(blocks):
        text = string(block.get("text"))
        foreign = len(kinds) == len(blocks) and not kinds[at].startswith("user.")
        # What follows a slash command's name is the command's own prompt.
        if text and (foreign or _is_injected(text) or previous.startswith("<command-")):
            aside = [_text(_kind_of(text.lstrip()), text, index)]
        else:
            aside = [_text("app", found.strip(), index) for found in claude_code.REMINDER.findall(text)]
            if block.get("type") != "tool_result":
                own.append({**block, "text": claude_code.REMINDER.sub("", text)} if aside else block)
        if own:
            after += aside
        else:
            yield from aside
        previous = text.lstrip()
    if not (typed := fields.turn("user", own)).empty:
        yield AppPart("message", typed, index)
    yield from after


def _is_injected(text: str) -> bool:
    start = text.lstrip()
    if start.startswith("<system-reminder>"):  # The person's words may follow it in the same block.
        return start.rstrip().endswith("</system-reminder>") and start.count("<system-reminder>") == 1
    return start.startswith((*claude_code.NOT_TYPED, *codex.INJECTED, *_SUMMARIES, *_ALSO_INJECTED)) or bool(
        _ASKS_FOR_SUMMARY.match(start) or _ASKS_ASIDE.match(start)
    )


def _kind_of(text: str) -> PartKind:
    return "summary" if text.startswith(_SUMMARIES) else "project" if _PROJECT.match(text) else "app"


def _tools(offered: object) -> Iterable[ToolSpec]:
    for entry in mappings(offered):
        tool = mapping(entry, "function") or entry
        if "tools" in tool:
            yield from _tools(tool["tools"])
        elif not tool.get("defer_loading"):  # The model is not shown it until it asks.
            schema = tool.get("input_schema") or tool.get("parameters") or tool.get("format") or {}
            name = string(tool.get("name") or tool.get("type"))
            yield ToolSpec(name, string(tool.get("description")), as_text(schema))
