"""State, and the pure step from one state to the next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ctxchat.conversation.cut import Cut, Entry, Head, PromptLine
from ctxchat.conversation.events import (
    AddendaAttached,
    CutReversed,
    Event,
    KeepChanged,
    MessageAdded,
    NoteChanged,
    ReplyJudged,
    RuleChanged,
    SetupChanged,
)
from ctxchat.conversation.rule import CheckResult, Rule, RuleRecord
from ctxchat.conversation.setup import Setup

_RECENT_MARKS = 12


@dataclass(frozen=True)
class State:
    """What a branch has come to. It holds the working set's messages, never the whole transcript."""

    setup: Setup = Setup()
    head: Head = Head()
    entries: Sequence[Entry] = ()
    rules: tuple[Rule, ...] = ()
    records: tuple[RuleRecord, ...] = ()
    notes: tuple[PromptLine, ...] = ()
    kept: tuple[int, ...] = ()  # messages protected from cuts
    opening: int | None = None  # the first request since the start or the last reset
    latest: int = 0  # the newest message
    broken_at: int = 0  # the newest message at the last break; reasoning up to it is left out
    just_cut: bool = False  # no reply has come since the register was folded into the head
    turns: int = 0  # user messages on the branch
    since_compaction: int = 0  # turns answered
    since_reset: int = 0

    @property
    def pinned(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.status == "pinned")

    @property
    def in_force(self) -> tuple[Rule, ...]:
        """The pinned rules that are restated and checked: those that no later words have put in doubt."""
        return tuple(rule for rule in self.pinned if not rule.challenge)

    @property
    def active(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.active)

    def rule(self, id: int) -> Rule | None:
        return next((rule for rule in self.rules if rule.id == id), None)

    def record(self, id: int) -> RuleRecord:
        return next((record for record in self.records if record.rule == id), RuleRecord(id))

    def entry(self, number: int) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.number == number), None)


def step(state: State, event: Event) -> State:
    match event:
        case MessageAdded():
            return _said(state, [event])
        case AddendaAttached():
            entries = tuple(
                replace(entry, addenda=entry.addenda + event.addenda)
                if entry.number == event.message
                else entry
                for entry in state.entries
            )
            return replace(state, entries=entries)
        case RuleChanged():
            others = (rule for rule in state.rules if rule.id != event.rule.id)
            return replace(state, rules=tuple(sorted((*others, event.rule), key=lambda rule: rule.id)))
        case ReplyJudged():
            return replace(state, records=_marked(state.records, event.mark)) if event.mark.rule else state
        case NoteChanged():
            notes = [note for note in state.notes if note.id != event.id]
            notes += [PromptLine("note", event.id, event.text)] if event.text else []
            return replace(state, notes=tuple(sorted(notes, key=lambda note: note.id)))
        case KeepChanged():
            kept = set(state.kept) - {event.message} | ({event.message} if event.kept else set())
            return replace(state, kept=tuple(sorted(kept)))
        case Cut():
            return _cut(state, event)
        case CutReversed():
            return _uncut(state, event)
        case SetupChanged():
            breaks = event.setup.breaks_from(state.setup)
            return replace(state, setup=event.setup, broken_at=state.latest if breaks else state.broken_at)


def replay(state: State, events: Iterable[Event]) -> State:
    """`step` over many events. Runs of messages go in at once, so a long import stays linear."""
    for said, run in groupby(events, lambda event: isinstance(event, MessageAdded)):
        if said:
            state = _said(state, [event for event in run if isinstance(event, MessageAdded)])
        else:
            for event in run:
                state = step(state, event)
    return state


def _said(state: State, events: list[MessageAdded]) -> State:
    entries, records = list(state.entries), state.records
    latest, opening, turns, just_cut = state.latest, state.opening, state.turns, state.just_cut
    answered = 0
    for event in events:
        message = event.message
        if message.number == latest:  # a reply again, with more of its text
            entries.pop()
        elif message.role == "user":
            turns += 1
            opening = opening or message.number
        elif entries and entries[-1].message.role == "user":
            answered += 1
        entries.append(Entry(message, stub=event.stub))
        latest = message.number
        just_cut = just_cut and message.role != "assistant"
        for mark in message.marks:
            records = _marked(records, mark)
    return replace(
        state,
        entries=tuple(entries),
        records=records,
        latest=latest,
        opening=opening,
        turns=turns,
        just_cut=just_cut,
        since_compaction=state.since_compaction + answered,
        since_reset=state.since_reset + answered,
    )


def _marked(records: tuple[RuleRecord, ...], mark: CheckResult) -> tuple[RuleRecord, ...]:
    old = next((record for record in records if record.rule == mark.rule), RuleRecord(mark.rule))
    recent = (*old.recent, mark.kept)[-_RECENT_MARKS:]
    new = RuleRecord(mark.rule, old.kept + mark.kept, old.broken + (not mark.kept), recent)
    return (*(record for record in records if record is not old), new)


def _cut(state: State, cut: Cut) -> State:
    removed = set(cut.removed)
    stubs = {stub.message: stub.text for stub in cut.offloaded}
    # A cut that moves the rules to the head removes their copies from the messages that stay. The window
    # policy cuts on every turn, so it keeps the reminders: otherwise each turn would have to add them again.
    lasting = ("retrieved", "reminder") if cut.kind == "window" else ("retrieved",)
    entries = []
    for entry in state.entries:
        if entry.number in removed:
            continue
        if entry.number in stubs:
            entry = replace(entry, stub=stubs[entry.number])
        if cut.folds and entry.addenda:
            entry = replace(entry, addenda=tuple(line for line in entry.addenda if line.kind in lasting))
        entries.append(entry)
    opening = state.opening
    if cut.kind == "reset" or (cut.kind in ("unanswered", "rejected") and opening in removed):
        opening = None
    return replace(
        state,
        entries=tuple(entries),
        head=cut.head or state.head,
        opening=opening,
        # Only the end of the request goes, so the signed reasoning before it is still valid.
        broken_at=state.broken_at if cut.kind == "unanswered" else state.latest,
        just_cut=state.just_cut or (cut.folds and cut.kind != "window"),
        since_compaction=0 if cut.kind in ("compaction", "reset") else state.since_compaction,
        since_reset=0 if cut.kind == "reset" else state.since_reset,
    )


def _uncut(state: State, event: CutReversed) -> State:
    entries = {entry.number: entry for entry in (*state.entries, *event.entries)}
    resent = not event.head and [entry.number for entry in event.entries] == [state.latest]
    if resent and not state.entry(state.latest):  # it only adds to the end of the request
        return replace(state, entries=tuple(entries.values()), opening=event.opening or state.opening)
    return replace(
        state,
        entries=tuple(entries[number] for number in sorted(entries)),
        head=event.head or state.head,
        opening=event.opening or state.opening,
        broken_at=state.latest,
        just_cut=False,
    )
