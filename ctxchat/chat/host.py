"""What a chat tells whoever is showing it, and what it may ask of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ctxchat.conversation.events import Item
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.rule import CheckResult, Rule
from ctxchat.errors import CtxchatError

Approval = Literal["once", "chat", "always", "no"]
Finish = Literal["stop", "length", "filtered", "cancelled"]


@dataclass(frozen=True)
class Offer:
    """A next step that one key takes: `command` is run as if typed."""

    label: str
    command: str

    @property
    def undoes(self) -> bool:
        """The screen keeps one key for every offer whose label starts with "undo"."""
        return self.label.startswith("undo")


@dataclass(frozen=True)
class SessionChanged:
    """Events were added: the transcript may have grown, and the state has moved on."""


@dataclass(frozen=True)
class SessionSwitched:
    """The chat is on another session or branch, or its text was erased: nothing shown still holds."""


@dataclass(frozen=True)
class ReplyStreamed:
    number: int  # of the reply
    text: str  # what has just been added to the reply's text
    so_far: Callable[[], Item]

    @property
    def item(self) -> Item:
        """The reply so far. It is put together only on demand, as that costs the whole reply's length."""
        return self.so_far()


@dataclass(frozen=True)
class ReplyEnded:
    """A reply has ended, well or badly, and is stored."""

    item: Item


@dataclass(frozen=True)
class ReplyMarked:
    """A judge has marked a reply that had ended before."""

    item: Item


@dataclass(frozen=True)
class RequestUpdated:
    """A request's record: as it is sent, when its usage comes early, and when it is `done`."""

    record: RequestRecord
    done: bool = False


@dataclass(frozen=True)
class StatusChanged:
    """What is being waited for; "" when nothing is."""

    text: str = ""
    fraction: float | None = None


@dataclass(frozen=True)
class Notice:
    text: str
    level: Literal["info", "warning"] = "info"
    offers: tuple[Offer, ...] = ()


Update = (
    SessionChanged
    | SessionSwitched
    | ReplyStreamed
    | ReplyEnded
    | ReplyMarked
    | RequestUpdated
    | StatusChanged
    | Notice
)


@dataclass(frozen=True)
class ApprovalRequest:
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
    marks: tuple[CheckResult, ...] = ()
    offers: tuple[Offer, ...] = ()
    unanswered: bool = False  # the message failed before any reply came, so its draft should come back
    finish: Finish | None = None  # how the reply ended; None for a command or an error
    quit: bool = False


@dataclass(frozen=True)
class Completion:
    """One way to finish what is being typed."""

    start: int  # `text` replaces what lies between this offset and the cursor
    text: str
    label: str
    help: str = ""
    runs: bool = False  # a complete command that needs no argument


class Host:
    """A host with nobody to ask: it refuses tools, agrees to costs once shown, and edits nothing."""

    def notify(self, update: Update) -> None:
        """Called from the event loop, and often: it must be quick."""

    async def approve(self, asking: ApprovalRequest) -> Approval:
        return "no"

    async def confirm(self, question: str) -> bool:
        self.notify(Notice(question))
        return True

    async def confirm_erasing(self, question: str) -> bool:
        """As `confirm`, for what cannot be taken back. A dialog's default answer is then No."""
        return await self.confirm(question)

    async def confirm_replacing(self, path: Path) -> bool:
        return await self.confirm_erasing(f"Replace {path}?")

    async def edit(self, title: str, text: str) -> str | None:
        """The text as the user leaves it; None if they cancel."""
        return text


class Unattended(Host):
    """The host of a script. It asks for an erasure by name, but may not know that a file is there."""

    async def confirm_replacing(self, path: Path) -> bool:
        remedy = "Choose another name, delete that file, or use `ctxchat export -o`."
        raise CtxchatError("file", f"{path} exists, and nobody is here to agree to replace it. {remedy}")
