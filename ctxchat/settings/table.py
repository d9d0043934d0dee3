"""The one table of settings. It feeds config.toml, the flags, slash commands and the docs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

POLICIES = ("compact", "prune", "window", "full")
WIRES = ("chat", "responses", "anthropic", "ollama")
THINKING = ("default", "off", "on", "minimal", "low", "medium", "high", "xhigh", "max")
DEFAULT_BUDGET = 32_000


@dataclass(frozen=True)
class Setting:
    name: str
    parse: Callable[[Any], Any]  # raises ValueError with what it takes
    default: Any
    help: str


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text in quotes")
    return value


def texts(value: Any) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError("a list of texts in quotes")
    return tuple(items)


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false", "on", "off", "yes", "no"):
        raise ValueError("true or false")
    return word in ("true", "on", "yes")


def whole(least: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        found = re.fullmatch(r"(\d{1,3}(?:[,_ ]\d{3}){1,3}|\d{1,12})(k?)", str(value).strip().lower())
        number = int(re.sub(r"\D", "", found[1])) * (1000 if found[2] else 1) if found else -1
        if number < least:
            raise ValueError(f"a whole number, {least} or more")
        return number

    return parse


def amount(value: Any) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?(e-\d+)?", str(value).strip()):
        raise ValueError("a number, 0 or more")
    return float(value)


def one_of(*words: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        word = {"true": "on", "false": "off"}.get(word := str(value).strip().lower(), word)
        if word not in words:
            raise ValueError(f"one of {', '.join(words)}")
        return word

    return parse


def remind(value: Any) -> str:
    word = re.sub(r"^every\s+(?=\d)", "", str(value).strip().lower())
    if word not in ("auto", "always", "off") and not re.fullmatch(r"[1-9]\d{0,8}", word):
        raise ValueError("auto, always, off, or a number of messages")
    return word


def url(value: Any) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", text(value).strip(), re.IGNORECASE):
        raise ValueError("an address that starts with http:// or https://")
    return str(value).strip().partition("#")[0].rstrip("/")  # A fragment is never sent, and may be a key.


def variable(value: Any) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", text(value)):
        raise ValueError("the name of an environment variable, not the key itself")
    return str(value)


def command(value: Any) -> str | tuple[str, ...]:
    return value if isinstance(value, str) else texts(value)


def _table(*settings: Setting) -> dict[str, Setting]:
    return {setting.name: setting for setting in settings}


# What a chat starts with. A profile may set any of these.
CHAT = _table(
    Setting("model", text, None, "`PROVIDER/MODEL`; the built-in tiny model when unset"),
    Setting("helper_model", text, None, "a second model that extracts rules in the background"),
    Setting("helper_summarises", switch, False, "let the helper model write summaries, off the cache"),
    Setting("system", text, "", "the system prompt"),
    Setting("rules", texts, (), "rules pinned in every new chat"),
    Setting("rule_sets", texts, (), "saved rule sets, by name or path, loaded into every new chat"),
    Setting(
        "budget", whole(50), None, "the most input tokens in a request; 32,000 or what the window leaves"
    ),
    Setting("policy", one_of(*POLICIES), "compact", "what happens when the budget is near"),
    Setting("remind", remind, "auto", "when pinned rules are restated: `auto`, `always`, `off` or every N"),
    Setting("bare", switch, False, "no rule detection and no reminders, so that rot shows"),
    Setting("think", one_of(*THINKING), "default", "how hard the model reasons"),
    Setting("temperature", amount, None, "sampling temperature; not sent when unset"),
    Setting("reply_tokens", whole(1), None, "the longest reply; the room kept for it when unset"),
    Setting(
        "summaries",
        one_of("auto", "model", "extract", "server"),
        "auto",
        "who writes summaries: `auto`, `model`, `extract`, or `server` for the provider's own compaction",
    ),
    Setting("compact_every", whole(0), 0, "also compact after this many turns; 0 is never"),
    Setting("overlap", whole(0), 2, "turns kept whole when `compact_every` cuts"),
    Setting("handoff_every", whole(0), 0, "start over from a handoff note after this many turns; 0 is never"),
)
APP = _table(
    Setting("profile", text, None, "the profile used when `--profile` is not given"),
    Setting("theme", text, None, "a theme's name"),
    Setting("show_inspector", switch, True, "show the inspector beside the transcript; F2 changes it"),
    Setting("inspector_width", whole(0), None, "the inspector's share of the screen, in per cent"),
    Setting("find_servers", switch, True, "look for local servers at their usual ports"),
    Setting("saved_keys", texts, (), "the providers' addresses that have a key in the system keyring"),
    Setting("allow_tools", texts, (), "tools that run without asking, as `SERVER/NAME`"),
)
PROVIDER = _table(
    Setting("base_url", url, None, "the address, as the vendor's SDK takes it"),
    Setting("wire", one_of(*WIRES), None, "the protocol; `chat` for a provider of your own"),
    Setting("key_env", variable, None, "the environment variable that holds the key"),
    Setting("key_command", command, None, "a command that prints the key; run without a shell"),
    Setting("context_window", whole(1), None, "the window of this provider's models"),
)
PRICE = _table(
    Setting("input", amount, None, "US dollars for a million input tokens"),
    Setting("output", amount, None, "for a million output tokens"),
    Setting("cache_read", amount, None, "for a million read from the cache; as `input` when unset"),
    Setting("cache_write", amount, None, "for a million written to the cache; as `input` when unset"),
)
RULE = _table(
    Setting("text", text, None, "the rule, word for word"),
    Setting("checks", texts, None, "checks as `/rules check` takes them; derived from the text when unset"),
    Setting("judged", switch, False, "have a model judge each reply that the checks leave open"),
    Setting("enforced", switch, False, "ask again for a reply that breaks it"),
    Setting("ask", texts, (), "tools that always wait for approval, as globs"),
    Setting("never", texts, (), "tools that are never run, as globs"),
)
