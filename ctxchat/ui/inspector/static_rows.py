"""A few styled rows that never scroll, and the ways to lay a row out."""

from collections.abc import Callable, Iterable, Sequence

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from ctxchat.ui.transcript.lines import Line, Run, cells, clip, steady
from ctxchat.ui.transcript.roles import ROLES

Runs = Sequence[Run]
DOT = Run(" · ", ("faint",))


def run(text: str, *roles: str, link: str = "") -> Run:
    return Run(text, roles, link)


def dotted(parts: Iterable[Runs], width: int, gap: Run = DOT) -> list[Run]:
    """As many of the parts as fit, each whole. The first is always there."""
    row: list[Run] = []
    for part in filter(None, parts):
        if row and cells([*row, gap, *part]) > width:
            break
        row += [gap, *part] if row else part
    return row


def spread(left: Runs, right: Runs, width: int) -> Line:
    """One row with a part at each edge. The left gives way, down to a third of the row."""
    right = clip(right, width * 2 // 3) if right else ()
    left = clip(left, width - cells(right) - bool(right))
    return Line((*left, Run(" " * (width - cells(left) - cells(right))), *right))


def ruled(label: Runs, width: int, stroke: Run) -> Line:
    label = clip(label, width - 6)
    spare = max(0, width - cells(label) - 2)
    before = stroke._replace(text=stroke.text * (spare // 2) + " ")
    return Line(
        tuple(label), lead=(before,), tail=(stroke._replace(text=" " + stroke.text * (spare - spare // 2)),)
    )


def content(runs: Runs) -> Content:
    """Runs as Textual's text, in the same look that the transcript gives their roles."""
    return Content("").join(_styled(each) for each in runs)


def section(name: str, *facts: Run) -> Content:
    """A panel's title. Textual pads a title only where its border has corners."""
    return content([run(f" {name}"), *(each for fact in facts for each in (DOT, fact)), run(" ")])


def _styled(each: Run) -> Content:
    text = Content(steady(each.text))
    for role in each.roles:
        text = text.stylize(ROLES[role])
    return text.stylize(Style.from_meta({"press": each.link})) if each.link else text


class StaticRows(Widget):
    """`draw` is called only when the rows are in view. A click runs a run's link as the parent's action."""

    DEFAULT_CSS = "StaticRows { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }"
    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int], Sequence[Line]], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw

    def render(self) -> Content:
        width = max(self.size.width, 8)
        rows = (clip((*line.lead, *line.runs, *line.tail), width) for line in self._draw(width))
        return Content("\n").join(map(content, rows))

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("press"):
            event.stop()
            await self.app.run_action(action, self.parent)
