"""Charts as SVG, for the web page. Its style sheet gives them their colours."""

from collections.abc import Iterator, Sequence

from ctxchat.import_export.writers.page.transcript import escaped
from ctxchat.lab.report import Series
from ctxchat.lab.scores import Chart, DataPoint
from ctxchat.lab.writers.plots import short, top_of
from ctxchat.text import one_line

_COLOURS = 6
_ROW = 26


def drawing(chart: Chart, series: Sequence[Series]) -> Iterator[str]:
    top = top_of(chart, series)
    conditions = list(dict.fromkeys(each.condition for each in series))
    if not chart.axis:
        yield from _rows(chart, series, conditions, top)
        return
    xs = sorted({int(x) for each in series for x in each.points})
    yield '<div class="panels">'
    for each in series:
        yield f'<figure class="c{conditions.index(each.condition) % _COLOURS}">'
        yield f"<figcaption>{escaped(each.name)}</figcaption>"
        yield from _curve(chart, each, xs, top)
        yield "</figure>"
    yield "</div>"


def _svg(label: str, width: int, height: int) -> str:
    return f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{escaped(label)}">'


def _text(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escaped(text)}</text>'


def _line(kind: str, x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path class="{kind}" d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"/>'


def _mark(x: float, y: float, point: DataPoint) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4.5"><title>{escaped(str(point))}</title></circle>'


def _curve(chart: Chart, series: Series, xs: Sequence[int], top: float) -> Iterator[str]:
    """The tested values are evenly spaced, whatever their size."""

    def height(value: float) -> float:
        return 170 - 160 * value / top

    yield _svg(f"{chart.title}: {series.name}", 340, 200)
    for value in (0, top / 2, top):
        yield _line("grid", 44, height(value), 336, height(value))
        yield _text(38, height(value) + 4, "end", chart.figure(value))
    places = []
    for index, x in enumerate(xs):
        across = 44 + 292 * (index + 0.5) / len(xs)
        if index % -(-len(xs) // 13) == 0:
            yield _text(across, 191, "middle", short(x))
        if (point := series.points.get(x)) and point.mean is not None:
            if interval := point.interval:
                yield _line("interval", across, height(interval[0]), across, height(interval[1]))
            yield _mark(across, height(point.mean), point)
            places.append(f"{across:.1f},{height(point.mean):.1f}")
    yield f'<polyline points="{" ".join(places)}"/></svg>'


def _rows(chart: Chart, series: Sequence[Series], conditions: list[str], top: float) -> Iterator[str]:
    def across(value: float) -> float:
        return 370 + 400 * value / top

    xs = dict.fromkeys(x for each in series for x in each.points)
    rows = [(x, each) for x in xs for each in series if x in each.points]
    bottom = _ROW * (len(rows) + 1)
    yield f'<div class="rows">{_svg(chart.title, 920, bottom)}'
    for value in (0, top / 2, top):
        yield _line("grid", across(value), 20, across(value), bottom)
        yield _text(across(value), 13, "middle", chart.figure(value))
    for index, (x, each) in enumerate(rows):
        y, point = _ROW * (index + 1.5), each.points[x]
        yield f'<g class="c{conditions.index(each.condition) % _COLOURS}">'
        if not index or rows[index - 1][0] != x:
            yield _text(0, y + 4, "start", one_line(str(x), 16))
        yield _text(355, y + 4, "end", one_line(each.name, 36)) + _text(790, y + 4, "start", str(point))
        if interval := point.interval:
            yield _line("interval", across(interval[0]), y, across(interval[1]), y)
        yield ("" if point.mean is None else _mark(across(point.mean), y, point)) + "</g>"
    yield "</svg></div>"
