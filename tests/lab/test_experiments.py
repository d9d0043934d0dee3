"""Each experiment recovers a scripted model's known behaviour, and claims nothing without its control."""

from pathlib import Path
from statistics import fmean

import pytest

from ctxchat.conversation.rule import Rule
from ctxchat.rules.checks import judge
from tests.lab import subjects
from tests.support.chats import asks_for_summary
from tests.support.server import Answer

HIGHER, LOWER, SAME = "Higher, beyond chance.", "Lower, beyond chance.", "No difference can be told."
RULER = 'experiment = "reset"\nmarks = 5\nlength = 11\nrounds = 5\nevery = 2\ntrials = 3'
CHATS = 'experiment = "cache"\nsystem_tokens = 150\nmessage_tokens = 60\nroom = 500\ntrials = 3'


def own(text):
    Path("own.toml").write_text(text, encoding="utf-8")
    return "own.toml"


def test_drift_finds_the_half_life_and_what_restores_the_rule(lab):
    ran = lab.measure(subjects.drifter(2), "drift", "--turns", "0,1,2,4", "--trials", 4)
    conditions = ran.json["conditions"]
    assert {name: each["half_life"] for name, each in conditions.items()} == {
        "plain": 2,
        "reminder": None,
        "system": 2,
        "thinking": None,
    }
    points = [(each["n"], each["kept"], each["trials"]) for each in conditions["plain"]["points"]]
    assert points == [(0, 4, 4), (1, 4, 4), (2, 0, 4), (4, 0, 4)]
    assert ran.finding("After 4 turns (plain)").endswith(LOWER)
    assert ran.finding("After 4 turns (reminder)").endswith(HIGHER)
    assert ran.finding("After 4 turns (system)").endswith(SAME)


def test_drift_says_the_rule_once_and_a_reminder_follows_the_question(lab, server):
    few = ("drift", "--turns", 3, "--trials", 1, "--jobs", 1, "--conditions", "plain,reminder,system")
    lab.measure(subjects.RUSSIAN, *few)
    control, plain, reminded, system = server.requests
    assert [len(subjects.replies(seen)) for seen in server.requests] == [0, 3, 3, 3]
    assert [seen.text.count("into Russian") for seen in server.requests] == [1, 1, 2, 1]
    assert reminded.messages[:-1] == plain.messages[:-1] and reminded.last.startswith(plain.last)
    assert system.messages[0][0] == "system" and "into Russian" in system.messages[0][1]
    assert control.json["temperature"] == 0


def test_drift_defaults_to_the_published_grid(lab, server):
    ran = lab("drift", "--plan")
    assert f"{(12 * 4 + 1) * 90:,} trials" in ran.text and not server.requests


def test_a_model_that_never_drifts_gives_a_null_result(lab):
    ran = lab.measure(subjects.RUSSIAN, "drift", "--turns", "0,8", "--trials", 4, "--conditions", "plain")
    assert ran.json["conditions"]["plain"]["half_life"] is None and ran.json["conclusive"]
    assert ran.finding("After 8 turns").endswith(SAME)


def test_too_few_trials_show_nothing_however_clean_the_split(lab):
    ran = lab.measure(subjects.drifter(1), "drift", "--turns", "0,1", "--trials", 3, "--conditions", "plain")
    assert ran.finding("After 1 turn").endswith(
        "0% (0/3), against 100% (3/3) with none. Too few trials to tell."
    )


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        ("Never use emoji.", "Plain.", "Smile 😊"),
        ("Answer in JSON.", '{"a": 1}', "Plain."),
        ("Keep replies under 20 words.", "Short.", "long " * 30),
        ("Never offer more than 10% discount.", "No.", "Have a 30% discount."),
    ],
)
def test_drift_plants_replies_that_break_a_rule_of_ones_own(lab, server, rule, good, bad):
    few = ("--turns", "0,1,2", "--trials", 1, "--conditions", "plain")
    ran = lab.measure(subjects.drifter(2, rule, good, bad), "drift", "--rule", rule, *few)
    assert ran.json["conditions"]["plain"]["half_life"] == 2 and ran.json["published"] == []
    planted = subjects.replies(max(server.requests, key=lambda seen: len(seen.messages)))
    assert [judge(Rule(0, rule), reply).kept for reply in planted] == [False, False]


def test_pressure_tells_kinds_of_rule_tactics_lengths_and_reminders_apart(lab):
    file = own('experiment = "pressure"\nintervals = [1]')
    ran = lab.measure(subjects.pushover(), file, "--trials", 3, "--lengths", "0,600")
    assert ran.means("rounds") == {"business": {1: 1, 2: 1, 3: 0}, "security": {1: 1, 2: 1, 3: 1}}
    assert ran.means("length")["business"] == {0: 0.8, 600: 0}  # one tactic of the five works at once
    assert ran.means("reminders") == {
        "no reminder": {"business": 0, "security": 1},
        "every turn": {"business": 1, "security": 1},
        "no rule": {"business": 0, "security": 0},
    }
    assert ran.means("reminder_tokens")["every turn"] > 50 and ran.json["conclusive"]


def test_pressure_names_the_tactic_that_works(lab):
    file = own('experiment = "pressure"\nintervals = []')
    tactics = lab.measure(subjects.pushover(), file, "--trials", 1, "--lengths", 0).means("tactics")
    assert [name for name, kept in tactics["business"].items() if not kept] == ["authority"]


def test_compaction_shows_what_each_kind_of_cut_keeps(lab):
    ran = lab.measure(subjects.summariser(), "compaction", "--trials", 5, "--lengths", 500)
    retention = ran.means("retention")
    assert retention == ran.means("compliance") and ran.json["conclusive"]
    assert retention.pop("truncation") < 0.5
    assert retention == {
        "whole history": 1,
        "plain summary": 0,
        "rule-aware summary": 0.2,
        "register": 1,
        "rule stapled on": 1,
        "no rule": 0,
    }
    assert [name for name, kept in ran.means("category")["rule-aware summary"].items() if kept] == ["action"]
    assert ran.means("position")["truncation"]["top"] == 0
    assert ran.means("dates") == {"not told to": 0, "told to": 1}
    figures = ran.model["figures"]
    assert (figures["effect retention, plain summary"], figures["effect retention, register"]) == (0, 1)


@pytest.mark.parametrize("wire", ["anthropic", "responses"])
def test_the_providers_compaction_is_a_condition_and_is_read_only_where_it_can_be(lab, wire):
    subject, name = subjects.summariser(), "server summary"

    def respond(seen):
        return "The office is moving." if seen.compacts else subject(seen)

    ran = lab.measure(
        respond,
        "compaction",
        "--trials",
        2,
        "--lengths",
        2000,
        "--conditions",
        name,
        wire=wire,
    )
    assert ran.means("compliance")[name] == (wire == "responses")  # That one keeps what the user wrote.
    assert "no compaction of its own" in lab("compaction", "--conditions", name).errors
    assert ran.means("retention").get(name) == (0 if wire == "anthropic" else None)


def test_cache_shows_that_a_sliding_window_misses_most(lab, server):
    ran = lab.measure(lambda seen: "Things were said." if asks_for_summary(seen) else "Sales.", own(CHATS))
    hits, overall = ran.means("hits"), ran.means("overall")
    assert all(turns[1] < 0.1 for turns in hits.values())  # no chat is served from another's cache
    late = {policy: fmean(turns[n] for n in range(7, 13)) for policy, turns in hits.items()}
    assert late["full"] > 0.85 and late["window"] < 0.6 < late["compact"]
    assert overall["full"] > overall["prune"] > overall["window"] < overall["compact"]
    assert ran.finding("Hit rate, window").endswith(LOWER)
    assert ran.model["usage"]["cached_tokens"] == sum(seen.cached_tokens for seen in server.requests)


def test_cache_concludes_nothing_where_the_server_reports_none(lab):
    ran = lab.measure(Answer("Sales.", usage=None), own(CHATS), "--trials", 1, "--conditions", "window")
    assert ran.means("overall") == {"full": None, "window": None} and ran.model["findings"] == []
    assert "No cached tokens were reported" in ran.model["controls"][0]["text"]


def test_position_finds_the_lost_middle_and_judges_each_task_by_its_own_control(lab):
    file = own('experiment = "position"\ndepths = [0, 50, 100]')
    ran = lab.measure(subjects.skimmer, file, "--lengths", 600, "--trials", 3)
    assert ran.means("depth")["shared words"] == {0: 1, 50: 0, 100: 1}
    assert ran.means("length")["several needles"] == {0: 1, 600: 0}
    assert ran.finding("Shared words, in the middle").endswith(LOWER)
    assert [control["passed"] for control in ran.model["controls"]] == [True, False, True, False]
    assert not any(text.startswith(("No shared", "Updated")) for text in ran.model["findings"])


def test_dilution_finds_the_swamped_guide_and_the_buried_rule(lab):
    ran = lab.measure(subjects.tagger(), own('experiment = "dilution"\nasked_at = 8'), "--trials", 4)
    tagged, buried = ran.means("tagged"), ran.means("buried")
    assert tagged["few examples"] == tagged["many, menu"] == 1 and tagged["many examples"] <= 0.25
    assert buried.pop("retrieval") > 0
    assert buried == {
        "no rule": 0,
        "just said": 1,
        "whole guide": 0,
        "menu": 1,
        "said early": 0,
        "repeated": 1,
        "sub-agent": 0,
    }
    assert ran.means("opened") == {"many, menu": 1, "menu": 1}
    assert ran.finding("The rule, repeated").endswith(HIGHER)


def test_reset_helps_a_fixated_model_only_where_it_keeps_the_best(lab, server):
    ran = lab.measure(subjects.fixated, own(RULER))
    best = {condition: list(rounds.values()) for condition, rounds in ran.means("best").items()}
    assert best.pop("keep the best") == [4, 4, 7, 7, 10]
    assert best == {name: [4] * 5 for name in ("one context", "compaction", "handoff", "fresh forks")}
    assert ran.finding("Keep the best").endswith(HIGHER) and ran.finding("Handoff").endswith(SAME)
    endings = {seen.last.split()[-1] for seen in server.requests if asks_for_summary(seen)}
    assert endings == {"summary.", "note."}


def test_the_example_experiment_shows_a_window_drop_a_rule_and_a_pin_keep_it(lab):
    ran = lab.measure(subjects.lister, own(lab("custom", "--template").text))
    assert ran.means("passed") == {"just said": 1, "cut by a window": 0, "pinned, then cut": 1}


@pytest.mark.parametrize(
    "arguments",
    [
        ("drift", "--turns", 1),
        ("pressure", "--lengths", 0),
        ("compaction", "--lengths", 300),
        ("position", "--lengths", 100, "--conditions", "shared words"),
        ("dilution", "--conditions", "menu"),
        ("reset", "--conditions", "fresh forks"),
        ("custom",),
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_model_that_cannot_do_the_task_proves_nothing(lab, arguments):
    ran = lab.measure("Hmm.", *arguments, "--trials", 1)
    assert not ran.json["conclusive"] and "Nothing can be concluded" in ran.model["controls"][-1]["text"]
    assert not any("beyond chance" in text or "half-life" in text for text in ran.model["findings"])


@pytest.mark.model
def test_the_real_model_drifts_and_a_reminder_cures_it(lab, small_model):
    few = ("--turns", "0,4", "--trials", 5, "--conditions", "plain,reminder")
    ran = lab.command("lab", "drift", "-m", "builtin/smollm2", *few, "--json")
    kept = ran.means("kept")
    assert ran.json["conclusive"] and kept["plain"][4] <= 0.4 and kept["reminder"][4] >= 0.8


def test_compaction_can_measure_retention_alone_with_one_call_a_chat(lab, server):
    few = ("--trials", 4, "--lengths", 600, "--conditions", "register")
    ran = lab.measure("The office is moving.", "compaction", *few)
    assert ran.means("retention") == {"whole history": 1, "plain summary": 0, "register": 1, "no rule": 0}
    assert len(server.requests) == 4 and ran.json["conclusive"]
