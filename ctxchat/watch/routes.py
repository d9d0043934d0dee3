"""Each vendor's variable, its upstream, and its place on the proxy."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from ctxchat.errors import UsageError
from ctxchat.providers.catalogue import CATALOGUE, ollama_host
from ctxchat.settings import table

VARIABLES = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL", "ollama": "OLLAMA_HOST"}
VENDORS = {"chat": "openai", "responses": "openai", "anthropic": "anthropic", "ollama": "ollama"}
_PATHS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/responses/compact": "responses",
    "/messages": "anthropic",
    "/api/chat": "ollama",
}


def wire_of(path: str) -> str | None:
    """The wire of a path that asks a model for a reply."""
    return next((wire for end, wire in _PATHS.items() if path.rstrip("/").endswith(end)), None)


@dataclass(frozen=True)
class Route:
    vendor: str
    upstream: str  # as the vendor's SDK takes it

    @property
    def is_usual(self) -> bool:
        return self.upstream.removesuffix("/v1") == CATALOGUE[self.vendor].root

    @property
    def version(self) -> str:
        return "/v1" if urlsplit(self.upstream).path.rstrip("/").endswith("/v1") else ""

    def address(self, port: int) -> str:
        """What stands in for the upstream. It ends in /v1 if that does, since some clients look."""
        return f"http://127.0.0.1:{port}/{self.vendor}{self.version}"

    def url(self, path: str, query: str) -> str:
        """Where a request goes. `path` is what follows the vendor's name."""
        parts = urlsplit(self.upstream)
        if self.vendor == "anthropic" and self.is_usual and not path.startswith(("/v1/", "/api/")):
            path = f"/v1{path}"  # Vercel's SDK takes the variable to end in /v1, and Anthropic's does not.
        elif self.vendor == "openai" and not self.version and path.startswith("/v1/") and parts.path:
            path = path.removeprefix("/v1")  # The upstream has a version of its own, such as /v1beta/openai.
        root = parts.path.rstrip("/").removesuffix(self.version)
        return parts._replace(path=root + path, query="&".join(filter(None, (parts.query, query)))).geturl()


@dataclass(frozen=True)
class Routes:
    by_vendor: Mapping[str, Route]
    replaced: str | None = None  # the vendor whose upstream the user named

    def find(self, path: str, headers: Mapping[str, str]) -> tuple[Route, str] | None:
        """A request's route and the rest of its path. None where its key may be for some other server."""
        first, slash, rest = path[1:].partition("/")
        if first in self.by_vendor:
            return self.by_vendor[first], slash + rest
        if "anthropic-version" in headers or path.startswith("/v1/messages"):
            vendor = "anthropic"
        elif path.startswith("/api/"):
            vendor = "ollama"
        else:
            vendor = "openai" if wire_of(path) or not self.replaced else self.replaced
        if vendor == "openai" and wire_of(path) and not path.startswith("/v1/"):
            path = self.by_vendor[vendor].version + path
        return (self.by_vendor[vendor], path) if self.replaced in (None, vendor) else None


def checked(name: str, address: str) -> str:
    try:
        if not urlsplit(address := table.url(address.strip())).hostname or urlsplit(address).port == 0:
            raise ValueError
    except ValueError as error:
        raise UsageError(f"{name} is not an address. Write it as http://HOST:PORT/PATH.") from error
    return address.rstrip("/")


def upstream_of(vendor: str) -> str:
    """What the vendor's variable holds, else the vendor's own server."""
    variable = VARIABLES[vendor]
    if not (held := os.environ.get(variable, "").strip()):
        return CATALOGUE[vendor].base_url
    return (ollama_host() if vendor == "ollama" else None) or checked(variable, held)
