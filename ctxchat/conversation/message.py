"""Messages and their parts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ctxchat.conversation.rule import CheckResult
from ctxchat.conversation.stored import Words

Role = Literal["user", "assistant", "tool"]
# "interrupted" is what a reply is saved as while it streams, so it is what a crash leaves behind.
Ending = Literal["complete", "length", "refused", "cancelled", "failed", "interrupted"]


@dataclass(frozen=True)
class Image:
    name: Words
    media_type: str
    data: Words  # base64
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class Document:
    """An attached file's text."""

    name: Words
    text: Words


Attachment = Document | Image


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Words  # JSON as the model wrote it; broken if the reply was cut off
    extra: Words = ""  # JSON: keys that the service wants back with the call


@dataclass(frozen=True)
class Reasoning:
    """A reply's thinking. It goes back only to the model that made it."""

    model: str  # provider/model
    text: Words = ""
    opaque: Words = ""  # JSON: the service's signed or encrypted items, verbatim
    plain: bool = False  # the service takes the text itself back beside tools, unsigned


@dataclass(frozen=True)
class Compaction:
    """A service's own summary, in the form that it wants back. It goes only to the model that made it."""

    model: str  # provider/model
    wire: str
    items: Words  # JSON, verbatim
    tokens: int = 0  # an estimate of what is encrypted in it


@dataclass(frozen=True)
class Message:
    number: int
    role: Role
    text: Words = ""
    documents: tuple[Document, ...] = ()
    images: tuple[Image, ...] = ()
    planted: bool = False  # written by a lesson or an experiment
    typed: Words | None = None  # the part that the user wrote, where the text also has piped input
    # Replies
    calls: tuple[ToolCall, ...] = ()
    reasoning: Reasoning | None = None
    ending: Ending = "complete"  # "failed" on a tool result marks it as an error
    model: str = ""
    request: int | None = None
    marks: tuple[CheckResult, ...] = ()
    unchecked: int = 0  # the pinned rules that got no mark
    phase: str = ""  # the Responses wire wants this back
    # Tool results
    call_id: str = ""
    tool: str = ""

    @property
    def own_text(self) -> str:
        return self.text if self.typed is None else self.typed

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return (*self.documents, *self.images)


def user_message(number: int, text: str, attachments: Iterable[Attachment] = ()) -> Message:
    files = list(dict.fromkeys(attachments))
    documents = tuple(each for each in files if isinstance(each, Document))
    return Message(number, "user", text, documents, tuple(each for each in files if isinstance(each, Image)))


@dataclass(frozen=True)
class ToolSpec:
    """A tool as the model is told about it."""

    name: str  # safe on every wire: letters, digits, _ and -, at most 64
    description: Words
    schema: Words  # JSON Schema of the arguments
