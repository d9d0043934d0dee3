"""The budget bar: how much of the budget each kind of block takes, and where a cut comes."""

from typing import NamedTuple

from ctxchat.conversation.working_set import Block, BlockKind, WorkingSet
from ctxchat.ui.inspector.static_rows import dotted, run
from ctxchat.ui.transcript.lines import Line, Run, cells, divide


class Share(NamedTuple):
    name: str
    glyph: str
    role: str

    @property
    def swatch(self) -> Run:
        return run(self.glyph, self.role)


_SYSTEM = Share("system", "§", "keyword")
_SUMMARY = Share("summary", "≈", "warning")
_CHAT = Share("chat", "●", "key")
_FILES = Share("data", "≡", "success")
_RULES = Share("rules", "◆", "type")
_SHARES: dict[BlockKind, Share] = {
    "tools": _SYSTEM,
    "system": _SYSTEM,
    "project": _SYSTEM,
    "instruction": _SYSTEM,
    "app": _SYSTEM,
    "summary": _SUMMARY,
    "notes": _SUMMARY,
    "carried": _SUMMARY,
    "first": _CHAT,
    "message": _CHAT,
    "unseen": _CHAT,
    "library": _FILES,
    "attachment": _FILES,
    "retrieved": _FILES,
    "rules": _RULES,
    "rider": _RULES,
    "reminder": _RULES,
}


def share_of(block: Block) -> Share:
    return _FILES if block.role == "tool" else _SHARES[block.kind]


def _totals(working_set: WorkingSet) -> dict[Share, int]:
    totals = dict.fromkeys(_SHARES.values(), 0)
    for block in working_set.blocks:
        totals[share_of(block)] += block.tokens
    return {share: round(raw * working_set.scale) for share, raw in totals.items() if raw}


def bar(working_set: WorkingSet, budget: int, cut_at: int | None, width: int) -> Line:
    """Every kind gets a cell, however small it is. A request over its budget fills the bar."""
    totals = _totals(working_set)
    whole = max(budget, sum(totals.values()), 1)
    sizes = {share: max(1, round(tokens * width / whole)) for share, tokens in totals.items()}
    if (excess := sum(sizes.values()) - width) > 0:
        sizes[max(sizes, key=sizes.__getitem__)] -= excess
    row = [run(share.glyph.ljust(size), share.role, "solid") for share, size in sizes.items()]
    used = cells(row)
    row.append(run(" " * (width - used), "track"))
    if cut_at:
        at = min(width - 1, cut_at * width // whole)
        before, after = divide(row, at)
        roles = ("track", "muted") if at >= used else after[0].roles
        row = [*before, run("┊", *roles), *divide(after, 1)[1]]
    return Line(tuple(row))


def legend(working_set: WorkingSet, width: int) -> Line:
    totals = _totals(working_set)
    for form in (" {name} ~{tokens:,}", " {name}"):
        parts = [
            [share.swatch, run(form.format(name=share.name, tokens=tokens), "muted")]
            for share, tokens in totals.items()
        ]
        if sum(cells(part) + 2 for part in parts) - 2 <= width:
            break
    return Line(tuple(dotted(parts, width, run("  "))))
