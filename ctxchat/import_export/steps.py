"""What a reader makes of another tool's file: conversations, each a plain run of steps."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ctxchat.conversation.message import Document, Image, Role, ToolCall


@dataclass
class ImportedTurn:
    """A message. One with the role "user" was typed by the user."""

    role: Role
    text: str = ""
    documents: list[Document] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    thinking: str = ""
    model: str = ""
    call_id: str = ""  # a result with none answers the oldest open call
    tool: str = ""
    failed: bool = False
    time: float | None = None
    joins: bool = False  # it is more of the reply before it
    hidden: bool = False  # the user hid it from the model
    id: int | None = None  # the reader's own, for a compaction to keep it by

    @property
    def empty(self) -> bool:
        return not (self.text.strip() or self.documents or self.images or self.calls)


@dataclass
class System:
    text: str
    adds: bool = False  # it joins the system prompt, and does not replace it


@dataclass
class Project:
    """The project's instructions, such as AGENTS.md."""

    document: Document


@dataclass
class Instructions:
    """Standing instructions that the user wrote outside the chat."""

    text: str
    all_rules: bool = True  # False: only what the detector finds in it


@dataclass
class ImportedCut:
    summary: str | None  # None: it is encrypted, or missing from the file
    # The turns that stay, each with the text left of it if that is not all.
    kept: dict[int, str] = field(default_factory=dict)
    time: float | None = None


@dataclass
class Recap:
    """A summary that is sent beside the messages, and takes none out."""

    text: str


@dataclass
class Cleared:
    """Tool results were replaced by a note."""

    call_ids: list[str]
    note: str


Step = ImportedTurn | System | Project | Instructions | ImportedCut | Recap | Cleared


@dataclass
class Conversation:
    steps: Iterable[Step]
    id: str = ""  # the other tool's, where it has one
    title: str = ""
