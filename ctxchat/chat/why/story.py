"""A diagnosis in words, as JSON, and as the cures that one key applies."""

from dataclasses import asdict
from typing import Any

from ctxchat.chat.host import Offer
from ctxchat.chat.why.diagnosis import Diagnosis
from ctxchat.chat.why.statements import Statement
from ctxchat.context import labels
from ctxchat.context.turns import numbers, turns, unprotected
from ctxchat.conversation.state import State
from ctxchat.rules.checks import checks_of, describe
from ctxchat.text import counted, one_line

_HOW = {
    "window": "slid out of the window",
    "prune": "made way for newer ones",
    "drop": "dropped",
    "reset": "cleared for a fresh start",
    "unanswered": "left out for getting no reply",
    "rejected": "refused by the server",
    "breach": "taken out for breaking a rule",
}
_HELD_IN = {
    "first": "the first request, which every summary keeps",
    "summary": "a summary",
    "carried": "the record of what you said earlier",
    "rules": "the list of rules",
    "notes": "the notes",
}


def tell(found: Diagnosis) -> str:
    """One sentence that answers the question, and then the evidence."""
    if found.verdict == "never-said":
        lines = [
            f"“{one_line(found.text, 100)}” was never said in this chat, in these words or in like ones."
        ]
        return "\n  ".join(lines + [f"Nearest, in {_place(each)}: {_quoted(each)}" for each in found.nearest])
    said = found.said[0]
    speaker = {"user": "You", "assistant": "The model"}.get(said.where, "A tool")
    opening = (
        f"{speaker} said {_quoted(said)} in message {said.message}"
        if said.message
        else f"{_quoted(said)} was set in {said.where}"
    )
    lines = [f"{opening}; {_fate(found)}."]
    if again := [each for each in found.said[1:] if each.where == said.where or not each.message]:
        more = f" and {len(again) - 4:,} more" if len(again) > 4 else ""
        lines.append(f"It is also in {', '.join(map(_place, again[:4]))}{more}.")
    lines += (
        [found.evidence] if found.verdict == "unknown" else _present(found) if found.blocks else _gone(found)
    )
    lines += [f"Or did you mean, in {_place(each)}: {_quoted(each)}" for each in found.nearest]
    return "\n  ".join(lines)


def _quoted(said: Statement) -> str:
    return f"“{one_line(said.sentence, 160)}”"


def _place(said: Statement) -> str:
    return f"message {said.message}" if said.message else said.where


def _fate(found: Diagnosis) -> str:
    reply, mark = found.reply, found.mark
    if found.verdict == "unknown":
        return "whether the model still had it is unknown"
    if found.verdict == "truncated":
        return "it was sent, but the server truncated the prompt, so the model may not have seen it"
    if not found.blocks:
        return f"it was {'only paraphrased' if found.verdict == 'paraphrased' else 'lost'} {_when(found)}"
    if found.rule and found.rule.status == "revoked":
        return "you took it back, and the model is told so"
    if reply and mark:
        did = "kept it" if mark.kept else f"ignored it: {mark.reason}"
        judged = f", in the judgement of {mark.judge}," if mark.judge else ""
        return f"it was sent, {'and' if mark.kept else 'but'}{judged} reply {reply.number} {did}"
    return (
        "it was sent, so the model still has it"
        if found.request or found.reconstructed
        else "it is sent next"
    )


def _when(found: Diagnosis) -> str:
    cut = found.cut
    if found.replaced:
        return f"when that text was changed, after message {found.left_after}"
    if found.by == "offload":
        return "when that result was offloaded, to be read again only on request"
    if not cut:
        return "when its message was taken out"
    if not cut.removed or cut.kind == "redact":
        what = "a summary was rewritten" if cut.kind == "edit" else "room was made"
        return f"when {what}, after message {found.left_after}"
    span = labels.span(min(cut.removed), max(cut.removed))
    how = "summarised" if cut.kind == "compaction" else _HOW.get(cut.kind, "cut")
    one = len(cut.removed) == 1
    verb = "" if cut.kind in ("window", "prune") else "was " if one else "were "
    return f"when {'message' if one else 'messages'} {span} {verb}{how}"


def _gone(found: Diagnosis) -> list[str]:
    lines = []
    if found.verdict == "paraphrased":
        lines.append(f"This sentence of the summary seems to stand for it (a guess): {found.evidence}")
    if found.rule and found.rule.id and found.rule.status != "pinned":
        lines.append(f"It was rule {found.rule.id}, {found.rule.status}, so nothing held it.")
    if found.reconstructed:
        lines.append("What the model had is reconstructed from the imported file.")
    return lines + ["The next request carries it again."] * found.back


def _present(found: Diagnosis) -> list[str]:
    if found.rule and found.rule.status == "revoked":
        return []
    blocks = found.working_set.blocks
    block = blocks[found.blocks[-1]]
    held = _HELD_IN.get(block.kind) or (f"message {block.message}" if block.message else "its instructions")
    held = held if block.kind in (*_HELD_IN, "message") or not block.message else f"a line added to {held}"
    later = sum(each.kind == "message" for each in blocks[found.blocks[-1] + 1 :])
    near = f"{counted(later, 'message')} back" if later else "next to the question"
    reconstructed = ", as reconstructed from the imported file" * found.reconstructed
    lines = [f"The model had it in {held}, {near}{reconstructed}."]
    lines += ["There has been a cut since, and the next request still has it word for word."] * found.crossed
    if found.rule and found.rule.challenge:
        lines.append(
            f"You later said “{one_line(found.rule.challenge, 160)}”, and the model is told that stands."
        )
    if found.breaking:
        shown = ", ".join(map(str, found.breaking[-8:]))
        before = counted(len(found.breaking), "earlier reply breaks", "earlier replies break")
        lines.append(f"{before} it ({shown}), and a model copies its own replies.")
    if found.verdict == "truncated":
        lines.append(f"{found.evidence} Give the server a larger window, or lower /budget.")
    elif found.reply and found.wants_a_judge:
        cause = "only part of it" if found.rule and checks_of(found.rule) else "no rule of this kind"
        lines.append(f"Whether reply {found.reply.number} kept it is not checked: code can test {cause}.")
    elif found.mark and found.mark.kept and found.rule and not found.mark.judge:
        lines.append(f"Checked in code: {'; '.join(map(describe, checks_of(found.rule)))}.")
    return lines


def as_json(found: Diagnosis) -> dict[str, Any]:
    return {
        "verdict": found.verdict,
        "text": found.text,
        "match": found.match if found.said else None,
        "request": found.request,
        "reconstructed": found.reconstructed,
        "said": [asdict(each) for each in found.said[:100]],
        "nearest": [asdict(each) for each in found.nearest],
        "by": found.by,
        "cut": found.cut.number if found.cut else None,
        "checked": found.checked,
        "judge": found.mark.judge or None if found.mark else None,
        "evidence": found.evidence or None,
        "depth": round(found.depth, 3) if found.blocks else None,
        "distance": found.distance if found.blocks else None,
        "reply": found.reply.number if found.reply and found.mark else None,
        "breaking_replies": list(found.breaking),
        "story": tell(found),
    }


def cures(found: Diagnosis, state: State) -> tuple[Offer, ...]:
    """What can be done next, the likeliest first."""
    others = [
        Offer(f"trace “{one_line(each.sentence, 30)}”", f"/why -- {each.sentence}")
        for each in found.nearest[:2]
    ]
    if found.wants_a_judge:
        return (Offer("ask a model to judge", again(found, "--judge")), *others)
    if found.verdict in ("sent", "never-said") or not found.rule:
        return tuple(others)
    rule = state.rule(found.rule.id)
    pinned = rule is not None and rule.status == "pinned"
    # The words looked for may be a fragment, and a pinned fragment can lose its "not".
    words = found.rule.text if found.rule.text != found.text else found.said[0].sentence
    label = "pin it" if found.blocks else "bring it back, pinned"
    offers = [] if pinned else [Offer(label, f"/pin {rule.id if rule else words}")]
    if found.cut and not found.back and not found.replaced:
        if found.undoable:
            offers.append(Offer("undo the cut", "/undo"))
        elif message := found.said[0].message:
            offers.append(Offer(f"bring message {message} back", f"/undrop {message}"))
    if found.verdict == "ignored":
        if pinned and state.setup.remind != "always":
            offers.append(Offer("remind every turn", "/remind always"))
        stating = {said.message for said in found.said if said.where == "user"}
        bad = {*found.breaking, found.reply.number if found.reply else 0}
        held = map(numbers, unprotected(state, turns(state.entries)))
        if drop := [str(turn[0]) for turn in held if bad.intersection(turn) and stating.isdisjoint(turn)]:
            offers.append(Offer("drop the breaking turns", f"/drop {' '.join(drop)}"))
        if state.setup.think in ("default", "off"):
            offers.append(Offer("switch thinking on", "/think on"))
    return (*offers, *others)


def again(found: Diagnosis, flag: str) -> str:
    """The command that asks about the same words and reply once more."""
    request = f" --request {found.request}" if found.request else ""
    return f"/why {flag}{request} -- {found.text}"
