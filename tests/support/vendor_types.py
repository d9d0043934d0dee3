"""Checking a request against the types in a vendor's SDK."""

import collections.abc
import functools
import types

import typing_extensions as hints


@functools.cache
def fields_of(shape):
    return hints.get_type_hints(shape, include_extras=True)


def fits(value, shape):
    """Whether JSON has a type. Stricter than pydantic, which lets unknown keys and lazy lists through."""
    origin, inner = hints.get_origin(shape), hints.get_args(shape)
    if origin in (hints.Required, hints.NotRequired, hints.Annotated):
        return fits(value, inner[0])
    if origin in (hints.Union, types.UnionType):
        return any(fits(value, choice) for choice in inner)
    if origin is hints.Literal:
        return value in inner
    if hints.is_typeddict(shape):
        fields = fields_of(shape)
        required = {name for name, kind in fields.items() if hints.get_origin(kind) is hints.Required}
        known = isinstance(value, dict) and required <= value.keys() <= fields.keys()
        return known and all(fits(item, fields[name]) for name, item in value.items())
    if origin in (dict, collections.abc.Mapping):
        return isinstance(value, dict) and all(fits(item, inner[1]) for item in value.values())
    if origin:
        return isinstance(value, list) and all(fits(item, inner[0]) for item in value)
    return isinstance(value, shape)
