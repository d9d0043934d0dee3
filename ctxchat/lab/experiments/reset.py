"""Reset: rounds of improving a Golomb ruler, in one context or starting over in several ways."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from statistics import fmean

from ctxchat.chat import cutting
from ctxchat.context.cuts import plan_reset
from ctxchat.lab import filler
from ctxchat.lab.bench import Bench
from ctxchat.lab.experiment import Design, Experiment, Ground, Items, Load, Trial, known, size
from ctxchat.lab.scores import Cell, Chart, Tally
from ctxchat.lab.verdict import Verdict

CONTROL = "one context"
CONDITIONS = (CONTROL, "compaction", "handoff", "fresh forks", "keep the best")
VALID = Chart("valid", "Rounds that gave a valid ruler")
_TEMPERATURE = 0.8  # at 0, every fresh start would be the same start
_LIST = re.compile(r"\b\d{1,6}(?:(?:\s*,\s*(?:and )?| +)\d{1,6}\b)+", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Reset(Items):
    conditions: tuple[str, ...]
    marks: int
    length: int
    rounds: int
    every: int  # rounds between fresh starts
    task: str
    first: str
    scored: str
    invalid: str
    best: str

    def __post_init__(self) -> None:
        super().__post_init__()
        known(self.conditions, CONDITIONS)
        if not (2 <= self.marks <= min(50, self.length) and 1 <= self.every < self.rounds <= 100):
            raise ValueError("marks is from 2 to 50 and at most length, and 1 <= every < rounds <= 100")

    @property
    def most(self) -> int:
        return min(self.length, self.marks * (self.marks - 1) // 2)

    def worded(self, form: str, ruler: tuple[int, ...] = ()) -> str:
        figures = {"marks": self.marks, "length": self.length, "most": self.most, "score": distances(ruler)}
        slots = {name: str(figure) for name, figure in figures.items()}
        return filler.filled(form, slots | {"ruler": ", ".join(map(str, ruler))})


def distances(ruler: tuple[int, ...]) -> int:
    return len({abs(a - b) for a, b in combinations(ruler, 2)})


def ruler_in(reply: str, marks: int, length: int) -> tuple[int, ...]:
    """The last list in a reply that is a ruler; empty if there is none."""
    for found in reversed(_LIST.findall(reply)):
        ruler = [int(number) for number in re.findall(r"\d+", found)]
        if len(ruler) == len(set(ruler)) == marks and max(ruler) <= length:
            return tuple(sorted(ruler))
    return ()


def design(items: Reset, ground: Ground) -> Design:
    best = Chart("best", f"Best score so far, of {items.most}", "round", "number", items.most)
    temperature, trials = ground.setup.temperature or _TEMPERATURE, []
    for number in range(items.trials):
        for condition in dict.fromkeys((CONTROL, *items.conditions)):
            cells = [Cell(best.key, condition, round) for round in range(1, items.rounds + 1)]
            summaries = (items.rounds - 1) // items.every * (condition in ("compaction", "handoff"))
            calls, held = items.rounds + summaries, items.rounds if condition == CONTROL else items.every
            each = size(items.task) + held * (size(items.scored) + items.reply) // 2
            load = Load(calls, calls * each, calls * items.reply, calls * each // 2)
            run = partial(_run, items, condition, temperature, cells)
            trials.append(
                Trial(f"{condition}, trial {number + 1}", [*cells, Cell(VALID.key, condition)], load, run)
            )
    random = ground.random("guesses")
    guessed = fmean(
        max(
            distances(tuple(random.sample(range(items.length + 1), items.marks))) for _ in range(items.rounds)
        )
        for _ in range(200)
    )
    about = (
        f"Place {items.marks} marks from 0 to {items.length}; the score is the number of different distances."
        f" {items.rounds} rounds at temperature {temperature:g}, starting over every {items.every}."
    )
    published = ["A small trial of reset with handoff (10 marks, 8 rounds, a reset every 3) showed no gain."]
    return Design(about, (best, VALID), trials, partial(_conclude, items, best, guessed), published)


async def _run(items: Reset, condition: str, temperature: float, cells: list[Cell], bench: Bench) -> None:
    bench.start(
        items.worded(items.task),
        temperature=temperature,
        policy="compact" if condition == "compaction" else "full",
        compact_every=items.every * (condition == "compaction"),
        overlap=1,
        handoff_every=items.every * (condition == "handoff"),
    )
    session, message = bench.session, items.worded(items.first)
    best: tuple[int, ...] = ()
    for done, cell in enumerate(cells):
        if done and not done % items.every and condition in ("fresh forks", "keep the best"):
            await cutting.apply(session, plan_reset(session.state))
            message = items.worded(items.best if best and condition == "keep the best" else items.first, best)
        ruler = ruler_in(await bench.ask(message), items.marks, items.length)
        best = max(best, ruler, key=distances)
        bench.score(distances(best), cell)
        bench.score(bool(ruler), Cell(VALID.key, condition))
        message = items.worded(items.scored if ruler else items.invalid, ruler)


def _conclude(items: Reset, best: Chart, guessed: float, tally: Tally) -> Verdict:
    verdict = Verdict(figures={"best of random rulers": round(guessed, 2)})
    if verdict.require(tally.point(VALID.key, CONTROL), "In one context, rounds gave a valid ruler"):
        last = {condition: points[items.rounds] for condition, points in tally.series(best.key).items()}
        for condition in list(last)[1:]:
            verdict.compare(condition.capitalize(), last[condition], "in one context", last[CONTROL])
        verdict.findings.append(
            f"For scale, the best of {items.rounds} random rulers scores about {guessed:.1f}."
        )
    return verdict


EXPERIMENT = Experiment(Reset, design, sets=("policy", "budget"))
