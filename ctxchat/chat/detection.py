"""Noticing the rules that a message states or lifts, and telling the user."""

from collections.abc import Sequence
from dataclasses import replace

from ctxchat.chat.client import ModelClient
from ctxchat.chat.host import Offer
from ctxchat.chat.recorder import Call
from ctxchat.chat.session import Session
from ctxchat.context.assemble import FRAME, instruction
from ctxchat.context.tokens import clip, count, fits
from ctxchat.conversation.events import RuleChanged
from ctxchat.conversation.rule import Origin, Rule
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.rules import conflicts, extractor
from ctxchat.rules.detect import DetectedRule, detect
from ctxchat.text import one_line

_WORTH_A_NOTICE = 0.5  # A fainter suggestion shows in the transcript and the panel, and does not interrupt.
_DETECTED_SHARE = 4  # Rules stop pinning themselves past a quarter of the budget.


def read_message(session: Session, number: int, typed: str) -> None:
    """`typed` is the part of the message that the user wrote."""
    if session.setup.bare or not typed.strip():
        return
    active = session.state.active
    for old in conflicts.lifted(typed, active):
        offer = Offer("revoke it", f"/revoke {old.id}")
        session.notice(f"That seems to lift rule {old.id}: {one_line(old.text)}", offer)
    found = [
        replace(each, pinned=False) if conflicts.merely_lifts(each.text, active) else each
        for each in detect(typed)
    ]
    adopt(session, number, found, "detected")
    if session.defaults.helper:
        session.spawn(_extract_quietly(session, number, typed))


def offers_to_replace(session: Session, rule: Rule) -> tuple[Offer, ...]:
    return tuple(
        Offer(f"replace rule {old.id} ({one_line(old.text, 40)})", f"/rules replace {old.id} {rule.id}")
        for old in session.register.contradicted_by(rule)
    )


def adopt(session: Session, source: int, found: Sequence[DetectedRule], origin: Origin) -> int:
    """Put rules found in a message into the register, and say how many were new."""
    new = 0
    for each in found:
        held = "\n".join((*(rule.text for rule in session.state.pinned), each.text))
        pinned = each.pinned and fits(held, session.budget.raw // _DETECTED_SHARE)
        if not (changes := session.register.adopted(replace(each, pinned=pinned), source, origin)):
            continue
        session.append(*map(RuleChanged, changes))
        new, rule = new + 1, changes[-1]
        if pinned or each.confidence >= _WORTH_A_NOTICE:
            own = Offer("undo", f"/rules dismiss {rule.id}") if pinned else Offer("pin it", f"/pin {rule.id}")
            text = f"{'◆ Pinned' if pinned else '◇ Suggested'} rule {rule.id}: {one_line(rule.text)}"
            session.notice(text, own, *offers_to_replace(session, rule))
    return new


async def extract(session: Session, source: int, typed: str) -> int:
    """Have the helper model, or else the chat's own, read one message for rules."""
    setup = Setup(session.defaults.helper or session.setup.model)
    profile = (await session.connect(setup.model)).profile
    budget = min(session.budget.tokens, profile.window - profile.reply_tokens)
    system = Block("instruction", "system", extractor.INSTRUCTION, count(extractor.INSTRUCTION) + FRAME)
    typed = clip(typed, max(100, int(budget * 0.7) - system.tokens))
    blocks = (system, instruction(extractor.question(typed)))
    record = await ModelClient(session).send(Call("extract", setup, WorkingSet(blocks)))
    # The user may have moved to another branch meanwhile.
    found = extractor.accept(typed, record.answer) if session.log.find(source) else []
    return adopt(session, source, found, "extracted")


async def _extract_quietly(session: Session, source: int, typed: str) -> None:
    try:
        await extract(session, source, typed)
    except CtxchatError as error:
        session.notice(f"The helper model is not reading for rules. {error.message}", warning=True, once=True)
