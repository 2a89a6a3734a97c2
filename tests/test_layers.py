"""Which way imports go."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parent.parent / "lcparse"
PLUMBING = {"arrays", "errors", "extras", "jit", "messages", "simd"}
FILES = (["formats", "files"], ["formats", "model_file"])  # bytes and arrays, and no model


def imported(path):
    """The top-level parts of lcparse that a file imports, within functions too, `FILES` aside."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            parents = []
            if isinstance(node, ast.ImportFrom):
                parents += path.relative_to(PACKAGE.parent).parts[: -node.level]
                parents += [node.module] if node.module else []
            for alias in node.names:
                package, *rest = ".".join([*parents, alias.name]).split(".")
                yield from rest[:1] if package == "lcparse" and rest[:2] not in FILES else ()


SHARED = {"forest", "formats", "grammar", "learn", "model", "tree"}
GRAMMARS = {*SHARED, "evaluate", "loading", "parsing"}
MAY_IMPORT = {
    "forest": set(),
    "learn": {"forest"},
    "grammar": {"forest", "tree"},
    "formats": {"grammar", "tree"},
    "program": SHARED,
    "graphs": SHARED,
    "parsing": GRAMMARS,
    "latent": GRAMMARS,
    "chunking": GRAMMARS,
    "evaluate": {*GRAMMARS, "training"},
}


@pytest.mark.parametrize(
    "part", [path.parent.name for path in sorted(PACKAGE.glob("*/__init__.py"))]
)
@pytest.mark.skip(reason="the layers are being laid out")
def test_imports_go_one_way(part):
    found = {name for path in (PACKAGE / part).rglob("*.py") for name in imported(path)}
    assert found - PLUMBING - MAY_IMPORT[part] <= {part}


def test_nothing_in_the_core_imports_graphs():
    core = [path for path in PACKAGE.rglob("*.py") if PACKAGE / "graphs" not in path.parents]
    assert [path for path in core if "graphs" in imported(path)] == []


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
