"""Making a request fit its budget, or saying why it cannot."""

import asyncio
from dataclasses import replace

from ctxchat.chat import ahead, cutting
from ctxchat.chat.host import Offer
from ctxchat.chat.session import Session
from ctxchat.context import labels, policies, tokens
from ctxchat.context.addenda import addenda, as_sent, with_addenda
from ctxchat.context.assemble import assemble, lead_blocks, tokens_of
from ctxchat.context.budget import CUT_AT, fixed_tokens
from ctxchat.context.cuts import Plan, plan_reset
from ctxchat.context.turns import protected, turns
from ctxchat.conversation.cut import Cut, Entry
from ctxchat.conversation.events import AddendaAttached
from ctxchat.conversation.message import Message
from ctxchat.conversation.state import State
from ctxchat.errors import CtxchatError
from ctxchat.text import counted

_MOST_CUTS = 4  # for one request
_SLOW_TO_COUNT = 100_000  # characters


def require_fixed_fits(session: Session, state: State) -> None:
    """No cut can help when what no cut may touch is over the budget."""
    budget = session.budget
    fixed = budget.scaled(fixed_tokens(state))
    if fixed <= budget.tokens:
        return
    lead = sum(block.tokens for block in lead_blocks(state.setup))
    kept = tokens_of(state, protected(state))
    _, what, remedy = max(
        (fixed_tokens(state) - lead - kept, "The pinned rules and notes", "/unpin some"),
        (lead, "The system prompt, project file, library and tools", "Shorten them"),
        (kept, "The kept messages", "/unkeep some"),
    )
    raise CtxchatError(
        "pins_exceed_budget",
        f"{what} do not fit: ~{fixed:,} tokens must go in every request, and the budget is {budget.tokens:,}."
        f" Nothing is sent until they do. {remedy}, or raise /budget.",
    )


async def require_room(session: Session, message: Message) -> None:
    """Refuse, before it is stored, a message that cannot be sent."""
    state = session.state
    if _fits_by_bytes(session, replace(state, entries=(*state.entries, Entry(message)))):
        return
    texts = [message.text, *(document.text for document in message.documents)]
    if not tokens.loaded() or sum(map(len, texts)) > _SLOW_TO_COUNT:
        await asyncio.to_thread(tokens_of, state, [Entry(message)])  # off the loop; the counts are cached
    require_fixed_fits(session, state)
    _require_window(session, state, message)


def _require_window(session: Session, state: State, message: Message) -> None:
    budget = session.budget
    size = budget.scaled(tokens_of(state, [Entry(message)]))
    if budget.window_source != "default" and size + budget.scaled(fixed_tokens(state)) > budget.ceiling:
        raise CtxchatError(
            "too_large",
            f"This message is ~{size:,} tokens, and the model's window of {budget.window:,} has no room for"
            " it beside the reply. Shorten it, add its files with /library PATH, or choose a larger model.",
        )


async def fit_to_budget(session: Session) -> bool:
    """Cut what must be cut and put the addenda on. True if it cut and is near the budget all the same."""
    state = session.state
    if ready := _fits_by_bytes(session, state):
        _attach_addenda(session, ready)
        return False
    require_fixed_fits(session, state)
    current = turns(state.entries)[-1]
    if len(current) == 1:
        _require_window(session, replace(state, kept=()), current[0].message)
        if 0 < state.setup.handoff_every <= state.since_reset:
            await _cut(session, plan_reset(state, asking=True))

    cuts = 0
    plan = policies.plan_cut(session.state, session.budget) or policies.last_resort(
        session.state, session.budget
    )
    if plan and ahead.can_wait(session, plan):
        plan = None
    while plan and cuts < _MOST_CUTS:
        await _cut(session, plan)
        cuts += 1
        state, budget = session.state, session.budget
        if policies.stretch(state, budget).holds(as_sent(state, budget)):
            break
        # The project file may have grown, or the window turned out smaller.
        plan = (policies.plan_cut(state, budget) if cuts == 1 else None) or policies.last_resort(
            state, budget
        )

    state, budget = session.state, session.budget
    ready = as_sent(state, budget)
    size = assemble(ready).raw_tokens
    if size > budget.raw:
        _over_budget(session, ready, budget.scaled(size))
    _attach_addenda(session, ready)
    return (
        bool(cuts)
        and state.setup.policy != "window"
        and size > policies.stretch(state, budget).raw_trigger(state)
    )


async def _cut(session: Session, plan: Plan) -> None:
    """A cut that the user did not ask for, and so is told of."""
    prepared = await ahead.take(session) if plan.kind == "compaction" else None
    cut = await cutting.cut_or_extract(session, *(prepared or (plan, None)))
    offers = [Offer("see what was lost", f"/losses {cut.number}")] if cut.known_lost else []
    session.notice(f"To make room, {_in_words(cut)}.", *offers, Offer("undo", "/undo"))


def _in_words(cut: Cut) -> str:
    if cut.summary and cut.summary.last:
        made = "an extract" if cut.summary.author == "extract" else "a summary"
        return f"the model now gets {made} of {labels.messages(cut.summary.first, cut.summary.last)}"
    if cut.removed:
        return f"the model no longer gets {labels.messages(min(cut.removed), max(cut.removed))}"
    if cut.offloaded:
        return f"the model now gets a short note in place of {counted(len(cut.offloaded), 'tool result')}"
    return "the model no longer gets the summaries and your first message"


def _fits_by_bytes(session: Session, state: State) -> State | None:
    """The state as it is sent, if its bytes show that no cut or reminder is due. It needs no table."""
    setup, budget = state.setup, session.budget
    if tokens.loaded() or setup.compact_every or setup.handoff_every or len(state.entries) > budget.raw:
        return None
    with tokens.by_bytes(1):
        added = addenda(state, budget)
        ready = with_addenda(state, added)
        fits = assemble(ready).raw_tokens <= budget.raw * CUT_AT
    return ready if fits and all(line.kind != "reminder" for line in added) else None


def _attach_addenda(session: Session, ready: State) -> None:
    last = session.state.entries[-1]
    if added := ready.entries[-1].addenda[len(last.addenda) :]:
        session.append(AddendaAttached(last.number, added))


def _over_budget(session: Session, state: State, size: int) -> None:
    require_fixed_fits(session, state)
    budget = session.budget
    if not policies.stretch(state, budget).holds(state):
        cause = (
            "and the policy full never cuts" if state.setup.policy == "full" else "with nothing left to cut"
        )
        raise CtxchatError(
            "overflow",
            f"The request is ~{size:,} tokens, over the budget of {budget.tokens:,}, {cause}. "
            "Make room with /compact, /drop or /reset, raise /budget, or change /policy.",
        )
    asking = turns(state.entries)[-1][0].message
    offers = [
        Offer("add it to the library instead", f"/library {each.name}") for each in asking.documents[:1]
    ]
    text = (
        f"Message {asking.number} is too large for the budget of {budget.tokens:,} tokens. It is sent whole."
    )
    session.notice(text, *offers, warning=True, once=True)
