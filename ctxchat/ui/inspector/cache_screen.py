"""The /cache screen: a row a request, read from the store as it comes into view."""

from collections.abc import Callable
from time import localtime, strftime
from typing import NamedTuple

from textual.app import ComposeResult

from ctxchat.chat import reports
from ctxchat.context import labels
from ctxchat.context.cache import CAUSES, miss_cause
from ctxchat.conversation.model import Usage
from ctxchat.conversation.request import RequestRecord
from ctxchat.text import counted
from ctxchat.ui.inspector import figures
from ctxchat.ui.inspector.dialog import InspectorDialog
from ctxchat.ui.inspector.diff import against_earlier
from ctxchat.ui.inspector.framing import PURPOSES
from ctxchat.ui.inspector.sent import SentPane
from ctxchat.ui.inspector.static_rows import StaticRows, dotted, run
from ctxchat.ui.modal import Keys, literal
from ctxchat.ui.pager import Pager
from ctxchat.ui.rows import Rows
from ctxchat.ui.transcript.lines import Line, Run, clip

_ABSENT = run("–", "muted")
_METER = 10


def _usage(record: RequestRecord) -> Usage:
    return Usage() if record.usage_implausible else record.usage


def _count(tokens: int | None) -> Run:
    return _ABSENT if tokens is None else run(f"{tokens:,}")


def _hit(record: RequestRecord) -> Run:
    rate = record.hit_rate
    return _ABSENT if rate is None else run(labels.percent(rate), figures.tone(rate), "strong")


def _meter(record: RequestRecord) -> Run:
    rate = record.hit_rate or 0.0
    return run(("━" * round(rate * _METER)).ljust(_METER), figures.tone(rate))


def _input(record: RequestRecord) -> Run:
    tokens = _usage(record).input_tokens
    return run(f"~{record.tokens:,}", "muted") if tokens is None else _count(tokens)


def _saved(record: RequestRecord) -> Run:
    if record.cost is None or record.cost.saved is None:
        return _ABSENT
    return run(f"~{labels.dollars(record.cost.saved)}", "success" if record.cost.saved > 0 else "muted")


class _Column(NamedTuple):
    name: str
    width: int
    cell: Callable[[RequestRecord], Run]
    from_width: int = 0  # a narrower screen leaves it to the lines under the table


_COLUMNS = (
    _Column("#", 5, lambda record: run(f"{record.number:,}", "muted")),
    _Column(
        "for",
        9,
        lambda record: run(PURPOSES[record.purpose], "muted" if record.purpose == "chat" else "label"),
    ),
    _Column("hit", 4, _hit),
    _Column("", _METER, _meter, 112),
    _Column("forecast", 8, lambda record: run(figures.forecast(record), "muted")),
    _Column("input", 8, _input, 96),
    _Column("read", 7, lambda record: _count(_usage(record).cached_tokens)),
    _Column("written", 8, lambda record: _count(_usage(record).cache_write_tokens)),
    _Column("cost", 10, lambda record: run(labels.cost(record.cost), *["muted"] * (not record.cost))),
    _Column("saved", 10, _saved, 86),
)


def _row(cell: Callable[[_Column], Run], cause: Run, width: int) -> Line:
    runs = []
    for column in _COLUMNS:
        if width >= column.from_width:
            each = cell(column)
            runs.append(each._replace(text=each.text.rjust(column.width) + " "))
    return Line(clip([*runs, run(" "), cause], width))


class CacheScreen(InspectorDialog):
    DEFAULT_CSS = """
    CacheScreen {
        #totals { height: 2; }
        Rows { height: 1fr; }
        #detail { height: 4; }
    }
    """

    def __init__(self, sent: SentPane) -> None:
        super().__init__("Cache", sent)
        self._totals = StaticRows(self._draw_totals, id="totals")
        self._rows = Rows(follows=True)
        self._detail = StaticRows(self._draw_detail, id="detail").add_class("below")

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self._totals
            yield StaticRows(
                lambda width: [
                    _row(lambda column: run(column.name, "heading"), run("miss", "heading"), width)
                ]
            )
            yield self._rows
            yield self._detail
            yield Keys([("enter", "diff, at the first change"), ("escape", "close")])

    def reload(self) -> None:
        self._rows.show(len(self.session.log.requests), self._draw_row)
        self.frame.styles.height = min(len(self.session.log.requests) + 12, 38)
        self.frame.border_subtitle = "~ estimated   – not reported"
        self._totals.refresh()
        self._detail.refresh()

    def _cause(self, record: RequestRecord) -> Run:
        cause = miss_cause(record)
        if record.ending == "failed":
            return run("✗ failed", "error")
        if record.truncated:
            return run("! truncated by the server", "error")
        role = "muted" if cause in ("none", "first", "minimum") else "warning"
        return run(reports.miss(self.session.log, record), role)

    def _draw_row(self, index: int, width: int) -> list[Line]:
        record = self.session.log.requests.record(index + 1)
        cause = self._cause(record)
        shown = run("") if cause.text == CAUSES["none"] else cause
        return [_row(lambda column: column.cell(record), shown, width)]

    def _draw_totals(self, width: int) -> list[Line]:
        totals = self.session.log.requests.totals()
        if not totals.requests:
            return [Line((run("No request has been answered yet.", "muted"),))]
        parts = [[run(counted(totals.requests, "request"), "strong")], *figures.whole_chat(totals)]
        if totals.rated_tokens:
            parts.append([run(f"{totals.cached_tokens:,} of {totals.rated_tokens:,} tokens cached", "muted")])
        return [Line(tuple(dotted(parts, width)))]

    def _draw_detail(self, width: int) -> list[Line]:
        if self._rows.cursor is None:
            return []
        record = self.session.log.requests.record(self._rows.cursor + 1)
        usage = _usage(record)
        when = strftime("%Y-%m-%d %H:%M:%S", localtime(record.time))
        about = [[run(f"Request {record.number:,}", "strong")], [run(record.model)], [run(when, "muted")]]
        counts = {"input": usage.input_tokens, "output": usage.output_tokens}
        facts = [[run(f"{name} ", "muted"), run(labels.reported(tokens))] for name, tokens in counts.items()]
        facts += [[run("saved ", "muted"), _saved(record)]] if record.cost else []
        return [
            Line(tuple(dotted(about, width))),
            Line(tuple(dotted(facts, width))),
            Line((self._cause(record),)),
        ]

    def on_rows_moved(self) -> None:
        self._detail.refresh()

    def on_rows_activated(self, event: Rows.Activated) -> None:
        self.app.push_screen(DiffScreen(self.sent, event.index + 1))


class DiffScreen(InspectorDialog):
    DEFAULT_CSS = "DiffScreen Pager { height: 1fr; padding-left: 1; }"
    AUTO_FOCUS = "Pager"
    BINDINGS = [
        ("left", "request(-1)", "Earlier request"),
        ("right", "request(1)", "Later request"),
    ]

    def __init__(self, sent: SentPane, number: int) -> None:
        super().__init__("Diff", sent)
        self._pager = Pager()
        self._number = number
        self._shown = 0

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self._pager
            yield Keys([("left", "earlier"), ("right", "later"), ("escape", "back")])

    def reload(self) -> None:
        requests = self.session.log.requests
        if self._shown != self._number and self._number <= len(requests):
            self._shown = number = self._number
            page, caption = against_earlier(requests, requests.record(number), requests.working_set(number))
            self.frame.border_title = literal(" ".join(filter(None, (f"Request {number:,}", caption))))
            self._pager.show(page.text, page.spans, page.at)

    def action_request(self, step: int) -> None:
        self._number = max(1, min(self._number + step, len(self.session.log.requests)))
        self.reload()
