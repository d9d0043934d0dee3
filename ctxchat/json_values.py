"""Reading JSON whose shape is not to be trusted. A value of the wrong type counts as absent."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

Json = dict[str, Any]
MAX_DEPTH = 100


def dig(value: object, *names: str) -> Any:
    """What lies at the end of a path of members, or None."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def mapping(value: object, *names: str) -> Json:
    value = dig(value, *names) if names else value
    return value if isinstance(value, dict) else {}


def is_array(value: object) -> bool:
    """An import keeps a long array in a sequence on disk, so it need not be a list."""
    return isinstance(value, Sequence) and not isinstance(value, str)


def array(value: Any) -> Sequence[Any]:
    return value if is_array(value) else ()


def mappings(value: object) -> Iterator[Json]:
    return (item for item in array(value) if isinstance(item, dict))


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < 1e15 else None


def count(*values: object) -> int | None:
    """The first of these that is a count."""
    for value in values:
        if (number := amount(value)) is not None:
            return int(number)
    return None


def sendable(value: object, depth: int = MAX_DEPTH) -> bool:
    """Whether a value can be written as JSON again: no NaN or infinity, and no deeper than the limit."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return depth > 0 and all(sendable(item, depth - 1) for item in value)
    return not isinstance(value, float) or math.isfinite(value)


def parsed(text: str) -> Any:
    """The value in a JSON text, or None if it has none that can be sent."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if sendable(value) else None


def as_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=list)
