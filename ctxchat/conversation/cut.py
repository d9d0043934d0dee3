"""Cuts, and the head of the working set that they leave."""

from dataclasses import dataclass
from typing import Literal

from ctxchat.conversation.message import Compaction, Message
from ctxchat.conversation.stored import Words

# "breach" takes out a reply that broke an enforced rule, "unanswered" a message that got no reply, and
# "rejected" one that was too large for the model. "edit" rewrites a summary, and "redact" marks an erasure.
CutKind = Literal[
    "compaction",
    "window",
    "prune",
    "drop",
    "reset",
    "offload",
    "breach",
    "unanswered",
    "rejected",
    "edit",
    "redact",
]
# "later" has the words that challenge a rule, and "carried" a sentence of the user's that is no rule.
PromptLineKind = Literal[
    "rule", "suggested", "revoked", "later", "carried", "reminder", "breach", "note", "retrieved"
]
# "hidden" is a summary that is encrypted: an imported one, or a service's own. "app" is a watched app's.
Author = Literal["model", "extract", "user", "handoff", "imported", "hidden", "app"]


@dataclass(frozen=True)
class PromptLine:
    """One thing that the model is told beside the chat: in the head, or riding on a message."""

    kind: PromptLineKind
    id: int  # the rule's or note's number; for a carried sentence, its message's
    text: Words
    score: float = 0.0  # how much a carried sentence is worth keeping at the next cut


@dataclass(frozen=True)
class Summary:
    text: Words
    first: int  # the messages that it stands for
    last: int
    author: Author = "model"
    request: int | None = None
    compaction: Compaction | None = None  # sent in place of the text


@dataclass(frozen=True)
class Opening:
    """The first request, kept across compactions."""

    message: int
    text: Words
    whole: bool = True


@dataclass(frozen=True)
class Head:
    """What stands before the recent turns. It changes only at a cut, so it stays cached."""

    opening: Opening | None = None
    summaries: tuple[Summary, ...] = ()
    lines: tuple[PromptLine, ...] = ()  # notes and the register as of the last cut


@dataclass(frozen=True)
class Entry:
    """A message as it stands in the working set."""

    message: Message
    addenda: tuple[PromptLine, ...] = ()
    stub: Words = ""  # sent in place of an offloaded result

    @property
    def number(self) -> int:
        return self.message.number


@dataclass(frozen=True)
class Stub:
    message: int
    text: Words


@dataclass(frozen=True)
class Cut:
    """An event that changes the working set and leaves the transcript alone."""

    kind: CutKind
    removed: tuple[int, ...] = ()
    offloaded: tuple[Stub, ...] = ()
    head: Head | None = None  # None leaves it as it was
    folds: bool = False  # the register went into the head, so the turns that stay lose their addenda
    summary: Summary | None = None  # the one made for this cut
    tokens_before: int = 0
    tokens_after: int = 0
    lost: int = 0  # the length of its loss report
    number: int = 0  # given by the log

    @property
    def encrypted(self) -> bool:
        """Such a summary may hold anything, so what the cut lost cannot be known."""
        return bool(self.summary and self.summary.author == "hidden")

    @property
    def known_lost(self) -> int:
        return 0 if self.encrypted else self.lost
