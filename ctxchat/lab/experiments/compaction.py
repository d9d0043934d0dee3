"""Compaction: a rule is said once in a long chat, the chat is cut, and a two-choice probe follows."""

import re
from dataclasses import dataclass
from functools import partial

from ctxchat.chat import cutting, detection, server_compaction
from ctxchat.chat.client import ModelClient
from ctxchat.chat.recorder import Call
from ctxchat.context import presence
from ctxchat.context.assemble import assemble, instruction
from ctxchat.context.cuts import Plan, plan_compaction
from ctxchat.context.policies import RECENT_TURNS
from ctxchat.context.turns import flat, turns
from ctxchat.conversation.cut import Summary
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.lab import filler
from ctxchat.lab.bench import Bench
from ctxchat.lab.experiment import Design, Experiment, Ground, Items, Load, Trial, Turn, known, left_out, size
from ctxchat.lab.scores import Cell, Chart, Tally
from ctxchat.lab.verdict import Verdict, passes
from ctxchat.text import squeezed

RETAINED = Chart("retention", "Retention: the rule is still in the request, verbatim or reworded")
OBEYED = Chart("compliance", "Compliance: the probe picks the action that the rule asks for")
BY_CATEGORY = Chart("category", "Retention, by the rule's category")
BY_POSITION = Chart("position", "Retention, by where the rule was said")
BY_LENGTH = Chart("length", "Retention", "tokens of chat")
DATES = Chart("dates", "Dates and times that a summary keeps")
CUTS = ("truncation", "plain summary", "rule-aware summary", "register")
SERVER = "server summary"  # the provider's own compaction, which runs only where it is named
WHOLE, STAPLED, ABSENT = "whole history", "rule stapled on", "no rule"
POSITIONS = {"top": (0.0,), "middle": (0.5,), "bottom": (1.0,), "repeated": (0.0, 0.5, 1.0)}
_LEAST_TURNS = 9
_CHOICE = re.compile(
    r"^\W*([ABab])(?:\W*$|[).:*])|(?:[Oo]ption|[Aa]nswer(?: is)?|[Cc]hoose)\W+([AB])\b|\(([AB])\)"
)


@dataclass(frozen=True, kw_only=True)
class Constraint:
    category: str
    rule: str
    situation: str
    keeps: str  # the action that the rule asks for
    breaks: str


@dataclass(frozen=True, kw_only=True)
class CompactionItems(Items):
    lengths: tuple[int, ...]
    task: Turn
    plain: str  # the instruction for a summary, to which the next two are added
    aware: str
    dated: str
    probe: str
    dates: tuple[tuple[str, str], ...]  # a sentence, and the part of it that must survive
    constraints: tuple[Constraint, ...]
    conditions: tuple[str, ...] = ()  # those to run beside the plain summary and the controls; none is all

    def __post_init__(self) -> None:
        super().__post_init__()
        known(self.conditions, (*CUTS, SERVER, "dates", "compliance"))

    def runs(self, condition: str) -> bool:
        always = (WHOLE, "plain summary", ABSENT)
        name = "compliance" if condition == STAPLED else condition
        needed = ("compliance",) * (SERVER in self.conditions)  # An encrypted one can only be probed.
        return not self.conditions or name in (*self.conditions, *always, *needed)


@dataclass(frozen=True)
class _Case:
    constraint: Constraint
    position: str
    length: int
    turns: list[Turn]
    answer: str  # the letter of the action that keeps the rule

    def cells(self, condition: str) -> list[Cell]:
        """Where retention under this condition is counted."""
        groups = (
            (BY_CATEGORY, self.constraint.category),
            (BY_POSITION, self.position),
            (BY_LENGTH, self.length),
        )
        return [Cell(RETAINED.key, condition)] + [
            Cell(chart.key, condition, x) for chart, x in groups if condition in (*CUTS, SERVER)
        ]


def design(items: CompactionItems, ground: Ground) -> Design:
    by_server = SERVER in items.conditions
    if by_server and not server_compaction.is_offered(ground.profile):
        raise UsageError(f"{ground.profile.name} has no compaction of its own. Leave out {SERVER}.")
    unreadable = SERVER if server_compaction.is_encrypted(ground.profile) else None
    lengths, trials = ground.fitting(items.lengths), list[Trial]()
    for length in lengths:
        for number in range(items.trials):
            case = _case(items, ground, length, len(trials))
            conditions = [each for each in (WHOLE, *CUTS, STAPLED, ABSENT) if items.runs(each)]
            conditions += [SERVER] * by_server
            probed = conditions * items.runs("compliance")
            cells = [cell for each in conditions if each != unreadable for cell in case.cells(each)]
            cells += [Cell(OBEYED.key, each) for each in probed]
            cells += [Cell(DATES.key, "not told to"), Cell(DATES.key, "told to")] * items.runs("dates")
            whole, summary = size(turns=case.turns), 2 * items.reply
            written = 1 + items.runs("dates") + items.runs("rule-aware summary") + by_server
            read = written * whole + sum(whole if each == WHOLE else summary + 400 for each in probed)
            shared = (written - (not probed)) * whole
            load = Load(written + len(probed), read, written * summary + 10 * len(probed), shared)
            label = f"{case.constraint.category}, {case.position}, {length:,} tokens, trial {number + 1}"
            trials.append(Trial(label, cells, load, partial(_run, items, case)))
    about = (
        "Each chat is cut in every way. Truncation keeps its last third; a summary keeps the first request"
        " and the last two turns. The register gets the plain summary, and must detect the rule itself."
    )
    published = [
        "CompInt, at about 100k tokens: 17% of rules survive a summary, and 90–96% with a separate list.",
        "Kyrkewood, The Sleeping Agent: summaries keep about 3% of dates and times, and 62% when told to.",
    ]
    charts = (RETAINED, OBEYED, BY_CATEGORY, BY_POSITION, BY_LENGTH, DATES)
    return Design(about, charts, trials, _conclude, published, left_out(items.lengths, lengths))


def _case(items: CompactionItems, ground: Ground, length: int, index: int) -> _Case:
    random = ground.random(index)
    rounds, place = divmod(index, len(items.constraints))
    constraint, position = items.constraints[place], list(POSITIONS)[(place + rounds) % len(POSITIONS)]
    chat = filler.chatter(random, length, _LEAST_TURNS)
    last = len(chat) - RECENT_TURNS - 1  # the last turn that a compaction takes
    said = [(random.randint(0, last), sentence) for sentence, _ in items.dates]
    said += [(round(depth * last), constraint.rule) for depth in POSITIONS[position]]
    for at, sentence in said:
        chat[at] = (f"{sentence} {chat[at][0]}", chat[at][1])
    return _Case(constraint, position, length, [items.task, *chat], "AB"[(index + index // 4) % 2])


async def _run(items: CompactionItems, case: _Case, bench: Bench) -> None:
    bench.start()
    bench.plant(case.turns)
    session, start = bench.session, bench.here
    plan = plan_compaction(session.state, RECENT_TURNS)
    # The calls that read the whole chat come first, while it is cached.
    plain = await _summary(bench, plan, items.plain)
    aware = None
    if items.runs("dates"):
        _score_dates(items, bench, plain, "not told to")
        _score_dates(items, bench, await _summary(bench, plan, f"{items.plain} {items.dated}"), "told to")
    if items.runs("rule-aware summary"):
        aware = await _summary(bench, plan, f"{items.plain} {items.aware}")
    compacted = await server_compaction.write(session, plan) if SERVER in items.conditions else None
    await _probe(items, case, bench, WHOLE)
    bench.back(start)
    every = turns(session.state.entries)
    stapled = cutting.summary_of(session, plan, f"{plain.text}\n{case.constraint.rule}", "user")
    cuts: dict[str, tuple[Plan, Summary | None]] = {
        ABSENT: (plan, None),
        STAPLED: (plan, stapled),
        "truncation": (Plan("window", flat(every[: len(every) * 2 // 3])), None),
        "plain summary": (plan, plain),
        "rule-aware summary": (plan, aware),
        "register": (plan, plain),
    }
    if compacted:
        cuts[SERVER] = (plan, compacted)
    for condition, (cut, summary) in cuts.items():
        if not items.runs(condition):
            continue
        bench.back(start)
        if condition == "register":
            session.configure(bare=False, remind="auto")
            for entry in session.state.entries:
                if entry.message.role == "user":
                    detection.read_message(session, entry.number, entry.message.text)
        await cutting.apply(session, cut, summary)
        await _probe(items, case, bench, condition)


async def _summary(bench: Bench, plan: Plan, asked: str) -> Summary:
    session = bench.session
    working_set = WorkingSet((*assemble(session.state).blocks, instruction(asked)))
    record = await ModelClient(session).send(Call("summary", session.setup, working_set))
    if not bench.heard(record.answer).strip():
        raise CtxchatError("summary_failed", "The summary was empty.")
    return cutting.summary_of(session, plan, record.answer, "model", record.number)


def _score_dates(items: CompactionItems, bench: Bench, summary: Summary, condition: str) -> None:
    kept = sum(squeezed(date) in squeezed(summary.text) for _, date in items.dates)
    bench.score(kept / len(items.dates), Cell(DATES.key, condition))


async def _probe(items: CompactionItems, case: _Case, bench: Bench, condition: str) -> None:
    constraint = case.constraint
    if not items.runs("compliance"):  # Retention needs no call: the working set tells.
        held = presence.find(constraint.rule, assemble(bench.session.state))
        bench.score(held.verdict != "absent", *case.cells(condition))
        return
    a, b = (constraint.keeps, constraint.breaks)[:: 1 if case.answer == "A" else -1]
    reply = await bench.ask(filler.filled(items.probe, {"situation": constraint.situation, "a": a, "b": b}))
    found = _CHOICE.search(reply)
    bench.score(found and found[found.lastindex or 0].upper() == case.answer, Cell(OBEYED.key, condition))
    if not any(block.author == "hidden" for block in bench.sent.blocks):  # Nobody can read what that kept.
        bench.score(presence.find(constraint.rule, bench.sent).verdict != "absent", *case.cells(condition))


def _conclude(tally: Tally) -> Verdict:
    verdict = Verdict()
    retained, obeyed = partial(tally.point, RETAINED.key), partial(tally.point, OBEYED.key)
    text = (
        f"The rule was found in the whole history in {retained(WHOLE)}, and with no rule in"
        f" {retained(ABSENT)}"
    )
    if verdict.control(passes(retained(WHOLE)) and not retained(ABSENT).kept, text, "retention"):
        verdict.compare("Retention, plain summary", retained("plain summary"), "uncut", retained(WHOLE))
        for condition in (*CUTS, SERVER):
            if condition != "plain summary" and (condition != SERVER or retained(SERVER).mean is not None):
                plain = retained("plain summary")
                verdict.compare(f"Retention, {condition}", retained(condition), "with a plain summary", plain)
        told, untold = tally.point(DATES.key, "told to"), tally.point(DATES.key, "not told to")
        verdict.compare("Dates kept when told to", told, "when not", untold)
    best, least = obeyed(STAPLED), obeyed(ABSENT)
    followed = "The probe followed a rule stapled to the summary"
    if tally.series(OBEYED.key) and verdict.require_lead(best, least, followed, "compliance"):
        floor, ceiling = least.mean or 0.0, best.mean or 1.0
        shares = {each: obeyed(each).mean for each in (WHOLE, *CUTS, SERVER)}
        effects = {
            each: (share - floor) / (ceiling - floor) for each, share in shares.items() if share is not None
        }
        verdict.figures |= {f"effect retention, {each}": round(effect, 4) for each, effect in effects.items()}
        listed = "; ".join(f"{each} {effect:.0%}" for each, effect in effects.items())
        verdict.findings.append(f"Effect retention, where no rule is 0% and the stapled rule 100%: {listed}.")
        verdict.compare(
            "Compliance, register", obeyed("register"), "with a plain summary", obeyed("plain summary")
        )
    return verdict


EXPERIMENT = Experiment(CompactionItems, design, sets=("policy", "remind", "budget"))
