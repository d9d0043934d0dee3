"""Token, cache and cost figures in words. Each says where it is from: a ~ marks an estimate."""

from collections.abc import Sequence

from ctxchat.context import labels
from ctxchat.context.budget import UNKNOWN_LIMIT
from ctxchat.context.cache import miss_cause
from ctxchat.conversation.request import RequestRecord, Totals
from ctxchat.ui.inspector.static_rows import run
from ctxchat.ui.transcript.lines import Run

_GOOD = 0.7
_STEPS = "▁▂▃▄▅▆▇█"


def size(record: RequestRecord) -> str:
    """Tokens against the budget. A truncated request keeps its estimate, since that is what was sent."""
    counted = None if record.usage_implausible or record.truncated else record.usage.input_tokens
    tokens = f"{counted:,}" if counted else f"~{record.tokens:,}"
    # A request is fitted by its estimate, so a count just over the budget is no breach of it.
    fitted = counted and record.tokens <= record.budget < counted
    return tokens if fitted or record.budget == UNKNOWN_LIMIT else f"{tokens} / {record.budget:,}"


def tone(rate: float) -> str:
    return "success" if rate >= _GOOD else "warning" if rate >= 0.3 else "error"


def forecast(record: RequestRecord) -> str:
    return f"~{record.forecast_rate:.0%}"


def hit(record: RequestRecord, flying: bool) -> list[Run]:
    """A low rate is a warning only where something broke the cache. A young chat has little to reuse."""
    rate = record.hit_rate
    if rate is not None:
        return [run(f"{rate:.0%} hit", *_tones(record), "strong")]
    if flying:
        return [run(f"{forecast(record)} hit", "strong"), run(" expected", "muted")]
    return [run(f"hit rate {'doubtful' if record.usage_implausible else labels.NOT_REPORTED}", "muted")]


def missed(record: RequestRecord) -> bool:
    """Whether the rate on show is low, and has a cause to be named."""
    rate = record.forecast_rate if record.hit_rate is None else record.hit_rate
    return rate < _GOOD and miss_cause(record) != "none"


def _tones(record: RequestRecord) -> tuple[str, ...]:
    if (record.hit_rate or 0) >= _GOOD:
        return ("success",)
    return ("warning",) if missed(record) and miss_cause(record) not in ("first", "minimum") else ()


def sparkline(records: Sequence[RequestRecord], shown: int | None) -> list[Run]:
    """A dot stands for a request with no reported figure, and the request shown is in the primary colour."""
    return [
        run("·", "muted")
        if (rate := record.hit_rate) is None
        else run(_STEPS[round(rate * (len(_STEPS) - 1))], "key" if record.number == shown else "faint")
        for record in records
    ]


def spent(totals: Totals) -> list[Run]:
    """To the cent, and always as an estimate: sums mix charges with prices from a list."""
    if not totals.dollars:
        return []
    amount = "under $0.01" if totals.dollars < 0.01 else f"~${totals.dollars:,.2f}"
    return [run(f"cost {amount}{' or more' * bool(totals.unpriced)}", "muted")]


def whole_chat(totals: Totals) -> list[list[Run]]:
    rate = totals.hit_rate
    parts = [[run("chat ", "muted"), run(labels.percent(rate), "muted" if rate is None else tone(rate))]]
    if totals.unpriced == totals.requests:
        parts.append([run("cost unknown", "muted")])
    elif totals.dollars or totals.unpriced:
        rest = f", and unknown for {totals.unpriced:,}" if totals.unpriced else ""
        parts.append([run(f"~{labels.dollars(totals.dollars)}"), run(rest, "muted")])
    else:
        parts.append([run("free", "muted")])
    if totals.saved:
        verb = "saved" if totals.saved > 0 else "cache writes cost"
        parts.append([run(f"{verb} ~{labels.dollars(abs(totals.saved))}", "muted")])
    return parts
