"""What a model file holds of a PLCG or a PCFG."""

from itertools import chain, pairwise
from typing import Any

import numpy as np

from lcparse.arrays import Floats, Ints, ints, offsets
from lcparse.chart.estimate import Estimate, Layer
from lcparse.chart.formalism import Formalism
from lcparse.chart.model import ChartModel
from lcparse.chart.planner import Charts
from lcparse.formats.model_file import Stored, require
from lcparse.grammar.lexicon import Lexicon
from lcparse.grammar.rules import Grammar, Rule
from lcparse.grammar.shapes import widening
from lcparse.grammar.unknown_words import UnknownWords
from lcparse.models.formalisms import formalism_named


def store(model: ChartModel) -> Stored:
    grammar, lexicon = model.formalism.grammar, model.formalism.lexicon
    fields: dict[str, Any] = {
        "nonterminals": grammar.nonterminals,
        "terminals": grammar.words,
        "tails": sorted(grammar.tails),
        "labels": grammar.labels,
        "lexicon": lexicon
        and {"words": lexicon.words, "classes": lexicon.classes, "tags": lexicon.tags},
        "uniform": model.estimate.uniform,
        "layers": len(model.estimate.layers),
    }
    arrays: dict[str, Any] = {
        "rules.lhs": grammar.lhs,
        "rules.at": offsets([len(rhs) for _, rhs in grammar.rules]),
        "rules.rhs": ints(list(chain.from_iterable(rhs for _, rhs in grammar.rules))),
    }
    if grammar.probs is not None:
        arrays["rules.probs"] = grammar.probs
    if lexicon:
        arrays |= {
            f"lexicon.{name}": getattr(lexicon, name) for name in ("at", "terminal", "probs")
        }
        arrays["lexicon.class_masses"] = lexicon.unknown.masses
    for number, layer in enumerate(model.estimate.layers):
        arrays |= {f"layer{number}.{name}": array for name, array in layer._asdict().items()}
    return Stored(model.formalism.kind, fields, arrays)


class CheckedArrays:
    """The contents of a model file, checked here since kernels do not check their indices."""

    def __init__(self, stored: Stored) -> None:
        self.fields, self.arrays, self.version = stored.fields, stored.arrays, stored.version

    def names(self, values: Any, size: int | None = None) -> tuple[str, ...]:
        require(all(isinstance(value, str) for value in values) and size in (None, len(values)))
        return tuple(values)

    def ints(self, name: str, low: int = 0, high: int = 2**62) -> Ints:
        array = self.arrays[name].astype(np.int64, casting="safe")
        require(array.ndim == 1 and (low <= array) & (array < high))
        return array

    def floats(self, name: str, size: int) -> Floats:
        array = self.arrays[name].astype(np.float64, casting="safe")
        require(array.shape == (size,) and (array >= 0) & (array < np.inf))
        return array

    def starts(self, name: str, lists: int, total: int, min_size: int) -> Ints:
        """The bounds of so many `lists`, with `total` entries and at least `min_size` in each."""
        at = self.ints(name)
        require((len(at), at[0], at[-1]) == (lists + 1, 0, total) and np.diff(at) >= min_size)
        return at

    def grammar(self) -> Grammar:
        names, words = self.names(self.fields["nonterminals"]), self.names(self.fields["terminals"])
        lhs = self.ints("rules.lhs", 0, len(names)).tolist()
        symbols = self.ints("rules.rhs", -len(words), len(names)).tolist()
        at = self.starts("rules.at", len(lhs), len(symbols), 0).tolist()
        rules = tuple(map(Rule, lhs, (tuple(symbols[i:j]) for i, j in pairwise(at))))
        tails, labels = frozenset(self.fields["tails"]), self.fields["labels"]
        require(len(rules) and tails <= set(range(1, len(names))))
        require(not tails or all(rhs and tails.isdisjoint((rhs[0], *rhs[:-1])) for _, rhs in rules))
        probs = self.floats("rules.probs", len(rules)) if "rules.probs" in self.arrays else None
        return Grammar(names, words, rules, probs, tails, labels and self.names(labels, len(names)))

    def lexicon(self, terminals: int) -> Lexicon | None:
        if not (fields := self.fields["lexicon"]):
            return None
        words, classes = self.names(fields["words"]), self.names(fields["classes"])
        terminal = self.ints("lexicon.terminal", 0, terminals)
        at = self.starts("lexicon.at", len(words) + len(classes), len(terminal), 1)
        require({"", *chain.from_iterable(map(widening, classes))} <= set(classes))
        probs = self.floats("lexicon.probs", len(terminal))
        # Version 1 has no spelling model. It gets one from its vocabulary, when that is needed.
        masses = self.floats("lexicon.class_masses", len(classes)) if self.version > 1 else None
        tags, unknown = self.names(fields["tags"], terminals), UnknownWords(words, classes, masses)
        return Lexicon(words, classes, tags, at, terminal, probs, unknown)

    def layer(self, name: str, formalism: Formalism) -> Layer:
        outcomes, switches = self.ints(f"{name}.outcomes"), self.ints(f"{name}.switches")
        probs = self.floats(f"{name}.probs", len(outcomes))
        for sound in (np.diff(outcomes) > 0, np.diff(switches) > 0, probs < 1 + 1e-9):
            require(sound)
        require(
            formalism.choices(outcomes[-1:])
        )  # an IndexError if the formalism has no such outcome
        counted = len(self.arrays[f"{name}.evidence"]) > 0
        return Layer(
            outcomes,
            probs,
            switches,
            self.floats(f"{name}.spare", len(switches)),
            self.floats(f"{name}.evidence", len(switches) * counted),
        )


def restore(stored: Stored) -> ChartModel:
    checked = CheckedArrays(stored)
    grammar = checked.grammar()
    formalism = formalism_named(stored.kind)(grammar, checked.lexicon(len(grammar.words)))
    layers = tuple(checked.layer(f"layer{n}", formalism) for n in range(stored.fields["layers"]))
    return ChartModel(Charts(formalism), Estimate(bool(stored.fields["uniform"]), layers))
