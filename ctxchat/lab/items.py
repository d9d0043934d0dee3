"""Reading an experiment's items: the shipped file, under the user's file, under the flags."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.inspect import (
    DataclassType,
    DictType,
    IntType,
    StrType,
    TupleType,
    Type,
    VarTupleType,
    type_info,
)

from ctxchat.conversation.rule import Rule
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.lab import experiments
from ctxchat.lab.experiment import Experiment, Items
from ctxchat.rules.checks import checks_of, parse_check
from ctxchat.settings.files import read_toml
from ctxchat.text import one_line, suggest

T = TypeVar("T")
_LARGEST = 10_000_000
# The start of msgspec's message, and the same in a user's words.
_WANTED = {
    "Expected `int`": f"a whole number from 0 to {_LARGEST:,}",
    "Expected `bool`": "true or false",
    "Expected `str`": "some words in quotes",
    "Expected `array`": 'a pair, as in ["first", "second"]',
    "Expected `object`": "a table of keys",
}
_FLAGS = {"checks": "--check"}


@dataclass(frozen=True)
class ExperimentFiles:
    """An experiment as named on the command line."""

    name: str
    kind: str
    experiment: Experiment[Any]
    files: Sequence[tuple[Path, Mapping[str, Any]]]  # the shipped one first

    def items(self, flags: Mapping[str, Any], tiny: bool) -> Items:
        keys = [each.name for each in fields(self.experiment.items)]
        if unused := [key for key in flags if key not in keys]:
            raise UsageError(f"{_FLAGS.get(unused[0], '--' + unused[0])} does not apply to {self.name}.")
        values: dict[str, Any] = {}
        for path, data in self.files:
            if not isinstance(small := data.get("tiny", {}), dict):
                raise CtxchatError("experiment", f"{path}: tiny must be a table of keys.")
            values = self._over(values, {key: data[key] for key in data if key not in ("experiment", "tiny")})
            values = self._over(values, small) if tiny else values
        try:
            items: Items = read_table(self.experiment.items, values)
        except ValueError as error:
            raise CtxchatError("experiment", f"{self.files[-1][0]}: {error}") from error
        try:
            return read_table(self.experiment.items, self._over(values, flags)) if flags else items
        except ValueError as error:
            raise UsageError(f"Cannot run {self.name} with these options: {error}") from error

    def _over(self, values: Mapping[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
        stale = {key for cause in layer for key in self.experiment.dependent.get(cause, ())}
        return {key: values[key] for key in values if key not in stale} | dict(layer)


def find(name: str) -> ExperimentFiles:
    """A shipped experiment, one of the user's by its name, or any TOML file by its path."""
    if name in experiments.TABLE:
        shipped = experiments.shipped(name)
        return ExperimentFiles(name, name, experiments.load(name), [(shipped, read_toml(shipped))])
    own = experiments.users()
    if name not in own and not name.lower().endswith(".toml") and Path(name).name == name:
        hint = suggest(name, [*experiments.TABLE, *own])
        raise UsageError(f"There is no experiment {one_line(name, 40)!r}. {hint} A .toml file works too.")
    path = own.get(name) or Path(name)
    if not (data := read_toml(path)):
        raise CtxchatError(
            "experiment", f"{path} is empty. `ctxchat lab custom --template` prints one to start from."
        )
    kind = data.get("experiment", experiments.CUSTOM)
    kind = kind.strip().lower() if isinstance(kind, str) else kind
    if not isinstance(kind, str) or kind not in experiments.TABLE:
        hint = suggest(str(kind), experiments.TABLE)
        raise CtxchatError(
            "experiment", f"{path}: there is no experiment {one_line(str(kind), 40)!r}. {hint}"
        )
    shipped = experiments.shipped(kind)
    # The shipped custom file is an example, with nothing to inherit.
    base = {"title": path.stem, "trials": 10} if kind == experiments.CUSTOM else read_toml(shipped)
    return ExperimentFiles(path.stem, kind, experiments.load(kind), [(shipped, base), (path, data)])


def checked(text: str, checks: Sequence[str]) -> Rule:
    """For `Items`: a rule with checks as `/rules check` takes them, or else those that its words give."""
    try:
        rule = Rule(0, text, checks=tuple(map(parse_check, checks)) or None)
    except UsageError as error:
        raise ValueError(error.message) from error
    if not checks_of(rule):
        raise ValueError(
            f"ctxchat cannot check {one_line(text, 60)!r} from its words alone. "
            'Give a check, as in --check "max-words 50" or, in a file, checks = ["max-words 50"]'
        )
    return rule


def read_table(kind: type[T], table: Mapping[str, Any]) -> T:
    """A file's table as the dataclass `kind`, for lessons too. Raises ValueError, as a sentence."""
    try:
        return msgspec.convert(_tidied(type_info(kind), table, ""), kind)
    except ValueError as error:
        problem, _, path = str(error).removesuffix("`").partition(" - at `$.")
        where = re.sub(r"\[(\d+)\]", lambda index: f"[{int(index[1]) + 1}]", path).replace("[...]", "")
        wanted = next((words for start, words in _WANTED.items() if problem.startswith(start)), "")
        text = f"{where} must be {wanted}" if wanted else f"in {where}, {problem}" if where else problem
        raise ValueError(text if text.endswith((".", "?")) else f"{text}.") from error


def _tidied(kind: Type, value: Any, where: str) -> Any:
    """Allow for how people write, with one item for a list or a number in quotes, and catch their slips."""
    match kind, value:
        case DataclassType(fields=members), dict():
            kinds, prefix = {each.name: each.type for each in members}, f"{where}." if where else ""
            for key in value.keys() - kinds.keys():
                raise ValueError(f"there is no key {prefix}{one_line(key, 40)}. {suggest(key, kinds)}")
            for key in (each.name for each in members if each.required):
                if value.get(key, []) in ([], (), {}):
                    raise ValueError(f"{prefix}{key} is {'empty' if key in value else 'missing'}. Add it")
            return {key: _tidied(kinds[key], each, prefix + key) for key, each in value.items()}
        case DictType(value_type=inner), dict():
            return {key: _tidied(inner, each, f"{where}.{key}") for key, each in value.items()}
        case VarTupleType(item_type=inner), _:
            values = value if isinstance(value, list | tuple) else [value]
            return [_tidied(inner, each, f"{where}[{index}]") for index, each in enumerate(values, 1)]
        case TupleType(), list():
            return [_tidied(StrType(), each, where) for each in value]
        case IntType(), int() | str():
            if not re.fullmatch(r"\s*[0-9]{1,8}\s*", str(value)) or int(value) > _LARGEST:
                raise ValueError(f"{where} must be {_WANTED['Expected `int`']}")
            return int(value)
        case StrType(), str():
            return value.strip() or None
    return value
