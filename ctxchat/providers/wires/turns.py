"""A working set as the turns that every service accepts, whichever service they first came from."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ctxchat.conversation.message import Compaction, Image, ToolCall, ToolSpec
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.json_values import Json, count, mappings, parsed
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.wires.pictures import fitted
from ctxchat.providers.wires.schemas import schema

_UNSAFE_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(slots=True)
class WireTurn:
    """Neighbouring blocks of one role. A tool result stands alone, and calls end an assistant's turn."""

    role: str
    blocks: list[Block]

    @property
    def text(self) -> str:
        blocks = self.blocks
        return blocks[0].text if len(blocks) == 1 else "\n\n".join(b.text for b in blocks if b.text)

    @property
    def images(self) -> list[Image]:
        return [image for block in self.blocks for image in block.images]

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return self.blocks[-1].calls

    @property
    def thinking(self) -> str:
        return "\n\n".join(b.reasoning.text for b in self.blocks if b.reasoning and b.reasoning.text)


def system_text(working_set: WorkingSet) -> str:
    return "\n\n".join(block.text for block in working_set.blocks if block.role == "system" and block.text)


def compaction_items(compaction: Compaction | None, endpoint: Endpoint) -> list[Json]:
    """What goes back in place of a summary's text. It is nothing for a model that did not make it."""
    if not (compaction and endpoint.compacts):
        return []
    own = (compaction.model, compaction.wire) == (endpoint.name, endpoint.wire)
    return list(mappings(parsed(compaction.items))) if own else []


def returned_compaction(working_set: WorkingSet, endpoint: Endpoint) -> list[Json]:
    """The items that lead the turns."""
    return [item for block in working_set.blocks for item in compaction_items(block.compaction, endpoint)]


def turns(working_set: WorkingSet, endpoint: Endpoint, good_id: re.Pattern[str]) -> list[WireTurn]:
    """The turns after the system prompt and any compaction. Calls get unique ids that match `good_id`."""
    found: list[WireTurn] = []
    used: set[str] = set()
    renamed: dict[str, str] = {}
    for index, block in enumerate(working_set.blocks):
        if compaction_items(block.compaction, endpoint):
            continue
        if block.images and (endpoint.wire == "anthropic" or "claude" in endpoint.model.lower()):
            block = replace(block, images=tuple(map(fitted, block.images)))
        if block.role == "tool":
            call_id = renamed.get(block.call_id, block.call_id)
            result = block if call_id == block.call_id else replace(block, call_id=call_id)
            found.append(WireTurn("tool", [result]))
            continue
        if block.role == "system" or not (block.calls or block.images or has_words(block.text)):
            continue
        if block.calls:
            calls = []
            for call in block.calls:
                # Some servers number their calls from 0 in every reply.
                kept = good_id.fullmatch(call.id) and call.id not in used
                renamed[call.id] = call.id if kept else _short_id(f"{call.id} {index}")
                used.add(renamed[call.id])
                calls.append(_acceptable(call, renamed[call.id]))
            if tuple(calls) != block.calls:
                block = replace(block, calls=tuple(calls))
        if found and found[-1].role == block.role and not found[-1].calls:
            found[-1].blocks.append(block)
        else:
            found.append(WireTurn(block.role, [block]))
    return found


def has_words(text: str) -> bool:
    return bool(text) and not text.isspace()


def _short_id(seed: str) -> str:
    """Nine letters and digits, which every service takes."""
    return hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:9]


def _acceptable(call: ToolCall, call_id: str) -> ToolCall:
    """A call that was cut off or made up would otherwise be refused in every later request."""
    arguments = call.arguments if isinstance(parsed(call.arguments), dict) else "{}"
    return ToolCall(call_id, _UNSAFE_IN_NAME.sub("_", call.name)[:64], arguments, call.extra)


def function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": schema(tool)}


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def opaque(block: Block) -> list[Json]:
    """The items that a reply's service wants back."""
    return (
        list(mappings(parsed(block.reasoning.opaque))) if block.reasoning and block.reasoning.opaque else []
    )


def in_order(block: Block, kinds: tuple[str, ...]) -> Iterator[tuple[Json, str | ToolCall | None]]:
    """A reply's parts in the order that they came: (item, None) for reasoning, else (slot, text or call).

    Only reasoning of these kinds is given, and only if something follows it, as services demand.
    """
    items = opaque(block)
    if not any(item.get("type") in kinds for item in items):
        items = []
    starts = [count(item.get("at")) or 0 for item in items if item.get("slot") == "text"]
    ends = iter([*starts[1:], len(block.text)])
    calls = list(block.calls)
    waiting: list[Json] = []
    if not starts:
        first_call = next((n for n, item in enumerate(items) if "slot" in item), len(items))
        items.insert(first_call, {"slot": "text"})
    start = 0
    for item in [*items, *({"slot": "call"} for _ in calls)]:
        part: str | ToolCall | None = None
        if item.get("slot") == "text":
            end = max(start, next(ends))
            if has_words(block.text[start:end]):
                part, start = block.text[start:end], end
        elif item.get("slot") == "call":
            part = calls.pop(0) if calls else None
        elif item.get("type") in kinds:
            waiting.append(item)
        if part is not None:
            yield from ((reasoning, None) for reasoning in waiting)
            waiting.clear()
            yield item, part
