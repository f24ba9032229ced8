"""Pruning on held-out rows, against the predictions of every subtree."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from mlbook.tree import DecisionTreeRegressor, ModelTreeRegressor

SMALL_TREES = [
    DecisionTreeRegressor(max_depth=4),
    ModelTreeRegressor(max_depth=3, min_samples_leaf=5, split_penalty=0),
]


def errors_at(model, node, X, y, v):
    if isinstance(model, ModelTreeRegressor):
        return v @ (y - model.intercepts_[node] - X @ model.slopes_[node]) ** 2
    return v @ (y - model.tree_.value[node, 0]) ** 2


def options(model, node, X, y, v, greedy):
    """The error and size of every subtree, or of the one that stopping early gives."""
    tree, as_leaf = model.tree_, (errors_at(model, node, X, y, v), 1)
    if not tree.children(node):
        return [as_leaf]
    left = X[:, tree.feature[node]] <= tree.threshold[node]
    parts = [(u, X[s], y[s], v[s]) for u, s in zip(tree.children(node), [left, ~left], strict=True)]
    below = [np.add(*pair) for pair in product(*(options(model, *p, greedy) for p in parts))]
    if greedy:
        return below if sum(errors_at(model, *p) for p in parts) < as_leaf[0] - 1e-9 else [as_leaf]
    return [as_leaf, *below]


@pytest.mark.parametrize("model", SMALL_TREES, ids=["means", "lines"])
@given(st.integers(0, 10**6), st.integers(1, 30), st.booleans())
def test_the_smallest_of_the_best_subtrees_is_kept(model, seed, n, greedy):
    rng = np.random.default_rng(seed)
    X, v = rng.normal(size=(60 + n, 2)), np.append(1, rng.integers(3, size=n - 1))
    y = X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=len(X))
    full = clone(model).fit(X[n:], y[n:])
    before = full.predict(X)
    pruned = full.prune_on(X[:n], y[:n], v, greedy=greedy)
    errors, sizes = np.transpose(options(full, 0, X[:n], y[:n], v, greedy))
    assert v @ (y[:n] - pruned.predict(X[:n])) ** 2 == pytest.approx(errors.min())
    assert pruned.get_n_leaves() == sizes[errors < errors.min() + 1e-9].min()
    assert np.array_equal(full.predict(X), before)


def test_only_greedy_pruning_misses_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    full = DecisionTreeRegressor().fit(X, y)
    assert [full.prune_on(X, y, greedy=g).get_n_leaves() for g in (False, True)] == [4, 1]


def test_text_gaps_and_a_large_offset():
    X, y = [["a"], ["b"], [None]], 1e9 + np.array([0, 1, 9])
    pruned = DecisionTreeRegressor().fit(X, y).prune_on(X, y[[1, 0, 2]])
    assert (pruned.predict(X) - 1e9).tolist() == [0.5, 0.5, 9]


def test_bad_rows_are_refused():
    with pytest.raises(NotFittedError):
        DecisionTreeRegressor().prune_on([[0]], [0])
    model = DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    for X, y, message in [([[0]], [np.nan], "y"), ([[0]], [0, 1], "rows"), ([[0, 1]], [0], "feat")]:
        with pytest.raises(ValueError, match=message):
            model.prune_on(X, y)
