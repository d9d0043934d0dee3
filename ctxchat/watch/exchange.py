"""One request and its answer, put on the record of their chat."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

from ctxchat.chat.recorder import Call, Recorder
from ctxchat.context.budget import UNKNOWN_LIMIT
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Ending, Message, Reasoning
from ctxchat.conversation.model import ModelChoice
from ctxchat.conversation.request import Purpose
from ctxchat.conversation.setup import Setup
from ctxchat.errors import CtxchatError
from ctxchat.json_values import parsed
from ctxchat.providers import price_list
from ctxchat.providers.catalogue import CATALOGUE, resolve, storable_choice
from ctxchat.providers.endpoint import MASK, masked, url_secrets
from ctxchat.providers.faults import from_answer
from ctxchat.providers.reply import ReplyBuilder
from ctxchat.providers.wires import WIRES
from ctxchat.rules.register import check_reply
from ctxchat.store.requests import Address
from ctxchat.text import one_line, printable
from ctxchat.watch import guard
from ctxchat.watch.chats import WatchedChat
from ctxchat.watch.compression import Inflate, inflater
from ctxchat.watch.matching import align
from ctxchat.watch.reading import AppPart, AppRequest
from ctxchat.watch.summaries import mark_summaries
from ctxchat.watch.traffic import RequestSeen, ResponseBegan, ResponseEnded
from ctxchat.watch.working_set import working_set_of

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_STORED_HEADERS = ("content-type", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta")
_SHORTEST_KEY = 12  # A shorter one is a placeholder, and may be an ordinary word.
_ID = re.compile(rb'"id":\s*"([^"]+)"')
_OPENING = 20_000  # bytes of an answer that are kept for its id or its error


def keys_in(seen: RequestSeen) -> list[str]:
    given = (seen.headers[name].rpartition(" ")[2] for name in _KEY_HEADERS if name in seen.headers)
    return [*given, *url_secrets(seen.url)]


def without_keys(data: bytes, seen: RequestSeen) -> bytes:
    """An agent that lists its environment puts its own key in the chat."""
    for key in keys_in(seen):
        data = data.replace(key.encode(), MASK.encode()) if len(key) >= _SHORTEST_KEY else data
    return data


class Exchange:
    def __init__(
        self, chat: WatchedChat, purpose: Purpose, request: AppRequest, seen: RequestSeen, guards: bool
    ) -> None:
        """`seen` has the body uncompressed. Where the guard adds to it, `changed` is the one to send."""
        self.chat, self._seen = chat, seen
        session = chat.session
        choice = _choice(seen, request.model)
        provider = resolve(choice, session.config)
        price_list.entry(provider, model := choice.name.partition("/")[2])  # This learns its window too.
        setup = Setup(
            storable_choice(choice, session.config),
            budget=UNKNOWN_LIMIT,
            policy="full",
            remind="off",
            watched="guard" if guards else "record",
        )
        if not session.setup.watched:
            session.configure(**vars(setup))
        placed = self._follow(request, setup) if purpose == "chat" else self._look_on(request, guards)
        self.changed = guard.with_additions(seen.body, seen.wire, placed) if placed else None
        call = Call(purpose, setup, working_set_of(request, session.state, placed, self._held(request)))
        body = without_keys(self.changed or seen.body, seen)
        self._recorder = Recorder(session, call, seen.wire, body, _address(seen))
        self._latest = session.state.latest
        self._reply = ReplyBuilder()
        self._endpoint = replace(provider.endpoint(model, next(iter(keys_in(seen)), None)), base_url=seen.url)
        self._reader = WIRES[seen.wire].reader(self._endpoint, self._reply, bool(request.tools))
        self._inflate: Inflate = bytes
        self._status, self._opening, self._error = 0, b"", ""
        seen.body = b""

    def _follow(self, request: AppRequest, setup: Setup) -> list[tuple[AppPart, guard.Addition]]:
        chat = self.chat
        cut = chat.history.follow(request, setup)
        guards = setup.watched == "guard"
        chat.additions = guard.additions(request, chat.session.state, chat.additions, cut) if guards else []
        return [(part, each) for each in chat.additions if (part := each.place(request))]

    def _look_on(self, request: AppRequest, guards: bool) -> list[tuple[AppPart, guard.Addition]]:
        """A side call gets nothing new. One that repeats the chat has it as the model saw it."""
        state = self.chat.session.state
        found = align(state.entries, request.turns)
        if found.exact < 2 or request.continues:
            return []
        mark_summaries(request, state, ())
        for turn, entry in found.pairs.items():
            found.turns[turn].number = found.entries[entry].number
        return [(part, each) for each in self.chat.additions if guards and (part := each.place(request))]

    def _held(self, request: AppRequest) -> int:
        requests = self.chat.session.log.requests
        if not request.continues or not (last := requests.last_chat()):
            return 0
        record = requests.record(last)
        lead = sum(block.tokens for block in requests.working_set(last).blocks if block.role == "system")
        return max(0, round(record.tokens / record.scale) - lead) + (record.usage.output_tokens or 0)

    def begin(self, response: ResponseBegan) -> None:
        self._status = response.status
        try:
            self._inflate = inflater(response.encoding)
        except ValueError as error:
            self._error = f"The answer passed unread: {error}."

    def feed(self, data: bytes) -> bool:
        """Gives whether the reply is whole. The app may go on from that, before the connection ends."""
        if self._error:
            return False
        data = self._inflate(data)
        self._opening += data[: max(0, _OPENING - len(self._opening))]
        try:
            if self._status < 300:
                self._reader.feed(data)
        except CtxchatError as error:
            self._error = error.message
        return self._reader.done

    def finish(self, end: ResponseEnded) -> None:
        ending, error = self._ending(end)
        session, reply, recorder = self.chat.session, self._reply, self._recorder
        if found := _ID.search(self._opening):
            self.chat.responses.append(found[1].decode(errors="replace"))
        if recorder.record.purpose == "chat" and session.state.latest != self._latest:
            recorder.record = replace(recorder.record, purpose="side")  # The chat has gone on without it.
        text = self._clean(reply.text)
        record = recorder.finish(ending, reply.usage, text, self._clean(error))
        session.calls.clear()
        if record.purpose != "chat" or not (text.strip() or reply.calls):
            return
        rules = session.state.in_force
        marks = check_reply(rules, text)[0] if ending == "complete" and not reply.calls else ()
        message = Message(
            session.log.next_number("said"),
            "assistant",
            text,
            calls=tuple(replace(call, arguments=self._clean(call.arguments)) for call in reply.calls),
            reasoning=Reasoning(record.model, self._clean(reply.thinking)) if reply.thinking else None,
            ending=ending,
            model=record.model,
            request=record.number,
            marks=marks,
            unchecked=len(rules) - len(marks) if marks else 0,
        )
        session.append(MessageAdded(message))

    def _ending(self, end: ResponseEnded) -> tuple[Ending, str]:
        if self._status >= 300:
            text = self._opening.decode(errors="replace")
            return "failed", from_answer(self._endpoint, self._status, parsed(text) or text).message
        try:
            self._reader.close()
        except CtxchatError as error:
            return (
                ("cancelled", "") if end.cancelled else ("failed", end.error or self._error or error.message)
            )
        return self._reply.ending, ""

    def _clean(self, text: str) -> str:
        return without_keys(text.encode(), self._seen).decode()


def _choice(seen: RequestSeen, model: str) -> ModelChoice:
    """The provider is known by its host, so that its prices and its cache's ways apply."""
    host = urlsplit(seen.upstream).netloc
    known = (each for each in CATALOGUE.values() if not each.local or each.name == seen.vendor)
    provider = next((each.name for each in known if urlsplit(each.base_url).netloc == host), None)
    name = f"{provider or seen.vendor}/{printable(one_line(model, 200)) or 'unnamed'}"
    return ModelChoice(name, None if provider else seen.upstream, wire=seen.wire)


def _address(seen: RequestSeen) -> Address:
    """Any header may hold a secret, so only a few well-known ones are stored."""
    headers = [(name, seen.headers[name]) for name in _STORED_HEADERS if name in seen.headers]
    headers += [(name, MASK) for name in _KEY_HEADERS if name in seen.headers]
    return Address(masked(seen.url), tuple(headers))
