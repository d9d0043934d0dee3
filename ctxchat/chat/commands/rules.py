"""Commands that change the register."""

import re
from dataclasses import replace
from typing import Literal

from ctxchat.chat import budgeting, detection, judging, rule_sets
from ctxchat.chat.commands.base import (
    Command,
    CommandResult,
    Options,
    Run,
    first_word,
    is_number,
    nothing_more,
    number,
)
from ctxchat.chat.host import Offer, Outcome, SessionChanged
from ctxchat.chat.session import Session
from ctxchat.context.addenda import distances
from ctxchat.conversation.rule import Guard, Rule, Status
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.rules.checks import KINDS, checks_of, describe, parse_check
from ctxchat.rules.detect import categorise
from ctxchat.text import counted, one_line, suggest

GLYPHS = {"pinned": "◆", "suggested": "◇"}


def _named(session: Session, text: str, usage: str) -> tuple[Rule, str]:
    """The rule whose number starts the text, and the rest of it."""
    word, rest = first_word(text)
    return session.register[number(word, usage)], rest


def _only(session: Session, text: str, usage: str) -> Rule:
    rule, rest = _named(session, text, usage)
    nothing_more(rest, usage)
    return rule


def _checked(rule: Rule) -> str:
    return "; ".join((*map(describe, checks_of(rule)), *["a model judges it"] * rule.judged))


def _pinned(session: Session, rule: Rule) -> Outcome:
    text = f"◆ Pinned rule {rule.id}: {one_line(rule.text)}"
    if checked := _checked(rule):
        text += f"\nEach reply is checked: {checked}."
    try:
        budgeting.require_fixed_fits(session, session.state)
    except CtxchatError as error:
        return Outcome(output=f"{text}\n{error.message}", offers=(Offer("undo", f"/unpin {rule.id}"),))
    return Outcome(output=text, offers=detection.challenge_rivals(session, rule, session.state.active))


def _remove(session: Session, rule: Rule, status: Status) -> None:
    for each in session.register.removed(rule.id, status):
        session.change_rule(each)


def _always(text: str) -> tuple[bool, str]:
    """Whether --always starts or ends the text. A rule may well begin with another flag's name."""
    rest = re.sub(r"^--always(?:\s+|$)|\s+--always$", "", text)
    return rest != text, rest


async def _pin(session: Session, rest: str) -> Outcome:
    always, rest = _always(rest)
    if not rest:
        raise UsageError("Say what to pin: /pin TEXT, or /pin N for a suggestion.")
    if is_number(rest):
        rule = session.change_rule(replace(_only(session, rest, "/pin N").settled("pinned"), origin="typed"))
    else:
        rule = session.pin(Rule(0, rest))
    outcome = _pinned(session, rule)
    if always:
        session.always = rule_sets.change_always(remove=[rule.text], add=[rule])
        session.notify(SessionChanged())
        outcome.output = f"{outcome.output}\nEvery new chat starts with it."
    return outcome


def _not_always(session: Session, text: str) -> Outcome:
    text = _only(session, text, "/unpin --always N").text if is_number(text) else text
    session.always = rule_sets.load_always()
    if text not in session.always:
        raise CtxchatError(
            "not_found", "New chats do not start with that rule. /rules shows those that they do."
        )
    session.always = rule_sets.change_always(remove=[text])
    session.notify(SessionChanged())
    return Outcome(output=f"New chats no longer start with: {one_line(text)}")


async def _unpin(session: Session, rest: str) -> Outcome:
    always, rest = _always(rest)
    if always:
        return _not_always(session, rest)
    rule = _only(session, rest, "/unpin N")
    if rule.status == "revoked":
        return Outcome(output=f"Rule {rule.id} is revoked already.")
    _remove(session, rule, "unpinned")
    return _removed(session, rule, "What the model was told of it stays until a cut takes that.")


async def _revoke(session: Session, rest: str) -> Outcome:
    rule = _only(session, rest, "/revoke N")
    _remove(session, rule, "revoked")
    return _removed(session, rule, "The model is told that it no longer holds.")


def _removed(session: Session, rule: Rule, effect: str) -> Outcome:
    """`rule` is as it was before."""
    offers = [Offer("undo", f"/pin {rule.id}")] if rule.status == "pinned" else []
    if rule.text in session.always:
        offers.append(Offer("remove it from new chats too", f"/unpin --always {rule.id}"))
    return Outcome(output=f"Removed rule {rule.id}. {effect}", offers=tuple(offers))


async def _enforce(session: Session, rest: str) -> str:
    word, switch = first_word(rest)
    if not rest:
        raise UsageError("Say what to enforce: /enforce N, or /enforce TEXT for a new rule.")
    named = is_number(word) and switch.lower() in ("", "on", "off")
    rule = _named(session, word, "/enforce N")[0] if named else Rule(0, rest)
    if named and switch.lower() == "off":
        session.change_rule(replace(rule, enforced=False))
        return f"Rule {rule.id} is no longer enforced."
    rule = session.pin(replace(rule, enforced=True, origin="typed"))
    return f"Rule {rule.id} is enforced ({_checked(rule)}): a reply that breaks it is asked for again."


async def _dismiss(session: Session, rest: str) -> str:
    rule = _only(session, rest, "/rules dismiss N")
    _remove(session, rule, "dismissed")
    return f"Removed rule {rule.id}. /pin {rule.id} brings it back."


async def _replace(session: Session, rest: str) -> str:
    old, rest = _named(session, rest, "/rules replace OLD NEW")
    new = _only(session, rest, "/rules replace OLD NEW")
    _remove(session, old, "revoked")
    session.change_rule(replace(new.settled("pinned"), origin="typed"))
    return f"Rule {new.id} replaces rule {old.id}, which is revoked."


async def _edit(session: Session, rest: str) -> Outcome:
    rule, text = _named(session, rest, "/rules edit N [TEXT]")
    text = (text or await session.host.edit(f"Rule {rule.id}", rule.text) or "").strip()
    if text in ("", rule.text):
        return Outcome(output=f"Rule {rule.id} is unchanged.")
    new = session.change_rule(session.register.reworded(rule.id, text))
    if rule.text in session.always:
        session.always = rule_sets.change_always(remove=[rule.text], add=[new])
    return _pinned(session, new)


async def _check(session: Session, rest: str) -> str:
    rule, text = _named(session, rest, "/rules check N [CHECK | judge | none | auto]")
    if text:
        word, more = first_word(text)
        if text.lower() in ("none", "auto"):
            checks = None if text.lower() == "auto" else ()
            rule = replace(rule, checks=checks, judged=False)
        elif text.lower() == "judge":
            price = await judging.price(session, [rule], "")
            session.notice(f"After every reply, one call goes to {price}, with the reply's tokens on top.")
            rule = replace(rule.settled("pinned"), judged=True)
        elif word.lower() == "add" and more:
            rule = replace(rule, checks=(*checks_of(rule), parse_check(more)))
        else:
            rule = replace(rule, checks=(parse_check(text),))
        session.change_rule(replace(rule, enforced=rule.enforced and bool(_checked(rule))))
    checked = _checked(rule)
    lines = [f"Rule {rule.id} is checked: {checked}." if checked else f"Rule {rule.id} has no check."]
    if not text:
        lines += ["", f"Set one with /rules check {rule.id} [add] CHECK. A reply keeps the rule if it:"]
        lines += [f"  {f'{kind.name} {kind.argument}':<26}  {kind.help}" for kind in KINDS]
        lines += ["", f"/rules check {rule.id} judge has a model judge each reply instead."]
    return "\n".join(lines)


async def _bind(session: Session, rest: str) -> str:
    usage = "/rules bind N ask|never TOOL…, or /rules bind N off"
    rule, rest = _named(session, rest, usage)
    action, *tools = [*rest.replace(",", " ").split()] or [""]
    if action == "off":
        nothing_more(" ".join(tools), usage)
        session.change_rule(replace(rule, guards=()))
        return f"Rule {rule.id} is bound to no tool."
    if action not in ("ask", "never") or not tools:
        raise UsageError(f"Name what it does and the tools, as globs: {usage}.")
    kind: Literal["ask", "never"] = "ask" if action == "ask" else "never"
    guards = (*(each for each in rule.guards if each.tools not in tools), *(Guard(t, kind) for t in tools))
    session.change_rule(replace(rule, guards=guards, status="pinned"))
    does = "always wait for your approval" if kind == "ask" else "are never run"
    return f"Under rule {rule.id}, calls to {', '.join(tools)} {does}."


async def _scan(session: Session, rest: str) -> str:
    nothing_more(rest, "/rules scan")
    messages = [each for each in session.log.messages() if each.role == "user" and each.own_text.strip()]
    model = (session.defaults.helper or session.setup.model).name
    if len(messages) > 20 and not await session.host.confirm(
        f"This makes {len(messages):,} calls to {model}."
    ):
        return "Nothing was scanned."
    found = 0
    try:
        for index, message in enumerate(messages):
            session.status(f"Reading message {message.number} for rules", index / len(messages))
            found += await detection.extract(session, message.number, message.own_text)
    finally:
        session.status()
    return f"{model} read {counted(len(messages), 'message')} and found {counted(found, 'new rule')}."


async def _save(session: Session, rest: str) -> str:
    if not rest or not session.state.pinned:
        raise UsageError("Pin some rules, then name the set: /rules save NAME.")
    path = rule_sets.save_rule_set(rest, session.state.pinned)
    return f"Saved {counted(len(session.state.pinned), 'rule')} to {path}."


async def _load(session: Session, rest: str) -> str:
    if not rest:
        raise UsageError(f"Name a set: /rules load NAME. {suggest('', rule_sets.rule_set_names())}")
    loaded = rule_sets.load_rule_set(rest)
    with session.log.together():
        for rule in loaded:
            session.pin(rule)
    return f"Pinned {counted(len(loaded), 'rule')}."


def _listing(session: Session) -> str:
    state, lines = session.state, []
    distance = distances(state)
    for rule in (rule for rule in state.rules if rule.status != "dismissed"):
        record = state.record(rule.id)
        facts = [
            rule.status,
            rule.category or categorise(rule.text),
            f"{rule.origin} in message {rule.source}" if rule.source else rule.origin,
            f"last stated ~{session.budget.scaled(distance[rule.id]):,} tokens back" if rule.active else "",
            f"check: {checked}" if (checked := _checked(rule)) else "no check",
            f"kept {record.kept}, broken {record.broken}" if record.recent else "",
            "enforced" if rule.enforced else "",
            "in every new chat" if rule.text in session.always else "",
            *(f"{guard.action}: {guard.tools}" for guard in rule.guards),
        ]
        lines += [
            f"{GLYPHS.get(rule.status, ' ')}{rule.id} {rule.text}",
            "   " + " · ".join(filter(None, facts)),
        ]
        if rule.challenge:
            choices = ", ".join(f"{each.label} ({each.command})" for each in detection.answers(rule))
            lines.append(f'   In doubt since you said "{one_line(rule.challenge)}": {choices}')
    held = {rule.text for rule in state.rules}
    lines += [
        f"In every new chat, and not in this one: {text}" for text in session.always if text not in held
    ]
    return "\n".join(lines) or "There are no rules yet. State one in a message, or type /pin TEXT."


ACTIONS: dict[str, tuple[Run, str, str]] = {  # each with its arguments and help
    "dismiss": (_dismiss, "N", "take a rule out of the register"),
    "edit": (_edit, "N [TEXT]", "reword a rule"),
    "replace": (_replace, "OLD NEW", "revoke one rule in favour of another"),
    "check": (_check, "N [[add] CHECK | judge | none | auto]", "show or set how replies are checked"),
    "bind": (_bind, "N ask|never TOOL… | N off", "make tools ask first, or never run"),
    "scan": (_scan, "", "have a model read the whole chat for rules"),
    "save": (_save, "NAME", "save the pinned rules as a set"),
    "load": (_load, "NAME", "pin a saved set"),
}


async def _rules(session: Session, rest: str) -> CommandResult:
    action, rest = first_word(rest)
    if not action:
        return _listing(session)
    if action.lower() not in ACTIONS:
        raise UsageError(f"/rules cannot {one_line(action, 40)}. {suggest(action, ACTIONS)}")
    return await ACTIONS[action.lower()][0](session, rest)


def rule_ids(session: Session, before: list[str], typed: str) -> Options:
    return () if before else ((str(rule.id), one_line(rule.text)) for rule in session.state.active)


def _suggestions(session: Session, before: list[str], typed: str) -> Options:
    rules = () if before else session.state.rules
    doubtful = (rule for rule in rules if rule.status == "suggested" or rule.challenge)
    return ((str(rule.id), one_line(rule.text)) for rule in doubtful)


def _arguments(session: Session, before: list[str], typed: str) -> Options:
    if not before:
        return ((name, help) for name, (_, _, help) in ACTIONS.items())
    if before[0] in ("save", "load"):
        return ((name, "") for name in rule_sets.rule_set_names())
    if before[0] == "check" and len(before) == 2:
        return (("judge", "a model judges each reply"), *((kind.name, kind.help) for kind in KINDS))
    if before[0] == "bind" and len(before) == 2:
        return (("ask", "always wait for approval"), ("never", "never run"), ("off", "unbind"))
    return () if before[0] == "scan" else rule_ids(session, before[1:], typed)


COMMANDS = (
    Command(
        "pin",
        "[--always] TEXT | N",
        "keep a rule in every request; --always, in every chat",
        _pin,
        _suggestions,
    ),
    Command("unpin", "N [--always]", "stop repeating a rule; --always, only in new chats", _unpin, rule_ids),
    Command("revoke", "N", "remove a rule, and tell the model so", _revoke, rule_ids),
    Command("enforce", "N [off] | TEXT", "ask again when a reply breaks a rule", _enforce, rule_ids),
    Command("rules", "[ACTION]", "see, change and remove your rules", _rules, _arguments),
)
