"""What a run may be said to show. A finding stands only on a control that held."""

from dataclasses import dataclass, field

from ctxchat.lab.intervals import difference, fisher
from ctxchat.lab.scores import DataPoint

CONTROL_PASS = 0.7  # the share of its control's trials that a model must get right
_CHANCE = 0.05
_FEWEST = 3  # values of a mean: two can agree by luck, and then seem to have no spread


@dataclass(frozen=True)
class Control:
    passed: bool
    text: str

    def __str__(self) -> str:
        return f"Control {'held' if self.passed else 'failed'}. {self.text}"


@dataclass
class Verdict:
    controls: list[Control] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    half_lives: dict[str, int | None] = field(default_factory=dict)
    figures: dict[str, float | None] = field(default_factory=dict)  # for scripts: what the findings quote

    @property
    def conclusive(self) -> bool:
        return all(control.passed for control in self.controls)

    def control(self, passed: bool, text: str, about: str = "") -> bool:
        tail = "" if passed else f" Nothing can be concluded{f' about {about}' if about else ''}."
        self.controls.append(Control(passed, f"{text}.{tail}"))
        return passed

    def require(self, point: DataPoint, what: str, about: str = "") -> bool:
        """The usual control: the model does the task when nothing stands in its way."""
        needed = "" if passes(point) else f", where {CONTROL_PASS:.0%} is needed"
        return self.control(passes(point), f"{what}: {point}{needed}", about)

    def require_lead(self, point: DataPoint, other: DataPoint, what: str, about: str) -> bool:
        """The control of a rule that chance could meet: `other` is the same task with no rule."""
        ahead = lead(point, other) == 1
        fault = (
            f", where {CONTROL_PASS:.0%} is needed"
            if not passes(point)
            else ""
            if ahead
            else ", within chance"
        )
        return self.control(
            passes(point) and ahead, f"{what}: {point}, against {other} with no rule{fault}", about
        )

    def compare(self, name: str, point: DataPoint, other_name: str, other: DataPoint) -> None:
        """A finding on two points. One that was never planned gives none."""
        if not all(each.trials or each.failed or each.unclear for each in (point, other)):
            return
        match lead(point, other):
            case None:
                outcome = "Too few trials to tell."
            case 0:
                outcome = "No difference can be told."
            case sign:
                outcome = "Higher, beyond chance." if sign > 0 else "Lower, beyond chance."
        self.findings.append(f"{name}: {point}, against {other} {other_name}. {outcome}")


def passes(point: DataPoint) -> bool:
    return (point.mean or 0.0) >= CONTROL_PASS - 1e-9


def lead(a: DataPoint, b: DataPoint) -> int | None:
    """1 or -1 if a − b lies to that side of nought beyond chance, else 0; None if no result could."""
    if a.mean is None or b.mean is None or not a.interval or not b.interval:
        return None
    if a.chart.unit == "share":  # on few trials the interval alone is too bold: it tells 2/2 from 0/2
        if fisher(a.trials, a.trials, 0, b.trials) > _CHANCE:
            return None
        if fisher(round(a.kept), a.trials, round(b.kept), b.trials) > _CHANCE:
            return 0
    elif min(a.trials, b.trials) < _FEWEST:
        return None
    low, high = difference(a.mean, a.interval, b.mean, b.interval)
    return (low > 1e-12) - (high < -1e-12)
