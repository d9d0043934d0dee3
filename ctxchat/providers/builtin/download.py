"""Fetching files from Hugging Face so that an interrupted download goes on where it stopped.

huggingface_hub gives the addresses and the user's token. Its own downloader starts again after an
interruption and cannot be cancelled, so the bytes come through httpx.
"""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
from huggingface_hub import constants, get_token, hf_hub_url

from ctxchat.errors import CtxchatError

ATTEMPTS = 3  # in a row that bring nothing new


class ModelHub:
    """One repository."""

    def __init__(self, client: httpx.AsyncClient, repo: str) -> None:
        self._client = client
        self._repo = repo
        self._endpoint = os.environ.get("HF_ENDPOINT", constants.ENDPOINT).rstrip("/")

    async def files(self) -> list[str]:
        response = await self._client.get(f"{self._endpoint}/api/models/{self._repo}")
        response.raise_for_status()
        try:
            return [str(file["rfilename"]) for file in response.json()["siblings"]]
        except (ValueError, KeyError, TypeError) as error:
            raise httpx.DecodingError("the answer was not a list of files") from error

    async def fetch(self, name: str, target: Path, progress: Callable[[int, int | None], None]) -> None:
        """Download one file. `target` appears only when it is whole."""
        if target.exists():
            return
        url = hf_hub_url(self._repo, name, endpoint=self._endpoint)
        size, tag = await self._describe(url)
        # The tag is in the name, so that parts of two versions are never joined.
        part = target.with_name(f"{target.name}.{hashlib.sha256(tag.encode()).hexdigest()[:12]}.part")
        part.touch()
        if size and size - part.stat().st_size > shutil.disk_usage(target.parent).free:
            raise CtxchatError(
                "download", f"{self._repo} needs {size / 1e6:,.0f} MB in {target.parent}. Free some space."
            )
        furthest, failures = part.stat().st_size, 0
        while True:
            try:
                await self._append(url, part, size, progress)
                break
            except httpx.TransportError:
                failures = 0 if part.stat().st_size > furthest else failures + 1
                furthest = max(furthest, part.stat().st_size)
                if failures == ATTEMPTS:
                    raise
                await asyncio.sleep(0.2 * failures)
        if not await asyncio.to_thread(_is_whole, part, size, tag):
            part.unlink()
            raise CtxchatError("download", f"{name} of {self._repo} arrived damaged. Try again.")
        part.replace(target)

    async def _describe(self, url: str) -> tuple[int | None, str]:
        """A file's size and version. For a large file the hub states both on its redirect."""
        response = await self._client.head(url)
        response.raise_for_status()
        linked = next(
            (r.headers for r in (*response.history, response) if "x-linked-etag" in r.headers), None
        )
        size = (linked and linked.get("x-linked-size")) or response.headers.get("content-length", "")
        tag = linked["x-linked-etag"] if linked else response.headers.get("etag", "")
        return (int(size) or None) if size.isdecimal() else None, tag.removeprefix("W/").strip('"')

    async def _append(
        self, url: str, part: Path, size: int | None, progress: Callable[[int, int | None], None]
    ) -> None:
        have = part.stat().st_size if size else 0
        if size and have >= size:
            return
        headers = {"Range": f"bytes={have}-"} if have else {}
        async with self._client.stream("GET", url, headers=headers) as response:
            response.raise_for_status()
            with part.open("ab" if response.status_code == 206 else "wb") as file:
                async for chunk in response.aiter_bytes():
                    file.write(chunk)
                    progress(file.tell(), size)
        if size and part.stat().st_size < size:
            raise httpx.ReadError("the connection closed early")


@asynccontextmanager
async def open_hub(repo: str) -> AsyncIterator[ModelHub]:
    """A repository whose every failure comes out as one clear message."""
    if constants.HF_HUB_OFFLINE:
        raise CtxchatError("download", f"{repo} is not downloaded yet, and HF_HUB_OFFLINE is set. Unset it.")
    try:
        async with await asyncio.to_thread(_client) as client:
            yield ModelHub(client, repo)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CtxchatError("download", f"Cannot download {repo}: {_explain(error)}") from error


def _client() -> httpx.AsyncClient:
    token = get_token()
    # httpx drops Authorization on a redirect to another host.
    headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {})
    timeout = httpx.Timeout(max(30, constants.HF_HUB_DOWNLOAD_TIMEOUT), connect=15)
    try:
        return httpx.AsyncClient(headers=headers, timeout=timeout, follow_redirects=True)
    except (ImportError, OSError, ValueError, httpx.InvalidURL):
        raise CtxchatError(
            "download",
            "Cannot start a download. Check HF_TOKEN, SSL_CERT_FILE and the proxy variables; "
            "a SOCKS proxy needs the socksio package.",
        ) from None


def _explain(error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        status = error.response.status_code
        if status in (401, 403, 404):
            return (
                f"Hugging Face answered {status}. Check the name, set HF_TOKEN if the model is gated, "
                "or choose another model."
            )
        cause = f"Hugging Face answered {status}"
    elif isinstance(error, httpx.LocalProtocolError):  # its text would quote the token
        return "the Hugging Face token is malformed. Check HF_TOKEN."
    else:
        cause = "it timed out" if isinstance(error, httpx.TimeoutException) else str(error).rstrip(".")
    return f"{cause or 'the connection broke'}. Check the connection and try again; what has arrived is kept."


def _is_whole(part: Path, size: int | None, tag: str) -> bool:
    if size and part.stat().st_size != size:
        return False
    if not re.fullmatch("[0-9a-f]{64}", tag):  # only a large file's tag is its SHA-256
        return True
    with part.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == tag
