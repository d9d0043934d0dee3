"""Forecasting how much of a request a prefix cache will serve, and explaining a miss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ctxchat.context.assemble import FRAME
from ctxchat.context.tokens import count
from ctxchat.conversation.model import CacheTerms
from ctxchat.conversation.request import Cause, Forecast, RequestRecord
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.text import common_start

CAUSES: dict[Cause, str] = {
    "none": "only new text was read",
    "first": "first request",
    "changed": "an earlier block changed",
    "cut": "a cut",
    "apart": "a context of its own",
    "model": "model switched",
    "expired": "expired",
    "minimum": "under the minimum",
    "unexplained": "unexplained by anything sent",
}


@dataclass(frozen=True)
class EarlierRequest:
    """A request that the cache may still hold."""

    record: RequestRecord
    working_set: WorkingSet


@dataclass(frozen=True)
class Shared:
    """The start that two requests have in common."""

    blocks: int  # shared whole
    offset: int  # characters of the next one
    extends: bool  # all of the earlier request is shared


def _content(block: Block) -> tuple[object, ...]:
    return (block.role, block.tools, block.images, block.calls, block.reasoning, block.call_id)


def shared(old: WorkingSet, new: WorkingSet) -> Shared:
    for index, (was, now) in enumerate(zip(old.blocks, new.blocks, strict=False)):
        if was is now or (was.text == now.text and _content(was) == _content(now)):
            continue
        offset = common_start(was.text, now.text) if _content(was) == _content(now) else 0
        return Shared(index, offset, index == len(old.blocks) - 1 and 0 < offset == len(was.text))
    blocks = min(len(old.blocks), len(new.blocks))
    return Shared(blocks, 0, blocks == len(old.blocks))


def forecast(
    new: WorkingSet,
    earlier: Sequence[EarlierRequest],
    terms: CacheTerms,
    *,
    model: str,
    think: str,
    now: float,
    cut: bool,
) -> Forecast:
    """`earlier` is oldest first; `cut` says that the working set was cut since the last chat request."""
    same = [each for each in earlier if each.record.model == model]
    if not same:
        return Forecast(0, "model" if earlier else "first", earlier[-1].record.number if earlier else None)
    last = next((each for each in reversed(same) if each.record.purpose == "chat"), same[-1])
    fresh = [each for each in same if terms.lifetime is None or now - each.record.time <= terms.lifetime]
    tokens = max((_cached(each, new, terms, think) for each in fresh), default=0)
    tokens = min(tokens, new.tokens - 1) // terms.step * terms.step

    common = shared(last.working_set, new)
    cause: Cause = "none"
    if not fresh:
        cause = "expired"
    elif not common.extends and common.blocks < len(new.blocks):
        cause = "cut" if cut else "changed"
    elif last.record.think != think and terms.marked_only:
        cause = "changed"
    elif any(each.record.purpose == "chat" and each.record.number > last.record.number for each in earlier):
        cause = "model"
    if tokens < terms.minimum:
        tokens, cause = 0, "minimum" if cause == "none" or new.tokens < terms.minimum else cause
    return Forecast(max(0, tokens), cause, last.record.number, common.blocks, common.offset)


def _cached(earlier: EarlierRequest, new: WorkingSet, terms: CacheTerms, think: str) -> int:
    common = shared(earlier.working_set, new)
    blocks = list(new.blocks[: common.blocks])
    if terms.marked_only and (not common.extends or earlier.record.think != think):
        blocks = [block for block in blocks if block.role == "system"]
    raw = sum(block.tokens for block in blocks)
    following = new.blocks[common.blocks : common.blocks + 1]
    if following and common.offset and not (terms.whole_blocks or terms.marked_only):
        raw += count(following[0].text[: common.offset])
    elif following and common.extends and terms.keeps_reply and following[0].role == "assistant":
        own = earlier.record.purpose == "chat" and not earlier.record.usage.reasoning_tokens
        raw += following[0].tokens - FRAME // 2 if own else 0
    return round(raw * new.scale)


def miss_cause(record: RequestRecord) -> Cause:
    """Why no more was cached, now that the server has said how much was."""
    rate = record.hit_rate
    if rate is not None and record.forecast_rate - rate > 0.15:
        return "unexplained"
    apart = record.purpose in ("delegate", "extract", "judge", "side")
    if apart and record.forecast.cause in ("changed", "cut"):
        return "apart"
    return record.forecast.cause


def reread(old: WorkingSet, new: WorkingSet) -> int:
    """The tokens of `new` that a cache holding `old` could not serve."""
    return replace(new, blocks=new.blocks[shared(old, new).blocks :]).tokens
