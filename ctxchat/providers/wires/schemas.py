"""A tool's schema in the form that every service accepts."""

from ctxchat.conversation.message import ToolSpec
from ctxchat.json_values import Json, array, dig, mapping, mappings, parsed, string

_COMBINERS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_TOP = (*_COMBINERS, "not", "enum", "$ref")
_DEEPEST = 4  # A schema may refer to itself.


def schema(tool: ToolSpec) -> Json:
    """One object with properties. Alternatives are merged, and the tool's server checks the arguments."""
    given = mapping(parsed(tool.schema))
    if given.keys().isdisjoint(_REFUSED_AT_TOP):
        return {**given, "type": "object", "properties": given.get("properties") or {}}
    properties, required = _merged(given, given, _DEEPEST)
    rest = {key: value for key, value in given.items() if key not in _REFUSED_AT_TOP}
    return {**rest, "type": "object", "properties": properties, "required": required}


def _merged(part: Json, root: Json, depth: int) -> tuple[Json, list[str]]:
    """The properties that a schema allows in any of its branches, and those that all of them require."""
    properties = dict(mapping(part, "properties"))
    required = [name for name in array(part.get("required")) if isinstance(name, str)]
    groups = [(key, list(mappings(part.get(key)))) for key in _COMBINERS]
    if reference := string(part.get("$ref")):
        groups.append(("allOf", [mapping(dig(root, *reference.split("/")[1:]))]))
    for key, group in groups if depth else ():
        branches = [_merged(branch, root, depth - 1) for branch in group]
        forms: dict[str, list[Json]] = {}
        for allowed, needed in branches:
            for name, form in allowed.items():
                if form not in forms.setdefault(name, []):
                    forms[name].append(form)
            required += [n for n in needed if key == "allOf" or all(n in other for _, other in branches)]
        for name, found in forms.items():
            joined = found[0] if len(found) == 1 else {"allOf" if key == "allOf" else "anyOf": found}
            properties.setdefault(name, joined)
    return properties, [name for name in dict.fromkeys(required) if name in properties]
