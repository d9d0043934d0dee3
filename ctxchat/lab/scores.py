"""Scores, and their tally into the points of charts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal, NamedTuple

from ctxchat.context.labels import dollars
from ctxchat.lab.intervals import Interval, student, wilson

# A "share" is of trials that passed; a "rate" is a measured fraction, such as a cache's hit rate.
Unit = Literal["share", "rate", "number", "dollars"]


class Cell(NamedTuple):
    chart: str
    condition: str
    x: int | str = ""


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    axis: str = ""  # what the numbers along it count; a chart with none is drawn as rows
    unit: Unit = "share"
    top: float | None = None  # the most that a number can be

    def figure(self, value: float) -> str:
        if self.unit in ("share", "rate"):
            return f"{value:.0%}"
        if self.unit == "dollars":
            return dollars(value)
        return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.1f}"


@dataclass(frozen=True)
class TrialScore:
    cell: Cell
    value: float | None  # None: the check could not tell, or the server did not say
    request: int | None = None
    reply: str = ""
    question: str = ""


@dataclass(frozen=True)
class TrialResult:
    """What came of one trial."""

    index: int
    session: str
    scores: tuple[TrialScore, ...] = ()
    error: str = ""
    calls: int = 0
    input_tokens: int | None = None  # None: not reported
    cached_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None
    oddities: tuple[str, ...] = ()


@dataclass
class DataPoint:
    """A trial gives a point one value, however many of its replies count: they are not independent."""

    chart: Chart
    values: list[float] = field(default_factory=list)
    failed: int = 0
    unclear: int = 0

    @property
    def trials(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> float | None:
        return fmean(self.values) if self.values else None

    @property
    def kept(self) -> float:
        total = round(sum(self.values), 2)
        return int(total) if total == int(total) else total

    @property
    def interval(self) -> Interval | None:
        if self.chart.unit == "share":
            return wilson(fmean(self.values), self.trials) if self.values else None
        found = student(self.values)
        top = 1.0 if self.chart.unit == "rate" else self.chart.top
        return found and (max(0.0, found[0]), found[1] if top is None else min(top, found[1]))

    @property
    def count(self) -> str:
        passes = self.chart.unit == "share" and all(value in (0, 1) for value in self.values)
        return f"{self.kept}/{self.trials}" if passes else f"n={self.trials}"

    def __str__(self) -> str:
        return "no score" if self.mean is None else f"{self.chart.figure(self.mean)} ({self.count})"


class Tally:
    def __init__(self, charts: Sequence[Chart], cells: Iterable[Cell]) -> None:
        self.charts = {chart.key: chart for chart in charts}
        self._points = {cell: DataPoint(self.charts[cell.chart]) for cell in dict.fromkeys(cells)}

    def add(self, cells: Iterable[Cell], result: TrialResult) -> None:
        for cell in dict.fromkeys(cells):
            point = self._points[cell]
            values = [each.value for each in result.scores if each.cell == cell and each.value is not None]
            if result.error:
                point.failed += 1
            elif values:
                point.values.append(fmean(values))
            else:
                point.unclear += 1

    def point(self, chart: str, condition: str, x: int | str = "") -> DataPoint:
        return self._points.get(Cell(chart, condition, x)) or DataPoint(self.charts[chart])

    def series(self, chart: str) -> dict[str, dict[int | str, DataPoint]]:
        """Each condition's points: numbers in their order, and names as they were first met."""
        found: dict[str, dict[int | str, DataPoint]] = {}
        for cell, point in self._points.items():
            if cell.chart == chart:
                found.setdefault(cell.condition, {})[cell.x] = point
        return {
            condition: dict(
                sorted(points.items(), key=lambda pair: pair[0] if isinstance(pair[0], int) else 0)
            )
            for condition, points in found.items()
        }
