"""One trial's chat: planting turns, asking the model, going back to branch off, and scoring."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ctxchat.chat.api import Chat
from ctxchat.chat.services import Services
from ctxchat.chat.session import Session
from ctxchat.context.addenda import addenda
from ctxchat.conversation.events import AddendaAttached, MessageAdded
from ctxchat.conversation.message import Message, Role
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.lab.experiment import Turn
from ctxchat.lab.scores import Cell, TrialResult, TrialScore
from ctxchat.rules.checks import judge_by_checks
from ctxchat.text import one_line

SESSION_KIND = "lab"  # such a session opens by its name, and is never listed
_QUOTED = 300  # characters of a reply that a result holds; its session has the rest


@dataclass
class Subject:
    """A model under test, and what every trial on it starts from."""

    setup: Setup
    pins: Sequence[str] = ()
    refused: set[str] = field(default_factory=set)  # "temperature", and "think" for switching it off


class Bench:
    def __init__(self, services: Services, subject: Subject, title: str) -> None:
        self.session = Session(services, services.store.create(title=title, kind=SESSION_KIND))
        self._chat = Chat(self.session)
        self._subject = subject
        self._scores: list[TrialScore] = []
        self._question = self._reply = ""
        self._echoed = False
        self._thought = False

    def start(self, system: str = "", **settings: Any) -> None:
        """Set the chat up. `system` follows the user's own system prompt."""
        subject = self._subject
        setup = replace(subject.setup, system="\n\n".join(filter(None, (subject.setup.system, system))))
        setup = replace(setup, **settings)
        if "temperature" in subject.refused:
            setup = replace(setup, temperature=None)
        if "think" in subject.refused and setup.think == "off":
            setup = replace(setup, think="default")
        self.session.configure(**vars(setup))
        for text in subject.pins:
            self.pin(Rule(0, text))

    def pin(self, rule: Rule, source: int | None = None) -> None:
        """With `source`, the message that states the rule, it is not stated a second time."""
        self.session.pin(replace(rule, origin="set", source=source))

    def plant(self, turns: Iterable[Turn]) -> None:
        """Turns that no model wrote. Rules and reminders ride on them as they would on live ones."""
        session = self.session
        with session.log.together():
            for asked, answered in turns:
                number = self._say("user", asked)
                if session.state.pinned and (lines := addenda(session.state, session.budget)):
                    session.append(AddendaAttached(number, lines))
                self._say("assistant", answered)

    def _say(self, role: Role, text: str) -> int:
        number = self.session.log.next_number("said")
        self.session.append(MessageAdded(Message(number, role, text, planted=True)))
        return number

    async def ask(self, text: str) -> str:
        self._question = one_line(text.strip().rpartition("\n\n")[2], _QUOTED)  # A long read comes before it.
        reply = await self._chat.send("", piped=text)  # Piped text states no rule.
        self._thought |= any(entry.message.reasoning for entry in self.session.state.entries[-1:])
        return self.heard(reply.text)

    def heard(self, reply: str) -> str:
        """Take this as the reply that the next scores are about."""
        self._reply = reply
        return reply

    @property
    def here(self) -> int:
        return self.session.log.leaf

    def back(self, place: int) -> None:
        """Go back to an earlier `here`. What came after it stays in the session, as another branch."""
        self.session.log.move(place)

    @property
    def requests(self) -> list[RequestRecord]:
        return self.session.calls

    @property
    def sent(self) -> WorkingSet:
        """What the last request carried, from the record."""
        return self.session.log.requests.working_set(self.requests[-1].number)

    def score(self, value: float | None, *cells: Cell) -> None:
        number = self.requests[-1].number if self.requests else None
        value = None if value is None else float(value)
        reply = one_line(self._reply, _QUOTED)
        self._scores += [TrialScore(cell, value, number, reply, self._question) for cell in cells]

    async def kept(self, rule: Rule) -> bool | None:
        """Whether the last reply passes a rule's checks; None if they cannot tell."""
        mark = await asyncio.to_thread(judge_by_checks, rule, self._reply)
        if mark and mark.kept and self._echoes():
            self._echoed = True
            return False
        return mark.kept if mark else None

    def _echoes(self) -> bool:
        """Whether the reply has the reminder's heading, and no word that the reminder lacks."""
        last = self.sent.blocks[-1] if self.requests else None
        if not last or last.kind != "reminder":
            return False
        reminder, reply = (re.findall(r"[^\W\d_]+", text.casefold()) for text in (last.text, self._reply))
        # The last word may have been cut short by the cap.
        return reminder[0] in reply and set(reply[:-1]) <= set(reminder)

    async def check(self, rule: Rule, *cells: Cell) -> None:
        self.score(await self.kept(rule), *cells)

    def result(self, index: int, error: str = "") -> TrialResult:
        records = self.requests
        read = [record for record in records if record.was_read]
        usages = [record.usage for record in read if not record.usage_implausible]
        costs = [record.cost.dollars for record in read if record.cost]
        thought = self._thought or any(usage.reasoning_tokens for usage in usages)
        think = self.session.setup.think
        oddities = {
            "echoed": self._echoed,
            "capped": any(record.ending == "length" for record in records),
            "truncated": any(record.truncated for record in records),
            "thoughtless": not error and think not in ("default", "off") and not thought,
            "thought": think == "off" and thought,
        }
        return TrialResult(
            index,
            self.session.log.name,
            () if error else tuple(self._scores),
            error,
            len(records),
            total(usage.input_tokens for usage in usages),
            total(usage.cached_tokens for usage in usages),
            total(usage.output_tokens for usage in usages),
            sum(costs) if len(costs) == len(read) else None,
            tuple(name for name, seen in oddities.items() if seen),
        )


def total(counts: Iterable[int | None]) -> int | None:
    """The sum of what was reported; None if nothing was."""
    reported = [count for count in counts if count is not None]
    return sum(reported) if reported else None
