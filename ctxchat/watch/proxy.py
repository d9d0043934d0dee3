"""The proxy: it passes bytes both ways as they arrive, and tells the recorder what it saw."""

import asyncio
import base64
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import count
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from ctxchat.errors import CtxchatError
from ctxchat.providers.endpoint import is_loopback, without_login
from ctxchat.watch.link import RecorderLink
from ctxchat.watch.routes import VARIABLES, Route, Routes, wire_of
from ctxchat.watch.traffic import RequestSeen, ResponseBegan, ResponseEnded, ResponseGrew, Traffic

_LARGEST_RECORDED = 100_000_000  # bytes; a larger request passes unread
_LONGEST_HEADER = 1 << 17
# These are about one connection, so they end at the proxy.
_OWN_HEADERS = re.compile(
    r"(?i)connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|host|expect"
)


class Proxy:
    def __init__(self, routes: Routes, link: RecorderLink, client: aiohttp.ClientSession) -> None:
        self._routes, self._link, self._client = routes, link, client
        self._ids = count(1)
        self._via = {vendor: _proxy_for(route.upstream) for vendor, route in routes.by_vendor.items()}

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        headers, path = request.headers, request.rel_url.raw_path
        # A page names itself in a header; one that has rebound its own name to loopback shows in Host.
        if "Origin" in headers or "Sec-Fetch-Site" in headers or not _is_local(request.host):
            return _refusal(403, "It serves programs on this machine, and no web page.")
        if headers.get("Upgrade", "").lower() == "websocket":
            return _refusal(426, "It does not relay WebSockets. Use HTTP.")  # codex then does so at once
        if not (found := self._routes.find(path, headers)):
            places = ", ".join(f"/{vendor}" for vendor in VARIABLES)
            return _refusal(404, f"That is not the wire of --upstream. Give --wire, or use {places}.")
        if headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        route, rest = found
        url, passed = route.url(rest, request.rel_url.raw_query_string), _passed_on(headers)
        wire = wire_of(rest) if request.method == "POST" else None
        if not wire or (request.content_length or 0) > _LARGEST_RECORDED:
            content = request.content if request.body_exists else None
            return await self._relay(request, route, url, passed, content, 0, lambda traffic: None)

        body, id = await request.content.read(), next(self._ids)
        named = {name.lower(): value for name, value in headers.items() if value.isascii()}
        seen = RequestSeen(id, wire, route.vendor, route.upstream, url, named, body)
        try:
            if not self._link.guards:
                self._link.tell(seen)
            elif guarded := await self._link.guard(seen):
                body = guarded
                passed.popall("Content-Encoding", None)
            passed["Content-Length"] = str(len(body))
            return await self._relay(request, route, url, passed, body, id, self._link.tell)
        finally:
            self._link.tell(ResponseEnded(id, cancelled=True))  # It counts only if it is the first end.

    async def _relay(
        self,
        request: web.BaseRequest,
        route: Route,
        url: str,
        headers: CIMultiDict[str],
        body: bytes | aiohttp.StreamReader | None,
        id: int,
        tell: Callable[[Traffic], None],
    ) -> web.StreamResponse:
        if (parts := urlsplit(url)).username is not None:
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            headers.setdefault("Authorization", f"Basic {base64.b64encode(login).decode()}")
        response = web.StreamResponse()
        try:
            async with self._client.request(
                request.method,
                URL(without_login(url), encoded=True),
                headers=headers,
                data=_whole(body) if isinstance(body, bytes) else body,
                allow_redirects=False,
                proxy=self._via[route.vendor],
            ) as answer:
                tell(ResponseBegan(id, answer.status, answer.headers.get("Content-Encoding", "")))
                response.set_status(answer.status, answer.reason)
                response.headers.extend(_passed_on(answer.headers))
                await response.prepare(request)
                async for data in answer.content.iter_any():
                    tell(ResponseGrew(id, data))
                    await response.write(data)
                tell(ResponseEnded(id))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if not request.transport or request.transport.is_closing():
                return response
            # The error's own words may hold the address, and so a key.
            cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
            place = parts.netloc.rpartition("@")[2]
            failure = (
                f"{place} {'broke off its answer' if response.prepared else 'cannot be reached'} ({cause})."
            )
            tell(ResponseEnded(id, error=failure))
            if not response.prepared:
                return _refusal(502, failure)
            request.transport.close()  # The app must see the break too, and not a clean end.
        return response


async def _whole(body: bytes) -> AsyncIterator[bytes]:
    """aiohttp warns of a large body that is given as bytes."""
    yield body


def _is_local(host: str) -> bool:
    try:
        return is_loopback(f"//{host}")
    except ValueError:
        return False


def _passed_on(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if not _OWN_HEADERS.fullmatch(name))


def _proxy_for(upstream: str) -> str | None:
    """The user's own HTTP proxy. aiohttp would find it too, but would then add logins from .netrc."""
    parts, proxies = urlsplit(without_login(upstream)), getproxies()
    if is_loopback(upstream) or proxy_bypass(parts.netloc):
        return None
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _refusal(status: int, words: str) -> web.Response:
    """In a shape that each vendor's SDK shows."""
    error = {"type": "api_error", "message": f"ctxchat watch: {words}"}
    return web.json_response({"type": "error", "error": error}, status=status)


@asynccontextmanager
async def listening(routes: Routes, link: RecorderLink, port: int) -> AsyncIterator[int]:
    """Gives the port."""
    trusted = httpx.create_ssl_context()  # Some Pythons come with no authorities of their own.
    trusted.load_default_certs()
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=trusted, keepalive_timeout=4),  # less than any server's
        timeout=aiohttp.ClientTimeout(),  # How long to wait is the app's choice.
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        auto_decompress=False,
        max_field_size=_LONGEST_HEADER,
    ) as client:
        server = web.Server(
            Proxy(routes, link, client).handle,
            handler_cancellation=True,  # A hang-up goes on to the upstream.
            auto_decompress=False,
            max_field_size=_LONGEST_HEADER,
            max_line_size=_LONGEST_HEADER,
            access_log=None,
        )
        runner = web.ServerRunner(server, shutdown_timeout=0.5)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
            except OSError as error:
                text = f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
                raise CtxchatError("serve", text) from error
            yield runner.addresses[0][1]
        finally:
            await runner.cleanup()
            await asyncio.sleep(0)  # The handlers that were cancelled tell the recorder so.
