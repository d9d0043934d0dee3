"""OpenAI's Responses wire, with nothing stored on the server: the request is the whole context."""

import re

from ctxchat.conversation.message import ToolCall
from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.json_values import Json, amount, count, dig, mapping, mappings, sendable, string
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.reply import OpenCall, ReplyBuilder
from ctxchat.providers.wires.reader import WireReader
from ctxchat.providers.wires.turns import (
    WireTurn,
    data_url,
    function,
    in_order,
    opaque,
    returned_compaction,
    system_text,
    turns,
)
from ctxchat.providers.wires.wire import Compacting, Options, Wire, present

_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_LEAST_CAP = 16
_ENDS = ("response.completed", "response.incomplete", "response.failed")


def body(profile: ModelProfile, endpoint: Endpoint, working_set: WorkingSet, options: Options) -> Json:
    dialect, cap = endpoint.dialect, options.cap(profile, endpoint)
    fields: Json = {"model": endpoint.model}
    if not options.compact:
        fields |= {"stream": True, "store": False}
        fields |= present(max_output_tokens=cap and max(cap, _LEAST_CAP), temperature=options.temperature)
    if effort := options.effort(endpoint):
        fields["reasoning"] = present(effort=effort, summary=None if options.think == "off" else "auto")
    if dialect.cache_key_field and options.cache_key:
        fields[dialect.cache_key_field] = options.cache_key
    if working_set.tools:
        # Strict mode refuses most schemas that were not written for it.
        fields["tools"] = [{"type": "function", **function(t), "strict": False} for t in working_set.tools]
    if system := system_text(working_set):
        fields["instructions"] = system
    items = [item for turn in turns(working_set, endpoint, _ID) for item in _items(turn)]
    return fields | {"input": returned_compaction(working_set, endpoint) + items}


def _items(turn: WireTurn) -> list[Json]:
    if turn.role == "tool":
        return [{"type": "function_call_output", "call_id": turn.blocks[0].call_id, "output": _content(turn)}]
    if turn.role == "user":
        return [{"type": "message", "role": "user", "content": _content(turn)}]
    if turn.calls or any(map(opaque, turn.blocks)):
        return [item for block in turn.blocks for item in _replay(block)]
    return [_said(turn.text, turn.blocks[-1].phase)]


def _content(turn: WireTurn) -> str | list[Json]:
    if not turn.images:
        return turn.text
    parts: list[Json] = []
    for block in turn.blocks:
        parts += [{"type": "input_image", "image_url": data_url(i), "detail": "auto"} for i in block.images]
        parts += [{"type": "input_text", "text": block.text}] if block.text else []
    return parts


def _said(text: str, phase: str) -> Json:
    return {"type": "message", "role": "assistant", "content": text, **present(phase=phase or None)}


def _replay(block: Block) -> list[Json]:
    """A reply's items. Their ids tie them to their reasoning, so the two go back together or not at all."""
    items: list[Json] = []
    for slot, part in in_order(block, ("reasoning",)):
        if part is None:
            items.append(slot)
        elif isinstance(part, ToolCall):
            call = {"type": "function_call", "call_id": part.id, "name": part.name}
            items.append(call | present(arguments=part.arguments, id=slot.get("id")))
        else:
            items.append(_said(part, slot.get("phase", block.phase)))
            if "id" in slot:
                content = [{"type": "output_text", "text": part, "annotations": []}]
                items[-1] |= {"content": content, "id": slot["id"], "status": "completed"}
    return items


class ResponsesReader(WireReader):
    def __init__(self, endpoint: Endpoint, reply: ReplyBuilder, with_tools: bool) -> None:
        super().__init__(endpoint, reply, with_tools)
        self._calls: dict[str, OpenCall] = {}
        self._slot: Json | None = None  # the message that is streaming
        self._streamed = False  # some of its text has come
        self._paragraph: object = None  # where the last piece of thinking belonged

    def read(self, event: Json) -> None:
        kind, delta = string(event.get("type")), string(event.get("delta"))
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self.refused |= kind == "response.refusal.delta"
            self._streamed = True
            self.reply.add_text(delta)
        elif kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
            self._think((event.get("output_index"), event.get("summary_index")), delta)
        elif kind == "response.function_call_arguments.delta":
            calls = self.reply.open_calls
            if call := self._calls.get(string(event.get("item_id")), calls[-1] if calls else None):
                self.reply.add_arguments(call, delta)
        elif kind == "response.output_item.added":
            self._open(mapping(event, "item"))
        elif kind == "response.output_item.done":
            self._shut(mapping(event, "item"))
        elif kind in _ENDS:
            self._end(mapping(event, "response"), kind.removeprefix("response."))
        elif not kind and "output" in event:
            self._end(event, string(event.get("status")) or "completed")

    def _think(self, paragraph: object, piece: str) -> None:
        if paragraph != self._paragraph:
            self.reply.break_thinking()
        self._paragraph = paragraph
        self.reply.add_thinking(piece)

    def _open(self, item: Json) -> None:
        item_id, call_id = string(item.get("id")), string(item.get("call_id"))
        if item.get("type") == "message":
            self.reply.add_slot("text", id=item_id)
            self._slot, self._streamed = self.reply.items[-1], False
            self._note_phase(item)
        elif item.get("type") == "function_call":
            self.reply.add_slot("call", id=item_id)
            call = OpenCall(call_id, string(item.get("name")))
            self.reply.open_calls.append(call)
            self._calls[item_id] = self._calls[call_id] = call

    def _shut(self, item: Json) -> None:
        """Take an item in its final form, which is all that some servers send of it."""
        if item.get("type") == "message":
            streamed = self._streamed
            if self._slot is None and not streamed:
                self._open(item)
            self._note_phase(item)
            for part in [] if streamed else mappings(item.get("content")):
                self.refused |= part.get("type") == "refusal"
                self.reply.add_text(string(part.get("text") or part.get("refusal")))
            self._slot, self._streamed = None, False
        elif item.get("type") == "function_call":
            key = string(item.get("call_id")) or string(item.get("id"))
            if key not in self._calls:
                self._open(item)
            if arguments := string(item.get("arguments")):
                self._calls[key].pieces = [arguments]
        elif item.get("type") == "reasoning":
            for part in mappings(item.get("summary")) if self._paragraph is None else []:
                self.reply.break_thinking()
                self.reply.add_thinking(string(part.get("text")))
            # Nothing is stored on the server, so an item without its content cannot go back.
            if item.get("encrypted_content") and sendable(item):
                self.reply.items.append(present(**item))

    def _note_phase(self, item: Json) -> None:
        if phase := string(item.get("phase")):
            self.reply.phase = phase
            if self._slot is not None:
                self._slot["phase"] = phase

    def _end(self, response: Json, status: str) -> None:
        # Some servers send "response.completed" whatever the status is.
        self.finish(status)
        self.finish(string(response.get("status")))
        self.refused |= dig(response, "incomplete_details", "reason") == "content_filter"
        self.done = True
        output = list(mappings(response.get("output")))
        if response.get("object") == "response.compaction":
            whole = sendable(output) and any(item.get("encrypted_content") for item in output)
            self.reply.compaction = output if whole else []
        elif not self.reply.started:
            for item in output:
                self._shut(item)
        if response.get("error"):
            self.fail({"error": response["error"]})
        if usage := mapping(response, "usage"):
            details = mapping(usage, "input_tokens_details")
            self.report(
                count(usage.get("input_tokens")),
                count(details.get("cached_tokens")),
                count(details.get("cache_write_tokens")),
                count(usage.get("output_tokens")),
                count(dig(usage, "output_tokens_details", "reasoning_tokens")),
                cost=amount(usage.get("cost")),
            )


WIRE = Wire("/responses", body, ResponsesReader, compacting=Compacting("/compact", encrypted=True))
