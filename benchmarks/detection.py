"""How well rules are detected, and how fast.

python -m benchmarks.detection [--samples FOLDER] [--held-out] [--misses]

FOLDER holds the outside files that benchmarks/cases/README.md describes. Real typing is scored on the part
that the network was trained on, unless --held-out is given.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.detection_cases import (
    CASES,
    ENRICHED,
    TRAFFIC,
    Case,
    from_jsonl,
    held_out,
    overlap,
    real_typing,
)
from ctxchat.conversation.rule import Rule
from ctxchat.lab.intervals import wilson
from ctxchat.rules.conflicts import changes_of_mind, contradicted
from ctxchat.rules.detect import DetectedRule, detect

RATES = (
    ("pins that are rules", "right pinned", "all pinned"),
    ("suggestions that are rules", "right suggested", "all suggested"),
    ("messages with a rule that get a pin on it", "ruled pinned", "ruled"),
    ("… a pin or a suggestion", "ruled shown", "ruled"),
    ("… all their rules wholly kept", "ruled kept", "ruled"),
    ("… and ranked at 0.1 or more", "ruled ranked", "ruled"),
    ("messages with a wrong pin", "wrong pinned", "messages"),
    ("messages with a wrong pin or suggestion", "wrong shown", "messages"),
    ("characters kept", "characters kept", "characters"),
    ("… at 0.1 or more", "characters ranked", "characters"),
)
# The register beside which each change of mind is read.
OTHER_RULES = ("Cite your sources.", "Never use emoji.", "Never push to main.", "I live in Leeds.")
COMMON_RULES = (
    *OTHER_RULES,
    *(
        "Keep it short.",
        "Always answer in French.",
        "No bullet points.",
        "I'm vegetarian.",
        "Never apologise.",
    ),
    *("Ask before deleting files.", "Don't add comments to the code.", "Always show your working."),
)


def covers(spans: Iterable[DetectedRule], case: Case) -> bool:
    """Whether every letter of every rule is in a span, but for a joining word such as "and"."""
    left = list(case.text)
    for span in spans:
        left[span.start : span.end] = " " * len(span.text)
    missing = "".join(letter for start, end in case.spans() for letter in left[start:end] if letter.isalpha())
    return missing.lower() in ("", "and", "also", "but")


def is_right(span: DetectedRule, case: Case) -> bool:
    """Whether at least half of a span is labelled as a rule."""
    return 2 * sum(overlap(rule, (span.start, span.end)) for rule in case.spans()) >= len(span.text)


def tally(case: Case, found: list[DetectedRule]) -> Counter[str]:
    shown = [span for span in found if span.tier != "carried"]
    ranked = [span for span in found if span.score >= 0.1]
    right = [span.tier for span in shown if is_right(span, case)]
    wrong = [span.tier for span in shown if not is_right(span, case)]
    counts = Counter(f"all {span.tier}" for span in shown) + Counter(f"right {tier}" for tier in right)
    counts.update({"messages": 1, "wrong shown": int(bool(wrong)), "wrong pinned": int("pinned" in wrong)})
    counts["characters"] = len(case.text)
    counts["characters kept"] = sum(len(span.text) for span in found)
    counts["characters ranked"] = sum(len(span.text) for span in ranked)
    if case.rules:
        counts.update({"ruled": 1, "ruled pinned": int("pinned" in right), "ruled shown": int(bool(right))})
        counts.update({"ruled kept": int(covers(found, case)), "ruled ranked": int(covers(ranked, case))})
    return counts


def score(cases: Iterable[Case]) -> Counter[str]:
    return sum((tally(case, detect(case.text)) for case in cases), Counter())


def rate(part: int, whole: int) -> str:
    low, high = wilson(part / whole, whole)
    return f"{part:,} of {whole:,}, {part / whole:.1%} ({low:.1%} to {high:.1%})"


def report(name: str, counts: Counter[str]) -> None:
    print(name)
    for label, part, whole in RATES:
        if counts[whole]:
            print(f"  {label}: {rate(counts[part], counts[whole])}")


def change(message: str, texts: Iterable[str]) -> dict[int, str]:
    """What a message does to each rule that it touches, by the rule's place."""
    rules = [Rule(at, text) for at, text in enumerate(texts)]
    changes = changes_of_mind(message, detect(message), rules)
    stated = (span.text for span in changes.detected if span.tier != "carried")
    return (
        {rule.id: "contradicted" for text in stated for rule in contradicted(text, rules)}
        | {rule.id: "unclear" for rule in changes.unclear}
        | {rule.id: "retracted" for rule in changes.retracted}
    )


def report_changes(misses: bool) -> None:
    print("Changes of mind")
    for block in (CASES / "changes.txt").read_text("utf-8").split("## ")[1:]:
        expected, *lines = block.splitlines()
        outcomes: Counter[str] = Counter()
        for rule, message in (line.split(" | ") for line in lines):
            touched = change(message, (rule, *OTHER_RULES))
            outcome = "another rule" if touched.keys() - {0} else touched.get(0, "none")
            outcomes[outcome] += 1
            if misses and outcome != expected:
                print(f"    {outcome}: {rule} | {message}")
        print(f"  {expected}: {rate(outcomes[expected], len(lines))}; {dict(outcomes)}")


def report_speed() -> None:
    text = " ".join(case.text for case in held_out("en") if "\n" not in case.text and ":" not in case.text)
    for size in (100, 4_000, 40_000, 1_000_000, 10_000_000):
        started = time.process_time()
        detect((text * (size // len(text) + 1))[:size])
        print(f"{size:,} characters: {(time.process_time() - started) * 1000:,.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=Path)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--misses", action="store_true", help="list the changes of mind that go wrong")
    options = parser.parse_args()
    if options.samples:
        real = {
            name: real_typing(options.samples / name, held=options.held_out) for name in (ENRICHED, TRAFFIC)
        }
        counts = {name: score(cases) for name, cases in real.items()}
        for name, each in (*counts.items(), ("Both files", sum(counts.values(), Counter()))):
            report(name, each)
        touched = [set(change(case.text, COMMON_RULES).values()) for case in real[TRAFFIC]]
        for outcome in ("retracted", "unclear", "contradicted"):
            count = sum(outcome in each for each in touched)
            print(f"  traffic that leaves a common rule {outcome}: {rate(count, len(touched))}")
        report("rules.jsonl", score(from_jsonl(options.samples / "rules.jsonl")))
    report("Model-written, English", score(held_out("en")))
    report("Model-written, other languages", score(set(held_out()) - set(held_out("en"))))
    report_changes(options.misses)
    report_speed()


if __name__ == "__main__":
    main()
