"""Writing one session: appending events, saving a reply as it streams, and moving between branches."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import (
    CutReversed,
    Event,
    MessageAdded,
    NoteChanged,
    ReplyJudged,
    RuleChanged,
)
from ctxchat.conversation.message import Message
from ctxchat.conversation.state import step
from ctxchat.store import codec, index
from ctxchat.store.database import SPAN, Database
from ctxchat.store.lock import Lock
from ctxchat.store.reader import Reader
from ctxchat.text import one_line, storable

TITLE_LENGTH = 60
_CHECKPOINT_EVERY = 100  # events
WATCHED = "watched:"  # starts the fingerprint of a watched session; a digest of the app's name for it follows


class Log(Reader):
    """A session that this process alone may write.

    A watched one is open to all, so that it can be followed and its rules changed while it is recorded.
    """

    def __init__(self, db: Database, session: int) -> None:
        super().__init__(db, session)
        self._lock: Lock | None = None
        self.is_shared = str(self._field("fingerprint")).startswith(WATCHED)
        if not self.is_shared:
            self.hold()
        self._streaming: int | None = None  # the event of the reply being saved
        try:
            self.texts.settle_passing()
            self.reload()
        except BaseException:
            self.close()
            raise

    def hold(self) -> None:
        """Take the lock, which recording or erasing a watched session needs too."""
        if self.db.path and not self._lock:
            self._lock = Lock(self.db.path, self.name)

    def catch_up(self) -> bool:
        """Take in what another process has written, and give whether there was any."""
        if moved := self.is_shared and self._field("leaf") not in (self.leaf, None):
            self.reload()
        return moved

    def close(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    def reload(self) -> None:
        """Forget all that is held in memory, after a rollback or an erasure."""
        self.leaf = self._field("leaf")
        self._state = None
        self.requests.forget()

    @contextmanager
    def together(self) -> Iterator[None]:
        """Store all of these changes or none. Do not await inside it."""
        try:
            with self.db.write():
                self.catch_up()
                yield
        except BaseException:
            self.reload()
            raise

    def append(self, event: Event) -> int:
        """Add an event to the branch, and give its id."""
        if isinstance(event, Cut) and not event.number:
            event = replace(event, number=self.next_number("cut"))
        with self.together():
            state = step(self.state, event)
            id = self.write(event)
            self._state = state
            self._replayed += 1
            # Never in mid-reply, as the reply's event is still changing. A large state is saved less often.
            if self._streaming is None and self._replayed >= max(_CHECKPOINT_EVERY, len(state.entries) // 8):
                self.checkpoint()
        return id

    def write(self, event: Event, when: float | None = None) -> int:
        """Add an event without following the state: for imports, inside `together`, then `checkpoint`."""
        id, now = self.db.last_number("events", self.base) + 1, when or time.time()
        position = self.length() if isinstance(event, MessageAdded | Cut | CutReversed) else None
        follows = self._last_message() if isinstance(event, MessageAdded) else None
        self.db.run(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?)",
            *(self.base + id, self.id, self.leaf, codec.KINDS[type(event)], _number(event)),
            *(position, follows, now, self._dump(event)),
        )
        if isinstance(event, MessageAdded):
            index.add(self.db, self.base + id, event.message)
        elif isinstance(event, Cut):
            gone = {*event.removed, *(stub.message for stub in event.offloaded)}
            self.db.run_many("INSERT INTO removals VALUES (?, ?)", [(self.base + each, id) for each in gone])
        self.db.run(
            "UPDATE sessions SET leaf = ?, updated = ?, listed = listed OR ?, "
            "title = CASE title WHEN '' THEN ? ELSE title END WHERE id = ?",
            *(id, now, _worth_keeping(event), _title(event), self.id),
        )
        self.leaf, self._state = id, None
        return id

    def _dump(self, event: Event) -> str:
        passing = self._streaming is not None and isinstance(event, MessageAdded)
        return codec.dumps(codec.encode(event, self.texts.put_passing if passing else self.texts.put))

    def _last_message(self) -> int:
        key = self.db.value(
            "SELECT key FROM events WHERE session = ? AND live AND position IS NOT NULL AND +kind = 'said' "
            "ORDER BY position DESC LIMIT 1",
            self.id,
        )
        return int(key - self.base) if key else 0

    def checkpoint(self) -> None:
        with self.together():
            self._checkpoints.save(self.leaf, self.state)
        self._replayed = 0

    def save_reply(self, message: Message) -> int:
        """Store a reply as far as it has come, in place of its last saving. Gives its event."""
        event, said = self._streaming, MessageAdded(message)
        self._streaming = (event or 0) if message.ending == "interrupted" else None
        try:
            with self.together():
                if event is None:
                    self.texts.settle_passing()
                    event = self.append(said)
                else:
                    self._state = step(self.state, said)
                    self.texts.discard_passing()
                    self.db.run(
                        "UPDATE events SET data = ? WHERE key = ?", self._dump(said), self.base + event
                    )
                    index.add(self.db, self.base + event, message)
        except BaseException:
            self._streaming = None
            raise
        if self._streaming is not None:
            self._streaming = event
        return event

    def move(self, leaf: int) -> None:
        """Make the path to `leaf` the current branch. Appending to an inner event starts a new one."""
        with self.together():
            aside, fork = self._off_branch(leaf)
            self.db.run(
                "UPDATE events SET live = 0 WHERE key > ? AND key < ? AND live",
                self.base + fork,
                self.base + SPAN,
            )
            self.db.run_many("UPDATE events SET live = 1 WHERE key = ?", [(self.base + id,) for id in aside])
            self.db.run("UPDATE sessions SET leaf = ? WHERE id = ?", leaf, self.id)
        self.leaf, self._state = leaf, None

    def rename(self, title: str) -> None:
        self.db.run("UPDATE sessions SET title = ? WHERE id = ?", storable(one_line(title, 200)), self.id)

    def save_draft(self, text: str) -> None:
        deleted = self.draft not in text
        self.db.run("UPDATE sessions SET draft = ? WHERE id = ?", storable(text), self.id)
        if deleted:
            self.db.clear_log()


def _number(event: Event) -> int | None:
    match event:
        case MessageAdded():
            return event.message.number
        case RuleChanged():
            return event.rule.id
        case ReplyJudged():
            return event.message
        case NoteChanged():
            return event.id
        case Cut():
            return event.number
        case CutReversed():
            return event.cut
    return None


def _worth_keeping(event: Event) -> bool:
    """Whether the user has put something in: a session that was only opened is not listed."""
    return isinstance(event, MessageAdded | NoteChanged) or (
        isinstance(event, RuleChanged) and event.rule.origin != "set"
    )


def _title(event: Event) -> str:
    if not isinstance(event, MessageAdded) or event.message.role != "user":
        return ""
    return opening_words(event.message.text)


def opening_words(text: str) -> str:
    """Whole words only, so that erasing a word from the chat erases it from the title."""
    line = one_line(text, TITLE_LENGTH)
    return storable(line.rpartition(" ")[0] + "…" if line.endswith("…") and " " in line else line)
