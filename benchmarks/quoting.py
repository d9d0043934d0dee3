"""How often a model's summary quotes a rule that detection only carried, so that it becomes a suggestion.

python -m benchmarks.quoting FOLDER [--model MODEL] [--chats N]

Each chat has one held-out rule among short real turns, from FOLDER. The model writes nothing but the summary.
"""

import argparse
import asyncio
import contextlib
import os
import random
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.detection_cases import ENRICHED, TRAFFIC, Case, real_typing
from benchmarks.retention import Turn, conversations
from ctxchat.rules.detect import detect
from ctxchat.rules.extractor import split_summary
from tests.support.chats import Chats, do
from tests.support.server import ScriptedServer

LONGEST = 300  # characters in a message of the filler
PATIENCE = 150  # seconds, since a small model's summary may never end


async def trial(case: Case, turns: list[Turn], model: str) -> Counter[str]:
    with ScriptedServer() as server:
        chats = Chats(server)
        try:
            chat = chats.open(budget=2000, temperature=0)
            for message, reply in (*turns[:3], (case.text, "Understood."), *turns[3:]):
                server.queue(reply[:LONGEST])
                await do(chat, message)
            await do(chat, f"/model {model}")
            await chat.session.connect(chat.session.setup.model)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE):
                    await chat.submit("/compact")
            state, answer = chat.session.state, chat.session.log.requests.recent(1)[0].answer
        finally:
            await chats.aclose()
    print(f"{case.rules} -> {split_summary(answer)[1]!r}")
    raised = [rule.text for rule in state.rules if rule.origin == "extracted"]
    right = [text for text in raised if any(text in rule or rule in text for rule in case.rules)]
    return Counter(
        {
            "chats": 1,
            "usable summaries": len(state.head.summaries),
            "with a list of rules": int(bool(split_summary(answer)[1])),
            "with the rule raised": int(bool(right)),
            "other sentences raised": len(raised) - len(right),
        }
    )


async def measure(folder: Path, model: str, chats: int) -> None:
    chance, counts = random.Random(0), Counter[str]()
    turns = [
        turn for chat in conversations(folder / "filler.jsonl") for turn in chat if len(turn[0]) < LONGEST
    ]
    cases = [
        case
        for name in (ENRICHED, TRAFFIC)
        for case in real_typing(folder / name, held=True)
        if case.rules
        and len(case.text) < 2 * LONGEST
        and all(span.tier == "carried" for span in detect(case.text))
    ]
    for case in chance.sample(cases, min(chats, len(cases))):
        counts.update(await trial(case, chance.sample(turns, 7), model))
        print(dict(counts), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--model", default="builtin/smollm2-1.7b")
    parser.add_argument("--chats", type=int, default=5)
    options = parser.parse_args()
    path = options.samples.resolve()
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        os.environ["CTXCHAT_HOME"] = home
        Path("config.toml").write_text("find_servers = false\n", "utf-8")
        asyncio.run(measure(path, options.model, options.chats))


if __name__ == "__main__":
    main()
