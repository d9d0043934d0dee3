"""What a step came to, read from the chat's record. The narration has nothing else to go on."""

from collections.abc import Sequence

from ctxchat.chat.session import Session
from ctxchat.chat.why.diagnosis import mark
from ctxchat.context.presence import find
from ctxchat.conversation.model import Price, Usage
from ctxchat.conversation.request import RequestRecord, Totals
from ctxchat.conversation.rule import Rule
from ctxchat.lab.lessons.conditions import Estimate, Facts, Value
from ctxchat.lab.lessons.scene import working_set
from ctxchat.providers.price_list import dollars_at
from ctxchat.rules.checks import parse_check
from ctxchat.text import one_line

_QUOTED = 56  # characters of a reply


def last_asked(requests: Sequence[RequestRecord]) -> RequestRecord | None:
    """The last that asked for a reply, and got one."""
    asked = (each for each in reversed(requests) if each.purpose in ("chat", "delegate"))
    return next((each for each in asked if each.ending != "failed"), None)


def read(
    session: Session,
    requests: Sequence[RequestRecord],
    replies: Sequence[str],
    *,
    cuts: int,
    watch: str,
    checks: Sequence[str],
    price: Price | None,
) -> Facts:
    """Of the step's last request that asked for a reply; failing one, of the working set as it stands."""
    last, model = last_asked(requests), session.services.connected(session.setup.model)
    sent = working_set(session, last)
    until = session.log.latest_at(session.log.requests.event(last.number)) if last else session.state.latest
    messages = sum(block.kind == "message" for block in sent.blocks)
    presence = find(watch, sent).verdict if watch else None
    return {
        "sent": presence and presence == "sent",
        "paraphrased": presence and presence == "paraphrased",
        "truncated": any(each.truncated for each in requests),
        "pinned": bool(session.state.pinned),
        "reminded": bool(sent.blocks) and sent.blocks[-1].kind == "reminder",
        "summarised": any(block.kind == "summary" for block in sent.blocks),
        "extract": any(block.author == "extract" for block in sent.blocks),
        "uncacheable": bool(last and last.forecast.cause == "minimum"),
        "toolless": bool(sent.tools and model and model.drops_tools),
        "tokens": _size(last) if last else Estimate(session.budget.scaled(sent.raw_tokens)),
        "budget": session.budget.tokens,
        "messages": messages,
        "outside": max(0, sum(each.number <= until for each in session.log.messages()) - messages),
        "cuts": cuts,
        "reply": _quoted(replies[-1], checks) if replies else "",
        "watch": watch,
        **_judged(replies, checks),
        **_cached([each for each in requests if each.ending != "failed"], price),
    }


def _size(record: RequestRecord) -> int:
    """As the Sent pane's title gives it."""
    counted = None if record.usage_implausible else record.usage.input_tokens
    return counted or Estimate(record.tokens)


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


def _cached(requests: Sequence[RequestRecord], price: Price | None) -> dict[str, Value]:
    """A summary's request counts too: it is part of what a cut costs."""
    totals = Totals()
    for record in requests:
        totals = totals.plus(record)
    rate, usage = totals.hit_rate, Usage(totals.rated_tokens, totals.cached_tokens)
    return {
        "cost": f"${1000 * dollars_at(price, usage):,.2f}" if price and rate is not None else None,
        "reported": rate is not None,
        "hit": None if rate is None else round(100 * rate),
        "read": None if rate is None else totals.rated_tokens - totals.cached_tokens,
    }
