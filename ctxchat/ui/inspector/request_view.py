"""The request that the inspector shows, and the lenses through which the transcript sees it."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

from ctxchat.chat import reports
from ctxchat.conversation.events import Item
from ctxchat.conversation.message import Message
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.working_set import Block, Fate, WorkingSet
from ctxchat.store.reader import Reader
from ctxchat.ui.transcript.gutter import Lens, MessageStatus


@dataclass(frozen=True)
class RequestView:
    """A stored request; or, with no record, the working set that would be sent."""

    working_set: WorkingSet = WorkingSet()
    record: RequestRecord | None = None
    budget: int = 0
    following: bool = True
    flying: bool = False  # its answer is still coming
    note: str = ""  # on a working set that was never sent: where it is from

    @property
    def number(self) -> int | None:
        return self.record.number if self.record else None


def template_tokens(record: RequestRecord) -> int:
    """What the server counts beyond the blocks, where that is too much to be an error of estimation."""
    extra = 0 if record.usage_implausible else (record.usage.input_tokens or 0) - record.tokens
    return extra if extra > max(20, record.tokens // 10) else 0


def as_counted(working_set: WorkingSet, record: RequestRecord) -> WorkingSet:
    """The estimates of a request's blocks, scaled to add up to the server's count in the title."""
    counted = record.usage.input_tokens
    if not counted or record.usage_implausible or record.truncated or template_tokens(record):
        return working_set
    return replace(working_set, scale=counted / max(working_set.raw_tokens, 1))


def identity(block: Block) -> tuple[object, ...]:
    """What makes a block of one request the same block in another."""
    return block.role, block.text, block.message, block.tools, block.images, block.calls, block.reasoning


def _lens(session: Reader, fate: Callable[[int], Fate]) -> Lens:
    def status(item: Item) -> MessageStatus:
        assert isinstance(item.value, Message)
        number, state = item.value.number, session.state
        rules = tuple(rule for rule in state.rules if rule.source == number and rule.active)
        events = session.alternatives(item.event)
        alternatives = (events.index(item.event) + 1, len(events)) if item.event in events else (1, 1)
        return MessageStatus(fate(number), rules, number in state.kept, alternatives)

    return status


def lens_on(session: Reader, number: int, working_set: WorkingSet) -> Lens:
    return _lens(session, reports.fates(session, working_set, session.requests.event(number)).of)


def live_lens(session: Reader) -> Lens:
    """The working set as it stands. It counts no tokens and reads only the entries asked about."""
    head = session.state.head
    blocks = [Block("summary", "user", covers=(each.first, each.last)) for each in head.summaries]
    if head.opening:
        blocks.append(Block("first", "user", message=head.opening.message, offloaded=not head.opening.whole))
    in_head = reports.fates(session, WorkingSet(tuple(blocks)), session.leaf)

    def fate(message: int) -> Fate:
        state = session.state
        at = bisect_left(state.entries, message, key=lambda entry: entry.number)
        if at < len(state.entries) and state.entries[at].number == message:
            return "offloaded" if state.entries[at].stub else "sent"
        return "sent" if message > state.latest else in_head.of(message)

    return _lens(session, fate)
