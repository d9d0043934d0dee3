"""A request as a list: its blocks, where the cache ends, and what the record says of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from ctxchat.context import labels, wording
from ctxchat.context.cache import CAUSES, miss_cause
from ctxchat.conversation import cut
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.text import one_line
from ctxchat.ui.inspector.budget_bar import share_of
from ctxchat.ui.inspector.request_view import RequestView, template_tokens
from ctxchat.ui.inspector.static_rows import ruled, run
from ctxchat.ui.transcript.lines import Line, Run, clip, wrap

_NOTE_ROWS = 8
_SENT = ("picked", "sent already")  # the rows of a retrieval that reached the model
# ctxchat's own heading starts each of these, and says no more than the label does.
_HEADED = ("summary", "notes", "carried", "rules", "rider", "reminder", "retrieved")
_SUGGESTED = wording.lines("suggested", [cut.PromptLine("suggested", 0, "")]).partition("\n")[0]
_ENDINGS = {
    "cancelled": "The reply was stopped.",
    "length": "The reply was cut off at its length limit.",
    "refused": "The model refused.",
    "interrupted": "The reply never ended: ctxchat was closed or crashed.",
}


@dataclass(frozen=True)
class BlockRow:
    """A block in a list."""

    block: Block
    tokens: int
    label: str
    sign: str = ""  # "+" for what the next request adds, "−" for what it leaves out

    @property
    def text(self) -> str:
        return labels.block_body(self.block)


@dataclass(frozen=True)
class NoteRow:
    label: str
    text: str
    role: str = "muted"


@dataclass(frozen=True)
class CacheEdge:
    """The line at which the cache ends."""

    label: str
    role: str


ListRow = BlockRow | NoteRow | CacheEdge


def block_row(block: Block, working_set: WorkingSet, sign: str = "") -> BlockRow:
    doubtful = block.kind == "rules" and block.text.startswith(_SUGGESTED)
    return BlockRow(
        block, working_set.size(block), "suggested" if doubtful else labels.block_label(block), sign
    )


def listing(shown: RequestView, leaving: Callable[[Block], bool]) -> list[ListRow]:
    working_set, record = shown.working_set, shown.record
    listed: list[ListRow] = [
        block_row(block, working_set, "−" * leaving(block)) for block in working_set.blocks
    ]
    if record:
        listed.insert(*_edge(record, working_set))
        listed += _notes(record, shown.flying)
    elif shown.note:
        listed.append(NoteRow("", shown.note))
    return listed


def _edge(record: RequestRecord, working_set: WorkingSet) -> tuple[int, CacheEdge]:
    """The server gives only a count, so the line goes at the nearest gap between blocks."""
    reported = record.hit_rate is not None
    rate = record.forecast_rate if record.hit_rate is None else record.hit_rate
    if not rate:
        label = "nothing came from the cache" if reported else "no cache hit is forecast"
        cause = miss_cause(record)
        return 0, CacheEdge(label if cause == "none" else f"{label}: {CAUSES[cause]}", "muted")
    gaps = list(accumulate((block.tokens for block in working_set.blocks), initial=0))
    index = min(range(len(gaps)), key=lambda at: abs(gaps[at] - rate * gaps[-1]))
    if reported:
        return index, CacheEdge("↑ came from the cache", "muted")
    return index, CacheEdge("↑ should come from the cache", "muted")


def _notes(record: RequestRecord, flying: bool) -> list[NoteRow]:
    notes = []
    for remark in filter(None, record.remark.split("\n\n")):
        # Its first line says what it is about, and a table may follow.
        heading, _, table = remark.partition("\n")
        notes.append(NoteRow(heading.removesuffix(":"), table, "label"))
    if record.truncated:
        read = labels.reported(record.usage.input_tokens)
        text = f"The server reports reading {read} of these ~{record.tokens:,} tokens."
        notes.append(NoteRow("! Truncated", f"{text} The model probably did not see them all.", "error"))
    if extra := template_tokens(record):
        text = f"The server adds ~{extra:,} tokens of its own, such as its template's."
        notes.append(NoteRow("", text, "aside"))
    if record.usage_implausible:
        notes.append(NoteRow("! Doubtful counts", "The server's token counts cannot be right.", "warning"))
    if record.answer:
        notes.append(NoteRow("What came back", record.answer, "model"))
    if record.error:
        notes.append(
            NoteRow("✗ Failed" if record.ending == "failed" else "✗ Not used", record.error, "error")
        )
    elif record.ending in _ENDINGS and not flying:
        notes.append(NoteRow("", _ENDINGS[record.ending]))
    return notes


def drawing(listed: Sequence[ListRow], *, sizes: bool = True) -> Callable[[int, int], Sequence[Line]]:
    """What draws each item, with the labels and figures in columns."""
    pieces = [each for each in listed if isinstance(each, BlockRow)]
    label = max([13 * sizes, *(len(each.label) for each in pieces)])
    figure = max(6, len(f"~{max((each.tokens for each in pieces), default=0):,}")) if sizes else 0

    def draw(index: int, width: int) -> Sequence[Line]:
        match each := listed[index]:
            case BlockRow():
                return [Line(clip(_row(each, label, figure, width), width))]
            case CacheEdge():
                return [ruled([run(each.label, each.role)], width, run("╌", "faint"))]
            case NoteRow():
                return _note(each, width, spaced=index > 0)

    return draw


def first_words(block: Block, most: int) -> str:
    if block.tools:
        return one_line(", ".join(tool.name for tool in block.tools), most)
    if block.kind == "project":
        return one_line(block.text.removeprefix("Project instructions, "), most)
    if block.kind in _HEADED and block.author != "app":  # A watched app's summary has no heading of ours.
        heading, _, rest = block.text[: most * 8].partition("\n")
        lines = " · ".join(line.removeprefix("- ") for line in rest.splitlines() if line.strip())
        return one_line(f"{heading} {lines}" if block.kind == "rider" else lines or heading, most)
    return one_line(block.text or labels.block_body(block), most)


def _row(each: BlockRow, label: int, figure: int, width: int) -> list[Run]:
    block, share = each.block, share_of(each.block)
    role = labels.SPEAKERS[block.role] if block.kind == "message" else share.role
    leaving = each.sign == "−"
    words = "… " * (block.kind in _HEADED and block.kind != "rider") + first_words(block, width)
    flags = {"(note) ": block.offloaded and block.kind == "message", "✗ ": block.is_error}
    return [
        run(each.sign, "removed" if leaving else "added") if each.sign else share.swatch,
        run(f" {each.label:<{label}} ", "muted" if leaving else role),
        run(f"~{each.tokens:,}".rjust(figure) + "  " if figure else " ", "muted"),
        *(run(flag, "label") for flag, holds in flags.items() if holds),
        run(words, *["muted"] * leaving),
    ]


def _note(note: NoteRow, width: int, *, spaced: bool) -> list[Line]:
    rows = note.text[: width * _NOTE_ROWS * 2].splitlines(keepends=True)
    picks = note.role == "label"
    lines = wrap([run(row, "success" if picks and row.startswith(_SENT) else "muted") for row in rows], width)
    if len(lines) > _NOTE_ROWS:
        lines[_NOTE_ROWS - 1 :] = [Line((run("… open this for the rest", "faint"),))]
    heading = wrap([run(note.label, note.role)], width) if note.label else []
    return [*[Line()] * spaced, *heading, *(lines if note.text else ())]
