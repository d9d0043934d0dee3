"""Whether a cut makes the user wait, and how near real chats come to an unbroken cache.

Run it from the project's root: python -m benchmarks.cutting [PART…]. The chats are outside samples.
"""

import argparse
import asyncio
import json
import statistics
import sys
import time
from collections.abc import Sequence
from itertools import chain
from typing import Any

from benchmarks.caching import fresh_home, rate
from ctxchat.conversation.request import RequestRecord
from tests.conftest import SAMPLES
from tests.support.chats import asks_for_summary, do
from tests.support.server import ScriptedServer, Seen

Turns = Sequence[tuple[str, str]]
SUMMARISER, READER = 2.0, 3.0  # seconds
SUMMARY = "The user and the model worked through a series of changes to a program, and tested each. " * 25


def real_chats() -> list[Turns]:
    chats = map(json.loads, (SAMPLES / "filler.jsonl").read_text(encoding="utf-8").splitlines())
    said = ([each["content"] for each in chat["messages"]] for chat in chats if chat["real"])
    return [list(zip(texts[::2], texts[1::2], strict=False)) for texts in said]


async def replay(turns: Turns, *, ahead: bool = True, timed: bool = False, **settings: Any):
    """The requests made, and for each send the seconds until the server had it and whether it cut."""
    reply, arrived, sends = "", 0.0, []

    def respond(seen: Seen) -> str:
        nonlocal arrived
        if asks_for_summary(seen):
            time.sleep(SUMMARISER * timed)
            return SUMMARY
        arrived = time.perf_counter()
        return reply

    with ScriptedServer(respond) as server:
        async with fresh_home(server) as chats:
            start = {"writes_ahead": ahead, "reads_mentions": False}
            chat = chats.open(window=1_000_000, start=start, **settings)
            for question, reply in turns:  # noqa: B007 (respond reads it)
                head, sent = chat.session.state.head, time.perf_counter()
                await do(chat, question.lstrip("/"))
                sends.append((arrived - sent, chat.session.state.head != head))
                server.requests.clear()  # They would lengthen this process's garbage collections.
                if chat.session.ahead:  # At other turns nothing happens while the user reads.
                    await (asyncio.sleep(READER) if timed else chat.session.settle())
            return list(chat.session.log.requests), sends


async def pause() -> bool:
    """The real chats end to end at the default budget. The summariser takes 2 s, and the user reads for 3."""
    turns = list(chain(*real_chats()))
    extra = {}
    for name, ahead in (("written at the send", False), ("written ahead", True)):
        _, sends = await replay(turns, ahead=ahead, timed=True)
        others = [seconds for seconds, cut in sends[1:] if not cut]
        usual, at_cuts = statistics.median(others), [seconds for seconds, cut in sends if cut]
        extra[ahead] = max(at_cuts) - usual
        print(
            f"{name:<20} {len(others)} sends: median {usual * 1000:.0f} ms,"
            f" worst {max(others) * 1000:.0f} ms."
            f" {len(at_cuts)} cuts: median {statistics.median(at_cuts) * 1000:.0f} ms,"
            f" worst {max(at_cuts) * 1000:.0f} ms",
            flush=True,
        )
    print(f"The longest extra wait: {extra[True] * 1000:.0f} ms (target 100 ms)")
    return extra[True] <= 0.1


async def _hits(chats: Sequence[Turns], **settings: Any) -> float:
    records: list[RequestRecord] = []
    for turns in chats:
        records += (await replay(turns, **settings))[0]
    return rate(records)


async def hits() -> bool:
    """Default settings, beside a chat that is never cut and has nothing added. Summary calls are included."""
    chats, gaps = real_chats(), []
    for name, each in ((f"{len(chats)} real chats", chats), ("end to end", [list(chain(*chats))])):
        ours, most = await _hits(each), await _hits(each, bare=True, policy="full", budget=900_000)
        gaps.append(most - ours)
        print(f"{name:<16} {ours:.1%}, of {most:.1%} at most: {100 * gaps[-1]:.1f} points under", flush=True)
    return gaps[0] <= 0.02


PARTS = {"pause": pause, "hits": hits}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    names = parser.parse_args().parts or PARTS
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    if not SAMPLES.is_dir():
        sys.exit("The outside samples are not at ../shared/data.")
    sys.exit(0 if all([asyncio.run(PARTS[name]()) for name in names]) else 1)  # noqa: C419 (every part runs)


if __name__ == "__main__":
    main()
