"""The policies: what each takes out when the budget is near. Planning calls no model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ctxchat.context import offload
from ctxchat.context.addenda import addenda, with_addenda
from ctxchat.context.assemble import assemble, tokens_of
from ctxchat.context.budget import Budget
from ctxchat.context.cuts import Plan, after, summary_allowance
from ctxchat.context.register import due
from ctxchat.context.turns import Stretch, flat, removable, rounds, turns, unprotected
from ctxchat.conversation.cut import CutKind, Stub
from ctxchat.conversation.state import State

RECENT_TURNS = 2  # kept whole by a compaction, where they fit


@dataclass(frozen=True)
class Policy:
    help: str
    plan: Callable[[State, Budget], Plan | None]


def plan_cut(state: State, budget: Budget) -> Plan | None:
    """The cut that must come before the newest message or tool result is sent, if any."""
    if not state.entries or state.setup.policy == "full":
        return None
    if (stretched := stretch(state, budget)) is not budget and stretched.holds(state):
        return None
    return POLICIES[state.setup.policy].plan(state, stretched) or _on_interval(state)


def stretch(state: State, budget: Budget) -> Budget:
    """The budget, grown by a newest message that no cut could make fit, as far as the window allows.

    Such a message then does not cost the chat its history.
    """
    asking = tokens_of(state, turns(state.entries)[-1][:1]) if state.entries else 0
    if asking <= budget.raw_room(state):
        return budget
    tokens = budget.tokens + budget.scaled(asking)
    return replace(
        budget, tokens=tokens if budget.window_source == "default" else min(tokens, budget.ceiling)
    )


def _size(state: State, budget: Budget) -> int:
    return assemble(with_addenda(state, addenda(state, budget))).raw_tokens


def _compact(state: State, budget: Budget) -> Plan | None:
    if _size(state, budget) <= budget.raw_trigger(state):
        return None
    stubs = _older_results(state)
    if stubs and _size_after(state, Plan("offload", (), stubs), budget) <= budget.raw_level(state, 0.6):
        return Plan("offload", (), stubs)
    stretches = removable(state)
    goal = budget.raw_level(state, 0.5) - summary_allowance(state, budget)
    plan = _oldest("compaction", state, budget, stubs, goal, least=len(stretches) - RECENT_TURNS)
    # A summary of next to nothing would cost a call and the cache, and free no room.
    worthwhile = tokens_of(state, plan.entries) > budget.raw_room(state) // 10
    return plan if plan.entries and (worthwhile or _size(state, budget) > budget.raw) else None


def _prune(state: State, budget: Budget) -> Plan | None:
    if _size(state, budget) <= budget.raw_trigger(state):
        return None
    goal = max(budget.raw // 2, budget.raw_level(state, 0.3))
    plan = _oldest("prune", state, budget, _older_results(state), goal)
    return plan if plan.entries else Plan("offload", (), plan.stubs) if plan.stubs else None


def _window(state: State, budget: Budget) -> Plan | None:
    if _size(state, budget) <= budget.raw:
        return None
    plan = _oldest("window", state, budget, (), budget.raw, least=1)
    return plan if plan.entries else None


def _on_interval(state: State) -> Plan | None:
    setup = state.setup
    asking = state.entries[-1].message.role == "user"
    if setup.policy != "compact" or not asking or not 0 < setup.compact_every <= state.since_compaction:
        return None
    earlier = turns(state.entries)[: -1 - setup.overlap]
    entries = flat(unprotected(state, earlier))
    return Plan("compaction", entries) if entries else None


def _older_results(state: State) -> tuple[Stub, ...]:
    return offload.notes(flat(removable(state)))


def _size_after(state: State, plan: Plan, budget: Budget) -> int:
    return _size(after(state, plan, budget), budget)


def _oldest(
    kind: CutKind, state: State, budget: Budget, stubs: Sequence[Stub], goal: int, least: int = 0
) -> Plan:
    """The fewest oldest stretches, and `least` at any rate, whose going brings the request to `goal`."""
    offloaded = after(state, Plan("offload", (), stubs), budget) if stubs else state
    stretches: list[Stretch] = removable(state)
    sizes = [tokens_of(offloaded, stretch) for stretch in removable(offloaded)]
    taken = min(max(0, least), len(stretches))
    while True:
        plan = Plan(kind, flat(stretches[:taken]), stubs)
        # Measured again after each step, since the head grows by the rules that the cut turns held.
        excess = _size_after(state, plan, budget) - goal if taken or stubs else _size(state, budget) - goal
        if excess <= 0 or taken == len(stretches):
            return plan
        while excess > 0 and taken < len(stretches):
            excess -= sizes[taken]
            taken += 1


def last_resort(state: State, budget: Budget) -> Plan | None:
    """When a policy's cut has left the request over budget: the newest results, then the head itself."""
    if state.setup.policy == "full" or not state.entries:
        return None
    if stretch(state, budget).holds(with_addenda(state, due(state))):
        return None
    current = turns(state.entries)[-1]
    if stubs := offload.notes(flat(rounds(current)[-1:]), budget.raw_room(state) // (8 * len(current))):
        return Plan("offload", (), stubs)
    plan = Plan("prune", flat(removable(state)), sheds_head=True)
    return plan if assemble(after(state, plan, budget)).raw_tokens < assemble(state).raw_tokens else None


POLICIES = {
    "compact": Policy("offloads old tool output, then summarises the oldest turns", _compact),
    "prune": Policy("offloads old tool output, then drops the oldest turns down to half the budget", _prune),
    "window": Policy("drops just enough of the oldest turns, every turn", _window),
    "full": Policy("never cuts; a request over the budget is an error", lambda state, budget: None),
}
