"""Pointing a command at the proxy. Some clients need more than the usual variables."""

import json
import os
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.request import getproxies_environment

from ctxchat.json_values import Json, dig, mapping, parsed, string
from ctxchat.text import decode
from ctxchat.watch.routes import VARIABLES, Route, Routes, checked, upstream_of


class App:
    """A command that reads the vendors' variables."""

    vendor = "openai"  # the one that --upstream replaces

    def __init__(self, command: Sequence[str]) -> None:
        self.command = list(command)

    def own_upstream(self) -> str:
        """An address in the app's own settings, which it prefers to the variable."""
        return ""

    def routes(self, upstream: str | None, vendor: str | None) -> Routes:
        replaced = (vendor or self.vendor) if upstream else None
        named = (
            {self.vendor: checked("The address in the app's settings", own)}
            if (own := self.own_upstream())
            else {}
        )
        if upstream and replaced:
            named[replaced] = checked("--upstream", upstream)
        return Routes(
            {each: Route(each, named.get(each) or upstream_of(each)) for each in VARIABLES}, replaced
        )

    def variables(self, routes: Routes, port: int) -> dict[str, str]:
        variables = {VARIABLES[vendor]: route.address(port) for vendor, route in routes.by_vendor.items()}
        if (proxies := getproxies_environment()).keys() - {"no"} and proxies.get("no") != "*":
            direct = ",".join(filter(None, (proxies.get("no"), "127.0.0.1")))
            variables |= {"NO_PROXY": direct, "no_proxy": direct}
        return variables

    def arguments(self, routes: Routes, port: int) -> list[str]:
        return self.command


class _ClaudeCode(App):
    vendor = "anthropic"

    def own_upstream(self) -> str:
        settings = parsed(_read("CLAUDE_CONFIG_DIR", ".claude", "settings.json"))
        return string(dig(settings, "env", "ANTHROPIC_BASE_URL"))

    def variables(self, routes: Routes, port: int) -> dict[str, str]:
        variables = super().variables(routes, port)
        if routes.by_vendor["anthropic"].is_usual:
            # At any address but Anthropic's it stops deferring tools, which would change what is watched.
            variables["ENABLE_TOOL_SEARCH"] = os.environ.get("ENABLE_TOOL_SEARCH", "true")
        return variables

    def arguments(self, routes: Routes, port: int) -> list[str]:
        settings = {"env": {"ANTHROPIC_BASE_URL": routes.by_vendor["anthropic"].address(port)}}
        added = ["--settings", json.dumps(settings)] if self.own_upstream() else []
        return [self.command[0], *added, *self.command[1:]]


class _Codex(App):
    """It ignores OPENAI_BASE_URL, and takes its settings from config.toml and from -c."""

    def __init__(self, command: Sequence[str]) -> None:
        super().__init__(command)
        config: Json = {}
        with suppress(tomllib.TOMLDecodeError):
            config = tomllib.loads(_read("CODEX_HOME", ".codex", "config.toml"))
        given = {
            name.strip(): (at, value.strip().strip("\"'"))
            for at, (name, _, value) in enumerate(word.partition("=") for word in command)
            if at and command[at - 1] in ("-c", "--config")
        }
        provider = given.get("model_provider", (0, string(config.get("model_provider"))))[1]
        key = f"model_providers.{provider}.base_url"
        self._key = key if key in given or mapping(config, "model_providers", provider) else "openai_base_url"
        self._at, self._upstream = given.get(self._key, (0, string(dig(config, *self._key.split(".")))))

    def own_upstream(self) -> str:
        return self._upstream

    def arguments(self, routes: Routes, port: int) -> list[str]:
        words, setting = list(self.command), f"{self._key}={routes.by_vendor['openai'].address(port)}"
        if self._at:
            words[self._at] = setting
            return words
        # A -c after a subcommand hides those before it, so ours goes beside the user's last.
        at = max((at for at, word in enumerate(words) if word in ("-c", "--config")), default=1)
        return [*words[:at], "-c", setting, *words[at:]]


class _Opencode(App):
    """It takes ANTHROPIC_BASE_URL to end in /v1."""

    vendor = "anthropic"

    def routes(self, upstream: str | None, vendor: str | None) -> Routes:
        routes = super().routes(upstream, vendor)
        route = routes.by_vendor["anthropic"]
        if route.is_usual or routes.replaced == "anthropic":
            route = Route("anthropic", route.upstream.removesuffix("/v1") + "/v1")
        return Routes({**routes.by_vendor, "anthropic": route}, routes.replaced)


_KNOWN: dict[str, type[App]] = {"claude": _ClaudeCode, "codex": _Codex, "opencode": _Opencode}


def app_for(command: Sequence[str]) -> App:
    return _KNOWN.get(Path(command[0]).stem.lower() if command else "", App)(command)


def _read(variable: str, folder: str, name: str) -> str:
    """A file of the user's own settings. One in the working folder may never name a server."""
    try:
        return decode(Path(os.environ.get(variable) or Path.home() / folder, name).read_bytes())
    except OSError:
        return ""
