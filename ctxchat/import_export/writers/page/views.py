"""What the page can show beside the transcript: each request, and an imported chat's working sets.

A view lists its blocks by how they differ from an earlier view's, and each block is written once.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ctxchat.context import labels
from ctxchat.context.assemble import assemble
from ctxchat.context.cache import CAUSES, miss_cause
from ctxchat.context.fates import Fates
from ctxchat.context.losses import Loss, losses
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import CutReversed, Event, MessageAdded, RuleChanged
from ctxchat.conversation.message import Message
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.state import step
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.import_export.formats import OWN, reconstruction_note
from ctxchat.import_export.sharing import difference
from ctxchat.import_export.writers.captions import dotted, shown
from ctxchat.store.reader import Reader
from ctxchat.store.request_parts import RequestParts

Row = dict[str, Any]


class PageTranscript:
    """Going through the messages and cuts also gathers what the page's script needs to know of each event."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.parents = [0]  # by event
        self.events: dict[int, dict[str, Any]] = {}
        self.replies: dict[int, int] = {}  # for a request, the event of the reply that it brought
        self.imported_cuts: list[int] = []  # the events of the compactions that another tool made

    def items(self) -> Iterator[tuple[int, Message | Cut | CutReversed, Sequence[Loss], bool]]:
        """Each with its event's id, what it lost, and whether it is on the current branch."""
        on_branch = self._reader.leads_to(self._reader.leaf)
        for id, parent, _, event in self._reader.events():
            self.parents.append(parent)
            self._note(id, event)
            if isinstance(event, Cut) and event.lost:
                before = self._reader.state_at(parent)
                yield id, event, losses(before, step(before, event)), on_branch(id)
            elif isinstance(event, MessageAdded | Cut | CutReversed):
                yield id, event.message if isinstance(event, MessageAdded) else event, (), on_branch(id)

    def _note(self, id: int, event: Event) -> None:
        match event:
            case MessageAdded(message):
                marks = [(mark.rule, mark.kept) for mark in message.marks]
                self.events[id] = {"message": message.number} | ({"marks": marks} if marks else {})
                if message.request and message.role == "assistant":
                    self.replies[message.request] = id
            case RuleChanged(rule):
                self.events[id] = {"rule": rule.id, "text": shown(rule.text), "status": rule.status}
            case Cut():
                gone = [*event.removed, *(stub.message for stub in event.offloaded)]
                self.events[id] = {"removed": gone, "summary": bool(event.summary)}
                author = event.summary.author if event.summary else ""
                made_here = event.summary and event.summary.compaction
                if event.kind == "compaction" and author in ("imported", "hidden") and not made_here:
                    self.imported_cuts.append(id)


class Views:
    def __init__(self, reader: Reader, transcript: PageTranscript) -> None:
        self._reader = reader
        self._transcript = transcript
        self._parts = RequestParts(reader)
        self._indexes: dict[int | Block, int] = {}  # a stored block is known by its piece's id

    def rows(self) -> Iterator[Row]:
        last: dict[str, tuple[int | None, list[int]]] = {}  # for each purpose, a view and its blocks
        for place, (row, blocks) in enumerate(self._views()):
            now = [self._indexes.setdefault(block, len(self._indexes)) for block in blocks]
            base, before = last.get(row["purpose"], (None, []))
            last[row["purpose"]] = place, now
            yield row | {"base": base, "blocks": difference(before, now)}

    def blocks(self) -> Iterator[Row]:
        """Call it after `rows`."""
        for key in self._indexes:
            block = self._parts.block(key) if isinstance(key, int) else key
            row: Row = {"kind": block.kind, "role": block.role, "label": labels.block_label(block)}
            row |= {"tokens": block.tokens, "text": shown(labels.block_body(block))}
            if block.message:
                fate = Fates(WorkingSet((block,)), block.message, lambda _: None).of(block.message)
                row |= {"message": block.message, "fate": fate}
            yield row | ({"covers": block.covers} if block.covers else {})

    def _views(self) -> Iterator[tuple[Row, Iterable[int | Block]]]:
        reader, transcript = self._reader, self._transcript
        for number, event in enumerate(transcript.imported_cuts, 1):
            yield self._reconstructed(f"Before compaction {number}", transcript.parents[event])
            yield self._reconstructed(f"After compaction {number}", event)
        if reader.origin not in ("", OWN) and reader.leaf and not len(reader.requests):
            yield self._reconstructed("At the end", reader.leaf)
        for record in reader.requests:
            event = reader.requests.event(record.number)
            if event >= len(transcript.parents):  # another process has gone on with the chat
                return
            place = {"event": event, "reply": transcript.replies.get(record.number)}
            yield _request(record) | place, self._parts.ids(record.number, "blocks")

    def _reconstructed(self, name: str, event: int) -> tuple[Row, Iterable[Block]]:
        working_set = assemble(self._reader.state_at(event))
        row = {
            "id": name.lower().replace(" ", "-"),
            "name": f"{name} · reconstructed",
            "purpose": "reconstructed",
            "event": event,
            "tokens": working_set.tokens,
            "scale": 1,
            "figures": [("Size", f"~{working_set.tokens:,}", "tokens")],
            "notes": [reconstruction_note(self._reader.origin)],
        }
        return row, working_set.blocks


def _request(record: RequestRecord) -> Row:
    usage, forecast = record.usage, record.forecast
    reported = record.hit_rate is not None
    figures = [
        ("Input", labels.reported(usage.input_tokens), f"~{record.tokens:,} of a {record.budget:,} budget"),
        (
            "Cache hit",
            labels.percent(record.hit_rate),
            f"forecast ~{record.forecast_rate:.0%}: {CAUSES[miss_cause(record)]}",
        ),
        ("Output", labels.reported(usage.output_tokens), f"cost {labels.cost(record.cost)}"),
    ]
    notes = (
        "The server reports reading far less than was sent." if record.truncated else "",
        "The server's counts cannot be right." if record.usage_implausible else "",
        record.error or ("" if record.ending == "complete" else f"It ended as: {record.ending}."),
        record.remark,
    )
    return {
        "id": f"request-{record.number}",
        "name": shown(dotted(f"Request {record.number}", record.purpose, record.model)),
        "purpose": record.purpose,
        "tokens": record.tokens,
        "scale": record.scale,
        "budget": record.budget,
        "hit": record.hit_rate,
        "cached": round((record.hit_rate or 0) * record.tokens) if reported else forecast.cached_tokens,
        "figures": figures,
        "notes": [shown(note) for note in notes if note],
        "answer": shown(record.answer),
    }
