"""Retrieval over 10 MB of text and over a tenth of that, beside a plain scan of the same sections."""

import itertools
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ctxchat.tools.library import FileSection, Library

TARGET_MS = 50
TOKENS = 4000
QUERIES = 30
SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aiou"]


class Language:
    """50,000 invented words, as unevenly common as real ones (Zipf's law)."""

    def __init__(self) -> None:
        self.chance = random.Random(1)
        spellings = (
            "".join(self.chance.choices(SYLLABLES, k=self.chance.randint(2, 4))) for _ in range(80_000)
        )
        self.words = list(dict.fromkeys(spellings))[:50_000]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def say(self, length: int) -> str:
        return " ".join(self.chance.choices(self.words, cum_weights=self.weights, k=length))

    def write(self, folder: Path, size: int) -> None:
        for number in range(size // 100_000):
            text = ""
            while len(text) < 100_000:
                text += f"## {self.say(3)}\n\n{self.say(self.chance.randint(60, 240))}.\n\n"
            (folder / f"{number:03}.md").write_text(text, encoding="utf-8")


def scan(sections: list[FileSection], query: str) -> list[FileSection]:
    words = set(query.split())
    texts = [section.text.lower() for section in sections]
    scores = [sum(word in text for word in words) for text in texts]
    return [sections[i] for i in sorted(range(len(scores)), key=lambda i: -scores[i])[:12]]


def milliseconds(work: Callable[[], object]) -> float:
    """Processor time, which other programs on the machine disturb less than the clock."""
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def main() -> None:
    language = Language()
    slowest = 0.0
    for size in (1_000_000, 10_000_000):
        library = Library()
        with tempfile.TemporaryDirectory() as folder:
            language.write(Path(folder), size)
            adding = milliseconds(partial(library.add, Path(folder)))
        sections = library.sections
        library.retrieve(language.say(5), TOKENS)  # loads the token table
        counting = milliseconds(partial(getattr, library, "tokens"))
        print(
            f"\n{size / 1e6:g} MB, {len(sections):,} sections: add {adding:.0f} ms, count {counting:.0f} ms"
        )
        print(f"{'query':<22}{'median ms':>10}{'worst ms':>10}{'scan ms':>10}{'scan / ours':>13}")
        kinds = {
            "8 words": [language.say(8) for _ in range(QUERIES)],
            "the commonest words": [" ".join(language.words[i : i + 8]) for i in range(QUERIES)],
            "a 500-word paste": [language.say(500) for _ in range(QUERIES)],
        }
        for kind, queries in kinds.items():
            ours = [milliseconds(partial(library.retrieve, query, TOKENS)) for query in queries]
            plain = statistics.median(milliseconds(partial(scan, sections, query)) for query in queries[:3])
            middle = statistics.median(ours)
            print(f"{kind:<22}{middle:>10.1f}{max(ours):>10.1f}{plain:>10.1f}{plain / middle:>12.1f}×")
            slowest = max(slowest, *ours)
    print(f"\nThe slowest retrieval took {slowest:.1f} ms; the target is {TARGET_MS}.")


if __name__ == "__main__":
    main()
