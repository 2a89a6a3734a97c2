"""Which way imports go."""

import ast
import subprocess
import sys
from pathlib import Path

import networkx
import pytest

ROOT = Path(__file__).resolve().parent.parent
# A part of the package may import only itself and the parts of earlier rows.
LAYERS = [
    {"arrays", "errors", "extras", "jit", "lazy", "memo", "messages", "samples", "simd", "tree"},
    {"forest"},
    {"grammar"},
    {"formats"},
    {"run"},
    {"learn"},
    {"model"},
    {"chart"},
    {"evaluate"},
    {"models"},
    {"loading", "training"},
    {"comparison"},
    {"graphs", "program"},
    {"cli"},
    {"__main__"},
]


def import_graph(folders):
    """Who imports whom, within functions and under TYPE_CHECKING too."""
    files = {
        ".".join((package, *path.relative_to(folder).with_suffix("").parts)): path
        for package, folder in folders.items()
        for path in folder.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in files}
    graph = networkx.DiGraph()
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                wanted = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                parts = [*name.split(".")[: -node.level], *filter(None, [node.module])]
                inner = (".".join([*parts, alias.name]) for alias in node.names)
                wanted = [one if one in modules else ".".join(parts) for one in inner]
            else:
                continue
            importer = name.removesuffix(".__init__")
            graph.add_edges_from((importer, one) for one in wanted if one in modules)
    return graph


def cycles(graph):
    return [part for part in networkx.strongly_connected_components(graph) if len(part) > 1]


@pytest.fixture(scope="module")
def graph():
    return import_graph({"lcparse": ROOT / "lcparse", "lcparse.cli": ROOT / "cli"})


def test_no_modules_import_each_other(graph):
    assert len(graph) > 100
    assert cycles(graph) == []


def test_a_cycle_through_a_lazy_import_would_be_caught(tmp_path):
    (tmp_path / "a.py").write_text("from p.b import f")
    (tmp_path / "b.py").write_text("def f():\n    from . import a")
    assert cycles(import_graph({"p": tmp_path})) == [{"p.a", "p.b"}]


def test_imports_go_down_the_layers(graph):
    level = {part: number for number, layer in enumerate(LAYERS) for part in layer}
    parts = {
        tuple(name.split(".")[1] for name in edge) for edge in graph.edges if "lcparse" not in edge
    }
    upward = {(a, b) for a, b in parts if a != b and level[a] and level[a] <= level[b]}
    assert upward | {(a, b) for a, b in parts if not level[a] and level[b]} == set()


def modules_after(*arguments):
    script = (
        "import sys; from lcparse.cli import main; main(standalone_mode=False); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, *arguments]
    return set(subprocess.check_output(command, input="show me a flight", text=True).split())


def test_help_waits_for_no_large_library():
    assert modules_after("--help") & {"click", "numpy", "numba", "nltk", "rich"} == {"click"}


def test_parsing_does_not_wait_for_nltk(travel):
    assert modules_after("parse", travel / "grammar.cfg") & {"numba", "nltk"} == {"numba"}
