"""What the next request, a cut or a switch will cost, worked out with no call to a model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ctxchat.chat.session import SessionView
from ctxchat.context import cuts, labels, policies
from ctxchat.context.addenda import as_sent
from ctxchat.context.assemble import assemble, attachment_tokens
from ctxchat.context.budget import Budget
from ctxchat.context.cache import reread
from ctxchat.context.cuts import Plan
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Attachment, user_message
from ctxchat.conversation.model import Cost, ModelChoice, Usage
from ctxchat.conversation.state import State, step
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.providers.prices import cost_of
from ctxchat.text import counted

_MOST_PREVIEWED = 5000  # messages; an import may leave far more uncut


def price(
    session: SessionView, model: ModelChoice, tokens: int, cached: int = 0, output: int = 0
) -> Cost | None:
    return cost_of(model, session.config, Usage(tokens, cached, output_tokens=output), time.time())


def cache_cost(session: SessionView, before: State, after: State) -> str:
    """A sentence on what a change makes the next request read afresh."""
    new = assemble(after, session.scale(after.setup.model))
    switched = before.setup.model != after.setup.model
    tokens = new.tokens if switched else reread(assemble(before), new)
    if not tokens or not len(session.log.requests):
        return ""
    full, hit = price(session, after.setup.model, tokens), price(session, after.setup.model, tokens, tokens)
    extra = (
        f", ~{labels.dollars(full.dollars - hit.dollars)} extra"
        if full and hit and full.dollars > hit.dollars
        else ""
    )
    return f"The next request has ~{tokens:,} tokens that are not cached{extra}."


@dataclass(frozen=True)
class RequestPreview:
    """The next request, were the draft sent now."""

    added: tuple[Block, ...]  # beyond the last chat request; the draft's have no message number
    tokens: int  # of the whole request, before any cut
    draft_tokens: int
    budget: Budget
    cut: str  # the cut that sending would bring, in words; "" for none
    working_set: WorkingSet


def next_request(
    state: State, budget: Budget, last: WorkingSet | None, draft: str, files: Sequence[Attachment]
) -> RequestPreview:
    """`last` is the last chat request. It takes values only, so that a thread can do the counting."""
    if len(state.entries) > _MOST_PREVIEWED:
        note = (
            f"{len(state.entries):,} messages are far over the budget: sending will offer to summarise them."
        )
        return RequestPreview((), 0, 0, budget, note, WorkingSet())
    asked = _asking(state, draft, files)
    working_set = assemble(as_sent(asked, budget), budget.scale)
    sent = {(block.role, block.text, block.message) for block in last.blocks} if last else set()
    added = tuple(
        replace(block, message=None) if block.message == asked.latest else block
        for block in working_set.blocks
        if (block.role, block.text, block.message) not in sent
    )
    drafted = sum(block.tokens for block in added if block.message is None and block.kind == "message")
    drafted += sum(map(attachment_tokens, files))
    plan = policies.plan_cut(asked, budget)
    cut = _in_words(plan) if plan else ""
    return RequestPreview(added, working_set.tokens, budget.scaled(drafted), budget, cut, working_set)


def _asking(state: State, draft: str = "", files: Sequence[Attachment] = ()) -> State:
    return step(state, MessageAdded(user_message(state.latest + 1, draft, files)))


def _in_words(plan: Plan) -> str:
    if not plan.entries:
        return f"Sending will replace {counted(len(plan.stubs), 'tool result')} with a short note."
    messages = labels.messages(plan.entries[0].number, plan.entries[-1].number)
    return (
        f"A summary is due for {messages}." if plan.kind == "compaction" else f"Sending will drop {messages}."
    )


@dataclass(frozen=True)
class PolicyOutlook:
    """What one policy would do to this chat."""

    policy: str
    help: str
    messages: int  # kept whole
    tokens: int
    afresh: int  # tokens that the cache could not serve
    cost: Cost | None  # of the next request, with the call for a summary


def outlooks(session: SessionView) -> tuple[str, list[PolicyOutlook]]:
    """A heading, and each policy's outlook. A chat within its budget is shown as if it had reached it."""
    state, budget = _asking(session.state), session.budget
    now = assemble(state, budget.scale)
    heading = f"At the budget of {budget.tokens:,} tokens, with {counted(len(state.entries) - 1, 'message')}:"
    if now.tokens <= budget.tokens:
        budget = replace(budget, tokens=max(1, int(now.tokens * 0.9)))
        heading = (
            f"Were the budget {budget.tokens:,} tokens, which these {len(state.entries) - 1:,} messages just"
            " exceed:"
        )
    found = []
    for name, policy in policies.POLICIES.items():
        plan = policy.plan(state, budget)
        left = cuts.after(state, plan, budget) if plan else state
        summary = (
            budget.scaled(cuts.summary_allowance(state, budget)) if plan and plan.kind == "compaction" else 0
        )
        after = assemble(left, budget.scale)
        tokens, afresh = after.tokens + summary, reread(now, after) + summary
        asking = now.tokens if summary else 0  # the call for the summary reads the cached prefix
        cost = price(session, state.setup.model, tokens + asking, tokens - afresh + asking, summary)
        found.append(PolicyOutlook(name, policy.help, len(left.entries) - 1, tokens, afresh, cost))
    return heading, found
