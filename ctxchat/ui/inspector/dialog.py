"""The frame that the inspector's screens share. They change things only by command, and then read again."""

from textual import events
from textual.widgets import Static

from ctxchat.chat.host import Outcome
from ctxchat.ui.inspector.sent import SentPane
from ctxchat.ui.modal import Modal, literal
from ctxchat.ui.runner import RunLine


class InspectorDialog(Modal[None]):
    DEFAULT_CSS = """
    InspectorDialog {
        & > #frame { width: 124; height: 38; padding: 0 1; }
        #answer { display: none; max-height: 3; padding: 0 1; color: $text-success; }
        #answer.-bad { color: $text-error; }
        #frame Keys { padding: 0 1; }
        .below { border-top: solid $border-blurred; border-title-color: $text-muted; }
        .below:focus { border-top: solid $primary; border-title-color: $text-primary; }
    }
    """
    AUTO_FOCUS = "Rows"

    def __init__(self, title: str, sent: SentPane) -> None:
        super().__init__(title)
        self.sent, self.session = sent, sent.session
        self.answer = Static(id="answer")

    def run_line(self, line: str) -> None:
        """A dialog's own messages go to the app, so this one starts from the pane that opened it."""
        self.sent.post_message(RunLine(line, self._answered))

    def _answered(self, outcome: Outcome) -> None:
        self.say(outcome.error.message if outcome.error else outcome.output or "", bad=bool(outcome.error))

    def say(self, text: str, *, bad: bool = False) -> None:
        if self.is_attached:
            self.answer.update(literal("✗ " * bad + text))
            self.answer.set_class(bad, "-bad").display = bool(text)

    def reload(self) -> None:
        """Read the chat again."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.sent.updated.subscribe(self, lambda _: self.reload())
        self.reload()

    def on_unmount(self) -> None:
        self.sent.updated.unsubscribe(self)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.finish(None)
