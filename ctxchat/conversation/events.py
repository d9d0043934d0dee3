"""The events that a session is a tree of, and the rows that they make in its transcript."""

from dataclasses import dataclass

from ctxchat.conversation.cut import Cut, Entry, Head, PromptLine
from ctxchat.conversation.message import Message
from ctxchat.conversation.rule import CheckResult, Rule
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.stored import Words


@dataclass(frozen=True)
class MessageAdded:
    message: Message
    stub: Words = ""  # for a result that is offloaded as it arrives


@dataclass(frozen=True)
class AddendaAttached:
    """Addenda joined a message, and stay on it."""

    message: int
    addenda: tuple[PromptLine, ...]


@dataclass(frozen=True)
class RuleChanged:
    """A rule was added or changed."""

    rule: Rule


@dataclass(frozen=True)
class ReplyJudged:
    """A model gave its verdict on a reply."""

    message: int
    rule: Words  # The mark has no rule's number if these words are not in the register.
    mark: CheckResult


@dataclass(frozen=True)
class NoteChanged:
    """A note was added, changed or, with no text, removed."""

    id: int
    text: Words


@dataclass(frozen=True)
class KeepChanged:
    """A message was protected from cuts, or released."""

    message: int
    kept: bool = True


@dataclass(frozen=True)
class CutReversed:
    """Entries came back into the working set. Later turns stay."""

    entries: tuple[Entry, ...]
    cut: int | None = None  # the cut that this undoes whole
    head: Head | None = None
    opening: int | None = None


@dataclass(frozen=True)
class SetupChanged:
    setup: Setup


Event = (
    MessageAdded
    | AddendaAttached
    | RuleChanged
    | ReplyJudged
    | NoteChanged
    | KeepChanged
    | Cut
    | CutReversed
    | SetupChanged
)


@dataclass(frozen=True)
class Item:
    """One row of a branch's transcript: a message, or the divider of a cut or of its undoing."""

    position: int  # from 0, along the branch
    event: int  # its id in the store
    value: Message | Cut | CutReversed
    time: float = 0.0
