"""What the policies do to a prefix cache and to the input tokens, and how well the hit rate is forecast.

Run it from the project's root: python -m benchmarks.caching [PART…]. It counts tokens, and times nothing.
"""

import argparse
import asyncio
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, chdir
from pathlib import Path
from random import Random

from ctxchat.chat.opening import ChatOptions
from ctxchat.conversation.request import RequestRecord
from ctxchat.lab.filler import passage
from ctxchat.providers.builtin.sources import NAMED
from ctxchat.providers.builtin.weights import weights_of
from tests.support.chats import Chats, asks_for_summary, do
from tests.support.mcp_server import stdio_entry, write_mcp_json
from tests.support.real_servers import serving_llama
from tests.support.server import Answer, ScriptedServer, Seen

QUESTION = "Which team is named first in this message?"
ROLE = "You keep the office diary, and answer in one short sentence. The diary so far:"
TURN_SIZES = (100, 200, 400)
# DeepSeek Flash, 12 turns over a 2,500-token system prompt.
PUBLISHED = {
    "window": (0, 84, 86, 53, 54, 54, 53, 54, 54, 53, 53, 53),
    "compact": (0, 84, 86, 86, 89, 60, 85, 89, 90, 90, 90, 91),
    "prune": (0, 84, 86, 87, 89, 67, 90, 91, 92, 92, 94, 94),
}


def prose(random: Random, tokens: int) -> str:
    return " ".join(passage(random, tokens))


def rate(records: Sequence[RequestRecord]) -> float:
    cached = sum(record.usage.cached_tokens or 0 for record in records)
    return cached / sum(record.usage.input_tokens or 0 for record in records)


def held_to(name: str, figure: float, target: float) -> bool:
    print(f"{name}: {figure:.1%} (target {target:.0%}){'' if figure >= target else ' MISSED'}")
    return figure >= target


@asynccontextmanager
async def fresh_home(server: ScriptedServer | None = None) -> AsyncIterator[Chats]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["CTXCHAT_HOME"] = folder
        chats = Chats(server)
        try:
            yield chats
        finally:
            await chats.aclose()


async def forecast() -> bool:
    """40 turns on a real llama-server, with cuts, a pin, a drop and a changed system prompt."""
    random, model = Random(1), await weights_of(NAMED["smollm2"], lambda text, fraction: None)
    between = {5: "/pin Answer in one sentence.", 17: "/compact", 24: "/drop 45", 31: "/system Be brief."}
    async with fresh_home() as chats:
        with serving_llama(model, Path.cwd()) as server:
            settings = {"model": server.usual.name, "budget": 1500, "reply_tokens": 24, "temperature": 0.0}
            settings |= {"system": f"{ROLE} {prose(random, 120)}", "summaries": "extract"}
            chat = chats.start(ChatOptions(settings, {"base_url": server.usual.base_url}))
            for turn in range(1, 41):
                await do(chat, f"{prose(random, random.randint(10, 120))} {QUESTION}")
                if turn in between:
                    await do(chat, between[turn])
        records, cuts = list(chat.session.log.requests), len(list(chat.session.log.cuts()))
    errors = [abs(record.forecast_rate - (record.hit_rate or 0.0)) for record in records]
    print(f"{len(records)} requests, {cuts} cuts; the worst forecast was {max(errors) * 100:.1f} points out")
    for record, error in zip(records, errors, strict=True):
        if error > 0.05:
            print(f"  request {record.number}: ~{record.forecast_rate:.0%} against {record.hit_rate:.0%}")
    return held_to("Within 5 points", sum(error <= 0.05 for error in errors) / len(errors), 0.95)


async def policies() -> bool:
    """One 12-turn script over a 2,500-token system prompt on the built-in engine, model summaries on."""
    random = Random(2)
    system = f"{ROLE} {prose(random, 2500)}"
    script = [f"{prose(random, 300)} {QUESTION}" for _ in range(12)]
    print(f"{'hit % at turn':<20}{''.join(f'{turn:>4}' for turn in range(1, 13))}  whole chat")
    summaries = []
    for policy, published in PUBLISHED.items():
        async with fresh_home() as chats:  # with an engine of its own, so the cache starts cold
            settings = {"system": system, "policy": policy, "summaries": "model", "temperature": 0.0}
            chat = chats.start(ChatOptions(settings | {"budget": 5200, "reply_tokens": 16}, {"window": 8192}))
            await do(chat, *script)
            records = list(chat.session.log.requests)
        summaries += [record for record in records if record.purpose == "summary"]
        rates = [(record.hit_rate or 0.0) * 100 for record in records if record.purpose == "chat"]
        print(f"{policy:<20}{''.join(f'{each:>4.0f}' for each in rates)}{rate(records):>12.0%}")
        print(f"{'  published':<20}{''.join(f'{each:>4}' for each in published)}", flush=True)
    return held_to(f"The worst of {len(summaries)} summary requests", min(rate([r]) for r in summaries), 0.9)


async def _long_chat(policy: str, turn: int, keeps_reply: bool) -> float:
    random = Random(3)

    def some(tokens: int) -> str:
        return prose(random, random.randint(tokens // 2, tokens * 3 // 2) - 6)  # a passage overshoots

    with ScriptedServer(lambda seen: some(300 if asks_for_summary(seen) else turn * 3 // 4)) as server:
        server.keeps_reply = keeps_reply
        async with fresh_home(server) as chats:
            chat = chats.open(budget=8000, window=32_000, policy=policy, system=ROLE)
            await do(chat, *(some(turn // 4) for _ in range(200)))
            return rate(list(chat.session.log.requests))


async def long_chat() -> bool:
    """200 turns at a budget of 8,000, against the tests' prefix-caching server; summary calls included."""
    rates = {}
    print(f"{'tokens a turn':<36}{''.join(f'{turn:>8}' for turn in TURN_SIZES)}")
    for policy, keeps_reply in (("compact", False), ("compact", True), ("prune", False), ("window", False)):
        row = rates[policy, keeps_reply] = [await _long_chat(policy, t, keeps_reply) for t in TURN_SIZES]
        name = policy + ", the reply cached too" * keeps_reply
        print(f"{name:<36}{''.join(f'{each:>8.1%}' for each in row)}", flush=True)
    return held_to(f"compact, {TURN_SIZES[0]} tokens a turn", rates["compact", False][0], 0.96)


async def offloading() -> bool:
    """40 rounds of a real MCP tool that gives 50 KB each time."""
    read = {}
    for policy, budget in (("compact", 8000), ("compact", 32_000), ("full", 1_000_000)):
        rounds = iter(range(40))

        def respond(seen: Seen, rounds=rounds) -> Answer | str:
            if asks_for_summary(seen):
                return "Reports were read."
            seed = next(rounds, None)
            return "Done." if seed is None else Answer(calls=[("big", {"seed": seed})])

        with ScriptedServer(respond) as server:
            async with fresh_home(server) as chats:
                write_mcp_json(Path.cwd(), demo=stdio_entry(Path.cwd() / "calls"))
                start = {"allowed_tools": ["big"]}
                chat = chats.open(budget=budget, window=2 * budget, policy=policy, start=start)
                await do(chat, "Read all the reports.")
        read[policy, budget] = total = sum(seen.prompt_tokens for seen in server.requests)
        print(f"{policy:<8} at a budget of {budget:>9,}: {total:>10,} input tokens")
    return held_to("Input saved at 32,000", 1 - read["compact", 32_000] / read["full", 1_000_000], 0.5)


PARTS = {"forecast": forecast, "policies": policies, "long": long_chat, "offloading": offloading}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    names = parser.parse_args().parts or PARTS
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    met = []
    for name in names:
        print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
        met.append(asyncio.run(PARTS[name]()))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
