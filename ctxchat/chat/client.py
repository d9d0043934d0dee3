"""One call to a model. Replies, summaries, replays and sub-agents all come this way."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, nullcontext
from dataclasses import dataclass, replace
from hashlib import blake2b

from ctxchat.chat.recorder import Call, Recorder
from ctxchat.chat.session import Session
from ctxchat.context import tokens
from ctxchat.conversation.request import RequestRecord
from ctxchat.errors import CtxchatError
from ctxchat.providers.model import Model, Options, Request
from ctxchat.providers.reply import Delta, ReplyBuilder, Waiting
from ctxchat.providers.template import ignores_tools
from ctxchat.store.requests import Address

Objection = Callable[[ReplyBuilder], str]  # says why an answer cannot be used, or gives ""


@dataclass(frozen=True)
class Progress:
    """A call so far. The first comes before any answer, and the last has the finished record."""

    record: RequestRecord
    reply: ReplyBuilder
    delta: Delta = Delta()


class ModelClient:
    """With `compact`, a call asks for the service's own compaction in place of a reply."""

    def __init__(self, session: Session, *, compact: bool = False) -> None:
        self._compact = compact
        self._session = session
        self._owner = session.parent or session

    async def send(self, call: Call, objection: Objection | None = None) -> RequestRecord:
        """Make a call, and give its record. With `objection`, a usable answer is never asked for twice."""
        async for progress in self.stream(call, objection):
            record = progress.record
        return record

    async def stream(self, call: Call, objection: Objection | None = None) -> AsyncGenerator[Progress, None]:
        """Make a call. However it ends, it is recorded; a failure is then raised."""
        setup, log, reply = call.setup, self._owner.log, ReplyBuilder()
        if call.purpose != "extract":  # Nobody waits for that either.
            await self._owner.make_way()
        model = await self._session.connect(setup.model)
        if setup.tools:
            await self._warn_of_dropped_tools(model, call)
        options = Options(setup.think, setup.temperature, setup.reply_tokens, log.name, self._compact)
        # A request that plainly fits does not wait for the token table.
        with nullcontext() if tokens.loaded() else tokens.by_bytes(4):
            sent = replace(call.working_set, scale=self._session.scale(setup.model))
            request = model.encode(sent, options)
            digest = blake2b(request.body, digest_size=12).hexdigest() if objection else ""
            known = log.requests.answered(digest) if digest else None
            recorder = known or Recorder(
                self._session, call, request.wire, request.body, _address(model, request), digest
            )
        if isinstance(recorder, RequestRecord):
            yield Progress(recorder, reply)
            return
        ending, error, waited = "cancelled", "", False
        try:
            yield Progress(recorder.record, reply)
            async with aclosing(model.stream(request, reply)) as stream:
                async for news in stream:
                    if isinstance(news, Waiting):
                        self._owner.status(f"{news.reason}. Try {news.attempt} in {news.seconds:.0f} s")
                    elif waited:
                        self._owner.status()
                    waited = isinstance(news, Waiting)
                    if news == Delta():
                        recorder.report_usage(reply.usage)
                    elif isinstance(news, Delta):
                        yield Progress(recorder.record, reply, news)
            ending, error = reply.ending, objection(reply) if objection else ""
        except CtxchatError as failure:
            ending, error = "failed", failure.message
            raise
        finally:
            recorder.finish(ending, reply.usage, reply.answer, error)
        yield Progress(recorder.record, reply)

    async def _warn_of_dropped_tools(self, model: Model, call: Call) -> None:
        if model.drops_tools is None and (sent := call.working_set).tools:
            model.drops_tools = await ignores_tools(model, sent.blocks[0])
        if model.drops_tools:
            self._owner.notice(
                "This model's chat template has no place for tools, so its server leaves them out and the "
                "model cannot call them. To use them, choose another model.",
                warning=True,
                once=True,
            )


def _address(model: Model, request: Request) -> Address:
    headers = list(request.headers.items())
    if model.endpoint.key:
        variable = model.endpoint.key_hint if model.endpoint.key_hint.isidentifier() else "API_KEY"
        headers.append((request.key_header, f"{request.key_prefix}${variable}"))
    return Address(request.url, tuple(headers))
