"""Commands that report on the working set, the cache and the cost."""

from ctxchat.chat import estimates, reports
from ctxchat.chat.commands.base import Command, number
from ctxchat.chat.session import Session
from ctxchat.context import labels
from ctxchat.conversation.request import Totals
from ctxchat.text import counted, one_line

_ROWS = 200
_NO_REQUESTS = "No request has been made yet."


async def _context(session: Session, rest: str) -> str:
    if rest:
        record = session.log.requests.record(number(rest, "/context [REQUEST]"))
        return reports.request_text(session.log, record, whole=False)
    coming = estimates.next_request(session.state, session.budget, None, "", session.attachments)
    working_set, budget = coming.working_set, coming.budget
    lines = [
        f"The next request has ~{coming.tokens:,} of {budget.tokens:,} tokens before your message. The window"
        f" is {budget.window:,} ({labels.WINDOW_SOURCES[budget.window_source]}). {coming.cut}".strip(),
        *(reports.block_row(working_set, block) for block in working_set.blocks),
    ]
    return "\n".join(lines)


async def _cache(session: Session, rest: str) -> str:
    requests = session.log.requests
    rows = [
        ("#", "purpose", "input", "hit", "forecast", "read", "written", "cost", "saved", "cause of a miss")
    ]
    for record in requests.recent(_ROWS):
        usage, cost = record.usage, record.cost
        rows.append(
            (
                str(record.number),
                record.purpose,
                (
                    f"~{record.tokens:,}"
                    if record.usage_implausible or usage.input_tokens is None
                    else f"{usage.input_tokens:,}"
                ),
                labels.percent(record.hit_rate),
                f"~{record.forecast_rate:.0%}",
                labels.reported(None if record.usage_implausible else usage.cached_tokens),
                labels.reported(None if record.usage_implausible else usage.cache_write_tokens),
                labels.cost(cost),
                f"~{labels.dollars(cost.saved)}" if cost and cost.saved else "",
                one_line(record.error, 60)
                if record.ending == "failed"
                else reports.miss(session.log, record),
            )
        )
    if len(rows) == 1:
        return _NO_REQUESTS
    whole = (
        f"The whole chat: {labels.percent(requests.totals().hit_rate)} of input tokens came from the cache."
    )
    return f"{labels.table(rows)}\n{whole}"


def _spent(totals: Totals, reported: bool) -> str:
    if totals.unpriced == totals.requests:
        return "unknown"
    figure = f"{'' if reported else '~'}{labels.dollars(totals.dollars)}" if totals.dollars else "free"
    return f"{figure}, and unknown for {totals.unpriced:,}" if totals.unpriced else figure


async def _cost(session: Session, rest: str) -> str:
    groups: dict[tuple[str, str], Totals] = {}
    estimated = set()
    whole = ("all", "")
    for record in session.log.requests:
        for key in ((record.purpose, record.model), whole):
            groups[key] = groups.get(key, Totals()).plus(record)
            estimated.update([key] if record.cost and not record.cost.reported else [])
    if not groups:
        return _NO_REQUESTS
    groups[whole] = groups.pop(whole)
    rows: list[tuple[str, ...]] = [("purpose", "model", "requests", "input", "cached", "output", "cost")]
    for key, totals in groups.items():
        cached = totals.cached_tokens if totals.rated_tokens else None
        counts = (totals.input_tokens or None, cached, totals.output_tokens or None)
        rows.append(
            (
                *key,
                f"{totals.requests:,}",
                *map(labels.reported, counts),
                _spent(totals, key not in estimated),
            )
        )
    lines, totals = [labels.table(rows)], groups[whole]
    if totals.saved:
        lines.append(f"The cache saved ~{labels.dollars(totals.saved)}.")
    if totals.unpriced:
        lines.append(
            f"The cost of {counted(totals.unpriced, 'request')} is unknown: no usage was reported, or the"
            " model "
            f'has no listed price. Give one in config.toml, under [prices."{session.profile.name}"].'
        )
    return "\n".join(lines)


COMMANDS = (
    Command(
        "context", "[REQUEST]", "the blocks of the next request, or of an earlier one", _context, instant=True
    ),
    Command("cache", "", "each request's hit rate, and the cause of each miss", _cache, instant=True),
    Command("cost", "", "what this chat has cost", _cost, instant=True),
)
