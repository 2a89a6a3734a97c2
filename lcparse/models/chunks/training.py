"""Training a chunk model: a search for its rules, unless they are given, and then `fit`."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Unpack, get_args

from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus, Form
from lcparse.formats.prose.tokenizer import no_vocabulary
from lcparse.formats.sequences.reading import SequenceFormat
from lcparse.grammar.rules import Grammar, first_spellings
from lcparse.learn.progress import Callback
from lcparse.learn.settings import Options, Settings
from lcparse.messages import report
from lcparse.model.data import all_impossible
from lcparse.model.fitting import TrainingJob, fit, training_job
from lcparse.models.chunks import asnf
from lcparse.models.chunks.forests import EncodedCorpus
from lcparse.models.chunks.levels import choose_level
from lcparse.models.chunks.model import ChunkModel
from lcparse.models.chunks.reading import read_sequences
from lcparse.models.chunks.search.links import with_all_links
from lcparse.models.chunks.search.structural_em import StructureSearch
from lcparse.models.chunks.structure import Level
from lcparse.models.sentences import CorpusLike

if TYPE_CHECKING:
    from lcparse.models.grammar_model import GrammarLike

# Rules of thumb, with no tuning on record.
_UNSPACED_SHARE = 0.8  # of lines with a single token, above which text seems to lack spaces
_RELATIVE_TOLERANCE = 1e-5  # of EM after a search, as a share of the objective


def train_chunks(
    corpus: CorpusLike,
    grammar: GrammarLike | None = None,
    *,
    characters: bool = False,
    column: int | None = None,
    form: Form = "tokens",
    counts: bool = False,
    dependent: bool = False,
    level: Level | None = None,
    penalty: float | None = None,
    held_out: CorpusLike | None = None,
    encoding: str = "utf-8",
    callback: Callback | None = None,
    **options: Unpack[Options],
) -> ChunkModel:
    """Learn a chunk model from unlabelled sequences. Ctrl-C ends it with the model so far.

    Parameters
    ----------
    corpus : path, list or mapping
        The sequences. A file has one on each line, or CoNLL columns, or FASTA. A mapping gives the
        count of each.
    grammar : path or nltk.CFG, optional
        A grammar whose start symbol's alternatives are the generators. Without one, structural EM
        searches for the generators.
    characters : bool
        Whether the symbols are characters, without white space. Otherwise they are tokens.
    column : int, optional
        The column of a CoNLL file to read, from 1.
    form : {"tokens", "tagged", "raw", "text", "brackets"}
        How lines of tokens are written.
    counts : bool
        Whether each line begins with the number of times that it occurs.
    dependent : bool
        Whether each generator is drawn given the one before it.
    level : {"generators", "words", "phrases"}, optional
        What `segment` takes for a chunk. By default it is chosen from the data.
    penalty : float, optional
        In the search a rule costs this many times half the logarithm of the number of symbols in
        the corpus. The default is 1, as in BIC.
    held_out : path, list or mapping, optional
        Other sequences. The step of the final EM that does best on them is kept.
    encoding : str
        That of a file with no byte order mark.
    callback : Callback, optional
        Is told of each round that the search keeps, and then of each step of EM.
    **options
        The fields of `Settings`. `seed`, `threads`, `memory`, `scheduler` and `checkpoint` hold
        for the search too. The others, such as `method` and `prior`, govern only the final EM.

    Returns
    -------
    ChunkModel
        Its `training` tells how it went.

    Examples
    --------
    >>> import itertools
    >>> lines = map("".join, itertools.product(["dog", "cat", "hen", "fly"], repeat=3))
    >>> model = train_chunks(list(lines), characters=True)
    >>> ["".join(chunk) for chunk in model.segment("catflydog")]
    ['cat', 'fly', 'dog']
    """
    settings = Settings(**options)
    _check_search_options(level, penalty, has_grammar=grammar is not None)
    given, weight = None, no_vocabulary
    if grammar is not None:
        from lcparse.models.grammar_model import GrammarModel

        grammar_model = GrammarModel.load(grammar, encoding)
        given, weight = grammar_model.engine.chart_model.grammar(), grammar_model.word_weight
    read = partial(read_sequences, form=form, encoding=encoding, counts=counts, weight=weight)
    symbols = "characters" if characters else "tokens"
    seen, reading = read(corpus, SequenceFormat(symbols, column, forced=column is not None))
    seen = _without_empty(seen)
    unseen = None if held_out is None else _without_empty(read(held_out, reading)[0])
    reading = reading._replace(forced=False)  # later files may be plain lines

    with training_job(settings, callback) as job:
        if given is None:
            model, settings = _search(seen, reading, job, penalty or 1, dependent, level)
        else:
            model = _from_grammar(given, seen, reading, job, dependent)
        try:
            if not job.training.interrupted:
                model = fit(model, seen, job._replace(settings=settings), unseen)
        except KeyboardInterrupt:  # before the first step of EM
            if given is not None:
                raise
            job.training.interrupted = True
    model.training = job.training
    return model


def _check_search_options(level: Level | None, penalty: float | None, has_grammar: bool) -> None:
    levels = ("generators",) if has_grammar else get_args(Level)
    if level is not None and level not in levels:
        choices = ", ".join(levels) + (", since a grammar is given" if has_grammar else "")
        raise InputError(f"there is no level '{level}' here; choose {choices}")
    if penalty is not None and has_grammar:
        raise InputError("a penalty is for a search, and there is none when a grammar is given")
    if penalty is not None and not 0 < penalty < math.inf:
        raise InputError(f"penalty must be a number above 0, not {penalty}")


def _without_empty(corpus: Corpus) -> Corpus:
    sentences = [sentence for sentence in corpus.sentences if sentence.words]
    if not sentences:
        raise all_impossible(ChunkModel.unit, corpus.source, None)
    return corpus._replace(sentences=sentences)


def _encoded(corpus: Corpus, words: tuple[str, ...]) -> EncodedCorpus:
    return EncodedCorpus(words, (sentence.words for sentence in corpus.sentences), corpus.times)


def _from_grammar(
    grammar: Grammar, corpus: Corpus, reading: SequenceFormat, job: TrainingJob, dependent: bool
) -> ChunkModel:
    """The model from which EM starts when the generators are given."""
    mixture, names, _ = asnf.from_grammar(grammar)
    model = ChunkModel(mixture, reading, names)
    if not dependent:
        return model
    encoded = _encoded(model.read(corpus), mixture.structure.words)
    return ChunkModel(with_all_links(mixture, encoded, job.backend), reading, names)


def _search(
    corpus: Corpus,
    reading: SequenceFormat,
    job: TrainingJob,
    penalty_weight: float,
    dependent: bool,
    level: Level | None,
) -> tuple[ChunkModel, Settings]:
    """The model that structural EM finds, and the settings of the EM that is to follow it."""
    settings, backend, training, callback = job
    single_tokens = sum(len(one.words) == 1 and len(one.words[0]) > 1 for one in corpus.sentences)
    if single_tokens > _UNSPACED_SHARE * len(corpus.sentences):
        cause = "most lines are a single token, with nothing to chunk; try --characters"
        report(cause, corpus.source, None)
    vocabulary = first_spellings(word for one in corpus.sentences for word in one.words).values()
    encoded = _encoded(corpus, tuple(sorted(vocabulary)))
    penalty = penalty_weight * math.log(encoded.num_words + 1) / 2
    with training.timing("learn"):
        search = StructureSearch(encoded, penalty, dependent, settings, backend)
    training.follow(search.steps(), callback)
    # The search may have written its first checkpoint after its last step.
    if (path := search.checkpoint.written) and str(path.absolute()) not in training.checkpoints:
        training.checkpoints.append(str(path.absolute()))

    best = search.state.candidates[-1]
    level, level_mixture = choose_level(search.state.candidates, reading.symbols, level, backend)
    model = ChunkModel(best.parsed.mixture, reading, level=level, level_mixture=level_mixture)
    if settings.tolerance is None and settings.iterations is None:
        settings = replace(settings, tolerance=_RELATIVE_TOLERANCE * abs(best.objective))
    return model, replace(settings, checkpoint=settings.checkpoint and f"{settings.checkpoint}.em")
