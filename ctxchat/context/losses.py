"""The loss report: what was in the working set before a cut and is nowhere in it afterwards."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ctxchat.context.assemble import assemble
from ctxchat.context.facts import FactKind, facts
from ctxchat.context.presence import block_text
from ctxchat.context.register import required_lines
from ctxchat.conversation.state import State
from ctxchat.conversation.working_set import Block
from ctxchat.rules.sentences import sentences

MOST_LOSSES = 500
_MOST_READ = 2_000_000  # characters, the user's first, so that a huge cut is still quick
_ORDER = {"system": 0, "user": 0, "assistant": 1}


@dataclass(frozen=True)
class Loss:
    kind: FactKind | Literal["rule", "instruction"]
    text: str
    message: int | None  # None: it was in a summary or the project's instructions
    sentence: str  # around it, which is what restoring it brings back


def losses(before: State, after: State) -> list[Loss]:
    """Rules first, then what the user said, then the rest."""
    left = assemble(after).blocks
    staying = set(map(block_text, left))
    # A pinned rule or a note is never lost: the next request states it whatever the cut did.
    held = _plain("\n".join((*staying, *(line.text for line in required_lines(after)))))
    gone = [block for block in assemble(before).blocks if block_text(block) not in staying]
    found: dict[str, Loss | None] = {}
    lost = read = 0
    for block in sorted(gone, key=lambda block: _ORDER.get(block.role, 2)):
        if lost == MOST_LOSSES or read > _MOST_READ:
            break
        text = block_text(block)[:_MOST_READ]
        read += len(text)
        for kind, start, end in _candidates(block, text):
            key = _plain(text[start:end])
            if key not in found and lost < MOST_LOSSES:
                missing = not _has(held, key)
                found[key] = (
                    Loss(kind, text[start:end], block.message, _around(text, start, end)) if missing else None
                )
                lost += missing
    return sorted(filter(None, found.values()), key=lambda loss: loss.kind not in ("rule", "instruction"))


def _candidates(
    block: Block, text: str
) -> Iterator[tuple[FactKind | Literal["rule", "instruction"], int, int]]:
    from ctxchat.rules.detect import detect  # kept off the start-up path

    if block.role == "user" and block.kind in ("message", "first"):
        yield from (("rule", rule.start, rule.end) for rule in detect(text) if rule.tier != "carried")
    if block.kind == "project":
        lines = re.finditer(r"^[^\w\n]*(\w.*)", text, re.MULTILINE)
        yield from (("instruction", *line.span(1)) for line in lines if line.start())  # after the heading
    if block.kind in ("message", "first", "attachment", "summary"):
        yield from facts(text)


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
