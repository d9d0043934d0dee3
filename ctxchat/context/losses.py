"""The loss report: what was in the working set before a cut and is nowhere in it afterwards."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from ctxchat.context import carried
from ctxchat.context.assemble import assemble
from ctxchat.context.facts import FactKind, facts, known_facts
from ctxchat.context.presence import block_text
from ctxchat.context.register import required_lines
from ctxchat.conversation.state import State
from ctxchat.conversation.working_set import Block
from ctxchat.rules.sentences import sentences

MOST_LOSSES = 500
_REMEMBERED = 50_000  # characters; a longer text is read only until the list is full
_ORDER = {"system": 0, "user": 0, "assistant": 1}

LossKind = FactKind | Literal["rule", "instruction", "sentence"]


@dataclass(frozen=True)
class Loss:
    kind: LossKind
    text: str
    message: int | None  # None: it was in a summary or the project's instructions
    sentence: str  # around it, which is what restoring it brings back


def losses(before: State, after: State, *, in_sentences: bool = True) -> list[Loss]:
    """Rules first, then what the user said, then the rest. Reading stops only when the list is full.

    Finding each particular's sentence is half the work, and a count does not need it.
    """
    staying = set(map(block_text, assemble(after).blocks))
    # A pinned rule or a note is never lost: the next request states it whatever the cut did.
    held = _plain("\n".join((*staying, *(line.text for line in required_lines(after)))))
    gone = [block for block in assemble(before).blocks if block_text(block) not in staying]
    gone.sort(key=lambda block: _ORDER.get(block.role, 2))
    statements = sorted(_statements(before, gone), key=lambda loss: loss.kind == "sentence")
    found: list[Loss] = []
    seen: set[str] = set()
    for loss in chain(statements, _facts(gone, seen, in_sentences)):
        if (key := _plain(loss.text)) not in seen and not _has(held, key):
            found.append(loss)
        seen.add(key)
        if len(found) == MOST_LOSSES:
            break
    return found


def _statements(before: State, gone: list[Block]) -> Iterator[Loss]:
    """The rules, instructions and sentences like rules that the blocks hold."""
    messages = {entry.number: entry.message.own_text for entry in before.entries}
    ended = {rule.text for rule in before.rules if not rule.active}
    active = {rule.text for rule in before.active}
    for line in before.head.lines:
        if line.kind == "suggested" and (rule := before.rule(line.id)) and rule.active:
            yield Loss("rule", line.text, rule.source, line.text)
        elif line.kind == "carried" and line.score >= carried.LIKE_A_RULE:
            yield Loss("sentence", line.text, line.id, line.text)
    for block in gone:
        if block.kind == "project":
            lines = re.findall(r"^[^\w\n]*(\w.*)", block.text, re.MULTILINE)
            yield from (Loss("instruction", line, None, line) for line in lines[1:])  # after the heading
        elif block.role == "user" and block.kind in ("message", "first"):
            for span in carried.read(messages.get(block.message or 0, block.text)):
                is_rule = span.text in active or (span.tier != "carried" and span.text not in ended)
                if is_rule or span.score >= carried.LIKE_A_RULE:
                    yield Loss("rule" if is_rule else "sentence", span.text, block.message, span.text)


def _facts(gone: list[Block], seen: set[str], in_sentences: bool) -> Iterator[Loss]:
    for block in gone:
        if block.kind in ("message", "first", "attachment", "summary", "carried"):
            text = block_text(block)
            for kind, start, end in (known_facts if len(text) < _REMEMBERED else facts)(text):
                if _plain(text[start:end]) not in seen:  # Finding its sentence costs more than this test.
                    sentence = _around(text, start, end) if in_sentences else ""
                    yield Loss(kind, text[start:end], block.message, sentence)


def removed_lines(old: str, new: str) -> list[str]:
    """The lines of a text that its new version does not have."""
    kept = set(map(_plain, new.splitlines()))
    return [line.strip() for line in old.splitlines() if line.strip() and _plain(line) not in kept]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _has(text: str, key: str) -> bool:
    """Whether `key` is there whole: 40 is not in 1400."""
    key = key.rstrip(".!")
    at = text.find(key)
    while at >= 0:
        edges = text[at - 1 : at] + text[at + len(key) : at + len(key) + 1]
        if not any(character.isascii() and character.isalnum() for character in edges):
            return True
        at = text.find(key, at + 1)
    return False


def _around(text: str, start: int, end: int) -> str:
    offset = max(0, start - 200)
    near = text[offset : end + 200]
    spans = [span for span in sentences(near) if span[0] < end - offset and span[1] > start - offset]
    return near[spans[0][0] : spans[-1][1]].strip() if spans else text[start:end]
