"""Which of a request's messages the working set already has."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ctxchat.conversation.cut import Entry
from ctxchat.conversation.message import Message
from ctxchat.import_export.steps import ImportedTurn
from ctxchat.watch.reading import AppPart

_THOUGHT = re.compile(r"\A.*?</think(?:ing)?>", re.DOTALL)
_TELLING = 40  # characters that two chats are unlikely to share by chance


def key_of(said: Message | ImportedTurn, stub: str = "") -> Hashable:
    """What makes a message the same in two requests. A result stays the same when its text is cleared."""
    text = stub or said.text
    if said.role == "assistant":
        return said.role, gist(text), *(call.name for call in said.calls)
    return said.role, said.call_id or hash(text)


@lru_cache(maxsize=4096)
def gist(text: str) -> int:
    """Apps trim a reply and join its blocks in their own ways, and some send its thinking back."""
    return hash("".join(_THOUGHT.sub("", text).split()))


@dataclass(frozen=True)
class Alignment:
    entries: Sequence[Entry]
    turns: Sequence[AppPart]
    pairs: dict[int, int]  # from a turn's place to its entry's, in order
    exact: int  # the pairs that are not just two messages in the same place

    @property
    def new(self) -> Sequence[AppPart]:
        return self.turns[max(self.pairs, default=-1) + 1 :]

    @property
    def strays(self) -> list[AppPart]:
        """What has been put in among the known messages."""
        return [self.turns[at] for at in range(max(self.pairs, default=0)) if at not in self.pairs]

    @property
    def missing(self) -> list[Entry]:
        paired = set(self.pairs.values())
        return [entry for at, entry in enumerate(self.entries) if at not in paired]

    @property
    def tail(self) -> Sequence[Entry]:
        """The newest entries, where the request lacks them."""
        return self.entries[max(self.pairs.values(), default=-1) + 1 :]

    @property
    def is_same_chat(self) -> bool:
        """Whether that much could hardly be shared by chance, as an "OK." or an opening "Hello" is."""
        if not self.exact:
            return False
        if len(self.turns) == 1:
            return not self.tail and self.entries[-1].message.role != "assistant"  # another try
        last = self.entries[max(self.pairs.values())].message
        if self.tail and last.role == "assistant" and not last.request:
            return False  # They part straight after a greeting or an example, which the app wrote itself.
        if 0 in self.pairs and self.turns[0].text in self.entries[self.pairs[0]].message.text:
            return True
        shared = (
            self.turns[at].turn
            for at, known in self.pairs.items()
            if _same(self.turns[at], self.entries[known])
        )
        return sum(len(turn.text) + _TELLING * bool(turn.call_id) for turn in shared) >= _TELLING


def _same(part: AppPart, entry: Entry) -> bool:
    return key_of(part.turn) == key_of(entry.message, entry.stub)


def align(entries: Sequence[Entry], turns: Sequence[AppPart]) -> Alignment:
    old = [key_of(entry.message, entry.stub) for entry in entries]
    new = [key_of(part.turn) for part in turns]
    pairs = {at: at for at in range(len(old))} if new[: len(old)] == old else _common(old, new)
    both = dict(sorted((pairs | _rewritten(entries, turns, pairs)).items()))
    return Alignment(entries, turns, both, len(pairs))


def _common(old: list[Hashable], new: list[Hashable]) -> dict[int, int]:
    """A message that was said twice is taken for the later one, unless its neighbours show otherwise."""
    places: dict[Hashable, list[int]] = {}
    for at, key in enumerate(old):
        places.setdefault(key, []).append(at)
    # The newest message may only repeat an old one, such as "continue".
    known = [at for at, key in enumerate(new) if key in places and (at < len(new) - 1 or key == old[-1])]
    if not known:
        return {}
    for end in reversed(places[new[known[-1]]]):
        shift = end - known[-1]
        if all(at + shift >= 0 and old[at + shift] == new[at] for at in known):
            if new[known[-1] + 1 :][:1] == old[end + 1 :][:1] != []:
                known.append(known[-1] + 1)  # It asks the same again.
            return {at: at + shift for at in known}
    pairs, reached = {}, len(old)
    for at in reversed(known):
        if earlier := bisect_left(places[new[at]], reached):
            pairs[at] = reached = places[new[at]][earlier - 1]
    return dict(sorted(pairs.items()))


def _rewritten(entries: Sequence[Entry], turns: Sequence[AppPart], pairs: dict[int, int]) -> dict[int, int]:
    """The messages that differ, but stand in the same place with the same role."""
    found: dict[int, int] = {}
    for (turn, entry), (next_turn, next_entry) in pairwise([(-1, -1), *pairs.items()]):
        gap = dict(zip(range(turn + 1, next_turn), range(entry + 1, next_entry), strict=False))
        alike = all(turns[at].turn.role == entries[known].message.role for at, known in gap.items())
        if alike and next_turn - turn == next_entry - entry:
            found |= gap
    for turn, entry in list(pairs.items())[-1:]:
        following = [part.turn.role for part in turns[turn + 1 : turn + 2]]
        if following == [each.message.role for each in entries[entry + 1 : entry + 2]] == ["assistant"]:
            found[turn + 1] = entry + 1
    return found
