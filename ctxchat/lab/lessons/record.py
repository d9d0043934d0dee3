"""What a step came to, read from the chat's record. The narration has nothing else to go on."""

from collections.abc import Sequence

from ctxchat.chat.session import Session
from ctxchat.chat.why.diagnosis import mark
from ctxchat.context.assemble import assemble
from ctxchat.context.presence import find
from ctxchat.conversation.request import RequestRecord, Totals
from ctxchat.conversation.rule import Rule
from ctxchat.lab.lessons.conditions import Facts, Value
from ctxchat.rules.checks import parse_check
from ctxchat.text import counted, one_line

_QUOTED = 56  # characters of a reply


def read(
    session: Session,
    requests: Sequence[RequestRecord],
    replies: Sequence[str],
    *,
    cuts: int,
    watch: str,
    checks: Sequence[str],
) -> Facts:
    """Of the step's last request that asked for a reply; failing one, of the working set as it stands."""
    asked = [each for each in requests if each.purpose in ("chat", "delegate") and each.ending != "failed"]
    last = asked[-1] if asked else None
    sent = session.log.requests.working_set(last.number) if last else assemble(session.state)
    until = session.log.latest_at(session.log.requests.event(last.number)) if last else session.state.latest
    messages = sum(block.kind == "message" for block in sent.blocks)
    presence = find(watch, sent).verdict if watch else None
    return {
        "sent": presence and presence == "sent",
        "paraphrased": presence and presence == "paraphrased",
        "truncated": any(each.truncated for each in asked),
        "pinned": bool(session.state.pinned),
        "reminded": bool(sent.blocks) and sent.blocks[-1].kind == "reminder",
        "extract": any(block.author == "extract" for block in sent.blocks),
        "uncacheable": bool(last and last.forecast.cause == "minimum"),
        "tokens": last.tokens if last else session.budget.scaled(sent.raw_tokens),
        "budget": session.budget.tokens,
        "messages": messages,
        "outside": max(0, sum(each.number <= until for each in session.log.messages()) - messages),
        "cuts": cuts,
        "reply": _quoted(replies[-1], checks) if replies else "",
        "watch": watch,
        **_judged(replies, checks),
        **_cached([each for each in requests if each.ending != "failed"]),
    }


def _quoted(reply: str, checks: Sequence[str]) -> str:
    """Its start; or, where a word that is asked for or forbidden comes later, from just before that."""
    reply = " ".join(reply.split())
    sought = (each.argument for each in map(parse_check, checks) if each.kind in ("require", "forbid"))
    at = max((reply.lower().find(word.lower()) for word in sought), default=0)
    if at > _QUOTED - 20 and len(reply) > _QUOTED:
        reply = "…" + reply[reply.rfind(" ", 0, at - 16) + 1 :]
    line = one_line(reply, _QUOTED)
    whole_words = line.rpartition(" ")[0]
    return f"{whole_words}…" if line.endswith("…") and len(whole_words) > _QUOTED // 2 else line


def _judged(replies: Sequence[str], checks: Sequence[str]) -> dict[str, Value]:
    rule = Rule(0, "", checks=tuple(map(parse_check, checks)))
    marks = [mark(rule, reply) for reply in replies] if checks else []
    passes = sum(bool(each and each.kept) for each in marks)
    broken = any(each and not each.kept for each in marks)
    told = broken or (bool(marks) and passes == len(marks))
    return {
        "replies": len(replies),
        "passes": passes if marks else None,
        "kept": not broken if told else None,
        "broken": broken if told else None,
    }


def _cached(requests: Sequence[RequestRecord]) -> dict[str, Value]:
    """A summary's request counts too: it is part of what a cut costs."""
    totals = Totals()
    for record in requests:
        totals = totals.plus(record)
    rate = totals.hit_rate
    return {
        "reported": rate is not None,
        "hit": None if rate is None else round(100 * rate),
        "read": None if rate is None else totals.rated_tokens - totals.cached_tokens,
    }


def evidence(facts: Facts) -> list[tuple[str, str]]:
    """The record in a few words, each with its sign. No lesson can reword these."""
    if not facts.get("replies"):
        return []
    found = []
    if facts["sent"] is not None:
        fate = "sent" if facts["sent"] else "only paraphrased" if facts["paraphrased"] else "not sent"
        found.append(
            (
                "●" if facts["sent"] else "≈" if facts["paraphrased"] else "○",
                f"“{one_line(str(facts['watch']), 28)}” {fate}",
            )
        )
    if facts["truncated"]:
        found.append(("✗", "truncated by the server"))
    if facts["kept"] is not None and isinstance(replies := facts["replies"], int):
        several = f"{facts['passes']} of {counted(replies, 'reply', 'replies')} pass"
        one = "reply passes" if facts["kept"] else "reply fails"
        found.append(("✓" if facts["kept"] else "✗", several if replies > 1 else one))
    return found
