"""The screen's one-line parts: the title above, and below it what is happening and which keys help."""

import time
from collections.abc import Iterable, Sequence

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.style import Style
from textual.timer import Timer
from textual.widget import Widget

from ctxchat.chat.session import SessionView
from ctxchat.text import counted, one_line, printable

_FLASH = 3.0  # seconds
_WORTH_COUNTING = 200  # tokens in a draft
_PROGRESS = 24  # cells
_BESIDE = 48  # cells that a bar, a hint and the draft's count need beside what is being waited for


def plain(text: str, style: str = "") -> Content:
    """Outside text on one line."""
    return Content.styled(printable(one_line(text, 400)), style)


def acting(content: Content, action: str) -> Content:
    """Content that runs one of the screen's actions when it is clicked in a Bar."""
    return content.stylize(Style.from_meta({"action": action}))


def hint(key: str, meaning: str, action: str = "") -> Content:
    """A key and what it does; nothing, for an action that has no key."""
    if not key:
        return Content()
    return acting(Content.assemble((printable(key), "$text-primary"), f" {meaning}"), action)


def flowed(pieces: Iterable[Content], gap: str, width: int) -> list[Content]:
    """Lines that break between the pieces, and never inside one."""
    lines: list[Content] = []
    for piece in pieces:
        if lines and lines[-1].cell_length + len(gap) + piece.cell_length <= width:
            lines[-1] += Content(gap) + piece
        else:
            lines.append(piece)
    return lines


def spread(left: Content, right: Content, width: int) -> Content:
    """One at each edge. The left gives way first."""
    right = right.truncate(max(1, width - min(left.cell_length + 2, width // 3)), ellipsis=True)
    left = left.truncate(max(1, width - right.cell_length - 2 * bool(right)), ellipsis=True)
    return left + " " * (width - left.cell_length - right.cell_length) + right


class Bar(Widget):
    DEFAULT_CSS = "Bar { height: 1; padding: 0 1; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            await self.screen.run_action(action)


class TallBar(Bar):
    """A bar that is as tall as its lines."""

    DEFAULT_CSS = "TallBar { height: auto; }"

    def lines(self, width: int) -> list[Content]:
        raise NotImplementedError

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines(width))

    def render(self) -> Content:
        return Content("\n").join(self.lines(self.size.width))


_WATCHED = {"record": "watched", "guard": "guarded"}


class TitleBar(Bar):
    def __init__(self) -> None:
        super().__init__()
        self._facts = ("", "", "", False)
        self._tab: int | None = None

    def show(self, session: SessionView) -> None:
        watched = session.setup.watched
        model = "" if watched and not session.log.length() else session.setup.model.name
        self._facts = (
            session.log.title or ("Waiting for the app" if watched else "New chat"),
            " · ".join(filter(None, (model, _WATCHED.get(watched)))),
            session.setup.think,
            session.profile.tiny and not watched,
        )
        self.refresh()

    def show_tab(self, tab: int | None) -> None:
        """Which of the two panes is in front, or None where both fit."""
        self._tab = tab
        self.refresh()

    def render(self) -> Content:
        title, model, think, tiny = self._facts
        width = self.size.width
        left = acting(plain(title, "bold"), "sessions")
        if self._tab is not None and width >= 40:
            tabs = (
                Content.styled(name, "bold reverse $text-primary")
                if index == self._tab
                else acting(Content.styled(name, "$text-muted"), "inspector")
                for index, name in enumerate((" Chat ", " Sent "))
            )
            left = Content.assemble(*tabs, "  ", left)
        right = plain(model if len(model) < width // 2 else "…" + model[-(width // 2) :], "$text-secondary")
        if think != "default":
            right += Content.styled(f" · thinking {think}", "$text-muted")
        if tiny:
            note = " · tiny: good for lessons, poor for answers" if width >= 120 else " · tiny"
            right += Content.styled(note, "$text-muted")
        return spread(left, acting(right, "model") if width >= 40 else Content(), width)


class Footer(Bar):
    """A flash comes before what is being waited for, and that before the hints."""

    DEFAULT_CSS = "Footer { color: $text-muted; }"

    def __init__(self) -> None:
        super().__init__()
        self._hints: Sequence[Content] = ()
        self._waiting: tuple[str, float | None] = ("", None)
        self._since = 0.0
        self._clock: Timer | None = None
        self._flash = ""
        self._fading: Timer | None = None
        self._tokens = 0

    def show_hints(self, hints: Sequence[Content]) -> None:
        self._hints = [each for each in hints if each]
        self.refresh()

    def show_tokens(self, tokens: int) -> None:
        self._tokens = tokens
        self.refresh()

    def wait_for(self, text: str, fraction: float | None = None) -> None:
        if text and not self._clock:
            self._since, self._clock = time.monotonic(), self.set_interval(1, self.refresh)
            self.flash()  # it spoke of something earlier
        elif self._clock and not text:
            self._clock.stop()
            self._clock = None
        self._waiting = (text, fraction)
        self.refresh()

    def flash(self, text: str = "") -> None:
        """Say something for a moment."""
        if self._fading:
            self._fading.stop()
        self._flash, self._fading = text, self.set_timer(_FLASH, self.flash) if text else None
        self.refresh()

    def render(self) -> Content:
        width = self.size.width
        counting = self._tokens >= _WORTH_COUNTING and (
            not self._waiting[0] or len(self._waiting[0]) + _BESIDE <= width
        )
        right = Content(f"~{counted(self._tokens, 'token')}" if counting else "")
        if self._flash:
            return spread(plain(self._flash, "$text-accent"), right, width)
        room = width - right.cell_length - 2
        # The first hint says how to stop waiting, so it keeps its place.
        kept = self._hints[0].cell_length + 3 if self._hints and room >= 40 else 0
        left = self._activity(room - kept)
        for each in self._hints:
            longer = left + "   " + each if left else each
            if longer.cell_length > room:
                break
            left = longer
        return spread(left, right, width)

    def _activity(self, room: int) -> Content:
        text, fraction = self._waiting
        if not text:
            return Content()
        seconds = round(time.monotonic() - self._since)
        tail = Content(f" · {seconds} s" if seconds >= 3 and not text.endswith(" s") else "")
        if fraction is not None:
            fraction, cells = max(0.0, min(fraction, 1.0)), min(_PROGRESS, room // 5)
            done = round(fraction * cells)
            bar = ("━" * done, "$text-primary"), ("─" * (cells - done), "$border-blurred")
            tail = Content.assemble("  ", *bar, f" {fraction:.0%}")
        words = _shortened(text, max(1, room - tail.cell_length - 2))
        return Content.assemble(("● ", "$text-accent"), words.stylize("$foreground"), tail)


def _shortened(text: str, width: int) -> Content:
    """The last sentence gives way last, because that is where a countdown is."""
    cause, stop, news = text.rpartition(". ")
    room = width - plain(news).cell_length - 1
    if not cause or room < 2:
        return plain(news).truncate(width, ellipsis=True)
    return Content.assemble(plain(cause + stop).truncate(room, ellipsis=True), " ", plain(news))
