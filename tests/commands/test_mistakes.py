"""What a newcomer may type, and the answer that it should get."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest

from lcparse.cli import common

TRAIN = "train --grammar owls.cfg --corpus corpus.txt"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        (f"{TRAIN} --output z.svg --plot z.svg", 2, "different files"),
        (f"{TRAIN} --output -", 1, "name a file"),
        (f"{TRAIN} --iterations -1", 2, "from 0 up"),
        (f"{TRAIN} --memory lots", 2, "500M"),
        (f"{TRAIN} --product 2", 2, "--latent"),
        ("parse owls.cfg corpus.txt --kbest 2 --decode constituents", 2, "one tree"),
        ("parse owls.cfg corpus.txt --sample 2 --probs", 2, "--kbest"),
        ("surprisal owls.cfg corpus.txt --form brackets", 2, "brackets"),
        ("evaluate owls.cfg --treebank tree.mrg --gold-tags", 1, "trained on a treebank"),
        ("evaluate owls.cfg --treebank tree.mrg", 0, "tree 1: unknown word 'cats'"),
        ("parse owls.cfg tree.mrg", 0, "looks like a treebank"),
    ],
)
def test_mistakes_are_named(run, line, status, message):
    Path("tree.mrg").write_text("( (S\n (NP (N cats)) (VP (V sleep))) )\n")
    assert message in run(line, status).stderr
    assert not [*Path().glob("*.model"), *Path().glob("z.*")]


def test_a_file_on_standard_input_is_not_replaced():
    before = Path("corpus.txt").read_text()
    command = [Path(sys.executable).with_name("lcparse"), "train", "--grammar", "owls.cfg"]
    with Path("corpus.txt").open() as corpus:
        done = subprocess.run([*command, "--corpus", "-", "--output", "corpus.txt"], stdin=corpus)
    assert (done.returncode, Path("corpus.txt").read_text()) == (1, before)


def test_a_full_disk_under_the_output_is_a_message(run, monkeypatch):
    def full(text):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(common, "write", full)
    assert "No space left" in run("parse owls.cfg corpus.txt", 1).stderr


def test_a_sentence_past_a_limit_fails_alone(run):
    Path("deep.cfg").write_text("S -> 'a' S | 'a'")
    drawn = run("parse deep.cfg --draw", stdin="a " * 300 + "\na\n")
    assert "line 1" in drawn.stderr
    assert drawn.stdout.splitlines()[1:] == ["S ─ a"]
    counted = run("count deep.cfg --json", stdin="a " * 10_001 + "\na\n")
    assert [record["parses"] for record in counted.records] == [None, 1]
