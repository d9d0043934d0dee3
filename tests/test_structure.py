"""The shape of the source, which no single file shows."""

import ast
from collections import Counter
from pathlib import Path

import grimp

SOURCE = Path(__file__).resolve().parents[1] / "ctxchat"


def test_no_import_circle_is_over_three_files():
    """Imports for types alone, and those inside functions, count too."""
    graph = grimp.build_graph("ctxchat", cache_dir=None)
    below = {module: graph.find_upstream_modules(module) for module in graph.modules}
    circles = {
        frozenset({module, *(other for other in reached if module in below[other])})
        for module, reached in below.items()
    }
    assert [sorted(circle) for circle in circles if len(circle) > 3] == []


def test_no_public_class_name_is_used_twice():
    trees = (ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []
