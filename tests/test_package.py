"""What `import lcparse` offers: its lazily imported names, its version and its samples."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

import lcparse
from lcparse.cli.samples import samples

ROOT = Path(__file__).resolve().parent.parent


@pytest.mark.parametrize("name", ["lcparse", "lcparse.graphs"])
def test_a_type_checker_sees_the_names_that_exist(name):
    package = import_module(name)
    body = ast.parse(Path(package.__file__).read_text("utf-8")).body
    (guard,) = (node for node in body if isinstance(node, ast.If))
    declared = {alias.name: node.module for node in guard.body for alias in node.names}
    assert set(declared) == set(package.__all__) <= set(dir(package))
    for public, module in declared.items():
        assert getattr(package, public) is getattr(import_module(module), public)
    with pytest.raises(AttributeError, match="has no attribute 'trian'"):
        _ = package.trian


def test_mypy_refuses_a_misspelled_name(tmp_path):
    script = "import lcparse\nlcparse.train\nlcparse.trian"
    # Only the package's own file is read, since to follow its imports takes a minute.
    (tmp_path / "use.py").write_text(script)
    files = [tmp_path / "use.py", ROOT / "lcparse" / "__init__.py"]
    options = ["--strict", "--follow-imports=skip", "--cache-dir", tmp_path / "cache"]
    command = [sys.executable, "-m", "mypy", *options, *files]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert 'use.py:3: error: Module has no attribute "trian"' in report
    assert "Found 1 error" in report


def test_the_package_runs_as_a_module(tmp_path):
    command = [sys.executable, "-m", "lcparse", "--version"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split()[-1] == (
        lcparse.__version__
    )


def test_samples_are_found_by_name(travel):
    assert lcparse.sample_path("travel/train.txt") == travel / "train.txt"
    with pytest.raises(lcparse.InputError, match=r"no sample 'trips'.*travel/train\.txt"):
        lcparse.sample_path("trips")


def test_copying_the_samples_keeps_an_edited_file(tmp_path, travel):
    edited = tmp_path / "travel" / "grammar.cfg"
    edited.parent.mkdir()
    edited.write_text("S -> 'mine'")
    assert "kept 1 " in CliRunner().invoke(samples, [str(tmp_path)]).output
    assert edited.read_text() == "S -> 'mine'"
    copy = tmp_path / "travel" / "treebank" / "test.mrg"
    assert copy.read_bytes() == (travel / "treebank" / "test.mrg").read_bytes()
