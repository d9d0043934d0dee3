"""The frame and the row of keys that every modal screen shares."""

from collections.abc import Iterable
from typing import TypeVar

from textual import events
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.style import Style
from textual.widgets import Static

from ctxchat.text import one_line, printable
from ctxchat.ui.bars import flowed

Result = TypeVar("Result")
_GAP = "   "
_KEY_NAMES = {"escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn"}
_KEY_NAMES |= {"up": "↑", "down": "↓", "left": "←", "right": "→"}


def literal(text: str | Content) -> Content:
    """Text shown as written. Content is the caller's own styling, and passes as it is."""
    return text if isinstance(text, Content) else Content(printable(text))


def key_name(key: str) -> str:
    if len(key) == 1:
        return key
    return "+".join(_KEY_NAMES.get(part, part.capitalize()) for part in key.split("+"))


class Keys(Static):
    """Keys and what they do. A click on one presses it."""

    ALLOW_SELECT = False

    def __init__(self, keys: Iterable[tuple[str, str]]) -> None:
        self._hints = [
            Content.assemble(
                (printable(key_name(key)), "bold $text-primary"), printable(f" {label}")
            ).stylize(Style.from_meta({"key": key}))
            for key, label in keys
        ]
        super().__init__(Content(_GAP).join(self._hints))

    def on_resize(self) -> None:
        """Break lines between hints, never between a key and its meaning."""
        self.update(Content("\n").join(flowed(self._hints, _GAP, self.size.width)))

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)


class Modal(ModalScreen[Result | None]):
    DEFAULT_CSS = """
    Modal {
        align: center middle;
        background: $background 70%;
        overflow: hidden;
        &:nocolor { background: transparent; }
        & > #frame {
            width: 76;
            max-width: 100%;
            height: auto;
            max-height: 100%;
            padding: 1 2 0 2;
            background: $surface;
            border: round $primary;
            border-title-color: $text-primary;
            border-title-style: bold;
            border-subtitle-color: $text-muted;
        }
        .note { color: $text-muted; margin-bottom: 1; max-height: 40vh; }
        Keys { dock: bottom; color: $text-muted; padding-top: 1; }
        &.-short > #frame { padding: 0 1; }
        &.-short .note { display: none; }
        &.-short Keys { padding: 0; max-height: 1; }
    }
    """
    VERTICAL_BREAKPOINTS = [(0, "-short"), (12, "-tall")]
    BINDINGS = [("escape", "cancel")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.frame = Vertical(id="frame")
        self.frame.border_title = literal(one_line(title, 200))
        self._finished = False

    def finish(self, result: Result | None) -> None:
        """Close once, however many keys are still on their way."""
        if not self._finished and self.is_active:
            self._finished = True
            self.dismiss(result)

    def action_cancel(self) -> None:
        self.finish(None)

    def interrupt(self) -> None:
        """Ctrl+C, with nothing selected."""
        self.action_cancel()
