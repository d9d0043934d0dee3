"""One side of a comparison: its transcript or what it was sent, what it has to say, and its figures."""

from textual.app import ComposeResult
from textual.containers import Vertical

from ctxchat.chat.host import Notice, Outcome, ReplyStreamed, StatusChanged, Update
from ctxchat.context import labels
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.message import Message
from ctxchat.lab.compare.side import Side, spent
from ctxchat.text import counted
from ctxchat.ui.bars import plain
from ctxchat.ui.inspector import figures
from ctxchat.ui.inspector.column import Inspector
from ctxchat.ui.inspector.static_rows import StaticRows, dotted, run, spread
from ctxchat.ui.notices import Notices
from ctxchat.ui.output import Output, is_short
from ctxchat.ui.transcript.lines import Line, Run, cells
from ctxchat.ui.transcript.scroller import Scroller
from ctxchat.ui.transcript.view import Transcript

_LEAST_SPARKS, _MOST_SPARKS = 4, 20


class Column(Vertical):
    DEFAULT_CSS = """
    Column {
        width: 1fr;
        & > #said {
            height: 1fr;
            border: round $border-blurred;
            border-subtitle-color: $text-accent;
            &:focus-within { border: round $primary; }
            & > Transcript { height: 1fr; }
        }
        & > Inspector { height: 1fr; }
        & > Inspector > #cache { display: none; }
        & > Output { padding-left: 1; background: $surface; border: round $border-blurred; }
        & > #name { text-style: bold; background: $boost; }
        & > #figures { height: 3; }
    }
    """

    def __init__(self, side: Side) -> None:
        super().__init__()
        self.side = side
        self.transcript, self.inspector = Transcript(), Inspector(side.session)
        self.notices, self.output = Notices(()), Output("", "")
        self._frame = Vertical(self.transcript, id="said")
        self._label = ""
        self._title = StaticRows(lambda width: [Line((run(self._label, "heading"),))], id="name")
        self._figures = StaticRows(self._draw_figures, id="figures")
        self.inspector.display = False

    def compose(self) -> ComposeResult:
        yield from (self._title, self._frame, self.inspector, self.output, self.notices, self._figures)

    def on_mount(self) -> None:
        self.transcript.load(self.side)
        self.side.listener = self._handle

    def on_unmount(self) -> None:
        self.side.listener = None

    def on_resize(self) -> None:
        self.output.fit_screen(self.size)

    @property
    def reading(self) -> Scroller:
        """What the page keys scroll."""
        if self.output.display:
            return self.output
        return self.inspector.sent.body if self.inspector.display else self.transcript

    def entitle(self, label: str) -> None:
        self._label = label
        self._title.refresh()

    def toggle(self) -> None:
        self.inspector.display, self._frame.display = self._frame.display, self.inspector.display

    def clear(self) -> None:
        """Take away what the last line left."""
        self.notices.clear()
        self.output.close()

    def rest(self) -> None:
        self._frame.border_subtitle = ""
        self._figures.refresh()

    def present(self, line: str, outcome: Outcome) -> None:
        text = (outcome.output or "").strip("\n")
        if not is_short(text, self.size.width * 2):
            self.output.open(line, text)
            self.output.fit_screen(self.size)
        elif text:
            self.notices.add(text, "output")
        if outcome.error:
            self.notices.add(outcome.error.message, "error")

    def _handle(self, update: Update) -> None:
        self.transcript.follow(update, self.side)
        if isinstance(update, Notice):
            self.notices.add(update.text, update.level)
        elif isinstance(update, StatusChanged):
            self._frame.border_subtitle = plain(update.text)
        elif isinstance(update, ReplyStreamed):
            return
        self.inspector.handle(update)
        self._figures.refresh()

    def on_inspector_shown(self, event: Inspector.Shown) -> None:
        self.transcript.set_lens(event.lens)

    def on_transcript_selected(self, event: Transcript.Selected) -> None:
        value = event.item.value if event.item else None
        self.inspector.show(value.request if isinstance(value, Message) else None)

    def on_transcript_opened(self, event: Transcript.Opened) -> None:
        if isinstance(event.item.value, Cut):
            self.inspector.open_cut(event.item.value.number)

    def _draw_figures(self, width: int) -> list[Line]:
        side, room = self.side, width - 6
        totals, last, verdicts = side.totals, side.last, side.verdicts
        kept = [run(f"kept {sum(verdicts)} of {len(verdicts)}", "strong")]
        marks = [run("✓", "success") if each else run("✗", "error") for each in verdicts]
        rules = (
            (kept, marks[-max(1, room - cells(kept) - 1) :])
            if marks
            else ([run("none checked", "muted")], [])
        )
        hit: list[Run] = [run("nothing sent yet", "muted")]
        if last:
            # The sides share a server's cache. A forecast knows only its own side's requests.
            latest = [*figures.hit(last, False), run(f" ({figures.forecast(last)} alone)", "muted")]
            hit = dotted(
                [latest, [run(f"all {labels.percent(totals.hit_rate)}")] if totals.rated_tokens else []], room
            )
        spare = min(room - cells(hit) - 1, _MOST_SPARKS)
        sparks = figures.sparkline(side.requests[-spare:], None) if spare >= _LEAST_SPARKS else []
        cost = [
            [run(spent(totals).removeprefix("cost "), "strong" if totals.requests else "muted")],
            [run(counted(side.cuts, "cut"), "muted")],
            [run(figures.size(last), "muted")] if last else [],
        ]
        rows = {"rules": rules, "cache": (hit, sparks), "cost": (dotted(cost, room), [])}
        return [
            spread([run(f"{name:<6}", "muted"), *left], right, width) for name, (left, right) in rows.items()
        ]
