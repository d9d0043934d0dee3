"""The labelled messages that rule detection is trained and scored on."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

CASES = Path(__file__).parent / "cases"
LABELS = CASES / "real-typing.labels"
ENRICHED, TRAFFIC = "real-typing.jsonl", "real-typing-unlabelled.jsonl"
NEAR = 0.6  # the Jaccard index from which two texts are near copies


@dataclass(frozen=True)
class Case:
    text: str
    rules: tuple[str, ...] = ()
    category: str = ""

    def spans(self) -> list[tuple[int, int]]:
        return [(start := self.text.index(rule), start + len(rule)) for rule in self.rules]


def parse(source: str) -> list[Case]:
    """One message a line, under `## category` or `## none`. [[ ]] mark the rules, unless the line is one."""
    cases = []
    category = ""
    for line in source.splitlines():
        if line.startswith("## "):
            category = line[3:]
        elif category == "none":
            cases.append(Case(line.replace("\\n", "\n")))
        else:
            line = line.replace("\\n", "\n")
            rules = re.findall(r"\[\[(.+?)]]", line, re.DOTALL) or [line]
            cases.append(Case(line.replace("[[", "").replace("]]", ""), tuple(rules), category))
    return cases


def tuning(name: str = "*") -> list[Case]:
    return _read(f"tuning/{name}.txt")


def held_out(language: str = "??") -> list[Case]:
    return _read(f"held_out/{language}.*")


def _read(pattern: str) -> list[Case]:
    return [case for path in sorted(CASES.glob(pattern)) for case in parse(path.read_text("utf-8"))]


def from_jsonl(path: Path) -> list[Case]:
    """Lines of {"text", "rules": [...]} or {"text", "rule"}, with an optional "category"."""
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
    return [
        Case(
            row["text"], tuple(row.get("rules") or filter(None, [row.get("rule")])), row.get("category") or ""
        )
        for row in rows
    ]


def real_typing(path: Path, *, held: bool) -> list[Case]:
    """The messages of a file of real typing that are held out, or the rest. Doubtful ones are left out."""
    labels = dict(line.split(" ", 1) for line in LABELS.read_text("utf-8").splitlines())
    cases = []
    for line in path.read_text("utf-8").split("\n"):
        if not line:
            continue
        text = json.loads(line)["text"]
        key = hashlib.sha256(text.encode()).hexdigest()[:16]
        label = labels.get(key, "none")
        if (int(key, 16) % 3 == 0) == held and label != "?":
            spans = re.findall(r"(\d+)-(\d+)", label)
            cases.append(Case(text, tuple(text[int(start) : int(end)] for start, end in spans)))
    return cases


def overlap(one: tuple[int, int], other: tuple[int, int]) -> int:
    return max(min(one[1], other[1]) - max(one[0], other[0]), 0)


def digest(cases: list[Case]) -> str:
    rows = sorted((case.text, case.rules, case.category) for case in cases)
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


def near_copies(cases: list[Case], others: list[Case]) -> list[Case]:
    """The cases whose message or rule shares most of its runs of four letters with one of the others'."""

    def runs(case: Case) -> list[set[str]]:
        bare = ("".join(filter(str.isalnum, text.casefold())) for text in {case.text, *case.rules})
        return [{text[at : at + 4] for at in range(max(len(text) - 3, 1))} for text in bare]

    known = [each for case in others for each in runs(case)]
    holders = defaultdict(list)
    for index, each in enumerate(known):
        for run in each:
            holders[run].append(index)

    def is_copy(own: set[str]) -> bool:
        shared = Counter(index for run in own for index in holders.get(run, ()))
        return any(n >= NEAR * (len(own) + len(known[index]) - n) for index, n in shared.items())

    return [case for case in cases if any(map(is_copy, runs(case)))]
