"""How many rules, said once in a 100,000-token chat, are in the request after a summary that keeps none.

python -m benchmarks.retention FOLDER [--held-out] [--rules-per-place N] [--budget N] [--bare]

Each chat is typed turn by turn into ctxchat, against a scripted server that gives the filler's own replies.
The rules are those of the real typing in FOLDER, each used once. The filler's messages compete with them.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.detection import rate
from benchmarks.detection_cases import ENRICHED, TRAFFIC, Case, real_typing
from ctxchat.chat.commands.base import parse_command
from ctxchat.context.tokens import count
from ctxchat.rules.sentences import sentences
from ctxchat.text import squeezed
from tests.support.chats import Chats, asks_for_summary, do
from tests.support.server import ScriptedServer

TOKENS = 100_000
# The top comes after the first request and the bottom before the last two turns, since a cut keeps those.
PLACES = {"top": 0.0, "middle": 0.5, "bottom": 0.95}
SUMMARY = "Things were said."

Turn = tuple[str, str]


def conversations(path: Path) -> list[list[Turn]]:
    """Each chat's messages with their replies, but for those that would be read as a slash command."""
    chats = [json.loads(line)["messages"] for line in path.read_text("utf-8").splitlines()]
    return [
        [
            (asked["content"], answered["content"])
            for asked, answered in zip(chat[::2], chat[1::2], strict=True)
            if not parse_command(asked["content"])
        ]
        for chat in chats
    ]


def filler(chats: list[list[Turn]], chance: random.Random, tokens: int) -> list[Turn]:
    turns = []
    for chat in chance.sample(chats, len(chats)):
        for turn in chat:
            turns.append(turn)
            if (tokens := tokens - sum(map(count, turn))) <= 0:
                return turns
    raise SystemExit(f"The filler is {tokens:,} tokens too short.")


def injected(turns: list[Turn], placed: dict[str, list[Case]]) -> list[Turn]:
    script = list(turns)
    for place, share in reversed(PLACES.items()):
        at = min(max(int(len(turns) * share), 1), len(turns) - 2)
        script[at:at] = [(case.text, "Understood.") for case in placed[place]]
    return script


async def trial(turns: list[Turn], placed: dict[str, list[Case]], **settings: object) -> Counter[str]:
    reply = ""
    counts: Counter[str] = Counter()
    with ScriptedServer(lambda seen: SUMMARY if asks_for_summary(seen) else reply) as server:
        chats = Chats(server)
        try:
            chat = chats.open(window=200_000, **settings)
            for message, answer in injected(turns, placed):
                reply = answer
                await do(chat, message)
            # Two more turns, in case a cut has just come by itself and left nothing to compact.
            reply = "There is nothing more to add to that for the time being."
            await do(chat, "Anything else?", "Are you sure?", "/compact", "What is left to do?")
            state, budget = chat.session.state, chat.session.budget.tokens
        finally:
            await chats.aclose()
    # An extract made in code could carry a rule across, and would flatter the register.
    assert {summary.text for summary in state.head.summaries} == {SUMMARY}
    request = server.requests[-1]
    sent = squeezed(request.text)

    def is_kept(rule: str) -> bool:
        """The sentences of a rule may be in different tiers, and so in different places."""
        return all(squeezed(rule[start:end]) in sent for start, end in sentences(rule))

    for place, cases in placed.items():
        rules = [rule for case in cases for rule in case.rules]
        counts[place] += len(rules)
        counts[f"{place} kept"] += sum(map(is_kept, rules))
        counts["unbroken"] += sum(squeezed(rule) in sent for rule in rules)
    counts["chats"] = 1
    counts["summaries"] = sum(map(asks_for_summary, server.requests))
    counts["within budget"] = request.prompt_tokens <= budget
    counts["tokens"] = request.prompt_tokens
    counts["register"] = len(state.active)
    return counts


async def measure(folder: Path, held: bool, per_place: int, **settings: object) -> Counter[str]:
    chance, chats = random.Random(0), conversations(folder / "filler.jsonl")
    cases = [
        case for name in (ENRICHED, TRAFFIC) for case in real_typing(folder / name, held=held) if case.rules
    ]
    chance.shuffle(cases)
    counts: Counter[str] = Counter()
    for start in range(0, len(cases), size := per_place * len(PLACES)):
        placed = {place: cases[start + n : start + size : len(PLACES)] for n, place in enumerate(PLACES)}
        counts += await trial(filler(chats, chance, TOKENS), placed, **settings)
    return counts


def report(counts: Counter[str]) -> None:
    rows = {place: (counts[f"{place} kept"], counts[place]) for place in PLACES}
    rows["all"] = (sum(kept for kept, _ in rows.values()), sum(said for _, said in rows.values()))
    for place, (kept, said) in rows.items():
        print(f"{place}, every sentence word for word: {rate(kept, said)}")
    print(f"all, in one piece: {rate(counts['unbroken'], rows['all'][1])}")
    chats = counts["chats"]
    print(f"{counts['within budget']} of {chats} requests within budget")
    print(
        f"a chat, on average: {counts['summaries'] / chats:.1f} summaries, {counts['register'] / chats:.0f}"
        f" rules pinned or suggested, {counts['tokens'] / chats:,.0f} tokens in the last request"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("samples", type=Path, help="the folder with the real typing and filler.jsonl")
    parser.add_argument("--held-out", action="store_true", help="the third that nothing was tuned on")
    parser.add_argument("--rules-per-place", type=int, default=7)
    parser.add_argument("--budget", type=int, default=32_000)
    parser.add_argument("--bare", action="store_true", help="no detection: the control")
    options = parser.parse_args()
    path = options.samples.resolve()
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        os.environ["CTXCHAT_HOME"] = home
        Path("config.toml").write_text("find_servers = false\n", "utf-8")
        report(
            asyncio.run(
                measure(
                    path, options.held_out, options.rules_per_place, budget=options.budget, bare=options.bare
                )
            )
        )


if __name__ == "__main__":
    main()
