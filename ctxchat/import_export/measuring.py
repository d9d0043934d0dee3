"""Measuring an imported cut in bounded memory: another tool's working set may be a whole 200 MB chat."""

from collections.abc import Mapping
from dataclasses import replace

from ctxchat.context.assemble import assemble, forget, tokens_of
from ctxchat.context.losses import losses
from ctxchat.conversation.cut import Cut, Entry
from ctxchat.conversation.message import Message
from ctxchat.conversation.state import State, step
from ctxchat.import_export import limits
from ctxchat.import_export.spool import Spool


class Measurer:
    def __init__(self, messages: Spool[Message]) -> None:
        self._messages = messages
        self._counted = 0  # bytes of messages that the token counter may still be holding

    def measured(self, state: State, working: Mapping[int, str], cut: Cut) -> tuple[Cut, State]:
        """The cut with its figures, and the state after it, whose entries may be only a sample.

        `working` has the number and the stub of each message in the working set.
        """
        touched = {*cut.removed, *(stub.message for stub in cut.offloaded)}
        going, going_weight = self._sample({n: stub for n, stub in working.items() if n in touched})
        staying, staying_weight = self._sample({n: stub for n, stub in working.items() if n not in touched})
        before = replace(state, entries=tuple(sorted(going + staying, key=lambda entry: entry.number)))
        after = step(before, cut)

        def tokens(then: State) -> int:
            changed = [entry for entry in then.entries if entry.number in touched]
            unsampled = tokens_of(then, changed) * (going_weight - 1)
            return round(assemble(then).tokens + unsampled + tokens_of(then, staying) * (staying_weight - 1))

        cut = replace(
            cut, tokens_before=tokens(before), tokens_after=tokens(after), lost=len(losses(before, after))
        )
        if self._counted > 2 * limits.MEASURED_BYTES:
            self._counted = 0
            forget()
        return cut, after

    def _sample(self, stubs: Mapping[int, str]) -> tuple[list[Entry], float]:
        """These messages, or an even share of very many, and how many times as much they all come to."""
        sizes = {number: self._messages.size(number - 1) for number in stubs}
        total = sum(sizes.values())
        entries, seen, taken = [], 0, 0
        for number, size in sizes.items():
            if taken * total <= seen * limits.MEASURED_BYTES:
                entries.append(Entry(self._messages[number - 1], stub=stubs[number]))
                taken += size
            seen += size
        self._counted += taken
        return entries, total / taken if taken else 1.0
