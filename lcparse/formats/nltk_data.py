"""NLTK's corpora and grammars, by `nltk:NAME`. This imports NLTK, which takes a second."""

from __future__ import annotations

import fnmatch
import io
import tempfile
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar
from xml.etree import ElementTree

import nltk
from nltk.corpus import reader as readers
from nltk.corpus.util import LazyCorpusLoader

from lcparse.errors import InputError
from lcparse.formats.nltk_objects import tree_from_nltk
from lcparse.formats.treebanks.conventions import NLTK_PREFIX, Leaves
from lcparse.formats.treebanks.scanning import scan_file
from lcparse.formats.trees import JOINER, Scanned
from lcparse.messages import log
from lcparse.tree import Tree, fold

Found = TypeVar("Found")
_BRACKET_READERS = (readers.BracketParseCorpusReader, readers.CategorizedBracketParseCorpusReader)
_WITH_LEMMAS = ("cess_cat", "cess_esp")  # their leaves are (tag word lemma)


class CorpusFile(NamedTuple):
    """The trees of one file, and what its leaves are known to hold."""

    scanned: Scanned
    name: str
    leaves: Leaves | None = None


def named_corpus(name: str) -> Iterator[CorpusFile]:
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
    files = _installed(lambda: list(loader.fileids()), "corpora", corpus, name)
    if not (chosen := fnmatch.filter(files, pattern or "*")):
        such_as = f"one is {files[0]}" if files else "NLTK does not distribute this corpus's trees"
        raise InputError(f"no files of the corpus are there; {such_as}", name)
    return corpus_files(loader, chosen, f"{NLTK_PREFIX}{corpus}/")


def corpus_files(
    reader: Any, files: list[str] | None = None, prefix: str = ""
) -> Iterator[CorpusFile]:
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
                yield CorpusFile(scan_file(content, name), name, "lemma" if has_lemmas else None)
            elif isinstance(reader, readers.AlpinoCorpusReader):
                sentences = ElementTree.fromstring(reader.raw(file)).iterfind("alpino_ds/node")
                trees = [fold(sentence, Tree, _alpino_parts) for sentence in sentences]
                yield CorpusFile(Scanned([(0, tree) for tree in trees]), name, "indexed")
            else:
                is_chunked = isinstance(reader, readers.ConllChunkCorpusReader)
                theirs = reader.chunked_sents(file) if is_chunked else reader.parsed_sents(file)
                yield CorpusFile(Scanned([(0, tree_from_nltk(tree)) for tree in theirs]), name)
        except InputError as error:
            raise InputError(error.cause, name) from None
        except (ValueError, OSError, ElementTree.ParseError) as error:
            raise InputError(f"NLTK cannot read it ({error})", name) from None


def read_named_grammar(name: str, read: Callable[[Path], Found]) -> Found:
    """`read` the file of `nltk:PACKAGE/FILE`, which NLTK calls `nltk:grammars/PACKAGE/FILE`."""
    path = name.removeprefix(NLTK_PREFIX).removeprefix("grammars/")
    package, _, file = path.partition("/")
    if not file:
        raise InputError("name a package and a file, as in nltk:large_grammars/atis.cfg", name)
    _installed(lambda: nltk.data.find(f"grammars/{package}/"), "grammars", package, name)
    try:
        with nltk.data.find(f"grammars/{path}").open() as stream:
            data = stream.read()
    except (LookupError, ValueError, OSError):
        raise InputError(f"NLTK's package {package} has no such file", name) from None
    with tempfile.TemporaryDirectory() as folder:  # the package may be a zip
        copy = Path(folder, PurePosixPath(file).name)
        copy.write_bytes(data)
        try:
            return read(copy)
        except InputError as error:
            raise InputError(error.cause, name, error.line) from None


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


def _installed(find: Callable[[], Found], kind: str, package: str, name: str) -> Found:
    """What `find` gives, after downloading its package if it is not on NLTK's data path."""
    try:
        try:
            return find()
        except LookupError:
            _download(kind, package)
        return find()
    except (LookupError, ValueError, OSError, ElementTree.ParseError) as error:
        reason = "it is not there" if isinstance(error, LookupError) else error
        cause = (
            f"cannot get NLTK's package {package} ({reason}); check the name, and install it with "
            f"`python -m nltk.downloader {package}` or set NLTK_DATA to a folder that has it"
        )
        raise InputError(cause, name) from None


def _download(kind: str, package: str) -> None:
    downloader = nltk.downloader.Downloader()
    about = downloader.info(package)
    if getattr(about, "subdir", None) != kind:  # a collection, such as "all", has none
        raise ValueError(f"it is not among NLTK's {kind}")
    fields = ("author", "contact", "copyright", "license", "webpage")
    credits = [
        f"{field}: {value}"
        for field in fields
        if (value := getattr(about, field, "Unknown")) not in ("", "Unknown")
    ]
    log.warning(
        "Downloading %s with NLTK, to %s. The data is its owners', on their terms (%s).",
        about.name,
        downloader.download_dir,
        "; ".join(credits) or "see its README",
    )
    downloader.download(package, quiet=True, raise_on_error=True, print_error_to=io.StringIO())


def _alpino_parts(node: ElementTree.Element) -> tuple[str, list[Any]]:
    """A node with neither words nor children only refers to another, as a trace does."""
    if word := node.get("word"):
        return node.get("pos", ""), [f"{node.get('begin')}={JOINER.join(word.split())}"]
    return node.get("cat", ""), node.findall("node")
