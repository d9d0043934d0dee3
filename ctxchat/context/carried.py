"""The user's own sentences that are no rules, kept across cuts as a record in case one of them matters."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from heapq import nlargest
from statistics import fmean

from ctxchat.context.wording import CLIPPED
from ctxchat.conversation.cut import PromptLine
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.state import State
from ctxchat.rules import conflicts
from ctxchat.rules.detect import DetectedRule, detect
from ctxchat.text import squeezed

# Only an import holds more. Its rules are in the register, and no more than a few of the rest would fit.
_MOST_MESSAGES = 2000
LIKE_A_RULE, _IN_A_PASSAGE = 0.3, 0.12  # scores
_LONGEST_GAP, _LONGEST_PASSAGE, _LONGEST_RETRACTED = 200, 2500, 300  # characters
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
            lines += [PromptLine("carried", message.number, *each) for each in _pieces(message.own_text)]
    # The register speaks for its rules, and what was taken out of it must not come back this way.
    registered = {squeezed(words) for rule in state.rules for words in (rule.text, rule.challenge)}
    ended = {rule.text: squeezed(rule.text) for rule in state.rules if not rule.active}
    newest: dict[str, PromptLine] = {}
    for line in sorted(lines, key=lambda line: line.id):
        if (words := squeezed(line.text)) not in registered:
            newest.pop(words, None)
            newest[words] = line
    return [kept for line in newest.values() if (kept := _without(line, ended))]


def _pieces(typed: str) -> Iterator[tuple[str, float]]:
    """A message's sentences with their scores. Before those that belong together comes their whole passage.

    The parts of "Act as my tutor. I will send sentences. Only correct them." mean little apart.
    """
    runs: list[list[DetectedRule]] = []
    for span in read(typed):
        run = runs[-1] if runs else []
        near = (
            run and span.start - run[-1].end <= _LONGEST_GAP and span.end - run[0].start <= _LONGEST_PASSAGE
        )
        if near and min(span.score, run[-1].score) >= _IN_A_PASSAGE:
            run.append(span)
        else:
            runs.append([span])
    for run in runs:
        if len(run) > 1 and any(span.tier != "pinned" and span.score >= LIKE_A_RULE for span in run):
            yield typed[run[0].start : run[-1].end], round(fmean(span.score for span in run), 3)
        yield from ((span.text, span.score) for span in run)


def _without(line: PromptLine, ended: dict[str, str]) -> PromptLine | None:
    """A line less the ended rules, each given as typed and as squeezed. None if one cannot be taken out."""
    text = line.text
    for rule in ended:
        text = text.replace(rule, CLIPPED.strip())
    words = squeezed(text)
    return None if any(rule in words for rule in ended.values()) else replace(line, text=text)


@lru_cache(maxsize=64)
def _not_retracted(lines: tuple[PromptLine, ...], typed: str, number: int) -> tuple[PromptLine, ...]:
    said = (
        index for index, line in enumerate(lines) if line.id < number and len(line.text) <= _LONGEST_RETRACTED
    )
    best = nlargest(_MOST_COMPARED, said, key=lambda index: (lines[index].score, index))
    # Their ids are negative so that "forget rule 2" cannot mean one of them.
    earlier = [Rule(-1 - index, lines[index].text) for index in sorted(best)]
    gone = {-1 - rule.id for rule in conflicts.changes_of_mind(typed, (), earlier).retracted}
    return tuple(line for index, line in enumerate(lines) if index not in gone)
