"""Imports point one way, make no cycles, and leave other packages' private modules alone."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

import resemblance

PACKAGE = Path(resemblance.__file__).parent
LAYERS = [
    {"plot", "sklearn", "dask"},
    {"datasets"},
    {"cases", "recommend"},
    {"measures", "neuromatrix", "belief"},
    {"relations"},
    {"engine"},
]
HEIGHT = {area: len(LAYERS) - i for i, layer in enumerate(LAYERS) for area in layer}
PATHS = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(PACKAGE.rglob("*.py"))
}
MODULES = [module for module in PATHS if module != "resemblance"]


def run_time_nodes(node):
    """All but what only a type checker reads. Imports inside functions count."""
    yield node
    only_typed = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if only_typed else ast.iter_child_nodes(node):
        yield from run_time_nodes(child)


def imports_of(module, walk=ast.walk):
    """The dotted names that a module imports from within the package."""
    path = PATHS[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    names = []
    for node in walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{source}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return [name for name in names if name.startswith("resemblance.")]


def area_of(name):
    return name.split(".")[1]


@pytest.mark.parametrize("module", MODULES)
def test_a_module_imports_only_from_lower_layers(module):
    own = area_of(module)
    others = set(map(area_of, imports_of(module))) - {own}
    assert "reference" not in others
    if own == "reference":
        assert not others
    assert all(HEIGHT[area] < HEIGHT.get(own, 0) for area in others if not area.startswith("_"))


@pytest.mark.parametrize("module", MODULES)
def test_a_module_imports_nothing_private_from_another_package(module):
    foreign = [name for name in imports_of(module) if area_of(name) != area_of(module)]
    private = [name for name in foreign if any(part[0] == "_" for part in name.split(".")[2:])]
    assert private == []


def test_imports_make_no_cycle_at_run_time():
    def sources(module):
        for name in imports_of(module, run_time_nodes):
            if area_of(name) not in ("_core", "_cpu_guard"):
                yield name if name in PATHS else name.rpartition(".")[0]

    order = graphlib.TopologicalSorter({module: set(sources(module)) for module in PATHS})
    assert set(order.static_order()) == set(PATHS)


CPP = Path(__file__).parents[1] / "cpp"


@pytest.mark.skipif(not CPP.exists(), reason="needs the sources")
@pytest.mark.parametrize("folder", ["base", "kernels"])
def test_the_lowest_cpp_layers_include_nothing_above_them(folder):
    allowed = {"base": ("base/", "kernels/base/"), "kernels": ("base/", "kernels/")}[folder]
    for path in (CPP / folder).rglob("*.?pp"):
        lines = path.read_text(encoding="utf-8").splitlines()
        included = [line.split('"')[1] for line in lines if line.startswith('#include "')]
        assert [name for name in included if not name.startswith(allowed)] == [], path
