"""The parts that need no screen."""

import asyncio
import os
import statistics
import subprocess
import time
from contextlib import closing
from functools import partial
from random import Random

from benchmarks.speed import chats, peers
from benchmarks.speed.rig import CTXCHAT, Rig, median
from ctxchat.chat.opening import ChatOptions
from ctxchat.store.sessions import Store
from tests.support.chats import Chats, asks_for_summary, do


def _run(command: list[str], environment: dict[str, str]) -> float:
    begun = time.perf_counter()
    done = subprocess.run([*command, "Hello."], env=os.environ | environment, input=b"", capture_output=True)
    if done.stdout.strip() != b"OK.":
        raise SystemExit(done.stderr.decode())
    return (time.perf_counter() - begun) * 1000


def one_reply(rig: Rig) -> None:
    """One reply from the shell, stored; medians of 9."""
    both = (([str(CTXCHAT), "-p"], {"CTXCHAT_HOME": str(rig.home())}), peers.llm(rig))
    runs = [[_run(*each) for each in both] for _ in range(10)][1:]
    ours, llm = map(statistics.median, zip(*runs, strict=True))
    rig.show("ctxchat -p", ours, "ms")
    rig.show("llm", llm, "ms")
    rig.show("-p / llm", ours / llm, "×", most=0.7)


def search(rig: Rig) -> None:
    """The session browser's search of 1,000,000 messages in 1,000 sessions; medians of 5."""
    words = chats.language().words
    queries = {
        "a rare word": words[40_000],
        "a word in every session": words[300],
        "the commonest word": words[0],
        "two common words": f"{words[20]} {words[30]}",
        "the commonest word's first three letters": words[0][:3],
        "a common word, unfinished": next(word for word in words if len(word) > 6)[:-1],
        "a word that is nowhere": "xyzzy",
    }

    def timed(store: Store, query: str) -> float:
        begun = time.perf_counter()
        store.listing(query, 200)
        return (time.perf_counter() - begun) * 1000

    with closing(Store(chats.many_sessions())) as store:
        for name, query in queries.items():
            rig.show(name, median(partial(timed, store, query)), "ms", most=100)


async def _grow(rig: Rig) -> dict[int, float]:
    os.environ["CTXCHAT_HOME"] = str(home := rig.home())
    random, opened, ratios = Random(5), Chats(rig.server), {}
    rig.server.respond = lambda seen: chats.language().say(100 if asks_for_summary(seen) else 150)
    chat = opened.start(ChatOptions(pins=chats.RULES))
    for turn in range(1, 5001):
        await do(chat, chats.language().say(random.randint(10, 50)) + "?")
        rig.server.requests.clear()
        if turn in (500, 5000):
            chat.session.log.db.rows("PRAGMA wal_checkpoint(TRUNCATE)")
            text = sum(len(message.text.encode()) for message in chat.session.log.messages())
            ratios[turn] = (home / "sessions.db").stat().st_size / text
    await opened.aclose()
    return ratios


def growth(rig: Rig) -> None:
    """The store after real turns at the default budget, with every request kept."""
    for turns, ratio in asyncio.run(_grow(rig)).items():
        rig.show(f"the file / the transcript's text, {turns:,} turns", ratio, "×", most=5)
