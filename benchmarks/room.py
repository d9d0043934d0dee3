"""A room of guests who all play one lesson at once on the built-in model: who fails, the waits, the memory.

Run it as `python -m benchmarks.room`. Each guest presses the next key as soon as a card is up, with no time
to read, so these waits are the worst that the room can give.
"""

import argparse
import asyncio
import os
import re
import statistics
import tempfile
import time
from dataclasses import dataclass, field

import psutil

from ctxchat.lab.lessons.lesson import Lesson, load, path_of
from tests.support.room import Served

PATIENCE = 900  # seconds
# What lesson 5 says only when the window has broken the cache, and when the cure has mended it.
EFFECT, CURE = "changed the start of the request", "The price is a shorter memory"


@dataclass
class Visit:
    joining: float = 0.0
    waits: list[float] = field(default_factory=list)  # of the steps that call the model
    told: str = ""


async def visit(room: Served, lesson: Lesson, seated: asyncio.Barrier, done: asyncio.Barrier) -> Visit:
    began, seen = time.monotonic(), Visit()

    def shows(number: int) -> bool:
        text = guest.text
        assert "did not finish" not in text, text
        return f"· {number} of {len(lesson.step)}" in text and not re.search("Playing…|Predict first", text)

    async with room.guest(first=lambda: True) as guest:
        await guest.until(lambda: shows(1), PATIENCE)
        seen.joining = time.monotonic() - began
        await while_reading(guest, seated.wait())
        for number, step in enumerate(lesson.step[1:], 2):
            if step.predict:
                await guest.press("\r")
                await guest.until("Type its number", PATIENCE)
            began = time.monotonic()
            await guest.press("1\r" if step.predict else "\r")
            await guest.until(lambda number=number: shows(number), PATIENCE)
            seen.waits += [time.monotonic() - began] if step.send else []
            seen.told += " ".join(guest.text.replace("│", " ").split())
        await while_reading(guest, done.wait())
    return seen


async def while_reading(guest, waiting) -> None:
    """A browser goes on answering the server's pings while its guest waits."""
    reading = asyncio.create_task(guest.until(lambda: False, PATIENCE))
    await waiting
    reading.cancel()
    await asyncio.wait([reading])


def megabytes(process: psutil.Process) -> float:
    """Pages that processes share are counted once between them, where the system can tell."""
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.uss) / 1e6


async def measure(guests: int) -> None:
    lesson = load(path_of("cache"))
    with Served("cache", "--seats", str(guests)) as room:
        seated, done = asyncio.Barrier(guests), asyncio.Barrier(guests + 1)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(visit(room, lesson, seated, done)) for _ in range(guests)]
            while done.n_waiting < guests:
                await asyncio.sleep(0.5)
            server = psutil.Process(room.process.pid)
            everything = [server, *server.children(recursive=True)]
            whole, each = sum(map(megabytes, everything)), statistics.mean(map(megabytes, room.guests()))
            seconds = sum(sum(process.cpu_times()[:2]) for process in everything)
            await done.wait()
        visits = [task.result() for task in tasks]
    waits, joining = [wait for one in visits for wait in one.waits], [one.joining for one in visits]
    print(f"{guests} guests finished, on {os.cpu_count()} cores, in {seconds:.0f} CPU seconds")
    print(f"saw the effect: {sum(EFFECT in one.told for one in visits)}")
    print(f"saw the cure: {sum(CURE in one.told for one in visits)}")
    print(f"joining: median {statistics.median(joining):.0f} s, longest {max(joining):.0f} s")
    print(f"a reply: median {statistics.median(waits):.1f} s, longest {max(waits):.1f} s")
    print(f"memory: {whole:,.0f} MB in all, {each:.0f} MB a guest")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guests", type=int, default=25)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CTXCHAT_HOME"] = home
        asyncio.run(measure(parser.parse_args().guests))
