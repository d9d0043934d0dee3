"""The working set: everything that one request carries, as blocks that name their source."""

from dataclasses import dataclass
from typing import Literal

from ctxchat.conversation.message import Compaction, Image, Reasoning, ToolCall, ToolSpec
from ctxchat.conversation.stored import Words

BlockKind = Literal[
    "tools",
    "system",
    "project",
    "library",
    "first",
    "summary",
    "notes",
    "carried",
    "rules",
    "message",
    "attachment",
    "rider",
    "reminder",
    "retrieved",
    "instruction",
    "app",  # a watched app's own text among the messages
    "unseen",  # history that the server holds for a watched app
]
# "later" is a message that did not exist yet when the request shown was made.
Fate = Literal["sent", "summarised", "offloaded", "dropped", "later", "unseen"]


@dataclass(frozen=True)
class Block:
    """One stretch of a request. A wire joins neighbours of one role, and adds no words of its own."""

    kind: BlockKind
    role: Literal["system", "user", "assistant", "tool"]
    text: Words = ""
    tokens: int = 0  # by the bundled table, before any correction
    message: int | None = None  # the message that it is, or rides on
    covers: tuple[int, int] | None = None  # the messages that a summary stands for
    author: str = ""  # of a summary
    offloaded: bool = False  # the text is a note in place of the message
    tools: tuple[ToolSpec, ...] = ()  # on the "tools" block, which has no text
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    reasoning: Reasoning | None = None
    phase: str = ""
    call_id: str = ""
    tool: str = ""
    is_error: bool = False
    compaction: Compaction | None = None  # of a summary


@dataclass(frozen=True)
class WorkingSet:
    blocks: tuple[Block, ...] = ()
    scale: float = 1.0  # this model's tokens for each of the table's, learnt from its server

    @property
    def raw_tokens(self) -> int:
        return sum(block.tokens for block in self.blocks)

    @property
    def tokens(self) -> int:
        return round(self.raw_tokens * self.scale)

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        return self.blocks[0].tools if self.blocks else ()

    def size(self, block: Block) -> int:
        return round(block.tokens * self.scale)
