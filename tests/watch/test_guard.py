"""With --guard, a missing rule is added where it then stays, and nothing else changes."""

import json
from contextlib import closing

import pytest

from ctxchat.conversation.events import RuleChanged
from ctxchat.conversation.rule import Rule
from tests.support.server import Answer, Seen
from tests.support.watching import PATHS, RULE, FakeApp, assistant, body_of, user, verdict

ADDED = f"Standing rules, for every reply:\n- {RULE}"


def messages(app, index=-1):
    return Seen("", app.wire, {}, app.sent[index]).messages


@pytest.mark.parametrize("wire", PATHS)
def test_a_lost_rule_is_put_back_and_stays_in_its_place(store, wire):
    app = FakeApp(store, wire, guard=True)
    history = app.chat(RULE, "Plan a trip.")
    assert app.sent[1] == json.dumps(body_of(wire, history[:3])).encode()

    history = app.chat("And Porto?", "And Faro?", "And Évora?", history=history[2:])
    assert messages(app, 2)[-1] == ("user", f"And Porto?\n\n{ADDED}")
    assert messages(app, 4)[:5] == messages(app, 3) and messages(app, 3)[:3] == messages(app, 2)
    before, after = json.dumps(body_of(wire, history[:-1])).encode().split(json.dumps(history[2]).encode())
    assert app.sent[-1].startswith(before) and app.sent[-1].endswith(after)

    session = app.session
    assert session.requests.body(5) == app.sent[-1]
    assert [b.text for b in session.requests.working_set(5).blocks if b.kind == "rider"] == [ADDED]
    assert session.requests.record(5).forecast.cause in ("none", "minimum")
    assert verdict(session, RULE) == "sent"
    assert f"Put back: {RULE}" in app.close()


def test_the_addition_moves_on_when_its_message_is_cut(store):
    app, history = FakeApp(store, guard=True), []
    for text in (RULE, "One.", "Two.", "Three.", "Four.", "Five."):
        history = app.chat(text, history=history[-2:])
    assert [body.decode().count(RULE) for body in app.sent] == [1] * 6
    app.close()


def test_a_later_watch_keeps_the_place(store):
    first = FakeApp(store, guard=True, pins=[RULE])
    history = first.chat("Plan a trip.", "To Lisbon.")
    first.close()
    second = FakeApp(store, guard=True)
    second.chat("More.", history=history)
    assert messages(second)[:3] == messages(first)
    second.close()


@pytest.mark.parametrize("wire", ["chat", "anthropic", "responses"])
def test_a_rule_pinned_in_a_tool_loop_comes_after_the_signed_reply(store, wire):
    app = FakeApp(store, wire, guard=True)
    app.ask([user("Read the file.")], Answer(calls=[("read", {})]))
    with closing(store.open("last")) as log:
        log.append(RuleChanged(Rule(1, RULE)))
    id, function = "call_1_0", {"name": "read", "arguments": "{}"}
    loop = {
        "chat": [
            {"role": "assistant", "tool_calls": [{"id": id, "function": function}]},
            {"role": "tool", "tool_call_id": id, "content": "Text."},
        ],
        "anthropic": [
            assistant([{"type": "tool_use", "id": id, "name": "read", "input": {}}]),
            user([{"type": "tool_result", "tool_use_id": id, "content": "Text."}]),
        ],
        "responses": [
            {"type": "function_call", "call_id": id, **function},
            {"type": "function_call_output", "call_id": id, "output": "Text."},
        ],
    }
    app.ask([user("Read the file."), *loop[wire]])
    assert messages(app) == [*messages(app, 0), ("assistant", "read({})"), ("tool", "Text."), ("user", ADDED)]
    assert Seen("", wire, {}, app.sent[-1]).unpaired() is None
    app.close()


def test_a_side_call_gets_no_rule(store):
    app = FakeApp(store, guard=True, pins=[RULE])
    app.ask([user("Generate a title for this conversation: Plan a trip to Lisbon.")])
    app.ask([user("Count the files.")], headers={"thread-id": "one", "x-openai-subagent": "review"})
    assert not any(RULE.encode() in body for body in app.sent)
    app.close()


def test_a_call_for_a_summary_has_the_chat_as_the_model_saw_it(store):
    app, named = FakeApp(store, "anthropic", guard=True, pins=[RULE]), {"x-claude-code-session-id": "one"}
    history = app.chat("Plan a trip.", headers=named)
    app.ask([*history, user("Your task is to create a detailed summary of it.")], headers=named)
    assert messages(app)[:1] == messages(app, 0)
    app.ask([user("This session is being continued from a previous conversation. A trip.")], headers=named)
    assert app.sent[-1].decode().count(RULE) == 1
    app.close()


def test_a_rule_that_was_taken_back_is_not_put_back(store):
    app = FakeApp(store, guard=True)
    history = app.chat(RULE, "Forget the rule about semicolons, you can use them again.", "Plan a trip.")
    app.chat("More.", history=history[4:])
    assert b"semicolons" not in app.sent[-1]
    app.close()


def test_history_that_the_server_holds_gets_a_rule_once(store):
    app = FakeApp(store, "responses", guard=True, pins=[RULE])
    app.ask("Plan a trip.")
    app.ask("More.", previous_response_id="resp_1")
    assert [json.loads(body)["input"] for body in app.sent] == [f"Plan a trip.\n\n{ADDED}", "More."]
    app.close()


def test_without_the_guard_nothing_is_added(store):
    app = FakeApp(store, pins=[RULE])
    app.chat("Plan a trip.")
    assert RULE.encode() not in app.sent[0]
    assert verdict(app.session, RULE)[0] == "lost"
    app.close()
