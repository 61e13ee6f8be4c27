"""What import-linter's layers cannot say: no circle among files, and no class name twice."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import linreg

ROOT = Path(linreg.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): list(
        ast.walk(ast.parse(path.read_text("utf-8")))
    )
    for path in ROOT.rglob("*.py")
}


def imported(nodes):
    """Also inside functions, and for type checking."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_no_files_import_each_other_in_a_circle():
    graph = {name: MODULES.keys() & set(imported(nodes)) for name, nodes in MODULES.items()}
    assert set(TopologicalSorter(graph).static_order()) == MODULES.keys()


def test_no_two_classes_have_one_name():
    classes = (n for nodes in MODULES.values() for n in nodes if isinstance(n, ast.ClassDef))
    counts = Counter(n.name.lstrip("_") for n in classes)
    assert [name for name, count in counts.items() if count > 1] == []
