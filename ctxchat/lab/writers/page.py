"""A report as one web page. It has no script, and its policy lets it fetch nothing."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

from ctxchat.import_export.writers.page.transcript import escaped
from ctxchat.lab.report import LabReport, ModelResults, Series
from ctxchat.lab.scores import Chart
from ctxchat.lab.writers.drawings import drawing
from ctxchat.lab.writers.text import PUBLISHED
from ctxchat.text import counted

_START = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; base-uri 'none'; \
style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{name}: {title}</title>
<style>{style}</style>
</head>
<body>
<header><p class="muted">ctxchat lab {name} · seed {seed}</p><h1>{title}</h1><p>{about}</p></header>
"""


def as_html(report: LabReport) -> str:
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    start = _START.format(
        name=escaped(report.name),
        title=escaped(report.title[:1].upper() + report.title[1:]),
        about=escaped(report.design.about),
        seed=report.seed,
        style=style,
    )
    return start + "\n".join(_body(report)) + "\n</body>\n</html>\n"


def _body(report: LabReport) -> Iterator[str]:
    for outcome in report.outcomes:
        yield from _verdict(outcome)
    for chart, series in report.charts():
        by = f", by {chart.axis}" if chart.axis else ""
        yield f'<section class="chart"><h2>{escaped(chart.title + by)}</h2>'
        yield from drawing(chart, series)
        yield '<p class="muted">The line through each mark is its 95% interval.</p>'
        yield from _figures(chart, series)
        yield "</section>"
    for name, heading, texts in (
        ("published", PUBLISHED, report.design.published),
        ("notes", "Notes", report.notes),
    ):
        if texts:
            yield f'<section id="{name}"><h2>{heading}</h2><ul>{_items(texts, "note")}</ul></section>'
    yield '<section id="trials"><h2>Trials</h2>'
    yield "<p>On the machine that ran them, <code>ctxchat -r SESSION</code> opens one in the inspector.</p>"
    for outcome in report.outcomes:
        yield from _trials(outcome)
    yield "</section>"


def _items(texts: Iterable[str], kind: str) -> str:
    return "".join(f'<li class="{kind}">{escaped(text)}</li>' for text in texts)


def _verdict(outcome: ModelResults) -> Iterator[str]:
    yield f'<section class="verdict"><h2>{escaped(outcome.model)}</h2>'
    yield f'<p class="muted">{escaped(outcome.spent)}</p><ul>'
    for control in outcome.verdict.controls:
        yield _items([str(control)], "held" if control.passed else "failed")
    yield _items(outcome.verdict.findings, "finding") + _items(outcome.notes, "note") + "</ul></section>"


def _table(summary: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    yield f"<details><summary>{escaped(summary)}</summary><div><table>"
    yield "<tr>" + "".join(f"<th>{escaped(head)}</th>" for head in heads) + "</tr>"
    for row in rows:
        yield "<tr>" + "".join(f'<td dir="auto">{escaped(str(cell))}</td>' for cell in row) + "</tr>"
    yield "</table></div></details>"


def _figures(chart: Chart, series: Sequence[Series]) -> Iterator[str]:
    rows = (
        (each.name, x, point, "–".join(map(chart.figure, point.interval or ())), point.failed, point.unclear)
        for each in series
        for x, point in each.points.items()
    )
    return _table(
        "The figures", ("Condition", chart.axis, "Result", "95% interval", "Failed", "Unclear"), rows
    )


def _trials(outcome: ModelResults) -> Iterator[str]:
    headline = outcome.design.charts[0]
    rows = []
    for trial, result in outcome.trials:
        scores = [each for each in result.scores if each.cell.chart == headline.key] or result.scores[-1:]
        values = (
            "unclear" if each.value is None else outcome.tally.charts[each.cell.chart].figure(each.value)
            for each in scores
        )
        last = result.error or (scores[-1].reply if scores else "")
        rows.append((trial.label, result.session, "failed" if result.error else " ".join(values), last))
    summary = f"{outcome.model}: {counted(len(rows), 'trial')}"
    return _table(summary, ("Trial", "Session", "Scores", "Reply"), rows)
