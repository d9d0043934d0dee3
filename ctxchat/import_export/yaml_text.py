"""YAML as plain lists, objects and text: `no` and `1.10` stay as written, and no alias is expanded."""

from typing import Any

import yaml

from ctxchat.import_export import limits
from ctxchat.import_export.scanner import TOO_DEEP, Damaged

_NULLS = ("", "~", "null", "Null", "NULL")


def load(text: str) -> Any:
    if len(text) > limits.YAML_CHARACTERS:
        raise Damaged(f"YAML over the limit of {limits.YAML_CHARACTERS / 1e6:g} million characters")
    levels: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.AliasEvent):
                raise Damaged("YAML with aliases, which can unpack without limit")
            if isinstance(event, yaml.ScalarEvent):
                levels[-1].append(None if not event.style and event.value in _NULLS else event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                if len(levels) > limits.DEPTH:
                    raise Damaged(TOO_DEEP)
                levels.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                members = levels.pop()
                levels[-1].append(_mapping(members) if isinstance(event, yaml.MappingEndEvent) else members)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Damaged("not valid YAML" + (f" at line {mark.line + 1:,}" if mark else "")) from None
    return levels[0][0] if levels[0] else None


def _mapping(members: list[Any]) -> dict[str, Any]:
    pairs = zip(members[::2], members[1::2], strict=True)
    return {name: value for name, value in pairs if isinstance(name, str)}
