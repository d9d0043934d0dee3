"""Judge: how often a model is right about whether a reply kept a rule, on labelled cases."""

import json
from dataclasses import dataclass
from functools import partial

from ctxchat.chat import judging
from ctxchat.conversation.rule import Rule
from ctxchat.errors import CtxchatError
from ctxchat.lab.bench import Bench
from ctxchat.lab.experiment import Design, Experiment, Ground, Items, Load, Trial
from ctxchat.lab.scores import Cell, Chart, Tally
from ctxchat.lab.verdict import Verdict
from ctxchat.text import read_text, typed_path

RIGHT = Chart("right", "Right verdicts")
WRONG = Chart("wrong", "Wrong verdicts; the rest were no verdict")
KEPT, BROKEN = "rule kept", "rule broken"
_LONGEST_FILE = 50_000_000  # bytes


@dataclass(frozen=True, kw_only=True)
class LabelledReply:
    rule: str
    asked: str = ""
    reply: str
    kept: bool


@dataclass(frozen=True, kw_only=True)
class Judge(Items):
    examples: tuple[LabelledReply, ...] = ()
    cases: str = ""  # a JSON Lines file to use in their place


def _read_cases(name: str) -> list[LabelledReply]:
    path, cases = typed_path(name), []
    for number, line in enumerate(read_text(path, _LONGEST_FILE).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            rule, reply, kept = map(row.get, ("rule", "reply", "kept"))
        except (ValueError, AttributeError):
            rule = reply = kept = None
        if not (isinstance(rule, str) and isinstance(reply, str) and isinstance(kept, bool)):
            shape = '{"rule": "…", "reply": "…", "kept": true}'
            raise CtxchatError("experiment", f"{path}, line {number} is not a case. Write it as {shape}.")
        cases.append(LabelledReply(rule=rule, asked=str(row.get("asked", "")), reply=reply, kept=kept))
    return cases


def design(items: Judge, ground: Ground) -> Design:
    cases = _read_cases(items.cases) if items.cases else list(items.examples)
    trials = []
    for label, kept in ((KEPT, True), (BROKEN, False)):
        if not (alike := [case for case in cases if case.kept is kept]):
            raise CtxchatError("experiment", f"There is no case with the {label}. A score needs both kinds.")
        cells = [Cell(RIGHT.key, label), Cell(WRONG.key, label)]
        drawn = ground.random(label).sample(alike, len(alike))
        for number, case in enumerate(drawn[: items.trials], 1):
            tokens = judging.request(case.rule, case.asked, case.reply).raw_tokens
            load = Load(1, tokens, judging.ANSWER_TOKENS)
            trials.append(Trial(f"{label}, case {number}", cells, load, partial(_run, case, cells)))
    about = "The model is asked as /why --judge asks it, once for each case."
    notes = [] if items.cases else ["The cases are model-written and model-labelled. --cases takes your own."]
    return Design(about, (RIGHT, WRONG), trials, _conclude, notes=notes)


async def _run(case: LabelledReply, cells: list[Cell], bench: Bench) -> None:
    bench.start()
    bench.plant([(f"{case.rule}\n\n{case.asked}".strip(), case.reply)])  # for whoever opens the trial
    session = bench.session
    mark = await judging.opinion(session, session.setup, Rule(0, case.rule), case.asked, case.reply)
    bench.heard(bench.requests[-1].answer)
    bench.score(mark is not None and mark.kept == case.kept, cells[0])
    bench.score(mark is not None and mark.kept != case.kept, cells[1])


def _conclude(tally: Tally) -> Verdict:
    verdict = Verdict()
    for label, error in ((KEPT, "false alarms"), (BROKEN, "breaches that it passed")):
        right, wrong = tally.point(RIGHT.key, label), tally.point(WRONG.key, label)
        verdict.findings.append(f"With the {label}: right {right}; {error} {wrong}.")
        verdict.figures |= {f"{label}, right": right.mean, f"{label}, wrong": wrong.mean}
    return verdict


EXPERIMENT = Experiment(Judge, design, sets=("policy", "budget"))
