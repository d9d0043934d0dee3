"""Textual and Rich are used through their public names, so that an upgrade cannot break the screen unseen."""

import ast
import importlib
import inspect
import re
from functools import cache
from pathlib import Path

import ctxchat.ui

ROOT = Path(ctxchat.ui.__file__).parent
LIBRARIES = ("textual", "rich")
MODULES = sorted(path for path in ROOT.rglob("*.py") if path.stem != "__init__")


def private(name):
    return name.startswith("_") and not name.endswith("__")


@cache
def private_names_of(base):
    return set(filter(private, [*vars(base), *re.findall(r"self\.(\w+)", inspect.getsource(base))]))


def test_only_the_input_parser_imports_a_private_name():
    importers = {
        path.name
        for path in MODULES
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (f"{getattr(node, 'module', '')}.{each.name}".strip(".") for each in node.names)
        if name.startswith(LIBRARIES) and any(map(private, name.split(".")))
    }
    assert importers == {"input_parser.py"}
    assert re.search(r'"textual==[\d.]+"', (Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))


def test_no_other_objects_private_name_is_touched():
    touched = [
        f"{path.name}: {ast.unparse(node)}"
        for path in MODULES
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and private(node.attr)
        if ast.unparse(node.value) != "self" and node.attr not in ("_replace", "_exit")  # both are documented
    ]
    assert touched == []


def test_no_subclass_uses_or_overrides_a_private_name_of_its_base():
    clashes = {}
    for path in MODULES:
        module = importlib.import_module(".".join(path.relative_to(ROOT.parents[1]).with_suffix("").parts))
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef):
                used = {getattr(each, "attr", None) or getattr(each, "name", "") for each in ast.walk(node)}
                for base in getattr(module, node.name).__mro__:
                    if base.__module__.startswith(LIBRARIES) and (found := used & private_names_of(base)):
                        clashes[node.name, base.__name__] = found
    assert clashes == {}
