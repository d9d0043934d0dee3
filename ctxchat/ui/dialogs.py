"""Modal screens that ask for an answer, a line or a text."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from ctxchat.errors import CtxchatError
from ctxchat.ui.composer.field import Field, LineField, SecretField
from ctxchat.ui.editor import edit_externally
from ctxchat.ui.modal import Keys, Modal, literal


class Question(Modal[str]):
    """Options are (key, label). The result is the key pressed, `default` for Enter, or None for Esc."""

    DEFAULT_CSS = """
    Question {
        VerticalScroll {
            height: auto;
            scrollbar-size-vertical: 1;
            scrollbar-background: $surface;
        }
        #frame Keys { color: $foreground; }
    }
    """
    AUTO_FOCUS = "VerticalScroll"
    # A key this soon after the question appeared, or after other typing, was meant for something else.
    PAUSE = 0.4

    def __init__(
        self,
        title: str,
        body: str | Content,
        options: Sequence[tuple[str, str]],
        escape: str = "cancel",
        default: str = "",
    ) -> None:
        super().__init__(title)
        self._body, self._options, self._escape = body, dict(options), escape
        self._default = default or options[0][0]
        self._listens_from = float("inf")

    def compose(self) -> ComposeResult:
        with self.frame:
            yield VerticalScroll(Static(literal(self._body)))
            keys = [
                (key, label + " (Enter)" * (key == self._default)) for key, label in self._options.items()
            ]
            yield Keys([*keys, ("escape", self._escape)])

    def on_mount(self) -> None:
        self.screen_layout_refresh_signal.subscribe(self, lambda screen: self._fit_body())

    def _fit_body(self) -> None:
        """No line of what is being approved may lie behind the options."""
        room = self.size.height - self.frame.gutter.height - self.query_one(Keys).outer_size.height
        self.query_one(VerticalScroll).styles.max_height = max(1, min(room, self.size.height * 2 // 3))

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self._listen)

    def _listen(self) -> None:
        self._listens_from = events.Event().time + self.PAUSE

    def on_key(self, event: events.Key) -> None:
        pressed = (event.key, event.character, event.key.lower(), self._default * (event.key == "enter"))
        key = next((key for key in pressed if key in self._options), None)
        if key is not None:
            event.stop()
            if event.time >= self._listens_from:
                self.finish(key)
        elif event.is_printable or event.key == "backspace":
            self._listens_from = max(self._listens_from, event.time + self.PAUSE)


class Prompt(Modal[str]):
    """Asks for one line."""

    AUTO_FOCUS = "LineField"
    BINDINGS = [("enter", "accept")]

    def __init__(
        self,
        title: str,
        text: str = "",
        note: str | Content = "",
        placeholder: str = "",
        *,
        secret: bool = False,
    ) -> None:
        super().__init__(title)
        self._note = note
        self._line = (SecretField if secret else LineField)(text, prompt="> ", placeholder=placeholder)

    def compose(self) -> ComposeResult:
        with self.frame:
            if self._note:
                yield Static(literal(self._note), classes="note")
            yield self._line
            yield Keys([("enter", "accept"), ("escape", "cancel")])

    def action_accept(self) -> None:
        self.finish(self._line.text)


class _Page(Field):
    BINDINGS = [
        ("enter,shift+enter,ctrl+j,alt+enter", "newline"),
        ("up", "cursor_up"),
        ("down", "cursor_down"),
        ("pageup", "cursor_page_up"),
        ("pagedown", "cursor_page_down"),
        ("ctrl+c", "copy"),
    ]

    def action_newline(self) -> None:
        self.put("\n")


class TextEditor(Modal[str]):
    """Edits a text of any length. The result is None if it was cancelled."""

    DEFAULT_CSS = """
    TextEditor {
        & > #frame { width: 104; height: 32; }
        #frame #page { height: 1fr; padding: 0 1; background: $background; scrollbar-size-vertical: 1; }
    }
    """
    AUTO_FOCUS = "#page"
    BINDINGS = [
        ("ctrl+s", "save"),
        ("ctrl+g", "external"),
    ]

    def __init__(self, title: str, text: str, note: str | Content = "") -> None:
        super().__init__(title)
        self._note = note
        self._page = _Page(text, id="page")

    def compose(self) -> ComposeResult:
        with self.frame:
            if self._note:
                yield Static(literal(self._note), classes="note")
            yield self._page
            yield Keys([("ctrl+s", "save"), ("ctrl+g", "your own editor"), ("escape", "cancel")])

    def interrupt(self) -> None:
        """A Ctrl+C that was meant to copy must not throw the edits away."""

    def action_save(self) -> None:
        self.finish(self._page.text)

    def action_external(self) -> None:
        try:
            text = edit_externally(self.app, self._page.text)
        except CtxchatError as error:
            self.notify(literal(error.message).plain, severity="error", markup=False)
        else:
            self._page.replace(text, (0, 0), self._page.document.end, maintain_selection_offset=False)
