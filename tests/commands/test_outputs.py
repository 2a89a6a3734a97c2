"""No command loses a user's file or a finished run."""

import errno
import zipfile
from pathlib import Path

import pytest

import lcparse
from lcparse.cli import progress
from lcparse.formats import files

TRAIN = "train --grammar owls.cfg --corpus corpus.txt"
CHUNK = "chunk train --corpus corpus.txt"


@pytest.mark.parametrize("command", [TRAIN, CHUNK])
@pytest.mark.parametrize("option", ["--output", "--output m --plot", "--output m --checkpoint"])
def test_another_file_is_replaced_only_by_force(run, command, option):
    mine = Path("mine.svg")
    mine.write_text("precious")
    assert "--force" in run(f"{command} {option} mine.svg", 1).stderr
    assert mine.read_text() == "precious"
    run(f"{command} {option} mine.svg --force")
    assert not mine.exists() or mine.read_bytes() != b"precious"


def test_a_zip_is_not_taken_for_a_model(run):
    with zipfile.ZipFile("thesis.docx", "w") as archive:
        archive.writestr("header", "precious")
    assert "--force" in run(f"{TRAIN} --output thesis.docx", 1).stderr


def test_an_empty_file_is_replaced_and_an_input_never(run):
    Path("empty").touch()
    run(f"{TRAIN} --output empty")
    assert "input" in run(f"{TRAIN} --output corpus.txt --force", 1).stderr
    assert "input" in run(f"{TRAIN} --checkpoint corpus.txt --force", 1).stderr


@pytest.mark.parametrize("command", [f"{TRAIN} --output m", "surprisal owls.cfg corpus.txt"])
@pytest.mark.parametrize("ending", ["svg", "png", "pdf"])
def test_a_plot_is_drawn_again(run, command, ending):
    run(f"{command} --plot p.{ending}")
    first = Path(f"p.{ending}").read_bytes()
    run(f"{command.replace('corpus.txt', 'mixed.txt')} --plot p.{ending}")
    assert Path(f"p.{ending}").read_bytes() != first


def test_a_picture_is_drawn_again_unless_it_was_edited(run):
    line, picture = "parse owls.cfg corpus.txt --svg trees", Path("trees/1.svg")
    run(line)
    run(line)
    picture.write_text(picture.read_text().replace("owls", "hawks"))
    assert "--force" in run(line, 1).stderr
    assert "hawks" in picture.read_text()
    run(f"{line} --force")
    assert "owls" in picture.read_text()


def test_the_checkpoint_outlives_a_failed_save(run, folder, monkeypatch):
    def full(path, data):
        with files._as_input_error(path):
            raise OSError(errno.ENOSPC, "No space left on device")

    line = f"{TRAIN} --output m --checkpoint-every 0"
    with monkeypatch.context() as patch:
        patch.setattr(files, "write_atomically", full)
        assert "m.checkpoint" in run(line, 1).stderr
    assert "Going on from step" in run(line).stderr
    assert list(folder.glob("m.*")) == []


@pytest.mark.parametrize("command", [f"{TRAIN} --latent 1", CHUNK])
def test_ctrl_c_keeps_a_finished_model_if_training_cannot_go_on(run, monkeypatch, command):
    def interrupt(_, step):
        seen.append(step.number)
        if command == CHUNK or seen.count(0) == 2:  # the second stage is the first with states
            raise KeyboardInterrupt

    seen = []
    run(f"{TRAIN} --output my.model")
    finished = Path("my.model").read_bytes()
    monkeypatch.setattr(progress.Bars, "stepped", interrupt)
    (record,) = run(f"{command} --output my.model --json", 130).records
    assert Path("my.model").read_bytes() == finished
    assert record["output"] == "my-interrupted.model"
    (lcparse.load_chunks if command == CHUNK else lcparse.load)(record["output"])
