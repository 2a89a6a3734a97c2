"""The hash table, the growing workspace and the top-down sampler that searches share."""

import math
from collections import Counter
from itertools import islice
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from lcparse.forest.edges import ONE, ZERO
from lcparse.forest.hashing import ABSENT, clear, first_entry, get, hash_table, next_entry, put
from lcparse.forest.packed import INNER
from lcparse.forest.pruning import pack_without_pass_through
from lcparse.forest.sampling import Limits, draw_top_down
from lcparse.forest.workspace import OutOfRoom, add_edge, grow_and_retry, new_edges


@njit
def values_after_filling(table, keys, asked):
    """All the values of each asked key, newest first, once each key is put with its index."""
    clear(table)
    for index, key in enumerate(keys):
        put(table, key, index)
    values = np.full((len(asked), len(keys) + 1), ABSENT)
    for row in range(len(asked)):
        key = asked[row]
        entry, column = first_entry(table, key), 0
        while entry:
            values[row, column] = table.entries[entry].value
            entry, column = next_entry(table, entry), column + 1
        values[row, 0] = get(table, key)
    return values


KEYS = st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1), max_size=30)


@given(KEYS, KEYS, st.integers(0, 30))
def test_a_hash_table_holds_what_was_put_since_it_was_cleared(earlier, later, capacity):
    table, asked = hash_table(capacity, expected=3), np.array(earlier + later, np.int64)
    for keys in (earlier, later):
        values = values_after_filling(table, np.array(keys, np.int64), asked)
        for key, row in zip(asked, values, strict=True):
            expected = [index for index, other in enumerate(keys[:capacity]) if other == key]
            assert row[row != ABSENT].tolist() == expected[::-1]


@njit
def write_edges(edges, usage, count):
    for head in range(count):
        add_edge(edges, usage, head, 0, 0)


def test_a_search_is_repeated_until_it_has_room_or_reaches_the_limit():
    def search(usage):
        write_edges(edges := new_edges(usage), usage, 100)
        return edges[0, : usage["used"][0]].tolist()

    assert grow_and_retry(search, [1], 101) == list(range(100))
    with pytest.raises(OutOfRoom):
        grow_and_retry(search, [1], 100)


def test_pass_through_nodes_go_and_every_value_stays():
    chain = [(3, 2, ONE), (4, ONE, 3), (5, 4, 4)]
    loop = [(6, 7, ONE), (7, 8, ONE), (8, 6, ONE)]
    edges = np.array([*chain, *loop, (9, ZERO, ONE)], np.uint32).T
    outcome = np.where(np.arange(10) == 2, 0, INNER)
    forest = pack_without_pass_through(*edges, outcome, np.array([4, 5, 6, 9]))
    assert forest.probs(np.array([0.5])).tolist() == [0.5, 0.25, 0, 0]
    assert len(forest.edges.head) == 2  # those of the nodes 5 and 9


def test_rejection_leaves_the_distribution_given_the_size():
    moves = {"S": ([0.5, 1], [([0], 1, []), ([1], 0, ["S", "S"])])}  # S → a | S S, evenly
    drawn = draw_top_down("S", moves, Random(0).random, Limits(2, 3, max_moves=50))
    counts = Counter(map(tuple, islice(drawn, 3000)))
    expected = {(1, 0, 0): 4 / 6, (1, 1, 0, 0, 0): 1 / 6, (1, 0, 1, 0, 0): 1 / 6}
    assert {labels: n / 3000 for labels, n in counts.items()} == pytest.approx(expected, abs=0.03)
    hopeless = Limits(math.inf, max_moves=50, patience=1000)
    assert not list(draw_top_down("S", moves, Random(0).random, hopeless))
