"""What the record says of a cut or a request, for the commands and the screen alike."""

from dataclasses import dataclass

from ctxchat.context import labels
from ctxchat.context.budget import UNKNOWN_LIMIT
from ctxchat.context.cache import CAUSES, miss_cause
from ctxchat.context.fates import Fates
from ctxchat.context.losses import Loss, losses
from ctxchat.conversation.cut import Cut, Entry
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.store.reader import Reader
from ctxchat.text import one_line


@dataclass(frozen=True)
class LossReport:
    cut: Cut
    losses: list[Loss]  # `/restore CUT N` counts them from 1
    sources: list[Entry]  # the messages that it took out or offloaded


def loss_report(session: Reader, number: int | None = None) -> LossReport:
    """The report of a cut on this branch; by default of the last that stands."""
    if number is None:
        number = next((cut.number for _, cut in session.cuts() if cut.kind != "redact"), None)
        if number is None:
            raise CtxchatError("not_found", "Nothing has been cut, so nothing is lost.")
    item = session.find(number, "cut")
    if not item or not isinstance(item.value, Cut):
        raise CtxchatError("not_found", f"There is no cut {number} on this branch. /losses shows the last.")
    cut, before = item.value, session.state_at(session.parent(item.event))
    touched = {*cut.removed, *(stub.message for stub in cut.offloaded)}
    sources = [entry for entry in before.entries if entry.number in touched]
    return LossReport(cut, losses(before, session.state_after_cut(item.event)), sources)


def fates(session: Reader, working_set: WorkingSet, event: int) -> Fates:
    """Each message's fate in a working set that was assembled at `event`."""

    def removal(message: int) -> Cut | None:
        item = session.removal(message, event)
        return item.value if item and isinstance(item.value, Cut) else None

    return Fates(working_set, session.latest_at(event), removal)


def miss(session: Reader, record: RequestRecord) -> str:
    """Why no more of a request came from the cache, pointing at the text where a block changed."""
    cause, forecast = miss_cause(record), record.forecast
    if cause != "changed":
        return CAUSES[cause]
    blocks = session.requests.working_set(record.number).blocks
    if forecast.block >= len(blocks):
        return "thinking changed"
    block = blocks[forecast.block]
    text = one_line(block.text[max(0, block.text.rfind(" ", 0, forecast.offset)) :], 40)
    where = f' at character {forecast.offset + 1:,}: "{text}"' if text else ""
    return f"{labels.block_label(block)} changed{where}"


def block_row(working_set: WorkingSet, block: Block) -> str:
    size = f"~{working_set.size(block):,}"
    return f"{labels.block_label(block):<16} {size:>7}  {one_line(labels.block_body(block), 70)}"


def request_text(session: Reader, record: RequestRecord, *, whole: bool) -> str:
    """A stored request with its figures: each block in full, or its first words."""
    usage, working_set = record.usage, session.requests.working_set(record.number)
    budget = "" if record.budget == UNKNOWN_LIMIT else f" of {record.budget:,}"
    lines = [
        f"Request {record.number} · {record.purpose} · {record.model} · {record.wire} wire · {record.ending}",
        (
            f"Sent ~{record.tokens:,}{budget} tokens. Server: input"
            f" {labels.reported(usage.input_tokens)}, cached {labels.reported(usage.cached_tokens)}, output"
            f" {labels.reported(usage.output_tokens)}."
        ),
        (
            f"Cache: {labels.percent(record.hit_rate)} (forecast ~{record.forecast_rate:.0%}; "
            f"{miss(session, record)}). Cost: {labels.cost(record.cost)}."
        ),
        "The server reports reading far less than was sent: it truncated the prompt." * record.truncated,
        "The server's counts cannot be right." * record.usage_implausible,
        record.error,
        record.remark,
    ]
    for block in working_set.blocks:
        heading = f"\n── {labels.block_label(block)} · ~{working_set.size(block):,} tokens\n"
        lines.append(heading + labels.block_body(block) if whole else block_row(working_set, block))
    lines.append(f"\n── the answer\n{record.answer}" if record.answer else "")
    return "\n".join(filter(None, lines))
