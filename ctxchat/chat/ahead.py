"""Writing the summary for the next cut while the user reads, so that no message waits for it."""

import asyncio

from ctxchat.chat import cutting
from ctxchat.chat.session import Session, SummaryAhead, writing_ahead
from ctxchat.context import cuts, policies
from ctxchat.context.addenda import as_sent
from ctxchat.context.cuts import Plan
from ctxchat.conversation.cut import Summary
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import user_message
from ctxchat.conversation.state import State, step
from ctxchat.errors import CtxchatError

_QUEUED = 0.1  # seconds for a message that was queued to go first, so that no call is made only to be stopped


def start(session: Session) -> None:
    """Call it when a reply has ended. It asks only for a summary that any next message would need."""
    drop(session)
    state = session.state
    asked = step(state, MessageAdded(user_message(state.latest + 1, "")))
    plan = policies.plan_cut(asked, session.budget)
    if plan and _needs_model(session, plan := cutting.merging(session, plan)):
        session.ahead = SummaryAhead(state, plan, session.spawn(_write(session, asked, plan)))


async def _write(session: Session, asked: State, plan: Plan) -> Summary | CtxchatError:
    writing_ahead.set(True)
    await asyncio.sleep(_QUEUED)
    try:
        summary = await cutting.written(session, plan)
    except CtxchatError as error:
        return error
    # A rehearsal: what is read from each message is remembered, so the cut itself is quick.
    await asyncio.to_thread(cuts.finish, asked, plan, session.budget, summary)
    return summary


def _needs_model(session: Session, plan: Plan) -> bool:
    return (
        plan.kind == "compaction"
        and cutting.asks_model(session, plan)
        and bool(cuts.freed(session.state, plan, session.budget))
    )


def drop(session: Session) -> None:
    if session.ahead:
        session.ahead.task.cancel()
        session.ahead = None


def drop_if_stale(session: Session, *, asking: bool = False) -> None:
    """With `asking`, the newest message is the one that the summary was written for."""
    if session.ahead:
        then, now = session.ahead.state, session.state
        entries = now.entries[:-1] if asking else now.entries
        if any(
            getattr(then, name) != getattr(now, name) for name in ("setup", "head", "kept", "broken_at")
        ) or tuple(then.entries) != tuple(entries):
            drop(session)


def can_wait(session: Session, plan: Plan) -> bool:
    """Whether to send the newest message uncut, since it fits the budget and no summary is ready."""
    state = session.state
    drop_if_stale(session, asking=True)
    return (
        session.defaults.writes_ahead
        and state.entries[-1].message.role == "user"
        and not state.setup.compact_every
        and not (session.ahead and session.ahead.task.done())
        and _needs_model(session, plan)
        and session.budget.holds(as_sent(state, session.budget))
    )


async def take(session: Session) -> tuple[Plan, Summary | CtxchatError] | None:
    """The cut that was prepared, once it is ready. None if there is none, or it is worth asking again."""
    drop_if_stale(session, asking=True)
    if not (ahead := session.ahead):
        return None
    session.status("Summarising")
    try:
        result = await ahead.task
    finally:
        session.ahead = None
        session.status()
    passing = isinstance(result, CtxchatError) and result.code != "summary_failed"
    return None if passing else (ahead.plan, result)
