"""Random grammars as the oracles take them, and the models that lcparse makes of them."""

from collections import Counter
from itertools import product
from typing import NamedTuple

import oracles
from hypothesis import strategies as st

import lcparse
from lcparse.formats.grammars.notation import parse_grammar

SENTENCES = [words for length in range(5) for words in product("ab", repeat=length)]
SHORT = [words for words in SENTENCES if len(words) < 4]

# U has no rules.
_SYMBOLS = st.sampled_from("abSABabSABabSABCU")
_SIDES = st.sampled_from([1, 2, 1, 2, 2, 3, 0, 4]).flatmap(lambda n: st.tuples(*[_SYMBOLS] * n))
_WEIGHTS = st.sampled_from([1, 2, 3, 5, 7, 11, 13, 0])

# Shapes that chance seldom gives. Each character of a rule is a symbol, and "_" is nothing.
_RARE = [
    "S:_",
    "S:S",
    "S:aU",
    "S:AA A:_ A:AAA",
    "S:SS S:_ S:a S:b",
    "S:A S:Sa A:B A:b B:S B:A B:a",
    "S:ASB S:a A:_ A:a B:_ B:b B:S",
    "S:AB A:B A:_ A:a B:AA B:b",
    "S:Ab S:SS A:Ba A:a B:Sb B:b B:aSb",
    "S:AAbAA S:AbA A:_ A:a",
]
_CUT = [  # more than four nullable symbols in a rule
    "S:AAAAA A:_ A:a A:b",
    "S:ABABAbAB A:_ A:a B:_ B:b B:A",
    "S:AAAAAAAAa S:b A:_ A:S",
    "S:BSABAA S:_ S:a A:_ A:b B:_ B:a",
]


class Case(NamedTuple):
    rules: dict
    weighted: bool

    @property
    def text(self):
        lines = ["%start S"]
        for (lhs, rhs), prob in self.rules.items():
            symbols = " ".join(repr(x) if oracles.is_word(x) else x for x in rhs)
            lines.append(f"{lhs} -> {symbols}" + f" [{prob!r}]" * self.weighted)
        return "\n".join(lines)

    @property
    def is_cut(self):
        """Whether the PLCG has symbols of its own, to avoid 2^k copies of a rule."""
        nullable = oracles.closure(self.rules, ())
        return any(sum(x in nullable for x in rhs) > 4 for _, rhs in self.rules)

    def model(self, kind):
        return model_of(self.text, kind)

    def oracle(self, kind):
        return {"pcfg": oracles.PCFG, "plcg": oracles.PLCG}[kind](self.rules)

    def __repr__(self):
        return f"Case({self.rules!r}, {self.weighted})"


def model_of(text, kind="pcfg"):
    return lcparse.load(parse_grammar(text)).converted(kind)


def _listed(shapes):
    def read(shape):
        return [(rule[0], tuple(rule[2:].strip("_"))) for rule in shape.split()]

    return st.sampled_from(shapes).map(read)


@st.composite
def _random_rules(draw):
    rules = []
    for lhs in "SABC"[: draw(st.sampled_from([3, 2, 3, 4, 1]))]:
        sides = draw(st.lists(_SIDES, min_size=1, max_size=3))
        sides += draw(st.sampled_from([[("a",)], [("b",)], [("a",), ("b",)], [()], []]))
        rules += [(lhs, rhs) for rhs in dict.fromkeys(sides)]
    return rules


@st.composite
def grammars(draw, weighted=True, cut=True):
    source = draw(st.sampled_from([*[_random_rules()] * 4, _listed(_RARE + _CUT * cut)]))
    weights = {rule: draw(_WEIGHTS) if weighted else 1 for rule in draw(source)}
    totals = Counter()
    for (lhs, _), weight in weights.items():
        totals[lhs] += weight
    sizes = Counter(lhs for lhs, _ in weights)
    probs = {
        (lhs, rhs): weight / totals[lhs] if totals[lhs] else 1 / sizes[lhs]
        for (lhs, rhs), weight in weights.items()
    }
    return Case(probs, weighted)


def defined(kind):
    """The grammars whose model of this kind the oracles define."""
    return grammars() if kind == "pcfg" else grammars(weighted=False, cut=False)


@st.composite
def brackets(draw, length):
    """Up to two spans of a sentence, which may cross each other."""
    spans = [(i, j) for i in range(length) for j in range(i + 2, length + 1)]
    return tuple(sorted(draw(st.sets(st.sampled_from(spans), max_size=2)))) if spans else ()


def plain(tree):
    """An NLTK tree as the oracles write it."""
    return tree if isinstance(tree, str) else (tree.label(), *map(plain, tree))
