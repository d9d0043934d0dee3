"""Plots in plain characters that need no colour: columns along an axis, or rows."""

import math
from collections.abc import Iterator, Sequence

from ctxchat.lab.report import Series
from ctxchat.lab.scores import Chart, DataPoint
from ctxchat.text import one_line

_HEIGHT = 6
_MARGIN = 6  # the scale at the left
_GAP = 3
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_WHISKER = {(True, True): "│", (True, False): "╷", (False, True): "╵", (False, False): " "}
_TRACK = 61  # at most


def top_of(chart: Chart, series: Sequence[Series]) -> float:
    """The value at the end of a chart's scale."""
    if chart.unit in ("share", "rate"):
        return 1.0
    points = [point for each in series for point in each.points.values()]
    return chart.top or _round_up(max((point.interval or (0, point.mean or 0))[1] for point in points) or 1.0)


def _round_up(value: float) -> float:
    """To a figure whose half is round too."""
    power = 10.0 ** math.floor(math.log10(value))
    return next((step for step in (1, 2, 3, 4, 5, 6, 8) if step * power >= value), 10) * power


def along(series: Sequence[Series]) -> list[int]:
    """The values on the axis of a chart that has one."""
    return sorted({int(x) for each in series for x in each.points})


def by_row(series: Sequence[Series]) -> list[tuple[str, Series, DataPoint]]:
    """The points of a chart that is drawn as rows, each with its group."""
    xs = dict.fromkeys(x for each in series for x in each.points)
    return [(str(x), each, each.points[x]) for x in xs for each in series if x in each.points]


def short(x: int | str) -> str:
    return f"{x / 1000:g}k" if isinstance(x, int) and x >= 1000 and not x % 100 else str(x)


def plot(chart: Chart, series: Sequence[Series], room: int) -> Iterator[str]:
    """`room` is the most columns that a line may take."""
    has_axis = chart.axis and len({x for each in series for x in each.points}) > 1
    yield from (line.rstrip() for line in (_columns if has_axis else _rows)(chart, series, room))


def _columns(chart: Chart, series: Sequence[Series], room: int) -> Iterator[str]:
    """A panel a series, as many abreast as fit. A long axis goes on in a further panel."""
    top = top_of(chart, series)
    xs = along(series)
    texts = [text for each in series for x in xs for text in _under(x, each.points.get(x))]
    step = max(5, *(len(text) + 1 for text in texts))
    most = max(1, (room - _MARGIN) // step)
    stretches = [xs[at : at + most] for at in range(0, len(xs), most)]
    width = max(len(stretches[0]) * step, min(22, max(len(each.model or each.condition) for each in series)))
    panels = [_panel(each, part, top, step, width) for each in series for part in stretches]
    abreast = max(1, (room - _MARGIN + _GAP) // (width + _GAP))
    abreast = -(-len(panels) // -(-len(panels) // abreast))  # rows of even length
    scale = {0: chart.figure(top), _HEIGHT // 2: chart.figure(top / 2)}
    margin = [""] * (1 + bool(series[0].model))
    margin += [f"{scale[row]} ▔" if row in scale else "" for row in range(_HEIGHT)]
    margin += [f"{chart.figure(0)} ▔", "", ""]
    for at in range(0, len(panels), abreast):
        yield ""
        for label, *parts in zip(margin, *panels[at : at + abreast], strict=True):
            yield label.rjust(_MARGIN) + (" " * _GAP).join(parts)


def _under(x: int, point: DataPoint | None) -> tuple[str, str]:
    return short(x), "–" if point is None or point.mean is None else point.chart.figure(point.mean)


def _panel(series: Series, xs: Sequence[int], top: float, step: int, width: int) -> list[str]:
    lines = [one_line(text, width) for text in (series.condition, series.model) if text]
    for row in reversed(range(_HEIGHT)):
        lines.append("".join(_column(series.points.get(x), top, row).rjust(step) for x in xs))
    lines.append("▔" * (step * len(xs)))
    for texts in zip(*(_under(x, series.points.get(x)) for x in xs), strict=True):
        lines.append("".join(text.center(4).rjust(step) for text in texts))
    return [line.ljust(width) for line in lines]


def _column(point: DataPoint | None, top: float, row: int) -> str:
    if point is None or point.mean is None:
        return ""
    bar = _EIGHTHS[max(0, min(8, round(point.mean / top * _HEIGHT * 8) - row * 8))]
    low, high = (round(end / top * _HEIGHT * 2) for end in point.interval or (0, 0))
    return bar * 3 + _WHISKER[low <= row * 2 < high, low <= row * 2 + 1 < high]


def _rows(chart: Chart, series: Sequence[Series], room: int) -> Iterator[str]:
    top = top_of(chart, series)
    rows = [(group, each.name, point) for group, each, point in by_row(series)]
    figures = max(len(str(point)) for _, _, point in rows)
    groups = min(14, max(len(group) for group, _, _ in rows))
    groups += 2 * bool(groups)
    names = min(max(len(name) for _, name, _ in rows), room - 21 - groups - figures - 5)
    track = min(_TRACK, room - groups - names - figures - 5)
    yield ""
    yield " " * (groups + names + 3) + chart.figure(0) + chart.figure(top).rjust(track - len(chart.figure(0)))
    last = None
    for group, name, point in rows:
        heading = one_line(group, 14) if group != last else ""
        yield f"  {heading:<{groups}}{one_line(name, names):<{names}} {_track(point, top, track)}  {point}"
        last = group


def _track(point: DataPoint, top: float, width: int) -> str:
    cells = ["·"] * width
    if point.mean is not None:
        low, at, high = (
            round(value / top * (width - 1))
            for value in sorted((point.mean, *(point.interval or (point.mean, point.mean))))
        )
        cells[low : high + 1] = "━" * (high + 1 - low)
        cells[low], cells[high], cells[at] = "┣", "┫", "█"
    return "".join(cells)
