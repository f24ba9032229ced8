import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import tree as theirs
from sklearn.base import clone

from mlbook.tree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from tests.tree.reference import all_subtrees, leaf_cost

SMALL_TREES = [
    ID3Classifier(max_depth=2),
    C45Classifier(max_depth=3),
    DecisionTreeClassifier(max_depth=4),
    DecisionTreeRegressor(max_depth=4),
]


def sample(seed):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((40, 3)) < 0.1, np.nan, rng.integers(4, size=(40, 3))), rng.integers(
        3, size=40
    )


@pytest.mark.parametrize("model", SMALL_TREES, ids=str)
@given(st.integers(0, 10**6), st.integers(0, 30))
def test_pruning_gives_the_smallest_of_the_best_subtrees(model, seed, tenths):
    X, y = sample(seed)
    full, alpha = clone(model).fit(X, y), tenths / 10
    subtrees = all_subtrees(full.tree_)
    best = min(cost + alpha * size for cost, size in subtrees)
    smallest = min(size for cost, size in subtrees if cost + alpha * size < best + 1e-9)
    pruned = full.prune(alpha)
    assert pruned.get_n_leaves() == smallest
    assert leaf_cost(pruned.tree_) + alpha * smallest == pytest.approx(best)
    assert all_subtrees(full.tree_) == subtrees  # the original is untouched
    if alpha:
        assert_allclose(clone(pruned).fit(X, y).predict(X), pruned.predict(X))


def test_xor_is_pruned_to_its_root_though_no_one_collapse_pays():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 2, [0, 1, 1, 0] * 2
    full = ID3Classifier().fit(X, y)
    assert sorted({cost + 3 * size for cost, size in all_subtrees(full.tree_)}) == [11, 12, 13, 14]
    assert [full.prune(alpha).get_n_leaves() for alpha in (2.6, 3)] == [4, 1]


@pytest.mark.parametrize("model", SMALL_TREES, ids=str)
@given(st.integers(0, 10**6))
def test_each_alpha_of_the_path_gives_the_tree_of_that_step(model, seed):
    X, y = sample(seed)
    path = model.cost_complexity_pruning_path(X, y)
    full = clone(model).fit(X, y)
    assert np.all(np.diff(path.ccp_alphas) >= 0)
    for alpha in path.ccp_alphas:
        step = np.flatnonzero(path.ccp_alphas <= alpha + 1e-12)[-1]
        assert leaf_cost(full.prune(alpha * 40).tree_) / 40 == pytest.approx(path.impurities[step])
    assert full.prune(path.ccp_alphas[-1] * 40).get_n_leaves() == 1


@pytest.mark.parametrize("model", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_the_path_equals_scikit_learns(model):
    rng = np.random.default_rng(0)
    X, y, w = (
        rng.normal(size=(2000, 5)).astype(np.float32),
        rng.integers(4, size=2000),
        rng.random(2000),
    )
    a, b = (
        side(min_samples_leaf=15).cost_complexity_pruning_path(X, y, w)
        for side in (model, getattr(theirs, model.__name__))
    )
    assert_allclose([a.ccp_alphas, a.impurities], [b.ccp_alphas, b.impurities], rtol=0, atol=1e-9)
