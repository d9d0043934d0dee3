"""A report as JSON and as CSV."""

import csv
import io
import re
from dataclasses import asdict
from typing import Any

from ctxchat.lab.report import LabReport, ModelResults
from ctxchat.lab.scores import Chart, DataPoint
from ctxchat.text import printable

VERSION = 1
COLUMNS = ("model", "trial", "chart", "condition", "n", "value", "session", "request", "reply", "error")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def as_json(report: LabReport) -> dict[str, Any]:
    models = [_model(outcome) for outcome in report.outcomes]
    return {
        "version": VERSION,
        "experiment": report.name,
        "about": report.design.about,
        "seed": report.seed,
        "seconds": round(report.seconds, 1),
        "error": report.shortfall() or None,
        # Those of the first model, so that a script for one model need not look further.
        **{key: models[0][key] for key in ("model", "conclusive", "failed", "conditions")},
        "models": models,
        "published": list(report.design.published),
        "notes": list(report.notes),
        "scores": rows(report),
    }


def _model(outcome: ModelResults) -> dict[str, Any]:
    verdict = outcome.verdict
    charts = {chart.key: _chart(outcome, chart) for chart in outcome.design.charts}
    headline = next(iter(charts.values()))["conditions"]
    for condition, life in verdict.half_lives.items():
        headline[condition] = {"half_life": life, **headline[condition]}
    return {
        "model": outcome.model,
        "conclusive": verdict.conclusive,
        "stopped": outcome.stopped or None,
        "failed": outcome.failed,
        "conditions": headline,
        "controls": [asdict(control) for control in verdict.controls],
        "findings": verdict.findings,
        "figures": verdict.figures,
        "notes": list(outcome.notes),
        "usage": outcome.usage,
        "charts": charts,
    }


def _chart(outcome: ModelResults, chart: Chart) -> dict[str, Any]:
    conditions = {
        condition: {"points": [_point(x, point) for x, point in points.items()]}
        for condition, points in outcome.tally.series(chart.key).items()
    }
    return {"title": chart.title, "axis": chart.axis or None, "unit": chart.unit, "conditions": conditions}


def _point(x: int | str, point: DataPoint) -> dict[str, Any]:
    low, high = point.interval or (None, None)
    figures = {"mean": point.mean, "low": low, "high": high}
    return {
        "n": None if x == "" else x,
        **({"kept": point.kept} if point.chart.unit == "share" else {}),
        "trials": point.trials,
        "failed": point.failed,
        "unclear": point.unclear,
        **{name: value and round(value, 8) for name, value in figures.items()},
    }


def rows(report: LabReport) -> list[dict[str, Any]]:
    """A row for each score, and one for each trial that failed."""
    found = []
    for outcome in report.outcomes:
        for trial, result in outcome.trials:
            own = dict.fromkeys(COLUMNS) | {
                "model": outcome.model,
                "trial": trial.label,
                "session": result.session,
            }
            if result.error:
                found.append(own | {"error": result.error})
            for score in result.scores:
                chart, condition, x = score.cell
                place = {"chart": chart, "condition": condition, "n": None if x == "" else x}
                found.append(
                    own | place | {"value": score.value, "request": score.request, "reply": score.reply}
                )
    return found


def as_csv(report: LabReport) -> str:
    """With a byte-order mark, without which Excel misreads anything but ASCII."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(value) for value in row.values()] for row in rows(report))
    return "\ufeff" + ",".join(COLUMNS) + "\r\n" + text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    return "'" * bool(_FORMULA.match(value)) + printable(value)
