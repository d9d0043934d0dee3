"""A cut's loss report: what it lost, and its summary beside the messages that it replaced."""

import asyncio

from textual.app import ComposeResult
from textual.containers import Horizontal

from ctxchat.chat.reports import LossReport, loss_report
from ctxchat.context import labels, tokens
from ctxchat.context.losses import MOST_LOSSES, Loss
from ctxchat.conversation.cut import Author, Entry, Summary
from ctxchat.errors import CtxchatError
from ctxchat.text import one_line
from ctxchat.ui.inspector.dialog import InspectorDialog
from ctxchat.ui.inspector.sent import SentPane
from ctxchat.ui.inspector.static_rows import StaticRows, run, section, spread
from ctxchat.ui.modal import Keys
from ctxchat.ui.pager import Page, Pager
from ctxchat.ui.rows import Rows
from ctxchat.ui.transcript.dividers import divider
from ctxchat.ui.transcript.lines import Line

_AUTHORS: dict[Author, str] = {
    "model": "Summary, by the model",
    "extract": "Extract, made in code",
    "user": "Summary, as you wrote it",
    "handoff": "Handoff note",
    "imported": "Summary, imported",
    "app": "The app's summary",
    "hidden": "Summary, encrypted",
}


class LossScreen(InspectorDialog):
    DEFAULT_CSS = """
    LossScreen {
        Rows { max-height: 35%; }
        Horizontal { height: 1fr; }
        Pager { width: 1fr; padding-left: 1; }
    }
    """
    BINDINGS = [
        ("r", "restore", "Restore"),
        ("m", "bring_back", "Bring its message back"),
        ("e", "edit", "Edit the summary"),
        ("u", "undo", "Undo the cut"),
        ("left", "cut(-1)", "Earlier cut"),
        ("right", "cut(1)", "Later cut"),
    ]

    def __init__(self, sent: SentPane, number: int) -> None:
        super().__init__(f"Cut {number}", sent)
        self._number = number
        self._report: LossReport | None = None
        self._trouble = ""
        self._heading = StaticRows(self._draw_heading)
        self._rows = Rows()
        self._summary, self._sources = Pager(classes="below"), Pager(classes="below")
        self._page = Page()
        self._starts: dict[int, int] = {}  # where each source message is on the page

    def compose(self) -> ComposeResult:
        keys = {"r": "restore", "m": "message back", "e": "edit summary", "u": "undo"}
        if self.session.log.next_number("cut") > 2:
            keys |= {"left": "earlier", "right": "later"}
        with self.frame:
            yield self._heading
            yield self._rows
            yield Horizontal(self._summary, self._sources)
            yield self.answer
            yield Keys([*keys.items(), ("escape", "close")])

    def reload(self) -> None:
        if self._report:
            self._fill(self._report)
        else:
            self.call_later(self._load)

    async def _load(self) -> None:
        await asyncio.to_thread(tokens.count, "table")  # so that the token table loads off the event loop
        self.frame.border_title = f"Cut {self._number}"
        try:
            self._report = report = loss_report(self.session.log, self._number)
        except CtxchatError as error:
            self._trouble = error.message
            self._heading.refresh()
            return
        self._page, self._starts = Page(), {}
        opening = self.session.state.head.opening
        opening = opening if opening and opening.whole else None
        for entry in report.sources:
            speaker = labels.SPEAKERS[entry.message.role]
            still = " · still sent" * bool(opening and opening.message == entry.number)
            self._page.line(f"{entry.number} {speaker}{still}", speaker)
            self._starts[entry.number] = self._page.length
            self._page.line(_text(entry)).line()
        self._sources.border_title = section("What it took out")
        self._rows.show(0, self._draw_loss, fresh=True)
        self._fill(report)
        self._find()

    def _fill(self, report: LossReport) -> None:
        self._rows.styles.height = len(report.losses) + 2
        if report.losses:
            self._rows.show(len(report.losses), self._draw_loss)
        else:
            none = run("No rule, date, number, name, path, address or identifier was lost.", "success")
            self._rows.show_note(none)
        summary = self._standing_summary() or report.cut.summary
        self._summary.display = summary is not None
        if summary:
            self._summary.border_title = section(_AUTHORS[summary.author])
            self._summary.show(summary.text)
        self._heading.styles.height = len(self._draw_heading(self.size.width))
        self._heading.refresh()

    def _standing_summary(self) -> Summary | None:
        """This cut's summary as it is sent now, which may be after an edit."""
        made = self._report and self._report.cut.summary
        standing = self.session.state.head.summaries
        return next((s for s in standing if made and (s.first, s.last) == (made.first, made.last)), None)

    def _draw_heading(self, width: int) -> list[Line]:
        if not self._report:
            return [Line((run(self._trouble, "error") if self._trouble else run("Reading…", "muted"),))]
        notes = [run("undone", "label")] if self._undone else []
        if not notes and len(self._report.losses) == MOST_LOSSES:
            notes = [run(f"the first {MOST_LOSSES} losses", "muted")]
        lines = [spread(divider(self._report.cut).label, notes, width)]
        if self._report.losses and self._report.cut.encrypted:
            lines.append(Line((run("The summary cannot be read, so it may still hold these.", "muted"),)))
        return lines

    @property
    def _undone(self) -> bool:
        older = (cut.number for _, cut in self.session.log.cuts(undone=True) if cut.number <= self._number)
        return next(older, None) == self._number

    def _is_back(self, loss: Loss) -> bool:
        state = self.session.state
        entry = state.entry(loss.message) if loss.message else None
        held = (*(note.text for note in state.notes), *(rule.text for rule in state.pinned))
        return bool(entry and not entry.stub) or any(loss.text in text for text in held)

    def _draw_loss(self, index: int, width: int) -> list[Line]:
        assert self._report
        loss = self._report.losses[index]
        item, sentence = one_line(loss.text, width), one_line(loss.sentence, width)
        back = self._is_back(loss)
        left = [
            run("✓ ", "success") if back else run("○ ", "error"),
            run(f"{loss.kind:<11}", "pinned" if loss.kind == "rule" else "muted"),
            run(f"{item:<16}  ", "strong"),
            run("" if item.strip(" .") == sentence.strip(" .") else sentence, "muted"),
        ]
        source = run(f"message {loss.message}" if loss.message else "a summary", "muted")
        return [spread(left, [run("restored", "success") if back else source], width)]

    @property
    def _loss(self) -> Loss | None:
        losses, cursor = self._report.losses if self._report else [], self._rows.cursor
        return losses[cursor] if losses and cursor is not None else None

    def _find(self) -> None:
        """Show the loss under the cursor where it was said."""
        page, loss, text = self._page, self._loss, self._page.text
        at = text.find(loss.text, self._starts[loss.message]) if loss and loss.message in self._starts else -1
        found = [(at, at + len(loss.text), "match")] if loss and at >= 0 else []
        self._sources.show(text, [*page.spans, *found], max(at, 0))

    def on_rows_moved(self) -> None:
        self.say("")
        self._find()

    def on_rows_activated(self) -> None:
        self.action_restore()

    def action_restore(self) -> None:
        if (loss := self._loss) and not self._is_back(loss):
            self.run_line(f"/restore {self._number} {(self._rows.cursor or 0) + 1}")

    def action_bring_back(self) -> None:
        sources = self._report.sources if self._report else []
        if message := self._loss.message if self._loss else sources[0].number if sources else None:
            self.run_line(f"/undrop {message}")

    def action_edit(self) -> None:
        if summary := self._standing_summary():
            self.run_line(f"/summary {self.session.state.head.summaries.index(summary) + 1}")
        else:
            self.say("No summary of this cut is being sent, so there is none to edit.", bad=True)

    def action_undo(self) -> None:
        last = next((each for each in self.session.log.cuts() if each[1].kind != "redact"), None)
        if self._undone:
            self.say("This cut has been undone.", bad=True)
        elif last and last[1].number == self._number:
            self.finish(None)
            self.run_line("/undo")
        elif last:
            self.say(
                f"Cuts are undone from the last back, and cut {last[1].number} came after this one.", bad=True
            )

    def action_cut(self, step: int) -> None:
        log = self.session.log
        numbers = range(self._number + step, log.next_number("cut") if step > 0 else 0, step)
        if number := next((each for each in numbers if log.find(each, "cut")), None):
            self._number, self._report = number, None
            self.reload()


def _text(entry: Entry) -> str:
    message = entry.message
    parts = [f"{each.name}:\n{each.text}" for each in message.documents]
    parts += [f"(image {each.name})" for each in message.images]
    parts += [message.text, *(f"→ {call.name}({call.arguments})" for call in message.calls)]
    return "\n".join(filter(None, parts))
