"""A field that folds long text into chips, which move and delete as one character does."""

import re

from rich.text import Text
from textual.widgets.text_area import Edit, EditResult, Location, Selection

from ctxchat.text import counted
from ctxchat.ui.composer.draft import foreign, unmarked
from ctxchat.ui.composer.field import Field

PASTE_LINES = 20
PASTE_CHARACTERS = 2_000
# A chip is spelt with no-break spaces, so that typing its words does not make one.
_SPACE = "\u00a0"
_CHIP = re.compile(rf"\[pasted{_SPACE}[^\[\]\n]{{1,40}}\]")


class FoldingField(Field):
    DEFAULT_CSS = "FoldingField > .field--chip { color: $text-primary; background: $panel; }"
    COMPONENT_CLASSES = {"field--chip"}

    def __init__(self, *, prompt: str, placeholder: str) -> None:
        self._folded: dict[str, str] = {}
        super().__init__(prompt=prompt, placeholder=placeholder)

    def fold(self, text: str) -> str:
        """A chip that stands for this text."""
        lines = text.count("\n") + (not text.endswith("\n"))
        size = counted(lines, "line") if lines > 1 else counted(len(text), "character")
        chip, copy = f"[pasted {size}]".replace(" ", _SPACE), 1
        while self._folded.setdefault(chip, text) != text:
            copy += 1
            chip = f"[pasted {size} #{copy}]".replace(" ", _SPACE)
        return chip

    def unfold(self, text: str) -> str:
        return _CHIP.sub(lambda chip: self._folded.get(chip[0], chip[0]), text) if self._folded else text

    def paste(self, text: str) -> None:
        text = foreign(self.tidy(text))
        long = len(text) > PASTE_CHARACTERS or text.count("\n") > PASTE_LINES
        self.put(self.fold(text) if long else text)

    @property
    def selected_text(self) -> str:
        return unmarked(self.unfold(super().selected_text))

    def action_cut(self) -> None:
        if self.selected_text:
            self.app.copy_to_clipboard(self.selected_text)
            self.put("")

    def _chips(self, row: int) -> list[tuple[int, int]]:
        if not self._folded or row >= self.document.line_count:
            return []
        return [chip.span() for chip in _CHIP.finditer(self.document[row]) if chip[0] in self._folded]

    def _outside(self, location: Location, forwards: bool) -> Location:
        row, column = location
        for start, end in self._chips(row):
            if start < column < end:
                return row, end if forwards else start
        return location

    def validate_selection(self, selection: Selection) -> Selection:
        if not self._folded:
            return selection
        end = self._outside(selection.end, selection.end > self.selection.end)
        return Selection(end if selection.is_empty else self._outside(selection.start, False), end)

    def edit(self, edit: Edit) -> EditResult:
        if edit.top != edit.bottom:
            edit.from_location, edit.to_location = (
                self._outside(edit.top, False),
                self._outside(edit.bottom, True),
            )
        return super().edit(edit)

    def shown(self, line: str) -> str:
        return unmarked(line)

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        for start, end in self._chips(line_index):
            line.plain = line.plain.replace(_SPACE, " ")
            line.stylize(self.get_component_rich_style("field--chip"), start, end)
        return line
