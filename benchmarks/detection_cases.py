"""The labelled messages that rule detection is tuned and scored on, and the scoring."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ctxchat.rules.clauses import Clause
from ctxchat.rules.detect import DetectedRule

CASES = Path(__file__).parent / "cases"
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


def overlap(one: tuple[int, int], other: tuple[int, int]) -> int:
    return max(min(one[1], other[1]) - max(one[0], other[0]), 0)


def holds(clause: Clause, span: tuple[int, int]) -> bool:
    """Whether most of a clause is in a rule, or most of the rule in the clause."""
    return 2 * overlap(span, (clause.start, clause.end)) > min(clause.end - clause.start, span[1] - span[0])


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


def tally(case: Case, found: list[DetectedRule]) -> Counter[str]:
    """A rule is found when spans cover over half of it, and whole when they cover all but its stop."""
    counts: Counter[str] = Counter()
    if not case.rules:
        pinned = any(each.pinned for each in found)
        counts.update(
            {
                "ordinary": 1,
                "ordinary pinned": int(pinned),
                "ordinary suggested": int(bool(found) and not pinned),
            }
        )
    for span in case.spans():
        hits = [each for each in found if overlap(span, (each.start, each.end))]
        covered = sum(overlap(span, (each.start, each.end)) for each in hits)
        length = span[1] - span[0]
        counts["rules"] += 1
        if covered * 2 > length:
            counts["found"] += 1
            counts["pinned"] += any(each.pinned for each in hits)
            counts["whole"] += covered >= length - len(hits)
            counts["exact"] += (
                covered >= length - len(hits) and sum(len(each.text) for each in hits) <= length + 1
            )
            counts["category"] += hits[0].category == case.category
    return counts


def score(cases: list[Case], detect: Callable[[str], list[DetectedRule]]) -> Counter[str]:
    return sum((tally(case, detect(case.text)) for case in cases), Counter())


def report(name: str, counts: Counter[str]) -> str:
    def share(part: str, whole: str) -> str:
        return f"{counts[part] / max(counts[whole], 1):.1%}"

    return (
        f"{name}\n"
        f"  {counts['rules']} rules: found {share('found', 'rules')}, pinned {share('pinned', 'rules')};"
        f" of those found, whole {share('whole', 'found')}, exact {share('exact', 'found')},"
        f" category {share('category', 'found')}\n"
        f"  {counts['ordinary']} ordinary: pinned {share('ordinary pinned', 'ordinary')},"
        f" suggested {share('ordinary suggested', 'ordinary')}"
    )
