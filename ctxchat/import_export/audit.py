"""What became of each rule of an imported chat at each of its compactions."""

from dataclasses import dataclass
from typing import Literal

from ctxchat.context import presence
from ctxchat.context.assemble import assemble
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.state import State
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.import_export.formats import records_context
from ctxchat.store.reader import Reader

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
class RuleAudit:
    id: int
    text: str
    state: str
    message: int | None  # None: it was not said in the chat
    compactions: tuple[Survival, ...]  # those that came after it
    at_end: Verdict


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
        findings.append(
            RuleAudit(rule.id, rule.text, rule.status, rule.source, tuple(survivals[rule.id]), verdict)
        )
    return findings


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
        verdicts.append((rule, (_VERDICTS[found.verdict], found.evidence)))
    return verdicts
