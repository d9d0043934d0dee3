"""The one searchable list, for commands, models, sessions, themes and the rest."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from ctxchat.errors import CtxchatError
from ctxchat.ui.choices import Choice, ChoiceList
from ctxchat.ui.composer.field import LineField
from ctxchat.ui.modal import Keys, Modal, literal

Choices = Sequence[Choice]
# Cells taken by the frame's sides; lines taken by its ends, the search box and the keys; and by a preview.
_SIDES, _CHROME, _PREVIEW = 6, 7, 9


def matching(choices: Choices, query: str) -> Choices:
    """Best first: the label itself, its start, words in it, words in the row, then its letters in order."""
    query = query.strip().casefold()
    if not query:
        return choices
    words = query.split()

    def rank(choice: Choice) -> int | None:
        label = choice.label.casefold()
        if query in (label, label.lstrip("/")):
            return 0
        if label.lstrip("/").startswith(query.lstrip("/")):
            return 1
        if all(word in label for word in words):
            return 2
        row = " ".join((label, choice.detail, *choice.columns)).casefold()
        if all(word in row for word in words):
            return 3
        letters = iter(label)
        return 4 if all(letter in letters for letter in "".join(words)) else None

    ranked = [(place, at) for at, choice in enumerate(choices) if (place := rank(choice)) is not None]
    return [choices[at] for _, at in sorted(ranked)]


class Picker(Modal[Choice]):
    """Rows come from `choices`, from `load` (once; filtered here) or from `search` (for each query).

    `last` are rows that stay below those loaded. `keys` are (key, name): the result's `action` is the name
    of the one pressed. With `accept_typed`, what was typed is offered as the last row.
    """

    DEFAULT_CSS = """
    Picker {
        LineField, LineField:focus { height: 2; border-bottom: solid $border-blurred; }
        ChoiceList { height: 1fr; }
        #error { color: $text-error; display: none; max-height: 4; }
        #preview {
            height: 9;
            max-height: 30vh;
            padding: 0 2;
            border-top: solid $border-blurred;
            scrollbar-size-vertical: 1;
            scrollbar-background: $surface;
        }
        &.-short LineField { height: 1; border: none; }
        &.-short #preview { display: none; }
    }
    """
    AUTO_FOCUS = "LineField"
    BINDINGS = [
        ("enter", "pick('')"),
        ("up,shift+tab", "step(-1)"),
        ("down,tab", "step(1)"),
        ("pageup", "page(-1)"),
        ("pagedown", "page(1)"),
    ]

    def __init__(
        self,
        title: str,
        choices: Choices = (),
        *,
        load: Callable[[], Awaitable[Choices]] | None = None,
        last: Choices = (),
        search: Callable[[str], Choices] | None = None,
        header: str | Content = "",
        initial: str | None = None,
        query: str = "",
        on_highlight: Callable[[Choice], object] | None = None,
        preview: Callable[[Choice], str | Content] | None = None,
        keys: Sequence[tuple[str, str]] = (),
        accept_typed: bool = False,
        placeholder: str = "Type to search",
        empty: str = "Nothing matches.",
        width: int = 104,
        rows: int = 18,
    ) -> None:
        super().__init__(title)
        self._all, self._load, self._search = [*choices, *last], load, search
        self._loaded_at = len(choices)
        self._header, self._initial, self._empty = header, initial, empty
        self._on_highlight, self._preview = on_highlight, preview
        self._keys, self._accept_typed = keys, accept_typed
        self._line = LineField(query, prompt="> ", placeholder=placeholder)
        self._list = ChoiceList()
        self._error = Static(id="error")
        self._shown = Static()
        self._query: str | None = None  # what the rows answer
        self._loading = load is not None
        self._waiting: str | None = None  # a pick made before its rows came
        self._announced: Choice | None = None
        self._width = width
        self._rows = rows if load or search else min(rows, max(3, len(choices) + accept_typed))

    def compose(self) -> ComposeResult:
        with self.frame:
            if self._header:
                yield Static(literal(self._header), classes="note")
            yield self._line
            yield self._error
            yield self._list
            if self._preview:
                yield VerticalScroll(self._shown, id="preview", can_focus=False)
            yield Keys([("enter", "choose"), *self._keys, ("escape", "close")])

    def on_mount(self) -> None:
        self.frame.styles.width = self._width
        self._update()
        if self._load:
            self.run_worker(self._fill(self._load))

    def on_resize(self, event: events.Resize) -> None:
        # The height is set once for a screen, so that the frame holds still while the rows are filtered.
        width = max(1, min(self._width, event.size.width) - _SIDES)
        header = len(literal(self._header).wrap(width)) + 1 if self._header else 0
        self.frame.styles.height = self._rows + header + _CHROME + (_PREVIEW if self._preview else 0)

    def on_key(self, event: events.Key) -> None:
        if action := dict(self._keys).get(event.key):
            event.stop()
            self.action_pick(action)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.finish(None)

    def on_text_area_changed(self, event: LineField.Changed) -> None:
        event.stop()
        self._update()

    def on_choice_list_clicked(self, event: ChoiceList.Clicked) -> None:
        event.stop()
        # Where a highlight shows something, the first click looks and the second chooses.
        looks = bool(self._preview or self._on_highlight or self._keys) and not event.again
        self._announce()
        if not looks:
            self.action_pick("")

    def action_step(self, rows: int) -> None:
        self._update()
        self._list.step(rows)
        self._announce()

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(2, self._list.size.height))

    def action_pick(self, action: str) -> None:
        self._update()
        choice = self._list.highlighted
        if self._loading and choice is None:
            self._waiting = action
        elif choice is not None and not (action and choice.typed):
            self.finish(replace(choice, action=action))

    async def _fill(self, load: Callable[[], Awaitable[Choices]]) -> None:
        try:
            self._all[self._loaded_at : self._loaded_at] = await load()
        except CtxchatError as error:
            self._complain(error.message)
        self._loading = False
        moved = self._list.highlighted if self._list.cursor else None
        self._show(matching(self._all, self._query or ""), moved.key if moved else None)

    def _update(self) -> None:
        query = self._line.text.strip()
        if query == self._query:
            return
        self._query, self._waiting = query, None
        rows: Choices = ()
        if self._search:
            self._complain("")
        try:
            rows = self._search(query) if self._search else matching(self._all, query)
        except CtxchatError as error:
            self._complain(error.message)
        self._show(rows)

    def _show(self, rows: Choices, keep: str | None = None) -> None:
        query = self._query or ""
        count = f"{len(rows):,} {'found' if query else 'listed'}" if query or len(rows) > self._rows else ""
        self.frame.border_subtitle = "loading…" if self._loading else count
        if self._accept_typed and query and all(row.key != query for row in rows):
            rows = [*rows, Choice(query, query, "use as typed", typed=True)]
        wanted = keep or (None if query else self._initial)
        index = next((at for at, row in enumerate(rows) if row.key == wanted), 0)
        self._list.offer(
            rows, index, "Loading…" if self._loading else "" if self._error.display else self._empty
        )
        self._announce()
        waiting, self._waiting = self._waiting, None
        if waiting is not None:
            self.action_pick(waiting)

    def _complain(self, message: str) -> None:
        self._error.update(literal(message))
        self._error.display = bool(message)

    def _announce(self) -> None:
        choice = self._list.highlighted
        if choice is not None and choice.typed:
            choice = None
        if choice == self._announced or self._finished:
            return
        if self._announced is not None and not (self._load or self._search):
            self._complain("")
        self._announced = choice
        try:
            if self._preview:
                self._shown.update(literal(self._preview(choice) if choice else ""))
            if self._on_highlight and choice:
                self._on_highlight(choice)
        except CtxchatError as error:
            self._shown.update("")
            self._complain(error.message)
