"""Probabilistic models written as Python functions, with exact inference and learning.

A program never sees its observation: it draws from switches, calls subgoals and emits symbols. So
its functions are explored once for all observations, which gives a grammar (`tabling`, `rules`). A
kernel then parses each observation with it, which gives a packed forest (`search`, `forests`).
"""

from lcparse.program.api import Program, SequenceProgram
from lcparse.program.explanations import Choice, Explanation, Subgoal
from lcparse.program.primitives import emit, more, require, tabled
from lcparse.program.saving import load, save
from lcparse.program.switches import Family, Switch

__all__ = [
    "Choice",
    "Explanation",
    "Family",
    "Program",
    "SequenceProgram",
    "Subgoal",
    "Switch",
    "emit",
    "load",
    "more",
    "require",
    "save",
    "tabled",
]
