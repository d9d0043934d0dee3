"""The cache panel, and the one line that stands in for the whole inspector on a narrow screen."""

from collections.abc import Callable

from textual import events

from ctxchat.chat import reports
from ctxchat.chat.host import RequestUpdated, SessionChanged, SessionSwitched, Update
from ctxchat.chat.session import SessionView
from ctxchat.context import labels
from ctxchat.context.cache import miss_cause
from ctxchat.conversation.request import RequestRecord
from ctxchat.text import counted
from ctxchat.ui.inspector import figures
from ctxchat.ui.inspector.request_view import RequestView
from ctxchat.ui.inspector.static_rows import Runs, StaticRows, dotted, run, section, spread
from ctxchat.ui.transcript.lines import Line, cells

_SPARKS = 20


class CachePanel(StaticRows, can_focus=True):
    BINDINGS = [("enter", "open")]

    def __init__(self, session: SessionView, open: Callable[[], None]) -> None:
        super().__init__(self._lines, id="cache")
        self._session, self._open = session, open
        self._shown = RequestView()
        self.border_title = section("Cache")

    def update(self, shown: RequestView) -> None:
        self._shown = shown
        self.refresh()

    def _lines(self, width: int) -> list[Line]:
        requests, shown = self._session.log.requests, self._shown
        number = requests.last_chat() or len(requests)
        record = shown.record or (requests.record(number) if number else None)
        if record is None:
            return [Line((run("The hit rate appears with the first request.", "muted"),))]
        hit = figures.hit(record, shown.flying)
        if record.hit_rate is not None or not shown.flying:
            hit.append(run(f" (forecast {figures.forecast(record)})", "muted"))
        totals = requests.totals()
        whole = figures.whole_chat(totals) if totals.requests else []
        recent = requests.recent(_SPARKS, before=record.number + _SPARKS // 2)
        sparks = figures.sparkline(recent, None if shown.following else record.number)
        if self.size.height < 2:
            right = [*sparks[-8:], run("  "), *dotted(whole, width // 3)]
            under = self._why(record) if miss_cause(record) == "minimum" else []
            return [spread(dotted([hit, under], width - cells(right) - 1), right, width)]
        cost = [run(labels.cost(record.cost), "muted")] if record.cost and record.cost.dollars else []
        right = dotted(whole, width * 3 // 5)
        why = self._why(record)
        if cells([*why, *right]) >= width:
            right = dotted(whole[:2], width // 2)
        return [spread(dotted([hit, cost], width), sparks, width), spread(why, right, width)]

    def _why(self, record: RequestRecord) -> Runs:
        cause = miss_cause(record)
        if cause == "minimum" and record.model == self._session.profile.name:
            return [run(f"under the cache minimum of {self._session.profile.cache.minimum:,}", "warning")]
        if cause == "none" and record.hit_rate is not None:
            usage = record.usage
            return [run(f"{usage.cached_tokens:,} of {usage.input_tokens:,} tokens cached", "muted")]
        if cause == "none":
            return [run(f"~{record.forecast.cached_tokens:,} tokens should be cached", "muted")]
        text = reports.miss(self._session.log, record)
        return [run(text, "muted")] if cause == "first" else [run(f"miss: {text}", "warning")]

    def action_open(self) -> None:
        self._open()

    async def on_click(self, event: events.Click) -> None:
        self._open()


class StatusLine(StaticRows):
    def __init__(self, session: SessionView) -> None:
        super().__init__(self._lines)
        self._session = session
        self._flying: RequestUpdated | None = None

    def handle(self, update: Update) -> None:
        if isinstance(update, RequestUpdated) and update.record.purpose == "chat":
            self._flying = None if update.done else update
        elif isinstance(update, SessionSwitched):
            self._flying = None
        if isinstance(update, SessionChanged | RequestUpdated | SessionSwitched):
            self.refresh()

    def _lines(self, width: int) -> list[Line]:
        state, requests = self._session.state, self._session.log.requests
        pinned, suggested = len(state.pinned), len(state.active) - len(state.pinned)
        broken = sum(state.record(rule.id).recent[-1:] == (False,) for rule in state.pinned)
        rules = [run("◆ ", "pinned"), run(counted(pinned, "rule"))] if pinned else [run("no rules", "muted")]
        rules += [run(f" ◇{suggested}", "suggested")] if suggested else []
        rules += [run(f" ✗{broken}", "error")] if broken else []
        number = requests.last_chat()
        if number is None:
            # A sub-agent or a helper may have been called before any message.
            sent = counted(len(requests), "side request") if len(requests) else "nothing sent yet"
            return [Line(tuple(dotted([[run(sent, "muted")], rules], width)))]
        record = self._flying.record if self._flying else requests.record(number)
        tokens = [run(figures.size(record)), run(" tokens", "muted")]
        tokens += [run(" ! truncated", "error")] if record.truncated else []
        totals = requests.totals()
        whole = figures.whole_chat(totals) if totals.requests else []
        return [
            Line(tuple(dotted([tokens, rules, figures.hit(record, bool(self._flying)), *whole[:2]], width)))
        ]
