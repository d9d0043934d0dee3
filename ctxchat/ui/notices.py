"""What the app says just above the input: notices, errors and short output, with their offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from textual.content import Content
from textual.geometry import Size

from ctxchat.chat.host import Offer
from ctxchat.text import printable
from ctxchat.ui.bars import Bar, acting, plain

Level = Literal["output", "info", "warning", "error"]
_LOOKS: dict[Level, tuple[str, str, str]] = {  # a glyph, its style, and the text's
    "output": ("›", "$text-primary", "$foreground"),
    "info": ("·", "$text-muted", "$text-muted"),
    "warning": ("!", "bold $text-warning", "$text-warning"),
    "error": ("✗", "bold $text-error", "$text-error"),
}
_MOST = 8
_LONGEST = 2000  # characters of one notice


@dataclass(frozen=True)
class Entry:
    text: str
    level: Level
    offers: tuple[Offer, ...]


class Notices(Bar):
    """They stay until the next line is typed, so that none has to be read against a clock."""

    ALLOW_SELECT = True

    def __init__(self, keys: Sequence[str]) -> None:
        super().__init__()
        self._keys = keys
        self.entries: list[Entry] = []
        self.display = False

    @property
    def offers(self) -> list[Offer]:
        """In the order of their keys: the newest notice's first."""
        return [offer for entry in reversed(self.entries) for offer in entry.offers]

    def add(self, text: str, level: Level = "info", offers: Sequence[Offer] = ()) -> None:
        entry = Entry(text, level, tuple(offers))
        most = max(1, min(_MOST, self.app.size.height // 3))
        self._hold([*(each for each in self.entries if each != entry), entry][-most:])

    def take(self, index: int) -> Offer | None:
        """An offer by its place. Its notice has then been answered, and goes."""
        owners = [entry for entry in reversed(self.entries) for _ in entry.offers]
        if index >= len(owners):
            return None
        offer = self.offers[index]
        self._hold([entry for entry in self.entries if entry is not owners[index]])
        return offer

    def clear(self) -> None:
        if self.entries:
            self._hold([])

    def _hold(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.display = bool(entries)
        self.refresh(layout=True)

    def _lines(self, width: int) -> list[Content]:
        """Every notice and offer. To fit in a third of the screen, the older texts are shortened first."""
        lines: list[Content] = []
        first, room = 0, max(1, self.app.size.height // 3)
        for older, entry in reversed(list(enumerate(self.entries))):
            lines[:0] = self._drawn(entry, first, max(4, width - 2), room - len(lines) - older)
            first += len(entry.offers)
        return lines

    def _drawn(self, entry: Entry, first: int, width: int, rows: int) -> list[Content]:
        glyph, mark, style = _LOOKS[entry.level]
        text = printable(entry.text[:_LONGEST].expandtabs(4))
        if text.startswith(("◆ ", "◇ ")):  # a rule brings its own sign
            glyph, mark, text = text[0], "$text-accent", text[2:]
        lines = [line.rstrip() for line in Content.styled(text, style).wrap(width)] or [Content()]
        if len(lines) > (rows := max(1, rows - bool(entry.offers))):
            lines[rows - 1 :] = [lines[rows - 1].truncate(width - 1) + Content.styled("…", style)]
        chips = [self._chip(index, offer, width) for index, offer in enumerate(entry.offers, first)]
        if chips and lines[-1] and Content("  ").join((lines[-1], *chips)).cell_length > width:
            lines.append(Content())  # offers are read together, so they move down together
        for chip in chips:
            longer = lines[-1] + "  " + chip if lines[-1] else chip
            lines[-1:] = [longer] if longer.cell_length <= width else [lines[-1], chip]
        return [Content.assemble("  " if at else (f"{glyph} ", mark), line) for at, line in enumerate(lines)]

    def _chip(self, index: int, offer: Offer, width: int) -> Content:
        key = f" {printable(self._keys[index])}" if index < len(self._keys) else ""
        chip = Content.assemble((key, "bold $text-primary"), " ", plain(offer.label, "$foreground"), " ")
        return acting(chip.truncate(width, ellipsis=True).stylize_before("on $panel"), f"offer({index})")

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.size.width))
