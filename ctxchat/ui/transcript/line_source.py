"""The lines of the transcript. Messages are read a page at a time, and the recent ones are cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from textual.cache import LRUCache

from ctxchat.conversation.events import Item
from ctxchat.conversation.message import Message
from ctxchat.ui.transcript.blocks import Splitter
from ctxchat.ui.transcript.dividers import divider
from ctxchat.ui.transcript.gutter import Gutter, Lens, MessageStatus
from ctxchat.ui.transcript.layout import Fold, Layout
from ctxchat.ui.transcript.lines import Line, emphasise, search_pattern, unwrapped
from ctxchat.ui.transcript.parts import Part, Space
from ctxchat.ui.transcript.viewport import LineSource

PAGE = 16
REMEMBERED = 256
# Part 0 of every item is the space above it.
FIRST = 1


class ItemSource(Protocol):
    """The items of one branch, by position."""

    def length(self) -> int: ...

    def items(self, start: int, stop: int) -> list[Item]: ...


@dataclass(frozen=True)
class Section:
    item: Item
    status: MessageStatus
    parts: Sequence[Part]
    folds: Sequence[Fold] = ()


class TranscriptLines(LineSource):
    def __init__(self, source: ItemSource | None = None, lens: Lens | None = None) -> None:
        self.count = source.length() if source else 0
        self.lens = lens
        self.gutter = Gutter()
        self.pattern = search_pattern("")
        self._source = source
        self._width = 0
        self._highest = self.count
        self._live: Item | None = None
        self._splitter = Splitter()
        self._chosen: dict[int, dict[str, bool]] = {}
        self._items: LRUCache[int, Item] = LRUCache(REMEMBERED)
        self._statuses: LRUCache[int, MessageStatus] = LRUCache(REMEMBERED)
        self._sections: LRUCache[int, Section] = LRUCache(REMEMBERED)
        self._lines: LRUCache[tuple[Part, int], Sequence[Line]] = LRUCache(REMEMBERED * 2)
        self._mean_height = 0.0

    def fit(self, width: int) -> bool:
        """Takes the width, and says whether the gutter changed. Reading a higher number can widen it."""
        before, self._width = self.gutter, width
        self.gutter = Gutter.fitting(width, self._highest)
        if self.gutter.stacked != before.stacked:
            self._sections.clear()
        return self.gutter != before

    def recount(self) -> None:
        self.count = self._source.length() if self._source else 0
        if self._live and self._live.position != self.count - 1:
            self._forget(self._live.position)
            self._live = None

    def replace(self, item: Item, live: bool) -> None:
        self.count = max(self.count, item.position + 1)
        if self._live and self._live.position != item.position:
            if live:
                self._forget(self._live.position)
        else:
            self._live = None
        self._sections.discard(item.position)
        if live:
            self._live = item
        else:
            self._forget(item.position)
            self._items[item.position] = item
        self._note(item)

    def set_lens(self, lens: Lens) -> None:
        self.lens = lens
        self._statuses.clear()
        self._sections.clear()

    def search(self, query: str) -> None:
        self.pattern = search_pattern(query)
        self._lines.clear()

    def fold(self, position: int, name: str, opened: bool) -> None:
        self._chosen.setdefault(position, {})[name] = opened
        self._sections.discard(position)

    def item(self, position: int) -> Item:
        if self._live and self._live.position == position:
            return self._live
        if position not in self._items and self._source:
            start = position - position % PAGE
            for item in self._source.items(start, min(start + PAGE, self.count)):
                if item.position not in self._items:
                    self._items[item.position] = item
                    self._note(item)
        return self._items[position]

    def section(self, position: int) -> Section:
        if (section := self._sections.get(position)) is None:
            section = self._sections[position] = self._lay_out(self.item(position))
            height = sum(1 + part.text.count("\n") + len(part.text) // 100 for part in section.parts)
            self._mean_height += (height - self._mean_height) / min(len(self._sections), self.count)
        return section

    def parts(self, position: int) -> Sequence[Part]:
        return self.section(position).parts

    def margin(self, position: int) -> int:
        return 1 + (self.gutter.width if isinstance(self.item(position).value, Message) else 0)

    def lines(self, position: int, part: int) -> Sequence[Line]:
        key = self.parts(position)[part], max(self._width - self.margin(position) - 1, 4)
        if (lines := self._lines.get(key)) is None:
            lines = key[0].draw(key[1])
            if self.pattern:
                lines = emphasise(lines, [m.span() for m in self.pattern.finditer(unwrapped(lines))], "match")
            self._lines[key] = lines
        return lines

    def guess_height(self) -> int:
        return round(self.count * self._mean_height)

    def _lay_out(self, item: Item) -> Section:
        if not isinstance(item.value, Message):
            part = divider(item.value)
            return Section(item, MessageStatus(), (Space(int(item.position > 0 and not part.quiet)), part))
        if (status := self._statuses.get(item.position)) is None:
            status = self._statuses[item.position] = self.lens(item) if self.lens else MessageStatus()
        live = self._splitter if item is self._live else None
        layout = Layout(item.value, status, self._chosen.get(item.position, {}), live)
        above = [Space(int(item.position > 0 and item.value.role != "tool"))]
        if self.gutter.stacked:
            above.append(Space(joint=""))
        return Section(item, status, (*above, *layout.parts), layout.folds)

    def _note(self, item: Item) -> None:
        if isinstance(item.value, Message):
            self._highest = max(self._highest, item.value.number)

    def _forget(self, position: int) -> None:
        for cache in (self._items, self._statuses, self._sections):
            cache.discard(position)
