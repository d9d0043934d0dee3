"""A transcript in a list, a lens in a dict, and an app that holds only the widget."""

from textual.app import App

from ctxchat.conversation.events import Item
from ctxchat.conversation.message import Message
from ctxchat.ui.transcript.gutter import MessageStatus
from ctxchat.ui.transcript.view import Transcript


class Listed:
    def __init__(self, *values):
        self.values = list(values)
        self.fetched = 0

    def length(self):
        return len(self.values)

    def item(self, position):
        return Item(position, position + 1, self.values[position])

    def items(self, start, stop):
        self.fetched += stop - start
        return [self.item(position) for position in range(start, stop)]


class Endless(Listed):
    """Makes its messages when asked."""

    def __init__(self, count):
        super().__init__()
        self.count = count

    def length(self):
        return self.count

    def item(self, position):
        role = "assistant" if position % 2 else "user"
        return Item(position, position + 1, Message(position + 1, role, f"Message {position + 1} here."))


class Fixed:
    def __init__(self, fates=None, rules=(), kept=(), alternatives=None):
        self.fates, self.rules, self.keeps, self.siblings = fates or {}, rules, kept, alternatives or {}
        self.asked = 0

    def __call__(self, item):
        self.asked += 1
        number = item.value.number
        rules = tuple(rule for rule in self.rules if rule.source == number)
        alternatives = self.siblings.get(item.position, (1, 1))
        return MessageStatus(self.fates.get(number, "sent"), rules, number in self.keeps, alternatives)


class Host(App):
    def __init__(self, source=None, lens=None, widget=None):
        super().__init__()
        self.view = widget or Transcript()
        self.source, self.lens = source, lens
        self.heard = []

    def compose(self):
        yield self.view

    def on_mount(self):
        if self.lens:
            self.view.set_lens(self.lens)
        if self.source:
            self.view.load(self.source)
        self.view.focus()

    def on_transcript_selected(self, event):
        self.heard.append(("selected", event.item and event.item.position))

    def on_transcript_opened(self, event):
        self.heard.append(("opened", event.item.position))

    def on_transcript_link_chosen(self, event):
        self.heard.append(("link", event.url))

    def strips(self):
        return self.view.render_lines(self.view.region.reset_offset)

    def rows(self):
        return [strip.text.rstrip() for strip in self.strips()]

    def shown(self):
        return "\n".join(self.rows())

    def find(self, words):
        """The cell at which some words start."""
        from rich.cells import cell_len

        y, row = next((y, row) for y, row in enumerate(self.rows()) if words in row)
        return cell_len(row[: row.index(words)]), y

    def style_of(self, words):
        return self.screen.get_style_at(*self.find(words))

    async def drag(self, pilot, start, stop):
        await pilot.mouse_down(offset=start)
        await pilot.hover(offset=stop)
        await pilot.mouse_up(offset=stop)
        return self.screen.get_selected_text()
