import pickle
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlbook import patterns
from mlbook.patterns import _apriori, _counting, _fpgrowth, apriori, fpgrowth
from tests.patterns.reference import frequent

BASKETS = st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=10), min_size=1, max_size=40)


def test_han_and_kambers_example(miner, nine):
    expected = {"1": 6, "2": 7, "3": 6, "4": 2, "5": 2, "12": 4, "13": 4, "15": 2, "23": 4}
    expected |= {"24": 2, "25": 2, "123": 2, "125": 2}
    found = miner(nine, 2 / 9)
    assert found == {frozenset(f"I{i}" for i in key): count for key, count in expected.items()}
    assert found.n_transactions == 9


@given(BASKETS, st.integers(1, 8), st.none() | st.integers(1, 4))
def test_both_miners_equal_enumeration(baskets, min_count, max_len):
    min_count = min(min_count, len(baskets))
    a, b = (m(baskets, min_count / len(baskets), max_len=max_len) for m in (apriori, fpgrowth))
    assert dict(a) == dict(a.items()) == frequent(baskets, min_count, max_len)
    assert list(a.items()) == list(b.items())


@pytest.mark.parametrize("small_batches", [False, True])
@pytest.mark.parametrize(
    ("N", "n_items", "length", "min_count"),
    [(20_000, 9, 4, 40), (30_000, 400, 4, 2), (300, 14, 11, 20), (3000, 3000, 5, 1)],
)
def test_each_way_of_counting(miner, monkeypatch, small_batches, N, n_items, length, min_count):
    if small_batches:
        monkeypatch.setattr(_apriori, "BATCH_CANDIDATES", 500)
        monkeypatch.setattr(_apriori, "count_threads", lambda *_: 3)
        monkeypatch.setattr(_counting, "MOST_WORDS", 3)
        monkeypatch.setattr(_fpgrowth, "BATCH_ITEMS", 100)
        monkeypatch.setattr(_fpgrowth, "BATCH_ITEMSETS", 7)
        monkeypatch.setattr(_fpgrowth, "CACHED_ITEMS", 0)
        monkeypatch.setattr(_fpgrowth, "count_threads", lambda *_: 3)
    baskets = (n_items ** np.random.default_rng(0).random((N, length))).astype(int).tolist()
    assert miner(baskets, min_count / N) == frequent(baskets, min_count)


def test_sorting_the_baskets_keeps_short_and_empty_ones(monkeypatch):
    monkeypatch.setattr(_fpgrowth, "CACHED_ITEMS", 0)
    baskets = [[], ["rare"], ["a"], ["b", "a"], [], ["c", "b", "a"], ["c"], []]
    assert _fpgrowth.fpgrowth(baskets, 2 / 8) == frequent(baskets, 2)


def test_support_on_the_threshold(miner):
    baskets = [["x", "y"]] * 7 + [["z"]] * 93
    for support in (0.07, np.float32(0.07), np.float64(0.07), Fraction(7, 100)):
        assert set(miner(baskets, support)) == set(map(frozenset, ["x", "y", "z", "xy"]))
    assert list(miner(baskets, np.nextafter(0.07, 1))) == [{"z"}]


@pytest.mark.parametrize("N", [9, 49, 100])
def test_every_count_is_reached_by_its_own_fraction(N):
    baskets = [range(i, N) for i in range(N)]  # item i is in i + 1 baskets
    for count in range(1, N + 1):
        assert min(apriori(baskets, count / N, max_len=1).values()) == count


def test_many_items(miner):
    found = miner(combinations(range(5), 3), 0.2)
    assert [(len(itemset), count) for itemset, count in found.items()] == [(1, 6)] * 5 + [
        (2, 3)
    ] * 10


def test_nothing_frequent(miner):
    for baskets in ([[], []], [["a"], ["b"]]):
        found = miner(baskets, 1.0)
        assert (dict(found), found.n_transactions) == ({}, 2)
        assert patterns.association_rules(found, 0) == []


def test_the_result_is_a_mapping(miner, nine):
    found = pickle.loads(pickle.dumps(miner(nine, 2 / 9)))
    assert found[{"I1", "I5"}] == found[frozenset({"I5", "I1"})] == 2
    for absent in ({"I3", "I5"}, {"I9"}, {"I1", "I9"}, set(), {"I1", "I2", "I3", "I5"}, "I1"):
        assert absent not in found
    assert [min(itemset) for itemset in found][:5] == ["I2", "I1", "I3", "I4", "I5"]


def test_the_limit_is_exact(miner, nine):
    assert len(miner(nine, 2 / 9, max_itemsets=13)) == 13
    with pytest.raises(ValueError, match="max_itemsets=12"):
        miner(nine, 2 / 9, max_itemsets=12)


def test_max_len_tames_long_baskets(miner):
    assert len(miner([range(100)] * 3, 0.5, max_len=2)) == 100 + 4950


def test_apriori_joins_and_prunes_as_in_the_textbook(nine):
    pairs, triples, fours = patterns.apriori_steps(nine, 2 / 9, ["I1", "I2", "I3", "I4", "I5"])
    assert list(pairs.counted.values()) == [4, 4, 1, 2, 4, 2, 2, 0, 1, 0]
    assert len(triples.joined) == 6
    assert triples.counted == {("I1", "I2", "I3"): 2, ("I1", "I2", "I5"): 2}
    assert fours == ([("I1", "I2", "I3", "I5")], {}, [])


def paths(tree):
    return {tree.path(n): node.count for n, node in enumerate(tree.nodes) if n}


def test_the_fp_tree_and_its_conditional_trees_are_the_textbooks(nine):
    tree = patterns.fp_tree(nine, 2 / 9)
    assert list(patterns.fp_tree_steps(nine, 2 / 9))[8] == tree
    assert len(tree.nodes) == 11
    assert tree.base("I5") == {("I2", "I1"): 1, ("I2", "I1", "I3"): 1}
    assert tree.base("I3") == {("I2",): 2, ("I1",): 2, ("I2", "I1"): 2}
    conditional = {s.itemset: paths(s.conditional) for s in patterns.fpgrowth_steps(nine, 2 / 9)}
    assert conditional["I5",] == {("I2",): 2, ("I2", "I1"): 2}
    assert conditional["I4",] == {("I2",): 2}
    assert conditional["I3",] == {("I2",): 4, ("I2", "I1"): 2, ("I1",): 2}


@given(BASKETS, st.integers(1, 4))
def test_each_conditional_tree_is_the_prefix_tree_of_its_baskets(baskets, min_count):
    support = min(min_count / len(baskets), 1.0)
    order = list(patterns.fp_tree(baskets, support).header)
    counts = apriori(baskets, support)
    for itemset, count, _, tree in patterns.fpgrowth_steps(baskets, support):
        assert count == counts[set(itemset)]
        kept = [item for item in order[: order.index(itemset[0])] if {item, *itemset} in counts]
        lists = [tuple(i for i in kept if i in b) for b in baskets if set(itemset) <= set(b)]
        prefixes = [path[: n + 1] for path in lists for n in range(len(path))]
        assert paths(tree) == {prefix: prefixes.count(prefix) for prefix in prefixes}
        assert len(tree.nodes) == 1 + len(set(prefixes))
