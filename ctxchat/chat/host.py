"""What a chat tells whoever is showing it, and what it may ask of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.rule import Mark, Rule
from ctxchat.conversation.transcript import Item
from ctxchat.errors import CtxchatError

Approval = Literal["once", "chat", "always", "no"]
Finish = Literal["stop", "length", "filtered", "cancelled"]


@dataclass(frozen=True)
class Offer:
    """A next step that one key takes: `command` is run as if typed."""

    label: str
    command: str


@dataclass(frozen=True)
class Changed:
    """Events were added: the transcript may have grown, and the state has moved on."""


@dataclass(frozen=True)
class Switched:
    """The chat is on another session or branch, or its text was erased: nothing shown still holds."""


@dataclass(frozen=True)
class Streaming:
    text: str  # what has just been added to the reply's text
    so_far: Callable[[], Item]

    @property
    def item(self) -> Item:
        """The reply so far. It is put together only on demand, as that costs the whole reply's length."""
        return self.so_far()


@dataclass(frozen=True)
class Replied:
    """A reply has ended, well or badly, and is stored."""

    item: Item


@dataclass(frozen=True)
class Requested:
    """A request's record: as it is sent, when its usage comes early, and when it is `done`."""

    record: RequestRecord
    done: bool = False


@dataclass(frozen=True)
class Status:
    """What is being waited for; "" when nothing is."""

    text: str = ""
    fraction: float | None = None


@dataclass(frozen=True)
class Notice:
    text: str
    level: Literal["info", "warning"] = "info"
    offers: tuple[Offer, ...] = ()


Update = Changed | Switched | Streaming | Replied | Requested | Status | Notice


@dataclass(frozen=True)
class Asking:
    """A tool call that waits for approval."""

    tool: str  # SERVER/NAME
    arguments: str
    rule: Rule | None = None  # the rule that says to ask; then no standing approval is on offer


@dataclass
class Outcome:
    """What came of one line of input."""

    reply: str | None = None
    output: str | None = None  # a command's text
    error: CtxchatError | None = None
    requests: list[RequestRecord] = field(default_factory=list)
    marks: tuple[Mark, ...] = ()
    offers: tuple[Offer, ...] = ()
    unanswered: bool = False  # the message failed before any reply came, so its draft should come back
    finish: Finish | None = None  # how the reply ended; None for a command or an error
    quit: bool = False


class Host:
    """A host with nobody to ask: it refuses tools, agrees to costs once shown, and edits nothing."""

    def notify(self, update: Update) -> None:
        """Called from the event loop, and often: it must be quick."""

    async def approve(self, asking: Asking) -> Approval:
        return "no"

    async def confirm(self, question: str) -> bool:
        self.notify(Notice(question))
        return True

    async def edit(self, title: str, text: str) -> str | None:
        """The text as the user leaves it; None if they cancel."""
        return text
