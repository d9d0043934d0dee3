"""Train the rule detector's network on benchmarks/cases/tuning.

python -m scripts.train_network     needs the `train` extra; writes ctxchat/rules/network.npz
"""

import multiprocessing
import random
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.detection_cases import Case, digest, holds, overlap, tuning
from ctxchat.rules.clauses import Clause, clauses
from ctxchat.rules.network import CATEGORIES, NETWORK, Network, cue_rows, neighbours
from ctxchat.rules.pieces import pieces
from ctxchat.rules.vectors import WIDTH, vectors
from scripts.train_detector import combined, ended

MEMBERS = 2
NARROW, WIDE = 64, 96
EPOCHS, BATCH = 24, 64
RATE, DECAY = 3e-3, 0.1
# Noise on the vectors and lost words and cues keep it from learning the cases by heart.
NOISE, DROPOUT, LOST_WORDS, LOST_CUES = 0.7, 0.15, 0.08, 0.35
COMBINED = 0.3  # made-up longer messages for each case, drawn anew in each epoch
NEARBY = 200  # cases this near each other are mostly in one language
UNJUDGED = -1


@dataclass(frozen=True)
class Example:
    pieces: np.ndarray  # for each: its clause, its row, whether it is inside a rule, its cues
    clauses: np.ndarray  # for each: whether it holds a rule, whether it continues one, the category


def paired(cases: list[Case]) -> list[Case]:
    """Two rules side by side, which few cases have. Without these the network takes them for one."""
    chooser = random.Random(0)
    rules = [case for case in cases if case.rules == (case.text,) and len(clauses(case.text)) == 1]
    made = []
    for at, one in enumerate(rules):
        other = chooser.choice(rules[max(at - NEARBY, 0) : at + NEARBY])
        if other.text not in (first := ended(one.text)):
            made.append(
                Case(f"{first} {other.text}", (first, other.text), f"{one.category} {other.category}")
            )
    return made


def example(case: Case, parts: list[Clause], cues: dict[str, int]) -> Example:
    spans, rows, labels = case.spans(), [], []
    categories = dict(zip(spans, cycle(case.category.split())))  # a pair names one for each rule
    for at, clause in enumerate(parts):
        own = [span for span in spans if holds(clause, span)]
        for piece in pieces(clause.terms, vectors().rows):
            term = clause.terms[piece.term]
            inside = any(overlap(span, (term.start, term.end)) for span in spans) if own else UNJUDGED
            rows.append([at, piece.row, inside, *cue_rows(term, cues)])
        before = [span for span in spans if at and holds(parts[at - 1], span)]
        continues = bool({*own} & {*before}) if at and (own or before) else UNJUDGED
        labels.append([bool(own), continues, CATEGORIES.index(categories[own[0]]) if own else UNJUDGED])
    return Example(np.array(rows), np.array(labels))


class Member(nn.Module):
    def __init__(self, cues: int) -> None:
        super().__init__()
        self.words, self.cues = nn.Linear(WIDTH, NARROW), nn.Embedding(cues + 1, NARROW, padding_idx=0)
        self.cues.weight.data *= 0.2
        self.first = nn.Linear(3 * NARROW, WIDE)
        self.second, self.third = nn.Linear(3 * WIDE, WIDE), nn.Linear(3 * WIDE, WIDE)
        self.whole, self.summary = nn.Linear(WIDE, WIDE), nn.Linear(2 * WIDE, WIDE)
        self.context, self.verdict = nn.Linear(4 * WIDE, WIDE), nn.Linear(WIDE, 2 + len(CATEGORIES))
        self.inside = nn.Linear(WIDE, 1)
        self.noise = torch.randn(20_000, WIDTH) * NOISE  # drawing it anew for each batch is slow
        self.kept = (torch.rand(20_000, 4 * WIDE) > DROPOUT) / (1 - DROPOUT)

    def forward(self, batch: list[Example]) -> tuple[Tensor, Tensor]:
        """The verdicts on each clause, and on each piece."""
        firsts = np.cumsum([0, *(len(each.clauses) for each in batch)])
        rows = np.concatenate([each.pieces for each in batch])
        owner = torch.tensor(rows[:, 0] + np.repeat(firsts[:-1], [len(each.pieces) for each in batch]))
        lengths = owner.bincount()
        words, cues = torch.tensor(vectors().of(rows[:, 1])), self.cues(torch.tensor(rows[:, 3:])).sum(1)
        if self.training:
            words = (words + some(self.noise, words)) * (torch.rand(len(rows), 1) > LOST_WORDS)
            cues = cues * (torch.rand(len(rows), 1) > LOST_CUES)
        states = self.first(window(self.drop(self.words(words) + cues), owner, 1)).relu()
        states = states + self.second(window(self.drop(states), owner, 1)).relu()
        whole = self.whole(pool(states, owner, "amax"))
        states = states + (self.third(window(self.drop(states), owner, 2)) + whole[owner]).relu()
        pooled = torch.cat([pool(states, owner, "amax"), pool(states, owner, "sum") / lengths[:, None]], 1)
        summaries = functional.pad(self.summary(self.drop(pooled)).relu(), (0, 0, 0, 1))
        around = [
            [other if other < 0 else first + other for other in neighbours(at, len(each.clauses))]
            for first, each in zip(firsts[:-1].tolist(), batch, strict=True)
            for at in range(len(each.clauses))
        ]
        hidden = self.context(self.drop(summaries[torch.tensor(around)].flatten(1))).relu()
        return self.verdict(hidden), self.inside(states)[:, 0]

    def drop(self, values: Tensor) -> Tensor:
        return values * some(self.kept, values) if self.training else values


def some(drawn: Tensor, like: Tensor) -> Tensor:
    start = random.randrange(len(drawn) - len(like))
    return drawn[start : start + len(like), : like.shape[1]]


def window(states: Tensor, owner: Tensor, reach: int) -> Tensor:
    same = (owner[reach:] == owner[:-reach])[:, None]
    before = functional.pad(states[:-reach] * same, (0, 0, reach, 0))
    return torch.cat([before, states, functional.pad(states[reach:] * same, (0, 0, 0, reach))], 1)


def pool(states: Tensor, owner: Tensor, how: str) -> Tensor:
    empty = torch.zeros(int(owner[-1]) + 1, states.shape[1])
    return empty.scatter_reduce(0, owner[:, None].expand_as(states), states, how)


def loss(member: Member, batch: list[Example]) -> Tensor:
    def missed(odds: Tensor, truth: Tensor) -> Tensor:
        each = functional.binary_cross_entropy_with_logits(odds, truth * 0.998 + 0.001, reduction="none")
        return (each * (truth != UNJUDGED)).mean()

    verdicts, inside = member(batch)
    labels = torch.tensor(np.concatenate([each.clauses for each in batch]))
    marked = torch.tensor(np.concatenate([each.pieces[:, 2] for each in batch]))
    category = functional.cross_entropy(
        verdicts[:, 2:], labels[:, 2], ignore_index=UNJUDGED, reduction="none"
    )
    others = missed(verdicts[:, 1], labels[:, 1]) + category.mean() + 2 * missed(inside, marked)
    return missed(verdicts[:, 0], labels[:, 0]) + others / 2


def fit(written: list[Example], made: list[Example], cues: int, seed: int) -> dict[str, np.ndarray]:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    random.seed(seed)
    member, extra = Member(cues), int(len(written) * COMBINED)
    starts = range(0, len(written) + extra, BATCH)
    optimiser = torch.optim.AdamW(member.parameters(), weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, EPOCHS * len(starts), pct_start=0.1, anneal_strategy="linear"
    )
    for _ in range(EPOCHS):
        examples = written + random.sample(made, extra)
        random.shuffle(examples)
        for start in starts:
            optimiser.zero_grad()
            loss(member, examples[start : start + BATCH]).backward()
            optimiser.step()
            schedule.step()
    return {name: weights.half().numpy() for name, weights in member.state_dict().items()}


def train(cases: list[Case], path: Path) -> None:
    written, made = (
        [(case, parts) for case in group if (parts := clauses(case.text))]
        for group in (cases, combined(cases) + paired(cases))
    )
    names = sorted(
        {cue for _, parts in written for part in parts for term in part.terms for cue in term.cues}
    )
    cues = {name: row for row, name in enumerate(names, 1)}
    examples = [[example(case, parts, cues) for case, parts in group] for group in (written, made)]
    with multiprocessing.get_context("spawn").Pool() as workers:
        members = workers.map(partial(fit, *examples, len(cues)), range(MEMBERS))
    stacked = {
        name: np.stack([each[name] if name == "cues.weight" else each[name].T for each in members])
        for name in members[0]
    }
    np.savez(path, **stacked, **{"cue names": np.array(names), "cases": np.array(digest(cases))})
    check(Network(path), members, [parts for _, parts in written[::200]], examples[0][::200])


@torch.no_grad()
def check(
    network: Network,
    members: list[dict[str, np.ndarray]],
    sample: list[list[Clause]],
    examples: list[Example],
) -> None:
    """Make sure that the layers in ctxchat give what the layers here do."""
    expected = []
    for weights in members:
        member = Member(len(weights["cues.weight"]) - 1).eval()
        member.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
        expected.append(member(examples)[0][:, 0].numpy())
    read = [network.read([clause.terms for clause in parts], range(len(parts))) for parts in sample]
    np.testing.assert_allclose([each.rule for row in read for each in row], np.mean(expected, 0), atol=1e-3)


if __name__ == "__main__":
    train(tuning(), NETWORK)
