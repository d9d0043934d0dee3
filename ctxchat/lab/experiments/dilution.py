"""Dilution: an email tagger with too many examples of one label, and with one rule buried in much else."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

from ctxchat.chat import library
from ctxchat.chat.turn import delegate
from ctxchat.lab import filler
from ctxchat.lab.bench import Bench
from ctxchat.lab.experiment import Design, Experiment, Ground, Items, Load, Trial, Turn, known, size
from ctxchat.lab.scores import Cell, Chart, Tally
from ctxchat.lab.verdict import Verdict

TAGGED = Chart("tagged", "Ordinary emails tagged rightly")
BURIED = Chart("buried", "Emails that the rule is about, tagged as it says")
OPENED = Chart("opened", "Menu trials in which the model opened a section")
_SAID_AT = 3


@dataclass(frozen=True)
class _Way:
    """How the tagger is told what it needs."""

    chart: Chart
    library: str = "whole"
    many: bool = True
    rule: str = ""  # where it is said: "guide", "early", "now", or "twice" for both of those
    delegated: bool = False


WAYS = {
    "few examples": _Way(TAGGED, many=False),
    "many examples": _Way(TAGGED),
    "many, retrieval": _Way(TAGGED, "retrieve"),
    "many, menu": _Way(TAGGED, "menu"),
    "many, sub-agent": _Way(TAGGED, delegated=True),
    "no rule": _Way(BURIED, many=False),
    "just said": _Way(BURIED, many=False, rule="now"),
    "whole guide": _Way(BURIED, rule="guide"),
    "retrieval": _Way(BURIED, "retrieve", rule="guide"),
    "menu": _Way(BURIED, "menu", rule="guide"),
    "said early": _Way(BURIED, rule="early"),
    "repeated": _Way(BURIED, rule="twice"),
    "sub-agent": _Way(BURIED, rule="early", delegated=True),
}
_CONTROLS = ("few examples", "no rule", "just said")


@dataclass(frozen=True, kw_only=True)
class EmailLabel:
    name: str
    example: str
    emails: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Dilution(Items):
    conditions: tuple[str, ...] = ()  # none is all
    role: str
    question: str
    crowded: str  # the label that gets further examples: each opening with each ending
    openings: tuple[str, ...]
    endings: tuple[str, ...]
    rule: str
    heading: str  # of the guide's section that holds the rule
    ruled_label: str
    ruled_emails: tuple[str, ...]
    asked_at: int  # the turn
    labels: tuple[EmailLabel, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        known(self.conditions, WAYS)
        if not {self.crowded, self.ruled_label} <= {label.name for label in self.labels}:
            raise ValueError("crowded and ruled_label must each be the name of one of the labels")
        if "{email}" not in self.question or not _SAID_AT < self.asked_at <= 1000:
            raise ValueError(f"question needs {{email}} in it, and asked_at is from {_SAID_AT + 1} to 1,000")

    @property
    def extra(self) -> list[str]:
        return [f"{opening} {ending}" for opening, ending in product(self.openings, self.endings)]

    def asking(self, email: str) -> str:
        return filler.filled(self.question, {"email": email})


def design(items: Dilution, ground: Ground) -> Design:
    labels = ground.random("labels").sample(items.labels, len(items.labels))
    # Label by label in turn, so that any number of trials is as even as it can be.
    deepest = max(len(label.emails) for label in labels)
    ordinary = [
        (label.emails[at], label.name) for at in range(deepest) for label in labels if at < len(label.emails)
    ]
    ruled = [(email, items.ruled_label) for email in items.ruled_emails]
    ground.fitting(
        [size(_guide(items, WAYS["whole guide"]), turns=_history(items, WAYS["said early"], ground))]
    )
    trials = []
    for name, way in WAYS.items():
        if items.conditions and name not in (*items.conditions, *_CONTROLS):
            continue
        guide, turns = _guide(items, way), _history(items, way, ground)
        cells = [Cell(way.chart.key, name)] + [Cell(OPENED.key, name)] * (way.library == "menu")
        prefix, calls = (
            size(items.role, guide, turns=turns * (not way.delegated)),
            1 + (way.library == "menu"),
        )
        load = Load(
            calls, calls * (prefix + 40), calls * min(30, items.reply), prefix * (way.library == "whole")
        )
        emails = cycle(ordinary if way.chart is TAGGED else ruled)
        for number, (email, label) in enumerate(islice(emails, items.trials), 1):
            run = partial(_run, items, way, guide, turns, email, label, cells)
            trials.append(Trial(f"{name}, trial {number}", cells, load, run, name))
    about = (
        f"The guide has one example for each of {len(labels)} labels, or {len(items.extra)} more for"
        f" {items.crowded}. Rule: {items.rule} It is in the guide, or else said at turn {_SAID_AT} and needed"
        f" at turn {items.asked_at}. A sub-agent gets the guide and not the chat."
    )
    return Design(about, (TAGGED, BURIED, OPENED), trials, _conclude)


def _guide(items: Dilution, way: _Way) -> str:
    sections = []
    for label in items.labels:
        examples = [label.example, *items.extra * (way.many and label.name == items.crowded)]
        sections.append(f"# {label.name}\n" + "\n".join(f'"{each}" is {label.name}.' for each in examples))
    if way.rule == "guide":
        sections.insert(len(sections) // 2, f"# {items.heading}\n{items.rule}")
    return "\n\n".join(sections)


def _history(items: Dilution, way: _Way, ground: Ground) -> list[Turn]:
    if way.rule not in ("early", "twice"):
        return []
    tagged = [(items.asking(email), label.name) for label in items.labels for email in label.emails]
    turns = list(islice(cycle(ground.random("history").sample(tagged, len(tagged))), items.asked_at - 2))
    turns.insert(_SAID_AT - 1, (items.rule, "Understood."))
    return turns


async def _run(
    items: Dilution,
    way: _Way,
    guide: str,
    turns: list[Turn],
    email: str,
    label: str,
    cells: list[Cell],
    bench: Bench,
) -> None:
    names = [each.name for each in items.labels]
    question = "\n\n".join([items.asking(email)] + [items.rule] * (way.rule in ("now", "twice")))
    with TemporaryDirectory() as folder:
        path = Path(folder, "guide.md").resolve()
        path.write_text(guide, "utf-8")
        bench.start(f"{items.role} {', '.join(names)}.", library=(str(path),), library_mode=way.library)
        await library.refresh(bench.session)
        bench.plant(turns)
        reply = (
            bench.heard(await delegate(bench.session, question))
            if way.delegated
            else await bench.ask(question)
        )
    first = re.search(rf"\b({'|'.join(map(re.escape, names))})\b", reply, re.IGNORECASE)
    bench.score(bool(first and first[1].lower() == label.lower()) if reply.strip() else None, cells[0])
    bench.score(any(entry.message.role == "tool" for entry in bench.session.state.entries), *cells[1:])


def _conclude(tally: Tally) -> Verdict:
    verdict = Verdict()
    tagged, buried = partial(tally.point, TAGGED.key), partial(tally.point, BURIED.key)
    if verdict.require(
        tagged("few examples"), "With one example a label, emails were tagged rightly", "examples"
    ):
        for name in list(tally.series(TAGGED.key))[1:]:
            verdict.compare(name.capitalize(), tagged(name), "with few", tagged("few examples"))
    said, unsaid = buried("just said"), buried("no rule")
    if verdict.require_lead(said, unsaid, "The rule was followed when just said", "the buried rule"):
        for name in tally.series(BURIED.key):
            if name not in (*_CONTROLS, "repeated"):
                verdict.compare(f"The rule, {name}", buried(name), "when just said", said)
        verdict.compare(
            "The rule, repeated", buried("repeated"), "when only said early", buried("said early")
        )
    return verdict


EXPERIMENT = Experiment(Dilution, design, sets=("policy", "budget"))
