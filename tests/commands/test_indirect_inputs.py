"""Not even --force replaces a file that a command reads without its being named."""

import click
import nltk
import pytest

from lcparse import InputError
from lcparse.cli import outputs


def replace_by_force(path, inputs):
    command = click.command()(outputs.force(lambda: outputs.require_replaceable(str(path), inputs)))
    command(["--force"], standalone_mode=False)


def test_bitpars_lexicon_is_an_input(tmp_path):
    (lexicon := tmp_path / "wsj.lex").write_text("owls\tN 1\n")
    replace_by_force(lexicon, [str(tmp_path / "other.gram")])
    with pytest.raises(InputError, match="this is an input"):
        replace_by_force(lexicon, [str(tmp_path / "wsj.gram")])


def test_the_files_of_an_nltk_corpus_are_inputs(tmp_path, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    (folder := tmp_path / "corpora/treebank").mkdir(parents=True)
    for path in (inside := folder / "wsj_0001.mrg", outside := tmp_path / "notes.txt"):
        path.write_text("(S (N owls))")
    replace_by_force(outside, ["nltk:treebank"])
    with pytest.raises(InputError, match="this is an input"):
        replace_by_force(inside, ["nltk:treebank"])
