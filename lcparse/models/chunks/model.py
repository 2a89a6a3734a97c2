"""The chunk model as programs use it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from lcparse.arrays import Floats, offsets
from lcparse.evaluate.segmentation import SegmentationScores, score_segmentation
from lcparse.forest.posteriors import follow
from lcparse.formats.corpus import Form
from lcparse.formats.sequences.gold_chunks import closest_gold, read_gold
from lcparse.grammar.rules import Grammar, canonical
from lcparse.messages import report
from lcparse.model.base import Path
from lcparse.model.listing import Shown
from lcparse.models.chunks import asnf, listing
from lcparse.models.chunks.analysis import ChunkAnalysis
from lcparse.models.chunks.definition import ChunkDefinition
from lcparse.models.chunks.forests import ChunkBatch
from lcparse.models.chunks.patterns import PatternWriter
from lcparse.models.chunks.structure import UNKNOWN
from lcparse.models.chunks.trees import tree_nodes
from lcparse.models.sentences import CorpusLike, SentenceLike, SentenceModel
from lcparse.run.choice import backend_for
from lcparse.tree import Tree, leaves

if TYPE_CHECKING:
    import nltk

Chunks = list[list[str]]

_UNKNOWN_RESIDUE = "X"  # as IUPAC writes it


def _best_boundaries(probs: Floats, batch: ChunkBatch) -> list[list[int]]:
    """For each sequence, the positions at which the chunks of its Viterbi derivation end."""
    forest = batch.forest()
    scores, best_edges = forest.best_edges(probs[forest.outcomes])
    lengths = batch.lengths * (scores[forest.roots] > -np.inf)  # an impossible one has no chunks
    _, outcomes = follow(forest, best_edges)
    ends, starts = (
        tree_nodes(batch.structure, outcomes, int(lengths.sum())).chunks().end,
        offsets(lengths),
    )
    first_chunks = ends.searchsorted(starts, "right")
    relative_ends = (ends - np.repeat(starts[:-1], np.diff(first_chunks))).tolist()
    return [relative_ends[first:last] for first, last in pairwise(first_chunks.tolist())]


class ChunkModel(ChunkDefinition, kinds=["chunks"]):
    """A distribution over sequences, each a run of chunks drawn from a mixture of small PCFGs.

    Get one from `lcparse.train_chunks` or `lcparse.load`. It has all the methods of a `Model`:
    `fit` learns new probabilities for the same rules, and `posterior` gives trees of chunks.

    A sequence is a string or a list of strings, and is split as the training corpus was. A corpus
    is a list of sequences or the path of a file.

    Attributes
    ----------
    level : {"generators", "words", "phrases"}
        What `segment` takes for a chunk. Probabilities always come from the generators.
    mixture : Mixture
        The rules and their probabilities, as arrays.
    reading : SequenceFormat
        Whether the symbols are tokens, characters or residues, and any column that holds them.

    Examples
    --------
    >>> import lcparse, nltk
    >>> grammar = nltk.CFG.fromstring("G -> 'the' N | 'barks' \\n N -> 'dog' | 'fox'")
    >>> model = lcparse.train_chunks(["the dog barks", "the fox"], grammar)
    >>> model
    <chunk model with 2 generators>
    >>> print(model.posterior("the fox barks").best().pformat())
    (SEQUENCE (P1 the (N fox)) barks)
    """

    def __repr__(self) -> str:
        return f"<chunk model with {self.mixture.structure.num_generators:,} generators>"

    @property
    def dependent(self) -> bool:
        """Whether any generator depends on the one before it."""
        return bool(len(self.mixture.structure.links))

    @cached_property
    def _level_model(self) -> ChunkModel | None:
        """The model whose generators are the words or phrases of this one."""
        return self._level_mixture and ChunkModel(self._level_mixture, self.reading)

    def _segmenter(self, generators: bool) -> ChunkModel:
        return self if generators else self._level_model or self

    def segment(
        self, sequence: SentenceLike, *, form: Form = "tokens", generators: bool = False
    ) -> Chunks | None:
        """Split a sequence into its most probable chunks.

        Parameters
        ----------
        sequence : str or list of str
        form : {"tokens", "tagged", "raw", "text", "brackets"}
            How a string is written, for a model of tokens.
        generators : bool
            Take what the generators yield as the chunks, whatever the model's `level`.

        Returns
        -------
        list of list of str, or None
            The symbols of each chunk. If the sequence is impossible, the reason is logged.

        Examples
        --------
        >>> import lcparse, nltk
        >>> grammar = nltk.CFG.fromstring("G -> 'h' 'i' | 'y' 'o' 'u'")
        >>> lcparse.train_chunks(["hiyou"], grammar, characters=True).segment("youhi")
        [['y', 'o', 'u'], ['h', 'i']]
        """
        return self.segment_all([self.sentence(sequence, form)], generators=generators)[0]

    def segment_all(
        self,
        corpus: CorpusLike,
        *,
        form: Form = "tokens",
        generators: bool = False,
        threads: int | None = None,
    ) -> list[Chunks | None]:
        """Segment many sequences, which is much faster than one by one.

        Parameters
        ----------
        corpus : path or list
        form, generators
            As for `segment`.
        threads : int, optional
            The default is all cores. It changes no result.

        Returns
        -------
        list
            What `segment` gives for each sequence.
        """
        model = self._segmenter(generators)
        dataset = self.dataset(self.read(corpus, form))
        sentences, source = dataset.observations, dataset.source
        plan = model._batched(sentences)
        with backend_for(threads) as backend:
            by_batch = backend.map(partial(_best_boundaries, model.mixture.probs), plan.batches)
            ends_by_item = [ends for batch in by_batch for ends in batch]
        segmentations: list[Chunks | None] = []
        for index, (sentence, item) in enumerate(zip(sentences, plan.which.tolist(), strict=True)):
            words, ends = list(sentence.words), ends_by_item[item] if item >= 0 else []
            segmentations.append([words[i:j] for i, j in pairwise([0, *ends])] or None)
            if not ends:
                report(plan.reasons.get(index) or model.why_impossible(item), source, sentence.line)
        return segmentations

    def boundaries(
        self, sequence: SentenceLike, *, form: Form = "tokens", generators: bool = False
    ) -> Floats:
        """Find the posterior probability of a boundary at each gap between two symbols.

        Parameters
        ----------
        sequence, form, generators
            As for `segment`.

        Returns
        -------
        array of float
            One probability fewer than there are symbols.

        Examples
        --------
        >>> import lcparse, nltk
        >>> grammar = nltk.CFG.fromstring("G -> 'h' 'i' | 'y' 'o' 'u'")
        >>> lcparse.train_chunks(["hiyou"], grammar, characters=True).boundaries("youhi").round(3)
        array([0., 0., 1., 0.])
        """
        return self._segmenter(generators).analyse(sequence, form=form).boundaries()

    def analyse(self, sequence: SentenceLike, *, form: Form = "tokens") -> ChunkAnalysis:
        """Find the inside (β), outside (α) and η values of a sequence, over the generators.

        Parameters
        ----------
        sequence, form
            As for `segment`.

        Returns
        -------
        ChunkAnalysis
            It also has the posterior of each span, the best tree and samples.
        """
        return ChunkAnalysis(self, self.sentence(sequence, form))

    def evaluate(
        self,
        gold: Path,
        *,
        generators: bool = False,
        threads: int | None = None,
        encoding: str = "utf-8",
    ) -> SegmentationScores:
        """Segment the sequences of a segmented file, and score the result against it.

        Parameters
        ----------
        gold : path
            Chunks as `lcparse chunk segment` prints them, CoNLL columns with chunk tags last, or
            Morfessor's annotations.
        generators, threads
            As for `segment_all`.
        encoding : str
            That of a file with no byte order mark.

        Returns
        -------
        SegmentationScores
            Unlabelled `f1`, `precision` and `recall`, from 0 to 100, and the same for
            `boundaries` and for the `lexicon`.
        """
        corpus = self.read(read_gold(gold, self.reading, encoding))
        predicted = self.segment_all(corpus, generators=generators, threads=threads)
        return score_segmentation(*closest_gold(corpus.sentences, predicted))

    def pcfg(self, *, sequences: bool = False) -> Grammar:
        """`grammar`, as lcparse's own `Grammar`, which spares importing NLTK."""
        export = asnf.sequence_grammar if sequences else asnf.chunk_grammar
        return export(self.mixture, self.names)

    def grammar(self, *, sequences: bool = False) -> nltk.PCFG:
        """Write the model as an ordinary PCFG, in which any unknown symbol is the word `<unk>`.

        Parameters
        ----------
        sequences : bool
            Whether the PCFG is of whole sequences, with the model's probabilities. By default it
            is of one chunk, and the alternatives of its start symbol are the generators.

        Returns
        -------
        nltk.PCFG

        Examples
        --------
        >>> import lcparse, nltk
        >>> grammar = nltk.CFG.fromstring("G -> 'a' 'b'")
        >>> lcparse.train_chunks(["a b"], grammar, prior=0).grammar().productions()[:2]
        [CHUNK -> P1 [1.0], P1 -> W1 W2 [1.0]]
        """
        from lcparse.formats.nltk_objects import grammar_to_nltk

        return grammar_to_nltk(self.pcfg(sequences=sequences))

    @cached_property
    def _sequence_model(self) -> SentenceModel:
        from lcparse.models.grammar_model import GrammarModel

        return GrammarModel.load(self.pcfg(sequences=True))

    def random_trees(
        self, n: int, seed: int = 0, prefix: Sequence[str] = (), length: int | None = None
    ) -> Iterator[Tree]:
        if self.reading.symbols != "tokens":
            prefix = self.sentence("".join(prefix)).words
        terminals = [
            self.names.words[self._atomics[word]] if self._is_open or self.is_known(word) else word
            for word in prefix
        ]
        trees = self._sequence_model.random_trees(n, seed, terminals, length)
        random = np.random.default_rng([seed, 1])  # a stream apart from that of the trees
        return (self._spell_unknown(tree, prefix, random) for tree in trees)

    def _spell_unknown(
        self, tree: Tree, prefix: Sequence[str], random: np.random.Generator
    ) -> Tree:
        """Replace each `<unk>` of a new tree: by the prefix's own word, or else by a random one."""
        placeholder = self.names.words[UNKNOWN]
        given = [word for word in reversed(prefix) if not self.is_known(word)]
        if placeholder not in leaves(tree):  # as is nearly always so
            return tree
        stack = [(tree.children, index) for index in reversed(range(len(tree.children)))]
        while stack:
            siblings, index = stack.pop()
            if not isinstance(node := siblings[index], str):
                stack += [(node.children, child) for child in reversed(range(len(node.children)))]
            elif node == placeholder:
                siblings[index] = given.pop() if given else self._draw_unknown(random)
        return tree

    def _draw_unknown(self, random: np.random.Generator) -> str:
        """A symbol that the model lacks, from its spelling model."""
        if self.reading.symbols == "residues":
            return _UNKNOWN_RESIDUE
        while self.is_known(word := canonical(self._spelling.draw(random))):
            pass
        return word

    def _shown(self, top: int | None, symbols: Sequence[str]) -> Iterator[Shown]:
        """List the chunks, the generators, and the abstractions and links that those use.

        With `symbols`, it lists only the abstractions within them, and the links from them.

        >>> import lcparse, nltk
        >>> grammar = nltk.CFG.fromstring("G -> 'a' 'b' | 'c'")
        >>> print(next(iter(lcparse.train_chunks(["a b c a b a b"], grammar, prior=0).show())))
        generators
          0.750000  a b  (P1)
          0.250000  c
        """
        if symbols:
            yield from listing.list_symbols(self._writer(), [*map(self.names.symbol, symbols)], top)
            return
        if self._level_model:
            yield listing.list_mixture(self._level_model._writer(), self.level, top)
        yield from listing.list_model(self._writer(), top)

    def _writer(self) -> PatternWriter:
        return PatternWriter(self.mixture, self.names, self.reading.symbols)


def load_chunks(source: Path | ChunkModel) -> ChunkModel:
    """Open a chunk model's file. Unlike `lcparse.load`, this refuses any other kind of model.

    Parameters
    ----------
    source : path or ChunkModel

    Returns
    -------
    ChunkModel
    """
    return ChunkModel.load(source)
