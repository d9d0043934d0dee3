"""Intervals, and a report in each of its forms."""

import csv
import html
from pathlib import Path

import pytest

from ctxchat.lab.intervals import difference, fisher, student, wilson
from tests.lab import subjects
from tests.lab.running import SMALL
from tests.support.browser import Browser
from tests.support.server import Answer

NASTY = "<img src=x.png><script>alert(1)</script>[red]\\u001b[2J"
MARKED = f"""title = "{NASTY}"
trials = 1
[[condition]]
name = "=1+1"
[[condition]]
name = "{NASTY}"
[[question]]
ask = "Well?"
checks = ["forbid no"]
"""


def test_intervals_and_the_exact_test_give_known_values():
    assert fisher(4, 4, 0, 4) == pytest.approx(2 / 70) and fisher(1, 4, 3, 4) == pytest.approx(34 / 70)
    assert fisher(5000, 10_000, 5000, 10_000) == 1
    assert wilson(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    found = difference(0.8, wilson(0.8, 70), 0.6, wilson(0.6, 80))
    assert found == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert student([1, 2, 3]) == pytest.approx((-0.484, 4.484), abs=1e-3) and student([1]) is None
    assert student([0, 1] * 5)[1] == pytest.approx(0.5 + 2.262 / 6, abs=1e-3)


@pytest.mark.parametrize(("columns", "panel_rows"), [(60, 4), (80, 2), (160, 1)])
def test_plots_fill_the_terminal_and_never_pass_its_edge(lab, server, monkeypatch, columns, panel_rows):
    monkeypatch.setenv("COLUMNS", str(columns))
    server.respond = subjects.drifter(2)
    ran = lab("drift", "--turns", "0,1,2,3,4,6", "--trials", 1)
    assert max(map(len, ran.text.splitlines())) < columns
    assert ran.text.count("100% ▔") == panel_rows and "100% 100% 0% 0% 0% 0%" in ran.prose
    assert "Published, not measured here" in ran.text


def test_csv_has_a_row_for_each_score_and_failure(lab, server):
    server.queue(Answer(status=400, error="Not today"))
    lab.measure(subjects.drifter(2), *SMALL, "--jobs", 1, "--csv", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        failed, *rows = csv.DictReader(file)
    assert "Not today" in failed["error"] and failed["value"] == ""
    assert [(row["n"], float(row["value"])) for row in rows] == [("0", 1)] * 2 + [("2", 0)] * 3
    assert rows[0]["reply"] == subjects.RUSSIAN


@pytest.mark.parametrize("reply", ["=SUM(A1)", "+1", "-1", "@A1", "\t=1", "\r\n=1"])
def test_no_csv_cell_is_a_formula_and_no_escape_reaches_the_terminal(lab, server, reply):
    Path("marked.toml").write_text(MARKED)
    server.respond = reply + " yes"
    ran = lab("marked.toml", "--csv", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert f"'{reply.strip()} yes" in cells and "'=1+1" in cells
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
    assert "\x1b" not in ran.text + ran.errors + "".join(cells) and "[red]" in ran.text


def test_the_page_draws_every_point_fits_a_phone_and_runs_nothing(lab):
    lab.measure(subjects.drifter(2), *SMALL, "-m", "openai/other", "--html", "drift.html")
    Path("marked.toml").write_text(MARKED)
    lab.measure(NASTY, "marked.toml", "--html", "marked.html")
    with Browser() as browser:
        browser.open("drift.html")
        assert browser.texts("figcaption") == ["plain · scripted", "plain · other"]
        assert browser.texts("circle") == ["100% (3/3)", "0% (0/3)"] * 2
        heights = browser.run(
            "[...document.querySelectorAll('circle')].map(e => e.getBoundingClientRect().y)"
        )
        assert heights[0] == heights[2] < heights[1] == heights[3]
        assert len(browser.texts(".interval")) == 4 and len(browser.texts("#trials tr")) == 14
        assert browser.texts("#published h2") == ["Published, not measured here"]
        for page in ("drift.html", "marked.html"):
            browser.open(page, width=380, dark=True)
            assert browser.run("document.documentElement.scrollWidth") <= 380
            assert browser.fetched == [] and browser.problems == [] and browser.texts("img, script") == []
        assert "<script>alert(1)</script>" in browser.texts("h1")[0]


def test_a_report_defines_half_life_and_shows_its_questions_and_a_chat(lab, server):
    server.respond = subjects.drifter(2)
    ran = lab(*SMALL, "--html", "drift.html")
    missed = next(seen for seen in server.requests if len(seen.messages) == 5)
    for report in (ran.prose, html.unescape(Path("drift.html").read_text("utf-8"))):
        assert "The half-life is the fewest" in report and "A sample chat" in report
        assert all(seen.last.rpartition("\n")[2][:50] in report for seen in server.requests)
        assert missed.messages[1][1][:40] in report


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("1. Reminder:\n2. Reminder:", 0),
        ("1. Reminder: Always\n2. Rem", 0),
        ("1. Reminder: figs\n2. Plums", 2),
    ],
)
def test_a_reply_that_only_repeats_the_reminder_is_no_cure(lab, reply, kept):
    rule = ("--rule", "Always answer with a numbered list.", "--conditions", "reminder")
    ran = lab.measure(reply, "drift", *rule, "--turns", 1, "--trials", 2)
    assert ran.json["conditions"]["reminder"]["points"][0]["kept"] == kept
    assert any("only repeated the reminder" in note for note in ran.model["notes"]) == (not kept)
