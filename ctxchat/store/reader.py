"""Reading one session: its transcript a page at a time, and its state at any event."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import CutReversed, Event, Item, MessageAdded, ReplyJudged, SetupChanged
from ctxchat.conversation.message import Message
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.state import State, replay
from ctxchat.errors import CtxchatError
from ctxchat.store.checkpoints import Checkpoints
from ctxchat.store.codec import EVENTS
from ctxchat.store.database import SPAN, Database
from ctxchat.store.requests import Requests
from ctxchat.store.texts import Texts

LAST_NUMBER = "SELECT max(number) FROM events WHERE session = ? AND kind = ? AND number IS NOT NULL"
_ITEM = "SELECT key, position, kind, data, time FROM events"
_ON_BRANCH = "session = ? AND live AND position IS NOT NULL"


class Reader:
    """Events are numbered from 1 within the session; 0 is the root. It takes no lock."""

    def __init__(self, db: Database, session: int) -> None:
        self.db = db
        self.id = session
        self.base = session * SPAN
        self.texts = Texts(db, self.base)
        self.requests = Requests(db, session, self.texts)
        self._checkpoints = Checkpoints(db, self.base, self.texts)
        self.name: str = self._field("name")
        self.origin: str = self._field("origin")  # the format that it was imported from, if it was
        self.leaf: int = self._field("leaf")
        self._state: State | None = None
        self._replayed = 0

    def _field(self, column: str) -> Any:
        return self.db.value(f"SELECT {column} FROM sessions WHERE id = ?", self.id)

    @property
    def title(self) -> str:
        return str(self._field("title"))

    @property
    def updated(self) -> float:
        return float(self._field("updated"))

    @property
    def draft(self) -> str:
        return str(self._field("draft"))

    @property
    def state(self) -> State:
        if self._state is None:
            self._state, self._replayed = self._replay_to(self.leaf)
        return self._state

    def state_at(self, event: int) -> State:
        """The state just after an event, on whichever branch it lies."""
        return self.state if event == self.leaf else self._replay_to(event)[0]

    def _replay_to(self, event: int) -> tuple[State, int]:
        rows = []
        state = State()
        while event:
            parent, kind, data, saved = self.db.rows(
                "SELECT parent, kind, data, EXISTS (SELECT 1 FROM checkpoints WHERE key = ?1) "
                "FROM events WHERE key = ?1",
                self.base + event,
            )[0]
            if saved:
                state = self._checkpoints.load(event)
                break
            rows.append((kind, data))
            event = parent
        return replay(state, (self._event(*row) for row in reversed(rows))), len(rows)

    def _event(self, kind: str, data: str) -> Event:
        return self.texts.load(EVENTS[kind], data)

    def next_number(self, kind: str) -> int:
        """The next number for a "said", "ruled", "noted" or "cut" event. None is used twice."""
        return int(self.db.value(LAST_NUMBER, self.id, kind) or 0) + 1

    def parent(self, event: int) -> int:
        return int(self.db.value("SELECT parent FROM events WHERE key = ?", self.base + event))

    def events(self) -> Iterator[tuple[int, int, float, Event]]:
        """Every event of every branch, oldest first, as (id, parent, time, event)."""
        for key, parent, time, kind, data in self.db.scan("events", "parent, time, kind, data", self.base):
            yield key - self.base, parent, time, self._event(kind, data)

    def every_message(self) -> Iterator[tuple[int, Message]]:
        """The messages of every branch, each with its event's key."""
        for key, kind, data in self.db.scan("events", "kind, data", self.base):
            if kind == "said":
                yield key, self.texts.load(MessageAdded, data).message

    # The transcript of the current branch

    def length(self) -> int:
        last = self.db.value(f"SELECT max(position) FROM events WHERE {_ON_BRANCH}", self.id)
        return 0 if last is None else int(last) + 1

    def items(self, start: int, stop: int) -> list[Item]:
        query = f"{_ITEM} WHERE {_ON_BRANCH} AND position >= ? AND position < ? ORDER BY position"
        return [self._item(*row) for row in self.db.rows(query, self.id, start, stop)]

    def walk(self, *, backwards: bool = False) -> Iterator[Item]:
        starts = range(0, self.length(), 64)
        for start in reversed(starts) if backwards else starts:
            page = self.items(start, start + 64)
            yield from reversed(page) if backwards else page

    def messages(self, *, backwards: bool = False) -> Iterator[Message]:
        return (item.value for item in self.walk(backwards=backwards) if isinstance(item.value, Message))

    def item_at(self, event: int) -> Item:
        return self._item(*self.db.rows(f"{_ITEM} WHERE key = ?", self.base + event)[0])

    def find(self, number: int, kind: str = "said") -> Item | None:
        """A message, or with kind "cut" a cut, by its number, if it is on this branch."""
        query = f"{_ITEM} WHERE session = ? AND kind = ? AND number = ? AND live"
        rows = self.db.rows(query, self.id, kind, number) if 0 < number < SPAN else []
        return self._item(*rows[0]) if rows else None

    def message(self, number: int) -> tuple[Item, Message]:
        item = self.find(number)
        if not item or not isinstance(item.value, Message):
            text = f"There is no message {number} on this branch. Its number is in the gutter."
            raise CtxchatError("not_found", text)
        return item, item.value

    def _item(self, key: int, position: int, kind: str, data: str, time: float) -> Item:
        event = self._event(kind, data)
        assert isinstance(event, MessageAdded | Cut | CutReversed)
        value = self._with_verdicts(event.message) if isinstance(event, MessageAdded) else event
        return Item(position, key - self.base, value, time)

    def verdicts(self, reply: int) -> list[ReplyJudged]:
        """What judges have said of a reply on this branch, oldest first."""
        query = "SELECT key, data FROM events WHERE session = ? AND kind = 'judged' AND number = ? AND live"
        return [self.texts.load(ReplyJudged, data) for _, data in sorted(self.db.rows(query, self.id, reply))]

    def _with_verdicts(self, message: Message) -> Message:
        """A reply with its judges' marks, on the rules for which no check gave one."""
        if message.role != "assistant" or not (verdicts := self.verdicts(message.number)):
            return message
        checked = {mark.rule for mark in message.marks}
        latest = {each.rule: each.mark for each in verdicts if each.mark.rule not in checked}
        return replace(message, marks=(*message.marks, *latest.values()))

    # Cuts

    def cuts(self, *, undone: bool = False) -> Iterator[tuple[int, Cut]]:
        """This branch's cuts that stand, or those undone, newest first, each with its event."""
        number = SPAN
        while rows := self.db.rows(
            "SELECT key, number, data FROM events AS cut WHERE session = ? AND kind = 'cut' AND number < ? "
            "AND live AND ? = EXISTS (SELECT 1 FROM events WHERE session = cut.session AND kind = 'uncut' "
            "AND number = cut.number AND live) ORDER BY number DESC LIMIT 1",
            *(self.id, number, undone),
        ):
            key, number, data = rows[0]
            yield key - self.base, self.texts.load(Cut, data)

    def state_after_cut(self, event: int) -> State:
        """The state that a cut left, with the project's instructions as they were read anew for it."""
        query = "SELECT 1 FROM events WHERE key = ? AND parent = ? AND kind = 'configured'"
        state = self.state_at(event)
        if not self.db.value(query, self.base + event + 1, event):
            return state
        return replace(state, setup=replace(state.setup, project=self.state_at(event + 1).setup.project))

    def setups(self) -> Iterator[tuple[int, Setup]]:
        """Each change of settings on any branch, oldest first, with its event."""
        query = "SELECT key, data FROM events WHERE key > ? AND key < ? AND kind = 'configured' ORDER BY key"
        for key, data in self.db.rows(query, self.base, self.base + SPAN):
            yield key - self.base, self.texts.load(SetupChanged, data).setup

    def changes(self) -> Iterator[tuple[int, Event]]:
        """Each change of settings, rules or notes on any branch, oldest first, with its event."""
        query = (
            "SELECT key, kind, data FROM events WHERE key > ? AND key < ? "
            "AND kind IN ('configured', 'ruled', 'noted') ORDER BY key"
        )
        for key, kind, data in self.db.rows(query, self.base, self.base + SPAN):
            yield key - self.base, self._event(kind, data)

    def cut_since(self, event: int) -> bool:
        """Whether the branch has had a cut, or the undoing of one, after this event."""
        query = "SELECT 1 FROM events WHERE key > ? AND key < ? AND kind IN ('cut', 'uncut') AND live LIMIT 1"
        return bool(self.db.value(query, self.base + event, self.base + SPAN))

    def latest_at(self, event: int) -> int:
        """The number of the newest message at an event."""
        while event:
            query = "SELECT parent, kind, number FROM events WHERE key = ?"
            event, kind, number = self.db.rows(query, self.base + event)[0]
            if kind == "said":
                return int(number)
        return 0

    def removal(self, message: int, leaf: int) -> Item | None:
        """The last cut that took out or offloaded a message, on the way to `leaf`."""
        events = self.db.rows(
            "SELECT event FROM removals WHERE key = ? AND event <= ? ORDER BY event DESC",
            self.base + message,
            leaf,
        )
        leads = self.leads_to(leaf) if events else None
        return next((self.item_at(event) for (event,) in events if leads and leads(event)), None)

    # Branches

    def leads_to(self, leaf: int) -> Callable[[int], bool]:
        """A test of whether an event is `leaf` or one of its ancestors."""
        aside, fork = self._off_branch(leaf)
        return lambda event: event in aside or (event <= fork and self._is_live(event))

    def _off_branch(self, event: int) -> tuple[set[int], int]:
        """An event's line back to the current branch, and where it meets it."""
        aside = set()
        while event and not self._is_live(event):
            aside.add(event)
            event = self.parent(event)
        return aside, event

    def _is_live(self, event: int) -> bool:
        return bool(self.db.value("SELECT live FROM events WHERE key = ?", self.base + event))

    def alternatives(self, event: int) -> list[int]:
        """The events of a message and of the retries or edits that stand in its place, oldest first."""
        rows = self.db.rows(
            "SELECT key FROM events WHERE session = ? "
            "AND follows = (SELECT follows FROM events WHERE key = ?) ORDER BY +key",
            *(self.id, self.base + event),
        )
        return [key - self.base for (key,) in rows] or [event]

    def newest_leaf(self, event: int) -> int:
        """The latest event that descends from this one."""
        line, leaf = {event}, event
        for key, parent in self.db.scan("events", "parent", self.base, after=event):
            if parent in line:
                line.add(leaf := key - self.base)
        return leaf
