"""The transcript beside the inspector: how they share the width, and how each follows the other."""

from dataclasses import dataclass

from textual import events
from textual import message as posted
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from ctxchat.chat.host import SessionChanged, SessionSwitched, Update
from ctxchat.chat.session import SessionView
from ctxchat.conversation.events import Item
from ctxchat.conversation.message import Message
from ctxchat.ui.inspector.column import Inspector
from ctxchat.ui.inspector.sent import SentPane
from ctxchat.ui.keys import bindings
from ctxchat.ui.transcript.view import Transcript

NARROW = 100  # columns; under this the inspector is a tab
_USUAL_SHARE, _LEAST, _MOST = 36, 25, 75  # per cent
_USUAL_LEAST = 46  # columns


class Grip(Widget):
    """The column between the panes, which is dragged."""

    ALLOW_SELECT = False

    @dataclass
    class Dragged(posted.Message):
        share: int  # of the width, in per cent, that is to its right

    class Released(posted.Message):
        """The drag has ended."""

    def render(self) -> Content:
        return Content("\n" * (self.size.height // 2) + "⋮")

    def on_mouse_down(self) -> None:
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self.post_message(self.Dragged(round(100 * (1 - (event.screen_x + 1) / self.app.size.width))))

    def on_mouse_up(self) -> None:
        self.release_mouse()
        self.post_message(self.Released())


class ChatTranscript(Transcript):
    """A transcript with the keys that act on its selected message."""

    BINDINGS = bindings("message")


class Panes(Horizontal):
    def __init__(self, session: SessionView) -> None:
        super().__init__()
        self._session = session
        self.transcript = ChatTranscript()
        self.inspector = Inspector(session)
        self._welcome = Static(id="welcome")
        self._frame = Vertical(self.transcript, self._welcome, id="transcript")
        self._frame.border_title = "Transcript: all that was said"
        self._grip = Grip()
        share = session.config["inspector_width"]
        self.share: int = share or _USUAL_SHARE
        self.narrow = False
        self.welcomes = True  # A lesson has its own first words.
        self.beside = True  # the inspector shows on a wide screen
        self._in_front = False  # and on a narrow one
        self._old_reply: int | None = None  # the old reply whose request is shown

    def compose(self) -> ComposeResult:
        yield self._frame
        yield self._grip
        yield self.inspector

    def on_mount(self) -> None:
        self.transcript.load(self._session.log)
        self._greet()

    # Sharing the width

    @property
    def inspecting(self) -> bool:
        return self._in_front if self.narrow else self.beside

    def fit_screen(self, width: int) -> None:
        self.narrow = width < NARROW
        self._arrange()

    def toggle(self) -> None:
        if self.narrow:
            self._in_front = not self._in_front
        else:
            self.beside = not self.beside
        self._arrange()

    def resize(self, share: int) -> None:
        self.share, self.beside = max(_LEAST, min(share, _MOST)), True
        self._arrange()

    def on_grip_dragged(self, event: Grip.Dragged) -> None:
        self.resize(event.share)

    def _arrange(self) -> None:
        self.inspector.display = self.inspecting
        self.inspector.styles.width = "100%" if self.narrow else f"{max(_LEAST, min(self.share, _MOST))}%"
        self.inspector.styles.min_width = (
            _USUAL_LEAST if self.share == _USUAL_SHARE and not self.narrow else 0
        )
        self._grip.display = self.inspecting and not self.narrow
        self._frame.display = not (self.narrow and self._in_front)
        self._greet()

    # Following the chat

    def handle(self, update: Update) -> None:
        self.transcript.follow(update, self._session.log)
        if isinstance(update, SessionSwitched):
            self._old_reply = None
        if isinstance(update, SessionChanged | SessionSwitched):
            self._greet()
        self.inspector.handle(update)

    def _greet(self) -> None:
        empty = not self._session.log.length()
        self.transcript.display, self._welcome.display = not empty, empty
        if empty and self._session.setup.watched:
            self._welcome.update("The app's chat will appear here, with all that it sends its model.")
        elif empty and self.welcomes:
            self._welcome.update(welcome(self.narrow, self._session.profile.tiny))

    # Each pane following the other

    @property
    def selected(self) -> Message | None:
        item = self.transcript.selected
        return item.value if item and isinstance(item.value, Message) else None

    def reveal(self, position: int) -> None:
        """Select an item, in view and with the keys on it."""
        if self.narrow and self._in_front:
            self.toggle()
        self.screen.set_focus(self.transcript)
        self.transcript.select(position)

    def on_transcript_selected(self, event: Transcript.Selected) -> None:
        item = event.item
        message = item.value if item and isinstance(item.value, Message) else None
        self.transcript.mark(None)
        if item is None:
            self._show_request_of(None)
        elif message and message.role == "assistant":
            self._show_request_of(message)
        elif message and self._old_reply and message.number > self._old_reply:
            self._show_request_of(self._reply_after(item))  # the first request that held it
        self.inspector.mark(message.number if message else None)

    def _reply_after(self, item: Item) -> Message | None:
        following = (each.value for each in self._session.log.items(item.position + 1, item.position + 8))
        return next((each for each in following if isinstance(each, Message) and each.request), None)

    def _show_request_of(self, reply: Message | None) -> None:
        old = reply if reply and reply.request and reply.number != self._session.state.latest else None
        self._old_reply = old.number if old else None
        self.inspector.show(old.request if old else None)

    def on_inspector_shown(self, event: Inspector.Shown) -> None:
        self.transcript.set_lens(event.lens)

    def on_sent_pane_chosen(self, event: SentPane.Chosen) -> None:
        self.transcript.mark(event.message)
        if item := self._session.log.find(event.message):
            self.transcript.reveal(item.position)


def welcome(narrow: bool, tiny: bool) -> Content:
    rows = (
        ("Transcript", "all that was said, and what became of it"),
        ("Sent", f"{'the other tab' if narrow else 'on the right'}: exactly what the model is given"),
        ("Try", "“From now on, no emoji”, chat a while, /compact"),
    )
    lines = (Content.assemble((f"{head:<11}", "bold $text-primary"), f" {rest}") for head, rest in rows)
    text = Content("\n").join(lines)
    if tiny:
        note = "The built-in model is tiny: good for lessons, and\npoor for answers. /model chooses another."
        text += Content.styled(f"\n\n{note}", "$text-muted")
    return text.highlight_regex(r"/\w+", style="$text-accent")
