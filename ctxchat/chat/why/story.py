"""A diagnosis in words, as JSON, and as the cures that one key applies."""

from dataclasses import asdict
from typing import Any

from ctxchat.chat.host import Offer
from ctxchat.chat.why.diagnosis import Diagnosis, Statement
from ctxchat.context import labels
from ctxchat.context.turns import numbers, turns, unprotected
from ctxchat.conversation.state import State
from ctxchat.rules.checks import checks_of, describe
from ctxchat.text import counted, one_line

_HEADINGS = {
    "never-said": "never said",
    "unknown": "the record cannot tell",
    "paraphrased": "only a rewording seems left",
    "lost": "lost",
    "truncated": "sent, but the server truncated the prompt",
    "ignored": "sent, and ignored",
    "sent": "sent",
}


def _place(saying: Statement) -> str:
    if saying.message is None:
        return f"in {saying.where}"
    speaker = {"user": "you", "assistant": "the model"}.get(saying.where, "a tool")
    return f"by {speaker} at turn {saying.turn} (message {saying.message})"


def _first(found: Diagnosis) -> Statement:
    return min(found.said, key=lambda saying: saying.where in ("assistant", "tool"))


def tell(found: Diagnosis) -> str:
    lines = [f'"{one_line(found.text, 100)}": {_HEADINGS[found.verdict]}']
    if found.verdict == "never-said":
        lines.append(
            f"It is not in the transcript{f' up to request {found.request}' if found.request else ''}."
        )
        lines += [f"Nearest, {_place(each)}: {each.sentence}" for each in found.nearest]
    else:
        more = f", and {counted(len(found.said) - 1, 'more time')}" if len(found.said) > 1 else ""
        lines.append(f"Said {_place(_first(found))}{more}: {_first(found).sentence}")
        lines += (
            [found.evidence]
            if found.verdict == "unknown"
            else _present(found)
            if found.blocks
            else _gone(found)
        )
    return "\n  ".join(lines)


def _request(found: Diagnosis) -> str:
    if found.reconstructed:
        return "the working set reconstructed from the import"
    return f"request {found.request}" if found.request else "the working set as it stands"


def _gone(found: Diagnosis) -> list[str]:
    if found.replaced:
        lines = [f"That text was changed at turn {found.cut_turn}, and no longer has it."]
    elif cut := found.cut:
        lines = [f"It left at cut {cut.number} ({found.by}), at turn {found.cut_turn}."]
    else:
        lines = ["Its result was offloaded as it arrived."] if found.by == "offload" else []
    lines.append(f"It is not in {_request(found)}.")
    if found.verdict == "paraphrased":
        lines.append(f"A guess by word overlap: a summary rewords it as: {found.evidence}")
    if found.rule and found.rule.id and found.rule.status != "pinned":
        lines.append(f"It was rule {found.rule.id}, {found.rule.status}, so nothing held it.")
    return lines + ["The next request carries it again."] * found.back


def _present(found: Diagnosis) -> list[str]:
    block = found.working_set.blocks[found.blocks[-1]]
    near = f"~{found.distance:,} tokens from the question" if found.distance else "next to the question"
    lines = [f"It is in {_request(found)} ({labels.block_label(block)}), {found.depth:.0%} deep, {near}."]
    if found.breaking:
        shown = ", ".join(map(str, found.breaking[-8:]))
        lines.append(
            f"{counted(len(found.breaking), 'breaking reply', 'breaking replies')} in between: {shown}."
        )
    if found.verdict == "truncated":
        lines.append(f"{found.evidence} Give the server a larger window, or lower /budget.")
    elif found.verdict == "ignored":
        lines.append(f"Reply {found.reply} breaks it: {found.evidence}.")
    elif found.rule and found.rule.status == "revoked":
        lines.append(f"It is rule {found.rule.id}, revoked, and the model is told so.")
    elif not found.checked:
        lines.append("No check follows from these words, so whether it was obeyed is not known.")
    elif found.reply and found.rule:
        lines.append(f"Reply {found.reply} keeps it: {'; '.join(map(describe, checks_of(found.rule)))}.")
    return lines


def as_json(found: Diagnosis) -> dict[str, Any]:
    return {
        "verdict": found.verdict,
        "text": found.text,
        "request": found.request,
        "reconstructed": found.reconstructed,
        "said": [asdict(each) for each in found.said[:100]],
        "nearest": [asdict(each) for each in found.nearest],
        "by": found.by,
        "cut": found.cut.number if found.cut else None,
        "checked": found.checked,
        "evidence": found.evidence or None,
        "depth": round(found.depth, 3) if found.blocks else None,
        "distance": found.distance if found.blocks else None,
        "reply": found.reply,
        "breaking_replies": list(found.breaking),
        "story": tell(found),
    }


def cures(found: Diagnosis, state: State) -> tuple[Offer, ...]:
    if found.verdict == "sent":
        return ()
    rule = state.rule(found.rule.id) if found.rule else None
    pinned = rule is not None and rule.status == "pinned"
    words = found.rule.text if found.rule else found.text
    offers = [] if pinned else [Offer("pin it", f"/pin {rule.id if rule else words}")]
    if found.cut and not found.back and not found.replaced:
        message = _first(found).message
        if found.undoable:
            offers.append(Offer("undo the cut", "/undo"))
        elif message:
            offers.append(Offer("bring its turn back", f"/undrop {message}"))
    if found.verdict == "ignored":
        if pinned and state.setup.remind != "always":
            offers.append(Offer("remind every turn", "/remind always"))
        stating = {saying.message for saying in found.said if saying.where == "user"}
        bad = {*found.breaking, found.reply}
        held = map(numbers, unprotected(state, turns(state.entries)))
        if drop := [str(turn[0]) for turn in held if bad.intersection(turn) and stating.isdisjoint(turn)]:
            offers.append(Offer("drop the breaking turns", f"/drop {' '.join(drop)}"))
        if state.setup.think in ("default", "off"):
            offers.append(Offer("switch thinking on", "/think on"))
    return tuple(offers)
