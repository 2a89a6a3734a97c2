"""Labelled bracket scores, as EVALB gives them under COLLINS.prm.

Three things differ, each where EVALB flatters a parser: punctuation is deleted by the gold tags,
so no sentence is dropped for a wrong one; the root never counts, whatever its label; and a failed
parse counts against recall.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import NamedTuple

from lcparse.errors import InputError
from lcparse.formats.treebanks.cleaning import under_top
from lcparse.formats.treebanks.conventions import TOP, category
from lcparse.grammar.rules import canonical
from lcparse.tree import Tree, fold, leaves, spans

# The tags that COLLINS.prm deletes, and their equivalents in CorpusSearch treebanks.
PUNCTUATION = frozenset({",", ":", "``", "''", ".", "PU", "PUNC", "E_S", '"', "'"})
_SAME_LABEL = {"PRT": "ADVP"}
_LENGTHS = {
    "1-10": (1, 10),
    "11-20": (11, 20),
    "21-30": (21, 30),
    "31-40": (31, 40),
    "<=40": (1, 40),
    ">40": (41, math.inf),
}


@dataclass(frozen=True)
class Matches:
    """Numbers of brackets, and the scores that they give, from 0 to 100."""

    matched: int
    gold: int
    proposed: int

    @property
    def precision(self) -> float:
        return _percent(self.matched, self.proposed)

    @property
    def recall(self) -> float:
        return _percent(self.matched, self.gold)

    @property
    def f1(self) -> float:
        return _percent(2 * self.matched, self.gold + self.proposed)


@dataclass(frozen=True)
class Summary(Matches):
    """The scores of some sentences. `crossing` and the fields after it cover the parsed ones."""

    sentences: int
    failed: int
    exact_match: float
    crossing: float  # the mean number of a parse's brackets that cross a gold one
    no_crossing: float
    tagging_accuracy: float


@dataclass(frozen=True)
class BracketScores(Summary):
    """The scores of all sentences, then by label (commonest first) and by words in the sentence."""

    by_label: dict[str, Matches]
    by_length: dict[str, Summary]


class _Bracket(NamedTuple):
    label: str
    start: int
    end: int


class _Bracketing(NamedTuple):
    """The parts of a tree that are scored. A word directly under a phrase has the tag ""."""

    words: list[str]
    tags: list[str]
    brackets: list[_Bracket]


class _SentenceScore(NamedTuple):
    """One sentence, with its brackets counted by label."""

    length: int
    matched: Counter[str]
    gold: Counter[str]
    proposed: Counter[str]
    failed: bool
    crossing: int
    right_tags: list[bool]


def score_brackets(
    gold: Sequence[Tree],
    parses: Sequence[Tree | None],
    punctuation: Collection[str] | None = None,
    function_tags: bool = False,
) -> BracketScores:
    """Score parses against gold trees by their labelled brackets (PARSEVAL).

    Parameters
    ----------
    gold
        Trees from `read_treebank`.
    parses
        A tree for each gold tree, or None for a failed parse.
    punctuation
        The gold tags of the words to delete. The default is `PUNCTUATION`.
    function_tags
        Whether to compare whole labels, such as `NP-SBJ`.

    Returns
    -------
    BracketScores
        Precision, recall and F1, over all sentences, by label and by length.

    Examples
    --------
    >>> owls, hunt = Tree("N", ["owls"]), Tree("V", ["hunt"])
    >>> gold, flat = Tree("S", [Tree("NP", [owls]), hunt]), Tree("S", [owls, hunt])
    >>> scores = score_brackets([gold], [flat])
    >>> scores.precision, scores.recall
    (100.0, 50.0)
    """
    punctuation = PUNCTUATION if punctuation is None else punctuation
    if len(gold) != len(parses):
        raise InputError(f"there are {len(parses)} parses for {len(gold)} trees; give one for each")
    rows = []
    for number, trees in enumerate(zip(gold, parses, strict=True), 1):
        truth, parse = (_bracketing(tree, function_tags) for tree in trees)
        _require_same_words(truth, parse, number)
        rows.append(_compare(truth, parse, punctuation))
    matched, wanted, proposed = Counter[str](), Counter[str](), Counter[str]()
    for row in rows:
        matched += row.matched
        wanted += row.gold
        proposed += row.proposed
    labels = sorted(wanted | proposed, key=lambda label: (-wanted[label], label))
    return BracketScores(
        **vars(_summarise(rows)),
        by_label={a: Matches(matched[a], wanted[a], proposed[a]) for a in labels},
        by_length={
            name: _summarise([row for row in rows if shortest <= row.length <= longest])
            for name, (shortest, longest) in _LENGTHS.items()
        },
    )


def _bracketing(tree: Tree | None, function_tags: bool) -> _Bracketing:
    def scored_node(label: str, children: list[Tree | str | None]) -> Tree | None:
        kept = [child for child in children if child]  # a grammar's parse may have empty nodes
        is_tag = len(kept) == 1 and isinstance(kept[0], str)
        return Tree(category(label, function_tags or is_tag), kept) if kept else None

    if not (tree := tree and fold(under_top(tree), scored_node)):
        return _Bracketing([], [], [])
    words = leaves(tree)
    tags, brackets = [""] * len(words), []
    for node, start, end in spans(tree):
        label = _SAME_LABEL.get(node.label, node.label)
        if node.children == [words[start]]:
            tags[start] = label
        elif label != TOP:
            brackets.append(_Bracket(label, start, end))
    return _Bracketing(list(map(canonical, words)), tags, brackets)


def _require_same_words(gold: _Bracketing, parse: _Bracketing, number: int) -> None:
    if not parse.words:
        return
    pairs = zip_longest(map(repr, gold.words), map(repr, parse.words), fillvalue="missing")
    for position, (wanted, given) in enumerate(pairs, 1):
        if wanted != given:
            raise InputError(
                f"word {position} of parse {number} is {given}, but in the gold tree {wanted}; "
                "parse the treebank's own tokens, in its order"
            )


def _compare(gold: _Bracketing, parse: _Bracketing, punctuation: Collection[str]) -> _SentenceScore:
    scored = [tag not in punctuation for tag in gold.tags]
    position = list(accumulate(scored, initial=0))

    def without_punctuation(brackets: list[_Bracket]) -> Counter[_Bracket]:
        moved = (_Bracket(label, position[start], position[end]) for label, start, end in brackets)
        return Counter(bracket for bracket in moved if bracket.start < bracket.end)

    wanted, proposed = without_punctuation(gold.brackets), without_punctuation(parse.brackets)
    tags = zip(gold.tags, parse.tags, scored, strict=False)  # a failed parse has none
    return _SentenceScore(
        length=len(gold.words),
        matched=_labels(wanted & proposed),
        gold=_labels(wanted),
        proposed=_labels(proposed),
        failed=not parse.words,
        crossing=sum(_crosses(bracket, wanted) for bracket in (proposed - wanted).elements()),
        right_tags=[truth == tag for truth, tag, counts in tags if counts],
    )


def _labels(brackets: Counter[_Bracket]) -> Counter[str]:
    return Counter(bracket.label for bracket in brackets.elements())


def _crosses(bracket: _Bracket, others: Collection[_Bracket]) -> bool:
    _, i, j = bracket
    return any(start < i < end < j or i < start < j < end for _, start, end in others)


def _summarise(rows: list[_SentenceScore]) -> Summary:
    parsed = [row for row in rows if row.right_tags]  # EVALB skips a sentence of only punctuation
    failed = sum(row.failed for row in rows)
    exact = sum(row.matched == row.gold == row.proposed for row in parsed)
    tags = [right for row in parsed for right in row.right_tags]
    return Summary(
        matched=sum(row.matched.total() for row in rows),
        gold=sum(row.gold.total() for row in rows),
        proposed=sum(row.proposed.total() for row in rows),
        sentences=len(rows),
        failed=failed,
        exact_match=_percent(exact, len(parsed) + failed),
        crossing=sum(row.crossing for row in parsed) / max(len(parsed), 1),
        no_crossing=_percent(sum(not row.crossing for row in parsed), len(parsed)),
        tagging_accuracy=_percent(sum(tags), len(tags)),
    )


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
