"""However an app rewrites its history, the session follows what was sent, and the guard holds."""

import os
import random

import pytest

from tests.support.server import Answer, Seen
from tests.support.watching import RULE, FakeApp, assistant, transcript, user

NAMED = {"headers": {"thread-id": "one"}, "tools": [{"name": "read"}]}


@pytest.mark.parametrize("seed", range(int(os.environ.get("CTXCHAT_SEEDS", 12))))
def test_the_working_set_is_what_was_sent(store, seed):
    chance, app = random.Random(seed), FakeApp(store, guard=True)
    history = app.chat(RULE, **NAMED)
    head, said = [], [each["content"] for each in history]
    for turn in range(25):
        starts = [at for at, each in enumerate(history) if each["role"] == "user"]
        match chance.choice(["go on"] * 4 + ["window", "middle", "summary", "clear"]):
            case "window":
                history = history[chance.choice(starts) :]
            case "middle" if len(starts) > 2:
                left = history[: starts[1]] + history[chance.choice(starts[2:]) :]
                # What is also an earlier stretch of the chat cannot be told from going back to edit it.
                history = history if any(history[at : at + len(left)] == left for at in starts) else left
            case "summary":
                head = [user(f"Summary of the conversation, at turn {turn}.")]
                history = history[chance.choice([*starts, len(history)]) :]
            case "clear":
                history = [
                    each | {"content": "[cleared]"} if each["role"] == "tool" else each for each in history
                ]
        history.append(user(chance.choice(["continue", f"What of item {turn}?"])))
        said.append(history[-1]["content"])
        if chance.random() < 0.3:
            app.ask(head + history, Answer(calls=[("read", {})]), **NAMED)
            id = f"call_{len(app.sent)}_0"
            history.append(
                assistant("") | {"tool_calls": [{"id": id, "function": {"name": "read", "arguments": "{}"}}]}
            )
            history.append({"role": "tool", "tool_call_id": id, "content": f"Result {turn}."})
            said += ["", f"Result {turn}."]
        history.append(app.ask(head + history, chance.choice(["OK.", f"Item {turn} is done."]), **NAMED))
        said.append(history[-1]["content"])

        state = app.session.state
        assert [entry.stub or entry.message.text for entry in state.entries] == [
            m["content"] for m in history
        ]
        assert [summary.text for summary in state.head.summaries] == [each["content"] for each in head]
        seen = Seen("", "chat", {}, app.sent[-1])
        assert (seen.text.count(RULE), seen.unpaired()) == (1, None)
    assert transcript(app.session) == said
    app.close()
