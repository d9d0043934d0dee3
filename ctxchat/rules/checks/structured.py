"""Replies that must be JSON, and JSON that must fit a schema."""

import json
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from ctxchat.errors import CtxchatError
from ctxchat.fences import fenced_blocks
from ctxchat.rules.checks import patterns
from ctxchat.rules.checks.finding import KEPT, Finding, Span, breach, whole
from ctxchat.text import one_line

LONGEST = 100_000
SECONDS = 3.0


def _body(reply: str) -> Span:
    """The reply, or what is inside the fence if it is one fenced block."""
    start, end = whole(reply)
    for (first, last), content, _ in fenced_blocks(reply):
        if first <= start and last >= end:
            return content
    if reply.startswith("```", start) and reply.endswith("```", start + 3, end):
        return start + (7 if reply[start + 3 : start + 7].lower() == "json" else 3), end - 3
    return start, end


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _loaded(
    reply: str, test: Callable[[Any], Finding], integer: Callable[[str], Any] = int
) -> Finding | None:
    start, end = _body(reply)
    try:
        value = json.loads(reply[start:end], parse_constant=_refuse, parse_int=integer)
    except json.JSONDecodeError as error:
        at = start + error.pos
        return breach("not valid JSON", (at, end) if at < end else whole(reply))
    except ValueError:
        return breach("not valid JSON", whole(reply))
    except RecursionError:
        return None
    return test(value)


def read_nothing(argument: str) -> str:
    if argument:
        raise ValueError("it takes no argument; to fix the shape, use schema")
    return ""


def is_json(_: str, reply: str) -> Finding | None:
    return _loaded(reply, lambda value: KEPT, str)


def _prepare(node: Any, keywords: set[str]) -> None:
    """Refuses what could reach outside or run without end."""
    if isinstance(node, dict):
        keywords.update(node)
        if isinstance(node.get("$schema"), str):
            del node["$schema"]  # it would switch back to a validator that has no time limit
        for key in ("$ref", "$dynamicRef", "$recursiveRef"):
            if isinstance(node.get(key), str) and not node[key].startswith("#"):
                raise ValueError(f"{key} may point only inside the schema; copy that part into $defs")
        if isinstance(node.get("pattern"), str) and node["pattern"]:
            patterns.compiled(node["pattern"])
        if isinstance(node.get("patternProperties"), dict):
            for pattern in filter(None, node["patternProperties"]):
                patterns.compiled(pattern)
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _prepare(child, keywords)


@lru_cache(maxsize=16)
def _schema(argument: str) -> tuple[Any, Any]:
    """The schema, and the validator class for its draft."""
    from jsonschema import Draft202012Validator, SchemaError, validators

    if len(argument) > LONGEST:
        raise ValueError(f"the schema is over {LONGEST:,} characters")
    keywords: set[str] = set()
    try:
        schema = json.loads(argument, parse_constant=_refuse)
        if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
            raise ValueError("it needs a JSON object, whose $schema if any is an address")
        draft: Any = validators.validator_for(schema, default=Draft202012Validator)
        _prepare(schema, keywords)
        draft.check_schema(schema, format_checker=None)
    except json.JSONDecodeError as error:
        raise ValueError(f"the schema is not JSON ({error})") from error
    except SchemaError as error:
        raise ValueError(f"the schema is not valid ({one_line(error.message)})") from error
    except RecursionError as error:
        raise ValueError("the schema is nested too deeply") from error
    if {"patternProperties", "unevaluatedProperties"} <= keywords:
        raise ValueError("beside patternProperties, use additionalProperties for unevaluatedProperties")
    return schema, draft


def read_schema(argument: str) -> str:
    _schema(argument)
    return argument


def _bounded(draft: Any) -> Any:
    """The draft's validator with a deadline on each keyword, and with timed patterns."""
    from jsonschema import ValidationError, validators

    deadline = time.monotonic() + SECONDS

    def on_time() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError(f"it took over {SECONDS:g} s")

    def fits(pattern: str, text: str) -> bool:
        on_time()
        return not pattern or patterns.search(pattern, text) is not None

    def pattern(validator: Any, wanted: str, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not fits(wanted, value):
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    def by_pattern(validator: Any, wanted: Any, value: Any, schema: Any) -> Iterator[Any]:
        for key in value if isinstance(value, dict) else ():
            for each in wanted:
                if fits(each, key):
                    yield from validator.descend(value[key], wanted[each], path=key)

    def additional(validator: Any, wanted: Any, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, dict):
            known = schema.get("patternProperties", ())
            rest = {key: value[key] for key in value if not any(fits(each, key) for each in known)}
            plain = {"properties": schema.get("properties", {})}
            yield from draft.VALIDATORS["additionalProperties"](validator, wanted, rest, plain)

    def unique(validator: Any, wanted: bool, value: Any, schema: Any) -> Iterator[Any]:
        # The library compares every pair of objects, with no pause at which to keep the deadline.
        if wanted and isinstance(value, list) and len(set(map(_frozen, value))) < len(value):
            yield ValidationError("its items are not unique")

    def timed(keyword: Any) -> Any:
        def run(*arguments: Any) -> Any:
            on_time()
            return keyword(*arguments)

        return run

    own = {
        "pattern": pattern,
        "patternProperties": by_pattern,
        "additionalProperties": additional,
        "uniqueItems": unique,
    }
    extend: Any = validators.extend
    return extend(draft, {name: timed(keyword) for name, keyword in {**draft.VALIDATORS, **own}.items()})


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list) else (isinstance(value, bool), value)


def fits_schema(argument: str, reply: str) -> Finding | None:
    from referencing import Registry

    schema, draft = _schema(argument)

    def test(value: Any) -> Finding:
        try:
            # An empty registry has no way to fetch anything.
            fault = next(_bounded(draft)(schema, registry=Registry()).iter_errors(value), None)
        except CtxchatError:
            raise
        except BaseException as error:
            # Running out of stack inside the library's Rust maps arrives as a panic, which is no Exception.
            if isinstance(error, KeyboardInterrupt | SystemExit):
                raise
            raise CtxchatError(
                "check",
                f"The schema could not be applied ({one_line(str(error))}). Simplify it or mend its $ref.",
            ) from error
        return breach(one_line(f"{fault.json_path}: {fault.message}"), whole(reply)) if fault else KEPT

    return _loaded(reply, test)
