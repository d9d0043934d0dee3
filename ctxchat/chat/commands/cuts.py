"""Commands that cut the working set, protect parts of it, and bring things back."""

from dataclasses import replace
from itertools import islice

from ctxchat.chat import cutting, estimates, reports
from ctxchat.chat.commands.base import (
    Command,
    first_word,
    flags,
    is_number,
    nothing_more,
    number,
    numbers,
    words,
)
from ctxchat.chat.host import Offer, Outcome
from ctxchat.chat.session import Session
from ctxchat.context import cuts, labels
from ctxchat.context.assemble import assemble
from ctxchat.context.cuts import Plan
from ctxchat.context.losses import Loss, losses
from ctxchat.context.policies import RECENT_TURNS
from ctxchat.context.tokens import count
from ctxchat.context.turns import turn_of, unprotected
from ctxchat.conversation.cut import Cut, Entry, Summary
from ctxchat.conversation.events import CutReversed, KeepChanged, NoteChanged
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.state import step
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.text import counted, one_line

_NOTHING_CUT = "Nothing was cut."


def _figures(cut: Cut) -> str:
    fate = "lost or encrypted" if cut.lost and cut.encrypted else "lost"
    return f"~{cut.tokens_before:,} → ~{cut.tokens_after:,} tokens, {counted(cut.lost, 'detail')} {fate}"


def _loss_lines(found: list[Loss]) -> list[str]:
    return [
        f"{index:>4}  {loss.kind:<11}  {one_line(loss.text, 70)}"
        + (f"  (message {loss.message})" if loss.message else "  (a summary)" * (loss.kind != "instruction"))
        for index, loss in enumerate(found, 1)
    ]


async def _make(session: Session, done: str, plan: Plan, summary: Summary | None = None) -> Outcome:
    before = session.state
    cut = await cutting.apply(session, plan, summary)
    losses = [Offer("see what was lost", "/losses")] if cut.known_lost else []
    offers = (*losses, Offer("undo", "/undo"))
    text = f"{done}: {_figures(cut)}. {estimates.cache_cost(session, before, session.state)}"
    return Outcome(output=text.strip(), offers=offers)


async def _compact(session: Session, rest: str) -> Outcome | str:
    given, focus = flags(rest, "preview", "edit", "extract")
    state = session.state
    plan = cutting.merging(session, cuts.plan_compaction(state, RECENT_TURNS))
    if not cuts.sources(state, plan, session.budget):
        return "There is nothing to compact yet: the first request and the last two turns always stay."
    by_model = cutting.model_summarises(session) and "extract" not in given
    try:
        summary = (
            await cutting.written(session, plan, focus) if by_model else cutting.extracted(session, plan)
        )
    except CtxchatError as error:
        way_on = "Try /compact again, /compact --extract to cut with no model, or /reset."
        error = CtxchatError(error.code, f"{error.message} {_NOTHING_CUT} {way_on}")
        return Outcome(error=error, offers=(Offer("cut with an extract", "/compact --extract"),))
    if not by_model and count(summary.text) >= cuts.freed(state, plan, session.budget):
        return f"Those turns are too short to gain by compacting. {_NOTHING_CUT}"
    if "preview" in given:
        return _preview(session, plan, summary, f"{'' if by_model else '--extract '}{focus}")
    if "edit" in given:
        if not (text := (await session.host.edit("Summary", summary.text) or "").strip()):
            return _NOTHING_CUT
        summary = (
            summary if text == summary.text else replace(summary, text=text, author="user", compaction=None)
        )
    how = " with an extract made in code" if summary.author == "extract" else ""
    return await _make(session, f"Compacted {labels.span(summary.first, summary.last)}{how}", plan, summary)


def _preview(session: Session, plan: Plan, summary: Summary, arguments: str) -> Outcome:
    state = session.state
    cut = cuts.finish(state, plan, session.budget, summary)
    left = step(state, cut)
    lines = [
        f"Compacting {labels.span(summary.first, summary.last)} would free "
        f"~{cut.tokens_before - cut.tokens_after:,} tokens: {_figures(cut)}. Nothing is cut yet.",
        estimates.cache_cost(session, state, left),
        "",
        summary.text,
        *(["", "Lost:", *_loss_lines(losses(state, left))] if cut.lost else []),
    ]
    offers = (Offer("cut", f"/compact {arguments}"), Offer("edit, then cut", f"/compact --edit {arguments}"))
    return Outcome(output="\n".join(lines), offers=offers)


async def _reset(session: Session, note: str) -> Outcome:
    summary = Summary(note, 0, 0, "handoff") if note else None
    return await _make(session, "Started afresh", cuts.plan_reset(session.state), summary)


async def _handoff(session: Session, focus: str) -> Outcome | str:
    plan = cuts.plan_reset(session.state)
    if not plan.entries:
        return "There is nothing to hand off yet."
    note = await cutting.handoff_note(session, plan, focus)
    return await _make(session, "Started afresh from the handoff note", plan, note) if note else _NOTHING_CUT


async def _note(session: Session, rest: str) -> str:
    given, text = flags(rest, "remove=")
    notes = {note.id: note.text for note in session.state.notes}
    if "remove" in given:
        nothing_more(text, "/note --remove N")
        if (id := number(given["remove"], "/note --remove N")) not in notes:
            raise CtxchatError("not_found", f"There is no note {id}. /note lists them.")
        session.append(NoteChanged(id, ""))
        return f"Removed note {id}. It leaves the working set at the next cut."
    if not text:
        return (
            "\n".join(f"{id}. {each}" for id, each in notes.items()) or "No notes yet: /note TEXT adds one."
        )
    return _noted(session, text)


def _noted(session: Session, text: str) -> str:
    id = next(
        (note.id for note in session.state.notes if note.text == text), session.log.next_number("noted")
    )
    session.append(NoteChanged(id, text))
    return f"Note {id} crosses every cut: {one_line(text)}"


async def _drop(session: Session, rest: str) -> Outcome:
    state = session.state
    entries: dict[int, Entry] = {}
    for wanted in numbers(rest, "/drop N, with a message's number from the gutter"):
        _, message = session.log.message(wanted)
        turn = turn_of(state.entries, wanted)
        carried = any(line.kind == "carried" and line.id == wanted for line in state.head.lines)
        if not turn and (carried or (state.head.opening and state.head.opening.message == wanted)):
            turn = [Entry(message)]
        if not turn:
            raise CtxchatError("not_found", f"Message {wanted} is out of the working set already.")
        if not unprotected(state, [turn]):
            raise UsageError(f"The turn of message {wanted} is kept. Release it with /unkeep first.")
        entries |= {entry.number: entry for entry in turn}
    plan = Plan("drop", [entries[each] for each in sorted(entries)])
    return await _make(session, f"Dropped {counted(len(entries), 'message')}", plan)


def _bring_back(session: Session, wanted: int) -> bool:
    """Put a message's turn back in the working set, whole. False if it is there."""
    state, log = session.state, session.log
    session.log.message(wanted)
    if entry := state.entry(wanted):
        entries = [replace(entry, stub="")] if entry.stub else []
    else:
        entries, removal = [], log.removal(wanted, log.leaf)
        while removal and not entries:  # a first request leaves twice: for the head, and then from it
            event = log.parent(removal.event)
            entries = turn_of(log.state_at(event).entries, wanted)
            removal = log.removal(wanted, event)
        entries = [entry for entry in entries if not state.entry(entry.number)]
    if entries:
        opening = state.head.opening
        doubled = opening and any(entry.number == opening.message for entry in entries)
        session.append(
            CutReversed(tuple(entries), head=replace(state.head, opening=None) if doubled else None)
        )
    return bool(entries)


async def _undrop(session: Session, rest: str) -> str:
    wanted = number(rest, "/undrop N")
    if not _bring_back(session, wanted):
        return f"Message {wanted} is in the working set already."
    return f"The turn of message {wanted} is back in the working set.{_over(session)}"


def _over(session: Session) -> str:
    near = assemble(session.state).raw_tokens > session.budget.raw_trigger(session.state)
    return " That is near or over the budget, so the next message may cut again: see /budget." if near else ""


async def _keep(session: Session, rest: str) -> str:
    wanted = number(rest, "/keep N")
    with session.log.together():
        back = _bring_back(session, wanted)
        session.append(KeepChanged(wanted))
    return f"The turn of message {wanted} is {'back, and ' if back else ''}protected from cuts."


async def _unkeep(session: Session, rest: str) -> str:
    wanted = number(rest, "/unkeep N")
    turn = {wanted, *(entry.number for entry in turn_of(session.state.entries, wanted))}
    if not (kept := turn.intersection(session.state.kept)):
        raise CtxchatError("not_found", f"Message {wanted} is not kept. /keep N protects one.")
    session.append(*(KeepChanged(each, False) for each in sorted(kept)))
    return f"The turn of message {wanted} may be cut again."


async def _undo(session: Session, rest: str) -> str:
    log, before = session.log, session.state
    event, cut = next(
        (each for each in log.cuts() if each[1].kind not in ("redact", "unanswered")), (0, None)
    )
    if not cut:
        raise CtxchatError("not_found", "There is no cut to undo. /edit and /retry take back a turn.")
    session.append(cuts.undo(cut, log.state_at(log.parent(event)), before))
    cost = estimates.cache_cost(session, before, session.state)
    return f"Undid cut {cut.number} ({cut.kind}). {cost}{_over(session)}"


async def _losses(session: Session, rest: str) -> str:
    report = reports.loss_report(session.log, number(rest, "/losses [CUT]") if rest else None)
    cut = report.cut
    lines = [
        f"Cut {cut.number} ({cut.kind}) took {counted(len(report.sources), 'message')}: {_figures(cut)}."
    ]
    lines += ["", cut.summary.text] if cut.summary else []
    if report.losses:
        lines += ["", *_loss_lines(report.losses), "", f"/restore {cut.number} N brings item N back."]
    if not rest and (earlier := [str(each.number) for _, each in islice(session.log.cuts(), 1, 6)]):
        lines += ["", f"/losses CUT shows an earlier cut: {', '.join(earlier)}."]
    return "\n".join(lines)


async def _restore(session: Session, rest: str) -> str:
    *cut, wanted = numbers(rest, "/restore [CUT] N, with an item's number from /losses")
    nothing_more(" ".join(map(str, cut[1:])), "/restore [CUT] N")
    report = reports.loss_report(session.log, cut[0] if cut else None)
    if not 0 < wanted <= len(report.losses):
        raise CtxchatError("not_found", f"Cut {report.cut.number} has no item {wanted}. /losses lists them.")
    loss = report.losses[wanted - 1]
    if loss.kind not in ("rule", "instruction"):
        return _noted(session, loss.sentence)
    rule = session.pin(Rule(0, loss.text))
    return f"◆ Pinned rule {rule.id}: {one_line(rule.text)}"


async def _summary(session: Session, rest: str) -> Outcome | str:
    state, (word, text) = session.state, first_word(rest)
    summaries = list(state.head.summaries)
    index, text = (number(word, "") - 1, text) if is_number(word) else (len(summaries) - 1, rest)
    if not 0 <= index < len(summaries):
        held = counted(len(summaries), "summary", "summaries")
        raise CtxchatError("not_found", f"The working set has {held}, numbered from 1. /compact makes one.")
    old = summaries[index]
    text = (text or await session.host.edit(f"Summary {index + 1}", old.text) or "").strip()
    if text in ("", old.text):
        return f"Summary {index + 1} is unchanged:\n{old.text}"
    summaries[index] = replace(
        old, text=text, author="handoff" if old.author == "handoff" else "user", compaction=None
    )
    cut = Cut("edit", head=replace(state.head, summaries=tuple(summaries)), summary=summaries[index])
    session.append(cuts.measured(state, cut, session.budget))
    output = f"Summary {index + 1} is rewritten. {estimates.cache_cost(session, state, session.state)}"
    return Outcome(output=output.strip(), offers=(Offer("undo", "/undo"),))


COMMANDS = (
    Command(
        "compact",
        "[--preview] [FOCUS]",
        "replace older messages with a summary",
        _compact,
        words("--preview", "--edit", "--extract"),
    ),
    Command("reset", "[NOTE]", "start a fresh working set with the rules, notes and NOTE", _reset),
    Command("handoff", "[FOCUS]", "reset, with a note that the model writes and you may edit", _handoff),
    Command("note", "[TEXT | --remove N]", "keep something across every cut", _note),
    Command("drop", "N…", "take a message's turn out of the working set", _drop),
    Command("undrop", "N", "bring a message's turn back, whatever cut it", _undrop),
    Command("keep", "N", "protect a message's turn from cuts", _keep),
    Command("unkeep", "N", "let it be cut again", _unkeep),
    Command("undo", "", "bring back what the last cut took from the model", _undo),
    Command("losses", "[CUT]", "what a cut lost", _losses, instant=True),
    Command("restore", "[CUT] N", "bring lost item N back, as a rule or a note", _restore),
    Command("summary", "[N] [TEXT]", "edit a summary in the working set", _summary),
)
