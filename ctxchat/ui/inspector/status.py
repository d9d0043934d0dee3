"""The cache panel, and the one line that stands in for the whole inspector on a narrow screen."""

from collections.abc import Callable

from textual import events

from ctxchat.chat import reports
from ctxchat.chat.host import RequestUpdated, SessionChanged, SessionSwitched, Update
from ctxchat.chat.session import SessionView
from ctxchat.context.cache import miss_cause
from ctxchat.conversation.request import RequestRecord
from ctxchat.text import counted
from ctxchat.ui.inspector import figures
from ctxchat.ui.inspector.request_view import RequestView
from ctxchat.ui.inspector.static_rows import Runs, StaticRows, dotted, run, section, spread
from ctxchat.ui.transcript.lines import Line, Run, cells

_SPARKS = 12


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
            return [Line((run("How much of a request the server reuses.", "muted"),))]
        hit, totals = figures.hit(record, shown.flying), requests.totals()
        if record.hit_rate is not None:
            hit.append(
                run(f": {'reused from earlier requests' if record.hit_rate else 'nothing reused'}", "muted")
            )
        elif not shown.flying:
            hit.append(run(f" ({figures.forecast(record)} expected)", "muted"))
        rated = totals.hit_rate is not None and totals.requests > 1
        whole = [[run(f"whole chat {totals.hit_rate:.0%}", "muted")] if rated else [], figures.spent(totals)]
        why = self._why(record) if figures.missed(record) else []
        if self.size.height < 2:
            return [Line(tuple(dotted([hit, why, *whole], width)))]
        recent = requests.recent(_SPARKS, before=record.number + _SPARKS // 2) if rated else []
        sparks = figures.sparkline(recent, None if shown.following else record.number)
        sparks = sparks if cells([*hit, *sparks]) < width else []
        return [spread(hit, sparks, width), Line(tuple(dotted([why, *whole], width)))]

    def _why(self, record: RequestRecord) -> Runs:
        cause = miss_cause(record)
        if cause == "minimum" and record.model == self._session.profile.name:
            return [
                run(f"under the cache minimum of {self._session.profile.cache.minimum:,} tokens", "muted")
            ]
        text = reports.miss(self._session.log, record)
        return [run(text, "muted")] if cause == "first" else [run(f"cause: {text}", "warning")]

    def action_open(self) -> None:
        self._open()

    async def on_click(self, event: events.Click) -> None:
        self._open()


class StatusLine(StaticRows):
    def __init__(self, session: SessionView) -> None:
        super().__init__(self._lines)
        self._session = session
        self._flying: RequestUpdated | None = None
        self.shows_cache = True

    def handle(self, update: Update) -> None:
        if isinstance(update, RequestUpdated) and update.record.purpose == "chat":
            self._flying = None if update.done else update
        elif isinstance(update, SessionSwitched):
            self._flying = None
        if isinstance(update, SessionChanged | RequestUpdated | SessionSwitched):
            self.refresh()

    def _lines(self, width: int) -> list[Line]:
        state, requests = self._session.state, self._session.log.requests
        pinned = len(state.pinned)
        broken = sum(state.record(rule.id).recent[-1:] == (False,) for rule in state.pinned)
        rules = [run("◆ ", "pinned"), run(counted(pinned, "rule"))] if pinned else [run("no rules", "muted")]
        rules += [run(f", {broken} broken", "error")] if broken else []
        number = requests.last_chat()
        if number is None:
            # A sub-agent or a helper may have been called before any message.
            sent = counted(len(requests), "side request") if len(requests) else "nothing sent yet"
            return [Line(tuple(dotted([[run(sent, "muted")], rules], width)))]
        record = self._flying.record if self._flying else requests.record(number)
        cache = [run("cache ", "muted"), *figures.hit(record, bool(self._flying))]
        parts = [
            [run("! truncated by the server", "error")] if record.truncated else self._seen(),
            rules,
            cache if self.shows_cache else [],
        ]
        tokens = [run(f"{figures.size(record)} tokens", "muted")]
        if cells([*dotted(parts, width), *tokens]) + 3 > width and not state.setup.watched:
            tokens = [run(f"~{record.tokens / record.budget:.0%} full", "muted")]
        return [Line(tuple(dotted([*parts, tokens, figures.spent(requests.totals())], width)))]

    def _seen(self) -> list[Run]:
        state = self._session.state
        turns = sum(entry.message.role == "user" for entry in state.entries)
        if turns == state.turns and not any(entry.stub for entry in state.entries):
            return [run("Model sees ", "muted"), run("it all")]
        messages = counted(len(state.entries), "message")
        return [run("Model sees ", "muted"), run("summary + " * bool(state.head.summaries) + messages)]
