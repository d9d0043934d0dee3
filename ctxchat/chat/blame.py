"""Finding the tool or message that a refusal is about, and the command that goes on without it."""

import json
import re
import shlex
from bisect import bisect_left

from ctxchat.chat.host import Offer
from ctxchat.chat.session import Session
from ctxchat.chat.tools import offered, specs
from ctxchat.context.assemble import assemble
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.providers.faults import ProviderError
from ctxchat.providers.model import Options
from ctxchat.providers.refusal_facts import Facts

_ABOUT_TOOLS = re.compile(r"\b(tools|tool (use|calling|choice)|function.?(calling|declarations?)|schema)\b")
_ABOUT_IMAGES = re.compile(r"(?<![a-z])images?(?![a-z])")
_LEAST_BUDGET = 50


def name_fault(session: Session, error: CtxchatError) -> tuple[Offer, ...]:
    """Put what is at fault into the error's message, where that can be told, and give the way on."""
    if not isinstance(error, ProviderError) or session.parent or not session.state.entries:
        return ()
    # A server that runs a template answers 500 to what it cannot render, and OpenRouter 404 to tools.
    about_tools = error.code == "not_found" and _ABOUT_TOOLS.search(error.facts.words)
    refused = error.code in ("bad_request", "images") or (error.status == 500 and not error.passing)
    found = _limit(session, error.facts)
    if not found and (refused or about_tools) and error.facts.words:
        found = _tools(session, error.facts) or _message(session, error)
    if not found:
        return ()
    fault, offer = found
    way_on = f" To {offer.label}: {offer.command}" if offer else ""
    error.message = f"{error.cause}. {fault}{way_on}"
    error.args = (error.message,)
    return (offer,) if offer else ()


def _limit(session: Session, facts: Facts) -> tuple[str, Offer | None] | None:
    """A limit on tokens a minute is the account's and not the model's, so it is not learnt."""
    if not (limit := facts.request_limit):
        return None
    fault = f"No request may be over {limit:,} tokens, its reply included, so waiting cannot help."
    if session.calls[-1].tokens > limit // 2:
        return fault, Offer("stay under that", f"/budget {max(_LEAST_BUDGET, limit // 2)}")
    return fault, Offer("stay under that", f"/set reply_tokens {max(1, limit // 4)}")


def _tools(session: Session, facts: Facts) -> tuple[str, Offer | None] | None:
    sent = [spec.name for spec in session.setup.tools]
    outside = {tool.spec.name: tool for tool in offered.available(session)}
    switches = {name: offered.full_name(tool) for name, tool in outside.items()}
    switches |= {name: name for name in specs.SWITCHABLE}
    if facts.item or not sent:
        return None
    named = [name for name in sent if _is_named(name, facts.words)]
    if facts.tool is not None:
        named = sent[facts.tool : facts.tool + 1]
    if len(named) == 1 and (tool := switches.get(named[0])):
        return f"The tool {tool} is at fault.", Offer("go on without it", f"/tools off {shlex.quote(tool)}")
    if not (named or _ABOUT_TOOLS.search(facts.words)):
        return None
    groups = [
        *(tool.server for tool in outside.values()),
        *(name for name in sent if name in specs.SWITCHABLE),
    ]
    command = f"/tools off {shlex.join(dict.fromkeys(groups))}"
    return ("The tools seem to be at fault.", Offer("go on without them", command)) if groups else None


def _is_named(tool: str, words: str) -> bool:
    """A tool may have an everyday name, so it counts only after the word for what it is."""
    return bool(re.search(rf"(function|tool)\W{{1,3}}{re.escape(tool.lower())}(?![\w-])", words))


def _message(session: Session, error: ProviderError) -> tuple[str, Offer | None] | None:
    entries, facts = session.state.entries, error.facts
    number, sure = _at_index(session, *facts.item) if facts.item else None, "is"
    pictured = [entry.message for entry in entries if entry.message.images and not entry.stub]
    if not number and pictured and _ABOUT_IMAGES.search(facts.words):
        number, sure = pictured[-1].number, "seems to be"
    if not number and entries[-1].message.role == "tool":  # The request before these results was taken.
        number, sure = entries[-1].number, "seems to be"
    if not number:
        return None
    names = ", ".join(image.name for each in pictured if each.number == number for image in each.images)
    fault = f"Message {number}{names and f', with the image {names},'} {sure} at fault."
    if number == entries[-1].number and entries[-1].message.role == "user":
        return f"{fault} It is left out of later requests: change it, and send it again.", None
    return fault, Offer("go on without its turn", f"/drop {number}")


def _at_index(session: Session, item: int, part: int | None) -> int | None:
    """The message at a place in the request's body. Wires join and split blocks, so the wire is asked."""
    model, blocks = session.services.connected(session.setup.model), assemble(session.state).blocks
    if not model:
        return None

    def end(count: int) -> tuple[int, int]:
        body = json.loads(model.encode(WorkingSet(blocks[:count]), Options()).body)
        items = body.get("messages") or body.get("input") or []
        content = items[-1].get("content") if items else None
        return len(items) - 1, len(content) - 1 if isinstance(content, list) else 0

    counts = range(1, len(blocks) + 1)
    first, after = (bisect_left(counts, place, key=end) for place in ((item, part or 0), (item + 1, 0)))
    return next((block.message for block in blocks[first : max(after, first + 1)] if block.message), None)
