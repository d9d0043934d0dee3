"""Random runs of messages and commands, held to the promises in docs/context.md."""

import os
import random

import pytest

from ctxchat.context.assemble import assemble
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import CutReversed, SetupChanged
from ctxchat.providers.model import Options
from ctxchat.settings.table import POLICIES
from tests.support.chats import WIRES, asks_for_summary, words
from tests.support.server import Answer

BUDGET = 700
SEEDS = int(os.environ.get("CTXCHAT_SEEDS", "16"))
# What a command may rightly refuse in a random run
REFUSALS = {"not_found", "usage", "summary_failed", "overflow", "pins_exceed_budget", "bad_request"}


def line_for(chat, rng, step):
    rule = rng.choice([0, *(each.id for each in chat.session.state.rules)])
    message = rng.randint(1, chat.session.state.latest + 1)
    if rng.random() < 0.55:
        stated = f"From now on, never mention item{step}. " if rng.random() < 0.08 else ""
        return stated + words(rng.choice((5, 40, 90)), f"message{step}")
    return rng.choice(
        [
            *(f"/pin Keep marker{step} safe", f"/unpin {rule}", f"/revoke {rule}", f"/pin {rule}"),
            *("/compact", "/compact", "/compact --preview", "/compact --extract", "/handoff"),
            *(
                "/reset",
                f"/reset note{step}",
                f"/note fact{step}",
                "/note --remove 1",
                f"/summary short{step}",
            ),
            *(f"/drop {message}", f"/undrop {message}", f"/keep {message}", "/undo", "/undo", "/restore 1"),
            *(
                f"/unkeep {rng.choice([0, *chat.session.state.kept])}",
                f"/system Be brief {step}",
                "/remind always",
            ),
            *("/remind auto", "/retry", f"/edit changed{step}", "/previous", "restart", "restart"),
            *(f"/policy {rng.choice(POLICIES)}", f"/set compact_every {rng.choice((0, 3))}", "/why marker"),
            f"/set handoff_every {rng.choice((0, 0, 5))}",
        ]
    )


def broke_since(log, event):
    """Whether a recorded break lies between an event and the leaf."""
    setup = log.state_at(event).setup
    leads = log.leads_to(log.leaf)
    return any(
        isinstance(value, Cut | CutReversed)
        or (isinstance(value, SetupChanged) and value.setup.breaks_from(setup))
        for id, _, _, value in log.events()
        if id > event and leads(id)
    )


async def check_request(chat, record, seen, previous):
    log = chat.session.log
    stored, state = log.requests.working_set(record.number), log.state_at(log.requests.event(record.number))
    model = await chat.session.connect(chat.session.setup.model)
    # 1. The store, the blocks that are shown and the wire hold the same bytes.
    assert log.requests.body(record.number) == seen.body
    assert model.encode(stored, Options("default", None, None, log.name)).body == seen.body
    assert stored.tokens <= BUDGET
    if record.purpose != "chat":
        return
    assert stored.blocks == assemble(state).blocks
    # 3. A pinned rule is in every chat request, and a note too.
    for text in (*(rule.text for rule in state.pinned), *(note.text for note in state.notes)):
        assert text in seen.text
    # 4. On one branch each request extends the one before, but for a recorded break.
    if previous and log.leads_to(log.leaf)(event := log.requests.event(previous)):
        before = log.requests.working_set(previous).blocks
        assert stored.blocks[: len(before)] == before or broke_since(log, event)


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_any_run_keeps_the_promises(chats, server, seed):
    rng = random.Random(seed)

    def respond(seen):
        if asks_for_summary(seen):
            return rng.choice([*["Things were said."] * 6, "", words(400), Answer(status=400, error="No.")])
        return words(rng.choice((3, 30, 80)), "reply") if rng.random() < 0.96 else Answer(status=400)

    server.respond = respond
    chat = chats.open(wire=WIRES[seed // 4 % 4], budget=BUDGET, policy=POLICIES[seed % 4], window=100_000)
    await chat.submit("Hello.")
    typed, previous = ["Hello."], None
    for step in range(90):
        if (line := line_for(chat, rng, step)) == "restart":
            state = chat.session.state
            chat = await chats.restart(chat)
            assert chat.session.state == state
            continue
        outcome = await chat.submit(line)
        assert not outcome.error or outcome.error.code in REFUSALS, (line, outcome.error.code)
        if outcome.error and outcome.error.code == "overflow":
            assert chat.session.setup.policy == "full" or chat.session.state.kept
        for record in outcome.requests:
            await check_request(chat, record, server.requests[record.number - 1], previous)
            previous = record.number if record.purpose == "chat" else previous
        if line[0] != "/" and outcome.requests:
            typed.append(line)
    # 2. The transcript loses nothing.
    assert len(chat.session.log.requests) == len(server.requests)
    assert set(typed) <= {message.text for _, message in chat.session.log.every_message()}
