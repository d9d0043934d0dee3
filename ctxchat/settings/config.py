"""config.toml, which the user writes, over remembered.toml, which the app writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from ctxchat.errors import CtxchatError
from ctxchat.settings import paths
from ctxchat.settings.files import read_toml, write_private
from ctxchat.settings.table import APP, CHAT, PRICE, PROVIDER, Setting, texts
from ctxchat.text import suggest

Values = Mapping[str, Any]
_TOP = CHAT | APP
_GROUPS = {"providers": PROVIDER, "prices": PRICE, "profiles": CHAT}


@dataclass(frozen=True)
class Config:
    values: Values = field(default_factory=dict)
    providers: Mapping[str, Values] = field(default_factory=dict)
    prices: Mapping[str, Values] = field(default_factory=dict)  # by provider/model
    profiles: Mapping[str, Values] = field(default_factory=dict)
    keys: Mapping[str, str] = field(default_factory=dict)  # action to comma-separated keys
    # The addresses with a secret in them that this process was given, by their masked form. Never stored.
    addresses: dict[str, str] = field(default_factory=dict, repr=False)
    # The keys that were pasted into this process, by their provider's address.
    pasted_keys: dict[str, str] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> Any:
        return self.values.get(name, _TOP[name].default)

    def profile(self, name: str) -> Values:
        if name not in self.profiles:
            raise CtxchatError(
                "config", f"{paths.config_file()} has no [profiles.{name}]. {suggest(name, self.profiles)}"
            )
        return self.profiles[name]


def load_config() -> Config:
    path = paths.config_file()
    data = read_toml(path) if path.exists() else {}
    groups = {
        group: {
            name: check_values(values, table, path, f"{group}.{name}.")
            for name, values in _section(data.pop(group, {}), path, group).items()
        }
        for group, table in _GROUPS.items()
    }
    for name, price in groups["prices"].items():
        if not {"input", "output"} <= price.keys():
            raise CtxchatError("config", f'{path}: [prices."{name}"] needs both input and output.')
    keys = _section(data.pop("keys", {}), path, "keys")
    keys = check_values(keys, {name: Setting(name, texts, None, "") for name in keys}, path, "keys.")
    written = check_values(data, _TOP, path)
    remembered = check_values(_remembered(), _TOP, paths.remembered_file())
    allowed = (*remembered.get("allow_tools", ()), *written.get("allow_tools", ()))
    return Config(
        values={**remembered, **written, "allow_tools": allowed},
        keys={action: ",".join(names) for action, names in keys.items()},
        providers=groups["providers"],
        prices=groups["prices"],
        profiles=groups["profiles"],
    )


def remember(**values: Any) -> None:
    """Keep a choice made in the app. config.toml is never rewritten, and what it sets wins."""
    header = "# Written by ctxchat. Anything set in config.toml wins.\n"
    write_private(paths.remembered_file(), header + tomli_w.dumps(_remembered() | values))


def check_values(
    data: Any, table: Mapping[str, Setting], path: Path | str, prefix: str = ""
) -> dict[str, Any]:
    """A TOML table's values parsed by a table of settings; a mistake is named with its file and key."""
    values = {}
    for written, value in _section(data, path, prefix.rstrip(".")).items():
        name = written if written in table else written.strip().lower().replace("-", "_")
        if name not in table:
            raise CtxchatError(
                "config", f"{path}: {prefix}{written} is not a setting. {suggest(name, table)}"
            )
        try:
            values[name] = table[name].parse(value)
        except ValueError as error:
            raise CtxchatError("config", f"{path}: {prefix}{written} must be {error}.") from error
    return values


def _section(data: Any, path: Path | str, name: str) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise CtxchatError("config", f"{path}: {name} must be a table, written [{name}].")
    return data


def _remembered() -> dict[str, Any]:
    path = paths.remembered_file()
    return read_toml(path) if path.exists() else {}
