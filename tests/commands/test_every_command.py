"""What is written once and holds for every command."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import click
import pytest

from lcparse import cli


def commands(group=cli.main, path=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{path}{name} ")
        else:
            yield path + name, command


def test_no_repeated_option_is_ignored(run):
    single = [
        (name, option)
        for name, command in commands()
        for option in command.params
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
    ]
    assert {"train", "chunk train", "graph parse"} <= {name for name, _ in single}
    for name, option in single:
        message = run(f"{name} {option.opts[0]} 1 {option.opts[-1]} 2", 2).stderr
        assert option.opts[0] in message and "given 2 times" in message


def test_a_flag_may_be_repeated_and_a_value_may_look_like_an_option(run):
    assert len(run("count owls.cfg corpus.txt --json --json").records) == 4
    assert "given 2 times" not in run("perplexity owls.cfg --corpus --corpus", 1).stderr


def test_click_expands_no_globs_on_windows(monkeypatch):
    asked = {}
    monkeypatch.setattr(cli, "main", lambda **options: asked.update(options))
    monkeypatch.setattr(cli, "gc", type("", (), {"set_threshold": id, "freeze": list}))
    monkeypatch.setattr(sys, "argv", ["lcparse", "train"])
    monkeypatch.setattr(sys, "stdout", None)
    cli.run()
    assert asked == {"windows_expand_args": False}


WORD = "a\x1b]0;title\x07\x9b2J"


def test_a_terminal_gets_no_escape_sequence_and_a_pipe_gets_the_word(run):
    pty = pytest.importorskip("pty")
    Path("odd.cfg").write_text(f"S -> '{WORD}'", "utf-8")
    Path("odd.txt").write_text(f"{WORD}\nb{WORD}\n", "utf-8")
    assert WORD in run("parse odd.cfg odd.txt").stdout
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("lcparse"), "parse", "odd.cfg", "odd.txt", "--json"]
    subprocess.run(command, stdout=theirs, stderr=theirs, check=True)
    os.close(theirs)
    shown = ""
    with contextlib.suppress(OSError), os.fdopen(ours, encoding="utf-8") as terminal:
        for line in terminal:
            shown += line
    assert not set(shown) & set("\x1b\x07\x9b")
    assert "line 2" in shown
    first = next(line for line in shown.splitlines() if line.startswith("{"))
    assert WORD in json.loads(first)["tree"]


def test_errors_hold_no_escape_sequence(run):
    assert "\\u001b" in run(f"parse '{WORD}'", 1).stderr
    assert "\x07" not in run(f"parse owls.cfg corpus.txt '{WORD}'", 2).stderr
