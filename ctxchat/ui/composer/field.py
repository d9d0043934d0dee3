"""The text box under every input: keys act in the order typed, and its text cannot drive the terminal."""

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Offset
from textual.strip import Strip
from textual.widgets import TextArea

from ctxchat.text import printable, storable, unix_lines

_LEFT_TO_OTHERS = {"up", "down", "pageup", "pagedown", "f6", "f7", "ctrl+c", "ctrl+d"}


class Field(TextArea, inherit_bindings=False):
    DEFAULT_CSS = """
    Field, Field:focus {
        height: auto;
        border: none;
        padding: 0;
        background: transparent;
        scrollbar-size-vertical: 0;
    }
    Field > .field--prompt { color: $text-muted; }
    Field:focus > .field--prompt { color: $text-primary; text-style: bold; }
    Field > .text-area--placeholder { color: $text-muted; }
    """
    COMPONENT_CLASSES = {"field--prompt"}
    BINDINGS = [
        *(each for each in Binding.make_bindings(TextArea.BINDINGS) if each.key not in _LEFT_TO_OTHERS),
        ("shift+backspace", "delete_left"),
    ]

    def __init__(self, text: str = "", *, prompt: str = "", placeholder: str = "", id: str | None = None):
        self._prompt = prompt
        hint = Content(printable(placeholder))
        super().__init__(self.tidy(text), placeholder=hint, highlight_cursor_line=False, id=id)
        self.set_reactive(TextArea.cursor_blink, False)
        self.set_reactive(TextArea.match_cursor_bracket, False)

    def tidy(self, text: str) -> str:
        """Outside text as this field holds it."""
        return unix_lines(storable(text))

    def put(self, text: str) -> None:
        """Insert text as if typed."""
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def paste(self, text: str) -> None:
        self.put(self.tidy(text))

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_paste(self, event: events.Paste) -> None:
        event.stop().prevent_default()
        self.history.checkpoint()
        self.paste(event.text)
        self.history.checkpoint()

    def action_paste(self) -> None:
        self.paste(self.app.clipboard)

    async def on_key(self, event: events.Key) -> None:
        # Textual inserts a letter at once but runs a binding only when its key has bubbled up to the app,
        # so in fast typing letters would overtake Enter and Backspace.
        if event.is_printable:
            return
        event.prevent_default()
        active = self.screen.active_bindings.get(event.key)
        if active and (active.node is self or active.node.is_modal):
            event.stop()
            await self.app.run_action(active.binding.action, active.node)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        # Halfway through an undo the cursor is on a line that has gone, and Textual would raise.
        if self.cursor_location[0] >= self.document.line_count:
            return Offset()
        return super().scroll_cursor_visible(center, animate)

    @property
    def gutter_width(self) -> int:
        return len(self._prompt)

    def shown(self, line: str) -> str:
        """A line as it is drawn, character for character."""
        return line

    def get_line(self, line_index: int) -> Text:
        return Text(printable(self.shown(self.document.get_line(line_index))), end="", no_wrap=True)

    def render_line(self, y: int) -> Strip:
        prompt = self._prompt if y + self.scroll_offset.y == 0 else " " * self.gutter_width
        gutter = Strip([Segment(prompt, self.get_component_rich_style("field--prompt"))])
        line = Strip.join([gutter, super().render_line(y)])
        return line.adjust_cell_length(self.size.width, self.rich_style)


class LineField(Field):
    """A field of one line."""

    DEFAULT_CSS = "LineField { max-height: 3; }"

    def tidy(self, text: str) -> str:
        return " ".join(storable(text).splitlines())


class SecretField(LineField):
    def shown(self, line: str) -> str:
        return "•" * len(line)
