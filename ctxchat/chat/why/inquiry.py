"""Which rules to ask about when none is named, and a judge's word on those that code cannot check."""

from collections.abc import Sequence
from itertools import chain

from ctxchat.chat import judging
from ctxchat.chat.session import Session
from ctxchat.chat.why.diagnosis import Diagnosis, diagnose
from ctxchat.chat.why.statements import names_nothing, rules_in
from ctxchat.context.presence import find
from ctxchat.store.reader import Reader
from ctxchat.text import counted, one_line, squeezed

MOST_TRACED = 12  # Each reads the whole transcript.


def is_general(session: Reader, question: str) -> bool:
    """Whether a question is about the last reply as a whole. "Never do that" may be words that were said."""
    if not names_nothing(question):
        return False
    asked = (message.own_text for message in session.messages() if message.role == "user")
    texts = chain((rule.text for rule in session.state.rules), asked)
    return " " not in question or not any(squeezed(question) in squeezed(text) for text in texts)


def subjects(session: Reader, request: int | None) -> list[str]:
    """Every rule that was stated: first those that the reply broke, then those that its request lacked."""
    request = request or session.requests.last_chat()
    replies = (message for message in session.messages(backwards=True) if message.role == "assistant")
    reply = next((each for each in replies if each.request == request), None)
    broken = {mark.rule for mark in reply.marks if not mark.kept} if reply else set()
    if rules := [rule for rule in session.state.rules if rule.active or rule.id in broken]:
        texts = {rule.text: rule.id in broken for rule in rules}
    else:  # A bare chat has no register, so its rules are looked for now.
        asked = (message.own_text for message in session.messages() if message.role == "user")
        texts = {text: False for typed in asked for text in rules_in(typed)}
    sent = session.requests.working_set(request) if request and len(texts) > MOST_TRACED else None
    return sorted(texts, key=lambda text: (not texts[text], not sent or find(text, sent).verdict == "sent"))


async def judged(session: Session, found: Sequence[Diagnosis]) -> list[Diagnosis]:
    """The diagnoses again, after a judge has seen each reply that nothing had checked."""
    cases = [(each.rule, each.reply) for each in found if each.wants_a_judge and each.rule and each.reply]
    if not cases:
        session.notice("No model was asked: a judge is for a rule that was sent and has no verdict yet.")
        return list(found)
    price = await judging.price(session, [rule for rule, _ in cases], cases[0][1].text)
    if not await session.host.confirm(f"Judging takes {counted(len(cases), 'call')} to {price}."):
        return list(found)
    try:
        for rule, reply in cases:
            session.status(f"Judging reply {reply.number}")
            if not await judging.judge(session, rule, reply):
                cause = "its answer could not be read, or quoted words that are not in the reply"
                session.notice(
                    f"The judge gave no verdict on “{one_line(rule.text, 60)}”: {cause}.", warning=True
                )
    finally:
        session.status()
    fresh = [diagnose(session.log, each.text, each.request) if each.wants_a_judge else each for each in found]
    for old, new in zip(found, fresh, strict=True):
        new.match, new.nearest = old.match, old.nearest
    return fresh
