"""A request at a glance: plain messages are folded into one row, so that all else stands out."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from ctxchat.context import labels
from ctxchat.conversation.message import Message
from ctxchat.conversation.working_set import Block
from ctxchat.store.reader import Reader
from ctxchat.text import counted, one_line
from ctxchat.ui.inspector import blocks
from ctxchat.ui.inspector.blocks import BlockRow, CacheEdge, ListRow, NoteRow
from ctxchat.ui.inspector.budget_bar import share_of
from ctxchat.ui.inspector.static_rows import run
from ctxchat.ui.transcript.gutter import FATES
from ctxchat.ui.transcript.lines import Line, Run, cells, clip, indent, wrap

_NEAR = 16  # rows of the transcript that are read to find the message beside another
_HEADINGS = {
    "system": "System prompt",
    "project": "Project instructions",
    "library": "Your library",
    "first message": "Your first message",
    "notes": "Your notes",
    "rules": "Your rules",
    "suggested": "Possible rules",
    "your words": "Other things that you said",
    "app": "Added by the app",
    "unseen": "Not seen",
    "instruction": "What ctxchat asked for",
}
_ON_A_MESSAGE = {
    "attachment": "File with message {}",
    "rider": "Added to message {}",
    "reminder": "Reminder, after message {}",
    "retrieved": "From your library, for message {}",
}


@dataclass(frozen=True)
class Group:
    """One row of the overview. A group with no rows stands for messages that were left out."""

    heading: str
    words: str = ""
    rows: tuple[BlockRow, ...] = ()


OverviewRow = Group | NoteRow | CacheEdge


def overview(listed: Sequence[ListRow], log: Reader | None) -> list[OverviewRow]:
    """`log` is given for a request that carries the chat, so that the messages that it lacks are named."""
    sent = [each.block for each in listed if isinstance(each, BlockRow)]
    newest = max((block.message or 0 for block in sent), default=0)
    gaps = dict(_gaps(sent, log)) if log else {}
    rows: list[BlockRow | OverviewRow] = []
    for each in listed:
        if isinstance(each, BlockRow) and (gap := gaps.pop(_covered(each.block)[0], None)):
            rows.append(gap)
        # The cache's own panel explains a request with no hit.
        if not (
            (isinstance(each, CacheEdge) and not rows) or (isinstance(each, NoteRow) and each.role == "aside")
        ):
            rows.append(each)

    def fold(each: BlockRow | OverviewRow) -> object:
        if not isinstance(each, BlockRow):
            return each
        kind = each.block.kind
        if kind == "message" or (kind in ("reminder", "retrieved") and each.block.message != newest):
            return "messages", each.sign
        return each.label if kind != "summary" else (each.block.author, each.sign)

    folded: list[OverviewRow] = []
    for _, alike in groupby(rows, fold):
        members = list(alike)
        pieces = tuple(each for each in members if isinstance(each, BlockRow))
        folded += [_group(pieces)] if pieces else [each for each in members if not isinstance(each, BlockRow)]
    return folded


def _covered(block: Block) -> tuple[int, int]:
    return block.covers or (block.message or 0, block.message or 0)


def _gaps(sent: Sequence[Block], log: Reader) -> Iterator[tuple[int, Group]]:
    """The messages that no block stands for, each run with the number of the message after it."""
    reached = 0
    for (_, last), (following, _) in pairwise(sorted({(0, 0), *map(_covered, sent)})):
        reached = max(reached, last)
        if following <= reached + 1:
            continue
        # The numbers between may belong to other branches, so the transcript is asked.
        before, after = log.find(reached), log.find(following)
        if after and (before or not reached):
            start, stop = before.position + 1 if before else 0, after.position
            near = (*log.items(start, min(stop, start + _NEAR)), *log.items(max(start, stop - _NEAR), stop))
            if numbers := [item.value.number for item in near if isinstance(item.value, Message)]:
                yield (
                    following,
                    Group(f"{labels.messages(min(numbers), max(numbers)).capitalize()}: not sent"),
                )


def _group(rows: tuple[BlockRow, ...]) -> Group:
    block, words = rows[0].block, blocks.first_words(rows[-1].block, 400)
    first, last = _covered(block)[0], _covered(rows[-1].block)[1]
    if block.kind == "summary":
        name = {"extract": "Extract", "handoff": "Handoff note"}.get(block.author, "Summary")
        return Group(f"{name} of {labels.messages(first, last)}" if last else name, words, rows)
    if any(each.block.kind == "message" for each in rows):
        shortened = sum(each.block.offloaded for each in rows)
        others = Counter(each.block.kind for each in rows)
        extras = [
            counted(others["reminder"], "reminder") if others["reminder"] else "",
            "text from your library" if others["retrieved"] else "",
            f"a short note in place of {counted(shortened, 'tool result')}" if shortened else "",
        ]
        name = labels.messages(first, last).capitalize() if last else "The sub-agent's chat"
        heading = name + ", word for word" * (not shortened)
        words = f"with {' and '.join(filter(None, extras))}" if any(extras) else words * (len(rows) == 1)
        return Group(heading, words, rows)
    if block.tools:
        return Group(counted(len(block.tools), "tool"), words, rows)
    if block.kind in _ON_A_MESSAGE and block.message:
        return Group(_ON_A_MESSAGE[block.kind].format(block.message), words, rows)
    return Group(_HEADINGS.get(rows[0].label, rows[0].label.capitalize()), words, rows)


def drawing(listed: Sequence[OverviewRow], *, roomy: bool) -> Callable[[int, int], Sequence[Line]]:
    """With room, a row's words go on two lines under its heading; without, beside it."""

    def draw(index: int, width: int) -> Sequence[Line]:
        each = listed[index]
        if not isinstance(each, Group):
            return blocks.drawing([each])(0, width)
        heading = _heading(each)
        if not each.words or not roomy:
            words = run(f"  {one_line(each.words, width)}", "muted")
            return [Line(clip([*heading, *[words] * (width - cells(heading) > 12)], width))]
        lines = wrap([run(each.words, "muted")], width - 2)
        if len(lines) > 2:
            lines[1:] = [Line(clip([run(f"{lines[1].text} {lines[2].text}…", "muted")], width - 2))]
        return [Line(clip(heading, width)), *indent(lines, run("  "))]

    return draw


def _heading(group: Group) -> list[Run]:
    if not group.rows:
        return [run(f"{FATES['dropped'].glyph} {group.heading}", "dropped")]
    row = group.rows[0]
    if row.sign:
        return [
            run(f"{row.sign} ", "removed"),
            run(group.heading.removesuffix(", word for word") + ": now cut"),
        ]
    if row.label == "suggested":
        return [run(f"◇ {group.heading}", "suggested")]
    plain = next((each.block for each in group.rows if each.block.kind == "message"), None)
    share = share_of(Block("message", "user") if plain else row.block)
    return [share.swatch, run(f" {group.heading}", *[share.role] * (share.name != "chat"))]
