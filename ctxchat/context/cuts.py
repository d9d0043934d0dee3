"""Planning a cut, and finishing it into the event that is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ctxchat.context import carried, register
from ctxchat.context.assemble import assemble, head_blocks, tokens_of
from ctxchat.context.budget import Budget
from ctxchat.context.losses import losses
from ctxchat.context.tokens import clip
from ctxchat.context.turns import flat, numbers, turns, unprotected
from ctxchat.conversation.cut import Cut, CutKind, Entry, Head, Opening, Stub, Summary
from ctxchat.conversation.events import CutReversed
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.state import State, step

# These rewrite the start of the request anyway. The others spare the head, and so the cache up to them.
FOLDING = ("compaction", "window", "prune", "reset")
_LEAST_CARRIED = 300  # tokens
_LONGEST_SUMMARY = 1200  # tokens asked for; a model may overshoot up to the whole share


@dataclass(frozen=True)
class Plan:
    kind: CutKind
    entries: Sequence[Entry] = ()  # to be removed
    stubs: Sequence[Stub] = ()
    sheds_head: bool = False  # the first request, summaries and carried sentences go too
    merges: bool = False  # its summary replaces the earlier ones


def plan_compaction(state: State, recent: int) -> Plan:
    """All but the last turns, as /compact asks."""
    return Plan("compaction", flat(unprotected(state, turns(state.entries)[:-recent])))


def plan_reset(state: State, *, asking: bool = False) -> Plan:
    """Every turn; with `asking`, all but the message that waits for its reply."""
    return Plan(
        "reset", flat(unprotected(state, turns(state.entries)[: -1 if asking else None])), sheds_head=True
    )


def summary_share(state: State, budget: Budget) -> int:
    """The raw tokens that all summaries may take together."""
    return budget.raw_room(state) // 4


def _carrying_share(state: State, plan: Plan, budget: Budget) -> int:
    """The raw tokens that suggested rules and carried sentences may take together."""
    held = [line for line in state.head.lines if line.kind in ("suggested", "carried")]
    # A cut of little but the user's own words must still make room.
    more = max(_LEAST_CARRIED, tokens_of(state, plan.entries) // 2)
    most = sum(block.tokens for block in head_blocks(Head(lines=tuple(held)))) + more
    return min(most, budget.raw // 7, budget.raw_room(state) // 5)


def summary_allowance(state: State, budget: Budget) -> int:
    """The raw tokens asked of one summary."""
    return min(_LONGEST_SUMMARY, budget.raw_room(state) // 10)


def must_merge(state: State, budget: Budget) -> bool:
    """Summaries are appended, so that the head stays cached, until one more would outgrow their share."""
    held = sum(block.tokens for block in head_blocks(Head(summaries=state.head.summaries)))
    return held > 0 and held + summary_allowance(state, budget) > summary_share(state, budget)


def sources(state: State, plan: Plan, budget: Budget) -> list[Entry]:
    """The entries that a summary must stand for: a first request that stays whole is not one."""
    opening = _opening(state, plan, budget)
    return [
        entry for entry in plan.entries if not (opening and opening.whole and opening.message == entry.number)
    ]


def _opening(state: State, plan: Plan, budget: Budget) -> Opening | None:
    opening = state.head.opening
    if plan.sheds_head:
        return None
    if plan.kind != "compaction":
        return None if opening and opening.message in numbers(plan.entries) else opening
    for entry in plan.entries:
        if entry.number == state.opening and not opening:
            message = entry.message
            opening = Opening(entry.number, message.text, whole=not (message.documents or message.images))
    if not opening:
        return None
    text = clip(opening.text, min(budget.raw // 10, budget.raw_room(state) // 5))
    return Opening(opening.message, text, opening.whole and text == opening.text) if text.strip() else None


def _cut(state: State, plan: Plan, budget: Budget, summary: Summary | None = None) -> Cut:
    removed = numbers(plan.entries)
    gone = set(removed)
    folds = plan.kind in FOLDING
    summaries = () if plan.sheds_head else state.head.summaries
    if summary:
        # An extract cannot read an encrypted compaction, and so cannot stand for it.
        unread = [
            old
            for old in summaries
            if old.compaction and (old.author, summary.author) == ("hidden", "extract")
        ]
        summaries = (*(unread if plan.merges or summary.compaction else summaries), summary)
    opening = _opening(state, plan, budget)
    lines = tuple(line for line in state.head.lines if not (line.kind == "carried" and line.id in gone))
    if folds:
        staying = set(numbers(state.entries)) - gone
        record = [] if plan.sheds_head else carried.candidates(state, staying)
        record = [line for line in record if not (opening and line.text in opening.text)]
        spare = 0 if plan.sheds_head and plan.kind != "reset" else _carrying_share(state, plan, budget)
        lines = register.folded(state, staying, record, spare)
    head = Head(opening, summaries, lines)
    stubs = tuple(stub for stub in plan.stubs if stub.message not in gone)
    return Cut(plan.kind, removed, stubs, None if head == state.head else head, folds, summary)


def after(state: State, plan: Plan, budget: Budget) -> State:
    """The state that a plan would leave, before any summary is added."""
    return step(state, _cut(state, plan, budget))


def finish(
    state: State, plan: Plan, budget: Budget, summary: Summary | None = None, setup: Setup | None = None
) -> Cut:
    return measured(state, _cut(state, plan, budget, summary), budget, setup)


def measured(state: State, cut: Cut, budget: Budget, setup: Setup | None = None) -> Cut:
    """The cut with its figures. `setup` is the one that follows it, where the project was read anew."""
    left = replace(step(state, cut), setup=setup or state.setup)
    return replace(
        cut,
        tokens_before=assemble(state, budget.scale).tokens,
        tokens_after=assemble(left, budget.scale).tokens,
        lost=len(losses(state, left, in_sentences=False)),
    )


def freed(state: State, plan: Plan, budget: Budget) -> int:
    """The raw tokens that a summary must be shorter than."""
    merged = head_blocks(Head(summaries=state.head.summaries if plan.merges else ()))
    return tokens_of(state, sources(state, plan, budget)) + sum(block.tokens for block in merged)


def undo(cut: Cut, before: State, now: State) -> CutReversed:
    """The event that takes a cut back. `before` is the state that it was made in."""
    left = {entry.number: entry for entry in step(before, cut).entries}
    present = {entry.number: entry for entry in now.entries}
    entries = []
    for entry in before.entries:
        kept, current = left.get(entry.number), present.get(entry.number)
        if kept is None:
            entries.append(entry)
        elif kept != entry and current:  # it gets its text and addenda back, and keeps those added since
            entries.append(replace(entry, addenda=entry.addenda + current.addenda[len(kept.addenda) :]))
    return CutReversed(tuple(entries), cut.number, before.head if cut.head else None, before.opening)
