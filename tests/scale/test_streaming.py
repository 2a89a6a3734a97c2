"""Text is the same however it arrives, and commands answer each line before the next comes."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcparse.errors import InputError
from lcparse.formats.text import stream_lines

LCPARSE = Path(sys.executable).with_name("lcparse")


def arriving(blocks, encoding="utf-8"):
    rest = iter(blocks)
    buffer = SimpleNamespace(read1=lambda size: next(rest, b""))
    with patch.object(sys, "stdin", SimpleNamespace(buffer=buffer)):
        return [
            pair for first, lines in stream_lines("-", encoding) for pair in enumerate(lines, first)
        ]


@given(
    st.text("aé語 \r\n", max_size=20),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(1, 7),
)
def test_lines_do_not_depend_on_where_reads_end(text, written, size):
    data = text.encode(written)
    blocks = [data[start : start + size] for start in range(0, len(data), size)]
    assert arriving(blocks) == list(enumerate(text.splitlines(), 1))


def test_a_bad_byte_in_a_later_read_has_its_line():
    with pytest.raises(InputError, match="line 4: byte 0xEB"):
        arriving([b"a\r", b"\nb\nc", b"\nZo\xeb\n"])


@pytest.fixture
def grammar(tmp_path):
    (tmp_path / "g.cfg").write_text("S -> S S | 'a'\n")
    return tmp_path / "g.cfg"


def started(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([LCPARSE, *arguments], bufsize=0, **pipes)


@pytest.mark.parametrize("command", ["parse", "surprisal", "count"])
def test_a_waiting_program_is_answered(grammar, command):
    with ThreadPoolExecutor(1) as pool, started(command, grammar, "--json") as process:
        for line, text in ((1, b"a\n"), (3, b"\na a\r"), (4, b"\na a a\n")):
            process.stdin.write(text)
            assert json.loads(pool.submit(process.stdout.readline).result(200))["line"] == line
        process.stdin.close()
        assert process.stdout.read() == b""
    assert process.returncode == 0


def test_a_closed_pipe_ends_quietly(grammar):
    with started("parse", grammar) as process:
        process.stdout.close()
        process.stdin.write(b"a a\n")
        process.wait(200)  # though its input is still open
        assert b"Error" not in process.stderr.read()
