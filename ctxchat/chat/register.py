"""Changing the register: pins that the user types, and rules noticed in what they write."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ctxchat.chat.calls import Call
from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Offer
from ctxchat.context.assemble import FRAME, instruction
from ctxchat.context.presence import squeezed
from ctxchat.context.tokens import clip, count
from ctxchat.conversation.events import Ruled
from ctxchat.conversation.message import Message
from ctxchat.conversation.rule import Category, Origin, Rule
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.text import one_line

if TYPE_CHECKING:  # the detector is loaded after the first frame, which pinning must not hold up
    from ctxchat.rules.detect import DetectedRule

LONGEST_RULE = 100_000  # characters
_MOST_SUGGESTED = 100  # past this a suggestion must beat the weakest, so a long chat's register stays small
_WORTH_A_NOTICE = 0.5  # a fainter suggestion shows in the transcript and the panel, and does not interrupt
_DETECTED_SHARE = 4  # rules stop pinning themselves past a quarter of the budget


def rule_by_id(chat: Chat, id: int) -> Rule:
    if rule := chat.state.rule(id):
        return rule
    raise CtxchatError("not_found", f"There is no rule {id}. /rules lists them.")


def category_of(rule: Rule) -> Category:
    from ctxchat.rules.detect import categorise

    return rule.category or categorise(rule.text)


def _key(text: str) -> str:
    return squeezed(text).rstrip(".!。")


def pin(chat: Chat, rule: Rule) -> Rule:
    """Pin a rule that has no id yet. The same words again are the same rule."""
    text = _words(rule.text)
    if old := next((old for old in chat.state.rules if _key(old.text) == _key(text)), None):
        rule = replace(
            old,
            text=text,
            status="pinned",
            origin=rule.origin,
            enforced=old.enforced or rule.enforced,
            checks=old.checks if rule.checks is None else rule.checks,
            guards=rule.guards or old.guards,
        )
    else:
        rule = replace(rule, id=chat.log.next_number("ruled"), text=text)
    if rule.enforced:
        _require_check(rule)
    if rule != old:
        chat.append(Ruled(rule))
    return rule


def reword(chat: Chat, rule: Rule, text: str) -> Rule:
    rule = replace(rule, text=_words(text), status="pinned", origin="typed", source=None, category=None)
    chat.append(Ruled(rule))
    return rule


def _words(text: str) -> str:
    if not text.strip() or len(text) > LONGEST_RULE:
        raise UsageError(f"A rule needs some words, and at most {LONGEST_RULE:,} characters.")
    return text.strip()


def _require_check(rule: Rule) -> None:
    from ctxchat.rules.checks import checks_of

    if not checks_of(rule):
        raise UsageError(
            f'No check follows from "{one_line(rule.text, 60)}", so it cannot be enforced. '
            "Word it more plainly, or pin it and set one with /rules check."
        )


def replacements(chat: Chat, rule: Rule) -> tuple[Offer, ...]:
    """Offers to revoke the rules that this one contradicts."""
    from ctxchat.rules import conflicts

    others = [other for other in chat.state.active if other.id != rule.id]
    return tuple(
        Offer(f"replace rule {old.id} ({one_line(old.text, 40)})", f"/rules replace {old.id} {rule.id}")
        for old in conflicts.contradicted(rule.text, others)
    )


def read_message(chat: Chat, message: Message, typed: str) -> None:
    """Notice the rules that a message states or lifts. `typed` is the part that the user wrote."""
    from ctxchat.rules import conflicts
    from ctxchat.rules.detect import detect

    if chat.setup.bare or not typed.strip():
        return
    for old in conflicts.lifted(typed, chat.state.active):
        offer = Offer("revoke it", f"/revoke {old.id}")
        chat.notice(f"That seems to lift rule {old.id}: {one_line(old.text)}", offer)
    found = [
        replace(each, pinned=False) if conflicts.merely_lifts(each.text, chat.state.active) else each
        for each in detect(typed)
    ]
    adopt(chat, message.number, found, "detected")
    if chat.helper:
        chat.spawn(_extract_quietly(chat, message.number, typed))


def adopt(chat: Chat, source: int, found: "Sequence[DetectedRule]", origin: Origin) -> int:
    """Put rules found in a message into the register, and say how many were new."""
    new = 0
    for each in found:
        key = _key(each.text)
        old = next(
            (
                rule
                for rule in chat.state.rules
                if _key(rule.text) == key
                or (rule.source == source and (key in _key(rule.text) or _key(rule.text) in key))
            ),
            None,
        )
        held = sum(count(rule.text) for rule in chat.state.pinned) + count(each.text)
        pinned = each.pinned and held <= chat.budget.raw // _DETECTED_SHARE
        if old and not _revives(old, pinned, origin):
            continue
        if not pinned and not _room_for(chat, each):
            continue
        id = old.id if old else chat.log.next_number("ruled")
        rule = replace(
            old or Rule(id, each.text),
            text=each.text,
            status="pinned" if pinned else "suggested",
            origin=origin,
            category=each.category,
            source=source,
            confidence=round(each.confidence, 2),
        )
        chat.append(Ruled(rule))
        new += 1
        if not pinned and each.confidence < _WORTH_A_NOTICE:
            continue
        own = Offer("undo", f"/rules dismiss {id}") if pinned else Offer("pin it", f"/pin {id}")
        text = f"{'◆ Pinned' if pinned else '◇ Suggested'} rule {id}: {one_line(rule.text)}"
        chat.notice(text, own, *replacements(chat, rule))
    return new


def _room_for(chat: Chat, found: "DetectedRule") -> bool:
    suggested = [rule for rule in chat.state.rules if rule.status == "suggested"]
    if len(suggested) < _MOST_SUGGESTED:
        return True
    weakest = min(suggested, key=lambda rule: rule.confidence)
    if better := round(found.confidence, 2) > weakest.confidence:
        chat.append(Ruled(replace(weakest, status="dismissed")))
    return better


def _revives(old: Rule, pinned: bool, origin: Origin) -> bool:
    """Whether finding a known rule again changes it. A removed one returns only if the user says it anew."""
    return old.status == "suggested" and pinned if old.active else origin == "detected"


async def extract(chat: Chat, source: int, typed: str) -> int:
    """Have the helper model, or else the chat's own, read one message for rules."""
    from ctxchat.rules import extractor

    setup = Setup(chat.helper or chat.setup.model)
    profile = (await chat.caller.model(setup.model)).profile
    budget = min(chat.budget.tokens, profile.window - profile.reply_tokens)
    system = Block("instruction", "system", extractor.INSTRUCTION, count(extractor.INSTRUCTION) + FRAME)
    typed = clip(typed, max(100, int(budget * 0.7) - system.tokens))
    blocks = (system, instruction(extractor.question(typed)))
    record = await chat.caller.make(Call("extract", setup, WorkingSet(blocks), budget))
    # The user may have moved to another branch meanwhile.
    found = extractor.accept(typed, record.answer) if chat.log.find(source) else []
    return adopt(chat, source, found, "extracted")


async def _extract_quietly(chat: Chat, source: int, typed: str) -> None:
    try:
        await extract(chat, source, typed)
    except CtxchatError as error:
        chat.notice(f"The helper model is not reading for rules. {error.message}", warning=True, once=True)
