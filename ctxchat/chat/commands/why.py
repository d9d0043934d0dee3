"""/why: what became of a rule, a judge's word on it, and the replay that tests the answer."""

from ctxchat.chat.commands.base import Command, flags, is_number, number, unquoted
from ctxchat.chat.commands.rules import rule_ids
from ctxchat.chat.host import Offer, Outcome
from ctxchat.chat.session import Session
from ctxchat.chat.why import inquiry, replay, story
from ctxchat.chat.why.diagnosis import Diagnosis, diagnose
from ctxchat.errors import UsageError
from ctxchat.text import counted, one_line

_MOST_TRIALS = 50
_MOST_TOLD = 3


def _request_behind(session: Session, message: int) -> int | None:
    """The request of the reply that is named, or that answers the message named."""
    start = session.log.message(message)[0].position
    found = (getattr(item.value, "request", None) for item in session.log.items(start, start + 16))
    return next(filter(None, found), None)


def _overview(found: list[Diagnosis], total: int) -> str:
    """The rules that something went wrong with, and one line for the rest."""
    amiss = [each for each in found if each.verdict != "sent"]
    parts = [story.tell(each) for each in amiss[:_MOST_TOLD]]
    if others := [f"“{one_line(each.text, 40)}” ({each.verdict})" for each in amiss[_MOST_TOLD:]]:
        parts.append(f"Also: {', '.join(others)}.")
    if sent := [each for each in found if each.verdict == "sent"]:
        kept = [each.mark for each in sent if each.mark]
        judges = ", ".join(dict.fromkeys(mark.judge for mark in kept if mark.judge))
        which = f"{len(sent)} of your {len(found)} rules" if amiss else f"your {len(sent)} rules"
        line = f"The model was sent {which}."
        line += f" The reply keeps {len(kept)}{f', as judged by code and {judges}' * bool(judges)}." * bool(
            kept
        )
        line += f" Not checked: {len(sent) - len(kept)}." * (len(sent) > len(kept))
        parts.append(line)
    if total > len(found):
        parts.append(f"{counted(total - len(found), 'further rule')}: ask with /why N, or in your own words.")
    return "\n\n".join(parts)


async def _why(session: Session, rest: str) -> Outcome:
    given, text = flags(rest, "replay", "judge", "message=", "request=", "trials=")
    figures = {name: number(given[name], f"--{name} N") for name in given.keys() - {"replay", "judge"}}
    if not 0 < (trials := figures.get("trials", replay.TRIALS)) <= _MOST_TRIALS:
        raise UsageError(f"--trials takes a number from 1 to {_MOST_TRIALS}.")
    request = figures.get(
        "request", _request_behind(session, figures["message"]) if "message" in figures else None
    )
    rule = session.state.rule(number(text, "")) if is_number(text) else None
    if inquiry.is_general(session.log, unquoted(text)):
        text = ""
    texts = [rule.text] if rule else [unquoted(text)] if text else inquiry.subjects(session.log, request)
    if not texts:
        raise UsageError("This chat states no rule. Ask in your own words: /why did you forget my budget.")
    found = [diagnose(session.log, each, request) for each in texts[: inquiry.MOST_TRACED]]
    if "judge" in given:
        found = await inquiry.judged(session, found)
    worst = min(found, key=lambda each: (each.verdict == "sent", not each.checked))
    if "replay" in given:
        return Outcome(output=await replay.replay(session, worst, trials))
    offers = story.cures(worst, session.state)
    if len(found) > 1 and worst.verdict == "sent" and any(each.wants_a_judge for each in found):
        offers = (Offer("ask a model to judge", f"/why --judge{f' --request {request}' * bool(request)}"),)
    if replay.can_score(worst) and worst.request and worst.verdict not in ("sent", "never-said"):
        offers += (Offer("try each fix on this reply", story.again(worst, "--replay")),)
    return Outcome(
        output=story.tell(worst) if len(found) == 1 else _overview(found, len(texts)), offers=offers
    )


COMMANDS = (
    Command(
        "why",
        "[QUESTION]",
        "find out why a rule was forgotten, in your own words",
        _why,
        rule_ids,
    ),
)
