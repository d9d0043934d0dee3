"""One request against an earlier one, as text with spans for the pager."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from ctxchat.context import labels
from ctxchat.context.cache import shared
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.store.requests import Requests
from ctxchat.text import common_start, counted, one_line
from ctxchat.ui.inspector.request_view import identity
from ctxchat.ui.pager import Page

_CONTEXT = 2  # unchanged lines shown beside a change
_MOST_MATCHED = 1500  # lines; matching is quadratic, so a longer stretch is shown as replaced whole


def against_earlier(requests: Requests, record: RequestRecord, working_set: WorkingSet) -> tuple[Page, str]:
    """A request's diff, and a few words on what it is compared with."""
    earlier = record.number - 1
    if not earlier:
        return Page().line("This is the first request, so there is nothing to compare it with.", "muted"), ""
    # A sub-agent's request carries on from its last; any other, from what its forecast was made against.
    if not (record.purpose == "delegate" == requests.record(earlier).purpose):
        earlier = record.forecast.against or earlier
    other = requests.record(earlier)
    caption = f"against request {earlier:,}"
    caption += f", which went to {other.model}" if other.model != record.model else ""
    caption += f"; thinking was {other.think}, now {record.think}" if other.think != record.think else ""
    return diff(requests.working_set(earlier), working_set), caption


def diff(old: WorkingSet, new: WorkingSet) -> Page:
    """It opens at the first character that differs, which is where a prefix cache stops."""
    page = Page()
    start = shared(old, new).blocks
    _same(page, new.blocks[:start], new)
    was, now = old.blocks[start:], new.blocks[start:]
    if not was and not now:
        page.line("The blocks are the same. Any difference is in the options, which Raw shows.", "muted")
        return page
    page.line("╌╌ first change ╌╌" if was else "╌╌ nothing above changed; the rest is new ╌╌", "warning")
    page.at = page.length
    matcher = SequenceMatcher(None, [*map(identity, was)], [*map(identity, now)], autojunk=False)
    first = True
    for tag, a, b, c, d in matcher.get_opcodes():
        if tag == "equal":
            _same(page, now[c:d], new)
            continue
        gone, come = list(was[a:b]), list(now[c:d])
        while gone and come and _name(gone[0]) == _name(come[0]):
            _changed(page, gone.pop(0), come.pop(0), new, first)
            first = False
        first = False
        for block in gone:
            page.line(f"− {_heading(block, old)}  {one_line(labels.block_body(block), 36)}", "removed")
        for block in come:
            page.line(f"+ {_heading(block, new)}", "added", "strong")
            _lines(page, "+ ", labels.block_body(block).split("\n"), "added")
            page.line()
    return page


def _name(block: Block) -> tuple[object, ...]:
    return block.kind, block.role, block.message


def _heading(block: Block, working_set: WorkingSet) -> str:
    return f"{labels.block_label(block)} · ~{working_set.size(block):,}"


def _same(page: Page, blocks: Sequence[Block], working_set: WorkingSet) -> None:
    if blocks:
        names = " … ".join(dict.fromkeys(map(labels.block_label, (blocks[0], blocks[-1]))))
        tokens = WorkingSet(tuple(blocks), working_set.scale).tokens
        page.line(f"= {counted(len(blocks), 'block')} unchanged · ~{tokens:,} · {names}", "muted")


def _lines(page: Page, sign: str, lines: Sequence[str], role: str) -> None:
    if lines:
        page.line(sign + f"\n{sign}".join(lines), role)


def _changed(page: Page, old: Block, new: Block, working_set: WorkingSet, first: bool) -> None:
    before, after = labels.block_body(old), labels.block_body(new)
    was, now = before.split("\n"), after.split("\n")
    offset = common_start(before, after)
    top, column = before.count("\n", 0, offset), offset - before.rfind("\n", 0, offset) - 1
    page.line(f"≠ {_heading(new, working_set)} · from character {offset + 1:,}", "warning", "strong")
    alike = sum(1 for _ in takewhile(bool, map(eq, reversed(was), reversed(now))))
    bottom = min(alike, len(was) - top - 1, len(now) - top - 1)
    _context(page, now[:top], head=0)
    # The line that holds the first change is written apart, so that the character can be marked.
    for sign, line, role in (("− ", was[top], "removed"), ("+ ", now[top], "added")):
        at = page.length + len(sign) + column
        page.line(sign + line + " " * (column == len(line)), role)
        page.spans.append((at, at + 1, "match"))
        page.at = at if first else page.at
    gone, come = was[top + 1 : len(was) - bottom], now[top + 1 : len(now) - bottom]
    if max(len(gone), len(come)) > _MOST_MATCHED:
        _lines(page, "− ", gone, "removed")
        _lines(page, "+ ", come, "added")
    else:
        for tag, a, b, c, d in SequenceMatcher(None, gone, come).get_opcodes():
            if tag == "equal":
                _context(page, come[c:d])
            else:
                _lines(page, "− ", gone[a:b], "removed")
                _lines(page, "+ ", come[c:d], "added")
    _context(page, now[len(now) - bottom :], tail=0)
    page.line()


def _context(page: Page, lines: Sequence[str], head: int = _CONTEXT, tail: int = _CONTEXT) -> None:
    if (hidden := len(lines) - head - tail) > 1:
        lines = [*lines[:head], f"… {hidden:,} lines unchanged", *lines[len(lines) - tail :]]
    _lines(page, "  ", lines, "muted")
