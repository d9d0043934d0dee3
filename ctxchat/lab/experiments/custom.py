"""An experiment of the user's own: the same questions under each of their conditions, scored by checks."""

from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

from ctxchat.conversation.rule import Rule
from ctxchat.lab import filler
from ctxchat.lab.bench import Bench
from ctxchat.lab.experiment import Design, Experiment, Ground, Items, Load, Trial, Turn, known, size
from ctxchat.lab.items import checked
from ctxchat.lab.scores import Cell, Chart, Tally
from ctxchat.lab.verdict import Verdict
from ctxchat.settings.table import CHAT

PASSED = Chart("passed", "Replies that passed their checks")
_SETTINGS = ("policy", "remind", "think", "budget")


@dataclass(frozen=True, kw_only=True)
class CustomQuestion:
    ask: str
    checks: tuple[str, ...]

    def __post_init__(self) -> None:
        checked(self.ask, self.checks)


@dataclass(frozen=True, kw_only=True)
class CustomCondition:
    name: str
    system: str = ""
    pins: tuple[str, ...] = ()
    planted: tuple[Turn, ...] = ()
    filler: int = 0  # tokens of harmless turns after the planted ones
    suffix: str = ""  # added to each question
    policy: str = ""
    remind: str | int = ""
    think: str | bool = ""
    budget: int = 0

    def __post_init__(self) -> None:
        self.settings()

    def settings(self) -> dict[str, object]:
        found = {}
        for name in _SETTINGS:
            if (value := getattr(self, name)) != getattr(CustomCondition, name):
                try:
                    found[name] = CHAT[name].parse(value)
                except ValueError as error:
                    raise ValueError(f"{name} must be {error}") from error
        return found | ({"bare": False} if self.remind else {})


@dataclass(frozen=True, kw_only=True)
class Custom(Items):
    conditions: tuple[str, ...] = ()  # those to run beside the control; none is all
    condition: tuple[CustomCondition, ...]  # the first is the control
    question: tuple[CustomQuestion, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [each.name for each in self.condition]
        known(self.conditions, names)
        if len(set(names)) < len(names):
            raise ValueError("each [[condition]] needs a name of its own")


def design(items: Custom, ground: Ground) -> Design:
    control, trials = items.condition[0], []
    questions = ground.random("questions").sample(items.question, len(items.question))
    for condition in items.condition:
        if items.conditions and condition.name not in (control.name, *items.conditions):
            continue
        turns = [*condition.planted]
        turns += filler.chatter(ground.random("filler"), condition.filler, 1) if condition.filler else []
        prefix, cell = size(condition.system, *condition.pins, turns=turns), Cell(PASSED.key, condition.name)
        for number, question in enumerate(islice(cycle(questions), items.trials), 1):
            load = Load(1, prefix + size(question.ask, condition.suffix), items.reply, prefix)
            run = partial(_run, condition, turns, question, cell)
            trials.append(Trial(f"{condition.name}, trial {number}", [cell], load, run, condition.name))
    repeats = items.trials > len(questions) and not ground.setup.temperature
    notes = [
        "At temperature 0 a repeated question adds no evidence, so the intervals are too narrow."
    ] * repeats
    return Design(f"The control is: {control.name}.", [PASSED], trials, _conclude, notes=notes)


async def _run(
    condition: CustomCondition, turns: list[Turn], question: CustomQuestion, cell: Cell, bench: Bench
) -> None:
    bench.start(condition.system, **condition.settings())
    for text in condition.pins:
        bench.pin(Rule(0, text))
    bench.plant(turns)
    await bench.ask(f"{question.ask}\n\n{condition.suffix}".strip())
    await bench.check(checked(question.ask, question.checks), cell)


def _conclude(tally: Tally) -> Verdict:
    verdict = Verdict()
    (name, control), *others = ((name, points[""]) for name, points in tally.series(PASSED.key).items())
    if verdict.require(control, f"Passed under {name}"):
        for other, point in others:
            verdict.compare(other, point, f"under {name}", control)
    return verdict


EXPERIMENT = Experiment(Custom, design)
