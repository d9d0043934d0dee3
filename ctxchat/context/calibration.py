"""Reading a server's token counts: learning from them, and noticing when they cannot be right."""

import math
from dataclasses import replace

from ctxchat.context.tokens import count
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.working_set import WorkingSet

_LEAST_SCALE, _MOST_SCALE = 0.7, 2.5
_TRUSTED = 300  # raw tokens; below this a template's fixed words would pass for a costly tokenizer
_LEAST_GAP = 150
_MOST_OUTPUT = 1_000_000


def appraised(
    record: RequestRecord, sent: WorkingSet, previous: RequestRecord | None, window: int | None
) -> RequestRecord:
    """The record, marked implausible or truncated, or else with the correction that it teaches.

    `previous` is the last request to this model that taught one; `window` is None where it is a guess.
    """
    usage, raw = record.usage, sent.raw_tokens
    reported = usage.input_tokens
    if not 0 <= (usage.output_tokens or 0) <= _MOST_OUTPUT or (usage.cached_tokens or 0) < 0:
        return replace(record, usage_implausible=True)
    if reported is None or not raw or any(block.kind == "unseen" for block in sent.blocks):
        return record
    # Services differ on whether old reasoning counts, and on what an image or a compaction costs.
    unsure = sum(
        block.tokens
        if block.images or block.compaction or block.author == "hidden"
        else count(block.reasoning.text) + 1
        if block.reasoning
        else 0
        for block in sent.blocks
    )
    if reported <= 0 or reported > ((window or 2_000_000) * 1.5 if unsure else 5 * raw + 3000):
        return replace(record, usage_implausible=True)

    before = previous.tokens / previous.scale if previous else 0.0
    # A correction learnt on a much shorter request is mostly the template's overhead.
    expected = (raw - unsure) * (sent.scale if raw <= 2 * before else min(sent.scale, 1.0))
    if expected - reported >= _LEAST_GAP and reported < expected * (
        0.93 if _fills_a_window(reported) else 0.75
    ):
        return replace(record, truncated=True)
    # A count that stands still while the chat grows is a truncation too slight to call yet.
    growth = reported - (previous.usage.input_tokens or 0) if previous else reported
    if record.forecast.cause == "none" and raw > max(before + 20, _TRUSTED) and growth < 0.4 * (raw - before):
        return record
    ratio = min(_MOST_SCALE, max(_LEAST_SCALE, reported / raw))
    weight = min(1.0, raw / _TRUSTED)
    return replace(record, learnt_scale=round(sent.scale + (ratio - sent.scale) * weight**2, 4))


def _fills_a_window(tokens: int) -> bool:
    """Windows are powers of two, and a truncated prompt comes to just that or a little under."""
    return tokens >= 250 and tokens >= 0.98 * 2 ** math.ceil(math.log2(tokens))
