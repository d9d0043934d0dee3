"""Noticing the rules that a message states or takes back, and telling the user."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ctxchat.chat.client import ModelClient
from ctxchat.chat.host import Offer
from ctxchat.chat.recorder import Call
from ctxchat.chat.session import Session
from ctxchat.context import carried
from ctxchat.context.assemble import FRAME, instruction
from ctxchat.context.tokens import clip, count, fits
from ctxchat.conversation.events import RuleChanged
from ctxchat.conversation.rule import Origin, Rule
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.rules import conflicts, extractor
from ctxchat.rules.detect import DetectedRule
from ctxchat.text import one_line

_DETECTED_SHARE = 4  # Rules stop pinning themselves past a quarter of the budget.
_LONG = 20_000  # characters
_MOST_NOTICES = 3  # The rules of a long brief get one notice between them.


async def read_ahead(session: Session, typed: str) -> None:
    """A long paste takes seconds to read, so that is done where it cannot hold up the screen."""
    if len(typed) > _LONG and not session.setup.bare:
        await asyncio.to_thread(carried.read, typed)


def read_message(session: Session, number: int, typed: str) -> None:
    """`typed` is the part of the message that the user wrote."""
    if session.setup.bare or not typed.strip():
        return
    earlier = session.state.active
    asked = (entry.number for entry in reversed(session.state.entries) if entry.message.role == "user")
    previous = next((each for each in asked if each < number), 0)
    changes = conflicts.changes_of_mind(typed, carried.read(typed), earlier, previous)
    for rule in changes.retracted:
        if rule.is_own:
            _question(session, rule, changes.words[rule.id], number)
        else:
            session.change_rule(replace(rule.settled("revoked"), changed_by=number))
            session.notice(
                f"Took back rule {rule.id}: {one_line(rule.text)}", Offer("undo", f"/pin {rule.id}")
            )
    for rule in changes.unclear:
        _question(session, rule, changes.words[rule.id], number)
    new = adopt(session, number, changes.detected, "detected")
    # A rule that is set against one from the same message is an exception to it, not a change of mind.
    offers = [challenge_rivals(session, rule, earlier, number) for rule in new]
    _announce(session, new, offers)
    if session.defaults.helper:
        session.spawn(_extract_quietly(session, number, typed))


def _question(session: Session, rule: Rule, words: str, number: int) -> None:
    session.change_rule(replace(rule, challenge=words, changed_by=number))
    session.notice(f"Does rule {rule.id} still hold? {one_line(rule.text)}", *answers(rule))


def answers(rule: Rule) -> tuple[Offer, ...]:
    """The ways to say whether a challenged rule still holds."""
    return (
        Offer("take it back", f"/revoke {rule.id}"),
        Offer("keep it", f"/pin {rule.id}"),
        Offer("reword it", f"/rules edit {rule.id}"),
    )


def challenge_rivals(
    session: Session, rule: Rule, earlier: Sequence[Rule], number: int | None = None
) -> tuple[Offer, ...]:
    """Put in doubt the earlier rules that cannot hold beside this one, and offer to replace them."""
    others = {each.id for each in earlier} - {rule.id}
    rivals = conflicts.contradicted(rule.text, [each for each in session.state.active if each.id in others])
    for old in rivals:
        session.change_rule(replace(old, challenge=rule.text, changed_by=number))
    return tuple(
        Offer(f"replace rule {old.id} ({one_line(old.text, 40)})", f"/rules replace {old.id} {rule.id}")
        for old in rivals
    )


def adopt(session: Session, source: int, found: Sequence[DetectedRule], origin: Origin) -> list[Rule]:
    """Put the rules found in a message into the register, and give those that are new there."""
    new = []
    room = True
    for each in found:
        if each.tier == "pinned":
            held = "\n".join((*(rule.text for rule in session.state.pinned), each.text)) if room else ""
            room = room and fits(held, session.budget.raw // _DETECTED_SHARE)
            each = each if room else replace(each, tier="suggested")
        if each.tier != "carried" and (rule := session.register.adopted(each, source, origin)):
            session.append(RuleChanged(rule))
            new.append(rule)
    return new


def _announce(session: Session, rules: list[Rule], offers: Sequence[tuple[Offer, ...]]) -> None:
    if len(rules) > _MOST_NOTICES:
        pinned = sum(rule.status == "pinned" for rule in rules)
        text = f"◆ Found {len(rules):,} rules: {pinned:,} pinned, {len(rules) - pinned:,} suggested."
        session.notice(text, Offer("see them", "/rules"), *(offer for each in offers for offer in each))
        return
    for rule, more in zip(rules, offers, strict=True):
        pinned = rule.status == "pinned"
        own = Offer("undo", f"/rules dismiss {rule.id}") if pinned else Offer("pin it", f"/pin {rule.id}")
        text = f"{'◆ Pinned' if pinned else '◇ Suggested'} rule {rule.id}: {one_line(rule.text)}"
        session.notice(text, own, *more)


def adopt_quoted(session: Session, quotations: str, typed: dict[int, str]) -> list[Rule]:
    """Suggest the sentences that a model has quoted as rules. `typed` has the messages, by number."""
    return [
        rule
        for number, found in extractor.accept(quotations, typed).items()
        for rule in adopt(session, number, found, "extracted")
    ]


async def extract(session: Session, source: int, typed: str) -> int:
    """Have the helper model, or else the chat's own, read one message for rules."""
    setup = Setup(session.defaults.helper or session.setup.model)
    profile = (await session.connect(setup.model)).profile
    budget = min(session.budget.tokens, profile.window - profile.reply_tokens)
    system = Block("instruction", "system", extractor.INSTRUCTION, count(extractor.INSTRUCTION) + FRAME)
    shown = clip(typed, max(100, int(budget * 0.7) - system.tokens))
    blocks = (system, instruction(extractor.question(shown)))
    record = await ModelClient(session).send(Call("extract", setup, WorkingSet(blocks)))
    # The user may have moved to another branch meanwhile.
    new = adopt_quoted(session, record.answer, {source: typed} if session.log.find(source) else {})
    _announce(session, new, [()] * len(new))
    return len(new)


async def _extract_quietly(session: Session, source: int, typed: str) -> None:
    try:
        await extract(session, source, typed)
    except CtxchatError as error:
        session.notice(f"The helper model is not reading for rules. {error.message}", warning=True, once=True)
