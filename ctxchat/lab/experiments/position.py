"""Position: facts are hidden in a long text, and one question asks for them."""

from dataclasses import dataclass
from functools import partial

from ctxchat.conversation.rule import Check, Rule
from ctxchat.lab import filler
from ctxchat.lab.bench import Bench
from ctxchat.lab.experiment import Design, Experiment, Ground, Items, Load, Trial, known, left_out, size
from ctxchat.lab.scores import Cell, Chart, DataPoint, Tally
from ctxchat.lab.verdict import Verdict

BY_LENGTH = Chart("length", "Right answers", "tokens of text around the facts")
BY_DEPTH = Chart("depth", "Right answers in the longest text", "the fact's depth in per cent")
_NAMES = 4  # the one asked for, and three decoys
_PARAGRAPH = 6  # sentences


@dataclass(frozen=True, kw_only=True)
class Needle:
    """{name}, {name2} to {name4} and {number}, {number2} and {number3} are drawn anew for each trial."""

    task: str
    facts: tuple[str, ...]  # together, at the depth under test
    earlier: tuple[str, ...] = ()  # spread over the text before them
    elsewhere: tuple[str, ...] = ()  # spread over all of it
    question: str
    right: tuple[str, ...]  # the reply needs all of these
    wrong: tuple[str, ...] = ()  # and none of these


@dataclass(frozen=True, kw_only=True)
class Position(Items):
    lengths: tuple[int, ...]
    depths: tuple[int, ...]
    conditions: tuple[str, ...] = ()  # the tasks to run; none is all
    names: tuple[str, ...]
    needles: tuple[Needle, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        known(self.conditions, dict.fromkeys(needle.task for needle in self.needles))
        if max(self.depths) > 100 or len(set(self.names)) < _NAMES or not max(self.lengths):
            raise ValueError(f"depths go up to 100, lengths needs one above 0, and names needs {_NAMES}")


def design(items: Position, ground: Ground) -> Design:
    lengths, trials = ground.fitting([length for length in items.lengths if length]), []
    tasks = items.conditions or tuple(dict.fromkeys(needle.task for needle in items.needles))
    # Each length has one text, and the deepest facts go first, so that the cache holds its start.
    for length in (0, *lengths):
        text = filler.passage(ground.random("text"), length)
        for depth in sorted(set(items.depths), reverse=True):
            for task in tasks:
                needles = [needle for needle in items.needles if needle.task == task]
                for number in range(items.trials):
                    # With no text there is no depth, so there these are further draws of the control.
                    random = ground.random(task, number, depth)
                    names = random.sample(sorted(set(items.names)), _NAMES)
                    draws = {
                        "name": names,
                        "number": [str(each) for each in random.sample(range(1000, 9999), 3)],
                    }
                    slots = {
                        f"{slot}{index if index > 1 else ''}": word
                        for slot, words in draws.items()
                        for index, word in enumerate(words, 1)
                    }
                    cells = [Cell(BY_LENGTH.key, task, length)]
                    cells += [Cell(BY_DEPTH.key, task, depth)] * (length == lengths[-1])
                    needle = needles[number % len(needles)]
                    tokens = length + size(needle.question, *needle.facts, *needle.earlier, *needle.elsewhere)
                    load = Load(1, tokens, min(20, items.reply), length * depth // 300)
                    label = f"{task}, {length:,} tokens, depth {depth}%, trial {number + 1}"
                    trials.append(Trial(label, cells, load, partial(_run, needle, slots, text, depth, cells)))
    about = (
        "One message holds the text and then the question. At length 0, the control, it holds only the facts."
    )
    published = ["NoLiMa: with no shared words, 11 of 13 models lose half their score by 32k tokens."]
    notes = left_out(filter(None, items.lengths), lengths)
    return Design(about, (BY_LENGTH, BY_DEPTH), trials, _conclude, published, notes)


def _hidden(needle: Needle, text: list[str], depth: int) -> list[str]:
    def spread(facts: tuple[str, ...], end: float) -> list[tuple[float, str]]:
        return [(end * (index + 0.5) / len(facts), fact) for index, fact in enumerate(facts)]

    placed = [*spread(needle.earlier, depth / 100), *((depth / 100, fact) for fact in needle.facts)]
    placed += spread(needle.elsewhere, 1.0)
    placed += [((index + 0.5) / len(text), sentence) for index, sentence in enumerate(text)]
    return [sentence for _, sentence in sorted(placed, key=lambda pair: pair[0])]


async def _run(
    needle: Needle, slots: dict[str, str], text: list[str], depth: int, cells: list[Cell], bench: Bench
) -> None:
    sentences = _hidden(needle, text, depth)
    paragraphs = [" ".join(sentences[at : at + _PARAGRAPH]) for at in range(0, len(sentences), _PARAGRAPH)]
    bench.start()
    await bench.ask(filler.filled("\n\n".join((*paragraphs, needle.question)), slots))
    checks = tuple(
        Check(kind, filler.filled(word, slots))
        for kind, words in (("require", needle.right), ("forbid", needle.wrong))
        for word in words
    )
    await bench.check(Rule(0, needle.question, checks=checks), *cells)


def _conclude(tally: Tally) -> Verdict:
    verdict = Verdict()
    for task, points in tally.series(BY_LENGTH.key).items():
        if not verdict.require(points[0], f"With no text around the facts, {task}", "that task"):
            continue
        longest = max(map(int, points))
        verdict.compare(f"{task.capitalize()}, {longest:,} tokens", points[longest], "with none", points[0])
        ends, middle = DataPoint(BY_DEPTH), DataPoint(BY_DEPTH)
        for depth, point in tally.series(BY_DEPTH.key)[task].items():
            (middle if 20 < int(depth) < 80 else ends).values.extend(point.values)
        verdict.compare(f"{task.capitalize()}, in the middle", middle, "at the ends", ends)
    return verdict


EXPERIMENT = Experiment(Position, design, sets=("policy", "budget"))
