"""Anthropic's Messages wire."""

import re
from dataclasses import dataclass, field

from ctxchat.conversation.message import ToolCall
from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.json_values import Json, as_text, count, dig, mapping, mappings, parsed, sendable, string
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.reply import OpenCall, ReplyBuilder
from ctxchat.providers.thinking import nearest_effort
from ctxchat.providers.wires.reader import WireReader
from ctxchat.providers.wires.schemas import schema
from ctxchat.providers.wires.turns import has_words, in_order, returned_compaction, system_text, turns
from ctxchat.providers.wires.wire import Compacting, Options, Wire, present

# The later version refuses a temperature on every model, and other servers know only this one.
VERSION = "2023-06-01"
_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_GENERATION = re.compile(r"claude\D*(\d+)(?:[-.](\d{1,2})(?!\d))?")
_LEAST_BUDGET = 1024
_BUDGETS = {
    "minimal": _LEAST_BUDGET,
    "low": 2048,
    "medium": 8192,
    "high": 16384,
    "xhigh": 20480,
    "max": 24576,
}
_USUAL_CAP = 32_000
_MARK = {"cache_control": {"type": "ephemeral"}}


def body(profile: ModelProfile, endpoint: Endpoint, working_set: WorkingSet, options: Options) -> Json:
    cap = options.cap(profile, endpoint) or min(endpoint.max_output or profile.reply_tokens, _USUAL_CAP)
    fields: Json = {"model": endpoint.model, "stream": True, "max_tokens": cap}
    fields |= present(temperature=options.temperature) | _thinking(endpoint, options, cap)
    if working_set.tools:
        fields["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": schema(tool)}
            for tool in working_set.tools
        ]
    if has_words(system := system_text(working_set)):
        fields["system"] = [{"type": "text", "text": system}]
    if options.compact:
        asks = [block.text for block in working_set.blocks if block.kind == "instruction"]
        fields["compaction"] = present(type="summarize", instructions=asks[-1] if asks else None)
        working_set = WorkingSet(tuple(block for block in working_set.blocks if block.kind != "instruction"))
    messages = _messages(working_set, endpoint)
    # The cache is written only at markers, and read only within 20 blocks before one. So mark the
    # end of the head, the end of the request before this one, and the end of this one.
    asked = [message["content"] for message in messages if message["role"] == "user"]
    for parts in (fields.get("system") or fields.get("tools"), *asked[-2:]):
        if parts:
            parts[-1] |= _MARK
    return fields | {"messages": messages}


def _thinking(endpoint: Endpoint, options: Options, cap: int) -> Json:
    if not (level := options.effort(endpoint)):
        return {}
    types = endpoint.thinking_types
    if types is None:
        found = _GENERATION.search(endpoint.model)
        adaptive = found is not None and (int(found[1]), int(found[2] or 0)) > (4, 5)
        types = ("adaptive" if adaptive else "enabled", "disabled")
    if options.think == "off":
        if "disabled" in types:
            return {"thinking": {"type": "disabled"}}
        # A model that always thinks can only be asked to think little.
        return {"output_config": {"effort": "low"}} if "adaptive" in types else {}
    if "adaptive" in types:
        effort = None if options.think == "on" else {"effort": level}
        return present(thinking={"type": "adaptive", "display": "summarized"}, output_config=effort)
    # The budget counts against max_tokens. It does not follow the cap, since changing it loses the cache.
    budget = _BUDGETS[nearest_effort(options.think, tuple(_BUDGETS))]
    if most := endpoint.max_output:
        budget = max(_LEAST_BUDGET, min(budget, most * 3 // 4))
    total = min(cap + budget, most or cap + budget)
    return {"max_tokens": total, "thinking": {"type": "enabled", "budget_tokens": budget}}


def _messages(working_set: WorkingSet, endpoint: Endpoint) -> list[Json]:
    compaction = returned_compaction(working_set, endpoint)
    messages: list[Json] = [{"role": "assistant", "content": compaction}] if compaction else []
    for turn in turns(working_set, endpoint, _ID):
        role = "assistant" if turn.role == "assistant" else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        for block in turn.blocks:
            messages[-1]["content"] += _PARTS[turn.role](block)
    return messages


def _shown(block: Block) -> list[Json]:
    parts: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}}
        for image in block.images
    ]
    if has_words(block.text):
        parts.append({"type": "text", "text": block.text})
    return parts


def _result(block: Block) -> list[Json]:
    content = _shown(block) if block.images else block.text
    result = {"type": "tool_result", "tool_use_id": block.call_id}
    # An error must have content, so an empty one goes as a plain empty result.
    return [result | present(content=content or None, is_error=(block.is_error and bool(content)) or None)]


def _said(block: Block) -> list[Json]:
    if not (block.calls or block.reasoning):
        return [{"type": "text", "text": block.text}]
    parts: list[Json] = []
    for item, part in in_order(block, ("thinking", "redacted_thinking")):
        if isinstance(part, ToolCall):
            item = {"type": "tool_use", "id": part.id, "name": part.name, "input": parsed(part.arguments)}
        parts.append({"type": "text", "text": part} if isinstance(part, str) else item)
    return parts


_PARTS = {"user": _shown, "tool": _result, "assistant": _said}


@dataclass
class _Open:
    """A content block that is still arriving."""

    start: Json
    call: OpenCall | None = None
    thinking: list[str] = field(default_factory=list)
    signature: list[str] = field(default_factory=list)


class AnthropicReader(WireReader):
    def __init__(self, endpoint: Endpoint, reply: ReplyBuilder, with_tools: bool) -> None:
        super().__init__(endpoint, reply, with_tools)
        self._blocks: dict[int | None, _Open] = {}
        self._usage: Json = {}

    def read(self, event: Json) -> None:
        index = count(event.get("index"))
        match event.get("type"):
            case "content_block_delta":
                self._grow(self._blocks.get(index) or _Open({}), mapping(event, "delta"))
            case "content_block_start":
                self._blocks[index] = self._open(mapping(event, "content_block"))
            case "content_block_stop":
                self._shut(self._blocks.pop(index, _Open({})))
            case "message_start":
                self._count(mapping(event, "message"))
            case "message_delta":
                self._stop(mapping(event, "delta"))
                self._count(event)
            case "message_stop":
                self.done = True
            case "message":
                for block in mappings(event.get("content")):
                    self._shut(self._open(block))
                self._stop(event)
                self._count(event)
                self.done = True

    def _open(self, start: Json) -> _Open:
        block = _Open(start)
        match start.get("type"):
            case "text":
                self.reply.add_slot("text")
            case "tool_use":
                self.reply.add_slot("call")
                block.call = OpenCall(string(start.get("id")), string(start.get("name")))
                self.reply.open_calls.append(block.call)
            case "thinking":
                self.reply.break_thinking()
        self._grow(block, start)
        return block

    def _grow(self, block: _Open, delta: Json) -> None:
        if delta.get("type") == "compaction_delta":
            block.start |= {key: value for key, value in present(**delta).items() if key != "type"}
        if text := string(delta.get("text")):
            self.reply.add_text(text)
        if thinking := string(delta.get("thinking")):
            block.thinking.append(thinking)
            self.reply.add_thinking(thinking)
        if signature := string(delta.get("signature")):
            block.signature.append(signature)
        if block.call and (piece := string(delta.get("partial_json"))):
            self.reply.add_arguments(block.call, piece)

    def _shut(self, block: _Open) -> None:
        if block.start.get("type") == "compaction":
            if block.start.get("content") and sendable(block.start):
                self.reply.compaction = [block.start]
        elif block.call and not block.call.pieces and block.start.get("input"):
            block.call.pieces.append(as_text(block.start["input"]))
        elif block.signature:
            thinking, signature = "".join(block.thinking), "".join(block.signature)
            self.reply.items.append({"type": "thinking", "thinking": thinking, "signature": signature})
        elif block.start.get("type") == "redacted_thinking":
            self.reply.items.append({"type": "redacted_thinking", "data": string(block.start.get("data"))})

    def _stop(self, delta: Json) -> None:
        self.finish(string(delta.get("stop_reason")))
        if self.reply.finish == "refusal" and not self.reply.text:
            self.reply.add_text(string(dig(delta, "stop_details", "explanation")))

    def _count(self, holder: Json) -> None:
        """Later counts replace earlier ones. The whole prompt is the sum of three of them."""
        usage = self._usage
        usage |= present(**mapping(holder, "usage"))
        # The counts at the top leave out a compaction, which is charged for all the same.
        steps = [step for step in mappings(usage.get("iterations")) if step.get("type") == "compaction"]
        usage = steps[0] if steps and self.reply.finish == "compaction" else usage
        fresh = count(usage.get("input_tokens"))
        read = count(usage.get("cache_read_input_tokens"))
        written = count(usage.get("cache_creation_input_tokens"))
        self.report(
            None if fresh is None else fresh + (read or 0) + (written or 0),
            read,
            written,
            # The output count at the start is a placeholder, and would pass for that of a cancelled reply.
            count(usage.get("output_tokens")) if self.reply.finish else None,
            count(dig(usage, "output_tokens_details", "thinking_tokens")),
            count(dig(usage, "cache_creation", "ephemeral_1h_input_tokens")),
        )


WIRE = Wire(
    "/v1/messages",
    body,
    AnthropicReader,
    {"anthropic-version": VERSION},
    "x-api-key",
    "",
    Compacting(headers={"anthropic-beta": "compact-2026-09-04"}),
)
