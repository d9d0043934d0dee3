"""Rule sets: the register saved as TOML, to be loaded into other chats."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import tomli_w

from ctxchat.conversation.rule import Guard, Rule
from ctxchat.errors import CtxchatError
from ctxchat.rules.checks import checks_of, parse_check
from ctxchat.settings import paths
from ctxchat.settings.config import check_values
from ctxchat.settings.files import read_toml, write_private
from ctxchat.settings.table import RULE
from ctxchat.text import one_line, read_text, suggest, typed_path


def folder() -> Path:
    return paths.config_dir() / "rules"


def rule_set_names() -> list[str]:
    return sorted(path.stem for path in folder().glob("*.toml"))


def _path(name: str) -> Path:
    """A bare name is a file in the config folder; anything else is a path."""
    path = typed_path(name)
    return path if path.suffix.lower() == ".toml" or len(path.parts) > 1 else folder() / f"{name}.toml"


def load_rule_set(name: str) -> list[Rule]:
    """Rules with no ids yet."""
    path = _path(name)
    if not path.exists() and (folder() / name).is_file():
        path = folder() / name
    if not path.exists():
        raise CtxchatError("not_found", f"There is no rule set {path}. {suggest(name, rule_set_names())}")
    data = read_toml(path)
    entries = data.pop("rules", None) or data.pop("rule", None)
    if data or not isinstance(entries, list):
        raise CtxchatError(
            "config", f'{path} must hold [[rules]] tables, each with text = "…", and nothing else.'
        )
    return [_rule({"text": entry} if isinstance(entry, str) else entry, path) for entry in entries]


def _rule(entry: Any, path: Path) -> Rule:
    values = check_values(entry, RULE, path, "rules.")
    if not values.get("text", "").strip():
        raise CtxchatError("config", f'{path}: every rule needs text = "…".')
    try:
        checks = tuple(map(parse_check, values["checks"])) if "checks" in values else None
    except CtxchatError as error:
        raise CtxchatError("config", f"{path}: {error.message}") from error
    guards = [Guard(tools, "ask") for tools in values.get("ask", ())]
    guards += [Guard(tools, "never") for tools in values.get("never", ())]
    enforced = values.get("enforced", False)
    judged = values.get("judged", False)
    rule = Rule(
        0, values["text"], origin="set", checks=checks, judged=judged, enforced=enforced, guards=tuple(guards)
    )
    if enforced and not (judged or checks_of(rule)):
        raise CtxchatError(
            "config",
            f'{path}: ctxchat cannot check "{one_line(rule.text, 60)}", so it cannot be enforced. '
            'Give it checks = ["…"], or take out enforced.',
        )
    return rule


def save_rule_set(name: str, rules: Sequence[Rule]) -> Path:
    path = _path(name)
    if path.exists():
        header, _, rest = read_text(path).partition("\n")
        if header != _header(rest):
            raise CtxchatError(
                "file",
                f"{path} was written or changed by hand, and is left as it is. Choose another name, or delete"
                " that file.",
            )
    body = _tables(rules)
    write_private(path, f"{_header(body)}\n{body}")
    return path


def _always_file() -> Path:
    return paths.config_dir() / "always.toml"


def load_always() -> dict[str, Rule]:
    """The rules that /pin --always keeps for every new chat, by their text."""
    path = _always_file()
    return {rule.text: rule for rule in load_rule_set(str(path))} if path.exists() and read_toml(path) else {}


def change_always(remove: Collection[str], add: Sequence[Rule] = ()) -> dict[str, Rule]:
    """The file is read again first, since another ctxchat may have changed it."""
    rules = [rule for text, rule in load_always().items() if text not in remove]
    write_private(_always_file(), f"# Written by /pin --always.\n{_tables([*rules, *add])}")
    return load_always()


def _tables(rules: Sequence[Rule]) -> str:
    return "\n".join(f"[[rules]]\n{tomli_w.dumps(_entry(rule))}" for rule in rules)


def _header(body: str) -> str:
    """The checksum tells a set that we saved, and may replace, from one that the user has worked on."""
    return f"# Saved by ctxchat ({crc32(body.encode()):08x}). Once you edit it, /rules save leaves it alone."


def _entry(rule: Rule) -> dict[str, Any]:
    entry: dict[str, Any] = {"text": rule.text}
    if rule.checks is not None:
        entry["checks"] = [f"{check.kind} {check.argument}".strip() for check in rule.checks]
    if rule.judged:
        entry["judged"] = True
    if rule.enforced:
        entry["enforced"] = True
    for guard in rule.guards:
        entry.setdefault(guard.action, []).append(guard.tools)
    return entry
