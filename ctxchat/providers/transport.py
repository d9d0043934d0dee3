"""HTTP to a provider: keys, proxies, time limits, and trying again."""

import asyncio
import contextlib
import json
import math
import random
import re
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import httpx

from ctxchat.conversation.model import Usage
from ctxchat.providers.endpoint import Endpoint, is_loopback
from ctxchat.providers.faults import ProviderError, address, fault, from_answer, quote
from ctxchat.providers.reply import Delta, News, ReplyBuilder, Waiting
from ctxchat.providers.wires import WIRES
from ctxchat.providers.wires.reader import WireReader
from ctxchat.providers.wires.wire import to_bytes
from ctxchat.version import __version__

if TYPE_CHECKING:
    from ctxchat.providers.model import Request


RETRIES = 2
LOADING_RETRIES = 30  # a local server answers 503 until its model is in memory
FIRST_WAIT = 0.5  # seconds, doubled each time
LONGEST_BACK_OFF = 8.0
LONGEST_WAIT = 120.0  # a server that asks for more is not waited for
CONNECT_TIMEOUT = 10.0
SILENCE_TIMEOUT = 600.0  # a model may think, or a slow machine read the prompt, for minutes
USAGE_TIMEOUT = 10.0  # from the finish value to the counts
CLOSE_TIMEOUT = 0.25  # from the last event to the end of the body, which frees the connection for reuse
MAX_JSON_BYTES = 64_000_000
MAX_ERROR_BYTES = 1_000_000


class Transport:
    """Connections that are kept alive between requests."""

    def __init__(self) -> None:
        self._clients: dict[tuple[bool, bool], httpx.AsyncClient] = {}

    async def stream(
        self,
        ready: Callable[[], Awaitable[Endpoint]],
        renew_key: Callable[[], Awaitable[bool]],
        request: "Request",
        reply: ReplyBuilder,
    ) -> News:
        """Send the same bytes until a reply begins, or until it is no use."""
        attempt, renewed = 1, False
        while True:
            try:
                async with contextlib.aclosing(self._attempt(await ready(), request, reply)) as deltas:
                    async for delta in deltas:
                        yield delta
                return
            except ProviderError as error:
                if (delta := reply.news()) != Delta():
                    yield delta
                if error.code == "auth" and not (renewed or reply.started) and await renew_key():
                    renewed = True
                    continue
                wait = None if reply.started else _wait(error, attempt)
                if wait is None:
                    raise
                reason = error.cause
            reply.usage, reply.finish, reply.items = Usage(), "", []
            attempt += 1
            until = time.monotonic() + wait
            while True:
                yield Waiting(wait, attempt, reason)
                await asyncio.sleep(min(wait, 1.0))
                if (wait := until - time.monotonic()) <= 0.01:
                    break

    async def _attempt(
        self, endpoint: Endpoint, request: "Request", reply: ReplyBuilder
    ) -> AsyncGenerator[Delta, None]:
        wire, clock = WIRES[request.wire], asyncio.get_running_loop().time
        headers = {**request.headers, **_key(endpoint, request.key_header, request.key_prefix)}
        reader = wire.reader(endpoint, reply, request.with_tools)
        url = wire.url(endpoint.base_url, request.suffix)
        opening = self.open(endpoint, url, headers, request.body, SILENCE_TIMEOUT)
        deadline = clock() + SILENCE_TIMEOUT
        try:
            try:
                async with opening as response:
                    chunks = response.aiter_bytes()
                    while data := await _next_chunk(chunks, reader, deadline):
                        usage, progress = reply.usage, reader.progress
                        reader.feed(data)
                        # Only progress puts off the deadline, so keep-alives alone end as silence does.
                        if reader.progress != progress:
                            deadline = clock() + _patience(reader)
                        delta = reply.news()
                        if delta.text or delta.thinking or reply.usage != usage:
                            yield delta
            except TimeoutError:
                raise _silent(endpoint, SILENCE_TIMEOUT) from None
            reader.close()
        finally:
            reply.flush()
        if (delta := reply.news()) != Delta():
            yield delta

    @contextlib.asynccontextmanager
    async def open(
        self, endpoint: Endpoint, url: str, headers: Mapping[str, str], body: bytes | None, timeout: float
    ) -> AsyncIterator[httpx.Response]:
        """A successful response whose body is still to be read. Every failure is a ProviderError."""
        limits = httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT))
        method = "GET" if body is None else "POST"
        try:
            client = self._client(endpoint, url)
            async with client.stream(method, url, content=body, headers=headers, timeout=limits) as response:
                if not response.is_success:
                    raise await _refusal(endpoint, response)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
            # The original holds the request, and so the key.
            raise _network_fault(endpoint, error, timeout) from None

    def _client(self, endpoint: Endpoint, url: str) -> httpx.AsyncClient:
        secure, local = kind = urlsplit(url).scheme == "https", is_loopback(url)
        if kind not in self._clients:
            try:
                self._clients[kind] = httpx.AsyncClient(
                    # Loading the certificates is slow, and plain HTTP has no use for them.
                    verify=httpx.create_ssl_context() if secure else False,
                    trust_env=not local,
                    follow_redirects=False,
                    limits=httpx.Limits(keepalive_expiry=90),
                    headers={"User-Agent": f"ctxchat/{__version__}"},
                )
            except OSError as error:
                cause = f"cannot be reached, since the trusted certificates did not load: {error.strerror}"
                raise fault(endpoint, "unreachable", cause, "Check SSL_CERT_FILE and SSL_CERT_DIR.") from None
            except (ImportError, ValueError, httpx.InvalidURL):
                cause = "cannot be reached through the proxy that is set"
                remedy = "Check HTTPS_PROXY, ALL_PROXY and NO_PROXY. A SOCKS proxy needs the socksio package."
                raise fault(endpoint, "unreachable", cause, remedy) from None
        return self._clients[kind]

    async def aclose(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].aclose()


async def fetch_json(
    endpoint: Endpoint,
    url: str,
    body: dict[str, Any] | None = None,
    timeout: float = 10.0,
    key_header: str | None = None,
) -> Any:
    """GET a JSON document, or POST `body` for one, in one attempt of at most `timeout` seconds.

    The key goes only to the endpoint's own host: as its wire sends it, or bare in `key_header`.
    """
    wire = WIRES[endpoint.wire]
    headers = {**wire.headers, **({} if body is None else {"Content-Type": "application/json"})}
    if urlsplit(url)[:2] == urlsplit(endpoint.base_url)[:2]:
        headers |= _key(endpoint, *((key_header, "") if key_header else wire.key_form(endpoint)))
    content = None if body is None else to_bytes(body)
    try:
        async with (
            contextlib.aclosing(Transport()) as transport,
            asyncio.timeout(timeout),
            transport.open(endpoint, url, headers, content, timeout) as response,
        ):
            data = await _body(response, MAX_JSON_BYTES)
    except TimeoutError:
        raise _silent(endpoint, timeout) from None
    if len(data) > MAX_JSON_BYTES:
        raise fault(endpoint, "stream", f"sent an answer over the limit of {MAX_JSON_BYTES / 1e6:g} MB")
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        cause = f"did not answer in JSON: {quote(endpoint, data[:2000].decode(errors='replace'))}"
        raise fault(endpoint, "stream", cause, f"Check the address ({address(endpoint)}).") from None


def _key(endpoint: Endpoint, header: str, prefix: str) -> dict[str, str]:
    key = (endpoint.key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise fault(endpoint, "auth", "was not called, since the key holds a character that no key has")
    return {header: prefix + key} if key else {}


def _patience(reader: WireReader) -> float:
    return CLOSE_TIMEOUT if reader.done else USAGE_TIMEOUT if reader.reply.finish else SILENCE_TIMEOUT


async def _next_chunk(chunks: AsyncIterator[bytes], reader: WireReader, deadline: float) -> bytes:
    """Empty at the end. Once the reply has finished, a lost connection costs no more than its counts."""
    try:
        async with asyncio.timeout_at(deadline):
            return await anext(chunks, b"")
    except (TimeoutError, httpx.TransportError):
        if not reader.finished:
            raise
        return b""


async def _body(response: httpx.Response, limit: int) -> bytes:
    data = bytearray()
    async for piece in response.aiter_bytes():
        data += piece
        if len(data) > limit:
            break
    return bytes(data)


async def _refusal(endpoint: Endpoint, response: httpx.Response) -> ProviderError:
    status, headers = response.status_code, response.headers
    if status < 400:
        target = quote(endpoint, headers.get("location", "another address").partition("?")[0])
        remedy = "Redirects are not followed, to keep the key safe. If you trust it, set --base-url to match."
        error = fault(endpoint, "bad_request", f"redirects to {target} (HTTP {status})", remedy)
        error.status = status
        return error
    text = ""
    with contextlib.suppress(httpx.HTTPError, TimeoutError):  # the status still tells the story
        async with asyncio.timeout(CONNECT_TIMEOUT):
            text = (await _body(response, MAX_ERROR_BYTES)).decode("utf-8-sig", "replace")
    error = from_answer(endpoint, status, text.strip().removeprefix("data:"))
    hopeless = error.code == "billing" or error.facts.request_limit
    if not hopeless and (told := headers.get("x-should-retry")) in ("true", "false"):
        error.passing = told == "true"
    if (asked := _asked_wait(headers, text)) is not None:
        error.retry_after = asked
    if error.passing and error.retry_after and error.retry_after > LONGEST_WAIT:
        error.message += f" It asks for a wait of {math.ceil(error.retry_after / 60):,} minutes."
        error.args, error.passing = (error.message,), False
    return error


def _asked_wait(headers: httpx.Headers, text: str) -> float | None:
    after = headers.get("retry-after", "")
    delay = re.search(r'"retryDelay":\s*"([\d.]+)s"', text)
    for value, unit in (
        (headers.get("retry-after-ms", ""), 0.001),
        (after, 1),
        (delay[1] if delay else "", 1),
    ):
        with contextlib.suppress(ValueError):
            if 0 <= (seconds := float(value) * unit) < math.inf:
                return seconds
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(after).timestamp() - time.time())
    return None


def _wait(error: ProviderError, attempt: int) -> float | None:
    """Seconds until the next attempt, or None if there is to be none."""
    loading = error.status == 503 and "loading model" in error.cause.lower()
    if not error.passing or attempt > (LOADING_RETRIES if loading else RETRIES):
        return None
    if error.retry_after is not None:
        return error.retry_after if error.retry_after <= LONGEST_WAIT else None
    return min(FIRST_WAIT * 2.0 ** (attempt - 1), LONGEST_BACK_OFF) * random.uniform(0.75, 1)


def _silent(endpoint: Endpoint, seconds: float) -> ProviderError:
    return fault(endpoint, "timeout", f"at {address(endpoint)} did not answer for {seconds:g} seconds")


def _network_fault(endpoint: Endpoint, error: Exception, timeout: float) -> ProviderError:
    if isinstance(error, httpx.ReadTimeout | httpx.WriteTimeout | httpx.PoolTimeout):
        return _silent(endpoint, timeout)
    detail = quote(endpoint, str(error)) or "no answer"
    where = f"cannot be reached at {address(endpoint)}"
    if isinstance(error, httpx.InvalidURL | httpx.UnsupportedProtocol):
        return fault(endpoint, "unreachable", where, "Give an address such as http://localhost:8000/v1.")
    if "[SSL" in detail and isinstance(error, httpx.ConnectError):
        remedy = "Check whether the server speaks HTTPS. For a private authority, set SSL_CERT_FILE."
        return fault(endpoint, "unreachable", f"{where}: {detail}", remedy)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        failure = fault(endpoint, "unreachable", f"{where}: {detail}")
        failure.passing = not is_loopback(endpoint.base_url)
        return failure
    failure = fault(endpoint, "stream", f"dropped the connection before the end of its answer: {detail}")
    failure.passing = True
    return failure
