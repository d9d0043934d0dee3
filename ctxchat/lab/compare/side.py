"""One side of a comparison: its fork, its marks and what it has spent."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from ctxchat.chat.api import Chat
from ctxchat.chat.commands.settings import switch_model
from ctxchat.chat.host import Approval, ApprovalRequest, Host, ReplyEnded, StatusChanged, Update
from ctxchat.chat.session import Session
from ctxchat.context import labels
from ctxchat.conversation.events import Item, RuleChanged
from ctxchat.conversation.message import Message
from ctxchat.conversation.request import RequestRecord, Totals
from ctxchat.conversation.rule import CheckResult, Rule
from ctxchat.errors import CtxchatError
from ctxchat.lab.compare.changes import Changes
from ctxchat.rules.register import check_reply


class Side(Host):
    """One set-up: its chat's host, and its transcript with the marks of both sides' rules."""

    def __init__(self, parent: Session, name: str, asking: asyncio.Lock) -> None:
        self.name = name
        self.listener: Callable[[Update], None] | None = None
        self.marks: dict[int, tuple[CheckResult, ...]] = {}  # of each reply in the comparison, by its number
        self.owed = ""  # the line that would get the reply that it failed to give
        self._outer, self._asking = parent.host, asking
        self.session = Session(parent.services, parent.services.store.fork(parent.log), self, parent.defaults)
        self.session.attachments += parent.attachments
        self.session.earlier_models += parent.earlier_models
        self.chat = Chat(self.session)
        self._start = self.session.log.length()
        self._first_cut = self.session.log.next_number("cut")

    def notify(self, update: Update) -> None:
        if self.listener:
            self.listener(update)
        elif isinstance(
            update, StatusChanged
        ):  # a model may have to download before there are two sides to show
            self._outer.notify(update)

    async def approve(self, asking: ApprovalRequest) -> Approval:
        async with self._asking:
            return await self._outer.approve(replace(asking, tool=f"{asking.tool} on the {self.name}"))

    async def confirm(self, question: str) -> bool:
        async with self._asking:
            return await self._outer.confirm(f"On the {self.name}: {question}")

    async def edit(self, title: str, text: str) -> str | None:
        async with self._asking:
            return await self._outer.edit(f"{title}, on the {self.name}", text)

    def length(self) -> int:
        return self.session.log.length()

    def items(self, start: int, stop: int) -> list[Item]:
        return [self._marked(item) for item in self.session.log.items(start, stop)]

    def _marked(self, item: Item) -> Item:
        if isinstance(item.value, Message) and item.value.number in self.marks:
            return replace(item, value=replace(item.value, marks=self.marks[item.value.number]))
        return item

    @property
    def requests(self) -> list[RequestRecord]:
        """Those of the comparison, summaries included; the fork also holds the chat's earlier ones."""
        return self.session.calls

    @property
    def last(self) -> RequestRecord | None:
        return next((each for each in reversed(self.requests) if each.purpose == "chat"), None)

    @property
    def totals(self) -> Totals:
        # A request that the server refused was not charged, and must not make the cost unknown.
        read = (each for each in self.requests if each.was_read)
        return reduce(Totals.plus, read, Totals())

    @property
    def cuts(self) -> int:
        return self.session.log.next_number("cut") - self._first_cut

    @property
    def verdicts(self) -> list[bool]:
        """For each reply that could be checked, whether it kept every rule."""
        return [all(mark.kept for mark in marks) for marks in self.marks.values() if marks]

    @property
    def used(self) -> bool:
        return bool(self.requests) or self.length() != self._start

    async def set_up(self, changes: Changes) -> None:
        session, was_bare = self.session, self.session.setup.bare
        for name, value in changes.items():
            if name != "model":
                await self.chat.commands.run(session, "set", f"{name} {value}")
            elif not await switch_model(session, value):
                raise CtxchatError("cancelled", "Nothing is compared.")
        if session.setup.bare and not was_bare:  # a bare chat would not have noticed these
            noticed = (rule for rule in session.state.active if rule.is_detected)
            session.append(*[RuleChanged(replace(rule, status="unpinned")) for rule in noticed])

    def list_rules_of(self, other: "Side") -> None:
        """A bare side lists, unpinned, what the other noticed, so that a number means one rule on both."""
        state = self.session.state
        new = [rule for rule in other.session.state.rules if state.setup.bare and not state.rule(rule.id)]
        if new:
            self.session.append(*(RuleChanged(replace(rule, status="unpinned", source=None)) for rule in new))

    async def check(self, rules: Sequence[Rule]) -> None:
        """Check the newest reply against these rules too, whether or not this side was holding them."""
        item = self.session.log.find(self.session.state.latest)
        if not item or not isinstance(reply := item.value, Message) or reply.role != "assistant":
            return
        own = {rule.text for rule in self.session.state.pinned}
        others = tuple(rule for rule in rules if rule.text not in own and reply.text.strip())
        marks, _ = await asyncio.to_thread(check_reply, others, reply.text)  # the side with the rule warns
        self.marks[reply.number] = tuple(sorted((*reply.marks, *marks), key=lambda mark: mark.rule))
        self.notify(ReplyEnded(self._marked(item)))


def spent(totals: Totals) -> str:
    if totals.unpriced == totals.requests:
        return "cost unknown" if totals.requests else "nothing spent"
    rest = " or more" if totals.unpriced else ""
    return f"~{labels.dollars(totals.dollars)}{rest}" if totals.dollars or rest else "free"
