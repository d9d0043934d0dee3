"""A report as plain text for a terminal."""

import shutil
import textwrap
from collections.abc import Iterator

from ctxchat.lab.report import LabReport, ModelResults
from ctxchat.lab.writers.plots import plot
from ctxchat.text import one_line, printable

PUBLISHED = "Published, not measured here"
_NARROWEST = 55  # under this a plot cannot be drawn, and the terminal may wrap it
_QUESTIONS, _SAMPLE = 5, 9  # lines of each
_PROSE = 110  # longer lines are hard to read, however wide the terminal


def as_text(report: LabReport, opener: str, margin: int = 1) -> str:
    """As wide as the terminal, less `margin`. `opener` is what a trial's name is typed after, to open it."""
    room = max(_NARROWEST, shutil.get_terminal_size().columns - margin)
    return printable("\n".join(_lines(report, opener, room)))


def _wrapped(text: str, room: int, first: str = "") -> list[str]:
    return textwrap.wrap(
        text,
        min(room, _PROSE),
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_on_hyphens=False,
    )


def _lines(report: LabReport, opener: str, room: int) -> Iterator[str]:
    yield from _wrapped(f"{report.name}: {report.title}", room)
    yield from _wrapped(one_line(report.design.about, 600), room)
    charts = list(report.charts())
    for chart, series in charts:
        yield ""
        yield from _wrapped(f"{chart.title}, by {chart.axis}" if chart.axis else chart.title, room)
        yield from plot(chart, series, room)
    if charts:
        yield "\nThe line at each mark is its 95% interval."
    for outcome in report.outcomes:
        yield from _outcome(outcome, opener, room)
    for heading, texts in ((PUBLISHED, report.design.published), ("Notes", report.notes)):
        if texts:
            yield f"\n{heading}"
            yield from (line for text in texts for line in _wrapped(text, room, "  - "))


def _outcome(outcome: ModelResults, opener: str, room: int) -> Iterator[str]:
    yield ""
    yield from _wrapped(f"{outcome.model}: {outcome.spent}", room)
    for control in outcome.verdict.controls:
        yield from _wrapped(str(control), room, "  ✓ " if control.passed else "  ✗ ")
    for finding in outcome.verdict.findings:
        yield from _wrapped(finding, room, "  • ")
    for note in outcome.notes:
        yield from _wrapped(note, room, "  ! ")
    for what, trial, result in outcome.examples():
        yield "  > " + one_line(f"{opener} {result.session} ({what}: {trial.label})", room - 4)
    if questions := outcome.questions:
        yield f"\n  Asked{f', among {len(questions):,}' * (len(questions) > _QUESTIONS)}:"
        yield from ("    " + one_line(each, room - 4) for each in questions[:_QUESTIONS])
    if sample := list(outcome.sample):
        if len(sample) > _SAMPLE + 1:
            sample[3 : 3 - _SAMPLE] = [("…", f"{len(sample) - _SAMPLE:,} more")]
        yield "\n  A sample chat, from the first trial named above:"
        yield from (f"    {label:<13} {one_line(text, room - 19)}"[:room] for label, text in sample)
