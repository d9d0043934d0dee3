"""The widget under the transcript and the pager: it scrolls, paints and selects any number of lines."""

from collections.abc import Sequence
from typing import Any

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.scrollbar import ScrollTo
from textual.selection import Selection
from textual.strip import Strip

from ctxchat.ui.transcript.lines import Run, cells, restyle, steady
from ctxchat.ui.transcript.roles import ROLES
from ctxchat.ui.transcript.selection import SelectedRange, extent, with_offsets
from ctxchat.ui.transcript.viewport import LineSource, Place, Row, Viewport

RowRuns = tuple[Run, ...]


class Scroller(ScrollView, can_focus=True, inherit_bindings=False):
    """The viewport is the truth. `scroll_y` and `virtual_size` are guesses, kept for the scrollbar."""

    DEFAULT_CSS = """
    Scroller {
        color: $foreground;
        overflow: hidden scroll;
        scrollbar-size-vertical: 1;
        scrollbar-background: transparent;
    }
    """
    BINDINGS = [
        ("up,k", "step(-1)"),
        ("down,j", "step(1)"),
        ("pageup", "page_up"),
        ("pagedown", "page_down"),
        ("home", "scroll_home"),
        ("end", "scroll_end"),
    ]

    def __init__(
        self, source: LineSource, follows: bool, id: str | None = None, classes: str | None = None
    ) -> None:
        self._styles: dict[tuple[str, ...], Style] = {}
        super().__init__(id=id, classes=classes)
        self.set_reactive(Scroller.auto_links, False)
        self.viewport = Viewport(source, follows)
        self._drawn: list[RowRuns] = []
        self._extent: SelectedRange | None = None
        self._area = Size(0, 0)
        self._painting = self._syncing = False

    def row_runs(self, row: Row, width: int) -> RowRuns:
        """Everything on a row, from edge to edge."""
        lead, tail, fill = row.line.lead, row.line.tail, row.line.fill
        runs = (*lead, *row.line.runs, *tail)
        return (*runs, Run(" " * (width - cells(runs)), fill))

    def redraw(self) -> None:
        """Reads the view again, and repaints the rows that differ."""
        area = self.scrollable_content_region.size if self.is_mounted else Size(0, 0)
        if not area:
            return
        if area.width != self._area.width:
            self.drop_selection()
        self._area = area
        self.viewport.settle(*area)
        before = self._drawn
        self._drawn = [self.row_runs(self._with_selection(row), area.width) for row in self.viewport.rows]
        rows = range(max(len(before), len(self._drawn)))
        if changed := [y for y in rows if before[y : y + 1] != self._drawn[y : y + 1]]:
            self.refresh(*(Region(0, y, area.width, 1) for y in changed))
        self._sync_scrollbar()

    def restart(self, viewport: Viewport) -> None:
        self.drop_selection()
        self.viewport = viewport
        self.redraw()

    # Painting

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.scrollable_content_region.size != self._area:
            self.redraw()
        self._painting = True
        strips = super().render_lines(crop)
        self._painting = False
        return strips

    def render_line(self, y: int) -> Strip:
        rows = self.viewport.rows
        row_runs = self._drawn[y] if y < len(self._drawn) else ()
        strip = Strip([Segment(steady(run.text), self._style(run.roles)) for run in row_runs if run.text])
        strip = strip.adjust_cell_length(self._area.width, self._style(()))
        # Offsets are costly, and are needed only when Textual asks what is under the pointer.
        if self._painting or not rows:
            return strip
        return with_offsets(strip, rows[y].place if y < len(rows) else Place(self.viewport.source.count))

    def _style(self, roles: tuple[str, ...]) -> Style:
        if roles not in self._styles:
            looks = ("reverse" if role == "selected" and self.app.no_color else ROLES[role] for role in roles)
            self._styles[roles] = sum(
                map(self.app.stylesheet.parse_style, looks), self.visual_style
            ).rich_style
        return self._styles[roles]

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles.clear()
        self.refresh()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.notify_style_update())

    def on_resize(self) -> None:
        self.redraw()

    # Selecting text

    def selection_updated(self, selection: Selection | None) -> None:
        self._extent = extent(selection, self.viewport.rows)
        self.redraw()

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        chosen = self._extent or extent(selection, self.viewport.rows)
        return (chosen.text(self.viewport.source), "\n") if chosen else None

    def drop_selection(self) -> None:
        if self._extent:
            self._extent = None
            self.screen.clear_selection()

    def _with_selection(self, row: Row) -> Row:
        span = self._extent and self._extent.characters(row, self.viewport.source.margin(row.place.position))
        if not span:
            return row
        return Row(row.place, row.line._replace(runs=restyle(row.line.runs, *span, "selected")))

    def row_at(self, event: events.MouseEvent) -> tuple[Row, Run] | None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._drawn):
            return None
        return self.viewport.rows[offset.y], _run_at(self._drawn[offset.y], offset.x)

    # Scrolling

    def move(self, rows: int) -> None:
        self.viewport.move(rows)
        self.redraw()

    def action_step(self, direction: int) -> None:
        self.move(direction)

    def scroll_page_up(self, **_: Any) -> None:
        self.move(-max(self.viewport.height - 1, 1))

    def scroll_page_down(self, **_: Any) -> None:
        self.move(max(self.viewport.height - 1, 1))

    def scroll_home(self, **_: Any) -> None:
        self.viewport.put(Place())
        self.redraw()

    def scroll_end(self, **_: Any) -> None:
        self.viewport.end()
        self.redraw()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.prevent_default().stop()
        self.move(-round(self.app.scroll_sensitivity_y))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.prevent_default().stop()
        self.move(round(self.app.scroll_sensitivity_y))

    def on_scroll_to(self, event: ScrollTo) -> None:
        event.prevent_default().stop()
        if event.y is not None and self.max_scroll_y:
            self.viewport.jump(event.y / self.max_scroll_y)
            self.redraw()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """Textual moves `scroll_y` itself when a drag reaches the edge."""
        rows = round(new_value) - round(old_value)
        if rows and not self._syncing and self.scrollable_content_region.size == self._area:
            self.move(max(-self._area.height, min(rows, self._area.height)))

    def _sync_scrollbar(self) -> None:
        view, bar = self.viewport, self.vertical_scrollbar
        hidden = self.max_scroll_y
        if view.at_end and view.at_start:
            hidden = 0
        elif not bar.grabbed:
            guess = max(view.source.guess_height() - view.height, view.height // 2, 4)
            # Following every small change would make the thumb shiver.
            hidden = hidden if 0.8 * guess < hidden < 1.25 * guess else guess
        # Assigning to virtual_size would lay the whole screen out again.
        self.set_reactive(Scroller.virtual_size, Size(self._area.width, view.height + hidden))
        bar.window_virtual_size, bar.window_size = view.height + hidden, view.height
        if not bar.is_mounted:  # it may have been painted already, and ignores changes until then
            bar.call_later(bar.refresh)
        fraction = view.fraction
        y = fraction * hidden if fraction in (0, 1) else max(1, min(round(fraction * hidden), hidden - 1))
        self._syncing = True
        bar.position = self.scroll_target_y = self.scroll_y = y
        self._syncing = False


def _run_at(runs: Sequence[Run], column: int) -> Run:
    for run in runs:
        column -= cells([run])
        if column < 0:
            return run
    return Run("")
