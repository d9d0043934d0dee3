"""The rows above the input: notices with their offers, and the lines and files that are waiting to go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from textual.content import Content

from ctxchat.chat.host import Offer
from ctxchat.text import printable
from ctxchat.ui.bars import TallBar, acting, flowed, plain, spread

Level = Literal["output", "info", "warning", "error"]
_LOOKS: dict[Level, tuple[str, str, str]] = {  # a glyph, its style, and the text's
    "output": ("›", "$text-primary", "$foreground"),
    "info": ("·", "$text-muted", "$text-muted"),
    "warning": ("!", "bold $text-warning", "$text-warning"),
    "error": ("✗", "bold $text-error", "$text-error"),
}
_MOST = 8
_LONGEST = 2000  # characters of one notice
_UNDO = 0  # the first of the offers' keys always undoes
_ROWS = 3  # of each kind


@dataclass(frozen=True)
class ShownNotice:
    text: str
    level: Level
    offers: tuple[Offer, ...]
    slots: tuple[int, ...]  # each offer's place among the keys, which it keeps while it is shown


class Notices(TallBar):
    """They stay until the next line is typed, so that none has to be read against a clock."""

    ALLOW_SELECT = True

    def __init__(self, keys: Sequence[str]) -> None:
        super().__init__()
        self._keys = keys
        self.entries: list[ShownNotice] = []
        self.display = False

    @property
    def _by_slot(self) -> dict[int, tuple[ShownNotice, Offer]]:
        """Of several things to undo, the newest is on offer. Taking it uncovers the one before."""
        return {
            slot: (entry, offer)
            for entry in self.entries
            for slot, offer in zip(entry.slots, entry.offers, strict=True)
        }

    @property
    def offers(self) -> list[Offer]:
        return [offer for _, (_, offer) in sorted(self._by_slot.items())]

    def slot(self, offer: Offer) -> int:
        return next(slot for slot, (_, each) in self._by_slot.items() if each == offer)

    def add(self, text: str, level: Level = "info", offers: Sequence[Offer] = ()) -> None:
        entry = ShownNotice(text, level, tuple(offers), ())
        same = next((each for each in self.entries if replace(each, slots=()) == entry), None)
        older = [each for each in self.entries if each is not same]
        taken = {slot for each in older for slot in each.slots}
        free = (slot for slot in count(_UNDO + 1) if slot not in taken)
        entry = same or replace(entry, slots=tuple(_UNDO if each.undoes else next(free) for each in offers))
        most = max(1, min(_MOST, self.app.size.height // 3))
        self._hold([*older, entry][-most:])

    def take(self, slot: int) -> Offer | None:
        """The offer on one of the keys. Any notice that made it has then been answered, and goes."""
        if slot not in self._by_slot:
            return None
        _, offer = self._by_slot[slot]
        self._hold([entry for entry in self.entries if all(o.command != offer.command for o in entry.offers)])
        return offer

    def clear(self) -> None:
        if self.entries:
            self._hold([])

    def _hold(self, entries: list[ShownNotice]) -> None:
        self.entries = entries
        self.display = bool(entries)
        self.refresh(layout=True)

    def lines(self, width: int) -> list[Content]:
        """Every notice and offer. To fit in a third of the screen, the older texts are shortened first."""
        lines: list[Content] = []
        room = max(1, self.app.size.height // 3)
        for older, entry in reversed(list(enumerate(self.entries))):
            lines[:0] = self._drawn(entry, max(4, width - 2), room - len(lines) - older)
        return lines

    def _drawn(self, entry: ShownNotice, width: int, rows: int) -> list[Content]:
        glyph, mark, style = _LOOKS[entry.level]
        text = printable(entry.text[:_LONGEST].expandtabs(4))
        if text.startswith(("◆ ", "◇ ")):  # a rule brings its own sign
            glyph, mark, text = text[0], "$text-accent", text[2:]
        lines = [line.rstrip() for line in Content.styled(text, style).wrap(width)] or [Content()]
        if len(lines) > (rows := max(1, rows - bool(entry.offers))):
            lines[rows - 1 :] = [lines[rows - 1].truncate(width - 1) + Content.styled("…", style)]
        owners = self._by_slot
        chips = [self._chip(slot, owners[slot][1], width) for slot in entry.slots if owners[slot][0] is entry]
        # Offers are read together, so they go on the text's last line only if all of them fit there.
        last = (
            [lines.pop()]
            if not lines[-1] or Content("  ").join((lines[-1], *chips)).cell_length <= width
            else []
        )
        lines += flowed(filter(None, (*last, *chips)), "  ", width) or last
        return [Content.assemble("  " if at else (f"{glyph} ", mark), line) for at, line in enumerate(lines)]

    def _chip(self, index: int, offer: Offer, width: int) -> Content:
        key = f" {printable(self._keys[index])}" if index < len(self._keys) else ""
        chip = Content.assemble((key, "bold $text-primary"), " ", plain(offer.label, "$foreground"), " ")
        return acting(chip.truncate(width, ellipsis=True).stylize_before("on $panel"), f"offer({index})")


class PendingBar(TallBar):
    def __init__(self, take_back: Content) -> None:
        super().__init__()
        self._take_back = take_back
        self._queued: Sequence[str] = ()
        self._files: Sequence[tuple[str, int | str]] = ()
        self.display = False

    def show_queue(self, lines: Sequence[str]) -> None:
        if lines != self._queued:
            self._queued = lines
            self._update()

    def show_files(self, files: Sequence[tuple[str, int | str]]) -> None:
        """Each is a name, with its tokens or with why it cannot be read."""
        if files != self._files:
            self._files = files
            self._update()

    def _update(self) -> None:
        self.display = bool(self._queued or self._files)
        self.refresh(layout=True)

    def lines(self, width: int) -> list[Content]:
        queued = [Content.assemble("↳ queued  ", plain(line, "$foreground")) for line in self._queued[:_ROWS]]
        if len(self._queued) > _ROWS:
            queued[-1] = Content(f"↳ and {len(self._queued) - _ROWS + 1:,} more")
        if queued and width >= 60:
            queued[0] = spread(queued[0], self._take_back, width)
        files = [
            Content.assemble("+ ", plain(name, "$text-primary"), f"  ~{cost:,} tokens")
            if isinstance(cost, int)
            else plain(f"✗ {cost}", "$text-error")
            for name, cost in self._files[:_ROWS]
        ]
        if len(self._files) > _ROWS:
            rest = self._files[_ROWS - 1 :]
            tokens = sum(cost for _, cost in rest if isinstance(cost, int))
            files[-1] = Content(f"+ and {len(rest):,} more files  ~{tokens:,} tokens")
        return [line.truncate(width, ellipsis=True) for line in (*queued, *files)]
