"""A chat's settings. They are part of its record, so a resumed chat sends the same prefix."""

from dataclasses import dataclass
from typing import Literal

from ctxchat.conversation.message import Document, ToolSpec
from ctxchat.conversation.model import ModelChoice
from ctxchat.conversation.stored import Words

LibraryMode = Literal["whole", "retrieve", "menu"]


@dataclass(frozen=True)
class Setup:
    model: ModelChoice = ModelChoice()
    system: Words = ""
    project: Document | None = None  # AGENTS.md as of the last break
    project_folder: Words = ""  # where the chat was started, and its AGENTS.md is looked for
    withheld: tuple[Words, ...] = ()  # files that hold redacted text, and so are not read again
    budget: int | None = None
    policy: str = "compact"
    remind: str = "auto"
    bare: bool = False
    think: str = "default"
    temperature: float | None = None
    reply_tokens: int | None = None
    summaries: str = "auto"
    compact_every: int = 0
    overlap: int = 2
    handoff_every: int = 0
    # What has been learnt about this model
    learnt_window: int | None = None
    reads_images: bool = True
    # What the model is offered
    tools: tuple[ToolSpec, ...] = ()
    tools_on: tuple[str, ...] = ()  # built-in tools asked for, and menu tools loaded
    tools_off: tuple[str, ...] = ()  # servers and tools switched off
    approved: tuple[str, ...] = ()  # tools approved for this chat
    library: tuple[Words, ...] = ()  # paths
    library_files: Words = ""  # the files that those held when last read, one a line
    library_mode: LibraryMode = "retrieve"
    library_text: Words = ""  # the whole library or its menu, as of the last break
    watched: Literal["", "record", "guard"] = ""  # another app holds this chat, and ctxchat looks on

    def breaks_from(self, other: "Setup") -> bool:
        """Whether going from `other` to this changes what leads a request."""
        return any(
            getattr(self, name) != getattr(other, name)
            for name in ("model", "system", "project", "think", "tools", "library_text", "reads_images")
        )
