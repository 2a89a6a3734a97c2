"""Treebanks from files or from NLTK, and files of a parser's output."""

from __future__ import annotations

import gc
import glob
import os
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from lcparse.errors import InputError
from lcparse.formats.corpus import Sentence
from lcparse.formats.text import read_text
from lcparse.formats.treebanks.cleaning import Cleaner
from lcparse.formats.treebanks.conventions import NLTK_PREFIX, Conventions, Leaves
from lcparse.formats.treebanks.scanning import scan_file
from lcparse.formats.trees import JOINER, Scanned
from lcparse.messages import log, report
from lcparse.tree import Tree, spans
from lcparse.tree import leaves as words_of

_NOT_TREES = (".", "readme", "license", "licence")
_PER_FILE_LAYOUTS = ("hyphen-lemma", "wrapped", "tagged", "indexed")
_REMOVED = ("empty element", "lemma", "note", "dropped node", "comment line", "wordless tree")


class NLTKCorpus(Protocol):
    def parsed_sents(self) -> Iterable[TreebankSource]: ...


# An nltk.Tree is a list, so it is among the iterables.
TreebankSource: TypeAlias = "str | os.PathLike[str] | Tree | NLTKCorpus | Iterable[TreebankSource]"


def read_treebank(
    source: TreebankSource,
    encoding: str = "utf-8",
    *,
    function_tags: bool = False,
    leaves: Leaves | None = None,
    drop: Collection[str] | None = None,
    skip_broken: bool = False,
) -> list[Tree]:
    """Read well-formed trees under `TOP`, and log one line on what was read and removed.

    Parameters
    ----------
    source
        A file, folder, glob, `nltk:NAME`, NLTK corpus reader or tree, or several of these.
    encoding
        The encoding of files that have no byte order mark.
    function_tags
        Whether to keep function tags, as in `NP-SBJ`.
    leaves
        What a leaf holds: one "word" (the default), several "words" with no tags, one "spaced"
        word, a word and its "lemma", a "hyphen-lemma" pair, "tagged" words as form/TAG, a word
        "wrapped" in brackets, or an "indexed" word of a discontinuous tree.
    drop
        The labels of nodes to remove, with all that they hold.
    skip_broken
        Whether to log each tree that cannot be read and go on, instead of raising `InputError`.

    Returns
    -------
    list of Tree
        The trees that have words, without empty elements, notes and indices.

    Examples
    --------
    >>> subject, verb = Tree("NP-SBJ", [Tree("N", ["Owls"])]), Tree("V", ["hunt"])
    >>> [tree] = read_treebank(Tree("S", [subject, verb]))
    >>> tree.label, [child.label for child in tree.children[0].children]
    ('TOP', ['NP', 'V'])
    """
    loader = _TreebankLoader(Conventions().updated(leaves, drop), function_tags, skip_broken)
    with _without_garbage_collection():
        found = [tree for file in _files_of(source, encoding) for _, tree in loader.read(*file)]
    if not (trees := [tree for tree in found if tree]):
        cause = "the treebank has no trees; one looks like (S (NP Ann) (VP ran))"
        raise InputError(cause, ", ".join(loader.names[:3]) or None)
    if loader.names or any(loader.counts[noun] for noun in _REMOVED):
        log.warning("%s", loader.summary(len(trees)))
    return trees


def read_parses(
    path: str | os.PathLike[str],
    sentences: int,
    encoding: str = "utf-8",
    *,
    function_tags: bool = False,
    leaves: Leaves | None = None,
    drop: Collection[str] | None = None,
    skip_broken: bool = False,
) -> list[Tree | None]:
    """Read a parser's trees for a known number of `sentences`, with None for each failed parse.

    The options are those of `read_treebank`. A failure is a tree with no words, like `(())`, a
    skipped tree, or an empty line in a file with one line for each sentence. The number of
    sentences tells such lines from those that only set trees apart.
    """
    content, source = read_text(path, encoding)
    loader = _TreebankLoader(Conventions().updated(leaves, drop), function_tags, skip_broken)
    found = loader.read(scan_file(content, source), source)
    trees = [tree for _, tree in found if tree]
    log.warning("%s", loader.summary(len(trees)))
    if len(found) == sentences:
        return [tree for _, tree in found]
    if len(trees) == sentences:  # the others stand for trees that the gold standard left out too
        return list(trees)
    lines = content.removesuffix("\n").split("\n")
    filled = [line for line, text in enumerate(lines, 1) if text.strip()]
    one_on_each_line = filled == [line for line, _ in found]
    if not (one_on_each_line and max(filled, default=0) <= sentences <= len(lines)):
        raise InputError(
            f"there are {len(found)} trees for {sentences} sentences; "
            "give one for each, and (()) for a failed parse",
            source,
        )
    return list(map(dict(found).get, range(1, sentences + 1)))


def sentence_of(tree: Tree, tagged: bool = False, bracketed: bool = False) -> Sentence:
    """A tree's words, with their tags or its brackets if asked. A bare word has the tag ""."""
    words, found = tuple(words_of(tree)), spans(tree) if tagged or bracketed else []
    tags = {start: node.label for node, start, _ in found if node.children == [words[start]]}
    return Sentence(
        words,
        tags=tuple(tags.get(i, "") for i in range(len(words))) if tagged else None,
        brackets=tuple(
            sorted({(i, j) for _, i, j in found if bracketed and (j - i > 1 or len(words) == 1)})
        ),
    )


class _TreebankLoader:
    """Reads the files of one treebank with the same options, and keeps counts for the summary."""

    def __init__(self, conventions: Conventions, function_tags: bool, skip_broken: bool) -> None:
        self.conventions, self.function_tags = conventions, function_tags
        self.skip_broken = skip_broken
        self.counts = Counter[str]()
        self.names: list[str] = []
        self.has_hyphen_lemmas = False

    def read(
        self, scanned: Scanned, name: str | None, usual_leaves: Leaves | None = None
    ) -> list[tuple[int, Tree | None]]:
        """Each tree of a file with its line, and None for one that has no words or is skipped.

        Trees that come from objects have the line 0, and messages give their number instead.
        """
        conventions = self.conventions
        if conventions.leaves == "word" or usual_leaves == "indexed":
            conventions = conventions.updated(usual_leaves, None)
        cleaner = Cleaner([tree for _, tree in scanned.trees], conventions, self.function_tags)
        if cause := cleaner.layout_error():
            raise InputError(cause, name, scanned.trees[cleaner.first_in_layout][0] or None)
        errors, found = list(scanned.errors), list[tuple[int, Tree | None]]()
        for number, (line, tree) in enumerate(scanned.trees, 1):
            before = dict(cleaner.counts)
            try:
                found.append((line, cleaner.clean(tree)))
                cleaner.counts["wordless tree"] += found[-1][1] is None
            except InputError as error:
                place = name if line else ", ".join(filter(None, (name, f"tree {number}")))
                errors.append(InputError(error.cause, place, line or None))
                cleaner.counts = Counter(before)
                if not self.skip_broken:
                    break
        for broken in sorted(errors, key=lambda broken: broken.line or 0):
            if not self.skip_broken:
                cause = f"{broken.cause}. To leave out such trees, give --skip-broken"
                raise InputError(cause, broken.source, broken.line)
            report(f"skipped: {broken.cause}", broken.source, broken.line)
            found.append((broken.line or 0, None))
        if scanned.comments and not found:
            report("this file has only comments or markup, and no bracketed trees", name, None)
        self.names += [name] if name else []
        self.has_hyphen_lemmas |= cleaner.layout == "hyphen-lemma" != conventions.leaves
        if conventions.leaves in _PER_FILE_LAYOUTS and cleaner.layout != conventions.leaves:
            self.counts["file"] += bool(name and found)  # to which the option did not apply
        self.counts += cleaner.counts
        self.counts.update(
            {"comment line": scanned.comments, "space": scanned.spaces, "broken tree": len(errors)}
        )
        return sorted(found, key=lambda entry: entry[0])

    def summary(self, trees: int) -> str:
        def counted(noun: str) -> str:
            return _plural(self.counts[noun], noun)

        read = f"Read {_plural(trees, 'tree')} with {counted('word')}"
        if self.names:
            files = len(self.names)
            read += f" from {self.names[0] if files == 1 else _plural(files, 'file')}"
        removed = [counted(noun) for noun in _REMOVED if self.counts[noun]]
        clauses = [read, f"removed {', '.join(removed) or 'nothing'}"]
        if self.counts["broken tree"]:
            clauses.append(f"skipped {counted('broken tree')}")
        if self.counts["space"]:
            clauses.append(f"wrote {JOINER} for {counted('space')} inside words")
        if self.counts["untagged word"]:
            clauses.append(f"found {counted('untagged word')}")
        if self.counts["file"]:
            option = f"--leaves {self.conventions.leaves}"
            clauses.append(
                f"in {counted('file')} most leaves are plain, and {option} left those alone"
            )
        if self.has_hyphen_lemmas:
            clauses.append("if the leaves are word-lemma, give --leaves hyphen-lemma")
        return "; ".join(clauses) + "."


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _files_of(
    source: TreebankSource, encoding: str
) -> Iterator[tuple[Scanned, str | None, Leaves | None]]:
    """The trees as they are written, file by file. Neighbouring tree objects count as one file."""
    for are_trees, parts in groupby(_parts(source), lambda part: isinstance(part, Tree)):
        if are_trees:
            yield Scanned([(0, tree) for tree in parts]), None, None
            continue
        for part in parts:
            if isinstance(part, str) and not part.startswith(NLTK_PREFIX):
                for path in treebank_files(part):
                    content, name = read_text(path, encoding)
                    yield scan_file(content, name), name, None
            else:
                from lcparse.formats.treebanks.nltk_corpora import corpus_files, named_corpus

                yield from named_corpus(part) if isinstance(part, str) else corpus_files(part)


def _parts(source: TreebankSource) -> Iterator[Any]:
    """The names, NLTK corpus readers and trees that a source is made of."""
    nltk = sys.modules.get("nltk")  # whoever holds one of its trees has imported it
    if isinstance(source, Tree):
        yield source
    elif nltk and isinstance(source, nltk.Tree):
        from lcparse.formats.nltk_objects import tree_from_nltk

        yield tree_from_nltk(source)
    elif isinstance(source, str | os.PathLike):
        yield os.fspath(source)
    elif hasattr(source, "parsed_sents"):
        yield from [source] if hasattr(source, "fileids") else _parts(source.parsed_sents())
    elif isinstance(source, Iterable):
        for part in source:
            yield from _parts(part)
    else:
        kind = type(source).__name__
        raise InputError(f"a treebank is a path, an NLTK corpus reader or trees, not {kind}")


def treebank_files(*names: str) -> list[str]:
    """The files of some paths, folders or globs. The name of an NLTK corpus stands for itself."""
    found = ([name] if name.startswith(NLTK_PREFIX) else _files(name) for name in names)
    return [path for paths in found for path in paths]


def _files(name: str) -> list[str]:
    # Unlike Path's, these tests never raise, which leaves a bad name for `read_text` to explain.
    if os.path.isdir(name):  # noqa: PTH112
        patterns = [f"{glob.escape(name)}/**"]
    elif os.path.lexists(name) or glob.escape(name) == name:
        return [name]
    else:
        patterns = [name, f"{name}/**"]
    # Path.glob takes no absolute pattern, and would enter hidden folders.
    found = (glob.glob(pattern, recursive=True) for pattern in patterns)  # noqa: PTH207
    paths = {Path(path) for matches in found for path in matches}
    files = [p for p in paths if p.is_file() and not p.name.lower().startswith(_NOT_TREES)]
    if not files:
        raise InputError("no treebank files are there; check the path", name)
    return [str(path) for path in sorted(files)]


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Pause the cycle collector, which would double the time to read trees and find nothing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            # Move the new objects to the oldest generation, or the next collection visits them all.
            if not gc.get_freeze_count():
                gc.freeze()
                gc.unfreeze()
            gc.enable()
