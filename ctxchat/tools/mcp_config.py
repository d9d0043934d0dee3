"""Reading mcp.json: the MCP servers that the user has chosen."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from ctxchat.errors import CtxchatError
from ctxchat.settings import paths
from ctxchat.text import read_text, storable

Transport = Literal["stdio", "http", "sse"]

CONFIG_LIMIT = 1_000_000  # bytes
LONGEST_TIMEOUT = 3600  # seconds; a larger number is milliseconds, which is how some clients write it
SHORTEST_SECRET = 6  # hiding "1" or "true" would shred every message

_TRANSPORTS: dict[str, Transport] = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
# With comments goes what a copy from a web page brings: no-break spaces and a code fence.
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|\xa0|```\w*")
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*+[\]}])")
_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]*?)(?::-([^{}]*))?\}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_FORM = '{"mcpServers": {"NAME": {"command": "…", "args": […]}}}'


@dataclass(frozen=True)
class ServerConfig:
    name: str
    transport: Transport = "stdio"
    command: str = ""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None
    url: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    timeout: float | None = None  # seconds, for connecting and for each call
    disabled: bool = False
    problem: str = ""  # a mistake in this entry, which keeps the server from being started
    expanded: tuple[str, ...] = field(default=(), repr=False)  # what its ${VAR}s stood for

    @property
    def secrets(self) -> list[str]:
        """Whatever in this entry may be a key, longest first."""
        address = urlsplit(self.url)
        values = [*self.env.values(), *self.headers.values(), *self.expanded, address.password or ""]
        values += [value for _, value in parse_qsl(address.query)]
        values += [value.rpartition(" ")[2] for value in self.headers.values()]  # what follows "Bearer"
        lines = {line.strip() for value in values for line in value.splitlines()}
        kept = (line for line in lines if len(line) >= SHORTEST_SECRET and not _is_path(line))
        return sorted(kept, key=lambda line: (-len(line), line))

    def hide(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "[hidden]")
        return text


def read_servers(path: Path | None = None) -> list[ServerConfig]:
    """The file's servers in its order. A mistake in one is that server's `problem`; a broken file raises."""
    path = path or paths.mcp_file()
    if not path.exists():
        return []
    document = _parse(read_text(path, CONFIG_LIMIT), path)
    if isinstance(document, dict) and isinstance(document.get("mcp"), dict):
        document = document["mcp"]
    if document == {}:
        return []
    keys = [key for key in ("mcpServers", "servers") if isinstance(document, dict) and key in document]
    if not keys or not all(isinstance(document[key], dict | None) for key in keys):
        raise CtxchatError("config", f'{path} has no "mcpServers" object. Write it as {_FORM}.')
    entries = {storable(name): entry for key in keys for name, entry in (document[key] or {}).items()}
    return [_server(name, entry, path) for name, entry in entries.items()]


def _is_path(value: str) -> bool:
    return Path(value).is_absolute() and os.path.exists(value)  # noqa: PTH110 (Path raises on a long name)


def _parse(text: str, path: Path) -> Any:
    # Comments and last commas become spaces, so that an error's line and column are the editor's.
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r".", " ", match[0]), text)
    try:
        return json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        remedy = "Write each backslash twice." if "escape" in error.msg else "Correct that line."
        raise CtxchatError("config", f"{path} is not valid JSON at {where}: {error.msg}. {remedy}") from None
    except (RecursionError, ValueError):
        raise CtxchatError("config", f"{path} is nested too deeply or has a huge number. Trim it.") from None


class _Mistake(Exception):
    """What is wrong with one entry. It never quotes a value, which might be a key."""


def _server(name: str, entry: Any, path: Path) -> ServerConfig:
    try:
        if not isinstance(entry, dict):
            raise _Mistake('it must be an object with a "command" or a "url"')
        return _ServerEntry(entry).config(name)
    except _Mistake as mistake:
        return ServerConfig(name, problem=f"MCP server {name}: {mistake}. Correct it in {path}.")


class _ServerEntry:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = {key: value for key, value in fields.items() if value is not None}
        self.expanded: list[str] = []

    def config(self, name: str) -> ServerConfig:
        if self.switch("disabled", False) or not self.switch("enabled", True):
            return ServerConfig(name, disabled=True)
        url = self.first("url", "serverUrl", "httpUrl")
        transport = self.transport(url)
        if transport != "stdio":
            url, headers = _checked_url(url), _checked_headers(self.table("headers"))
            return ServerConfig(
                name, transport, url=url, headers=headers, timeout=self.timeout(), expanded=(*self.expanded,)
            )
        command, cwd, args = self.first("command"), self.first("cwd"), self.fields.get("args", [])
        if not command:
            raise _Mistake('it needs a "command" or a "url"')
        if not isinstance(args, list):
            raise _Mistake('"args" must be a list, such as ["-y", "server"]')
        return ServerConfig(
            name,
            command=os.path.expanduser(command),  # noqa: PTH111 (Path would drop a leading "./")
            args=tuple(self.text("args", arg) for arg in args),
            env=self.table("env"),
            cwd=os.path.expanduser(cwd) or None,  # noqa: PTH111
            timeout=self.timeout(),
            expanded=(*self.expanded,),
        )

    def transport(self, url: str) -> Transport:
        kind = self.first("type", "transport")
        if not kind:
            if url and self.fields.get("command"):
                raise _Mistake('it has both a "command" and a "url", and no "type" to choose between them')
            return "stdio" if not url else "sse" if url.partition("?")[0].endswith("/sse") else "http"
        if transport := _TRANSPORTS.get(re.sub("[-_]", "", kind.lower())):
            return transport
        raise _Mistake('"type" must be stdio, http or sse')

    def switch(self, key: str, default: bool) -> bool:
        value = str(self.fields.get(key, default)).lower()
        if value not in ("true", "false"):
            raise _Mistake(f'"{key}" must be true or false')
        return value == "true"

    def timeout(self) -> float | None:
        if "timeout" not in self.fields:
            return None
        try:
            seconds = float(str(self.fields["timeout"]))
        except ValueError:
            seconds = 0
        if not seconds > 0:
            raise _Mistake('"timeout" must be a number of seconds above 0')
        return seconds if seconds <= LONGEST_TIMEOUT else min(seconds / 1000, LONGEST_TIMEOUT)

    def first(self, *keys: str) -> str:
        key = next((key for key in keys if key in self.fields), None)
        return self.text(key, self.fields[key]).strip() if key else ""

    def table(self, key: str) -> dict[str, str]:
        table = self.fields.get(key, {})
        if not isinstance(table, dict):
            raise _Mistake(f'"{key}" must be an object of names and values')
        return {name: self.text(key, value) for name, value in table.items() if value is not None}

    def text(self, key: str, value: Any) -> str:
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str) or "\0" in value:
            raise _Mistake(f'"{key}" must hold plain text')
        return _VARIABLE.sub(self.variable, storable(value))

    def variable(self, match: re.Match[str]) -> str:
        name, default = match.groups()
        value = os.environ.get(name)
        if not value and default is not None:
            return str(default)
        if value is None:
            raise _Mistake(f"the variable {name} is not set, and has no default as in ${{{name}:-VALUE}}")
        self.expanded.append(value)
        return value


def _checked_url(url: str) -> str:
    try:
        address = urlsplit(url)
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return url
    except ValueError:
        pass
    raise _Mistake('"url" must be an address that starts with http:// or https://')


def _checked_headers(headers: dict[str, str]) -> dict[str, str]:
    headers = {name.strip(): value.strip() for name, value in headers.items()}
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise _Mistake("a header's name has a space, a colon or another character that HTTP forbids")
        if not (value.isascii() and value.isprintable()):
            raise _Mistake(f"the header {name} must be one line of ASCII")
    return headers
