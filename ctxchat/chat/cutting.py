"""Carrying out a cut: its summary or extract, the event, and what is read anew at the break."""

from dataclasses import replace

from ctxchat.chat import detection, prefix, server_compaction
from ctxchat.chat.project import with_project
from ctxchat.chat.session import Session
from ctxchat.chat.summariser import Summariser
from ctxchat.context import cuts
from ctxchat.context.cuts import Plan
from ctxchat.context.extract import extract
from ctxchat.conversation.cut import Author, Cut, Summary
from ctxchat.conversation.events import SetupChanged
from ctxchat.errors import CtxchatError
from ctxchat.rules import extractor

MOST_FAILURES = 3


def merging(session: Session, plan: Plan) -> Plan:
    return replace(plan, merges=plan.kind == "compaction" and cuts.must_merge(session.state, session.budget))


def model_summarises(session: Session) -> bool:
    mode = session.setup.summaries
    return mode == "model" or (
        mode in ("auto", "server") and (session.defaults.helper_summarises or not session.profile.tiny)
    )


def summary_of(
    session: Session, plan: Plan, text: str, author: Author, request: int | None = None
) -> Summary:
    """A summary with the range of messages that it stands for."""
    state = session.state
    covered = [entry.number for entry in cuts.sources(state, plan, session.budget)]
    if plan.merges or plan.sheds_head:
        covered += [number for old in state.head.summaries for number in (old.first, old.last) if number]
    if plan.sheds_head and state.head.opening:
        covered.append(state.head.opening.message)
    return Summary(text.strip(), min(covered, default=0), max(covered, default=0), author, request)


async def written(session: Session, plan: Plan, focus: str = "") -> Summary:
    """The model's summary. Raises if no usable one comes."""
    try:
        by_server = session.setup.summaries == "server" and plan.kind == "compaction"
        if by_server and (summary := await server_compaction.write(session, plan, focus)):
            return summary
        record = await Summariser(session, plan, focus).write()
    finally:
        session.status()
    return summary_of(
        session, plan, record.answer, "handoff" if plan.kind == "reset" else "model", record.number
    )


def extracted(session: Session, plan: Plan) -> Summary:
    state, budget = session.state, session.budget
    earlier = state.head.summaries if plan.merges or plan.sheds_head else ()
    allowance = min(cuts.summary_allowance(state, budget), cuts.freed(state, plan, budget) // 2)
    elsewhere = [rule.text for rule in state.rules if rule.status != "dismissed"]
    elsewhere += [line.text for line in cuts.after(state, plan, budget).head.lines if line.kind == "carried"]
    text = extract(earlier, cuts.sources(state, plan, budget), elsewhere, allowance)
    return summary_of(session, plan, text, "extract")


def _failures(session: Session, plan: Plan) -> int:
    """This model's summaries that have failed in a row. An overflow that was then cured is no failure."""
    model = session.services.profile(
        session.defaults.helper
        if session.defaults.helper_summarises and session.defaults.helper
        else session.setup.model
    )
    records = session.log.requests.of_purpose("handoff" if plan.kind == "reset" else "summary", MOST_FAILURES)
    return next(
        (i for i, record in enumerate(records) if not record.error or record.model != model.name),
        len(records),
    )


def asks_model(session: Session, plan: Plan) -> bool:
    return model_summarises(session) and _failures(session, plan) < MOST_FAILURES


async def cut_or_extract(session: Session, plan: Plan, ready: Summary | CtxchatError | None = None) -> Cut:
    """A cut that must happen, whatever the model does. `ready` is what came of asking it beforehand."""
    if plan.kind not in ("compaction", "reset"):
        return await apply(session, plan)
    plan, summary = merging(session, plan), None
    if not cuts.freed(session.state, plan, session.budget):
        return await apply(session, plan)  # nothing goes but the first request, which the head keeps
    if ready or asks_model(session, plan):
        try:
            if isinstance(ready, CtxchatError):
                raise ready
            summary = ready or await written(session, plan)
        except CtxchatError as error:
            # The reply would fail in the same way, and the chat would have been cut for nothing.
            if (
                error.code in ("unreachable", "auth", "billing", "store")
                and not session.defaults.helper_summarises
            ):
                raise
            text = f"{error.message} The cut was made with an extract instead."
            if _failures(session, plan) >= MOST_FAILURES:
                text += (
                    f" After {MOST_FAILURES} failures in a row the model is no longer asked; /compact tries"
                    " it again."
                )
            session.notice(text, warning=True)
    return await apply(session, plan, summary or extracted(session, plan))


async def apply(session: Session, plan: Plan, summary: Summary | None = None) -> Cut:
    breaks = plan.kind in cuts.FOLDING or plan.stubs
    setup = with_project(session, session.setup) if breaks else session.setup
    if summary and summary.request and not setup.bare:
        _, quotations = extractor.split_summary(session.log.requests.record(summary.request).answer)
        asked = (entry.message for entry in plan.entries if entry.message.role == "user")
        detection.adopt_quoted(session, quotations, {each.number: each.own_text for each in asked})
    cut = cuts.finish(session.state, plan, session.budget, summary, setup)
    session.append(cut, *([SetupChanged(setup)] if setup != session.setup else []))
    if breaks:
        await prefix.reload_tools(session, library_too=plan.kind != "window")
    return cut


async def handoff_note(session: Session, plan: Plan, focus: str = "") -> Summary | None:
    """The note to start over from, as the user leaves it; None if they cancel."""
    try:
        note = await written(session, plan, focus) if model_summarises(session) else extracted(session, plan)
    except CtxchatError as error:
        way_on = "Nothing was cut. Try again, or write the note yourself: /reset NOTE."
        raise CtxchatError(error.code, f"{error.message} {way_on}") from error
    text = (await session.host.edit("Handoff note", note.text) or "").strip()
    return None if not text else note if text == note.text else replace(note, text=text, author="handoff")
