"""What the next request will add and cut, the draft included."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ctxchat.chat.estimates import RequestPreview, next_request
from ctxchat.context import labels
from ctxchat.context.budget import Budget
from ctxchat.conversation.message import Attachment
from ctxchat.conversation.state import State
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.text import counted
from ctxchat.ui.inspector import blocks
from ctxchat.ui.inspector.blocks import BlockRow, ListRow
from ctxchat.ui.inspector.request_view import identity
from ctxchat.ui.inspector.static_rows import run, section
from ctxchat.ui.rows import Rows
from ctxchat.ui.transcript.lines import Line, Run, clip, wrap

_DRAFTED = {"message": "draft", "rider": "added"}


@dataclass(frozen=True)
class NextRequest:
    next: RequestPreview
    settled: WorkingSet  # all of it but the draft
    added: list[BlockRow]  # since the last chat request
    drafted: list[BlockRow]  # the draft, and what would be added to it
    staying: frozenset[object] | None
    leaves: str  # what has been cut since the last chat request, in words
    cut_at: int | None


def look_ahead(
    state: State, budget: Budget, last: WorkingSet | None, draft: str, files: list[Attachment]
) -> NextRequest:
    """It counts tokens, and touches neither the chat nor the store, so that it can run in a thread."""
    coming = next_request(state, budget, last, draft, files)
    whole, draft_number = coming.working_set, state.latest + 1
    settled = replace(whole, blocks=tuple(block for block in whole.blocks if block.message != draft_number))
    drafted = [
        BlockRow(block, whole.size(block), _DRAFTED.get(block.kind, block.kind), "+")
        for block in whole.blocks
        if block.message == draft_number
    ]
    added = coming.added[: len(coming.added) - len(drafted)] if last else ()
    counted_all = bool(whole.blocks or not coming.cut)
    staying = frozenset(map(identity, whole.blocks)) if last and counted_all else None
    gone = (
        [block for block in last.blocks if identity(block) not in staying]
        if last and staying is not None
        else []
    )
    numbers = [block.message for block in gone if block.message and block.kind == "message"]
    leaves = labels.span(numbers[0], numbers[-1]) if numbers else counted(len(gone), "block") if gone else ""
    policy = state.setup.policy
    cut_at = None
    if policy != "full" and counted_all:
        cut_at = budget.tokens if policy == "window" else round(budget.scaled(budget.raw_trigger(state)), -1)
    pieces = [blocks.block_row(block, whole, "+") for block in added]
    return NextRequest(coming, settled, pieces, drafted, staying, leaves, cut_at)


class NextPanel(Rows):
    """Its height follows the chat and never the draft, so nothing moves while the user types."""

    def __init__(self, open: Callable[[ListRow], None]) -> None:
        super().__init__(follows=True, shy=True, id="next")
        self._open = open
        self._listed: list[BlockRow | Run] = []
        self._shown: object = None
        self._wanted = 0
        self._room = 2
        self._detailed = False
        self._last: tuple[NextRequest, int | None] | None = None
        self.border_title = section("Next request")

    def show_detail(self, detailed: bool) -> None:
        """In detail, every block has a row and its tokens. Otherwise plain messages share one row."""
        self._detailed = detailed
        if self._last:
            self.update(*self._last)

    def fit(self, room: int) -> None:
        self._room = room
        self.styles.height = max(min(self._wanted + (3 if self._detailed else room > 2), room), 1) + 1

    def update(self, ahead: NextRequest, streaming: int | None) -> None:
        """`streaming` is the number of a reply that is still coming."""
        self._last, coming = (ahead, streaming), ahead.next
        listed = self._in_detail(ahead, streaming) if self._detailed else self._in_brief(ahead)
        if coming.cut:
            listed.append(run(f"! {coming.cut}", "warning"))
        pieces = [each for each in listed if isinstance(each, BlockRow)]
        draw_piece = blocks.drawing(pieces, sizes=self._detailed)

        def draw(index: int, width: int) -> list[Line]:
            each = listed[index]
            if isinstance(each, BlockRow):
                return list(draw_piece(pieces.index(each), width))
            return wrap([each], width)[:2] if "warning" in each.roles else [Line(clip([each], width))]

        if (listed, self._detailed) != self._shown:
            self._listed, self._shown = listed, (listed, self._detailed)
            self.show(len(listed), draw, lambda index: isinstance(listed[index], BlockRow))
        self.fit(self._room)
        over = coming.tokens > coming.budget.tokens
        size = run(f"~{coming.tokens:,} / {coming.budget.tokens:,}", "warning" if over else "muted")
        leaves = [run(f"leaves out {ahead.leaves}", "removed")] if ahead.leaves else []
        self.border_title = section(
            "Next request", *[size] * bool(over or (self._detailed and coming.tokens)), *leaves
        )

    def _in_brief(self, ahead: NextRequest) -> list[BlockRow | Run]:
        added = [each for each in ahead.added if each.block.kind != "message"]
        self._wanted = len(added) + 1
        replied = any(each.block.role == "assistant" for each in ahead.added)
        plain = run(f"+ {'the last reply, and ' * replied}what you type", "muted")
        return [*added, plain, *(each for each in ahead.drafted if each.block.kind != "message")]

    def _in_detail(self, ahead: NextRequest, streaming: int | None) -> list[BlockRow | Run]:
        listed: list[BlockRow | Run] = []
        for each in ahead.added:
            growing = streaming and each.block.message == streaming
            listed.append(run(f"+ {each.label:<22}still coming…", "muted") if growing else each)
        self._wanted = max(len(listed), 1)
        listed += ahead.drafted
        roomy = len(listed) + bool(ahead.next.cut) < self._room
        if roomy and not any(each.block.kind == "message" for each in ahead.drafted):
            # Rules and reminders follow the question, so the draft's place is before them.
            addenda = sum(each.block.kind != "attachment" for each in ahead.drafted)
            listed.insert(len(listed) - addenda, run(f"+ {'draft':<22}what you type next", "faint"))
        return listed

    def on_rows_activated(self, event: Rows.Activated) -> None:
        event.stop()
        if isinstance(each := self._listed[event.index], BlockRow):
            self._open(each)
