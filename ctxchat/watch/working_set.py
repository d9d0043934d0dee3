"""Another app's request as blocks, for the inspector, the cache forecast and `why`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ctxchat.context.assemble import FRAME, entry_blocks, lead_blocks
from ctxchat.context.tokens import count
from ctxchat.conversation.cut import Entry
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.state import State
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.watch.guard import Addition
from ctxchat.watch.history import message_of
from ctxchat.watch.reading import AppPart, AppRequest

_HELD = "[The server holds the earlier history, so it was not seen.]"
_NAMED = "[The server holds this reply, so it was not seen.]"
_ANY_STATE = State()


def working_set_of(
    request: AppRequest, state: State, placed: Sequence[tuple[AppPart, Addition]], held_tokens: int
) -> WorkingSet:
    """`held_tokens` is the size of the history that the server holds, as far as that is known."""
    blocks = list(lead_blocks(Setup(tools=request.tools)))
    stubbed = {entry.number for entry in state.entries if entry.stub}
    covers = {summary.text: (summary.first, summary.last) for summary in state.head.summaries}
    ends = {part.item: part for part in request.parts}
    for part in request.parts:
        if part.kind == "message":
            blocks += _message_blocks(part, part.number in stubbed)
        else:
            role = "system" if part.from_system else part.turn.role
            block = Block(part.kind, role, part.text, count(part.text) + FRAME)
            if part.kind == "summary":
                author = "hidden" if part.unseen else "app"
                block = replace(block, author=author, covers=covers.get(part.text, (0, 0)))
            blocks.append(block)
        blocks += (
            Block("rider", "user", addition.text, count(addition.text) + 1, addition.message)
            for anchor, addition in placed
            if ends[anchor.item] is part
        )
    if request.continues:
        last = min((part.number for part in request.turns if part.number), default=1) - 1
        held = Block("unseen", "user", _HELD, held_tokens, covers=(min(1, last), last), author="hidden")
        blocks.insert(sum(block.kind in ("tools", "system") for block in blocks), held)
    return WorkingSet(tuple(blocks))


def _message_blocks(part: AppPart, stubbed: bool) -> Iterator[Block]:
    message = message_of(part)
    if part.unseen and not message.text:
        message = replace(message, text=_NAMED)
    for block in entry_blocks(_ANY_STATE, Entry(message, stub=message.text if stubbed else "")):
        if message.reasoning and block.kind == "message":
            block = replace(
                block, reasoning=message.reasoning, tokens=block.tokens + count(message.reasoning.text)
            )
        yield block if part.number else replace(block, message=None)
