"""From trees as they are written to well-formed ones, with a count of all that is removed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from lcparse.errors import InputError
from lcparse.formats.text import excerpt
from lcparse.formats.treebanks import conventions as known
from lcparse.formats.treebanks.conventions import TOP, Conventions, Leaves, category, is_root
from lcparse.formats.treebanks.leaf_layouts import LAYOUTS, layout_of_file, layout_of_tree
from lcparse.formats.trees import JOINER, format_tree, new_tree
from lcparse.tree import Tree, leaves, walk

# Some CorpusSearch treebanks, such as the Faroese one, give a lemma to punctuation alone: `,-,`.
_PUNCTUATION_AND_LEMMA = re.compile(r"([^\w-]+)-\1")


def under_top(tree: Tree) -> Tree:
    """The tree with `TOP` in place of its roots, or over it if it has none."""
    children: list[Tree | str] = [tree]
    while len(children) == 1 and isinstance(root := children[0], Tree):
        if not is_root(root.label):
            break
        children = root.children
    return Tree(TOP, children)


class _Label(NamedTuple):
    """What becomes of a label as it is written."""

    removed_as: str  # what the summary calls the removed node, or "" if it stays
    as_tag: str
    as_phrase: str


class Cleaner:
    """Cleans the trees of one file, which together show what conventions it follows."""

    def __init__(
        self, trees: Sequence[Tree], conventions: Conventions, function_tags: bool = False
    ) -> None:
        self.trees, self.conventions, self.function_tags = trees, conventions, function_tags
        self.layout, self.first_in_layout = layout_of_file(trees)
        self.mostly_corpus_search = 2 * sum(map(_is_corpus_search, trees)) > len(trees)
        self.counts = Counter[str]()  # of words, notes and so on, named as in the summary
        self._corpus_search = False  # whether the current tree is in CorpusSearch's format
        self._labels: dict[bool, dict[str, _Label]] = {False: {}, True: {}}

    def layout_error(self) -> str | None:
        """Why none of the trees can be read with these options, if that is so."""
        return self._mismatch(self.layout)

    def _mismatch(self, layout: Leaves | None) -> str | None:
        """The message for leaves in this layout, unless the options read them."""
        if not layout or self.conventions.leaves in (layout, "words"):
            return None
        if layout == "hyphen-lemma":  # these may be plain words, so the summary only gives a hint
            return None
        description = LAYOUTS[layout].description
        if layout == "words":
            return f"the leaves hold {description}; keep only the word, or give --leaves words"
        return f"the leaves hold {description}; read them with --leaves {layout}"

    def clean(self, tree: Tree) -> Tree | None:
        """The well-formed tree under `TOP`, or None if it has no words."""
        if layout := layout_of_tree(tree) or self.layout:
            if cause := self._mismatch(layout):
                raise InputError(cause)
            if layout == self.conventions.leaves and (convert := LAYOUTS[layout].convert):
                tree = convert(tree)
        self._corpus_search = self.mostly_corpus_search or _is_corpus_search(tree)
        top = under_top(tree)
        body = [child for child in top.children if not _is_root_note(child)]
        if len(body) < len(top.children):
            self.counts["note"] += len(top.children) - len(body)
            top = under_top(Tree(TOP, body))
        return self._cleaned(top)

    def _cleaned(self, top: Tree) -> Tree | None:
        """Remove notes and empty elements, and simplify labels, in one depth-first pass.

        The pass keeps its own stack, since trees may be deep. A tag over an ordinary word, which is
        by far the commonest node, is handled on the spot.
        """
        labels = self._labels[self._corpus_search]
        plain_words = self.conventions.leaves != "hyphen-lemma"
        stack = []
        parent, parent_treatment, siblings = top, _Label("", TOP, TOP), iter(top.children)
        kept, has_words, tagged = list[Tree | str](), False, 0
        while True:
            for node in siblings:
                if isinstance(node, str):
                    kept.append(node)
                    has_words = True
                    continue
                label, children = node
                treatment = labels.get(label) or labels.setdefault(label, self._label(label))
                if treatment.removed_as:
                    self.counts[treatment.removed_as] += 1
                    if treatment.removed_as == "empty element" and _holds_tagged_words(node):
                        raise InputError(
                            f"{excerpt(format_tree(node), 60)} is an empty element, but it holds "
                            "words; check its label and its brackets"
                        )
                elif not label:
                    kept += self._unlabelled(node, parent)
                elif not children:
                    self.counts["empty element"] += 1
                elif (
                    isinstance(word := children[0], str)
                    and len(children) == 1
                    and plain_words
                    and word[:1] not in "*0"
                ):
                    kept.append(
                        node if treatment.as_tag == label else Tree(treatment.as_tag, [word])
                    )
                    tagged += 1
                else:
                    stack.append((parent, parent_treatment, siblings, kept, has_words))
                    parent, parent_treatment, siblings, kept, has_words = (
                        node,
                        treatment,
                        iter(children),
                        [],
                        False,
                    )
                    break
            else:
                label = parent_treatment.as_phrase
                if has_words:
                    kept = self._with_words(parent, kept)
                    label = (
                        parent_treatment.as_tag
                        if len(kept) == 1 and isinstance(kept[0], str)
                        else label
                    )
                finished = new_tree((label, kept)) if kept else None
                if not stack:
                    self.counts["word"] += tagged
                    return finished
                parent, parent_treatment, siblings, kept, has_words = stack.pop()
                if finished:
                    kept.append(finished)

    def _label(self, label: str) -> _Label:
        as_tag, as_phrase = category(label, True), category(label, self.function_tags)
        return _Label(self._removal(label), as_tag, as_phrase)

    def _removal(self, label: str) -> str:
        """What a node with this label is removed as, or "" if it stays."""
        if label.startswith(known.EMPTY_LABEL):
            return "empty element"
        drop = self.conventions.drop
        if drop and {label, category(label, True), category(label)} & set(drop):
            return "dropped node"
        notes = known.CORPUS_SEARCH_NOTES if self._corpus_search else ()
        return "note" if label in known.NOTES or label in notes else ""

    def _unlabelled(self, node: Tree, parent: Tree) -> list[Tree]:
        """What a node with no label stands for: punctuation as in `(,)`, or an empty phrase."""
        match node.children:
            case [str(word)] if not any(map(str.isalnum, word)):
                self.counts["word"] += 1
                return [Tree(word, [word])]
            case [str(word)] if self._removal(word) or self._is_phrase(word):
                self.counts["empty element"] += 1
                return []
            case [str(word)]:
                raise InputError(
                    f"{excerpt(f'({word})')} is a word with no tag or a label with no word; "
                    f"mend it, or remove all such nodes with --drop {word}"
                )
            case [] if parent.label == TOP:  # a failed parse
                return []
        raise InputError(
            f"a node inside {excerpt(format_tree(parent))} has no label; add one, or check the "
            r"brackets. A parenthesis that is a word is written \( or -LRB-"
        )

    def _with_words(self, node: Tree, children: list[Tree | str]) -> list[Tree | str]:
        """Clean the children of a node with several words, or with a word that may be empty."""
        kept = [x for x in children if not (isinstance(x, str) and self._is_empty(x, node.label))]
        words, holds = [x for x in kept if isinstance(x, str)], self.conventions.leaves
        if holds == "lemma" and len(children) == 2 and all(isinstance(x, str) for x in children):
            self.counts["lemma"] += 1
            return self._with_words(node, children[:1])
        self.counts["empty element"] += len(children) - len(kept)
        if holds == "spaced" and len(words) == len(kept) > 1:
            self.counts["space"] += len(words) - 1
            words = [JOINER.join(words)]
            kept = list(words)
        elif holds == "hyphen-lemma" and len(words) == len(kept) == 1:
            has_lemma = self.layout == holds or _PUNCTUATION_AND_LEMMA.fullmatch(words[0])
            kept = [_without_lemma(words[0]) if has_lemma else words[0]]
            self.counts["lemma"] += kept[0] != words[0]
        elif words and len(kept) > 1:
            if holds != "words" and not self._is_phrase(node.label):
                raise InputError(_malformed_leaf_message(Tree(node.label, kept)))
            self.counts["untagged word"] += len(words)
        self.counts["word"] += len(words)
        return kept

    def _is_empty(self, word: str, label: str) -> bool:
        if word.startswith("*"):
            is_phrase = known.PHRASE.fullmatch(category(label))
            return self._corpus_search or bool(is_phrase or known.TRACE.fullmatch(word))
        if known.ZERO.fullmatch(word):
            if self._corpus_search:
                return not known.NUMERAL.match(label)
            return bool(known.ZERO_PARENT.fullmatch(category(label)))
        return not word

    def _is_phrase(self, label: str) -> bool:
        name = category(label)
        return name == TOP or bool(known.PHRASE.fullmatch(name)) or name in self._phrases

    @cached_property
    def _phrases(self) -> set[str]:
        """The labels that this file uses as phrases: at the top of a tree, or over other nodes."""
        tops = [child for tree in self.trees for child in under_top(tree).children]
        labels = {top.label for top in tops if isinstance(top, Tree)}
        for tree in self.trees:
            for node in walk(tree):
                if isinstance(node, Tree) and any(
                    isinstance(child, Tree)
                    and child.label
                    and (place == 0 or any(isinstance(x, Tree) for x in child.children))
                    for place, child in enumerate(node.children)
                ):
                    labels.add(node.label)
        return set(map(category, labels))


def _is_corpus_search(tree: Tree) -> bool:
    """CorpusSearch trees have an `ID` under the root, or else their own label for a main clause."""
    labels = [child.label for child in tree.children if isinstance(child, Tree)]
    if is_root(tree.label) and "ID" in labels:
        return True
    return not tree.label and any(label.startswith("IP-MAT") for label in labels)


def _is_root_note(node: Tree | str) -> bool:
    """`META` is a note if it holds the tree's identifiers. Elsewhere it holds words, as a title."""
    if isinstance(node, str):
        return False
    if node.label == "META":
        return any(isinstance(x, Tree) and category(x.label) == "ID" for x in node.children)
    return node.label in known.ROOT_NOTES


def _holds_tagged_words(node: Tree) -> bool:
    return any(
        isinstance(child, Tree) and not child.label.startswith(known.EMPTY_LABEL) and leaves(child)
        for child in node.children
    )


def _without_lemma(leaf: str) -> str:
    """Cut "word-lemma" at its middle hyphen: the lemma of a hyphenated word has hyphens too."""
    hyphens = [index for index, letter in enumerate(leaf[:-1]) if letter == "-" and index]
    return leaf[: hyphens[len(hyphens) // 2]] if hyphens else leaf


def _malformed_leaf_message(node: Tree) -> str:
    shown, inner = excerpt(format_tree(node), 60), [x for x in node.children if isinstance(x, Tree)]
    if inner:
        return (
            f"{shown} has both a word and a node under a tag; give --drop {inner[0].label} if that "
            "node is annotation, or --leaves words if the word has no tag"
        )
    lemma = "--leaves lemma for a word and its lemma, " if len(leaves(node)) == 2 else ""
    return (
        f"{shown} has more than one word under a tag; give {lemma}--leaves spaced for a word with "
        "spaces, or --leaves words for words with no tags"
    )
