"""The posteriors of constituents, and minimum-Bayes-risk decoding from them (Goodman 1996)."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcparse.arrays import Floats, Ints, ints, sums
from lcparse.chart.corpus import Observed
from lcparse.chart.decode.parses import Decoder, Parse
from lcparse.chart.decode.repeats import Repeats, find_repeats
from lcparse.chart.dense import outside
from lcparse.chart.dense.cky import CKY
from lcparse.chart.factored import NONE
from lcparse.chart.lattice import span_index, span_number
from lcparse.formats.corpus import Sentence
from lcparse.jit import allocating_kernel
from lcparse.run.threads import in_order
from lcparse.tree import Tree

# A constituent is worth its posterior minus this, so a higher value trades recall for precision.
# It is one of the treebank defaults, which were chosen on dev sets.
PENALTY = 0.35
_BATCH_SIZE = 16  # sentences that share a chart and a thread


class Posteriors(NamedTuple):
    """The probabilities of one sentence's constituents, in the user's own labels."""

    phrases: Floats  # [span, label]
    tags: Floats  # [position, tag]
    both: Floats  # [position, label]: that the word is a phrase, and has a tag of the same name
    sentence_log_prob: float


@allocating_kernel
def _best_splits(gain: Floats, length: int) -> Ints:
    """Each span's best `k` in `best(i,j) = gain(i,j) + max_k best(i,k) + best(k,j)`."""
    best, split = np.zeros(len(gain)), np.zeros(len(gain), np.int64)
    for j in range(1, length + 1):
        for i in range(j - 1, -1, -1):
            span, top = span_number(i, j), -1.0
            for k in range(i + 1, j):
                total = best[span_number(i, k)] + best[span_number(k, j)]
                if total > top:
                    top, split[span] = total, k
            best[span] = gain[span] + max(top, 0.0)
    return split


def _numbered(names: Sequence[str]) -> tuple[list[str], Ints]:
    numbers = {name: n for n, name in enumerate(dict.fromkeys(names))}
    return list(numbers), ints([numbers[name] for name in names])


class Constituents:
    """Sums the marginals of a chart's annotated symbols over each label that trees show."""

    def __init__(self, decoder: Decoder) -> None:
        formalism, labels = decoder.formalism, decoder.trees.labels
        self.decoder, self.formalism, self.rules = decoder, formalism, formalism.rules
        spines = formalism.rules.core_symbol[: formalism.rules.spines]
        self.phrases, self.phrase = _numbered([labels[a] for a in spines])
        self.tags, self.tag = _numbered(formalism.lexicon.tags if formalism.lexicon else ())

    @cached_property
    def _repeats(self) -> Repeats | None:
        self.decoder.charts.required_layout()
        numbers = {name: label for label, name in enumerate(self.phrases) if name}
        tails = [""] * (self.rules.nonterminals - self.rules.spines)
        words = [""] * (self.rules.symbols - self.rules.nonterminals)
        names = [self.phrases[label] for label in self.phrase] + tails
        names += [self.tags[tag] for tag in self.tag] or words
        return find_repeats(self.decoder.model, ints([numbers.get(name, NONE) for name in names]))

    def _of_chart(self, cky: CKY, log_prob: float) -> Posteriors:
        """The posteriors of the sentence whose inside chart has just been filled."""
        cky.gradients.arcs[:] = 0
        arithmetic, grammar, words = cky.arithmetic, cky.grammar, cky.words
        order = self.phrase.argsort(kind="stable")
        starts = self.phrase[order].searchsorted(range(len(self.phrases)))
        phrases = np.add.reduceat(arithmetic.plain(cky.marginals())[:, order], starts, axis=1)
        phrases[:, [not label for label in self.phrases]] = 0
        length = len(words.scale)
        position = np.arange(length).repeat(np.diff(words.at))
        tags, both = np.zeros((length, len(self.tags))), np.zeros((length, len(self.phrases)))
        if self.tags:
            arcs = (cky.arcs * cky.gradients.arcs)[cky.sentence_arcs]
            np.add.at(tags, (position, self.tag[words.terminal]), arcs)
        if self._repeats:  # expected counts become probabilities; see `repeats`
            chains, to_tags = (
                r._replace(weight=arithmetic.stored(r.weight)) for r in self._repeats
            )
            repeated = np.zeros(phrases.shape)
            outside.repeated_labels(
                grammar, cky.chart, cky.outside_chart, chains, repeated, arithmetic.semiring
            )
            phrases -= arithmetic.plain(repeated)
            arc, r = np.nonzero(words.terminal[:, None] == to_tags.lower)
            i = position[arc]
            cell = span_index(i, i + 1) * grammar.cell_size
            alpha = cky.outside_chart.cells[cell + to_tags.upper[r]]
            marginals = alpha * to_tags.weight[r] * words.weight[arc] * words.scale[i]
            np.add.at(both, (i, to_tags.label[r]), arithmetic.plain(marginals))
        return Posteriors(phrases.clip(0, 1), tags, both, log_prob)

    def posteriors(self, sentences: Sequence[Sentence]) -> Iterator[Posteriors | None]:
        """Each sentence's posteriors, or None if it has no parse."""
        decoder, charts = self.decoder, self.decoder.charts
        charts.required_layout()
        observed = Observed(charts, sentences)
        fitting = [
            one for one in observed.observations if one.tokens and charts.fits(len(one.tokens))
        ]
        indices = {one: s for s, one in enumerate(fitting)}
        cky = decoder.cky(fitting) if fitting else None
        for which in observed.which:
            s = indices.get(observed.observations[which]) if which >= 0 else None
            total = None if s is None or not cky else cky.inside(s, decoder.model.inside_weights)
            if total is None or not cky:
                yield None
                continue
            yield self._of_chart(cky, total + decoder.log_nonempty)

    def best(
        self, sentences: Sequence[Sentence], threads: int | None = None, penalty: float = PENALTY
    ) -> Iterator[Parse]:
        """The tree of each sentence with the most expected correct constituents.

        It need not be one that the grammar derives, so it has no `log_prob`.
        """

        _ = self._repeats  # computed here, or each thread would compute it

        def work(start: int) -> list[Parse]:
            batch = sentences[start : start + _BATCH_SIZE]
            return [
                Parse(
                    self.tree(posteriors, sentence.words, penalty),
                    None,
                    posteriors.sentence_log_prob,
                )
                if posteriors
                else next(self.decoder.best([sentence], 1))
                for sentence, posteriors in zip(batch, self.posteriors(batch), strict=True)
            ]

        for parses in in_order(work, range(0, len(sentences), _BATCH_SIZE), threads):
            yield from parses

    def spans(self, posteriors: Posteriors, threshold: float) -> dict[tuple[str, int, int], float]:
        """(label, start, end) and its posterior, for those above `threshold`, likeliest first."""
        end, start = np.tril_indices(len(posteriors.tags) + 1, -1)
        spans: dict[tuple[str, int, int], float] = {}
        for span, label in zip(*np.nonzero(posteriors.phrases > threshold), strict=True):
            key = self.phrases[label], int(start[span]), int(end[span])
            spans[key] = float(posteriors.phrases[span, label])
        tags, positions = posteriors.tags.copy(), np.arange(len(posteriors.tags))
        for tag, name in enumerate(self.tags):
            if name in self.phrases:  # the label is there if either the phrase or the tag is
                label = self.phrases.index(name)
                alone = posteriors.phrases[span_index(positions, positions + 1), label]
                tags[:, tag] += alone - posteriors.both[:, label]
        for i, tag in np.argwhere(tags > threshold).tolist():
            if self.tags[tag]:
                spans[self.tags[tag], i, i + 1] = min(float(tags[i, tag]), 1.0)
        return dict(sorted(spans.items(), key=lambda item: -item[1]))

    @cached_property
    def _dominance(self) -> Floats:
        """For two labels, 1 if the grammar prefers the unary rule from the first to the second.

        It is -1 for the reverse. This orders the labels that share a span.
        """
        rules, size = self.rules, len(self.phrases)
        unary = rules.is_unary & rules.is_spine(rules.corner)
        pairs = self.phrase[rules.lhs[unary]] * size + self.phrase[rules.corner[unary]]
        probs = self.formalism.core.conditioned(self.formalism.grammar.weights)[0]
        mass = sums(pairs, probs[unary], size * size).reshape(size, size)
        return np.sign(mass - mass.T)

    def tree(self, posteriors: Posteriors, words: Sequence[str], penalty: float) -> Tree:
        """The tree whose constituents have the greatest sum of posterior less `penalty`."""
        gains = np.maximum(posteriors.phrases - penalty, 0)
        whole = span_index(0, len(words))
        gains[whole, 0] = 0  # the root is always there
        split = _best_splits(gains.sum(axis=1), len(words))
        root = Tree(self.phrases[0], [])
        stack = [(root, 0, len(words))]
        while stack:
            node, i, j = stack.pop()
            span = span_index(i, j)
            chain = np.flatnonzero(gains[span])
            if len(chain) > 1:
                chain = chain[
                    np.argsort(-self._dominance[np.ix_(chain, chain)].sum(1), kind="stable")
                ]
            for label in chain:
                node.children.append(node := Tree(self.phrases[label], []))
            if j - i > 1:
                stack += (node, int(split[span]), j), (node, i, int(split[span]))
            else:
                tag = self.tags[posteriors.tags[i].argmax()] if self.tags else ""
                node.children.append(Tree(tag, [words[i]]) if tag else words[i])
        return root
