"""A run's results, ready to be written in any form."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ctxchat.context import labels
from ctxchat.errors import CtxchatError
from ctxchat.lab.bench import total
from ctxchat.lab.experiment import Design, Trial
from ctxchat.lab.plan import ModelRun, RunPlan
from ctxchat.lab.scores import Chart, DataPoint, Tally, TrialResult
from ctxchat.lab.verdict import Verdict
from ctxchat.store.sessions import Store
from ctxchat.text import counted, one_line

_ODDITIES = {
    "echoed": "In {} a reply had the right form but only repeated the reminder, and was counted as a miss.",
    "capped": "In {} a reply reached the length cap, and was scored as it stood.",
    "truncated": "In {} the server reports reading far less than was sent: it may be cutting prompts itself.",
    "thoughtless": "In {} thinking was asked for and none came back: this model may not think.",
    "thought": "In {} the model thought although asked not to.",
}
_REFUSALS = {
    "temperature": "The model refused a temperature, so it ran at its own.",
    "think": "The model refused to have thinking switched off, so it ran at its default.",
}


@dataclass(frozen=True)
class ModelResults:
    """One model's results."""

    model: str
    design: Design
    tally: Tally
    verdict: Verdict
    trials: Sequence[tuple[Trial, TrialResult]]
    notes: Sequence[str]
    stopped: str  # why it ended early, if it did
    sample: Sequence[tuple[str, str]] = ()  # the first example's request and reply, each part with its label

    @property
    def questions(self) -> list[str]:
        asked = (each.question for _, result in self.trials for each in result.scores)
        return list(dict.fromkeys(filter(None, asked)))

    @property
    def failed(self) -> int:
        return sum(bool(result.error) for _, result in self.trials)

    @property
    def usage(self) -> dict[str, float | None]:
        results = [result for _, result in self.trials]
        costs = [result.dollars for result in results if result.dollars is not None]
        return {
            "calls": sum(result.calls for result in results),
            "input_tokens": total(result.input_tokens for result in results),
            "cached_tokens": total(result.cached_tokens for result in results),
            "output_tokens": total(result.output_tokens for result in results),
            "dollars": sum(costs) if len(costs) == len(results) else None,
        }

    @property
    def spent(self) -> str:
        usage = self.usage
        read, cached, cost = usage["input_tokens"], usage["cached_tokens"], usage["dollars"]
        hits = labels.percent(cached / read if read and cached is not None else None)
        price = "cost unknown" if cost is None else f"~{labels.dollars(cost)}" if cost else "free"
        return (
            f"{counted(len(self.trials), 'trial')}, {self.failed:,} failed; "
            f"{counted(int(usage['calls'] or 0), 'call')}; cache hits {hits}; {price}"
        )

    def headline(self, result: TrialResult) -> tuple[str, str]:
        """A trial's scores on the first chart, and the reply that got the last; or its failure."""
        if result.error:
            return "failed", result.error
        scores = [each for each in result.scores if each.cell.chart == self.design.charts[0].key]
        scores = scores or list(result.scores[-1:])
        figures = (
            "unclear" if each.value is None else self.tally.charts[each.cell.chart].figure(each.value)
            for each in scores
        )
        return " ".join(figures), scores[-1].reply if scores else ""

    def examples(self) -> Iterator[tuple[str, Trial, TrialResult]]:
        """Trials worth opening: the first that missed, the last that passed, and the first that failed."""
        headline = self.design.charts[0]
        scored = [
            (trial, result, values)
            for trial, result in self.trials
            if (values := [each.value for each in result.scores if each.cell.chart == headline.key])
        ]
        if headline.unit == "share":
            yield from [("missed", trial, result) for trial, result, values in scored if 0 in values][:1]
            yield from [("passed", trial, result) for trial, result, values in scored if all(values)][-1:]
        else:
            yield from [("ran", trial, result) for trial, result, _ in scored[:1] + scored[1:][-1:]]
        yield from [("failed", trial, result) for trial, result in self.trials if result.error][:1]


@dataclass(frozen=True)
class Series:
    condition: str
    model: str  # "" where only one ran
    points: Mapping[int | str, DataPoint]

    @property
    def name(self) -> str:
        return " · ".join(filter(None, (self.condition, self.model)))


@dataclass(frozen=True)
class LabReport:
    name: str
    title: str
    seed: int
    seconds: float
    outcomes: Sequence[ModelResults]
    notes: Sequence[str]
    min_half_life: int | None

    @property
    def design(self) -> Design:
        return self.outcomes[0].design

    def charts(self) -> Iterator[tuple[Chart, list[Series]]]:
        """The charts that have something to show, with the models side by side under each condition."""
        names = {outcome.model: outcome.model.partition("/")[2] for outcome in self.outcomes}
        if len(names) == 1:
            names = dict.fromkeys(names, "")
        elif len(set(names.values())) < len(names):  # one model at two providers
            names = {model: model for model in names}
        for chart in self.design.charts:
            each = {outcome.model: outcome.tally.series(chart.key) for outcome in self.outcomes}
            conditions = dict.fromkeys(condition for series in each.values() for condition in series)
            found = [
                Series(condition, names[model], series[condition])
                for condition in conditions
                for model, series in each.items()
                if condition in series
            ]
            if any(point.trials for series in found for point in series.points.values()):
                yield chart, found

    def shortfall(self) -> str:
        """Why the run counts as a failure, or ""."""
        for outcome in self.outcomes:
            if outcome.stopped:
                return (
                    f"The run on {outcome.model} stopped early. {outcome.stopped} The same command goes on"
                    " with it."
                )
            if outcome.failed == len(outcome.trials):
                return f"Every trial on {outcome.model} failed. {outcome.trials[0][1].error}"
        return next(filter(None, map(self._too_short, self.outcomes)), "")

    def _too_short(self, outcome: ModelResults) -> str:
        least, lives = self.min_half_life, outcome.verdict.half_lives
        if not least:
            return ""
        condition = "plain" if "plain" in lives else next(iter(lives))
        life, points = lives[condition], outcome.tally.series(outcome.design.charts[0].key)[condition]
        if life is not None and life < least:
            return f"The half-life on {outcome.model} ({condition}) is {life}, under --min-half-life {least}."
        unscored = any(not point.trials for n, point in points.items() if int(n) < least)
        furthest = max(map(int, points))
        if not outcome.verdict.conclusive or unscored:
            cause = "a point has no scored trial" if unscored else "its control failed"
        elif furthest < least - 1:
            cause = f"it was tested only as far as {furthest}. Add longer --turns"
        else:
            return ""
        return f"--min-half-life {least} is not shown to be met on {outcome.model}: {cause}."


def report_of(plan: RunPlan, stops: Mapping[str, str], seconds: float) -> LabReport:
    outcomes = [_outcome(part, stops.get(part.name, "")) for part in plan.parts]
    outcomes = [replace(each, sample=_sample(plan.services.store, each)) for each in outcomes]
    return LabReport(
        plan.name, plan.title, plan.job.seed, seconds, outcomes, plan.notes, plan.job.min_half_life
    )


def _sample(store: Store, outcome: ModelResults) -> list[tuple[str, str]]:
    """The request behind the first example's first miss, or else behind its last score."""
    for _, _, result in outcome.examples():
        scores = [each for each in result.scores if each.cell.chart == outcome.design.charts[0].key]
        score = next((each for each in scores if each.value == 0), scores[-1] if scores else None)
        if score and score.request:
            with suppress(CtxchatError):  # The trials of a resumed run may have been deleted since.
                blocks = store.read(result.session).requests.working_set(score.request).blocks
                sent = [(labels.block_label(block), labels.block_body(block)) for block in blocks]
                return [*sent, ("reply", score.reply)]
    return []


def _outcome(part: ModelRun, stopped: str) -> ModelResults:
    design = part.design
    tally = Tally(design.charts, (cell for trial in design.trials for cell in trial.cells))
    trials = [(design.trials[index], part.results[index]) for index in sorted(part.results)]
    for trial, result in trials:
        tally.add(trial.cells, result)
    notes = [f"Stopped after {len(trials):,} of {len(design.trials):,} trials."] if stopped else []
    errors = Counter(result.error for _, result in trials if result.error)
    notes += [
        f"{counted(times, 'trial')} failed, and went unscored: {one_line(error, 240)}"
        for error, times in errors.most_common(3)
    ]
    shares = {chart.key for chart in design.charts if chart.unit == "share"}
    if unclear := sum(
        any(each.value is None and each.cell.chart in shares for each in result.scores)
        for _, result in trials
    ):
        notes.append(
            f"In {counted(unclear, 'trial')} a reply was empty or could not be judged, and was left out."
        )
    oddities = Counter(name for _, result in trials for name in result.oddities)
    notes += [
        text.format(counted(oddities[name], "trial")) for name, text in _ODDITIES.items() if oddities[name]
    ]
    notes += [_REFUSALS[name] for name in sorted(part.subject.refused)]
    return ModelResults(part.name, design, tally, design.conclude(tally), trials, notes, stopped)
