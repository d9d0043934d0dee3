"""What became of each rule of a chat at its compactions, and which replies broke it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from ctxchat.context import presence
from ctxchat.context.assemble import assemble
from ctxchat.conversation.message import Message
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.state import State
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.import_export.formats import records_context
from ctxchat.rules.checks import checks_of
from ctxchat.rules.register import check_reply
from ctxchat.store.reader import Reader

_MOST_CHECKED = 2000  # messages after each rule

Verdict = Literal["verbatim", "paraphrased", "lost", "unknown"]
_VERDICTS: dict[str, Verdict] = {
    "sent": "verbatim",
    "paraphrased": "paraphrased",
    "absent": "lost",
    "hidden": "unknown",
}


@dataclass(frozen=True)
class Survival:
    compaction: int  # from 1
    after_message: int
    verdict: Verdict
    evidence: str  # the summary's sentence, for a paraphrase


@dataclass(frozen=True)
class Breach:
    reply: int
    reason: str


@dataclass(frozen=True)
class RuleAudit:
    id: int
    text: str
    state: str
    message: int | None  # None: it was not said in the chat
    compactions: tuple[Survival, ...]  # those that came after it
    at_end: Verdict
    broken_by: tuple[Breach, ...]  # the replies that broke it before any compaction took it out

    @property
    def loss(self) -> Survival | None:
        """The compaction since which its words have been gone."""
        gone = list(takewhile(lambda each: each.verdict != "verbatim", reversed(self.compactions)))
        return next((each for each in reversed(gone) if each.verdict == gone[0].verdict), None)


def audit(reader: Reader) -> list[RuleAudit]:
    state = reader.state
    if not state.rules:
        return []
    survivals: dict[int, list[Survival]] = {rule.id: [] for rule in state.rules}
    events = sorted(event for event, cut in reader.cuts() if cut.kind == "compaction")
    for number, event in enumerate(events, 1):
        then = reader.state_at(event)
        for rule, (verdict, evidence) in _verdicts(then):
            survivals[rule.id].append(Survival(number, then.latest, verdict, evidence))
    findings = []
    for rule, (verdict, _) in _verdicts(state):
        if not records_context(reader.origin) and verdict == "verbatim":
            verdict = "unknown"  # it is in the transcript, which the tool may have cut without a trace
        crossed = tuple(survivals[rule.id])
        ends = [each.after_message for each in crossed if each.verdict != "verbatim"] + [rule.changed_by]
        broken_by = tuple(breaches(reader, rule, rule.source, min(filter(None, ends), default=state.latest)))
        findings.append(RuleAudit(rule.id, rule.text, rule.status, rule.source, crossed, verdict, broken_by))
    return findings


def breaches(reader: Reader, rule: Rule, first: int | None, last: int) -> Iterator[Breach]:
    """The replies that break a rule, from message `first`, or else the start, to message `last`."""
    if not checks_of(rule):
        return
    start = reader.message(first)[0].position if first else 0
    for item in reader.items(start, start + _MOST_CHECKED):
        reply = item.value
        if (
            isinstance(reply, Message)
            and reply.role == "assistant"
            and reply.number <= last
            and not reply.calls
        ):
            marks, _ = check_reply([rule], reply.text)
            yield from (Breach(reply.number, mark.reason) for mark in marks if not mark.kept)


def _verdicts(state: State) -> list[tuple[Rule, tuple[Verdict, str]]]:
    whole = {entry.number: entry.stub or entry.message.text for entry in state.entries}
    working_set: WorkingSet | None = None
    verdicts: list[tuple[Rule, tuple[Verdict, str]]] = []
    for rule in state.rules:
        # The usual case is seen without counting and searching a working set that was never cut.
        if rule.text in whole.get(rule.source or 0, state.setup.system):
            verdicts.append((rule, ("verbatim", "")))
            continue
        working_set = working_set or assemble(state)
        found = presence.find(rule.text, working_set)
        rewording = found.evidence if found.verdict == "paraphrased" else ""
        verdicts.append((rule, (_VERDICTS[found.verdict], rewording)))
    return verdicts
