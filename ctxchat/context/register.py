"""How rules and notes get into a request: riding on a message between cuts, and in the head after one."""

from collections.abc import Collection

from ctxchat.context.tokens import count
from ctxchat.conversation.cut import PromptLine
from ctxchat.conversation.state import State


def required_lines(state: State) -> tuple[PromptLine, ...]:
    """What every request must state."""
    return (
        *state.notes,
        *(PromptLine("revoked", rule.id, rule.text) for rule in state.rules if rule.status == "revoked"),
        *(PromptLine("rule", rule.id, rule.text) for rule in state.pinned),
    )


def folded(state: State, staying: Collection[int], allowance: int) -> tuple[PromptLine, ...]:
    """The head's lines after a cut. Suggested rules whose message has gone join them, best first."""
    chosen = []
    doubtful = (rule for rule in state.rules if rule.status == "suggested" and rule.source not in staying)
    for rule in sorted(doubtful, key=lambda rule: (-rule.confidence, -rule.id)):
        if (cost := count(rule.text) + 2) <= allowance:
            chosen.append(PromptLine("suggested", rule.id, rule.text))
            allowance -= cost
    required = required_lines(state)
    notes = len(state.notes)
    return (*required[:notes], *sorted(chosen, key=lambda line: line.id), *required[notes:])


def due(state: State) -> tuple[PromptLine, ...]:
    """The addenda that the next request needs: whatever must be stated and is not, as it now stands."""
    told: dict[int, PromptLine] = {}  # the last word on each rule
    notes = set()
    sources: dict[int, list[PromptLine]] = {}
    for rule in state.rules:
        if rule.source:
            sources.setdefault(rule.source, []).append(PromptLine("rule", rule.id, rule.text))

    def hear(line: PromptLine) -> None:
        if line.kind == "note":
            notes.add(line)
        elif line.kind in ("rule", "revoked", "reminder"):
            told[line.id] = PromptLine("revoked" if line.kind == "revoked" else "rule", line.id, line.text)

    for line in state.head.lines:
        hear(line)
    for entry in state.entries:
        # A detected rule is stated by the message that it was found in, unless the head overrules that.
        for line in sources.get(entry.number, ()):
            if line.id not in told and line.text in entry.message.text:
                hear(line)
        for line in entry.addenda:
            hear(line)

    missing = [line for line in required_lines(state) if line not in notes and told.get(line.id) != line]
    # An edited rule withdraws its old wording.
    old = [told.get(line.id) for line in missing if line.kind == "rule"]
    return (
        *(PromptLine("revoked", line.id, line.text) for line in old if line and line.kind == "rule"),
        *missing,
    )
