"""The message input: sending, history and completion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult

from ctxchat.chat.host import Completion
from ctxchat.ui.choices import Choice, ChoiceList
from ctxchat.ui.composer.draft import TYPED_AT, Draft, unmarked
from ctxchat.ui.composer.folding import FoldingField
from ctxchat.ui.keys import bindings

_ROWS = 10
# Text that is set or recalled is there to be edited, so it is folded only where keys would lag.
EDITABLE_CHARACTERS = 10_000
_LINES = 8


class Menu(ChoiceList):
    """The completions, floating above the input."""

    DEFAULT_CSS = """
    Menu {
        position: absolute;
        overlay: screen;
        display: none;
        border: round $primary;
        border-subtitle-color: $text-muted;
    }
    """

    def __init__(self, accept: Callable[[], None]) -> None:
        super().__init__()
        self._accept = accept
        self.border_subtitle = "↑↓ choose · Tab accept · Esc close"

    def place(self, above: Region) -> None:
        height = min(len(self.choices) + 2, _ROWS + 2, above.y)
        self.styles.height = height
        self.styles.width = above.width
        self.styles.offset = (above.x, above.y - height)
        self.display = height > 2

    def on_choice_list_clicked(self, event: ChoiceList.Clicked) -> None:
        event.stop()
        self._accept()


class Composer(FoldingField):
    BINDINGS = [
        *bindings("input"),
        ("up", "up"),
        ("down", "down"),
        ("tab", "accept"),
        ("escape", "close"),
        ("ctrl+d", "delete_ahead"),
    ]

    @dataclass
    class Submitted(Message):
        draft: Draft

    def __init__(
        self,
        *,
        complete: Callable[[str], Sequence[Completion]] = lambda before: (),
        history: Callable[[], Sequence[Draft]] = tuple,
    ) -> None:
        """`complete` is given the text before the cursor. `history` returns earlier texts, newest first."""
        self._complete, self._recent = complete, history
        self._menu = Menu(self._clicked)
        self._offered: Sequence[Completion] = ()
        self._chosen = self._editing = self._borrowed = False
        self._walk: list[str] = []  # the draft, then history, with any edits made on the way
        self._step = 0
        super().__init__(prompt="> ", placeholder="Message, or / for commands")
        self.disable_messages(TextArea.SelectionChanged)

    @property
    def draft(self) -> Draft:
        """All that is in the input, with folded pastes expanded."""
        return Draft(self.unfold(self.text))

    @draft.setter
    def draft(self, draft: Draft) -> None:
        self._step = 0
        self.history.checkpoint()
        self.replace(self._editable(draft.marked), (0, 0), self.document.end, maintain_selection_offset=False)
        self.history.checkpoint()
        self.action_close()

    @property
    def menu_open(self) -> bool:
        return bool(self._offered)

    def restore(self, draft: Draft) -> None:
        """Put back a line that failed, above whatever has been typed since."""
        if not self.text.strip():
            self.draft = draft
        elif draft != self.draft:
            self.insert(self._editable(draft.marked) + "\n", (0, 0))
            self.action_close()

    def forget(self, keep: Draft) -> None:
        """Hold only this, with no earlier text for undo or ↓ to bring back."""
        self._walk, self._step = [], 0
        self._folded.clear()
        self._load(self._editable(keep.marked))

    def end_recall(self) -> None:
        """Go back to the draft that was waiting when ↑ was pressed."""
        if self._step:
            self._show_recalled(0)

    @property
    def borrowed(self) -> bool:
        return self._borrowed and bool(self._step)

    def borrow(self, draft: Draft) -> None:
        """Hold this until it is sent or `end_recall` is called. The draft then comes back."""
        self.end_recall()
        self._walk, self._borrowed = ["", draft.marked], True
        self._show_recalled(1)

    def type(self, character: str) -> None:
        self.put(TYPED_AT if character == "@" else character)

    async def on_key(self, event: events.Key) -> None:
        if event.character == "@" and event.is_printable:
            event.stop().prevent_default()
            self.type("@")

    def _editable(self, text: str) -> str:
        text = self.tidy(text)
        return self.fold(text) if len(text) > EDITABLE_CHARACTERS else text

    def _load(self, text: str) -> None:
        self.load_text(text)
        self.move_cursor(self.document.end)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("accept", "close"):
            return self.menu_open
        return action != "delete_ahead" or bool(self.text)

    def action_delete_ahead(self) -> None:
        self.action_delete_right()

    def action_newline(self) -> None:
        self.put("\n")

    def action_send(self) -> None:
        if self.menu_open and (self._chosen or self._partial_command()):
            self._take()
        else:
            self._send()

    def _send(self) -> None:
        sent = self.draft
        if not sent.text.strip():
            return
        # Sending a recalled message brings back the draft that was waiting.
        draft = self._walk[0] if self._step else ""
        self._walk, self._step = [], 0
        self.post_message(self.Submitted(sent))
        self._load(draft)
        if not draft:
            self._folded.clear()

    def action_up(self) -> None:
        if self.menu_open:
            self._choose(-1)
        elif not (self.navigator.is_first_wrapped_line(self.cursor_location) and self._recall(1)):
            self.action_cursor_up()

    def action_down(self) -> None:
        if self.menu_open:
            self._choose(1)
        elif not (self.navigator.is_last_wrapped_line(self.cursor_location) and self._recall(-1)):
            self.action_cursor_down()

    def _recall(self, back: int) -> bool:
        if self.borrowed:  # an arrow at the edge of a message must not throw its edits away
            return False
        if self._step == 0 and back > 0:
            self._walk, self._borrowed = ["", *_different(self._recent())], False
        if not 0 <= self._step + back < len(self._walk):
            return False
        self._show_recalled(self._step + back)
        return True

    def _show_recalled(self, step: int) -> None:
        self._walk[self._step], self._step = self.text, step
        self._load(self._editable(self._walk[step]) if step else self._walk[0])

    def edit(self, edit: Edit) -> EditResult:
        self._editing = True
        result = super().edit(edit)
        self._editing = False
        self._offer()
        return result

    def watch_selection(self) -> None:
        if not self._editing:
            self.action_close()

    def on_mount(self) -> None:
        self.screen.mount(self._menu)
        self._fit_screen()
        self.screen.screen_layout_refresh_signal.subscribe(self, lambda screen: self._fit_screen())

    def _fit_screen(self) -> None:
        self.styles.max_height = max(1, min(_LINES, self.app.size.height // 2)) + self.gutter.height
        self._place_menu()

    def on_blur(self) -> None:
        self.action_close()

    def on_unmount(self) -> None:
        self._menu.remove()

    def _before(self) -> str:
        return unmarked(self.get_text_range((0, 0), self.cursor_location))

    def _offer(self) -> None:
        row, column = self.cursor_location
        before = self._before()
        inside_word = self.document[row][column : column + 1].strip()
        offered = self._complete(before) if before and self.is_mounted and not inside_word else ()
        whole = [_applied(each, before).strip().casefold() == before.casefold() for each in offered]
        if not offered or (whole == [True] and not _is_command_name(before)):
            self.action_close()
            return
        self._offered, self._chosen = offered, False
        rows = [Choice(each.text, each.label, each.help) for each in offered]
        self._menu.offer(rows, whole.index(True) if any(whole) else 0)
        self._place_menu()

    def _place_menu(self) -> None:
        if self.menu_open:
            self._menu.place(self.region)

    def action_close(self) -> None:
        if self.menu_open:
            self._offered = ()
            self._menu.display = False

    def _choose(self, rows: int) -> None:
        self._chosen = True
        self._menu.step(rows)

    def _highlighted(self) -> Completion:
        return self._offered[self._menu.cursor or 0]

    def _partial_command(self) -> bool:
        """Whether all that is typed is the start of the highlighted command, and not a command itself."""
        typed = self.text.casefold()
        if not _is_command_name(typed):
            return False
        name = _applied(self._highlighted(), self.text).strip().casefold()
        return name != typed and name.startswith(typed)

    def action_accept(self) -> None:
        completion, before = self._highlighted(), self._before()
        text = Draft.typed(completion.text).marked
        if _is_command_name(_applied(completion, before)) and not completion.runs:
            text += " "
        kept = before[: completion.start]
        start = (kept.count("\n"), len(kept) - kept.rfind("\n") - 1)
        self.replace(self.tidy(text), start, self.cursor_location, maintain_selection_offset=False)

    def _clicked(self) -> None:
        if self.menu_open:
            self._chosen = True
            self._take()

    def _take(self) -> None:
        """Accept the highlighted completion, and send it if it is a command that needs nothing more."""
        # A bare slash says nothing of which command is meant.
        runs = self._highlighted().runs and self.cursor_at_end_of_text and (self._chosen or self.text != "/")
        self.action_accept()
        if runs:
            self._send()


def _different(drafts: Sequence[Draft]) -> list[str]:
    """The newest of each text, as the input holds it."""
    newest: dict[str, str] = {}
    for each in drafts:
        newest.setdefault(each.text, each.marked)
    return list(newest.values())


def _applied(completion: Completion, before: str) -> str:
    return before[: completion.start] + completion.text


def _is_command_name(text: str) -> bool:
    return text.startswith("/") and text.split() == [text]
