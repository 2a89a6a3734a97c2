"""A model file that is not whole is refused by name."""

import json
from pathlib import Path

import numpy as np
import pytest

import lcparse


@pytest.fixture
def members(kind):
    lcparse.train("owls.cfg", "corpus.txt", kind, method="em", iterations=1).save("good.model")
    with np.load("good.model") as archive:
        return dict(archive)


def refusal(run, members=None):
    if members:
        with Path("bad.model").open("wb") as file:
            np.savez(file, **members)
    result = run("parse bad.model corpus.txt", 1)
    assert result.stdout == ""
    assert "bad.model" in result.stderr
    return result.stderr


def test_a_cut_file(run, members):
    whole = Path("good.model").read_bytes()
    for size in [0, 2, *range(4, len(whole), 97), len(whole) - 1]:
        Path("bad.model").write_bytes(whole[:size])
        assert "cut short" in refusal(run) or size < 4


def test_a_changed_bit_in_any_array(run, members):
    whole = Path("good.model").read_bytes()
    for array in filter(len, members.values()):
        changed = bytearray(whole)
        changed[whole.index(array.tobytes())] ^= 1
        Path("bad.model").write_bytes(changed)
        assert "altered" in refusal(run)


def test_a_missing_array(run, members):
    for name in members:
        assert "altered" in refusal(run, {key: x for key, x in members.items() if key != name})


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("rules.lhs", lambda x: x + 100),
        ("rules.rhs", lambda x: x - 100),
        ("rules.at", lambda x: x[::-1]),
        ("rules.at", lambda x: x + 0.5),
        ("layer0.probs", lambda x: x * np.nan),
        ("layer0.probs", lambda x: -x),
        ("layer0.probs", lambda x: x * 3),
        ("layer0.probs", lambda x: x[1:]),
        ("layer0.probs", lambda x: x.astype(object)),
        ("layer0.outcomes", lambda x: x + 10**9),
        ("layer0.outcomes", lambda x: x[::-1]),
        ("layer0.switches", lambda x: x[::-1]),
    ],
)
def test_an_unsound_array(run, members, name, change):
    assert "altered" in refusal(run, members | {name: change(members[name])})


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"version": 99}, "upgrade"), ({"kind": "other"}, "'other'"), ({"terminals": []}, "altered")],
)
def test_a_header_that_does_not_fit(run, members, fields, message):
    header = json.dumps(json.loads(members["header"].tobytes()) | fields).encode()
    assert message in refusal(run, members | {"header": np.frombuffer(header, np.uint8)})
