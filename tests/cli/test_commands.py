"""The subcommands, their JSON and their exit statuses."""

import json
from pathlib import Path

import pytest

from ctxchat import __version__
from ctxchat.cli import main
from tests.support.chats import ctxchat, flags


def play(server, text, *more, name="script.txt"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return ctxchat("play", name, "--json", *flags(server), *more)


def test_play_prints_a_line_an_input_and_goes_on_after_an_error(server):
    done = play(server, "Hello.\n\n/pin Answer in JSON.\n/nonsense\nAgain.\n/quit\nNever sent.\n")
    hello, pin, wrong, again, _ = done.json()
    assert done.returncode == 1 and len(server.requests) == 2
    assert (hello["reply"], hello["output"], hello["error"]) == ("OK.", None, None)
    assert pin["reply"] is None and "Pinned" in pin["output"] and wrong["error"]["code"] == "unknown_command"
    assert again["rules"] == [{"id": 1, "text": "Answer in JSON.", "state": "pinned", "verdict": "broken"}]
    (request,) = again["requests"]
    seen = server.requests[1]
    assert (request["number"], request["purpose"]) == (2, "chat")
    assert (request["input_tokens"], request["cached_tokens"]) == (seen.prompt_tokens, seen.cached_tokens)
    why = ctxchat("why", hello["session"][:4], "answer IN json", "--json").json()[0]
    assert (why["verdict"], why["checked"]) == ("ignored", True)


def test_play_names_the_cures_that_why_offers(server):
    Path("script.txt").write_text("/pin Answer in JSON.\nHello.\n/why\n")
    done = ctxchat("play", "script.txt", *flags(server))
    assert b"To try each fix on this reply: /why --replay" in done.stderr and b"To try" not in done.stdout


def test_a_jsonl_script_saved_by_windows_reads_the_same_and_a_bad_line_is_named(server):
    script = '"Two\\nlines, é"\r\n{"text": 1}\r\n"Lone \\ud800"\r\n'.encode("utf-16")
    first, bad, lone = play(server, script, name="script.jsonl").json()
    assert server.requests[0].last == "Two\nlines, é" and first["error"] is None
    assert "line 2" in bad["error"]["message"] and lone["reply"] == "OK."


def test_sessions_are_listed_searched_and_erased(server, home):
    assert ctxchat("sessions", "--json").json() == [[]] and list(home.iterdir()) == []
    lines = play(server, "Plan Lisbon.\n/new\nPlan Porto.\n我想去东京旅行\n").json()
    assert [each["title"] for each in ctxchat("sessions", "--json").json()[0]] == [
        "Plan Porto.",
        "Plan Lisbon.",
    ]
    assert [each["session"] for each in ctxchat("sessions", "东京", "--json").json()[0]] == [
        lines[2]["session"]
    ]
    assert ctxchat("delete", lines[0]["session"]).returncode == 0
    assert b"Lisbon" not in (home / "sessions.db").read_bytes()
    assert ctxchat("delete", lines[0]["session"]).returncode == 1


def test_rules_detect_answers_line_for_line():
    lines = [json.dumps({"text": "Thanks. From now on, no seafood."}), "not json", '{"text": "Hello?"}']
    done = ctxchat("rules", "detect", stdin=("\ufeff" + "\r\n".join(lines)))
    assert [each["pinned"] for each in done.json()] == [["From now on, no seafood."], [], []]
    assert done.returncode == 1 and "Line 2" in done.errors


@pytest.mark.parametrize(("rule", "status"), [("No commas.", 1), ("At most 5 words.", 0), ("Be kind.", 3)])
def test_rules_check_exits_with_its_verdict(rule, status):
    assert ctxchat("rules", "check", rule, stdin="Yes, of course.").returncode == status


@pytest.mark.parametrize(
    ("arguments", "status", "told"),
    [
        (["--version"], 0, __version__),
        (["--help"], 0, "audit"),
        (["sesions"], 2, "Did you mean sessions?"),
        (["--bare", "palY", "x"], 2, "Did you mean play?"),
        (["--", "sessions"], 2, "needs a terminal"),
        (["hello"], 2, "needs a terminal"),
        (["two", "words"], 2, "extra argument, words. Put quotes"),
        (["--budget", "lots", "-p", "x"], 2, "a whole number"),
        (["--key-env", "sk-secret-1", "-p", "x"], 2, "not the key itself"),
        (["-c", "-r", "abc"], 2, "one of them"),
        (["play", "missing.txt"], 1, "Cannot read missing.txt"),
        (["why", "last", "x"], 1, "no session yet"),
        (["completion", "zsh"], 0, "_CTXCHAT_COMPLETE"),
    ],
)
def test_a_call_is_told_apart_and_a_wrong_one_is_explained(capsys, arguments, status, told):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    out, errors = capsys.readouterr()
    assert stopped.value.code == status and told in (errors if status else out) and "sk-secret" not in errors


def test_a_broken_config_is_named_with_its_line(server, home):
    (home / "config.toml").write_text('budget = 8000\npolicy = "compact\n')
    done = ctxchat("-p", "Hello.", *flags(server))
    assert done.returncode == 1 and "config.toml" in done.errors and "line 2" in done.errors


@pytest.mark.parametrize(
    ("typed", "offered"), [("ctxchat ins", "inspect"), ("ctxchat play x --policy pr", "prune")]
)
def test_the_shell_is_offered_commands_and_values(typed, offered):
    asking = {"_CTXCHAT_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert ctxchat(**asking).text.split() == [f"plain,{offered}"]
