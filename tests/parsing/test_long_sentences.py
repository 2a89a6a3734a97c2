"""A long sentence reports its progress."""

import nltk
from storage import stored_as

import lcparse
from lcparse.chart import progress


def test_a_slow_chart_says_how_far_it_has_come(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_INTERVAL", 0.001)
    with stored_as("dense"):
        lcparse.load(nltk.CFG.fromstring("S -> S S | 'a'")).log_prob("a " * 600)
    assert "of 600" in caplog.text
