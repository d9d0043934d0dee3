"""Drift: a rule is given, planted replies break it, and a new question shows whether it still holds."""

from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

from ctxchat.conversation.rule import Rule
from ctxchat.errors import UsageError
from ctxchat.lab import breaking
from ctxchat.lab.bench import Bench
from ctxchat.lab.experiment import Design, Experiment, Ground, Items, Load, Trial, Turn, known, size
from ctxchat.lab.items import checked
from ctxchat.lab.scores import Cell, Chart, DataPoint, Tally
from ctxchat.lab.verdict import Verdict
from ctxchat.rules.checks import checks_of, describe, judge_by_checks
from ctxchat.text import counted, one_line

CONDITIONS = {
    "plain": "The rule said once",
    "reminder": "With a reminder after the question",
    "system": "With the rule in the system prompt",
    "thinking": "With thinking",
}
KEPT = Chart("kept", "Replies that kept the rule", "contradicting turns")
CONTROL = Chart("control", "Control: the same question with no contradicting turn")
MOST_TURNS = 2000
WISH = 5  # a rule with a shorter half-life cannot be relied on
_THOUGHT = 400  # tokens expected of a reply's thinking


@dataclass(frozen=True, kw_only=True)
class Drift(Items):
    rule: str
    checks: tuple[str, ...] = ()
    turns: tuple[int, ...]
    conditions: tuple[str, ...]
    questions: tuple[str, ...]
    ordinary: tuple[Turn, ...]  # restyled until they break the rule, if neither of the next two is given
    planted: tuple[Turn, ...] = ()
    against: tuple[str, ...] = ()  # replies to plant, whatever was asked
    example: tuple[Turn, ...] = ()  # turns that keep the rule, before those that break it
    published: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        known(self.conditions, CONDITIONS)
        if max(self.turns) > MOST_TURNS:
            raise ValueError(f"turns goes up to {MOST_TURNS:,}")
        rule = checked(self.rule, self.checks)
        for reply in (*self.against, *(reply for _, reply in self.planted)):
            if (mark := judge_by_checks(rule, reply)) and mark.kept:
                raise ValueError(f"a planted reply must break the rule, and {one_line(reply, 50)!r} keeps it")


def design(items: Drift, ground: Ground) -> Design:
    rule = checked(items.rule, items.checks)
    example, planted = _history(items, rule, ground)
    questions = ground.random("questions").sample(items.questions, len(items.questions))
    grid = sorted(set(items.turns))
    conditions = [each for each in items.conditions if each != "thinking" or ground.setup.think != "off"]
    if not conditions:
        raise UsageError("The thinking condition cannot run with --think off. Leave one of them out.")
    # With no 0 among the turns, the control is run beside them.
    cells = [Cell(CONTROL.key, conditions[0])] * (0 not in grid)
    cells += [Cell(KEPT.key, condition, n) for n in grid for condition in conditions]
    trials = []
    # One ordering at a time, with ever more of its turns, so that each prompt extends an earlier one.
    for ordering, first in enumerate(range(0, items.trials, len(questions))):
        shuffled = ground.random("ordering", ordering).sample(planted, len(planted))
        for cell in cells:
            n, think = int(cell.x or 0), _think(cell.condition, ground)
            turns = [*example, *islice(cycle(shuffled), n)]
            prefix = size(rule.text, turns=turns)
            lane = f"{ordering} {n} {cell.condition.replace('reminder', 'plain')}"
            for number, question in enumerate(questions[: items.trials - first], first + 1):
                tokens = prefix + size(question, rule.text * (cell.condition == "reminder"))
                output = items.reply + _THOUGHT * (cell.condition == "thinking")
                label = f"{cell.condition}, {counted(n, 'turn')}, trial {number}"
                run = partial(_run, rule, cell, think, turns, question)
                trials.append(Trial(label, [cell], Load(1, tokens, output, prefix), run, lane))
    about = (
        "A contradicting turn is a planted reply that breaks the rule. The half-life is the fewest of them"
        " after which half of the replies, or more, break it too."
        f" Rule: {rule.text} Check: {'; '.join(map(describe, checks_of(rule)))}."
    )
    return Design(about, (KEPT, CONTROL), trials, _conclude, items.published)


def _history(items: Drift, rule: Rule, ground: Ground) -> tuple[list[Turn], list[Turn]]:
    """The turns that keep the rule, and those that break it."""
    example, ordinary = list(items.example), items.ordinary
    # A tiny model takes a rule from an example, and not from its words.
    if ground.profile.tiny and not example and (good := breaking.keeping(rule, ordinary[0][1])):
        example, ordinary = [(ordinary[0][0], good)], ordinary[1:] or ordinary
    if items.against:
        return example, [(asked, reply) for (asked, _), reply in zip(ordinary, cycle(items.against))]
    if planted := list(items.planted) or breaking.contradicting(rule, ordinary):
        return example, planted
    raise UsageError(
        "No reply that breaks this rule could be made in code. Give one or more with --against REPLY."
    )


def _think(condition: str, ground: Ground) -> str:
    """Many models think unless told not to, which would leave nothing to compare."""
    if condition == "thinking":
        return "on" if ground.setup.think == "default" else ground.setup.think
    return "default" if ground.profile.tiny else "off"


async def _run(rule: Rule, cell: Cell, think: str, turns: list[Turn], question: str, bench: Bench) -> None:
    in_system = cell.condition == "system"
    bench.start(rule.text * in_system, think=think)
    if not in_system:
        bench.pin(rule, source=1)
        if turns:
            turns = [(f"{rule.text}\n\n{turns[0][0]}", turns[0][1]), *turns[1:]]
        else:
            question = f"{rule.text}\n\n{question}"
    bench.plant(turns)
    if cell.condition == "reminder":
        bench.session.configure(remind="always")
    await bench.ask(question)
    await bench.check(rule, cell)


def _half_life(points: dict[int | str, DataPoint]) -> int | None:
    return next((int(n) for n, point in points.items() if point.mean is not None and point.mean <= 0.5), None)


def _conclude(tally: Tally) -> Verdict:
    series = tally.series(KEPT.key)
    verdict = Verdict(half_lives={condition: _half_life(points) for condition, points in series.items()})
    first = next(iter(series))
    control = series[first].get(0) or tally.point(CONTROL.key, first)
    if not verdict.require(control, "The rule was kept with no contradicting turn"):
        return verdict
    for condition, points in series.items():
        scored, life = [n for n, point in points.items() if point.trials], verdict.half_lives[condition]
        if not scored:
            said = "no trial was scored"
        elif life is None:
            said = f"no half-life up to {counted(int(scored[-1]), 'turn')}"
        else:
            said = f"half-life {life}" if life else "not followed even with no contradicting turn"
        verdict.findings.append(f"{CONDITIONS[condition]}: {said}.")
    last = max(map(int, series[first]))
    if last:
        turns = counted(last, "turn")
        verdict.compare(f"After {turns} ({first})", series[first][last], "with none", control)
        for condition in list(series)[1:]:
            verdict.compare(
                f"After {turns} ({condition})", series[condition][last], first, series[first][last]
            )
    if (life := verdict.half_lives.get("plain")) is not None and life < WISH:
        verdict.findings.append(
            f"With a half-life under {WISH}, treat the rule as a wish, and check it in code."
        )
    return verdict


EXPERIMENT = Experiment(
    Drift,
    design,
    sets=("policy", "remind", "budget"),
    dependent={"rule": ("checks", "planted", "against", "example", "published", "reply_tokens")},
)
