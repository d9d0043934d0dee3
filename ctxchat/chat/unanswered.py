"""A message that got no reply leaves the working set, or it would go out with the next one."""

from dataclasses import replace

from ctxchat.chat.session import Session
from ctxchat.context.cuts import Plan, finish
from ctxchat.context.turns import turns
from ctxchat.conversation.cut import Cut, Entry
from ctxchat.conversation.events import CutReversed, RuleChanged
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.state import State


def leave_out(session: Session) -> None:
    """If the last message has no reply, cut it. The rules that it changed go back to what they were."""
    state, log = session.state, session.log
    for asked, *answers in turns(state.entries)[-1:]:
        if asked.message.role != "user" or any(e.message.text.strip() or e.message.calls for e in answers):
            return
        stated = _stated(state, asked.number)
        before = log.state_at(log.parent(log.message(asked.number)[0].event)) if stated else state
        session.append(
            finish(state, Plan("unanswered", [asked, *answers]), session.budget),
            *(RuleChanged(before.rule(rule.id) or replace(rule, status="dismissed")) for rule in stated),
        )


def withdrawn_rules(session: Session, number: int) -> list[Rule] | None:
    """The rules that left with an unanswered message. None if that is not what became of the message."""
    log = session.log
    item = log.removal(number, log.leaf)
    if not (item and isinstance(item.value, Cut) and item.value.kind == "unanswered"):
        return None
    return _stated(log.state_at(log.parent(item.event)), number)


def take_up(session: Session, number: int) -> bool:
    """Put an unanswered message back with its rules, to be sent again. False if it is not one."""
    if (rules := withdrawn_rules(session, number)) is None:
        return False
    log, state = session.log, session.state
    cut = next((cut.number for _, cut in log.cuts() if number in cut.removed), None)
    if not state.entry(number):
        session.append(CutReversed((Entry(log.message(number)[1]),), cut, opening=state.opening or number))
    for rule in rules:
        session.change_rule(rule)
    return True


def _stated(state: State, number: int) -> list[Rule]:
    return [
        rule
        for rule in state.rules
        if rule.changed_by == number or (rule.active and rule.source == number and rule.is_detected)
    ]
