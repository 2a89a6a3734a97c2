"""The PCFG and the PLCG by brute force, straight from their definitions, using nothing of lcparse.

A grammar is `{(lhs, rhs): probability}` with the start `S`; words are in lower case. A tree is
`(label, *children)`. An item is a tuple that ends with the words it covers, and its edges are
pairs of the outcomes drawn, each `(switch, outcome)`, and the items below.
"""

import math
from collections import Counter, defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, islice, product

import numpy as np
from hypothesis import reject

START = "S"
MAX_TREES = 200


def is_word(symbol):
    return symbol.islower()


def closure(rules, known):
    """`known`, and the symbols that derive a string of those."""
    known = set(known)
    while more := {lhs for lhs, rhs in rules if known.issuperset(rhs)} - known:
        known |= more
    return known


def productive(rules):
    return closure(rules, {x for _, rhs in rules for x in rhs if is_word(x)})


def below(rules, top, width=None):
    """The symbols under `top` by one or more rules, among the first `width` of each rule."""
    found = set()
    while more := {x for a, rhs in rules if a == top or a in found for x in rhs[:width]} - found:
        found |= more
    return found


def useful(rules):
    alive = productive(rules)
    rules = [(lhs, rhs) for lhs, rhs in rules if alive.issuperset(rhs)]
    reached = below(rules, START) | {START}
    return [(lhs, rhs) for lhs, rhs in rules if lhs in reached]


def without_empty_rules(rules):
    nullable, found = closure(rules, ()), set()
    for lhs, rhs in rules:
        for parts in product(*([(x,), ()] if x in nullable else [(x,)] for x in rhs)):
            found.add((lhs, sum(parts, ())))
    return useful(sorted(rule for rule in found if rule[1]))


def without_empty_nodes(tree):
    children = (x if isinstance(x, str) else without_empty_nodes(x) for x in tree[1:])
    return (tree[0], *(x for x in children if isinstance(x, str) or len(x) > 1))


def rule_at(tree):
    return tree[0], tuple(x if isinstance(x, str) else x[0] for x in tree[1:])


def nodes(tree):
    return [tree, *(node for x in tree[1:] if not isinstance(x, str) for node in nodes(x))]


def words_of(tree):
    return (tree,) if isinstance(tree, str) else sum(map(words_of, tree[1:]), ())


def spans(tree, start=0):
    found = [(start, start + len(words_of(tree)))]
    for child in tree[1:]:
        found += [] if isinstance(child, str) else spans(child, start)
        start += len(words_of(child))
    return found


def keeps_to(tree, brackets):
    return not any(i < k < j < m or k < i < m < j for i, j in spans(tree) for k, m in brackets)


@cache
def divisions(symbols, words):
    """The ways to share words among symbols, each as the items of the nonterminals."""
    if not symbols:
        return [] if words else [()]
    first, rest = symbols[0], symbols[1:]
    if is_word(first):
        return divisions(rest, words[1:]) if words[:1] == (first,) else []
    cuts = range(len(words) + 1)
    return [((first, words[:k]), *more) for k in cuts for more in divisions(rest, words[k:])]


def uniform(outcomes):
    return {outcome: 1 / len(outcomes) for outcome in outcomes}


class Oracle:
    """A model gives `switches`, the `root` item of a sentence, `edges`, and what a tree `draws`."""

    def forest(self, roots):
        """The edges of the items that have a derivation, and each item's least depth."""
        edges, waiting = {}, list(roots)
        while waiting:
            if (item := waiting.pop()) not in edges:
                edges[item] = list(self.edges(*item))
                waiting += [child for _, children in edges[item] for child in children]
        depths, depth = {}, 0

        def complete(item):
            return [edge for edge in edges[item] if all(child in depths for child in edge[1])]

        while more := [item for item in edges if item not in depths and complete(item)]:
            depths |= dict.fromkeys(more, depth := depth + 1)
        return {item: complete(item) for item in depths}, depths

    def weight(self, drawn):
        switch, outcome = drawn
        return self.switches[switch][outcome]

    def values(self, roots, weight, total=sum, zero=0.0):
        """The least fixed point, by iteration. An example too near a critical point is dropped."""
        forest, _ = self.forest(roots)
        value = dict.fromkeys(forest, zero)
        for _, group in groupby(sorted(forest, key=lambda x: len(x[-1])), lambda x: len(x[-1])):
            items = list(group)
            for _ in range(400):
                before = np.array([value[item] for item in items])
                for item in items:
                    value[item] = zero + total(
                        math.prod((*map(weight, drawn), *map(value.get, children)))
                        for drawn, children in forest[item]
                    )
                change = np.array([value[item] for item in items]) - before
                if all(np.all(abs(f(change)) <= 1e-14 * f(before)) for f in (np.real, np.imag)):
                    break
            else:
                reject()
        return [value.get(root, 0.0) for root in roots]

    def probs(self, sentences):
        return self.values([self.root(words) for words in sentences], self.weight)

    def best_probs(self, sentences):
        return self.values([self.root(words) for words in sentences], self.weight, max)

    def tree_prob(self, tree):
        return math.prod(map(self.weight, self.draws(tree)))

    def gradient_counts(self, sentences):
        """`∂ log-likelihood / ∂ log p` for each outcome, by a complex step in a lane of its own."""
        outcomes = [(switch, x) for switch, own in self.switches.items() for x in own]
        lanes = dict(zip(outcomes, 1 + 1e-20j * np.eye(len(outcomes)), strict=True))
        roots, zero = [self.root(words) for words in sentences], np.zeros(len(lanes), complex)
        values = self.values(roots, lambda drawn: self.weight(drawn) * lanes[drawn], zero=zero)
        return Counter(
            dict(zip(outcomes, sum(v.imag / v.real for v in values) * 1e20, strict=True))
        )

    def tree_counts(self, tree_sets):
        """Expected counts, where each observation is one of a set of trees."""
        counts = Counter()
        for trees in tree_sets:
            total = sum(map(self.tree_prob, trees))
            for tree in trees:
                for drawn in self.draws(tree):
                    counts[drawn] += self.tree_prob(tree) / total
        return counts

    def update(self, counts, prior):
        for switch, own in self.switches.items():
            if total := sum(counts[switch, x] + prior for x in own):
                own.update({x: (counts[switch, x] + prior) / total for x in own})


class PCFG(Oracle):
    def __init__(self, rules):
        self.switches = defaultdict(dict)
        for (lhs, rhs), prob in rules.items():
            self.switches[lhs][rhs] = prob
        self.shapes = self

    def root(self, words):
        return START, words

    def edges(self, symbol, words):
        for rhs in self.switches.get(symbol, ()):
            for children in divisions(rhs, words):
                yield ((symbol, rhs),), children

    def draws(self, tree):
        return [rule_at(node) for node in nodes(tree)]

    def count(self, words):
        forest, _ = self.forest([self.root(words)])

        @cache
        def children(item):
            return {child for _, own in forest.get(item, ()) for child in own}

        reached = {self.root(words)}
        while more := set().union(*map(children, reached)) - reached:
            reached |= more
        try:
            order = list(TopologicalSorter({x: children(x) for x in reached}).static_order())
        except CycleError:
            return math.inf
        counts = {}
        for item in order:
            counts[item] = sum(math.prod(map(counts.get, own)) for _, own in forest.get(item, ()))
        return counts[self.root(words)]

    def trees(self, words):
        """All the trees if there are at most `MAX_TREES`, and otherwise some shallow ones."""
        forest, depths = self.forest([root := self.root(words)])

        def grow(item, depth):
            for ((lhs, rhs),), children in forest[item]:
                if all(depths[child] < depth for child in children):
                    for subtrees in product(*(listed(child, depth - 1) for child in children)):
                        rest = iter(subtrees)
                        yield (lhs, *(x if is_word(x) else next(rest) for x in rhs))

        @cache
        def listed(item, depth):
            return list(islice(grow(item, depth), MAX_TREES))

        if root not in forest:
            return []
        return listed(root, len(forest) if self.count(words) < math.inf else depths[root] + 2)


class PLCG(Oracle):
    """With uniform switches. Its trees, which `shapes` lists, have no empty constituents."""

    def __init__(self, rules):
        core, self.switches = without_empty_rules(rules), {}
        nullable = START in closure(rules, ())
        self.switches["empty"] = uniform([True, False] if nullable else [False])
        self.shapes = PCFG(dict.fromkeys(core, 1.0))
        for goal in sorted({lhs for lhs, _ in core}):
            corners = sorted(below(core, goal, 1))
            self.switches["first", goal] = uniform(list(filter(is_word, corners)))
            self.switches["attach", goal] = uniform([True, False] if goal in corners else [True])
            for corner in corners:
                own = [(a, rhs) for a, rhs in core if rhs[0] == corner and a in (goal, *corners)]
                self.switches["lc", goal, corner] = uniform(own)

    def root(self, words):
        return "sentence", words

    def edges(self, *item):
        match item:
            case "sentence", words if (not words) in self.switches["empty"]:
                yield (("empty", not words),), ((START, words),) if words else ()
            case goal, (word, *rest) if word in self.switches.get(("first", goal), ()):
                yield ((("first", goal), word),), (("rise", goal, word, tuple(rest)),)
            case "rise", goal, corner, words:
                for lhs, rhs in self.switches.get(switch := ("lc", goal, corner), ()):
                    for cut in range(len(words) + 1):
                        built = "built", goal, lhs, words[cut:]
                        for children in divisions(rhs[1:], words[:cut]):
                            yield ((switch, (lhs, rhs)),), (*children, built)
            case "built", goal, lhs, words if lhs != goal:
                yield (), (("rise", goal, lhs, words),)
            case "built", goal, _, words:
                if not words:
                    yield ((("attach", goal), True),), ()
                if False in self.switches["attach", goal]:
                    yield ((("attach", goal), False),), (("rise", goal, goal, words),)

    def draws(self, tree):
        tree = without_empty_nodes(tree)
        return [("empty", len(tree) == 1), *(self.generate(tree) if len(tree) > 1 else ())]

    def generate(self, tree):
        """What is drawn to generate a tree as a goal: a word, and then the rules above it."""
        goal, spine = tree[0], [tree]
        while not isinstance(spine[-1], str):
            spine.append(spine[-1][1])
        yield ("first", goal), spine.pop()
        while spine:
            lhs, rhs = rule_at(node := spine.pop())
            yield ("lc", goal, rhs[0]), (lhs, rhs)
            for child in node[2:]:
                yield from () if isinstance(child, str) else self.generate(child)
            if lhs == goal:
                yield ("attach", goal), not spine
