"""A list of choices in aligned columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len, set_cell_size
from textual import events
from textual.message import Message

from ctxchat.text import one_line, printable
from ctxchat.ui.rows import Rows
from ctxchat.ui.transcript.lines import Line, Run

_GAP = "  "
_LONGEST_CELL = 240


@dataclass(frozen=True)
class Choice:
    key: str
    label: str
    detail: str = ""
    columns: tuple[str, ...] = ()  # short facts, aligned at the right edge
    current: bool = False  # marked as the one in use
    value: Any = None  # the caller's own; never shown
    action: str = ""  # in a result: the name of the extra key pressed, or "" for Enter
    typed: bool = False  # in a result: `key` is what was typed, not one of the rows


def _cell(text: str) -> str:
    return printable(one_line(text, _LONGEST_CELL))


def _fit(text: str, width: int) -> str:
    return (
        set_cell_size(text, width - 1) + "…"
        if cell_len(text) > width > 0
        else set_cell_size(text, max(width, 0))
    )


class ChoiceList(Rows, can_focus=False):
    """The keys stay with the input beside it, which moves its cursor with `step`."""

    DEFAULT_CSS = "ChoiceList { background: $surface; }"
    CURSOR_ROLE = "chosen"

    @dataclass
    class Clicked(Message):
        again: bool  # the row was already highlighted

    choices: Sequence[Choice] = ()

    @property
    def highlighted(self) -> Choice | None:
        return self.choices[self.cursor or 0] if self.choices else None

    def offer(self, choices: Sequence[Choice], index: int = 0, empty: str = "") -> None:
        self.choices = choices
        if not choices:
            self.show_note(Run(f" {empty}", ("muted",)))
            return
        # A row with no detail lets its label run on, so it need not widen the others.
        aligned = [choice for choice in choices if choice.detail] or choices
        self._label_width = max(cell_len(_cell(choice.label)) for choice in aligned)
        columns = zip_longest(*(choice.columns for choice in choices), fillvalue="")
        self._column_widths = [max(cell_len(_cell(fact)) for fact in column) for column in columns]
        self._has_current = any(choice.current for choice in choices)
        self.show(len(choices), self._draw_choice, fresh=True)
        self.put_cursor(index)

    def step(self, rows: int) -> None:
        """Move the highlight. A single step goes round from one end to the other."""
        if count := len(self.choices):
            index = (self.cursor or 0) + rows
            self.put_cursor(index % count if abs(rows) == 1 else max(0, min(index, count - 1)))

    def on_click(self, event: events.Click) -> None:
        event.stop().prevent_default()
        if self.choices and (found := self.row_at(event)):
            self.post_message(self.Clicked(found[0].place.position == self.cursor))
            self.put_cursor(found[0].place.position)

    def _draw_choice(self, index: int, width: int) -> list[Line]:
        choice = self.choices[index]
        lead = " ● " if choice.current else "   " if self._has_current else " "
        room, facts = width - len(lead), ""
        for at, size in enumerate(self._column_widths if choice.columns else ()):
            if len(_GAP) + size + cell_len(facts) > room - min(self._label_width, room // 2):
                break
            fact = _cell(choice.columns[at]) if at < len(choice.columns) else ""
            facts += _GAP + " " * (size - cell_len(fact)) + fact
        room -= cell_len(facts)
        label = min(self._label_width, max(room * 3 // 5, min(room, 24))) if choice.detail else room
        detail = _fit(_GAP + _cell(choice.detail) if room - label > 4 else "", room - label)
        return [
            Line(
                (Run(lead, ("key",)), Run(_fit(_cell(choice.label), label)), Run(detail + facts, ("muted",)))
            )
        ]
