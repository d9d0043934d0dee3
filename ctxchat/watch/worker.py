"""The recording process. It reads traffic until its input ends, and then gives the closing report."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from ctxchat.chat.opening import ChatOptions, open_services
from ctxchat.chat.services import Services
from ctxchat.context import tokens
from ctxchat.errors import CtxchatError
from ctxchat.text import counted, storable
from ctxchat.watch.chats import WatchedChats
from ctxchat.watch.compression import inflater
from ctxchat.watch.exchange import Exchange, without_keys
from ctxchat.watch.reading import read_request
from ctxchat.watch.report import closing_report
from ctxchat.watch.traffic import (
    HEAD,
    Closed,
    Guarded,
    RequestSeen,
    ResponseBegan,
    ResponseEnded,
    ResponseGrew,
    Traffic,
    WatchOptions,
    framed,
)

_NOTHING_CAME = (
    "No chat came through the proxy. An app that has its server's address in its own settings, "
    "or in its code, must be given the proxy's there."
)


class Watcher:
    """Whatever goes wrong with one request, the next is still recorded."""

    def __init__(self, options: WatchOptions) -> None:
        self._options = options
        self._opened: tuple[Services, WatchedChats] | None = None
        self._exchanges: dict[int, Exchange] = {}
        self._sessions: dict[str, None] = {}  # in the order of their last use
        self._failures, self._first_failure = 0, ""

    def take(self, traffic: Traffic) -> bytes | None:
        """Gives the body to send in place of a request's own."""
        try:
            if isinstance(traffic, RequestSeen):
                return self._start(traffic)
            if exchange := self._exchanges.get(traffic.id):
                self._go_on(exchange, traffic)
        except Exception as error:
            self._failures += 1
            cause = error.message if isinstance(error, CtxchatError) else f"{type(error).__name__}: {error}"
            self._first_failure = self._first_failure or cause
            if exchange := self._exchanges.pop(traffic.id, None):
                exchange.chat.open_calls -= 1
        return None

    def _start(self, seen: RequestSeen) -> bytes | None:
        if seen.spooled:
            seen.body = Path(seen.spooled).read_bytes()
            Path(seen.spooled).unlink()
        seen.body = inflater(seen.headers.get("content-encoding", ""))(seen.body)
        request = read_request(seen.wire, _decoded(without_keys(seen.body, seen)), urlsplit(seen.url).path)
        if not request.parts:  # such as Ollama's way to load a model
            return None
        if not self._opened:
            services = open_services(ChatOptions(), mcp=False)
            self._opened = services, WatchedChats(services, self._options)
        chat, purpose = self._opened[1].find(request, seen.headers)
        with chat.session.log.together():
            exchange = Exchange(chat, purpose, request, seen, self._options.guard)
        self._exchanges[seen.id] = exchange
        chat.open_calls += 1
        self._sessions.pop(chat.session.log.name, None)
        self._sessions[chat.session.log.name] = None
        changed, exchange.changed = exchange.changed, None
        return changed

    def _go_on(self, exchange: Exchange, traffic: ResponseBegan | ResponseGrew | ResponseEnded) -> None:
        if isinstance(traffic, ResponseBegan):
            exchange.begin(traffic)
        elif isinstance(traffic, ResponseEnded) or exchange.feed(traffic.data):
            with exchange.chat.session.log.together():
                exchange.finish(traffic if isinstance(traffic, ResponseEnded) else ResponseEnded(traffic.id))
            del self._exchanges[traffic.id]
            exchange.chat.open_calls -= 1

    def close(self) -> str:
        for id in list(self._exchanges):
            self.take(ResponseEnded(id, cancelled=True))
        lines = []
        if self._opened:
            services, chats = self._opened
            chats.close_all()
            kept = set(services.store.names())
            lines.append(
                closing_report([services.store.read(name) for name in self._sessions if name in kept])
            )
            services.store.close()
        if self._failures:
            lines.append(
                f"{counted(self._failures, 'request')} passed without a record. {self._first_failure}"
            )
        return storable("\n".join(filter(None, lines))) or _NOTHING_CAME


def _decoded(body: bytes) -> dict[str, object]:
    with suppress(msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(body, type=dict[str, object])
    with suppress(ValueError):  # JavaScript writes half a surrogate pair where it has cut a text short.
        if isinstance(value := json.loads(storable(json.dumps(json.loads(body), ensure_ascii=False))), dict):
            return value
    raise CtxchatError("unreadable", "One was not a JSON object.")


def _frames(read: Callable[[int], bytes]) -> Iterator[bytes]:
    while (length := int.from_bytes(read(HEAD))) and len(frame := read(length)) == length:
        yield frame


def _answer(told: Guarded | Closed) -> None:
    sys.stdout.buffer.write(framed(told))
    sys.stdout.buffer.flush()


def main() -> None:
    frames = _frames(sys.stdin.buffer.read)
    options = msgspec.msgpack.decode(next(frames), type=WatchOptions)
    if not options.guard and os.name == "posix":
        os.nice(5)  # Nothing waits for it.
    tokens.preload()
    watcher = Watcher(options)
    decoder: msgspec.msgpack.Decoder[Traffic] = msgspec.msgpack.Decoder(Traffic)
    for traffic in map(decoder.decode, frames):
        body = watcher.take(traffic)
        if options.guard and isinstance(traffic, RequestSeen):
            _answer(Guarded(traffic.id, body))
    _answer(Closed(watcher.close()))


if __name__ == "__main__":
    main()
