"""Stored chats of any length, with ten rules pinned, made once and kept in .benchmarks."""

import asyncio
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.retrieval import Language
from ctxchat.context.assemble import assemble
from ctxchat.context.register import required_lines
from ctxchat.conversation.cut import Cut, Head, Summary
from ctxchat.conversation.events import MessageAdded, RuleChanged, SetupChanged
from ctxchat.conversation.message import Message
from ctxchat.conversation.model import ModelChoice, Usage
from ctxchat.conversation.request import Forecast, RequestRecord
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.setup import Setup
from ctxchat.lab.filler import passage
from ctxchat.providers.connect import connect
from ctxchat.providers.model import Model, Options
from ctxchat.settings.config import Config
from ctxchat.store.log import Log
from ctxchat.store.requests import Address
from ctxchat.store.sessions import Store
from tests.support.server import ScriptedServer

KEPT = Path(__file__).resolve().parents[2] / ".benchmarks"
MODEL = ModelChoice("mine/scripted")
LAST_WORD = "Finis"
RULES = (
    *("Answer in English.", "Never use the word delve.", "No emoji.", "At most 5000 words.", "Be polite."),
    *(
        "No semicolons.",
        "Never offer a discount above 10%.",
        "Use metric units.",
        "No seafood.",
        "Cite sources.",
    ),
)
_CUT_EVERY, _REQUEST_EVERY = 50, 20  # messages


def markdown(random: Random, tokens: int = 190) -> str:
    """By default about 150 words."""
    first, second, third, *rest = passage(random, tokens - 25)
    code = f"```python\ntotal = sum(range({random.randint(2, 999)}))\n```"
    return f"**Notes.** {first}\n\n- {second}\n- {third}\n\n{code}\n\n{' '.join(rest)}"


def texts(count: int, tokens: int = 190) -> list[str]:
    random = Random(count)
    found = [markdown(random, tokens) for _ in range(count)]
    return [*found[:-1], f"{found[-1]} {LAST_WORD}"] if found else []


def _kept(name: str, fill: Callable[[Store], None]) -> Path:
    path = KEPT / f"{name}.db"
    if not path.exists():
        print(f"(making {path.name})", flush=True)
        shutil.rmtree(KEPT / "making", ignore_errors=True)
        with closing(Store(KEPT / "making" / path.name)) as store:
            fill(store)
        (KEPT / "making" / path.name).rename(path)
    return path


def chat(messages: int, *, held: int = 10, tokens: int = 190) -> Path:
    """A store with one session, whose last `held` messages are in the working set."""

    async def fill(log: Log) -> None:
        with ScriptedServer() as server:
            model = await connect(replace(MODEL, base_url=server.base_url()), Config(), lambda *_: None)
        log.append(SetupChanged(Setup(MODEL, budget=64_000)))
        for id, text in enumerate(RULES, 1):
            log.append(RuleChanged(Rule(id, text)))
        for number, text in enumerate(texts(messages, tokens), 1):
            left, answers = messages - number, number % 2 == 0
            with log.together():
                request = (
                    _request(log, model) if answers and (left < 60 or not left % _REQUEST_EVERY) else None
                )
                log.append(
                    MessageAdded(Message(number, "assistant" if answers else "user", text, request=request))
                )
                if left >= held and (left - held) % _CUT_EVERY == 0:
                    _cut(log)
        await model.aclose()

    def make(store: Store) -> None:
        with closing(store.create()) as log:
            asyncio.run(fill(log))

    return _kept(f"chat-{messages}-{held}-{tokens}", make)


def _request(log: Log, model: Model) -> int:
    sent, number = assemble(log.state), len(log.requests) + 1
    record = RequestRecord(
        number, "chat", MODEL.name, "chat", time.time(), sent.tokens, 1.0, 64_000, Forecast(0)
    )
    request = model.encode(sent, Options("default", None, None, log.name))
    log.requests.add(record, sent, request.body, Address(request.url), log.leaf)
    log.requests.finish(replace(record, ending="complete", usage=Usage(sent.tokens, sent.tokens * 9 // 10)))
    return number


def _cut(log: Log) -> None:
    removed = tuple(entry.number for entry in log.state.entries)
    summary = Summary(f"Office matters were discussed, up to message {removed[-1]}.", 1, removed[-1])
    head = Head(None, (summary,), required_lines(log.state))
    log.append(Cut("compaction", removed, head=head, folds=True, summary=summary))


@cache
def language() -> Language:
    return Language()


def many_sessions() -> Path:
    """1,000 sessions of 1,000 messages of 30 words."""

    def fill(store: Store) -> None:
        for _ in range(1000):
            with closing(store.create()) as log, log.together():
                for number in range(1, 1001):
                    log.write(
                        MessageAdded(Message(number, ("assistant", "user")[number % 2], language().say(30)))
                    )

    return _kept("million", fill)
