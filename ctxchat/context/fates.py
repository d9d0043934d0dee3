"""What became of each message in one request."""

from collections.abc import Callable

from ctxchat.conversation.cut import Cut
from ctxchat.conversation.working_set import Fate, WorkingSet


class Fates:
    """`latest` is the newest message at the time; `removal` gives the last cut that took a message out."""

    def __init__(self, working_set: WorkingSet, latest: int, removal: Callable[[int], Cut | None]) -> None:
        self._latest = latest
        self._removal = removal
        self._covered = [block.covers for block in working_set.blocks if block.covers]
        self._unseen = [block.covers for block in working_set.blocks if block.kind == "unseen"]
        self._present: dict[int, Fate] = {}
        for block in working_set.blocks:
            if block.message and (block.offloaded or block.message not in self._present):
                partial: Fate = "summarised" if block.kind == "first" else "offloaded"
                self._present[block.message] = partial if block.offloaded else "sent"

    def of(self, message: int) -> Fate:
        if message in self._present:
            return self._present[message]
        if message > self._latest:
            return "later"
        if any(covers and message <= covers[1] for covers in self._unseen):
            return "unseen"
        # A summary that has itself been cut no longer stands for anything.
        if any(first <= message <= last for first, last in self._covered):
            cut = self._removal(message)
            if cut and cut.summary:
                return "summarised"
        return "dropped"
