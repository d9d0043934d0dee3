"""Making another tool's steps fit to send: each reply whole, and each call followed by its result."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ctxchat.conversation.message import ToolCall
from ctxchat.import_export.fields import joined
from ctxchat.import_export.steps import Cleared, ImportedTurn, Step

NO_RESULT = "[The export holds no result for this call.]"
_LOOK_AHEAD = 50  # other steps that may stand between a call and its result
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")


class Paired:
    """The steps again, with empty turns left out and every call's id unique and safe on every wire."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = iter(steps)
        self._ahead: deque[Step] = deque()
        self._used: set[str] = set()
        self._renamed: dict[str, str] = {}

    def _next(self) -> Step | None:
        return self._ahead.popleft() if self._ahead else next(self._steps, None)

    def __iter__(self) -> Iterator[Step]:
        while step := self._next():
            if isinstance(step, Cleared):
                yield replace(step, call_ids=[self._renamed.get(id, id) for id in step.call_ids])
            elif not isinstance(step, ImportedTurn):
                yield step
            elif step.role == "tool":  # its call is not in the file, and no wire takes a result alone
                self._ahead.appendleft(step)
                call = ToolCall(step.call_id, step.tool, "{}")
                yield from self._answered(ImportedTurn("assistant", calls=[call], time=step.time))
            elif not (whole := self._whole(step)).empty:
                yield from self._answered(whole)

    def _whole(self, first: ImportedTurn) -> ImportedTurn:
        parts = [first]
        silent = first.empty  # thinking alone belongs to what follows it
        while first.role == "assistant" and (step := self._next()):
            if not (isinstance(step, ImportedTurn) and step.role == "assistant" and (step.joins or silent)):
                self._ahead.appendleft(step)
                break
            parts.append(step)
            silent = silent and step.empty
        if len(parts) == 1:
            return first
        return replace(
            next((part for part in parts if not part.empty), first),
            text=joined(part.text for part in parts),
            thinking=joined(part.thinking for part in parts),
            documents=[document for part in parts for document in part.documents],
            images=[image for part in parts for image in part.images],
            calls=[call for part in parts for call in part.calls],
        )

    def _answered(self, reply: ImportedTurn) -> Iterator[ImportedTurn]:
        if not reply.calls:
            yield reply
            return
        results = self._results(reply.calls)
        calls = [
            replace(call, id=self._unique(call.id), name=_UNSAFE.sub("_", call.name)[:64] or "tool")
            for call in reply.calls
        ]
        yield replace(reply, calls=calls)
        for index, call in enumerate(calls):
            result = results.get(index) or ImportedTurn("tool", NO_RESULT, failed=True)
            yield replace(result, call_id=call.id, tool=call.name, hidden=reply.hidden)

    def _results(self, calls: list[ToolCall]) -> dict[int, ImportedTurn]:
        """Take the calls' results out of the steps ahead."""
        waiting: dict[str, deque[int]] = {}
        for index, call in enumerate(calls):
            waiting.setdefault(call.id, deque()).append(index)
        found: dict[int, ImportedTurn] = {}
        passed: list[Step] = []
        in_order = (index for index in range(len(calls)) if index not in found)
        while len(found) < len(calls) and len(passed) < _LOOK_AHEAD and (step := self._next()):
            if isinstance(step, ImportedTurn) and step.role == "tool":
                if step.call_id and waiting.get(step.call_id):
                    found[waiting[step.call_id].popleft()] = step
                    continue
                if not passed and (not step.call_id or "" in waiting):
                    index = next(in_order)
                    waiting[calls[index].id].popleft()
                    found[index] = step
                    continue
            passed.append(step)
            if isinstance(step, ImportedTurn) and any(call.id in waiting for call in step.calls):
                break  # the id is used again, so what follows answers the later call
        self._ahead.extendleft(reversed(passed))
        return found

    def _unique(self, id: str) -> str:
        safe, number = id, len(self._used)
        while not safe or len(safe) > 40 or _UNSAFE.search(safe) or safe in self._used:
            number += 1
            safe = f"imported_{number}"
        self._used.add(safe)
        if safe != id:
            self._renamed[id] = safe
        return safe
