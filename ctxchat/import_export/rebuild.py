"""From another tool's steps to our events: numbered messages, rules found on the way, and measured cuts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ctxchat.conversation.cut import Cut, Entry, Head, Stub, Summary
from ctxchat.conversation.events import Event, MessageAdded, RuleChanged, SetupChanged
from ctxchat.conversation.message import Message, Reasoning
from ctxchat.conversation.rule import Category, Rule, Status
from ctxchat.conversation.state import State, replay, step
from ctxchat.import_export import fields, limits
from ctxchat.import_export.measuring import Measurer
from ctxchat.import_export.pairing import Paired
from ctxchat.import_export.spool import Spool
from ctxchat.import_export.steps import (
    Cleared,
    ImportedCut,
    ImportedTurn,
    Instructions,
    Project,
    Recap,
    Step,
    System,
)
from ctxchat.rules.conflicts import changes_of_mind
from ctxchat.rules.detect import categorise, detect
from ctxchat.rules.sentences import sentences
from ctxchat.text import one_line, storable

UNREADABLE = "[The earlier conversation was summarised here. The summary is not readable in the export.]"
_FOLLOW_EVERY = 200  # messages
# Measuring an offload costs the whole working set, and a change of system prompt its whole text. Each message
# earns this much credit for such work, and without credit changes wait and go in together: cost stays linear.
_CREDIT = 20
_FIRST_CREDIT = 50_000
_CHARACTERS_A_CREDIT = 50


@dataclass(frozen=True)
class _Entries(Sequence[Entry]):
    """The working set, read from the spool each time: with no compaction it may be larger than memory."""

    stubs: list[tuple[int, str]]
    messages: Spool[Message]

    def __len__(self) -> int:
        return len(self.stubs)

    def __getitem__(self, index: Any) -> Any:
        number, stub = self.stubs[index]
        return Entry(self.messages[number - 1], stub=stub)


def _key(rule: str) -> str:
    return " ".join(rule.casefold().split()).rstrip(".!。")


class Rebuilder:
    def __init__(self) -> None:
        self.time: float | None = None  # of the event last given out
        self.rules_left_out = 0
        self._state = State()  # with only its last entry
        self._unfollowed: list[MessageAdded] = []
        self._messages: Spool[Message] = Spool()
        self._measurer = Measurer(self._messages)
        self._working: dict[int, str] = {}  # each message's number, and its stub if it has one
        self._turns: dict[int, range] = {}  # a reader's id for a turn: its message, and its calls' results
        self._results: dict[str, int] = {}
        self._hidden: list[int] = []
        self._rules: set[str] = set()
        self._cuts = 0
        self._credit = _FIRST_CREDIT
        self._recap: Summary | None = None
        self._setup = self._state.setup
        self._system: dict[str, None] = {}
        self._system_size = 0
        self._setup_changed = False
        self._stubs: dict[int, str] = {}

    def events(self, steps: Iterable[Step]) -> Iterator[Event | State]:
        """The events, and now and then the state that they have led to, which is worth saving."""
        for each in Paired(steps):
            match each:
                case ImportedTurn():
                    yield from self._catch_up()
                    yield from self._say(each)
                case System():
                    self._prompt(each.text, adds=each.adds)
                case Project():
                    self._setup, self._setup_changed = replace(self._setup, project=each.document), True
                case Instructions():
                    self._prompt(each.text, adds=True)
                    yield from self._instruct(each)
                case Cleared():
                    numbers = (self._results.get(id, 0) for id in each.call_ids)
                    self._stubs |= {
                        number: each.note for number in numbers if self._working.get(number) == ""
                    }
                case Recap():
                    self._recap = Summary(each.text, 1, len(self._messages), "imported")
                case ImportedCut():
                    yield from self._catch_up(now=True)
                    yield from self._compact(each)
        yield from self._catch_up(now=True)
        # The files do not say when a message was hidden, so these stand at the end, where they are known.
        if self._recap and self._working:
            yield self._cut(Cut("edit", head=Head(summaries=(self._recap,)), summary=self._recap))
        if self._hidden:
            yield self._cut(Cut("drop", tuple(self._hidden)))
        yield self.state()

    def state(self) -> State:
        self._follow()
        return replace(self._state, entries=_Entries(list(self._working.items()), self._messages))

    def _follow(self) -> None:
        if self._unfollowed:
            state, self._unfollowed = replay(self._state, self._unfollowed), []
            self._state = replace(state, entries=state.entries[-1:])

    def _say(self, turn: ImportedTurn) -> Iterator[Event]:
        number = len(self._messages) + 1
        model = storable(one_line(turn.model, 100))
        message = Message(
            number,
            turn.role,
            storable(turn.text),
            tuple(turn.documents),
            tuple(turn.images),
            calls=tuple(turn.calls),
            reasoning=Reasoning(model or "imported", turn.thinking) if turn.thinking.strip() else None,
            ending="failed" if turn.failed else "complete",
            model=model if turn.role == "assistant" else "",
            call_id=turn.call_id,
            tool=turn.tool,
        )
        if turn.role != "user" and turn.documents:  # only a typed message carries attachments
            texts = [message.text, *(document.text for document in turn.documents)]
            message = replace(message, text=storable(fields.joined(texts)), documents=())
        self._messages.append(message)
        self._working[number] = ""
        self._credit += _CREDIT
        self.time = turn.time or self.time
        if turn.id is not None:
            self._turns[turn.id] = range(number, number + 1 + len(turn.calls))
        if turn.call_id:
            self._results[turn.call_id] = number
        if turn.hidden:
            self._hidden.append(number)
        self._unfollowed.append(said := MessageAdded(message))
        if len(self._unfollowed) >= _FOLLOW_EVERY:
            self._follow()
        yield said
        if turn.role == "user":
            changes = changes_of_mind(message.text, detect(message.text), self._state.active)
            for rule in changes.retracted:
                self._state = step(
                    self._state, ended := RuleChanged(replace(rule, status="revoked", changed_by=number))
                )
                self._rules.discard(_key(rule.text))
                yield ended
            for found in changes.detected:
                if found.tier != "carried":
                    pinned = found.tier == "pinned"
                    yield from self._rule(found.text, found.category, found.score, pinned, number)

    def _instruct(self, instructions: Instructions) -> Iterator[Event]:
        text = storable(instructions.text)
        if instructions.all_rules:
            for start, end in sentences(text):
                yield from self._rule(text[start:end], categorise(text[start:end]), 1.0, True, None)
        else:
            for found in detect(text):
                if found.tier != "carried":
                    pinned = found.tier == "pinned"
                    yield from self._rule(found.text, found.category, found.score, pinned, None)

    def _rule(
        self, text: str, category: Category, confidence: float, pinned: bool, source: int | None
    ) -> Iterator[Event]:
        if _key(text) in self._rules:
            return
        if (id := len(self._state.rules) + 1) > limits.RULES:
            self.rules_left_out += 1
            return
        self._rules.add(_key(text))
        status: Status = "pinned" if pinned else "suggested"
        event = RuleChanged(Rule(id, text, status, "detected", category, source, confidence))
        self._state = step(self._state, event)
        yield event

    def _prompt(self, text: str, *, adds: bool) -> None:
        if not adds:
            self._system, self._system_size, self._setup_changed = {}, 0, True
        if text.strip() and text not in self._system:
            self._system[text] = None
            self._system_size += len(text)
            self._setup_changed = True

    def _catch_up(self, *, now: bool = False) -> Iterator[Event]:
        """Give the changes of setup, and the offloads, that have been waiting."""
        if self._setup_changed and (now or self._credit > 0):
            self._credit -= self._system_size // _CHARACTERS_A_CREDIT
            self._setup = replace(self._setup, system=fields.joined(self._system))
            self._setup_changed = False
            if self._setup != self._state.setup:
                self._follow()
                self._state = step(self._state, event := SetupChanged(self._setup))
                yield event
        if self._stubs and (now or self._credit > 0):
            self._credit -= len(self._working)
            stubs, self._stubs = self._stubs, {}
            yield self._cut(Cut("offload", offloaded=tuple(Stub(*each) for each in sorted(stubs.items()))))

    def _compact(self, compaction: ImportedCut) -> Iterator[Event | State]:
        turns = [(self._turns[id], text) for id, text in compaction.kept.items() if id in self._turns]
        kept = {number for numbers, _ in turns for number in numbers}
        stubs = tuple(Stub(numbers[0], text) for numbers, text in turns if text)
        readable = compaction.summary is not None
        # Each summary is written from the one before, so it stands for everything so far.
        summary = Summary(
            storable(compaction.summary) if compaction.summary is not None else UNREADABLE,
            min(1, len(self._messages)),
            len(self._messages),
            "imported" if readable else "hidden",
        )
        removed = tuple(number for number in self._working if number not in kept)
        self.time = compaction.time or self.time
        yield self._cut(Cut("compaction", removed, stubs, Head(summaries=(summary,)), summary=summary))
        yield self.state()

    def _cut(self, cut: Cut) -> Cut:
        self._follow()
        self._cuts += 1
        cut, after = self._measurer.measured(self._state, self._working, replace(cut, number=self._cuts))
        for number in cut.removed:
            self._working.pop(number, None)
        self._working |= {stub.message: stub.text for stub in cut.offloaded if stub.message in self._working}
        last = _Entries(list(islice(reversed(self._working.items()), 1)), self._messages)
        self._state = replace(after, entries=tuple(last))
        return cut
