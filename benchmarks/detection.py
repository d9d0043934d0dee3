"""How well and how fast rules are detected in messages that the weights were not trained on.

python -m benchmarks.detection [--samples FOLDER] [--misses]
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.detection_cases import Case, from_jsonl, held_out, report, score, tally
from ctxchat.rules.detect import detect

LONG = (200_000, 2_000_000)
TARGET_MS = 5
LANGUAGES = ("en", "de", "es", "fr", "pt", "ru", "zh", "ja")
STARTING = """
import time
import ctxchat.conversation.rule
marks = [time.process_time()]
from ctxchat.rules.detect import detect
for message in ("", "What is a monad?", "From now on, never use emoji.", "Schön. Всегда. 不要。ないで。"):
    detect(message)
    marks.append(time.process_time())
print(*((later - earlier) * 1000 for earlier, later in zip(marks, marks[1:])))
"""


def typed_turns(path: Path) -> list[Case]:
    """The user's turns in the real chats. They have no labels, so any true rule counts against the score."""
    chats = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    turns = [turn for chat in chats if chat["real"] for turn in chat["messages"]]
    return [Case(turn["content"]) for turn in turns if turn["role"] == "user"]


def milliseconds(message: str) -> float:
    start = time.process_time()
    detect(message)
    return (time.process_time() - start) * 1000


def print_misses(cases: list[Case]) -> None:
    for case in cases:
        found = detect(case.text)
        counts = tally(case, found)
        if counts["found"] < counts["rules"] or counts["ordinary pinned"]:
            print(f"    {case.text[:200]!r} gave {[each.text for each in found]}")


def print_speed(messages: list[str]) -> None:
    first = list(map(milliseconds, messages))
    times = sorted(first)
    middle, slow = statistics.median(times), times[len(times) * 99 // 100]
    over = [message for message, each in zip(messages, first, strict=True) if each > TARGET_MS]
    # A shared machine stalls now and then, whatever the message.
    again = [min(milliseconds(message) for _ in range(3)) for message in over]
    print(f"{len(times)} messages: median {middle:.2f} ms, 99th percentile {slow:.2f} ms")
    print(
        f"{len(over)} over {TARGET_MS} ms; tried again, {sum(each > TARGET_MS for each in again)} are,"
        f" the slowest at {max(again, default=0):.1f} ms"
    )
    shapes = {"chat": " ".join(messages), "rules": "Never use emoji. ", "one word": "a", "marks": "\"'`<a>("}
    for name, piece in shapes.items():
        for size in LONG:
            message = (piece * (size // len(piece) + 1))[:size]
            print(f"{size:,} characters of {name}: {min(milliseconds(message) for _ in range(3)):.1f} ms")


def print_start() -> None:
    runs = [subprocess.check_output([sys.executable, "-c", STARTING]).split() for _ in range(5)]
    steps = ("import", "loading English", "loading the network", "loading the other seven languages")
    for step, times in zip(steps, zip(*runs, strict=True), strict=True):
        print(f"{step}: {statistics.median(map(float, times)):.0f} ms")


def print_languages() -> None:
    for language in LANGUAGES:
        counts = score(held_out(language), detect)
        print(
            f"  {language}: found {counts['found']} of {counts['rules']} rules,"
            f" pinned {counts['ordinary pinned']} of {counts['ordinary']} ordinary"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=Path, help="a folder with rules.jsonl and filler.jsonl")
    parser.add_argument("--misses", action="store_true", help="show them; the set is then no longer unseen")
    options = parser.parse_args()
    print_start()
    sets = {"held out": held_out()}
    if options.samples:
        sets["rules.jsonl"] = from_jsonl(options.samples / "rules.jsonl")
        sets["filler.jsonl"] = typed_turns(options.samples / "filler.jsonl")
    for name, cases in sets.items():
        print(report(name, score(cases, detect)))
        if name == "held out":
            print_languages()
        if options.misses:
            print_misses(cases)
    print_speed([case.text for cases in sets.values() for case in cases])


if __name__ == "__main__":
    main()
