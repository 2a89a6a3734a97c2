"""The treebanks that NLTK has readers for. Importing this imports NLTK, which takes a second."""

from __future__ import annotations

import fnmatch
import io
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from nltk.corpus import reader as readers
from nltk.corpus.util import LazyCorpusLoader

from lcparse.errors import InputError
from lcparse.formats.nltk_data import installed
from lcparse.formats.nltk_objects import tree_from_nltk
from lcparse.formats.treebanks.conventions import NLTK_PREFIX, Leaves
from lcparse.formats.treebanks.scanning import scan_file
from lcparse.formats.trees import JOINER, Scanned
from lcparse.tree import Tree, fold

_BRACKET_READERS = (readers.BracketParseCorpusReader, readers.CategorizedBracketParseCorpusReader)
_WITH_LEMMAS = ("cess_cat", "cess_esp")  # their leaves are (tag word lemma)


class NltkFile(NamedTuple):
    """The trees of one file, and what its leaves are known to hold."""

    scanned: Scanned
    name: str
    leaves: Leaves | None = None


def named_corpus(name: str) -> Iterator[NltkFile]:
    """The files of `nltk:CORPUS`, or those of `nltk:CORPUS/GLOB`."""
    corpus, _, pattern = name.removeprefix(NLTK_PREFIX).removeprefix("corpora/").partition("/")
    loader = vars(_corpora()).get(corpus)
    if not _holds_trees(loader):
        known = sorted(key for key, value in vars(_corpora()).items() if _holds_trees(value))
        cause = (
            f"NLTK has no corpus of phrase-structure trees by this name; it has {', '.join(known)}"
        )
        raise InputError(cause, name)
    assert loader is not None
    files = installed(lambda: list(loader.fileids()), "corpora", corpus, name)
    if not (chosen := fnmatch.filter(files, pattern or "*")):
        such_as = f"one is {files[0]}" if files else "NLTK does not distribute this corpus's trees"
        raise InputError(f"no files of the corpus are there; {such_as}", name)
    return corpus_files(loader, chosen, f"{NLTK_PREFIX}{corpus}/")


def corpus_files(
    reader: Any, files: list[str] | None = None, prefix: str = ""
) -> Iterator[NltkFile]:
    """The trees of a corpus reader.

    Bracketed files are read here, since NLTK would replace a broken tree by a flat one. So is
    Alpino's XML, whose words NLTK leaves out of order.
    """
    for file in reader.fileids() if files is None else files:
        name = prefix + file
        try:
            if type(reader) in _BRACKET_READERS:
                content = io.StringIO(reader.raw(file).removeprefix("\ufeff"), newline=None).read()
                has_lemmas = Path(str(reader.root)).name in _WITH_LEMMAS
                yield NltkFile(scan_file(content, name), name, "lemma" if has_lemmas else None)
            elif isinstance(reader, readers.AlpinoCorpusReader):
                sentences = ElementTree.fromstring(reader.raw(file)).iterfind("alpino_ds/node")
                trees = [fold(sentence, Tree, _alpino_parts) for sentence in sentences]
                yield NltkFile(Scanned([(0, tree) for tree in trees]), name, "indexed")
            else:
                is_chunked = isinstance(reader, readers.ConllChunkCorpusReader)
                theirs = reader.chunked_sents(file) if is_chunked else reader.parsed_sents(file)
                yield NltkFile(Scanned([(0, tree_from_nltk(tree)) for tree in theirs]), name)
        except InputError as error:
            raise InputError(error.cause, name) from None
        except (ValueError, OSError, ElementTree.ParseError) as error:
            raise InputError(f"NLTK cannot read it ({error})", name) from None


def _corpora() -> Any:
    """The module `nltk.corpus`. The attribute of that name may be a lazy stand-in for it."""
    return import_module("nltk.corpus")


def _holds_trees(corpus: object) -> bool:
    """Whether NLTK reads phrase-structure trees from it. Asking a loader itself would load it."""
    kind = type(corpus)
    if kind is LazyCorpusLoader:
        kind = vars(corpus)["_LazyCorpusLoader__reader_cls"]
    others = (readers.SinicaTreebankCorpusReader, readers.ConllChunkCorpusReader)
    return issubclass(kind, (*_BRACKET_READERS, *others))


def _alpino_parts(node: ElementTree.Element) -> tuple[str, list[Any]]:
    """A node with neither words nor children only refers to another, as a trace does."""
    if word := node.get("word"):
        return node.get("pos", ""), [f"{node.get('begin')}={JOINER.join(word.split())}"]
    return node.get("cat", ""), node.findall("node")
