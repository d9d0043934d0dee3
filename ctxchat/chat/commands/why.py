"""/why: what became of a rule, and the replay that tests the answer."""

from ctxchat.chat.commands.base import Command, flags, is_number, number, unquoted
from ctxchat.chat.commands.rules import rule_ids
from ctxchat.chat.host import Offer, Outcome
from ctxchat.chat.session import Session
from ctxchat.chat.why import diagnosis, replay, story
from ctxchat.conversation.message import Message
from ctxchat.errors import UsageError
from ctxchat.rules.detect import detect

_MOST_TRIALS = 50


def _reply(session: Session, wanted: int | None) -> Message | None:
    """The reply that is named or that answers the message named; by default the last."""
    start = session.log.message(wanted)[0].position if wanted else None
    items = session.log.walk(backwards=True) if start is None else session.log.items(start, start + 16)
    messages = (item.value for item in items if isinstance(item.value, Message))
    return next((message for message in messages if message.role == "assistant"), None)


def _subjects(session: Session, reply: Message | None) -> list[str]:
    """With no text given: the rules that a reply broke, or else every rule that was stated."""
    state = session.state
    broken = {mark.rule for mark in reply.marks if not mark.kept} if reply else set()
    rules = [rule for rule in state.rules if rule.id in broken] or state.active
    if rules:
        return [rule.text for rule in rules]
    # A bare chat has no register, so its rules are looked for now.
    asked = (message for message in session.log.messages() if message.role == "user")
    return list(
        dict.fromkeys(
            found.text for message in asked for found in detect(message.text) if found.tier == "pinned"
        )
    )


async def _why(session: Session, rest: str) -> Outcome:
    given, text = flags(rest, "replay", "message=", "request=", "trials=")
    figures = {name: number(value, f"--{name} N") for name, value in given.items() if name != "replay"}
    if not 0 < (trials := figures.get("trials", replay.TRIALS)) <= _MOST_TRIALS:
        raise UsageError(f"--trials takes a number from 1 to {_MOST_TRIALS}.")
    reply = _reply(session, figures.get("message"))
    request = figures.get("request", reply.request if reply and "message" in figures else None)
    rule = session.state.rule(number(text, "")) if is_number(text) else None
    texts = [rule.text] if rule else [unquoted(text)] if text else _subjects(session, reply)
    if not texts:
        raise UsageError("This chat states no rule. Give some words to look for: /why TEXT.")
    found = [diagnosis.diagnose(session.log, each, request) for each in texts[:12]]
    worst = min(found, key=lambda each: (each.verdict == "sent", not each.checked))
    if "replay" in given:
        return Outcome(output=await replay.replay(session, worst, trials))
    offers = story.cures(worst, session.state)
    if worst.checked and worst.request and worst.verdict not in ("sent", "never-said"):
        offers += (
            Offer("try each fix on this reply", f"/why --replay --request {worst.request} -- {worst.text}"),
        )
    return Outcome(output="\n\n".join(map(story.tell, found)), offers=offers)


COMMANDS = (
    Command(
        "why",
        "[--replay] [TEXT | RULE]",
        "find out why a rule was forgotten; --replay tries fixes",
        _why,
        rule_ids,
    ),
)
