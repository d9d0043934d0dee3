"""The parts that drive the app, at 160×45 with the inspector open and ten rules pinned."""

import asyncio
import json
import statistics
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from random import Random

import httpx

from benchmarks.speed import chats, peers
from benchmarks.speed.rig import PROMPT, Rig, median
from benchmarks.speed.terminal import SIZE, Terminal
from ctxchat.context.tokens import count
from ctxchat.conversation.model import ModelChoice
from ctxchat.providers.builtin.model import connect_builtin
from ctxchat.store.sessions import Store
from tests.support.server import Answer

PINS = [word for rule in chats.RULES for word in ("--pin", rule)]
# Letters that are nowhere else on the screen, so that each one's echo is told by its shape.
LETTERS = [
    chr(code) for span in (range(0x430, 0x450), range(0x561, 0x587), range(0x10D0, 0x10F0)) for code in span
]


def _until(terminal: Terminal, text: str) -> float:
    with terminal:
        return terminal.shows(text) - terminal.started


def _opened(rig: Rig, store: Path) -> Terminal:
    terminal = rig.app(rig.home(store), "-c")
    terminal.shows(chats.LAST_WORD)
    time.sleep(2)  # for what loads in the background
    terminal.settles()
    return terminal


def launch(rig: Rig) -> None:
    """From the command to the prompt."""
    home, elia_home = rig.home(chats.chat(10)), peers.elia_home(rig, chats.texts(2))
    runs = [
        (
            _until(rig.floor(), "Ready"),
            _until(rig.app(home, *PINS), PROMPT),
            _until(peers.elia(rig, elia_home), "Enter your"),
        )
        for _ in range(7)
    ]
    floor, ours, elia = map(statistics.median, zip(*runs, strict=True))
    for name, seconds in (("the floor", floor), ("ctxchat", ours), ("elia", elia)):
        rig.show(name, seconds * 1000, "ms")
    rig.show("launch / the floor's", ours / floor, "×")
    rig.show("launch / elia's", ours / elia, "×")


def opening(rig: Rig) -> None:
    """From the command to the last message; for elia, from Enter on its list, so without its launch."""
    homes = {size: rig.home(chats.chat(size)) for size in (10, 1000, 100_000)}
    runs = [[_until(rig.app(home, "-c"), chats.LAST_WORD) for home in homes.values()] for _ in range(7)]
    seconds = dict(zip(homes, map(statistics.median, zip(*runs, strict=True)), strict=True))
    memory = {}
    for size in homes:
        with _opened(rig, chats.chat(size)) as terminal:
            memory[size] = terminal.mebibytes
        rig.show(f"{size:,} messages, in {memory[size]:.0f} MiB", seconds[size] * 1000, "ms")
    with peers.elia(rig, peers.elia_home(rig, chats.texts(1000))) as terminal:
        terminal.shows("Lengthy")
        time.sleep(1)
        terminal.press("Tab")
        time.sleep(1)
        pressed = terminal.press("Enter")
        elia = terminal.shows(chats.LAST_WORD, 600) - pressed
    rig.show("elia, 1,000 messages", elia * 1000, "ms")
    rig.show("opening 1,000 / elia's", seconds[1000] / elia, "×", most=1 / 20)
    rig.show("time, 100,000 / 10", seconds[100_000] / seconds[10], "×", most=1.25)
    rig.show("memory, 100,000 / 10", memory[100_000] / memory[10], "×", most=1.25)


def _echoes(terminal: Terminal, letters: list[str] = LETTERS) -> list[float]:
    random, taken = Random(1), []
    for letter in letters:
        pressed = terminal.type(letter)
        taken.append((terminal.shows(letter) - pressed) * 1000)
        time.sleep(random.uniform(0.03, 0.07))
    return taken


def _long_reply(kind: str) -> str:
    random, text = Random(4), ""
    while count(text) < 4000:
        number = random.randint(2, 9999)
        code = f"def step_{number}(rows):\n    return [row * {number} for row in rows if row]  # keep\n"
        text += f"{chats.markdown(random)}\n\n" if kind == "Markdown" else code
    return text if kind == "Markdown" else f"```python\n{text}```\n\n"


class _Stopwatch:
    """Stands for the event that the server waits on, and notes when it got there."""

    time = 0.0

    def wait(self, seconds: float) -> bool:
        self.time = time.perf_counter()
        return True


def _start_reply(rig: Rig, terminal: Terminal, kind: str = "Markdown") -> _Stopwatch:
    text, end = _long_reply(kind) + "Explicit", _Stopwatch()
    size = round(len(text) / 4000)
    chunks = -(-len(text) // size)
    rig.server.queue(Answer(text, chunk_size=size, delay=19 / chunks, hold=end, hold_after=chunks))
    terminal.type("Go on")
    terminal.settles()
    terminal.press("Enter")
    return end


def keys(rig: Rig) -> None:
    """From a key to its echo, 102 keys each, in a chat of 100,000 messages. The floor has a TextArea."""
    with rig.floor("TextArea") as terminal:
        terminal.shows("Ready")
        time.sleep(1)
        floor = statistics.median(_echoes(terminal))
    rig.show("the floor, median", floor, "ms")
    taken = {"while loading": []}
    for state in ("idle", "while streaming", "after a 200 KB paste"):
        with _opened(rig, chats.chat(100_000)) as terminal:
            if state == "while streaming":
                _start_reply(rig, terminal)
                time.sleep(1)
            elif state != "idle":
                terminal.paste(_long_reply("Markdown") * 12)
                terminal.settles()
            taken[state] = _echoes(terminal)
    for start in range(0, len(LETTERS), 17):
        with rig.app(rig.home(chats.chat(10)), *PINS) as terminal:
            terminal.shows(PROMPT)
            taken["while loading"] += _echoes(terminal, LETTERS[start : start + 17])
    for state, times in taken.items():
        middle = statistics.median(times)
        rig.show(f"{state}: median ({middle:.1f} ms) / the floor's", middle / floor, "×")
        rig.show(
            f"{state}: 99th percentile",
            statistics.quantiles(times, n=100, method="inclusive")[98],
            "ms",
        )


def _drawing(terminal: Terminal, steps: Sequence[str | tuple[int, int]]) -> list[float]:
    taken = []
    for step in steps:
        begun = terminal.press(step) if isinstance(step, str) else terminal.resize(*step)
        # A busy machine may not have begun to draw by the end of the short wait.
        if not (drawn := terminal.settles(0.3) or terminal.settles(3)):
            raise SystemExit(f"{step} drew nothing on:\n{terminal.screen()}")
        taken.append((drawn - begun) * 1000)
    return taken


def moving(rig: Rig) -> None:
    """From a key, or a resize, to the last thing drawn for it; medians of 10."""
    resizes = [(140, 40), SIZE] * 5
    with rig.floor() as terminal:
        terminal.shows("Ready")
        terminal.settles(1)
        rig.show("the floor: a resize", statistics.median(_drawing(terminal, resizes)), "ms")
    for size in (1000, 100_000):
        with _opened(rig, chats.chat(size)) as terminal:
            terminal.press("C-Up")
            terminal.settles()
            taken = {
                "an old request": _drawing(terminal, ["Up"] * 20)[1::2],  # every other one is a question
                "a page": _drawing(terminal, ["PageUp"] * 10),
                "a jump": _drawing(terminal, ["Home", "End"] * 5),
                "a resize": _drawing(terminal, resizes),
            }
        for name, times in taken.items():
            rig.show(
                f"{size:,} messages: {name}",
                statistics.median(times),
                "ms",
                most=None if name == "a resize" else 50,
            )


def stream(rig: Rig) -> None:
    """4,000 tokens at 200 a second, in a chat of 100,000 messages."""
    for kind in ("Markdown", "one code block"):
        with _opened(rig, chats.chat(100_000)) as terminal:
            end = _start_reply(rig, terminal, kind)
            begun, used = time.perf_counter(), terminal.processor_seconds
            shown = terminal.shows("Explicit")
            share = (terminal.processor_seconds - used) / (shown - begun)
        rig.show(f"{kind}, over {shown - begun:.0f} s: processor", share * 100, "% of a core", most=20)
        rig.show(f"{kind}: the last word is behind by", (shown - end.time) * 1000, "ms", most=100)


def send(rig: Rig) -> None:
    """From Enter to the request's arrival, with a working set of 32,000 tokens; medians of 9."""
    stores = {10: chats.chat(20, held=20, tokens=1640), 50_000: chats.chat(100_000, held=162)}
    for turn, store in stores.items():
        with _opened(rig, store) as terminal:

            def one() -> float:
                rig.server.queue("Understood.")
                terminal.type(f"And what came after number {len(rig.server.requests)}?")
                terminal.settles(0.4)
                pressed = terminal.press("Enter")
                terminal.shows("Understood.")
                terminal.settles(0.5)
                return (rig.server.requests[-1].time - pressed) * 1000

            first, later = one(), median(one, 9)
        size = sum(count(text) for _, text in rig.server.requests[-1].messages)
        rig.show(f"turn {turn:,}, {size:,} tokens", later, "ms", most=25)
        rig.show("  the first after opening", first, "ms")


def idle(rig: Rig) -> None:
    """20 seconds of nothing, after a reply."""
    with _opened(rig, chats.chat(100_000)) as terminal:
        terminal.press("H", "i", "Enter")
        time.sleep(3)
        used = terminal.processor_seconds
        time.sleep(20)
        rig.show("idle", (terminal.processor_seconds - used) / 20 * 100, "% of a core", most=1)


async def _directly(body: bytes) -> float:
    model = await connect_builtin(ModelChoice(), lambda *_: None)
    try:
        endpoint = await model.ready()
        headers = {"Authorization": f"Bearer {endpoint.key}", "Content-Type": "application/json"}
        unkept = httpx.Limits(max_keepalive_connections=0)  # the engine hangs up after a stream
        with httpx.Client(headers=headers, timeout=300, limits=unkept) as client:
            for _ in range(2):  # the second reads its prompt from the cache
                begun = time.perf_counter()
                answer = client.post(f"{endpoint.base_url}/chat/completions", content=body).text
                seconds = time.perf_counter() - begun
    finally:
        await model.aclose()
    return json.loads(answer.split("data: ")[-2])["usage"]["completion_tokens"] / seconds


def builtin(rig: Rig) -> None:
    """One long reply of the built-in model in the app, and the same request sent straight to its engine."""
    ours, direct = [], []
    for _ in range(3):
        home = rig.home()
        asked = "Write a very long story about a lighthouse keeper."
        with rig.app(home, "-m", "builtin/smollm2", "--temperature", "0", *PINS, asked) as terminal:
            terminal.shows(PROMPT)
            terminal.settles(3)
            terminal.type("/retry ")
            terminal.settles()
            pressed = terminal.press("Enter")
            seconds = terminal.settles(1) - pressed
        with closing(Store(home / "sessions.db")) as store:
            requests = store.read("last").requests
            tokens, body = requests.record(2).usage.output_tokens, requests.body(2)
        ours.append(tokens / seconds)
        direct.append(asyncio.run(_directly(body)))
    rig.show(f"in the app, {tokens} tokens", statistics.median(ours), "tokens a second")
    rig.show("called directly", statistics.median(direct), "tokens a second")
    rig.show("lost to the app", 100 - 100 * statistics.median(ours) / statistics.median(direct), "%", most=5)
