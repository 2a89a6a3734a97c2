"""From what users give, a file or a list, to the sequences of symbols that a chunk model takes."""

import os
from unicodedata import normalize

from lcparse.errors import InputError
from lcparse.formats.corpus import Corpus, Form, Sentence
from lcparse.formats.prose.tokenizer import WordWeight
from lcparse.formats.sequences.reading import (
    SequenceFormat,
    parse_sequences,
    split_symbols,
    with_parts,
)
from lcparse.formats.text import Text, read_text
from lcparse.models.chunks.structure import UNKNOWN, AtomicIndex
from lcparse.models.sentences import (
    CorpusLike,
    SentenceLike,
    as_corpus,
    as_sentence,
    counted_items,
)


def _as_sequence(given: SentenceLike, symbols: str, line: int) -> Sentence:
    """Split a string into symbols. Unless they are tokens, split the strings of a list too."""
    if isinstance(given, str):
        return Sentence(split_symbols(given, symbols), line)
    sentence = as_sentence(given, line=line)
    if symbols == "tokens" or isinstance(given, Sentence):
        return sentence
    return Sentence(split_symbols("".join(sentence.words), symbols), line)


def read_sequences(
    given: CorpusLike | Text,
    expected: SequenceFormat,
    *,
    form: Form,
    encoding: str,
    counts: bool,
    weight: WordWeight,
) -> tuple[Corpus, SequenceFormat]:
    """A corpus and its format, which is the `expected` one unless the file is FASTA."""
    if isinstance(given, Corpus):
        return given, expected
    if isinstance(given, Text):
        return parse_sequences(given, expected, counts, weight)
    if form != "tokens":
        if expected.symbols != "tokens":
            raise InputError(f"this model reads {expected.symbols}, so it takes no --form")
        if expected.forced:
            raise InputError("a column holds tokens, so --column takes no --form")
        return as_corpus(given, form, encoding, counts, weight), expected
    if isinstance(given, str | os.PathLike):
        return parse_sequences(read_text(given, encoding), expected, counts, weight)
    sentences = []
    for line, item, times in counted_items(given, counts):
        sentence = _as_sequence(item, expected.symbols, line)
        sentences.append(sentence if times == 1 else sentence._replace(times=times))
    return Corpus(sentences, None), expected


def decompose_unknown(corpus: Corpus, known: AtomicIndex) -> Corpus:
    """Decompose the characters that a model knows only in parts, such as `e` and an accent."""
    if all(map(str.isascii, known)):
        return corpus
    characters = set[str]().union(*(sentence.words for sentence in corpus.sentences))
    unknown = {one: tuple(normalize("NFD", one)) for one in characters if known[one] == UNKNOWN}
    known_parts = {
        character: parts
        for character, parts in unknown.items()
        if all(known[part] != UNKNOWN for part in parts)
    }
    if not known_parts:
        return corpus
    sentences = [
        with_parts(sentence, [known_parts.get(one, (one,)) for one in sentence.words])
        for sentence in corpus.sentences
    ]
    return corpus._replace(sentences=sentences)
