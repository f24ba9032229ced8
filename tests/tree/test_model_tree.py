"""The model tree, against a least-squares fit on each side of every possible question."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlbook import datasets
from mlbook.ensemble import BaggingRegressor
from mlbook.linear_model import LinearRegression
from mlbook.plotting import plot_tree
from mlbook.tree import ModelTreeRegressor, _grow_lines, _lines, export_rules, export_text
from tests.tree.reference import all_subtrees, leaf_cost

PLAIN = {"split_penalty": 0, "shrinkage": 0}


def bent(n=300, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(-40, 40, size=(n, 3)).astype(float)
    y = np.where(X[:, 1] > 5, 9 + 2 * X[:, 0], X[:, 2] - X[:, 0])
    return X, y + noise * rng.normal(size=n)


def line_error(terms, y, v):
    A = np.column_stack([np.ones(len(y)), terms]) * np.sqrt(v)[:, None]
    return np.sum((np.sqrt(v) * y - A @ np.linalg.lstsq(A, np.sqrt(v) * y, rcond=1e-9)[0]) ** 2)


@parametrize_with_checks([ModelTreeRegressor(), ModelTreeRegressor(min_samples_leaf=32)])
def test_estimator_checks(estimator, check):
    check(estimator)


@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([0, 0.15]))
def test_no_question_leaves_less_error_than_the_roots(seed, fewest, gaps):
    rng = np.random.default_rng(seed)
    X = rng.integers([12, 3, 3], size=(40, 3)).astype(float)
    X[rng.random(X.shape) < gaps] = np.nan
    y, v = rng.normal(size=40), rng.uniform(0.2, 3, 40)
    terms = pd.DataFrame(np.column_stack([X[:, :2], X[:, [2]] == range(3)]))
    terms.loc[np.isnan(X[:, 2]), 2:] = np.nan
    terms = terms.fillna(terms.mul(v, axis=0).sum() / terms.notna().mul(v, axis=0).sum()).to_numpy()
    sides = [X[:, 2] == a for a in range(3)] + [np.isnan(X[:, 2])]
    sides += [side for x in X.T[:2] for b in range(12) for side in (x <= b, x > b)]

    def error(side):
        return sum(line_error(terms[s], y[s], v[s]) for s in (side, ~side))

    table = pd.DataFrame(X).astype({2: "category"})
    model = ModelTreeRegressor(max_depth=1, min_samples_leaf=fewest, **PLAIN).fit(table, y, v)
    left = model.apply(table) == 1
    assert model.tree_.n_node_samples.tolist() == [40, left.sum(), 40 - left.sum()]
    least = min(error(side) for side in sides if fewest <= side.sum() <= 40 - fewest)
    assert error(left) == pytest.approx(least)
    assert leaf_cost(model.tree_) == pytest.approx(v @ (y - model.predict(table)) ** 2)


def test_without_shrinkage_each_leaf_holds_least_squares():
    (X, y), v = bent(noise=5), np.arange(300) % 4
    model = ModelTreeRegressor(max_leaf_nodes=6, **PLAIN).fit(X, y, v)
    leaves = model.apply(X)
    assert len(set(leaves)) == 6
    for leaf in set(leaves):
        line = LinearRegression().fit(*(a[leaves == leaf] for a in (X, y, v)))
        assert_allclose(model.slopes_[leaf], line.coef_, atol=1e-8)
        assert_allclose(model.intercepts_[leaf], line.intercept_, atol=1e-7)


def test_shrinkage_is_ridge_towards_the_parent():
    X, y = bent(60, noise=9)
    model = ModelTreeRegressor(max_depth=1, shrinkage=2).fit(X, y)
    rows, left_over = model.apply(X) == 1, y - LinearRegression().fit(X, y).predict(X)
    noise = line_error(X[rows], y[rows], np.ones(rows.sum())) / (rows.sum() - 4)
    ridge = Ridge(2 * 3 * noise / left_over.var()).fit(X[rows] / X.std(axis=0), left_over[rows])
    assert_allclose(model.slopes_[1], model.slopes_[0] + ridge.coef_ / X.std(axis=0))


def test_a_split_needs_schwarzs_evidence():
    X, y = bent(80, noise=40)
    costs = ModelTreeRegressor(max_depth=1, **PLAIN).fit(X, y).tree_.costs()
    evidence = 80 * np.log(costs[0] / costs[1:].sum()) / (5 * np.log(80))
    for factor, n_leaves in [(0.999, 2), (1.001, 1)]:
        model = ModelTreeRegressor(max_depth=1, split_penalty=factor * evidence).fit(X, y)
        assert model.get_n_leaves() == n_leaves


@pytest.mark.parametrize(
    ("unit", "offset"), [(1, 0), (1, 1.7e9), ([1e-60, 1, 1e60], 0), (1e-9, 0), (60, 1.7e9)]
)
def test_two_exact_planes_are_found_in_any_units(unit, offset):
    (X, y), (queries, truth) = bent(2000, noise=0), bent(noise=0, seed=1)
    model = ModelTreeRegressor().fit(X * unit + offset, y)
    assert model.get_n_leaves() == 2
    assert_allclose(model.predict(queries * unit + offset), truth, atol=1e-7)


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1, 1e9), (1e80, 0)])
def test_the_targets_scale_does_not_matter(unit, offset):
    X, y = bent()
    found = ModelTreeRegressor().fit(X, y * unit + offset).predict(X)
    assert_allclose((found - offset) / unit, ModelTreeRegressor().fit(X, y).predict(X), atol=1e-5)


@pytest.mark.parametrize(
    "form",
    [
        np.float32,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: X[:, ::-1],
        lambda X: pd.DataFrame(X).astype({0: "Int64", 1: str}),
        lambda X: np.column_stack([X, np.where(X[:, 0] > 0, 0.3, 0.1 + 0.2), X[:, 0] * np.nan]),
    ],
)
def test_the_form_and_order_of_the_data_do_not_matter(form):
    X, y = bent()
    model = pickle.loads(pickle.dumps(ModelTreeRegressor().fit(form(X[::-1]), y[::-1])))
    assert_allclose(model.predict(form(X)), ModelTreeRegressor().fit(X, y).predict(X), atol=1e-8)


def test_weights_are_repeats_while_no_count_of_rows_matters():
    (X, y), counts = bent(noise=5), np.arange(300) % 4
    model = ModelTreeRegressor(max_depth=1, min_samples_leaf=1, **PLAIN)
    weighted = clone(model).fit(np.where(counts[:, None], X, 1e250), y, counts)
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_plane_with_collinear_columns_is_not_split(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 3))
    X, y = np.column_stack([X, X[:, 0], X.sum(axis=1)]), X @ [1, 2, 3] + rng.normal(size=500)
    assert_allclose(
        ModelTreeRegressor().fit(X, y).predict(3 * X),
        LinearRegression().fit(X, y).predict(3 * X),
        atol=1e-8,
    )


def test_a_few_heavy_rows_are_not_taken_for_evidence():
    X, y = bent(2000)
    weights = np.exp(3 * np.random.default_rng(1).normal(size=2000))
    assert ModelTreeRegressor().fit(X, y, weights).get_n_leaves() == 2


def test_small_leaves_of_real_data_give_no_wild_predictions():
    X, y = datasets.load("concrete")
    for first in range(4):
        test = np.arange(len(y)) % 4 == first
        found = ModelTreeRegressor(split_penalty=0).fit(X[~test], y[~test]).predict(X[test])
        assert abs(found - y[test]).max() < np.ptp(y)


@pytest.mark.parametrize("n", [1, 2, 5])
def test_fewer_rows_than_terms_are_fitted_exactly(n):
    X = np.random.default_rng(0).normal(size=(n, 8))
    assert_allclose(ModelTreeRegressor().fit(X, X[:, 0]).predict(X), X[:, 0])


def test_categories_are_terms_and_a_gap_or_an_unseen_one_is_the_mean():
    table = pd.DataFrame(
        {"x": [0.0, 1, 2, 3] * 3, "c": list("aaaabbbbcccc"), "b": [True, False] * 6}
    )
    y = 2 * table.x + table.c.map({"a": 0, "b": 3, "c": 9}) + table.b
    model = ModelTreeRegressor().fit(table, y)
    assert model.terms_ == ["x", "[c = a]", "[c = b]", "[c = c]", "[b = True]"]
    queries = pd.DataFrame({"x": [10, None, 0, 0], "c": ["b", "a", "new", None], "b": False})
    assert_allclose(model.predict(queries), [23, 3, 4, 4])


def test_the_one_category_that_matters_is_found_among_many():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"c": pd.Categorical(rng.integers(60, size=3000))})
    model = ModelTreeRegressor().fit(table, 5 * (table.c == 47))
    assert export_rules(model) == ["if c = 47 then 5", "if c != 47 then 0"]


def test_a_new_gap_follows_the_crowd():
    x = np.arange(50.0)[:, None]
    for kink in (14.5, 34.5):
        model = ModelTreeRegressor().fit(x, abs(x[:, 0] - kink))
        assert model.predict([[np.nan]])[0] == pytest.approx(17.5)  # the mean of the 35 rows


def test_the_printed_line_predicts_timestamps_and_can_be_drawn():
    t = 1.7e9 + np.arange(30.0)
    model = ModelTreeRegressor().fit(t[:, None], (t - t[0]) / 3 + np.sin(t) / 99)
    (rule,) = export_rules(model, feature_names=["t"])
    assert_allclose(eval(rule.removeprefix("always ")), model.predict(t[:, None]), atol=0.005)
    (box,) = plot_tree(model, feature_names=["$t"]).axes[0].texts
    assert "$t" in box.get_text()


@pytest.mark.parametrize("alpha", [0, 100, 400, 1e5])
def test_cost_complexity_pruning_is_optimal(alpha):
    X, y = bent(noise=5)
    full = ModelTreeRegressor(max_depth=3, split_penalty=0).fit(X, y)
    pruned = clone(full).set_params(ccp_alpha=alpha / 300).fit(X, y)
    found = np.sum((y - pruned.predict(X)) ** 2) + alpha * pruned.get_n_leaves()
    assert found == pytest.approx(min(C + alpha * size for C, size in all_subtrees(full.tree_)))
    assert export_text(pruned) == export_text(full.prune(alpha))


def test_threads_and_short_calls_change_nothing(monkeypatch):
    X, y = bent(noise=5)
    model = ModelTreeRegressor(max_depth=3, split_penalty=0)
    expected = model.fit(X, y).predict(X)
    monkeypatch.setattr(_grow_lines, "count_threads", lambda *_: 3)
    monkeypatch.setattr(_lines, "CALL_WORK", 200)
    assert_array_equal(model.fit(X, y).predict(X), expected)


def test_an_ensemble_keeps_the_lines():
    X, y = bent(noise=0)
    bag = BaggingRegressor(ModelTreeRegressor(), n_estimators=3, random_state=0).fit(X, y)
    assert bag.predict([[1000, 30, 0]])[0] == pytest.approx(2009)


@pytest.mark.parametrize(
    "name",
    ["max_depth", "min_samples_leaf", "max_leaf_nodes", "split_penalty", "shrinkage", "ccp_alpha"],
)
def test_a_bad_parameter_is_named(name):
    with pytest.raises(ValueError, match=name):
        ModelTreeRegressor(**{name: -1}).fit(*bent())


@pytest.mark.parametrize(
    ("X", "message"),
    [(np.eye(2, 201), "limit is 200"), ([[0], [1e200]], "x.0.* scale"), ([[0], [np.inf]], "inf")],
)
def test_bad_data_is_refused(X, message):
    model = ModelTreeRegressor().fit(*bent())
    with pytest.raises(ValueError, match=message):
        model.fit(X, [0, 1])
    with pytest.raises(NotFittedError):
        model.predict(X)


ALL_PATHS = """
import numpy as np, pandas as pd
from mlbook.tree import ModelTreeRegressor
rng = np.random.default_rng(0)
X = pd.DataFrame(np.where(rng.random((40, 2)) < 0.1, np.nan, rng.integers([9, 3], size=(40, 2))))
X = X.astype({1: "category"})
print(*ModelTreeRegressor(min_samples_leaf=8, split_penalty=0).fit(X, rng.random(40)).predict(X))
"""


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_plain_python_and_checked_indices_agree(run_python, tmp_path, capsys, switch):
    switched = run_python(ALL_PATHS, NUMBA_CACHE_DIR=str(tmp_path), **{switch: "1"})
    exec(ALL_PATHS, {})
    assert_allclose(*(np.array(out.split(), float) for out in (switched, capsys.readouterr().out)))
