"""The guests' one way to the model. It adds the key, and holds the room to its cost."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace

from aiohttp import web

from ctxchat.context.labels import dollars
from ctxchat.conversation.model import ModelChoice, Usage
from ctxchat.errors import CtxchatError
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.faults import ProviderError
from ctxchat.providers.model import Model
from ctxchat.providers.prices import cost_of
from ctxchat.providers.reply import ReplyBuilder
from ctxchat.providers.template import rendered_template
from ctxchat.providers.transport import SILENCE_TIMEOUT, Transport
from ctxchat.providers.wires import WIRES
from ctxchat.settings.config import Config
from ctxchat.ui.learn.room.ticket import BROKEN, GUEST_REPLY, GUEST_REQUEST, SPENT

_FRAMING = 1000  # tokens that a server may add to a request's own


@dataclass(eq=False)
class _Bill:
    dollars: float


class Purse:
    """The room's money. A request sets aside the most that it could cost, until its real cost is known."""

    def __init__(self, choice: ModelChoice, config: Config, limit: float) -> None:
        self.limit, self.spent = limit, 0.0
        self._choice, self._config = choice, config
        self._open: list[_Bill] = []
        self._settled = asyncio.Event()

    def cost(self, usage: Usage) -> float | None:
        cost = cost_of(self._choice, self._config, usage, time.time())
        return cost.dollars if cost else None

    def most(self, size: int) -> float | None:
        """For a request of so many bytes. No token is shorter than a byte, and a cache write is dearest."""
        tokens = size + _FRAMING
        return self.cost(Usage(tokens, cache_write_tokens=tokens, output_tokens=GUEST_REPLY))

    @asynccontextmanager
    async def bill(self, size: int) -> AsyncIterator[_Bill]:
        bill = _Bill(self.most(size) or 0.0)
        while self.spent + sum(each.dollars for each in (*self._open, bill)) > self.limit:
            if not self._open:
                limit = dollars(self.limit)
                raise CtxchatError("spent", f"A request was refused: it could pass --max-cost, {limit}.")
            # Those under way will mostly cost far less than was set aside, so they are waited for.
            self._settled.clear()
            await self._settled.wait()
        self._open.append(bill)
        try:
            yield bill
        finally:
            self._open.remove(bill)
            self.spent += bill.dollars
            self._settled.set()


class Relay:
    """It passes bytes on unchanged, so a guest's Sent pane is still what the model got."""

    def __init__(self, model: Model, purse: Purse, at_once: int, tell: Callable[[str], None]) -> None:
        self._model, self._purse, self._tell = model, purse, tell
        self._wire = WIRES[model.endpoint.wire]
        self._key_header, self._key_prefix = self._wire.key_form(model.endpoint)
        self._transport = Transport()
        self._turns = asyncio.Semaphore(at_once)  # It is fair, so guests are served in the order they asked.
        self._keys: set[str] = set()
        self._url = ""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        app = web.Application(client_max_size=GUEST_REQUEST)
        app.router.add_post(self._wire.path, self._answer)
        app.router.add_post("/apply-template", self._template)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self._url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield
        finally:
            await runner.cleanup()
            await self._transport.aclose()

    @contextmanager
    def admitted(self) -> Iterator[Endpoint]:
        """An address and a key that work for as long as one guest stays."""
        key = secrets.token_urlsafe(24)
        self._keys.add(self._key_prefix + key)
        try:
            yield replace(self._model.endpoint, base_url=self._url, key=key, key_hint="", compacts=False)
        finally:
            self._keys.remove(self._key_prefix + key)

    async def _body(self, request: web.Request) -> bytes:
        if request.headers.get(self._key_header) not in self._keys:
            raise web.HTTPUnauthorized
        return await request.read()

    async def _template(self, request: web.Request) -> web.Response:
        return web.json_response({"prompt": await rendered_template(self._model, await self._body(request))})

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        body, response = await self._body(request), web.StreamResponse()
        try:
            async with self._turns, self._purse.bill(len(body)) as bill:
                await self._forward(request, body, response, bill)
        except ConnectionError:
            pass  # The guest has stopped the reply, or left.
        except CtxchatError as error:
            if not response.prepared:
                return self._refusal(error)
            self._tell(error.message)
        return response

    async def _forward(
        self, request: web.Request, body: bytes, response: web.StreamResponse, bill: _Bill
    ) -> None:
        wire, reply = self._wire, ReplyBuilder()
        endpoint = await self._model.ready()
        reader = wire.reader(endpoint, reply, True)
        headers = {"Content-Type": "application/json", **wire.headers}
        if endpoint.key:
            headers[self._key_header] = self._key_prefix + endpoint.key.strip()
        url = wire.url(endpoint.base_url)
        try:
            async with self._transport.open(endpoint, url, headers, body, SILENCE_TIMEOUT) as answer:
                async for chunk in answer.aiter_bytes():
                    reader.feed(chunk)  # An error in the stream is raised here, before a guest can read it.
                    await response.prepare(request)
                    await response.write(chunk)
                    if reader.done:
                        break
        except ProviderError as error:
            if not response.prepared and (error.status or error.code == "unreachable"):
                bill.dollars = 0.0
            raise
        with suppress(ProviderError):
            reader.close()
            if (cost := self._purse.cost(reply.usage)) is not None:
                bill.dollars = cost

    def _refusal(self, error: CtxchatError) -> web.Response:
        """A guest learns what was wrong with the request. What is wrong with the account is the teacher's."""
        if (
            isinstance(error, ProviderError)
            and error.code in ("bad_request", "overflow")
            and error.status == 400
        ):
            return web.json_response({"error": {"message": error.cause}}, status=400)
        self._tell(error.message)
        if isinstance(error, ProviderError) and error.passing:
            return web.json_response({"error": {"message": "the room's model is busy"}}, status=429)
        return web.Response(status=SPENT if error.code == "spent" else BROKEN)
