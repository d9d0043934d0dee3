"""A run's plan, its cost, its order, its failures, and going on after it is stopped."""

import json
import os
import signal
import subprocess
import threading

import pytest

from ctxchat.lab import journal
from tests.lab import subjects
from tests.lab.running import SMALL
from tests.support.app import configure
from tests.support.chats import WIRES, command, flags
from tests.support.server import Answer

DEAR = '[prices."openai/scripted"]\ninput = 1000\noutput = 1000'  # a dollar for a thousand tokens
REFUSED = Answer(status=400, error="Not today")


def points(ran, *keys):
    return [tuple(point[key] for key in keys) for point in ran.json["conditions"]["plain"]["points"]]


@pytest.mark.parametrize("wire", WIRES)
def test_a_run_works_on_every_wire(lab, wire):
    ran = lab.measure(subjects.drifter(2), *SMALL, wire=wire)
    assert points(ran, "n", "kept", "trials") == [(0, 3, 3), (2, 0, 3)]


def test_the_plan_gives_the_calls_tokens_and_cost_that_then_come(lab, server):
    configure(DEAR)
    plan = lab(*SMALL, "--plan").text
    assert "6 trials, ~6 calls" in plan and "~$" in plan and not server.requests
    usage = lab.measure(subjects.RUSSIAN, *SMALL, "--yes").model["usage"]
    expected = int(plan.partition("calls, ~")[2].split()[0])
    assert usage["calls"] == 6 and usage["input_tokens"] == pytest.approx(expected, rel=0.1)
    assert usage["dollars"] == pytest.approx((usage["input_tokens"] + usage["output_tokens"]) / 1000)


def test_money_is_not_spent_unasked_even_through_a_local_proxy(lab, server):
    configure(DEAR)
    ran = lab(*SMALL)
    assert ran.status == 1 and "~6 calls" in ran.errors and "--yes" in ran.errors and not server.requests


@pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "status", "calls"), [(b"\n", 1, 0), (b"y\n", 0, 6)])
def test_a_terminal_is_asked_and_enter_alone_declines(server, typed, status, calls):
    configure(DEAR)
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    done = subprocess.run(command("lab", *SMALL, *flags(server)), stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, len(server.requests)) == (status, calls) and b"[y/N]" in done.stderr


def test_max_cost_refuses_a_run_that_is_expected_to_pass_it(lab, server):
    configure(DEAR)
    ran = lab(*SMALL, "--yes", "--max-cost", "0.10")
    assert ran.status == 2 and "Nothing was sent" in ran.errors and not server.requests


def test_max_cost_stops_a_run_that_turns_out_dearer_and_a_second_goes_on(lab, server):
    configure(DEAR)
    server.respond = "слово " * 500
    ran = lab(*SMALL, "--yes", "--max-cost", "$1.50", "--jobs", 1, "--json")
    assert ran.status == 1 and "--max-cost" in ran.errors and len(server.requests) < 6
    assert ran.model["stopped"] and ran.model["usage"]["calls"] == len(server.requests)
    assert lab(*SMALL, "--yes").status == 0 and len(server.requests) == 6


def test_jobs_is_how_many_calls_are_under_way(lab):
    lock, trio, under_way, most = threading.Lock(), threading.Barrier(3), set(), []

    def respond(seen):
        with lock:
            under_way.add(id(seen))
            most.append(len(under_way))
            first = len(most) == 1
        if not first:  # which goes ahead alone, to fill the cache
            trio.wait(60)
        with lock:
            under_way.remove(id(seen))
        return subjects.RUSSIAN

    lab.measure(respond, "drift", "--turns", 0, "--conditions", "plain", "--trials", 7, "--jobs", 3)
    assert most[:2] == [1, 1] and max(most) == 3


def test_the_order_of_trials_reuses_the_cache(lab):
    few = ("--turns", "0,16,22", "--trials", 5, "--conditions", "plain")
    usage = lab.measure(subjects.RUSSIAN, "drift", *few).model["usage"]
    assert usage["cached_tokens"] / usage["input_tokens"] > 0.8


def test_a_seed_decides_every_request(lab, server):
    def sent(seed):
        server.requests.clear()
        lab.measure(subjects.RUSSIAN, *SMALL, "--seed", seed)
        return sorted(seen.text for seen in server.requests)

    assert sent(1) == sent(1) != sent(2)


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_goes_on_where_it_stopped(lab, server, name):
    reached = threading.Event()

    def hang(seen):
        reached.set()
        return Answer("Never finished", hold=threading.Event())

    server.queue(*[subjects.RUSSIAN] * 4, hang)
    with subprocess.Popen(
        command("lab", *SMALL, "--jobs", 1, *flags(server)),
        stderr=subprocess.PIPE,
    ) as process:
        came = reached.wait(120)
        process.send_signal(getattr(signal, name))
        errors = process.communicate()[1]
    assert came and b"Traceback" not in errors
    assert name == "SIGKILL" or (process.returncode == 130 and b"goes on from here" in errors)
    ran = lab.measure(subjects.FRENCH, *SMALL)
    assert "Going on from 4 trials" in ran.errors and len(server.requests) == 7
    assert points(ran, "kept", "trials") == [(3, 3), (1, 3)] and not list(journal.folder().iterdir())


def stop_after_two(lab):
    lab.server.queue(subjects.RUSSIAN, subjects.RUSSIAN, Answer(status=401, error="Bad key"))
    ran = lab(*SMALL, "--jobs", 1)
    assert ran.status == 1 and "stopped early" in ran.errors and len(lab.server.requests) == 3
    lab.server.requests.clear()


@pytest.mark.parametrize("change", [("--fresh",), ("--seed", 1), ("--system", "Be brief.")])
def test_scores_are_not_carried_into_a_different_run(lab, server, change):
    stop_after_two(lab)
    lab.measure(subjects.RUSSIAN, *SMALL, *change)
    assert len(server.requests) == 6


def test_a_line_torn_by_a_crash_is_run_again(lab, server):
    stop_after_two(lab)
    (file,) = journal.folder().iterdir()
    file.write_bytes(file.read_bytes()[:-20])
    assert points(lab.measure(subjects.RUSSIAN, *SMALL), "kept") == [(3,), (3,)]
    assert len(server.requests) == 5


def test_failed_calls_and_empty_replies_are_counted_apart_and_never_scored(lab, server):
    good = subjects.RUSSIAN
    server.queue(good, REFUSED, good, Answer(good, cut_after=1), good, good)
    ran = lab.measure(good, *SMALL, "--jobs", 1)
    assert points(ran, "kept", "trials", "failed") == [(2, 2, 1), (2, 2, 1)] and ran.json["failed"] == 2
    assert any("Not today" in note for note in ran.model["notes"])
    server.queue("")
    assert points(lab.measure(good, *SMALL, "--jobs", 1), "kept", "trials") == [(2, 2), (3, 3)]


def test_a_run_in_which_everything_fails_gives_up_and_says_why(lab, server):
    server.respond = REFUSED
    ran = lab("drift", "--jobs", 1)
    assert ran.status == 1 and "Not today" in ran.errors and len(server.requests) == 12


def test_a_model_that_refuses_a_temperature_runs_at_its_own_and_the_report_says_so(lab):
    refusal = Answer(status=400, error="Unsupported value: 'temperature'")
    ran = lab.measure(lambda seen: refusal if "temperature" in seen.json else subjects.RUSSIAN, *SMALL)
    assert ran.json["failed"] == 0 and "refused a temperature" in ran.model["notes"][0]


def test_models_stand_side_by_side_on_the_same_items(lab, server):
    lives = {"scripted": subjects.drifter(9), "other": subjects.drifter(2)}
    ran = lab.measure(lambda seen: lives[seen.json["model"]](seen), *SMALL, "-m", "openai/other")
    found = {each["model"]: each["conditions"]["plain"]["half_life"] for each in ran.json["models"]}
    assert found == {"openai/scripted": None, "openai/other": 2}
    one, other = ({seen.text for seen in server.requests if seen.json["model"] == name} for name in lives)
    assert one == other
    assert ["scripted", "other"] in map(str.split, lab(*SMALL, "-m", "openai/other").text.splitlines())


@pytest.mark.parametrize(
    ("respond", "least", "said"),
    [
        (subjects.drifter(2), 2, ""),
        (subjects.drifter(2), 3, "is 2, under --min-half-life 3"),
        (subjects.RUSSIAN, 3, ""),
        (subjects.FRENCH, 1, "under --min-half-life 1"),
        (lambda seen: REFUSED if subjects.replies(seen) else subjects.RUSSIAN, 3, "no scored trial"),
        (subjects.RUSSIAN, 50, "tested only as far as"),
    ],
    ids=["met", "missed", "never reached", "never followed", "not measured", "not tested so far"],
)
def test_min_half_life_sets_the_exit_status(lab, server, respond, least, said):
    server.respond = respond
    ran = lab(*SMALL, "--min-half-life", least, "--json")
    assert ran.status == bool(said) and said in (ran.json["error"] or "")


def test_every_score_names_a_stored_request_with_the_bytes_that_were_sent(lab, server):
    scores = lab.measure(subjects.RUSSIAN, *SMALL, "--jobs", 1).json["scores"]
    for score, seen in zip(scores, server.requests, strict=True):
        raw = lab.command("inspect", score["session"], "--request", score["request"], "--raw")
        assert raw.text.encode() == seen.body
    assert lab.command("sessions", "--json").json == []
    assert lab.command("lab", "--forget").text == "Erased 6 trials.\n"
    assert lab.command("inspect", scores[0]["session"]).status


def test_why_says_that_a_drifted_trial_ignored_its_rule(lab):
    session = lab.measure(subjects.drifter(2), *SMALL).json["scores"][-1]["session"]
    assert json.loads(lab.command("why", session, "into Russian", "--json").text)["verdict"] == "ignored"


def test_config_does_not_sway_a_run_but_flags_do(lab, server):
    configure('system = "From the config."')
    lab.measure(subjects.RUSSIAN, *SMALL)
    assert not any("From the config." in seen.text for seen in server.requests)
    ran = lab.measure(
        subjects.RUSSIAN, *SMALL, "--system", "From a flag.", "--pin", "Hum.", "--policy", "prune"
    )
    assert "From a flag." in server.requests[-1].text and "Hum." in server.requests[-1].text
    assert ran.json["notes"] == ["--policy is not used: drift sets that itself."]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("drfit",), "Did you mean drift?"),
        (("drift", "--turns", "1,x"), "whole numbers"),
        (("drift", "--turns", "99999"), "2,000"),
        (("drift", "--trials", 0), "--trials"),
        (("drift", "--conditions", "loud"), "plain, reminder"),
        (("drift", "--rule", "Be kind."), "--check"),
        (("drift", "--rule", "Be kind.", "--check", "nonsense"), "nonsense"),
        (("drift", "--rule", "Never use emoji.", "--against", "Plain."), "must break the rule"),
        (("drift", "--max-cost", "nan"), "US dollars"),
        (("drift", "--html", "missing/report.html"), "cannot write"),
        (("drift", "--html", "same", "--csv", "same"), "same file"),
        (("cache", "--turns", 1), "does not apply"),
        (("cache", "--min-half-life", 1), "applies to drift"),
        (("position", "--context-window", 1000), "does not fit"),
    ],
)
def test_a_wrong_call_names_its_remedy_and_sends_nothing(lab, server, arguments, said):
    ran = lab(*arguments)
    assert ran.status == 2 and said in ran.errors and not server.requests
