import json
import logging
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from lcparse.cli import main

GRAMMAR = """\
S -> NP VP
VP -> 'see' NP | VP PP | 'sleep'
NP -> NP PP | 'owls' | 'mice' | 'barns'
PP -> 'in' NP
"""
CORPUS = "owls see mice in barns\nmice sleep\nowls sleep in barns\nmice sleep\n"
# Line 2 is blank, line 3 has an unknown word and line 4 has no parse.
MIXED = "mice sleep\n\ncats sleep\nsleep mice\nowls see mice in barns\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Work in a folder that holds the files above."""
    monkeypatch.chdir(tmp_path)
    for name, text in (("owls.cfg", GRAMMAR), ("corpus.txt", CORPUS), ("mixed.txt", MIXED)):
        Path(name).write_text(text)
    return tmp_path


@pytest.fixture
def run(monkeypatch):
    """Run a command line, check its exit status, and read its `records` if it has --json."""
    # pytest's own handlers would keep `logging` from falling back on standard error.
    monkeypatch.setattr(logging.getLogger("lcparse"), "handlers", [logging.lastResort])

    def invoke(line, status=0, stdin=None):
        result = CliRunner().invoke(main, shlex.split(line), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in line:
            result.records = [json.loads(record) for record in result.stdout.splitlines()]
        return result

    return invoke
