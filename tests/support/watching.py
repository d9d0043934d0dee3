"""Driving `ctxchat watch`: its recorder alone with made-up traffic, or the whole command."""

import json
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

from ctxchat.chat.why.diagnosis import diagnose
from ctxchat.conversation.model import Usage
from ctxchat.watch.routes import VENDORS
from ctxchat.watch.traffic import RequestSeen, ResponseBegan, ResponseEnded, ResponseGrew, WatchOptions
from ctxchat.watch.worker import Watcher
from tests.support.server_answers import Answer, frames

WATCH = [sys.executable, "-m", "ctxchat", "watch"]
PATHS = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "ollama": "/api/chat",
}
RULE = "From now on, never use semicolons."


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def system(content):
    return {"role": "system", "content": content}


def body_of(wire, messages, **more):
    return {"model": "scripted", "input" if wire == "responses" else "messages": messages, **more}


class FakeApp:
    """Sends a recorder what the proxy would."""

    def __init__(self, store, wire="chat", *, guard=False, pins=()):
        self.store, self.wire = store, wire
        self.watcher = Watcher(WatchOptions(guard, tuple(pins)))
        self.sent = []  # each body as the upstream would get it
        self._ids = count(1)

    def ask(self, messages, answer=None, *, headers=None, **more):
        """Gives the reply as a message."""
        id, url = next(self._ids), "http://127.0.0.1:9"
        answer = answer or f"This is reply {id}, which is long enough to be told from any other."
        answer = Answer(answer) if isinstance(answer, str) else answer
        body = json.dumps(body_of(self.wire, messages, **more)).encode()
        seen = RequestSeen(
            id, self.wire, VENDORS[self.wire], url, url + PATHS[self.wire], headers or {}, body
        )
        self.sent.append(self.watcher.take(seen) or body)
        self.watcher.take(ResponseBegan(id, answer.status, ""))
        for data, _ in frames(self.wire, answer, Usage(), id):
            self.watcher.take(ResponseGrew(id, data))
        self.watcher.take(ResponseEnded(id))
        return assistant(answer.text)

    def chat(self, *texts, history=(), **more):
        """Gives the history after a turn for each text."""
        history = list(history)
        for text in texts:
            history.append(user(text))
            history.append(self.ask(history, **more))
        return history

    @property
    def session(self):
        return self.store.read("last")

    def close(self):
        report = self.watcher.close()
        assert "without a record" not in report, report
        return report


def transcript(session):
    return [message.text for message in session.messages()]


def purposes(session):
    return [record.purpose for record in session.requests]


def cuts(session):
    return [(cut.kind, cut.removed) for _, cut in session.cuts()][::-1]


def verdict(session, text):
    found = diagnose(session, text)
    return (found.verdict, found.by) if found.by else found.verdict


@contextmanager
def serving(*flags, env=None):
    """`ctxchat watch` with no command. Its `addresses` go by variable, and its `report` comes at the end."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*WATCH, *flags], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, env=env
    ) as process:
        try:
            process.addresses = dict(process.stdout.readline().strip().split("=") for _ in range(3))
            process.root = process.addresses["OLLAMA_HOST"].removesuffix("/ollama")
            process.stderr.readline()
            yield process
        finally:
            process.terminate()
            process.report = process.stderr.read()
