"""Chats against a scripted server, through the same way in as the app and the command line."""

import asyncio
import json
import os
import subprocess
import sys

from ctxchat.chat.api import Chat
from ctxchat.chat.host import Host, Notice
from ctxchat.chat.opening import ChatOptions, open_services, open_session
from ctxchat.context.assemble import assemble

PROVIDERS = {"chat": "openai", "responses": "openai", "anthropic": "anthropic", "ollama": "ollama"}
WIRES = tuple(PROVIDERS)


def asks_for_summary(seen):
    return seen.last.rstrip().endswith(("write only the summary.", "write only the note."))


def words(count, stem="word"):
    """Text of about `count` tokens that holds no rule."""
    return f"{stem} " + " ".join(("red", "blue", "green", "gold")[n * n % 7 % 4] for n in range(count))


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.005)


class Watcher(Host):
    """Keeps what it is told, and answers as the test has set."""

    def __init__(self):
        self.updates, self.asked, self.questions = [], [], []
        self.approval, self.agrees, self.edited = "no", True, None

    def notify(self, update):
        self.updates.append(update)

    @property
    def notices(self):
        return [update for update in self.updates if isinstance(update, Notice)]

    @property
    def said(self):
        return "\n".join(notice.text for notice in self.notices)

    async def approve(self, asking):
        self.asked.append(asking)
        return self.approval

    async def confirm(self, question):
        self.questions.append(question)
        return self.agrees

    async def edit(self, title, text):
        return self.edited or text


class Chats:
    """Opens chats on one server, and closes them all."""

    def __init__(self, server):
        self.server = server
        self._open = []

    def open(self, *, wire="chat", window=None, start=None, **settings):
        connection = {"base_url": self.server.base_url(wire), "wire": wire, "window": window}
        settings = {"model": f"{PROVIDERS[wire]}/scripted"} | settings
        return self.start(ChatOptions(settings, connection, **(start or {})))

    def start(self, start):
        services = open_services(start)
        try:
            self._open.append(Chat(open_session(services, start, Watcher())))
        except BaseException:
            services.store.close()
            raise
        return self._open[-1]

    async def close(self, chat):
        self._open.remove(chat)
        await chat.aclose()
        await chat.session.services.aclose()

    async def restart(self, chat):
        name = chat.session.log.name
        await self.close(chat)
        return self.start(ChatOptions(session=name))

    async def aclose(self):
        for chat in list(self._open):
            await self.close(chat)


async def do(chat, *lines):
    """Submit lines that must all succeed, and give the last outcome."""
    for line in lines:
        outcome = await chat.submit(line)
        assert outcome.error is None, f"{line[:60]}: {outcome.error}"
    return outcome


async def talk(chat, turns, size=60, stem="turn"):
    return await do(chat, *(words(size, f"{stem}{chat.session.state.turns + 1 + n}") for n in range(turns)))


def held(chat):
    """The text of the working set as it stands."""
    return "\n".join(block.text for block in assemble(chat.session.state).blocks)


def flags(server, wire="chat"):
    return ["-m", f"{PROVIDERS[wire]}/scripted", "--base-url", server.base_url(wire), "--wire", wire]


def command(*arguments):
    return [sys.executable, "-m", "ctxchat", *map(str, arguments)]


def ctxchat(*arguments, stdin=b"", **environment):
    """Run the command in a process of its own. `.text`, `.errors` and `.json` read its output."""
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(command(*arguments), input=stdin, capture_output=True, env=os.environ | environment)
    done.text, done.errors = done.stdout.decode(), done.stderr.decode()
    done.json = lambda: [json.loads(line) for line in done.text.splitlines()]
    assert "Traceback" not in done.errors, done.errors
    return done
