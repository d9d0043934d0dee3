"""Signing in to an MCP server by browser, through the SDK's OAuth support."""

import asyncio
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from mcp.client.oauth import BrowserAuth, FileOAuthStore

from ctxchat.settings import paths
from ctxchat.text import Tell
from ctxchat.tools.mcp_config import SHORTEST_SECRET, ServerConfig

SIGN_IN_SECONDS = 180


class SignIn:
    """Nothing happens until the server answers 401. The SDK stores the tokens and refreshes them."""

    def __init__(self, config: ServerConfig, tell: Tell) -> None:
        self._name, self._tell = config.name, tell
        self._deadlines: set[asyncio.Timeout] = set()
        self._tokens: set[str] = set()
        self.waiting = False  # the browser was opened, and the server has not taken a token since
        # The file is the user's alone. A key to encrypt it with would have to lie beside it.
        store = FileOAuthStore(paths.sign_in_dir(), encryption_key=None)
        keyed = "authorization" in map(str.lower, config.headers) or bool(urlsplit(config.url).username)
        self.auth = None if keyed else BrowserAuth("ctxchat", store=store, open_url=self._open)

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """A time limit on the server, which is put off while a person signs in."""
        async with asyncio.timeout(seconds) as deadline:
            self._deadlines.add(deadline)
            try:
                yield
            finally:
                self._deadlines.discard(deadline)

    def note_token(self, authorization: str) -> None:
        if self.auth and len(token := authorization.rpartition(" ")[2]) >= SHORTEST_SECRET:
            self._tokens.add(token)
            self.waiting = False

    def hide(self, text: str) -> str:
        """A server may quote its token in a result, which would then be stored and sent to a model."""
        for token in self._tokens:
            text = text.replace(token, "[hidden]")
        return text

    async def _open(self, url: str) -> None:
        self.waiting = True
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule((deadline.when() or 0) + SIGN_IN_SECONDS)
        self._tell(f"Sign in to MCP server {self._name} in your browser. If none opens, go to {url}")
        # Some browsers do not return until they are closed.
        threading.Thread(target=_browse, args=[url], daemon=True).start()


def _browse(url: str) -> None:
    """In a process of its own, since a browser would write on the screen or into the output of `-p`."""
    command, quiet = [sys.executable, "-I", "-m", "webbrowser", url], subprocess.DEVNULL
    subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True, check=False)
