"""Claude Code, codex, opencode and a LangGraph app each hold a chat through the proxy."""

import json
import os
import shlex
from contextlib import closing, contextmanager

import pytest

from ctxchat.chat.why.diagnosis import diagnose
from ctxchat.store.sessions import Store
from tests.support.real_clients import CLIENTS, LANGGRAPH, hold_chat
from tests.support.watching import RULE, cuts, purposes, transcript, verdict

pytest_plugins = ["tests.support.real_servers"]


@pytest.fixture(autouse=True)
def installed():
    if not (CLIENTS / "installed").exists():
        stop = pytest.fail if os.environ.get("CTXCHAT_REQUIRE_SERVERS") else pytest.skip
        stop("the apps are not installed; run scripts/install-clients")


@contextmanager
def watched(tmp_path, *runs, **upstream):
    """Gives the one session, and each run's output with the bodies that the upstream had by then."""
    (folder := tmp_path / "watch").mkdir()
    results = json.loads(hold_chat(folder, runs, **upstream).communicate()[0])
    assert [each["err"] for each in results if each["status"] or "without a record" in each["err"]] == []
    with closing(Store(folder / "sessions.db")) as store:
        (only,) = store.listing()
        session = store.read(only.name)
        if bodies := results[-1]["bodies"]:
            assert sorted(session.requests.body(each.number).decode() for each in session.requests) == sorted(
                bodies
            )
        yield session, results


def test_claude_code_loses_a_rule_at_compact_and_the_guard_puts_it_back(tmp_path):
    def claude(*lines):
        return ["sh", "-ec", "\n".join(f"claude -c -p {shlex.quote(line)}" for line in lines)]

    runs = (
        ["--", "claude", "-p", RULE],
        ["--wire", "anthropic", "--", *claude("Plan a trip.", "/compact", "And Porto?")],
        ["--guard", "--wire", "anthropic", "--", *claude("And Faro?", "And Braga?")],
    )
    with watched(tmp_path, *runs) as (session, (first, lost, guarded)):
        assert first["out"] == "This is reply 1.\n"
        assert transcript(session)[::2] == [RULE, "Plan a trip.", "And Porto?", "And Faro?", "And Braga?"]
        assert purposes(session) == ["chat", "chat", "summary", "chat", "chat", "chat"]
        assert [kind for kind, _ in cuts(session)] == ["compaction"]
        assert [rule.text for rule in session.state.rules] == [RULE]

        assert RULE not in lost["bodies"][-1] and f"Lost: {RULE}" in lost["err"]
        story = diagnose(session, "never use semicolons", request=4)
        assert (story.verdict, story.by) == ("lost", "compaction")

        assert [body.count(RULE) for body in guarded["bodies"][-2:]] == [1, 1]
        assert verdict(session, RULE) == "sent"
        assert session.requests.record(6).forecast.cause == "none"


def test_codex(tmp_path):
    codex = [
        "--",
        "codex",
        "exec",
        "--skip-git-repo-check",
        "-c",
        "analytics.enabled=false",
        "--disable",
        "plugins",
    ]
    runs = [*codex, RULE], [*codex, "resume", "--last", "Plan a trip."]
    with watched(tmp_path, *runs, suffix="/v1") as (session, results):
        assert transcript(session) == [RULE, "This is reply 1.", "Plan a trip.", "This is reply 2."]
        assert (cuts(session), verdict(session, RULE)) == ([], "sent")
        assert "tool definitions" in results[-1]["err"]


def test_opencode_with_its_title_and_a_sub_agent(tmp_path):
    run = ["--", "opencode", "run", "-m", "anthropic/claude-sonnet-4-5", f"{RULE} Have an agent look."]
    with watched(tmp_path, run) as (session, _):
        assert sorted(purposes(session)) == ["chat", "chat", "delegate", "side"]
        assert [message.role for message in session.messages()] == ["user", "assistant", "tool", "assistant"]
        assert [rule.text for rule in session.state.rules] == [RULE]


def test_a_langgraph_app_that_trims(tmp_path):
    run = ["--", *LANGGRAPH, RULE, "Plan a trip.", "And Porto?", "And Faro?"]
    with watched(tmp_path, run, suffix="/v1") as (session, results):
        assert transcript(session)[1::2] == results[0]["out"].splitlines()
        assert cuts(session) == [("window", (1, 2)), ("window", (3, 4))]
        assert verdict(session, RULE) == ("lost", "window")


@pytest.mark.model
def test_a_guarded_langgraph_app_on_the_built_in_model(tmp_path, small_model):
    run = ["--guard", "--", *LANGGRAPH, RULE, "Name a city.", "Name a river."]
    with watched(tmp_path, run, suffix="/v1", weights=small_model) as (session, results):
        assert "\n".join(transcript(session)[1::2]) + "\n" == results[0]["out"]
        assert RULE.encode() in session.requests.body(3)
        assert session.requests.record(2).usage.cached_tokens > 0
        assert f"Put back: {RULE}" in results[0]["err"]
