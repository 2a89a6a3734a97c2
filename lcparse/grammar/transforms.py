"""Treebank transforms, and counting the rules of the transformed trees.

The transforms are those of Klein & Manning (2003): parent annotation, horizontal markovisation,
marking of unary phrases, and lexicalised tags for common words. A *goal* is a phrase that is not
its parent's first child, and so is predicted from the top down by a left-corner parser.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, NamedTuple, TypedDict, get_args

from lcparse.errors import InputError
from lcparse.grammar.rules import canonical
from lcparse.tree import Tree, walk

Parents = Literal["none", "goals", "all"]

# Both were set when the default transforms were chosen on development sets.
MIN_COUNT = 20  # for a word to get a lexicalised tag, or a goal to be annotated with its parent
MAX_GOALS = 48  # annotated with their parents; each is one more context in a PLCG's charts

_SAMPLE_SIZE = 500  # trees from which the direction of branching is told


@dataclass(frozen=True)
class Transform:
    """The annotations that symbols carry. The default is none: the treebank's own rules.

    Every symbol keeps its label, so parses come back in the treebank's own labels and shape.
    """

    parents: Parents = "none"  # which phrases are annotated with their parent's label
    tag_parents: bool = False  # whether tags are too
    markov: int | None = None  # horizontal order: each child depends on this many earlier ones
    unary: bool = False  # whether phrases with one child are marked
    words: int = 0  # this many of the commonest words get lexicalised tags
    binary: bool = False  # whether, with `markov`, the last two children form one binary rule
    copies: bool = False  # whether a label has separate symbols as a goal and as a left corner

    def __post_init__(self) -> None:
        if self.parents not in get_args(Parents):
            raise InputError(f"parents must be one of {', '.join(get_args(Parents))}")
        if self.words < 0 or (self.markov or 0) < 0:
            raise InputError("markov and words cannot be negative")


class TransformOptions(TypedDict, total=False):
    """Some of the fields of a `Transform`."""

    parents: Parents
    tag_parents: bool
    markov: int | None
    unary: bool
    words: int


class Symbol(NamedTuple):
    """A label with its annotations. A word that stands with no tag has the tag ""."""

    label: str
    is_terminal: bool = False
    parent: str | None = None
    mark: str | None = None  # a lexicalised tag's word; on a phrase, U if unary and G if a goal
    before: tuple[str, ...] | None = None  # only a tail has this: the labels of earlier children

    @property
    def name(self) -> str:
        extras = (extra for extra in (self.mark, self.parent) if extra is not None)
        name = "^".join((self.label, *extras))
        return name if self.before is None else f"{name}<{'-'.join(self.before)}>"


Expansion = tuple[Symbol, tuple[Symbol, ...]]


class RuleCounts(NamedTuple):
    """How often each rule is used under each goal, and each tag has each word."""

    start: Symbol
    rules: Counter[tuple[Symbol, Expansion]]
    words: Counter[tuple[Symbol, str]]
    uses: list[tuple[Symbol, Expansion]]  # tree by tree, from the top down and from right to left
    tokens: list[tuple[Symbol, str]]  # the tagged words, in the order in which `uses` have them


def _tagged(node: Tree | str) -> tuple[str, str] | None:
    """The tag and word of a preterminal or a bare word, and None for a phrase."""
    if isinstance(node, str):
        return "", canonical(node)
    only = node.children[0]
    if len(node.children) == 1 and isinstance(only, str):
        return node.label, canonical(only)
    return None


def _count_words_and_goals(
    trees: Iterable[Tree],
) -> tuple[Counter[tuple[str, str]], Counter[tuple[str, str]]]:
    """The counts of each (tag, word), and of each goal's (label, parent's label)."""
    words, goals = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    stack = list(trees)
    while stack:
        label, children = stack.pop()
        for index, child in enumerate(children):
            if tagged := _tagged(child):
                words[tagged] += 1
            elif isinstance(child, Tree):
                goals[child.label, label] += index > 0
                stack.append(child)
    return words, goals


def branches_left(trees: Sequence[Tree]) -> bool:
    """Whether a phrase is more often the first of several children than the last, in a sample."""
    nodes = (node for tree in trees[:: len(trees) // _SAMPLE_SIZE + 1] for node in walk(tree))
    ends = (node.children for node in nodes if isinstance(node, Tree) and len(node.children) > 1)
    return sum(bool(_tagged(children[-1])) - bool(_tagged(children[0])) for children in ends) > 0


def _markovised(lhs: Symbol, rhs: list[Symbol], transform: Transform) -> Iterator[Expansion]:
    """A rule, or under horizontal markovisation the chain of right-branching rules for it."""
    order, last = transform.markov, max(len(rhs) - 1 - transform.binary, 0)
    if order is None:
        yield lhs, tuple(rhs)
        return
    labels = [symbol.label for symbol in rhs]
    for i in range(1, last + 1):
        before = tuple(labels[max(0, i - order) : i])
        tail = Symbol(lhs.label, False, lhs.parent, None, before)
        yield lhs, (rhs[i - 1], tail)
        lhs = tail
    yield lhs, tuple(rhs[last:])


def count_rules(trees: Sequence[Tree], transform: Transform, lexical: bool = False) -> RuleCounts:
    """Count the transformed rules of trees that have one root label and no empty nodes.

    The terminals are tags or, if `lexical`, the words themselves.
    """
    words, goals = _count_words_and_goals(trees)
    lexicalised = {
        tagged for tagged, count in words.most_common(transform.words) if count >= MIN_COUNT
    }
    annotated_goals = {pair for pair, count in goals.most_common(MAX_GOALS) if count >= MIN_COUNT}
    start = Symbol(trees[0].label, mark="G" if transform.copies else None)
    uses: list[tuple[Symbol, Expansion]] = []
    tokens: list[tuple[Symbol, str]] = []
    stack = [(tree, start, start) for tree in reversed(trees)]
    while stack:
        (label, children), lhs, goal = stack.pop()
        rhs: list[Symbol] = []
        for child in children:
            if tagged := _tagged(child):
                mark = tagged[1] if tagged in lexicalised else None
                symbol = Symbol(tagged[0], True, label if transform.tag_parents else None, mark)
                if not lexical:
                    tokens.append((symbol, tagged[1]))
                elif isinstance(child, str):
                    symbol = Symbol(tagged[1], True)
                else:
                    symbol = symbol._replace(is_terminal=False)
                    uses.append((start, (symbol, (Symbol(tagged[1], True),))))
            elif isinstance(child, Tree):
                is_annotated_goal = (
                    transform.parents == "goals" and rhs and (child.label, label) in annotated_goals
                )
                carries = is_annotated_goal or transform.parents == "all"
                marks = transform.unary and len(child.children) == 1, transform.copies and rhs
                mark = "".join(compress("UG", marks)) or None
                symbol = Symbol(child.label, False, label if carries else None, mark)
                stack.append((child, symbol, symbol if rhs else goal))
            rhs.append(symbol)
        for expansion in _markovised(lhs, rhs, transform):
            uses.append((goal if expansion[0] is lhs else start, expansion))
    return RuleCounts(start, Counter(uses), Counter(tokens), uses, tokens)
