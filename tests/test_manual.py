"""The examples in the manual and in the docstrings print what they are shown to print.

A page's `console` and `pycon` blocks run in order, in a new folder that holds the samples. An `sh`
block is not run, so it is only for setting up, such as to install or to start a cluster.
"""

import doctest
import logging
import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from transcripts import matches, run_console, run_doctest

import lcparse

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("lcparse/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]
EXAMPLE = re.compile(r"^```(console|pycon)\n(.*?)^```", re.M | re.S)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("corpora", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    # pytest's own handlers would keep `logging` from falling back on standard error.
    monkeypatch.setattr(logging.getLogger("lcparse"), "handlers", [logging.lastResort])


@pytest.mark.parametrize("page", [*PAGES, ROOT / "corpora/README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    paths = re.findall(r"`((?:lcparse|cli|examples|tests)/[\w./-]*)`", page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_python_blocks_are_quoted_from_the_examples():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    examples = "".join(path.read_text("utf-8") for path in ROOT.glob("examples/*.py"))
    blocks = re.findall(r"^```python\n(.*?)^```", manual, re.M | re.S)
    assert blocks and [block for block in blocks if block not in examples] == []


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert set(lcparse.__all__) <= set(re.findall(r"^::: lcparse\.(\w+)$", reference, re.M))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda page: page.name
)
def test_a_page_shows_what_its_examples_print(page, folder):
    text, names, report = page.read_text("utf-8"), {"__name__": "__main__"}, ""
    for example in EXAMPLE.finditer(text):
        language, block = example.groups()
        if language == "console":
            report += run_console(block)
        else:
            line = text.count("\n", 0, example.start(2))
            test = doctest.DocTestParser().get_doctest(block, {}, page.name, str(page), line)
            test.globs = names  # shared by the page's blocks
            report += run_doctest(test)
    assert not report, report


@pytest.mark.parametrize("module", MODULES)
def test_docstrings_show_what_their_examples_print(module, folder):
    tests = doctest.DocTestFinder().find(import_module(module))
    assert any(test.examples for test in tests)
    report = "".join(map(run_doctest, tests))
    assert not report, report


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("p 0.13", "p\t0.125\n", True),
        ("-7,396.57 after ... s", "-7,396.566 after 1.2 s", True),
        ("(p=1.26e-04)", "(p=0.000126248)", True),
        ("a ... b 1.0", "a b 2.0 b 1.0", True),
        ("0.13", "0.15", False),
        ("0.13", "-0.13", False),
        ("8 steps", "9 steps", False),
        ("(NP a)", "(VP a)", False),
        ("", "anything", False),
        ("a b", "a", False),
        ("a ... c", "a b", False),
    ],
)
def test_only_rounding_and_white_space_may_differ(shown, printed, expected):
    assert matches(shown, printed) is expected


def test_a_wrong_transcript_is_reported(folder):
    command = '$ echo "book a flight to kyoto" | lcparse count corpora/travel/grammar.cfg\n'
    assert run_console(command + "2 book ...\n") == ""
    assert "It prints:\n2" in run_console(command + "3 book ...\n")
