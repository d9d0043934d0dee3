"""Importing exports of 200 MB and of a tenth of that, beside parsing the same file whole with `json`.

Run it from the project's root: python -m benchmarks.importing [--megabytes N] [SHAPE…]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.retrieval import Language

MEMORY_MB = 400
GROWTH = 15  # ten times the file may take this many times as long
Record = dict[str, Any]

# Each runs in a process of its own, which then prints its processor seconds and its peak memory.
IMPORT = """
from pathlib import Path
from ctxchat.import_export.importing import import_file
from ctxchat.store.sessions import Store
import time
told = [time.process_time(), 0.0]
def progress(share):
    now = time.process_time()
    told[:] = now, max(told[1], now - told[0])
assert not import_file(Store(Path(sys.argv[1] + ".db")), Path(sys.argv[1]), progress).skipped
print(told[1])
"""
PARSE = """
import json
with open(sys.argv[1], encoding="utf-8") as file:
    whole = list(map(json.loads, file)) if sys.argv[1].endswith("l") else json.load(file)
print(0)
"""
FIGURES = """
usage = resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


def chatgpt(language: Language) -> Iterator[Record]:
    """An account's export: many chats of 20 turns."""
    for chat in count():
        mapping = {}
        for node in range(40):
            role, words = ("assistant", 350) if node % 2 else ("user", 30)
            content = {"content_type": "text", "parts": [language.say(words) + "."]}
            message = {"author": {"role": role}, "content": content, "recipient": "all"}
            mapping[str(node)] = {"message": message, "parent": str(node - 1)}
        yield {"id": str(chat), "title": language.say(4), "mapping": mapping, "current_node": "39"}


def claude_code(language: Language, turns_a_compaction: int = 20) -> Iterator[Record]:
    """One session, mostly of tool results, that is compacted as it goes."""
    ids = count(1)

    def line(kind: str, content: Any, **more: Any) -> Record:
        id = next(ids)
        links = {"uuid": str(id), "parentUuid": str(id - 1)}
        return {"type": kind, **links, "message": {"id": str(id), "content": content}, **more}

    for turn in count(1):
        yield line("user", language.say(30) + ".")
        for call in (f"t{turn}_{each}" for each in range(4)):
            yield line(
                "assistant", [{"type": "tool_use", "id": call, "name": "Read", "input": {"path": call}}]
            )
            yield line("user", [{"type": "tool_result", "tool_use_id": call, "content": language.say(700)}])
        yield line("assistant", language.say(150) + ".")
        if turn % turns_a_compaction == 0:
            yield line("system", "", subtype="compact_boundary")
            yield line("user", language.say(800), isCompactSummary=True)


def sillytavern(language: Language) -> Iterator[Record]:
    """One chat that was never compacted, with a hidden message, whose cut is measured against all of it."""
    for turn in count():
        yield {"mes": language.say(30) + ".", "is_user": True, "is_system": turn == 3}
        yield {"mes": language.say(350) + ".", "is_user": False}


SHAPES: dict[str, tuple[Callable[[Language], Iterator[Record]], str]] = {
    "chatgpt": (chatgpt, ".json"),
    "claude-code": (claude_code, ".jsonl"),
    "sillytavern": (sillytavern, ".jsonl"),
}


def write(path: Path, records: Iterator[Record], size: int) -> None:
    opening, between, closing = ("[", ",", "]") if path.suffix == ".json" else ("", "\n", "\n")
    with path.open("w", encoding="utf-8") as file:
        size -= file.write(opening + json.dumps(next(records)))
        while size > 0:
            size -= file.write(between + json.dumps(next(records)))
        file.write(closing)


def measure(program: str, path: Path) -> list[float]:
    command = [sys.executable, "-c", f"import resource, sys\n{program}{FIGURES}", str(path)]
    return list(map(float, subprocess.check_output(command).split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    arguments = parser.parse_args()
    language, missed = Language(), False
    print("shape           MB   seconds  × parsing  peak MB  parsing's  longest silence")
    for name in arguments.shapes or SHAPES:
        records, suffix = SHAPES[name]
        times = []
        for size in (arguments.megabytes * 100_000, arguments.megabytes * 1_000_000):
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, name + suffix), records(language), size)
                _, parsing, parsing_peak = measure(PARSE, path)
                silence, seconds, peak = measure(IMPORT, path)
            times.append(seconds)
            missed |= peak > MEMORY_MB
            print(
                f"{name:<12} {size / 1e6:5.0f} {seconds:9.1f} {seconds / parsing:10.0f} {peak:8.0f} "
                f"{parsing_peak:10.0f} {silence:14.1f} s",
                flush=True,
            )
        missed |= times[1] > GROWTH * times[0]
    if missed:
        sys.exit(f"Missed: at most {MEMORY_MB} MB, and {GROWTH} times the time for ten times the file.")


if __name__ == "__main__":
    main()
