"""Checking an installation: its paths, its config, the built-in engine and the providers in use."""

import asyncio
import os
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError
from ctxchat.providers.builtin.engine import check_installed
from ctxchat.providers.builtin.sources import models_dir
from ctxchat.providers.catalogue import CATALOGUE, provider_names, with_environment
from ctxchat.providers.connect import describe
from ctxchat.providers.discovery import builtin_offers, in_use
from ctxchat.providers.keys import key_source
from ctxchat.providers.listing import chat_models, located
from ctxchat.settings import paths
from ctxchat.settings.config import Config, load_config
from ctxchat.text import counted
from ctxchat.version import __version__

SECONDS = 5.0
WINDOW_SOURCES = {"set": "as set", "catalogue": "from the catalogue", "default": "assumed until connected"}


@dataclass(frozen=True)
class CheckupResult:
    section: str
    name: str
    detail: str
    state: Literal["ok", "problem", ""] = ""


async def check_up() -> list[CheckupResult]:
    system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    findings = [
        CheckupResult("ctxchat", "version", f"{__version__} on {system}"),
        _path("sessions", paths.store_file()),
        _path("logs", paths.log_dir()),
        _path("models", models_dir()),
        CheckupResult("Paths", "MCP servers", _present(paths.mcp_file())),
    ]
    try:
        config = load_config()
    except CtxchatError as error:
        # The config says where keys may go, so without it nobody is contacted.
        unchecked = CheckupResult("Providers", "all", "not checked until the config is mended")
        return [*findings, CheckupResult("Config", "file", error.message, "problem"), *_engine(), unchecked]
    providers = await asyncio.gather(*(_provider(name, config) for name in provider_names(config)))
    file = CheckupResult("Config", "file", _present(paths.config_file()), "ok")
    return [*findings, file, _model(config), *_engine(), *providers]


def _present(path: Path) -> str:
    return str(path) if os.access(path, os.F_OK) else f"{path} (not there yet)"


def _path(name: str, path: Path) -> CheckupResult:
    nearest = next(place for place in (path, *path.absolute().parents) if os.access(place, os.F_OK))
    if os.access(nearest, os.W_OK) and (nearest == path or nearest.is_dir()):
        return CheckupResult("Paths", name, _present(path), "ok")
    return CheckupResult("Paths", name, f"{path} cannot be written. Check {nearest}.", "problem")


def _model(config: Config) -> CheckupResult:
    try:
        chat = config.profile(config["profile"]) if config["profile"] else {}
        name = chat.get("model") or config["model"] or ModelChoice().name
        profile = describe(with_environment(ModelChoice(name)), config)
    except CtxchatError as error:
        return CheckupResult("Config", "model", error.message, "problem")
    window = f"a window of {profile.window:,} tokens ({WINDOW_SOURCES[profile.window_source]})"
    return CheckupResult("Config", "model", f"{profile.name}, with {window}", "ok")


def _engine() -> list[CheckupResult]:
    section = "Built-in models"
    try:
        check_installed()
    except CtxchatError as error:
        return [CheckupResult(section, "engine", error.message)]
    return [
        CheckupResult(section, "engine", f"xllamacpp {version('xllamacpp')}", "ok"),
        *(CheckupResult(section, str(offer.model), offer.detail) for offer in builtin_offers()),
    ]


async def _provider(name: str, config: Config) -> CheckupResult:
    provider = None
    try:
        provider = in_use(name, config)
        if provider is None:
            entry = CATALOGUE[name.lower()]
            unused = "not looked for" if entry.local else f"no key ({' or '.join(entry.key_envs)})"
            return CheckupResult("Providers", name, unused)
        provider = await located(provider)
        models = await chat_models(provider, SECONDS)
    except CtxchatError as error:
        if error.code == "no_list":
            return CheckupResult("Providers", name, "not checked: it has no list of models")
        if provider and provider.local and not provider.address_named:
            # Nobody asked for this server, and another program may well have its port.
            absent = f"not running at {provider.base_url}"
            return CheckupResult("Providers", name, absent if error.code == "unreachable" else error.message)
        return CheckupResult("Providers", name, error.message, "problem")
    source = key_source(provider)
    detail = f"{counted(len(models), 'model')} at {provider.place}"
    return CheckupResult(
        "Providers", name, f"{detail}, with the key from {source}" if source else detail, "ok"
    )
