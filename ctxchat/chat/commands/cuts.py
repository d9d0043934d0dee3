"""Commands that cut the working set, protect parts of it, and bring things back."""

from dataclasses import replace
from itertools import islice

from ctxchat.chat import cutting, estimates, register, reports
from ctxchat.chat.branches import find_message
from ctxchat.chat.chat import Chat
from ctxchat.chat.commands.command import Command, words
from ctxchat.chat.host import Offer, Outcome
from ctxchat.chat.lines import first_word, flags, is_number, nothing_more, number, numbers
from ctxchat.context import cuts, labels
from ctxchat.context.assemble import assemble
from ctxchat.context.cuts import Plan
from ctxchat.context.losses import Loss, losses
from ctxchat.context.policies import RECENT_TURNS
from ctxchat.context.tokens import count
from ctxchat.context.turns import turn_of, unprotected
from ctxchat.conversation.cut import Cut, Entry, Summary
from ctxchat.conversation.events import Kept, Noted, Uncut
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.state import step
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.text import counted, one_line

_NOTHING_CUT = "Nothing was cut."


def _figures(cut: Cut) -> str:
    return f"~{cut.tokens_before:,} → ~{cut.tokens_after:,} tokens, {counted(cut.lost, 'item')} lost"


def _loss_lines(found: list[Loss]) -> list[str]:
    return [
        f"{index:>4}  {loss.kind:<11}  {one_line(loss.text, 70)}"
        + (f"  (message {loss.message})" if loss.message else "  (a summary)" * (loss.kind != "instruction"))
        for index, loss in enumerate(found, 1)
    ]


async def _make(chat: Chat, done: str, plan: Plan, summary: Summary | None = None) -> Outcome:
    before = chat.state
    cut = await cutting.apply(chat, plan, summary)
    offers = (*([Offer("see what was lost", "/losses")] if cut.lost else []), Offer("undo", "/undo"))
    text = f"{done}: {_figures(cut)}. {estimates.cache_cost(chat, before, chat.state)}"
    return Outcome(output=text.strip(), offers=offers)


async def _compact(chat: Chat, rest: str) -> Outcome | str:
    given, focus = flags(rest, "preview", "edit", "extract")
    state = chat.state
    plan = cutting.merging(chat, cuts.plan_compaction(state, RECENT_TURNS))
    if not cuts.sources(state, plan, chat.budget):
        return "There is nothing to compact yet: the first request and the last two turns always stay."
    by_model = cutting.model_summarises(chat) and "extract" not in given
    try:
        summary = await cutting.written(chat, plan, focus) if by_model else cutting.extracted(chat, plan)
    except CtxchatError as error:
        way_on = "Try /compact again, /compact --extract to cut with no model, or /reset."
        error = CtxchatError(error.code, f"{error.message} {_NOTHING_CUT} {way_on}")
        return Outcome(error=error, offers=(Offer("cut with an extract", "/compact --extract"),))
    if not by_model and count(summary.text) >= cuts.freed(state, plan, chat.budget):
        return f"Those turns are too short to gain by compacting. {_NOTHING_CUT}"
    if "preview" in given:
        return _preview(chat, plan, summary, f"{'' if by_model else '--extract '}{focus}")
    if "edit" in given:
        if not (text := (await chat.host.edit("Summary", summary.text) or "").strip()):
            return _NOTHING_CUT
        summary = summary if text == summary.text else replace(summary, text=text, author="user")
    how = " with an extract made in code" if summary.author == "extract" else ""
    return await _make(chat, f"Compacted {labels.span(summary.first, summary.last)}{how}", plan, summary)


def _preview(chat: Chat, plan: Plan, summary: Summary, arguments: str) -> Outcome:
    state = chat.state
    cut = cuts.finish(state, plan, chat.budget, summary)
    left = step(state, cut)
    lines = [
        f"Compacting {labels.span(summary.first, summary.last)} would free "
        f"~{cut.tokens_before - cut.tokens_after:,} tokens: {_figures(cut)}. Nothing is cut yet.",
        estimates.cache_cost(chat, state, left),
        "",
        summary.text,
        *(["", "Lost:", *_loss_lines(losses(state, left))] if cut.lost else []),
    ]
    offers = (Offer("cut", f"/compact {arguments}"), Offer("edit, then cut", f"/compact --edit {arguments}"))
    return Outcome(output="\n".join(lines), offers=offers)


async def _reset(chat: Chat, note: str) -> Outcome:
    summary = Summary(note, 0, 0, "handoff") if note else None
    return await _make(chat, "Started afresh", cuts.plan_reset(chat.state), summary)


async def _handoff(chat: Chat, focus: str) -> Outcome | str:
    plan = cuts.plan_reset(chat.state)
    if not plan.entries:
        return "There is nothing to hand off yet."
    note = await cutting.handoff_note(chat, plan, focus)
    return await _make(chat, "Started afresh from the handoff note", plan, note) if note else _NOTHING_CUT


async def _note(chat: Chat, rest: str) -> str:
    given, text = flags(rest, "remove=")
    notes = {note.id: note.text for note in chat.state.notes}
    if "remove" in given:
        nothing_more(text, "/note --remove N")
        if (id := number(given["remove"], "/note --remove N")) not in notes:
            raise CtxchatError("not_found", f"There is no note {id}. /note lists them.")
        chat.append(Noted(id, ""))
        return f"Removed note {id}. It leaves the working set at the next cut."
    if not text:
        return (
            "\n".join(f"{id}. {each}" for id, each in notes.items()) or "No notes yet: /note TEXT adds one."
        )
    return _noted(chat, text)


def _noted(chat: Chat, text: str) -> str:
    id = next((note.id for note in chat.state.notes if note.text == text), chat.log.next_number("noted"))
    chat.append(Noted(id, text))
    return f"Note {id} crosses every cut: {one_line(text)}"


async def _drop(chat: Chat, rest: str) -> Outcome:
    state = chat.state
    entries: dict[int, Entry] = {}
    for wanted in numbers(rest, "/drop N, with a message's number from the gutter"):
        _, message = find_message(chat, wanted)
        turn = turn_of(state.entries, wanted)
        if not turn and state.head.opening and state.head.opening.message == wanted:
            turn = [Entry(message)]
        if not turn:
            raise CtxchatError("not_found", f"Message {wanted} is out of the working set already.")
        if not unprotected(state, [turn]):
            raise UsageError(f"The turn of message {wanted} is kept. Release it with /unkeep first.")
        entries |= {entry.number: entry for entry in turn}
    plan = Plan("drop", [entries[each] for each in sorted(entries)])
    return await _make(chat, f"Dropped {counted(len(entries), 'message')}", plan)


def _bring_back(chat: Chat, wanted: int) -> bool:
    """Put a message's turn back in the working set, whole. False if it is there."""
    state, log = chat.state, chat.log
    find_message(chat, wanted)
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
        chat.append(Uncut(tuple(entries), head=replace(state.head, opening=None) if doubled else None))
    return bool(entries)


async def _undrop(chat: Chat, rest: str) -> str:
    wanted = number(rest, "/undrop N")
    if not _bring_back(chat, wanted):
        return f"Message {wanted} is in the working set already."
    return f"The turn of message {wanted} is back in the working set.{_over(chat)}"


def _over(chat: Chat) -> str:
    near = assemble(chat.state).raw_tokens > chat.budget.raw_trigger(chat.state)
    return " That is near or over the budget, so the next message may cut again: see /budget." if near else ""


async def _keep(chat: Chat, rest: str) -> str:
    wanted = number(rest, "/keep N")
    with chat.log.together():
        back = _bring_back(chat, wanted)
        chat.append(Kept(wanted))
    return f"The turn of message {wanted} is {'back, and ' if back else ''}protected from cuts."


async def _unkeep(chat: Chat, rest: str) -> str:
    wanted = number(rest, "/unkeep N")
    turn = {wanted, *(entry.number for entry in turn_of(chat.state.entries, wanted))}
    if not (kept := turn.intersection(chat.state.kept)):
        raise CtxchatError("not_found", f"Message {wanted} is not kept. /keep N protects one.")
    chat.append(*(Kept(each, False) for each in sorted(kept)))
    return f"The turn of message {wanted} may be cut again."


async def _undo(chat: Chat, rest: str) -> str:
    log, before = chat.log, chat.state
    event, cut = next(
        (each for each in log.cuts() if each[1].kind not in ("redact", "unanswered")), (0, None)
    )
    if not cut:
        raise CtxchatError("not_found", "There is no cut to undo. /edit and /retry take back a turn.")
    chat.append(cuts.undo(cut, log.state_at(log.parent(event)), before))
    return (
        f"Undid cut {cut.number} ({cut.kind}). {estimates.cache_cost(chat, before, chat.state)}{_over(chat)}"
    )


async def _losses(chat: Chat, rest: str) -> str:
    report = reports.loss_report(chat.log, number(rest, "/losses [CUT]") if rest else None)
    cut = report.cut
    lines = [
        f"Cut {cut.number} ({cut.kind}) took {counted(len(report.sources), 'message')}: {_figures(cut)}."
    ]
    lines += ["", cut.summary.text] if cut.summary else []
    if report.losses:
        lines += ["", *_loss_lines(report.losses), "", f"/restore {cut.number} N brings item N back."]
    if not rest and (earlier := [str(each.number) for _, each in islice(chat.log.cuts(), 1, 6)]):
        lines += ["", f"/losses CUT shows an earlier cut: {', '.join(earlier)}."]
    return "\n".join(lines)


async def _restore(chat: Chat, rest: str) -> str:
    *cut, wanted = numbers(rest, "/restore [CUT] N, with an item's number from /losses")
    nothing_more(" ".join(map(str, cut[1:])), "/restore [CUT] N")
    report = reports.loss_report(chat.log, cut[0] if cut else None)
    if not 0 < wanted <= len(report.losses):
        raise CtxchatError("not_found", f"Cut {report.cut.number} has no item {wanted}. /losses lists them.")
    loss = report.losses[wanted - 1]
    if loss.kind not in ("rule", "instruction"):
        return _noted(chat, loss.sentence)
    rule = register.pin(chat, Rule(0, loss.text))
    return f"◆ Pinned rule {rule.id}: {one_line(rule.text)}"


async def _summary(chat: Chat, rest: str) -> Outcome | str:
    state, (word, text) = chat.state, first_word(rest)
    summaries = list(state.head.summaries)
    index, text = (number(word, "") - 1, text) if is_number(word) else (len(summaries) - 1, rest)
    if not 0 <= index < len(summaries):
        held = counted(len(summaries), "summary", "summaries")
        raise CtxchatError("not_found", f"The working set has {held}, numbered from 1. /compact makes one.")
    old = summaries[index]
    text = (text or await chat.host.edit(f"Summary {index + 1}", old.text) or "").strip()
    if text in ("", old.text):
        return f"Summary {index + 1} is unchanged:\n{old.text}"
    summaries[index] = replace(old, text=text, author="handoff" if old.author == "handoff" else "user")
    cut = Cut("edit", head=replace(state.head, summaries=tuple(summaries)), summary=summaries[index])
    chat.append(cuts.measured(state, cut, chat.budget))
    output = f"Summary {index + 1} is rewritten. {estimates.cache_cost(chat, state, chat.state)}"
    return Outcome(output=output.strip(), offers=(Offer("undo", "/undo"),))


COMMANDS = (
    Command(
        "compact",
        "[--preview] [FOCUS]",
        "summarise older turns; --edit to reword it, --extract for no model",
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
    Command("undo", "", "undo the last cut", _undo),
    Command("losses", "[CUT]", "what a cut lost", _losses, instant=True),
    Command("restore", "[CUT] N", "bring lost item N back, as a rule or a note", _restore),
    Command("summary", "[N] [TEXT]", "edit a summary in the working set", _summary),
)
