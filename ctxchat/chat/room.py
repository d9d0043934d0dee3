"""Making a request fit its budget, or saying why it cannot."""

import asyncio
from dataclasses import replace

from ctxchat.chat import cutting
from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Offer
from ctxchat.context import policies, tokens
from ctxchat.context.assemble import assemble, lead_blocks, tokens_of
from ctxchat.context.budget import fixed_tokens
from ctxchat.context.cuts import plan_reset
from ctxchat.context.riders import as_sent
from ctxchat.context.turns import protected, turns
from ctxchat.conversation.cut import Entry
from ctxchat.conversation.events import Rode
from ctxchat.conversation.message import Message
from ctxchat.conversation.state import State
from ctxchat.errors import CtxchatError

_MOST_CUTS = 4  # for one request
_SLOW_TO_COUNT = 100_000  # characters


def require_fixed_fits(chat: Chat, state: State) -> None:
    """No cut can help when what no cut may touch is over the budget."""
    budget = chat.budget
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


async def admit(chat: Chat, state: State, message: Message) -> None:
    """Refuse, before it is stored, a message that cannot be sent."""
    texts = [message.text, *(document.text for document in message.documents)]
    if not tokens.loaded() or sum(map(len, texts)) > _SLOW_TO_COUNT:
        await asyncio.to_thread(tokens_of, state, [Entry(message)])  # off the loop; the counts are cached
    require_fixed_fits(chat, state)
    _require_window(chat, state, message)


def _require_window(chat: Chat, state: State, message: Message) -> None:
    budget = chat.budget
    size = budget.scaled(tokens_of(state, [Entry(message)]))
    if budget.window_source != "default" and size + budget.scaled(fixed_tokens(state)) > budget.ceiling:
        raise CtxchatError(
            "too_large",
            f"This message is ~{size:,} tokens, and the model's window of {budget.window:,} has no room for"
            " it beside the reply. Shorten it, add its files with /library PATH, or choose a larger model.",
        )


async def make(chat: Chat) -> bool:
    """Cut what must be cut and put the riders on. True if it cut and is near the budget all the same."""
    state = chat.state
    require_fixed_fits(chat, state)
    current = turns(state.entries)[-1]
    if len(current) == 1:
        _require_window(chat, replace(state, kept=()), current[0].message)
        if 0 < state.setup.handoff_every <= state.since_reset:
            await cutting.cut_or_extract(chat, plan_reset(state, asking=True))

    cuts = 0
    plan = policies.plan_cut(chat.state, chat.budget) or policies.last_resort(chat.state, chat.budget)
    while plan and cuts < _MOST_CUTS:
        await cutting.cut_or_extract(chat, plan)
        cuts += 1
        state, budget = chat.state, chat.budget
        if policies.stretch(state, budget).holds(as_sent(state, budget)):
            break
        # The project file may have grown, or the window turned out smaller.
        plan = (policies.plan_cut(state, budget) if cuts == 1 else None) or policies.last_resort(
            state, budget
        )

    state, budget = chat.state, chat.budget
    ready = as_sent(state, budget)
    size = assemble(ready).raw_tokens
    if size > budget.raw:
        _over_budget(chat, ready, budget.scaled(size))
    if riders := ready.entries[-1].riders[len(state.entries[-1].riders) :]:
        chat.append(Rode(state.entries[-1].number, riders))
    return (
        bool(cuts)
        and state.setup.policy != "window"
        and size > policies.stretch(state, budget).raw_trigger(state)
    )


def _over_budget(chat: Chat, state: State, size: int) -> None:
    require_fixed_fits(chat, state)
    budget = chat.budget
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
    chat.notice(text, *offers, warning=True, once=True)
