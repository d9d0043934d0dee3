"""All the MCP servers as one list of tools that can be called."""

import asyncio
import importlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ctxchat.conversation.message import ToolSpec
from ctxchat.errors import CtxchatError
from ctxchat.text import Tell, storable
from ctxchat.tools.mcp_config import ServerConfig
from ctxchat.tools.mcp_result import Result, to_result

if TYPE_CHECKING:
    from mcp import types

    from ctxchat.tools.mcp_link import Link

__all__ = ["Hub", "Result", "Tool"]

NAME_LIMIT = 64  # the strictest wire's


@dataclass(frozen=True)
class Tool:
    server: str
    name: str  # as its server knows it; the model calls it by `spec.name`
    spec: ToolSpec


class Hub:
    def __init__(
        self, servers: Iterable[ServerConfig], reserved: Iterable[str] = (), tell: Tell = lambda text: None
    ) -> None:
        self._tell = tell
        self.servers = list(servers)
        self.tools: list[Tool] = []
        self.problems = {server.name: server.problem for server in self.servers if server.problem}
        self._reserved = frozenset(reserved)
        self._links: dict[str, Link] = {}
        self._listed: dict[str, list[types.Tool]] = {}
        self._closed = False

    async def start(self) -> None:
        """Connect the servers and list their tools. Called again, it tries those that failed."""
        wanted = [s for s in self.servers if not (s.disabled or s.problem or s.name in self._listed)]
        if not wanted:
            return
        try:
            # The SDK takes most of a second to import.
            module = await asyncio.to_thread(importlib.import_module, "ctxchat.tools.mcp_link")
        except ImportError as error:
            problem = f"The MCP SDK cannot be loaded: {error}. Install ctxchat again."
            self.problems.update({server.name: problem for server in wanted})
            return
        if self._closed:
            return
        for server in wanted:
            self._links.setdefault(server.name, module.Link(server, self._tell))
        await asyncio.gather(*(self._list(server.name) for server in wanted))
        self._gather_tools()

    async def refresh(self) -> None:
        """List anew the tools of the servers that say theirs have changed."""
        if changed := [name for name, link in self._links.items() if link.changed.is_set()]:
            await asyncio.gather(*map(self._list, changed))
            self._gather_tools()

    def _gather_tools(self) -> None:
        listed = {
            (server.name, tool.name): tool
            for server in self.servers
            for tool in sorted(self._listed.get(server.name, ()), key=lambda tool: tool.name)
        }
        names = wire_names(list(listed), self._reserved)
        self.tools = [Tool(*key, _spec(names[key], tool)) for key, tool in listed.items()]

    async def call(self, tool: Tool, arguments: dict[str, Any]) -> Result:
        """The tool's result. Any failure is an error result; only cancellation raises."""
        if not (link := self._links.get(tool.server)):
            return Result(
                f"MCP server {tool.server} is not connected. See /tools.", is_error=True, fault=True
            )
        try:
            arguments = json.loads(storable(json.dumps(arguments, ensure_ascii=False, allow_nan=False)))
        except (ValueError, TypeError, RecursionError):
            return Result(f"The arguments of {tool.name} are not valid JSON. Write them again.", True)
        try:
            result = to_result(await link.call(tool.name, arguments), tool.name)
        except CtxchatError as error:
            return Result(error.message, is_error=True, fault=True)
        text = link.sign_in.hide(result.text)
        return replace(result, text=link.config.hide(text) if result.is_error else text)

    async def aclose(self) -> None:
        self._closed = True
        await asyncio.gather(*(link.aclose() for link in self._links.values()))

    async def _list(self, server: str) -> None:
        try:
            self._listed[server] = await self._links[server].list_tools()
            self.problems.pop(server, None)
        except CtxchatError as error:
            self.problems[server] = error.message


def wire_names(tools: list[tuple[str, str]], reserved: frozenset[str]) -> dict[tuple[str, str], str]:
    """A name for each (server, tool): its own if that is safe and unique, else one made from both."""
    uses = Counter(name for _, name in tools)
    names = {(s, name): name for s, name in tools if uses[name] == 1 and name == _safe(name)}
    names = {key: name for key, name in names.items() if name not in reserved}
    taken = {*reserved, *names.values()}
    for server, name in tools:
        if (server, name) not in names:
            shared = uses[name] > 1 or _safe(name) in taken
            stem = choice = _safe(f"{server[:20]}__{name}" if shared else name)
            number = 1
            while choice in taken:
                number += 1
                choice = f"{stem[: NAME_LIMIT - 6]}_{number}"
            names[server, name] = choice
            taken.add(choice)
    return names


def _safe(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    # Gemini wants a letter or an underscore first.
    return (name if re.match("[A-Za-z_]", name) else f"_{name}")[:NAME_LIMIT]


def _spec(name: str, tool: "types.Tool") -> ToolSpec:
    text = json.dumps(tool.input_schema, ensure_ascii=False, separators=(",", ":"))
    return ToolSpec(name, storable((tool.description or tool.title or "").strip()), storable(text))
