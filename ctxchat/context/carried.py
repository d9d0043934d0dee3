"""The user's own sentences that are no rules, kept across cuts as a record in case one of them matters."""

from collections.abc import Collection
from functools import lru_cache
from heapq import nlargest

from ctxchat.conversation.cut import PromptLine
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.state import State
from ctxchat.rules import conflicts
from ctxchat.rules.detect import detect
from ctxchat.text import squeezed

# Only an import holds more. Its rules are in the register, and no more than a few of the rest would fit.
_MOST_MESSAGES = 2000
_MOST_COMPARED = 200  # the best sentences, which a later change of mind is compared with


# Planning one cut looks at the same messages many times.
read = lru_cache(maxsize=2 * _MOST_MESSAGES)(detect)
_may_retract = lru_cache(maxsize=2 * _MOST_MESSAGES)(conflicts.may_retract)


def forget() -> None:
    read.cache_clear()
    _may_retract.cache_clear()
    _not_retracted.cache_clear()


def candidates(state: State, staying: Collection[int]) -> list[PromptLine]:
    """What a cut could carry, oldest first: the last cut's lines, and those of the messages that now go."""
    if state.setup.bare:
        return []
    present = {entry.number for entry in state.entries}
    lines = [line for line in state.head.lines if line.kind == "carried" and line.id not in present]
    asked = [entry.message for entry in state.entries if entry.message.role == "user"]
    for message in asked[-_MOST_MESSAGES:]:
        if lines and _may_retract(message.own_text):
            lines = list(_not_retracted(tuple(lines), message.own_text, message.number))
        if message.number not in staying:
            spans = read(message.own_text)
            lines += [PromptLine("carried", message.number, span.text, span.score) for span in spans]
    # The register speaks for its rules, and what was taken out of it must not come back this way.
    registered = {squeezed(rule.text) for rule in state.rules}
    ended = [squeezed(rule.text) for rule in state.rules if not rule.active]
    registered |= {squeezed(rule.challenge) for rule in state.active}
    newest = {squeezed(line.text): line for line in sorted(lines, key=lambda line: line.id)}
    kept = (
        line
        for words, line in newest.items()
        if words not in registered and not any(each in words for each in ended)
    )
    return sorted(kept, key=lambda line: line.id)


@lru_cache(maxsize=64)
def _not_retracted(lines: tuple[PromptLine, ...], typed: str, number: int) -> tuple[PromptLine, ...]:
    said = (index for index, line in enumerate(lines) if line.id < number)
    best = nlargest(_MOST_COMPARED, said, key=lambda index: (lines[index].score, index))
    # Their ids are negative so that "forget rule 2" cannot mean one of them.
    earlier = [Rule(-1 - index, lines[index].text) for index in sorted(best)]
    gone = {-1 - rule.id for rule in conflicts.changes_of_mind(typed, (), earlier).retracted}
    return tuple(line for index, line in enumerate(lines) if index not in gone)
