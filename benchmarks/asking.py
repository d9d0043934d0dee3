"""How often `why` finds the sentence that a question in other words means, and a summary's rewording.

python -m benchmarks.asking FOLDER [--held-out] [--misses]

Each chat has six of the rules in benchmarks/cases/questions.txt, among 24 real messages from FOLDER. The
questions on six other rules are asked too, and should find nothing. The chats have no register.
"""

import argparse
import json
import random
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.detection import rate
from benchmarks.detection_cases import CASES, TRAFFIC
from ctxchat.chat.why.diagnosis import diagnose
from ctxchat.context.assemble import head_blocks
from ctxchat.context.presence import find
from ctxchat.conversation.cut import Head, Summary
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Message
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.store.sessions import Store

CHATS, RULES = 20, 6


def cases(held_out: bool) -> list[list[str]]:
    """Each is a rule, two questions about it, and a rewording."""
    block = (CASES / "questions.txt").read_text("utf-8").split("## ")[1 + held_out]
    return [line.split(" | ") for line in block.splitlines()[1:]]


def measure(rows: list[list[str]], others: list[str], misses: bool) -> Counter[str]:
    chance, counts = random.Random(0), Counter[str]()
    with closing(Store(None)) as store:
        for _ in range(CHATS):
            drawn = chance.sample(rows, 2 * RULES)
            said, log = drawn[:RULES], store.create()
            texts = [*(row[0] for row in said), *chance.sample(others, 24)]
            for number, text in enumerate(chance.sample(texts, len(texts)), 1):
                log.append(MessageAdded(Message(number, "user", text)))
            summary = Summary(" ".join(row[3] for row in said), 1, 2)
            summarised = WorkingSet(tuple(head_blocks(Head(summaries=(summary,)))))
            for row in drawn:
                kind = "said" if row in said else "unsaid"
                counts[f"{kind} rules"] += 1
                counts[f"{kind} reworded"] += find(row[0], summarised).verdict != "absent"
                for question in row[1:3]:
                    found = diagnose(log, question)
                    traced = found.said[0].sentence if found.said else ""
                    outcome = "none" if not traced else "right" if traced in row[0] else "wrong"
                    if found.match == "exact" and outcome == "wrong":
                        continue  # A real message happens to have these very words.
                    counts.update((kind, f"{kind} {outcome}"))
                    if misses and outcome != ("right" if row in said else "none"):
                        print(f"  {kind}: {question} → {traced[:80]}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    lines = (options.samples / TRAFFIC).read_text("utf-8").strip().split("\n")
    counts = measure(cases(options.held_out), [json.loads(line)["text"] for line in lines], options.misses)
    for label, part, whole in (
        ("the sentence meant is traced", "said right", "said"),
        ("another is traced in its place", "said wrong", "said"),
        ("one is traced though the rule was never said", "unsaid wrong", "unsaid"),
        ("a rewording is recognised", "said reworded", "said rules"),
        ("a lost rule is taken for reworded", "unsaid reworded", "unsaid rules"),
    ):
        print(f"{label}: {rate(counts[part], counts[whole])}")


if __name__ == "__main__":
    main()
