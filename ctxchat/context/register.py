"""How rules and notes get into a request: riding on a message between cuts, and in the head after one."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ctxchat.context import wording
from ctxchat.context.tokens import count
from ctxchat.conversation.cut import PromptLine
from ctxchat.conversation.state import State


def required_lines(state: State) -> tuple[PromptLine, ...]:
    """What every request must state."""
    if state.setup.watched:  # Another app's requests get nothing, or under the guard its rules alone.
        guarded = state.in_force if state.setup.watched == "guard" else ()
        return tuple(PromptLine("rule", rule.id, rule.text) for rule in guarded)
    return (
        *state.notes,
        *(PromptLine("revoked", rule.id, rule.text) for rule in state.rules if rule.status == "revoked"),
        *(PromptLine("rule", rule.id, rule.text) for rule in state.pinned),
        *(PromptLine("later", rule.id, rule.challenge) for rule in state.active if rule.challenge),
    )


def folded(
    state: State, staying: Collection[int], carried: Sequence[PromptLine], allowance: int
) -> tuple[PromptLine, ...]:
    """The head's lines after a cut. Suggested rules whose message has gone join them, then carried words."""
    doubtful = (rule for rule in state.rules if rule.status == "suggested" and rule.source not in staying)
    offered = [
        # A suggestion outranks all that is carried.
        *(
            _Offered(1 + rule.confidence, rule.source, PromptLine("suggested", rule.id, rule.text))
            for rule in doubtful
        ),
        *(_Offered(line.score, line.id, line) for line in carried),
    ]
    chosen = _best(offered, allowance - (count(wording.lines("carried", ())) if carried else 0))
    required, notes = required_lines(state), len(state.notes)
    return (*required[:notes], *sorted(chosen, key=lambda line: line.kind == "suggested"), *required[notes:])


class _Offered(NamedTuple):
    score: float
    message: int | None
    line: PromptLine


def _best(offered: list[_Offered], allowance: int) -> list[PromptLine]:
    """The best lines that fit, in their order. A passage takes the place of its sentences."""
    chosen: dict[int | None, dict[int, str]] = {}  # the texts from each message, by their place in `offered`
    for place in sorted(range(len(offered)), key=lambda place: (offered[place].score, place), reverse=True):
        _, message, line = offered[place]
        beside = chosen.setdefault(message, {})
        if allowance < 3 or any(line.text in text for text in beside.values()):
            continue
        parts = [other for other, text in beside.items() if text in line.text]
        if (cost := count(line.text) + 2 - sum(count(beside[part]) + 2 for part in parts)) <= allowance:
            chosen[message] = {other: text for other, text in beside.items() if other not in parts}
            chosen[message][place] = line.text
            allowance -= cost
    return [offered[place].line for place in sorted(place for each in chosen.values() for place in each)]


def due(state: State) -> tuple[PromptLine, ...]:
    """The addenda that the next request needs: whatever must be stated and is not, as it now stands."""
    told: dict[int, PromptLine] = {}  # the last word on each rule
    overruled: dict[int, PromptLine] = {}  # the later words that have been set against it since
    notes = set()
    sources: dict[int, list[PromptLine]] = {}
    for rule in state.rules:
        if rule.source:
            sources.setdefault(rule.source, []).append(PromptLine("rule", rule.id, rule.text))

    def hear(line: PromptLine) -> None:
        if line.kind == "note":
            notes.add(line)
        elif line.kind == "later":
            overruled[line.id] = line
        elif line.kind in ("rule", "revoked", "reminder"):
            told[line.id] = PromptLine("revoked" if line.kind == "revoked" else "rule", line.id, line.text)
            overruled.pop(line.id, None)

    for line in state.head.lines:
        hear(line)
    for entry in state.entries:
        # A detected rule is stated by the message that it was found in, unless the head overrules that.
        for line in sources.get(entry.number, ()):
            if line.id not in told and line.text in entry.message.text:
                hear(line)
        for line in entry.addenda:
            hear(line)
    challenged = {rule.id for rule in state.active if rule.challenge}

    def is_stated(line: PromptLine) -> bool:
        if line.kind == "later":
            return overruled.get(line.id) == line
        # A rule that the user has kept after all is stated again.
        kept_after_all = line.kind == "rule" and line.id in overruled and line.id not in challenged
        return line in notes or (told.get(line.id) == line and not kept_after_all)

    missing = [line for line in required_lines(state) if not is_stated(line)]
    # An edited rule withdraws its old wording.
    old = [told.get(line.id) for line in missing if line.kind == "rule" and told.get(line.id) != line]
    return (
        *(PromptLine("revoked", line.id, line.text) for line in old if line and line.kind == "rule"),
        *missing,
    )
