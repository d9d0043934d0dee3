"""Train the rule detector's network on benchmarks/cases/tuning and on the tuning part of the real typing.

python -m scripts.train_detector FOLDER     needs the `train` extra; writes ctxchat/rules/network.npz

FOLDER holds the two files of real typing that benchmarks/cases/README.md describes.
"""

import random
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.detection_cases import ENRICHED, TRAFFIC, Case, digest, overlap, real_typing, tuning
from ctxchat.rules.network import CATEGORIES, NETWORK, Network, context, sentence_pieces
from ctxchat.rules.own_words import Sentence, own_sentences
from ctxchat.rules.phrasing import COMMISSIONS, fold, says_it_lasts
from ctxchat.rules.sentences import sentences
from ctxchat.rules.vectors import WIDTH, vectors

NARROW, WIDE = 64, 96
EPOCHS, BATCH = 28, 96
RATE, DECAY = 3e-3, 0.1
NOISE, DROPOUT, LOST_WORDS = 0.7, 0.15, 0.06  # These keep it from learning the cases by heart.
# What each epoch draws, as a multiple of the cases that it comes from. With less real typing than this,
# the network takes any long or odd sentence for a rule.
WRITTEN, JOINED, REAL, REAL_RULES, SPLICED = 0.8, 0.35, 2, 6, 4
NEARBY = 200  # Cases this near each other are mostly in one language.
UNJUDGED = -1


@dataclass(frozen=True)
class Example:
    pieces: np.ndarray  # for each: its sentence, its row, and whether it is inside a rule
    labels: np.ndarray  # for each sentence: whether it holds a rule, and its category
    context: np.ndarray


def ended(text: str) -> str:
    return text if text[-1] in ".?!？。" else f"{text}."


def joined(cases: list[Case]) -> list[Case]:
    """Cases of one sentence put together into longer messages, as people type them."""
    chooser = random.Random(0)
    single = [case for case in cases if len(sentences(case.text)) == 1 and ":" not in case.text]
    plain = [ended(case.text) for case in single if not case.rules]
    tasks = [text for text in plain if COMMISSIONS.opens(fold(text)) and text[-1] == "."]
    orders = [text for text in plain if text.isascii() and text[-1] == "." and text[0].isupper()]
    questions = [text for text in plain if text[-1] == "?"]
    english_questions = [text for text in questions if text.isascii()]
    made = []
    for at, case in enumerate(single):
        text, folded = ended(case.text), fold(case.text)
        if not case.rules:
            made.append(Case(" ".join([*chooser.sample(plain, chooser.randint(1, 3)), case.text])))
            continue
        other = chooser.choice(single[max(at - NEARBY, 0) : at + NEARBY])
        if other.rules and other.text not in text:
            made.append(Case(f"{text} {other.text}", case.rules + other.rules))
        lasting = says_it_lasts(folded)
        if lasting or case.category != "output":
            around = [
                *chooser.sample(plain, chooser.randint(1, 3)),
                text,
                *chooser.sample(plain, chooser.randint(0, 2)),
            ]
            made.append(Case(" ".join(around), case.rules, case.category))
        else:
            # After a task or a question, a bare "no commas" or "use a table" is about that one reply.
            made.append(Case(f"{chooser.choice(tasks if at % 3 else questions)} {case.text}"))
        if lasting and case.rules == (case.text,) and text.isascii():
            rule, task = text[0].lower() + text[1:], chooser.choice(orders)
            if at % 2:
                task = f"{chooser.choice(orders)[:-1]} and {task[0].lower()}{task[1:]}"
            joint = chooser.choice((", and ", ", but ", " and ", ", ", "; ", " - "))
            made.append(Case(task[:-1] + joint + rule, (rule,), case.category))
            made.append(Case(text[:-1] + joint + task[0].lower() + task[1:], (text[:-1],), case.category))
        if case.rules == (case.text,) and re.match(r"(?i)(i|im|my|we)\b[^,]*$", text) and text.isascii():
            task = chooser.choice(orders if at % 2 else english_questions)
            made.append(Case(f"{text[:-1]}, {task[0].lower()}{task[1:]}", (text[:-1],), case.category))
    return made


def spliced(cases: list[Case], count: int) -> list[Case]:
    """Messages with no rule, made from the halves of real sentences that have none."""
    chooser = random.Random(0)
    plain = [
        case.text[each.start : each.end]
        for case in cases
        if not case.rules
        for each in own_sentences(case.text)
    ]

    def sentence() -> str:
        one, other = (re.findall(r"\S{1,12}\s*", text) for text in chooser.sample(plain, 2))
        return "".join([*one[: chooser.randint(1, len(one))], " ", *other[chooser.randrange(len(other)) :]])

    return [
        Case(" ".join(ended(sentence()) for _ in range(chooser.choice((1, 1, 1, 2, 4)))))
        for _ in range(count)
    ]


def holds(sentence: Sentence, span: tuple[int, int]) -> bool:
    """Whether most of a sentence is in a rule, or most of the rule in the sentence."""
    return 2 * overlap(span, (sentence.start, sentence.end)) > min(len(sentence.text), span[1] - span[0])


def example(case: Case, parts: list[Sentence]) -> Example:
    spans, rows, labels = case.spans(), [], []
    for at, sentence in enumerate(parts):
        own = {span for span in spans if holds(sentence, span)}
        for row, offset in sentence_pieces(sentence):
            inside = any(start <= sentence.start + offset < end for start, end in own) if own else UNJUDGED
            rows.append([at, row, inside])
        labels.append([bool(own), CATEGORIES.index(case.category) if own and case.category else UNJUDGED])
    return Example(np.array(rows), np.array(labels), np.array(context(parts)))


def examples(cases: list[Case]) -> list[Example]:
    return [example(case, parts) for case in cases if (parts := own_sentences(case.text))]


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.first = nn.Linear(WIDTH, NARROW), nn.Linear(3 * NARROW, WIDE)
        self.second, self.third = nn.Linear(3 * WIDE, WIDE), nn.Linear(3 * WIDE, WIDE)
        self.whole, self.summary = nn.Linear(WIDE, WIDE), nn.Linear(2 * WIDE, WIDE)
        self.context, self.verdict = nn.Linear(6 * WIDE, WIDE), nn.Linear(WIDE, 1 + len(CATEGORIES))
        self.inside = nn.Linear(WIDE, 1)
        self.noise = torch.randn(30_000, WIDTH) * NOISE  # Drawing these anew for each batch is slow.
        self.kept = (torch.rand(30_000, 6 * WIDE) > DROPOUT) / (1 - DROPOUT)

    def forward(self, batch: list[Example]) -> tuple[Tensor, Tensor]:
        """The verdicts on each sentence, and on each piece."""
        firsts = np.cumsum([0, *(len(each.labels) for each in batch)])[:-1]
        rows = np.concatenate([each.pieces for each in batch])
        owner = torch.tensor(rows[:, 0] + np.repeat(firsts, [len(each.pieces) for each in batch]))
        words = torch.tensor(vectors(rows[:, 1]))
        if self.training:
            words = (words + some(self.noise, words)) * (torch.rand(len(rows), 1) > LOST_WORDS)
        states = self.first(window(self.drop(self.words(words)), owner, 1)).relu()
        states = states + self.second(window(self.drop(states), owner, 1)).relu()
        whole = self.whole(pool(states, owner, "amax"))
        states = states + (self.third(window(self.drop(states), owner, 2)) + whole[owner]).relu()
        mean = pool(states, owner, "sum") / owner.bincount()[:, None]
        summaries = self.summary(self.drop(torch.cat([pool(states, owner, "amax"), mean], 1))).relu()
        around = np.concatenate(
            [
                np.where(each.context < 0, -1, each.context + first)
                for first, each in zip(firsts, batch, strict=True)
            ]
        )
        beside = functional.pad(summaries, (0, 0, 0, 1))[torch.tensor(around)].flatten(1)
        return self.verdict(self.context(self.drop(beside)).relu()), self.inside(states)[:, 0]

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


def loss(model: Model, batch: list[Example]) -> Tensor:
    def missed(odds: Tensor, truth: Tensor) -> Tensor:
        each = functional.binary_cross_entropy_with_logits(odds, truth * 0.998 + 0.001, reduction="none")
        return (each * (truth != UNJUDGED)).mean()

    verdicts, inside = model(batch)
    labels = torch.tensor(np.concatenate([each.labels for each in batch]))
    marked = torch.tensor(np.concatenate([each.pieces[:, 2] for each in batch]))
    category = functional.cross_entropy(
        verdicts[:, 1:], labels[:, 1], ignore_index=UNJUDGED, reduction="none"
    )
    others = category.mean() + 2 * missed(inside, marked)
    return missed(verdicts[:, 0], labels[:, 0]) + others / 2


def fit(sources: list[tuple[list[Example], int]]) -> Model:
    """Each source is some examples, and how many of them to draw in an epoch."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random.seed(0)
    model = Model()
    starts = range(0, sum(count for _, count in sources), BATCH)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, EPOCHS * len(starts), pct_start=0.1, anneal_strategy="linear"
    )
    for _ in range(EPOCHS):
        drawn = [each for source, count in sources for each in random.choices(source, k=count)]
        random.shuffle(drawn)
        for start in starts:
            optimiser.zero_grad()
            loss(model, drawn[start : start + BATCH]).backward()
            optimiser.step()
            schedule.step()
    return model.eval()


def train(written: list[Case], real: list[Case], path: Path) -> None:
    ruled = [case for case in real if case.rules]
    model = fit(
        [
            (examples(written), int(len(written) * WRITTEN)),
            (examples(joined(written)), int(len(written) * JOINED)),
            (examples(real), len(real) * REAL),
            (examples(ruled), len(ruled) * REAL_RULES),
            (examples(spliced(real, 40_000)), len(real) * SPLICED),
        ]
    )
    weights = {name: values.half().numpy().T for name, values in model.state_dict().items()}
    np.savez(path, **weights, cases=np.array(digest(written)))
    # The layers in ctxchat must give what the layers here do.
    network, sample = Network(path), written[::200]
    read = [
        each.score for case in sample if (parts := own_sentences(case.text)) for each in network.read(parts)
    ]
    np.testing.assert_allclose(read, model(examples(sample))[0][:, 0].sigmoid().detach(), atol=0.01)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    typed = [case for name in (ENRICHED, TRAFFIC) for case in real_typing(folder / name, held=False)]
    train(tuning(), typed, NETWORK)
