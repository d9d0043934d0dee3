"""The one function that turns a state into the working set."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from ctxchat.context import carried, wording
from ctxchat.context.facts import known_facts
from ctxchat.context.tokens import bytes_per_token, count, exact_count, image_tokens
from ctxchat.conversation.cut import Entry, Head, PromptLine, PromptLineKind, Summary
from ctxchat.conversation.message import Attachment, Image, Reasoning, ToolSpec
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.state import State
from ctxchat.conversation.working_set import Block, BlockKind, WorkingSet

FRAME = 4  # tokens that a chat template spends on marking out a message
_ADDENDA: dict[PromptLineKind, BlockKind] = {
    "reminder": "reminder",
    "breach": "reminder",
    "retrieved": "retrieved",
}
_HEAD_LINES: dict[PromptLineKind, BlockKind] = {"note": "notes", "carried": "carried"}


def assemble(state: State, scale: float = 1.0) -> WorkingSet:
    """Blocks in order of how rarely they change, so that a prefix cache holds as much as it can."""
    blocks = [*lead_blocks(state.setup), *head_blocks(state.head)]
    for entry in state.entries:
        blocks += entry_blocks(state, entry)
    return WorkingSet(tuple(blocks), scale)


def tokens_of(state: State, entries: Sequence[Entry]) -> int:
    return sum(block.tokens for entry in entries for block in entry_blocks(state, entry))


def forget() -> None:
    """Let go of the texts that are remembered with their counts."""
    _entry_blocks.cache_clear()
    exact_count.cache_clear()
    known_facts.cache_clear()
    carried.forget()


def tool_tokens(tool: ToolSpec) -> int:
    return count(tool.name) + count(tool.description) + count(tool.schema) + 3 * FRAME


def attachment_tokens(file: Attachment) -> int:
    return image_tokens(file) if isinstance(file, Image) else count(wording.document(file))


def instruction(text: str) -> Block:
    """What ctxchat asks of a model on its own account."""
    return Block("instruction", "user", text, count(text) + FRAME)


def lead_blocks(setup: Setup) -> Iterator[Block]:
    if setup.tools:
        yield Block("tools", "system", tokens=sum(map(tool_tokens, setup.tools)), tools=setup.tools)
    texts: tuple[tuple[BlockKind, str], ...] = (
        ("system", setup.system),
        ("project", wording.project(setup.project) if setup.project else ""),
        ("library", setup.library_text),
    )
    for kind, text in texts:
        if text:
            yield Block(kind, "system", text, count(text) + FRAME)


def head_blocks(head: Head) -> Iterator[Block]:
    # A service takes its own compaction only at the very start.
    yield from (_summary_block(summary) for summary in head.summaries if summary.compaction)
    if opening := head.opening:
        text = opening.text if opening.whole else opening.text + wording.CLIPPED
        yield Block("first", "user", text, count(text) + FRAME, opening.message, offloaded=not opening.whole)
    yield from (_summary_block(summary) for summary in head.summaries if not summary.compaction)
    for kind, text in _grouped(head.lines):
        yield Block(_HEAD_LINES.get(kind, "rules"), "user", text, count(text) + 1)


def _summary_block(summary: Summary) -> Block:
    compaction, covers = summary.compaction, (summary.first, summary.last)
    text = wording.summary(summary)
    tokens = count(text) + 1 + (compaction.tokens if compaction else 0)
    return Block("summary", "user", text, tokens, covers=covers, author=summary.author, compaction=compaction)


def _grouped(lines: Sequence[PromptLine]) -> Iterator[tuple[PromptLineKind, str]]:
    for kind, group in groupby(lines, lambda line: line.kind):
        yield kind, wording.lines(kind, list(group))


def entry_blocks(state: State, entry: Entry) -> tuple[Block, ...]:
    reasoning, setup = entry.message.reasoning, state.setup
    if reasoning:
        since_break = entry.number > state.broken_at
        if reasoning.plain:
            # Services such as DeepSeek refuse a tool call that comes back without its reasoning.
            wanted = bool(setup.tools and (since_break or entry.message.calls))
        else:
            # A signature covers everything before it in the request, so a break makes it invalid.
            wanted = bool(reasoning.opaque and (since_break or _needed_after_break(state, entry)))
        reasoning = reasoning if wanted and reasoning.model == setup.model.name else None
    return _entry_blocks(entry, reasoning, setup.reads_images, bytes_per_token.get())


def _needed_after_break(state: State, entry: Entry) -> bool:
    """Gemini's signatures cover only their own reply, and it wants those of a turn that a break fell in."""
    if not entry.message.calls or "gemini" not in entry.message.model:
        return False
    since = (each.message for each in state.entries if entry.number <= each.number <= state.broken_at)
    return all(message.calls or message.role == "tool" for message in since)


@lru_cache(maxsize=4096)
def _entry_blocks(
    entry: Entry, reasoning: Reasoning | None, reads_images: bool, per_token: int
) -> tuple[Block, ...]:
    """`per_token` keeps the blocks that were sized by their bytes apart in the cache."""
    message, number = entry.message, entry.number
    blocks = []
    if message.role != "user":
        blocks += _own_block(entry, reasoning)
    for document in message.documents:
        text = wording.document(document)
        blocks.append(Block("attachment", "user", text, count(text) + 1, number))
    for image in () if entry.stub else message.images:
        if reads_images:
            blocks.append(Block("attachment", "user", "", image_tokens(image), number, images=(image,)))
        else:
            text = wording.unread_image(image)
            blocks.append(Block("attachment", "user", text, count(text) + 1, number))
    if message.role == "user":
        blocks += _own_block(entry, None)
    for kind, text in _grouped(entry.addenda):
        blocks.append(Block(_ADDENDA.get(kind, "rider"), "user", text, count(text) + 1, number))
    return tuple(blocks)


def _own_block(entry: Entry, reasoning: Reasoning | None) -> list[Block]:
    message = entry.message
    text = entry.stub or message.text
    if not text.strip() and not message.calls and message.role != "tool":
        return []  # services refuse an empty message
    tokens = count(text) + FRAME + (count(reasoning.text) if reasoning else 0)
    tokens += sum(count(call.name) + count(call.arguments) + 2 * FRAME for call in message.calls)
    block = Block(
        "message",
        message.role,
        text,
        tokens,
        message.number,
        offloaded=bool(entry.stub),
        calls=message.calls,
        reasoning=reasoning,
        phase=message.phase,
        call_id=message.call_id,
        tool=message.tool,
        is_error=message.role == "tool" and message.ending != "complete",
    )
    return [block]
