"""Carrying out a cut: its summary or extract, the event, and what is read anew at the break."""

from dataclasses import replace

from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Offer
from ctxchat.chat.project import with_project
from ctxchat.chat.summarising import Summariser
from ctxchat.chat.tools import offered
from ctxchat.context import cuts
from ctxchat.context.cuts import Plan
from ctxchat.context.extract import extract
from ctxchat.conversation.cut import Author, Cut, Summary
from ctxchat.conversation.events import Configured
from ctxchat.conversation.setup import Setup
from ctxchat.errors import CtxchatError

MOST_FAILURES = 3


def merging(chat: Chat, plan: Plan) -> Plan:
    return replace(plan, merges=plan.kind == "compaction" and cuts.must_merge(chat.state, chat.budget))


def model_summarises(chat: Chat) -> bool:
    mode = chat.setup.summaries
    return mode == "model" or (mode == "auto" and (chat.helper_summarises or not chat.profile.tiny))


def summary_of(chat: Chat, plan: Plan, text: str, author: Author, request: int | None = None) -> Summary:
    """A summary with the range of messages that it stands for."""
    state = chat.state
    covered = [entry.number for entry in cuts.sources(state, plan, chat.budget)]
    if plan.merges or plan.sheds_head:
        covered += [number for old in state.head.summaries for number in (old.first, old.last) if number]
    if plan.sheds_head and state.head.opening:
        covered.append(state.head.opening.message)
    return Summary(text.strip(), min(covered, default=0), max(covered, default=0), author, request)


async def written(chat: Chat, plan: Plan, focus: str = "") -> Summary:
    """The model's summary. Raises if no usable one comes."""
    try:
        record = await Summariser(chat, plan, focus).write()
    finally:
        chat.status()
    return summary_of(
        chat, plan, record.answer, "handoff" if plan.kind == "reset" else "model", record.number
    )


def extracted(chat: Chat, plan: Plan) -> Summary:
    state, budget = chat.state, chat.budget
    earlier = state.head.summaries if plan.merges or plan.sheds_head else ()
    allowance = min(cuts.summary_allowance(state, budget), cuts.freed(state, plan, budget) // 2)
    text = extract(earlier, cuts.sources(state, plan, budget), state.rules, allowance)
    return summary_of(chat, plan, text, "extract")


def _failures(chat: Chat, plan: Plan) -> int:
    """This model's summaries that have failed in a row. An overflow that was then cured is no failure."""
    model = chat.services.profile(chat.helper if chat.helper_summarises and chat.helper else chat.setup.model)
    records = chat.log.requests.of_purpose("handoff" if plan.kind == "reset" else "summary", MOST_FAILURES)
    return next(
        (i for i, record in enumerate(records) if not record.error or record.model != model.name),
        len(records),
    )


async def cut_or_extract(chat: Chat, plan: Plan) -> None:
    """A cut that must happen, whatever the model does."""
    if plan.kind not in ("compaction", "reset"):
        await apply(chat, plan)
        return
    plan, summary = merging(chat, plan), None
    if not cuts.freed(chat.state, plan, chat.budget):
        await apply(chat, plan)  # nothing goes but the first request, which the head keeps
        return
    if model_summarises(chat) and _failures(chat, plan) < MOST_FAILURES:
        try:
            summary = await written(chat, plan)
        except CtxchatError as error:
            # The reply would fail in the same way, and the chat would have been cut for nothing.
            if error.code in ("unreachable", "auth", "billing", "store") and not chat.helper_summarises:
                raise
            text = f"{error.message} The cut was made with an extract instead."
            if _failures(chat, plan) >= MOST_FAILURES:
                text += (
                    f" After {MOST_FAILURES} failures in a row the model is no longer asked; /compact tries"
                    " it again."
                )
            chat.notice(text, Offer("undo the cut", "/undo"), warning=True)
    await apply(chat, plan, summary or extracted(chat, plan))


async def apply(chat: Chat, plan: Plan, summary: Summary | None = None) -> Cut:
    breaks = plan.kind in cuts.FOLDING or plan.stubs
    setup = with_project(chat, chat.setup) if breaks else chat.setup
    cut = cuts.finish(chat.state, plan, chat.budget, summary, setup)
    chat.append(cut, *([Configured(setup)] if setup != chat.setup else []))
    if breaks:
        await offered.refresh(chat, reread=plan.kind != "window")
    return cut


async def take_break(chat: Chat, setup: Setup) -> None:
    """Go on with `setup`. The prefix changes anyway, so the project file, library and tools are read anew."""
    setup = with_project(chat, setup)
    if setup != chat.setup:
        chat.append(Configured(setup))
    await offered.refresh(chat)


async def handoff_note(chat: Chat, plan: Plan, focus: str = "") -> Summary | None:
    """The note to start over from, as the user leaves it; None if they cancel."""
    try:
        note = await written(chat, plan, focus) if model_summarises(chat) else extracted(chat, plan)
    except CtxchatError as error:
        way_on = "Nothing was cut. Try again, or write the note yourself: /reset NOTE."
        raise CtxchatError(error.code, f"{error.message} {way_on}") from error
    text = (await chat.host.edit("Handoff note", note.text) or "").strip()
    return None if not text else note if text == note.text else replace(note, text=text, author="handoff")
