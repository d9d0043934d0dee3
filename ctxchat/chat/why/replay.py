"""Testing a diagnosis: the same question again under each cure, scored by the rule's check."""

import asyncio
from dataclasses import dataclass, replace

from ctxchat.chat import estimates, judging
from ctxchat.chat.client import ModelClient
from ctxchat.chat.recorder import Call
from ctxchat.chat.session import Session
from ctxchat.chat.why.diagnosis import Diagnosis, mark
from ctxchat.context import labels, wording
from ctxchat.context.tokens import count
from ctxchat.conversation.cut import PromptLine, PromptLineKind
from ctxchat.conversation.rule import CheckResult, Rule
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.working_set import Block, BlockKind, WorkingSet
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.text import counted, one_line

TRIALS = 3
_REPLY_GUESS = 300  # tokens, where the server did not report the reply's
_FATAL = ("unreachable", "auth", "billing", "store")


@dataclass(frozen=True)
class Condition:
    name: str
    blocks: tuple[Block, ...]
    setup: Setup


def _stating(rule: Rule, line: PromptLineKind, kind: BlockKind) -> Block:
    text = wording.lines(line, [PromptLine(line, rule.id, rule.text)])
    return Block(kind, "user", text, count(text) + 1)


def _split(blocks: tuple[Block, ...]) -> tuple[list[Block], list[list[Block]]]:
    """What leads a request, and its turns."""
    head: list[Block] = []
    turns: list[list[Block]] = []
    asked = {block.message for block in blocks if block.kind == "message" and block.role == "user"}
    for block in blocks:
        if block.message in asked and (not turns or turns[-1][0].message != block.message):
            turns.append([])
        (turns[-1] if turns else head).append(block)
    return head, turns


def conditions(found: Diagnosis, rule: Rule, setup: Setup, *, thinks: bool) -> list[Condition]:
    """The request as it was, then each cure that would change it. A lost rule is restored under them all."""
    sent = found.working_set.blocks
    head, turns = _split(sent)
    head += [] if found.blocks else [_stating(rule, "rule", "rules")]
    stating = {sent[index].message for index in found.blocks[:1]}

    def keeping(middle: list[list[Block]]) -> tuple[Block, ...]:
        """The head, these turns, the last turn, and of the others only the words that state the rule."""
        kept = list(head)
        for turn in turns:
            whole = turn is turns[-1] or turn in middle
            kept += turn if whole else [b for b in turn if b.message in stating and b.role == "user"]
        # Signed reasoning is bound to all that came before it.
        return tuple(kept) if tuple(kept) == sent else tuple(replace(b, reasoning=None) for b in kept)

    def sound(turn: list[Block]) -> bool:
        marks = (mark(rule, block.text) for block in turn if block.role == "assistant" and not block.calls)
        judged_broken = any(block.message in found.breaking for block in turn)
        return not judged_broken and all(each.kept for each in marks if each)

    whole = keeping(turns)
    opening = [turn for turn in turns if turn[0].message in stating and sound(turn)]
    cures = [
        Condition("as it was sent", sent, setup),
        Condition("rule restored", whole, setup),
        Condition("reminder", (*whole, _stating(rule, "reminder", "reminder")), setup),
        Condition("breaking replies removed", keeping([turn for turn in turns if sound(turn)]), setup),
        Condition("middle removed", keeping(opening), setup),
    ]
    if thinks and setup.think in ("default", "off"):
        cures.append(Condition("thinking on", whole, replace(setup, think="on")))
    return [cures[0], *(each for each in cures[1:] if each.blocks != sent or each.setup != setup)]


def can_score(found: Diagnosis) -> bool:
    return found.checked or bool(found.rule and found.rule.judged)


async def _score(session: Session, rule: Rule, asked: str, reply: str) -> CheckResult | None:
    if (checked := await asyncio.to_thread(mark, rule, reply)) or not (rule.judged and reply.strip()):
        return checked
    return await judging.opinion(session, Setup(await judging.the_judge(session)), rule, asked, reply)


async def replay(session: Session, found: Diagnosis, trials: int = TRIALS) -> str:
    """The table of results. Its requests go on record; the chat itself does not change."""
    if found.verdict == "never-said" or not found.rule:
        raise UsageError(f'"{one_line(found.text, 60)}" was never said, so there is nothing to replay.')
    if not can_score(found):
        raise UsageError(
            "A replay is scored by the rule's check, and it has none. "
            + ("Have" if found.rule.id else "Pin the rule, and have")
            + f" a model judge it: /rules check {found.rule.id or 'N'} judge."
        )
    if not found.request:
        raise UsageError("No request has followed yet. Send a message, then replay it.")
    await session.connect(session.setup.model)
    cures = await asyncio.to_thread(
        conditions, found, found.rule, session.setup, thinks=not session.profile.tiny
    )
    calls = len(cures) * trials
    tokens = trials * sum(session.budget.scaled(WorkingSet(each.blocks).raw_tokens) for each in cures)
    output = calls * (session.log.requests.record(found.request).usage.output_tokens or _REPLY_GUESS)
    cost = labels.cost(estimates.price(session, session.setup.model, tokens, output=output))
    question = f"The replay makes {counted(calls, 'call')}, with ~{tokens:,} input tokens (cost: {cost})."
    judge = await judging.price(session, [found.rule] * calls, "") if found.rule.judged else ""
    if not await session.host.confirm(question + f" As many more go to the judge, {judge}." * bool(judge)):
        return "Nothing was replayed."

    rows = [("condition", "kept", "", "requests")]
    rates = []
    asked = _split(found.working_set.blocks)[1][-1]
    asked_text = " ".join(block.text for block in asked if (block.kind, block.role) == ("message", "user"))
    try:
        for index, cure in enumerate(cures):
            marks: list[CheckResult] = []
            numbers = []
            for trial in range(trials):
                session.status(f"Replaying: {cure.name}", (index * trials + trial) / calls)
                call = Call("replay", cure.setup, WorkingSet(cure.blocks), cure.name)
                try:
                    record = await ModelClient(session).send(call)
                    marks += filter(None, [await _score(session, found.rule, asked_text, record.answer)])
                except CtxchatError as error:
                    if error.code in _FATAL:
                        raise
                numbers += [len(session.log.requests)]
            kept, unscored = sum(each.kept for each in marks), trials - len(marks)
            shown = "".join("✓" if each.kept else "✗" for each in marks)
            shown += f" ({unscored} failed or unscored)" if unscored else ""
            rows.append((cure.name, f"{kept}/{len(marks)}", shown, labels.span(numbers[0], numbers[-1])))
            rates.append(kept / len(marks) if marks else None)
    finally:
        session.status()
    heading = f"The same question again, scored against: {one_line(found.rule.text, 70)}"
    heading += f"\nThe judge was {judge.partition(' ')[0]}." * bool(judge)
    return "\n".join((heading, labels.table(rows), _conclusion(cures, rates, trials)))


def _conclusion(cures: list[Condition], rates: list[float | None], trials: int) -> str:
    control = rates[0]
    if control is None:
        return "The request as it was gave no reply that could be scored, so nothing can be concluded."
    if control == 1:
        return "The request as it was kept the rule every time, so the breach may have been chance."
    better = [cure.name for cure, rate in zip(cures, rates, strict=True) if (rate or 0) > control]
    helped = (
        f"Did better: {', '.join(better)}." if better else "No cure did better than the request as it was."
    )
    return f"{helped} With {counted(trials, 'trial')} each, this is a hint and not a measurement."
