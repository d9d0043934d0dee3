"""The dividers that cuts, and their undoing, leave in the transcript."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ctxchat.context.labels import span, spans
from ctxchat.conversation.cut import Author, Cut, CutKind
from ctxchat.conversation.events import CutReversed
from ctxchat.text import counted
from ctxchat.ui.transcript.lines import Line, Run, cells, wrap

_VERBS: dict[CutKind, str] = {
    "compaction": "compacted {}",
    "window": "window slid past {}",
    "prune": "pruned {}",
    "drop": "dropped {}",
    "reset": "reset, leaving out {}",
    "offload": "offloaded {}",
    "breach": "took out {} for breaking a rule",
    "unanswered": "left out {}, which got no reply",
    "rejected": "took out {}, refused by the server",
    "edit": "edited the summary of {}",
    "redact": "erased text from {}",
}
_UNNUMBERED: dict[CutKind, str] = {
    "compaction": "compacted",
    "window": "window slid",
    "reset": "reset",
    "edit": "edited the summary",
    "redact": "erased text",
}
_AUTHORS: dict[Author, str] = {
    "extract": "extract",
    "handoff": "handoff",
    "imported": "imported",
    "hidden": "summary encrypted",
}


@dataclass(frozen=True)
class Divider:
    label: tuple[Run, ...]
    quiet: bool = False
    text: str = ""

    def draw(self, width: int) -> Sequence[Line]:
        lines = []
        for line in wrap(self.label, width - 4):
            spare = width - cells(line.runs) - 4
            if self.quiet:
                lead, tail, role = " " * (spare + 1), " ┄┄", "faint"
            else:
                lead, tail, role = "── ", " " + "─" * spare, "stroke"
            lines.append(line._replace(lead=(Run(lead, (role,)),), tail=(Run(tail, (role,)),)))
        return lines


def divider(event: Cut | CutReversed) -> Divider:
    if isinstance(event, CutReversed):
        back = _ranges(entry.number for entry in event.entries)
        if event.cut is None:
            return Divider((Run(f"restored {back or 'the summary'}", ("cut",)),))
        return Divider((Run(f"undid cut {event.cut}", ("cut",)), Run(back and f": {back} back", ("muted",))))
    quiet = event.kind == "window"
    label = [Run(_action(event), ("muted" if quiet else "cut",))]
    if event.tokens_before and not quiet:
        after = f" → ~{event.tokens_after:,} tokens" if event.tokens_after else " tokens before"
        label.append(Run(f": ~{event.tokens_before:,}{after}", ("muted",)))
    if event.summary and event.summary.author in _AUTHORS:
        label.append(Run(f" · {_AUTHORS[event.summary.author]}", ("muted",)))
    if event.known_lost:
        label += (
            Run(" · ", ("muted",)),
            Run(f"{counted(event.lost, 'detail')} lost", ("muted" if quiet else "warning",)),
        )
    return Divider(tuple(label), quiet)


def _action(cut: Cut) -> str:
    offloaded = _ranges(stub.message for stub in cut.offloaded)
    if cut.summary and (cut.kind in ("compaction", "edit") or not cut.removed) and cut.summary.last:
        numbers = span(cut.summary.first, cut.summary.last)
    else:
        numbers = _ranges(cut.removed)
    if not numbers and offloaded:
        return _VERBS["offload"].format(offloaded)
    if not numbers:
        return _UNNUMBERED.get(cut.kind) or _VERBS[cut.kind].format("a message")
    return _VERBS[cut.kind].format(numbers) + (offloaded and f", offloaded {offloaded}")


def _ranges(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    runs = spans(ordered)
    if len(runs) > 3:
        return f"{counted(len(ordered), 'message')} in {span(ordered[0], ordered[-1])}"
    return ", ".join(runs)
