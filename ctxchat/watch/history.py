"""Bringing a session up to date with a request of its main line: new messages, rules and cuts."""

import re
from collections.abc import Hashable
from dataclasses import replace

from ctxchat.chat import branches
from ctxchat.chat.detection import read_message
from ctxchat.chat.session import Session
from ctxchat.context.cuts import measured
from ctxchat.conversation.cut import Cut, CutKind, Entry, Head, Stub, Summary
from ctxchat.conversation.events import CutReversed, MessageAdded
from ctxchat.conversation.message import Document, Message, Reasoning
from ctxchat.conversation.request import Purpose, RequestRecord
from ctxchat.conversation.setup import Setup
from ctxchat.import_export import fields
from ctxchat.watch.matching import Alignment, align, gist, key_of
from ctxchat.watch.reading import AppPart, AppRequest
from ctxchat.watch.summaries import mark_summaries, stands_in, unmasked_reply

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"\s*', re.DOTALL)  # as `opencode run` sends its argument
_REMEMBERED = 5000  # messages that were cut, and may come back


def message_of(part: AppPart, model: str = "") -> Message:
    turn = part.turn
    return Message(
        part.number or 0,
        turn.role,
        turn.text,
        tuple(turn.documents),
        tuple(turn.images),
        calls=tuple(turn.calls),
        reasoning=Reasoning(model, turn.thinking) if turn.thinking.strip() else None,
        ending="failed" if turn.failed else "complete",
        call_id=turn.call_id,
        tool=turn.tool,
    )


class History:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._gone: dict[Hashable, int] = {}  # the numbers of messages that were cut
        self._strays: set[Hashable] = set()
        self._left: dict[int, int] = {}  # the leaf that the last rewind left, by the message that came next

    def answers(self) -> list[str]:
        return [record.answer for record in self._session.log.requests.of_purpose("summary", 2)]

    def unmasked_call(self, request: AppRequest) -> RequestRecord | None:
        """The side call that proves to have written this request's summary."""
        calls = self._session.log.requests.of_purpose("side", 2)
        return next((each for each in calls if stands_in(request, self._session.state, each.answer)), None)

    def follow(self, request: AppRequest, setup: Setup) -> Cut | None:
        """Number the request's messages, and record how it differs. `setup` has the model."""
        session = self._session
        if reply := unmasked_reply(session.state, request):
            self._take_back(session.state.entries[-2], reply, "summary")
        elif call := self.unmasked_call(request):
            session.log.requests.amend(replace(call, purpose="summary"))
        mark_summaries(request, session.state, self.answers())
        found = self._aligned(request)
        for turn, entry in found.pairs.items():
            found.turns[turn].number = found.entries[entry].number
        returned = self._sort_strays(found)
        project = fields.joined(part.text for part in request.parts if part.kind == "project")
        setup = replace(
            setup,
            system=request.system,
            tools=request.tools,
            project=Document("the app", project) if project else None,
        )
        if cut := None if request.continues else self._cut(request, found):
            self._gone |= {key_of(each.message, each.stub): each.number for each in found.missing}
            self._gone = dict(list(self._gone.items())[-_REMEMBERED:])
            after = replace(session.setup, project=setup.project)
            session.append(measured(session.state, cut, session.budget, after))
        session.configure(**vars(setup))
        if returned:
            session.append(CutReversed(returned))
        for part in found.new:
            self._add(part)
        return cut

    def _aligned(self, request: AppRequest) -> Alignment:
        """An app that edits or retries goes back to an earlier point, and so does the transcript."""
        state = self._session.state
        if request.continues:
            retried = [
                entry for entry in state.entries[-len(request.turns) :] if entry.message.role != "assistant"
            ]
            unanswered = bool(retried) and retried[-1].number == state.latest
            return align(retried if unanswered else (), request.turns)
        found = align(state.entries, request.turns)
        if not found.tail or self._summaries(request) != [each.text for each in state.head.summaries]:
            return found
        if not found.pairs:
            # An agent's first call with no tools was some check of its own, and not the start of the chat.
            if not (state.turns == 1 and request.tools and not state.setup.tools):
                return found
        elif found.new and "assistant" in (found.tail[0].message.role, found.new[0].turn.role):
            return found  # A reply was left out, and the chat goes on.
        last = found.tail[-1].message
        log = self._session.log
        left = {log.next_number("said"): log.leaf}
        self._take_back(found.tail[0], last if not found.pairs else None, "side")
        self._left = left
        return align(self._session.state.entries, request.turns)

    def _take_back(self, first: Entry, reply: Message | None, purpose: Purpose) -> None:
        """Leave a message and all after it on a branch. `reply` answers what has proved to be a side call."""
        log = self._session.log
        if reply and reply.request:
            record = log.requests.record(reply.request)
            log.requests.amend(replace(record, purpose=purpose, answer=reply.text))
        # What a side call left out was no cut of the chat.
        item = log.message(first.number)[0]
        position, leaf = item.position, log.parent(item.event)
        if position and reply and isinstance((before := log.items(position - 1, position)[0]).value, Cut):
            leaf = log.parent(before.event)
        # A call that summarises only the older messages looks like a rewind, and was none.
        branches.move(self._session, self._left.get(first.number, leaf) if purpose == "summary" else leaf)

    def _sort_strays(self, found: Alignment) -> tuple[Entry, ...]:
        """Tell the messages that have come back from what the app has put in. Gives the first kind."""
        returned, known = [], self._strays
        self._strays = set()
        for part in found.strays:
            key = key_of(part.turn)
            item = self._session.log.find(self._gone.pop(key, 0))
            if item and isinstance(item.value, Message):
                part.number = item.value.number
                returned.append(Entry(item.value))
            elif found.missing and key not in known and part.turn.role != "tool" and not part.turn.calls:
                part.kind = "summary"  # It has come just as other messages went.
            else:
                part.kind = "app"
                self._strays.add(key)
        return tuple(returned)

    def _summaries(self, request: AppRequest) -> list[str]:
        return [part.text for part in request.parts if part.kind == "summary"]

    def _cut(self, request: AppRequest, found: Alignment) -> Cut | None:
        state = self._session.state
        removed = tuple(entry.number for entry in found.missing)
        stubs = tuple(
            Stub(entry.number, part.text)
            for part, entry in ((found.turns[at], found.entries[known]) for at, known in found.pairs.items())
            if _was_rewritten(part, entry)
        )
        old = {summary.text: summary for summary in state.head.summaries}
        last = max((*removed, *(summary.last for summary in old.values())), default=0)
        summaries = tuple(
            old.get(part.text) or Summary(part.text, min(1, last), last, "hidden" if part.unseen else "app")
            for part in request.parts
            if part.kind == "summary"
        )
        # A new summary may read like the last, as encrypted ones always do.
        again = removed and (
            self._has_just_summarised() or any(each.author == "hidden" for each in summaries)
        )
        fresh = [each for each in summaries if each.text not in old] or list(summaries[-1:] if again else ())
        if fresh:
            summaries = tuple(replace(each, last=last) if each in fresh else each for each in summaries)
            return Cut(
                "compaction", removed, stubs, Head(summaries=summaries), summary=replace(fresh[-1], last=last)
            )
        if head := None if summaries == state.head.summaries else Head(summaries=summaries):
            return Cut("window", removed, stubs, head)
        return Cut(_kind(found) if removed else "offload", removed, stubs) if removed or stubs else None

    def _has_just_summarised(self) -> bool:
        requests = self._session.log.requests
        return any(each.number > (requests.last_chat() or 0) for each in requests.of_purpose("summary", 1))

    def _add(self, part: AppPart) -> None:
        session = self._session
        part.number = session.log.next_number("said")
        message = message_of(part)
        if message.role == "tool":
            calls = (call for entry in reversed(session.state.entries[-50:]) for call in entry.message.calls)
            tool = next((call.name for call in calls if call.id == message.call_id), message.tool)
            message = replace(message, tool=tool)
        elif message.role == "user" and (quoted := _QUOTED.fullmatch(message.text)):
            message = replace(message, typed=quoted[1])
        session.append(MessageAdded(message))
        if message.role == "user":
            read_message(session, message.number, message.own_text)


def _was_rewritten(part: AppPart, entry: Entry) -> bool:
    """Whether some of its words have gone."""
    old = entry.stub or entry.message.text
    if part.unseen or not part.text or old in part.text:
        return False
    return part.turn.role != "assistant" or gist(old) != gist(part.text)


def _kind(found: Alignment) -> CutKind:
    """A window loses one run of old messages."""
    kept = set(found.pairs.values())
    places = [at for at in range(len(found.entries)) if at not in kept]
    if places[-1] - places[0] >= len(places):
        return "prune"
    return "drop" if len(places) == 1 and places[0] else "window"
