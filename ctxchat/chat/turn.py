"""A turn: from a message to its last reply, through any cuts, tool rounds and second tries."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ctxchat.chat import blame, budgeting, detection, judging, prefix, refusals, subagent, titles, unanswered
from ctxchat.chat.host import Finish, Offer, Outcome, ReplyStreamed
from ctxchat.chat.replies import stream_reply, warn_about
from ctxchat.chat.session import Session
from ctxchat.chat.tools import calls
from ctxchat.context.assemble import attachment_tokens
from ctxchat.context.cuts import Plan, finish
from ctxchat.conversation.cut import Entry, PromptLine
from ctxchat.conversation.events import AddendaAttached, MessageAdded
from ctxchat.conversation.message import Attachment, Message, user_message
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.text import one_line
from ctxchat.tools import attachments

Turn = AsyncGenerator[ReplyStreamed | Outcome, None]  # each reply's text as it comes, and then the outcome

LONGEST_MESSAGE = 10_000_000  # characters
MOST_ROUNDS = 50
MOST_RETRIES = 2  # of a reply that breaks an enforced rule
_MOST_REFILLS = 3
_FINISHES: dict[str, Finish] = {"length": "length", "refused": "filtered"}


async def accept(session: Session, typed: str, piped: str, files: Sequence[Path]) -> None:
    """Store a new message, or refuse it. Only the `typed` part can state a rule."""
    guesses: list[str] = []
    loaded = [await asyncio.to_thread(attachments.load, path, tell=guesses.append) for path in files]
    for guess in guesses:
        session.notice(guess)
    text = "\n\n".join(filter(None, (typed, piped)))
    message = await compose(session, text, [*session.attachments, *loaded])
    message = replace(message, typed=typed) if piped else message
    await detection.read_ahead(session, message.own_text)
    close_last_turn(session)
    # Sending a failed message again is a retry of it, and not a second copy.
    latest = session.state.latest
    last = session.log.find(latest)
    if not (last and last.value == replace(message, number=latest) and unanswered.take_up(session, latest)):
        add_message(session, message)
    session.attachments.clear()


async def compose(session: Session, text: str, files: Sequence[Attachment]) -> Message:
    """A message that is known to be fit to send. It has no number yet."""
    if not text.strip() and not files:
        raise UsageError("There is nothing to send. Type a message.")
    if len(text) > LONGEST_MESSAGE:
        remedy = "Add a longer text with /library."
        raise CtxchatError("too_large", f"A message may have {LONGEST_MESSAGE:,} characters. {remedy}")
    message = user_message(0, text, files)
    await budgeting.require_room(session, message)
    return message


def add_message(session: Session, message: Message) -> None:
    """Put the user's message on disk, with the rules that it states."""
    close_last_turn(session)
    message = replace(message, number=session.log.next_number("said"))
    session.append(MessageAdded(message))
    for file in message.attachments:
        session.notice(f"Attached {file.name}: ~{session.budget.scaled(attachment_tokens(file)):,} tokens.")
    detection.read_message(session, message.number, message.own_text)
    titles.retitle(session)


def close_last_turn(session: Session) -> None:
    """Finish what a crash left open. A message that the user has brought back with /undrop stays."""
    calls.close_open_calls(session)
    for last in session.state.entries[-1:]:
        if not last.message.planted and not session.log.removal(last.number, session.log.leaf):
            unanswered.leave_out(session)


async def run(session: Session, remark: str = "") -> Turn:
    """Get the reply to the message that waits for one."""
    asked = session.state.latest
    try:
        async with aclosing(_rounds(session, remark)) as rounds:
            async for event in rounds:
                yield event
        reply = session.log.message(session.state.entries[-1].number)[1]
        warn_about(session, reply)
        outcome = Outcome(reply.text, marks=reply.marks, finish=_FINISHES.get(reply.ending, "stop"))
    except CtxchatError as error:
        if error.code in ("unreachable", "auth"):
            await session.services.disconnect(session.setup.model)
        outcome = _failed(session, asked, error)
    finally:
        session.status()
        with suppress(CtxchatError):  # If the store has failed, the next message does this.
            unanswered.leave_out(session)
    yield outcome


async def _rounds(session: Session, remark: str) -> AsyncGenerator[ReplyStreamed, None]:
    """Ask until a reply calls no tool and breaks no enforced rule."""
    await session.connect(session.setup.model)
    remark = "\n\n".join(filter(None, (remark, await prefix.prepare_turn(session))))
    rounds = retries = refills = 0
    learnt: set[str] = set()
    while True:
        refills = refills + 1 if await budgeting.fit_to_budget(session) else 0
        if refills > _MOST_REFILLS:
            raise CtxchatError(
                "budget",
                f"Tool results filled the budget again after {_MOST_REFILLS} cuts, so the turn ends here. "
                "Raise /budget, or ask for less at once.",
            )
        try:
            async with aclosing(stream_reply(session, remark)) as stream:
                async for event in stream:
                    yield event
        except CtxchatError as error:
            if not refusals.learn_from(session, error, learnt):
                raise
            continue
        reply, remark = session.state.entries[-1].message, remark if session.parent else ""
        learnt.clear()
        if reply.calls and (rounds := rounds + 1) > MOST_ROUNDS:
            calls.close_open_calls(session, f"Not run: the limit of {MOST_ROUNDS} rounds a turn was reached.")
            text = f"The model was stopped after {MOST_ROUNDS} tool rounds. Say so if it should go on."
            raise CtxchatError("tool_rounds", text)
        if reply.calls:
            await calls.run_calls(session, reply, partial(delegate, session))
        elif _enforce(session, replace(reply, marks=await judging.review(session, reply)), retries):
            retries += 1
        else:
            return


def _enforce(session: Session, reply: Message, retries: int) -> bool:
    """Take out a reply that broke an enforced rule, so that it teaches nothing. True means ask again."""
    rules = {rule.id: rule for rule in session.state.pinned if rule.enforced}
    broken = [(rules[mark.rule], mark) for mark in reply.marks if not mark.kept and mark.rule in rules]
    if not broken:
        return False
    session.append(finish(session.state, Plan("breach", [Entry(reply)]), session.budget))
    rule, mark = broken[0]
    if retries == MOST_RETRIES:
        judged = f", in the judgement of {mark.judge}" if mark.judge else ""
        raise CtxchatError(
            "rule_broken",
            f"Rule {rule.id} ({one_line(rule.text, 60)}) was broken {retries + 1} times{judged}: "
            f"{mark.reason}. Try /think or another model, or correct its check with /rules check.",
        )
    last = session.state.entries[-1]
    lines = (PromptLine("breach", rule.id, f"{rule.text} ({mark.reason})") for rule, mark in broken)
    session.append(AddendaAttached(last.number, tuple(line for line in lines if line not in last.addenda)))
    session.notice(f"The reply broke rule {rule.id} ({mark.reason}). Asking again.")
    return True


def _failed(session: Session, asked: int, error: CtxchatError) -> Outcome:
    last = next(session.log.messages(backwards=True), None)
    if last and last.number > asked and error.code == "rule_broken":
        return Outcome(error=error, marks=last.marks)
    answered = last and last.number > asked
    text = last.text if last and answered and last.role == "assistant" else ""
    offers = (*blame.name_fault(session, error), Offer("try again", "/retry"))
    return Outcome(text or None, error=error, unanswered=not answered, offers=offers)


async def delegate(parent: Session, task: str) -> str:
    """Have a sub-agent take a turn on a task, and give its report."""
    with subagent.opened(parent, task) as agent:
        *_, outcome = [event async for event in run(agent, subagent.not_told(parent, agent, task))]
    assert isinstance(outcome, Outcome)
    if outcome.error:
        raise outcome.error
    return subagent.report(outcome.reply or "")
