"""What is added to the newest message when it is sent: rules that are due, and reminders."""

from ctxchat.context.assemble import entry_blocks
from ctxchat.context.budget import Budget
from ctxchat.context.register import due
from ctxchat.conversation.cut import PromptLine
from ctxchat.conversation.events import AddendaAttached
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.state import State, step

_FAR = 4000  # tokens; half the budget where that is less


def addenda(state: State, budget: Budget) -> tuple[PromptLine, ...]:
    """Rules, notes and revocations that are due, then reminders."""
    lines = due(state)
    return lines + reminders(with_addenda(state, lines), budget.raw)


def with_addenda(state: State, lines: tuple[PromptLine, ...]) -> State:
    return step(state, AddendaAttached(state.entries[-1].number, lines)) if lines and state.entries else state


def as_sent(state: State, budget: Budget) -> State:
    """The state with its addenda on. Reminders give way where the budget has no room for them."""
    reminded = with_addenda(state, addenda(state, budget))
    return reminded if reminded is state or budget.holds(reminded) else with_addenda(state, due(state))


def reminders(state: State, raw_budget: int) -> tuple[PromptLine, ...]:
    """The reminders for the newest message, once its other addenda are on it."""
    mode, rules = state.setup.remind, state.in_force
    if not rules or not state.entries or mode == "off" or (mode == "auto" and state.setup.bare):
        return ()
    if mode != "auto":
        asked = state.entries[-1].message.role == "user"
        if not asked or (mode != "always" and state.turns % int(mode)):
            return ()
    distance = distances(state)
    far = min(_FAR, raw_budget // 2)
    return tuple(
        PromptLine("reminder", rule.id, rule.text)
        for rule in rules
        if distance[rule.id]
        and (mode != "auto" or state.just_cut or _just_broken(state, rule) or distance[rule.id] > far)
    )


def _just_broken(state: State, rule: Rule) -> bool:
    asked = state.entries[-1].message.role == "user"
    return asked and state.record(rule.id).recent[-1:] == (False,)


def distances(state: State) -> dict[int, int]:
    """For each active rule, the tokens since it was last stated; 0 if the newest message states it."""
    waiting = {rule.id: rule for rule in state.active}
    found, tokens = {}, 0
    sources = {rule.source for rule in waiting.values()}
    for entry in reversed(state.entries):
        stated = [line.id for line in entry.addenda if line.kind in ("rule", "reminder")]
        if entry.number in sources:
            stated += [rule.id for rule in waiting.values() if rule.source == entry.number]
        for id in stated:
            if waiting.pop(id, None):
                found[id] = tokens
        if not waiting:
            break
        tokens += sum(block.tokens for block in entry_blocks(state, entry))
    return found | dict.fromkeys(waiting, max(1, tokens))
