"""XGBoost, against the xgboost library, and the histogram method against the exact one."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet, LogisticRegression

from mlbook.ensemble import XGBClassifier, XGBRegressor
from mlbook.tree import _grow_binned, export_text
from mlbook.tree._bins import bin_columns
from mlbook.tree._histograms import N_COPIES, STRIDE
from mlbook.tree._structure import EQUALS, THRESHOLD
from tests.ensemble.data import problem, weights

METHODS = ["exact", "hist"]
PENALTIES = [
    {},
    {"reg_lambda": 7.0, "reg_alpha": 1.5},
    {"gamma": 2.0},
    {"min_child_weight": 9.0, "max_depth": 0},
]


def model_for(n_classes, library=None, **options):
    name = "XGBClassifier" if n_classes else "XGBRegressor"
    return (getattr(library, name) if library else globals()[name])(**options)


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


@pytest.mark.parametrize("options", PENALTIES, ids=str)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("gaps", [0, 0.15])
def test_the_exact_method_equals_xgboosts(n_classes, gaps, options):
    (X, y), v = problem(n_classes, gaps=gaps), weights(300)
    options = {"n_estimators": 8, "max_depth": 3, "tree_method": "exact", **options}
    ours = model_for(n_classes, **options).fit(X, y, sample_weight=v)
    options["max_depth"] = options["max_depth"] or 100
    peer = model_for(n_classes, xgboost, n_jobs=1, **options).fit(X, y, sample_weight=v)
    assert_allclose(outputs(ours, X), outputs(peer, X), atol=5e-6)


def test_base_score_class_weight_and_importances_equal_xgboosts():
    X, y = problem(2)
    options = {"n_estimators": 5, "max_depth": 2, "tree_method": "exact", "min_child_weight": 5}
    for more in [{"base_score": 0.2}, {"scale_pos_weight": 3, "base_score": 0.5}]:
        ours = XGBClassifier(**options, **more).fit(X, y)
        peer = xgboost.XGBClassifier(**options, **more, n_jobs=1).fit(X, y)
        assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=5e-6)
        assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_gamma_is_twice_the_price_of_a_leaf(method):
    X, y = [[0], [1]], [-3, 3]  # the objective falls by ½ (9/2 + 9/2 − 0) = 4.5
    for gamma, n_leaves in [(8.9, 2), (9.1, 1)]:
        options = {"n_estimators": 1, "gamma": gamma, "tree_method": method}
        assert XGBRegressor(**options).fit(X, y).estimators_[0, 0].get_n_leaves() == n_leaves
        assert len(set(xgboost.XGBRegressor(**options).fit(X, y).predict(X))) == n_leaves


@pytest.mark.parametrize("method", METHODS)
def test_the_softmax_hessian_is_doubled(method):
    model = XGBClassifier(n_estimators=1, tree_method=method).fit(np.zeros((6, 1)), [0, 1, 2] * 2)
    H = [member.tree_.weighted_n_node_samples[0] for member in model.estimators_[0]]
    assert_allclose(H, 6 * 2 * (1 / 3) * (2 / 3))


@pytest.mark.parametrize("options", [PENALTIES[0], PENALTIES[1], PENALTIES[3]], ids=str)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("small_batches", [False, True])
def test_with_a_bin_for_each_value_the_methods_agree(
    n_classes, options, small_batches, monkeypatch
):
    if small_batches:
        monkeypatch.setattr(_grow_binned, "HISTOGRAM_BYTES", 1)
        monkeypatch.setattr("mlbook.tree._bins.WIDEST_GROUP", 4)
    X, y = problem(n_classes, d=15, gaps=0.1)
    X = pd.DataFrame(X.round(1))
    X[0] = X[0].round().map(lambda x: f"kind {x}", na_action="ignore")
    v = weights(300) * (np.arange(300) % 9 > 0)
    exact, hist = (
        outputs(model_for(n_classes, n_estimators=6, tree_method=m, **options).fit(X, y, v), X)
        for m in METHODS
    )
    assert_allclose(hist[v > 0], exact[v > 0], atol=1e-9)


@pytest.mark.parametrize("d", [3, 26])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_the_methods_agree_on_enough_rows_to_be_cut_into_shards(d, is_sorted):
    X, y = problem(0, n=60_003, d=d)
    order = X[:, 0].argsort() if is_sorted else slice(None)
    X, y = X.round(1)[order], y[order]
    X[-500:, 1] = np.nan  # only the last shard has gaps
    exact, hist = (XGBRegressor(n_estimators=3, tree_method=m).fit(X, y) for m in METHODS)
    assert_allclose(hist.predict(X), exact.predict(X), atol=1e-9)
    for member in hist.estimators_.flat:
        leaves, counts = np.unique(member.apply(X), return_counts=True)
        assert_array_equal(member.tree_.n_node_samples[leaves], counts)


@pytest.mark.parametrize(("N", "n_classes"), [(2500, 0), (2500, 3), (50_003, 2)])
def test_the_methods_agree_where_rows_are_added_up_by_pattern(N, n_classes):
    rng = np.random.default_rng(0)
    codes = (rng.random((N, 3)) ** 2 * [30, 12, 6]).astype(int)
    one_hot = [np.eye(n)[column] for n, column in zip([30, 12, 6], codes.T, strict=True)]
    X = np.hstack([*one_hot, rng.normal(size=(N, 20)).round(1)])
    X[rng.random(N) < 0.1, 3] = np.nan
    y = np.nan_to_num(X) @ rng.normal(size=68) / np.sqrt(20) + rng.normal(size=30)[codes[:, 0]]
    y = (y.argsort().argsort() * n_classes // N) if n_classes else y
    n_patterns = bin_columns(X, [THRESHOLD] * 68, np.ones(N), 256, None).bundles.n_patterns
    expected = [len(np.unique(np.nan_to_num(X[:, j : j + 23], nan=2), axis=0)) for j in (0, 23)]
    assert n_patterns.tolist() == [*expected, 0]
    v = weights(N)
    exact, one, two = (
        outputs(model_for(n_classes, n_estimators=3, tree_method=m, n_jobs=n).fit(X, y, v), X)
        for m, n in [("exact", 1), ("hist", 1), ("hist", 2)]
    )
    assert_allclose(one, exact, atol=1e-9)
    assert_array_equal(one, two)


@pytest.mark.parametrize("n_patterns", [64 * 12, 64 * 12 + 1])
def test_a_group_is_bundled_only_if_its_patterns_fit_in_a_sheet(n_patterns):
    X = (np.arange(70_000)[:, None] * n_patterns // 70_000 >> np.arange(12) & 1) * 1.0
    bins = bin_columns(X, [THRESHOLD] * 12, np.ones(len(X)), 256, None)
    assert (bins.bundles is None) == (n_patterns > 64 * 12)
    if bins.bundles:
        assert N_COPIES * bins.bundles.n_patterns[0] <= 12 * STRIDE
        assert_array_equal(X[bins.bundles.row_of_pattern[0, bins.bundles.pattern_of_row[0]]], X)


def test_patterns_whose_names_would_be_rounded_are_not_bundled():
    X = np.arange(3000.0)[:, None] % 200 * np.ones(12)
    X[:, 0] = np.arange(3000) // 200 % 2
    assert bin_columns(X, [THRESHOLD] * 12, np.ones(3000), 256, None).bundles is None


@pytest.mark.parametrize("n_values", range(5, 12))
def test_a_column_of_few_values_is_binned_without_signposts(n_values):
    x = np.arange(200.0) % n_values
    bins = bin_columns(np.c_[x, x], [THRESHOLD, EQUALS], np.ones(200), 256, None)
    assert_array_equal(bins.by_column, [x, x + 1])


def test_bins_hold_equal_shares_and_fit_and_predict_agree():
    x = np.random.default_rng(0).lognormal(size=(1000, 1))
    model = XGBRegressor(n_estimators=1, max_bin=11, max_depth=0, reg_lambda=0).fit(x, x[:, 0])
    tree = model.estimators_[0, 0]
    assert np.unique(tree.apply(x), return_counts=True)[1].tolist() == [100] * 10
    assert tree.tree_.n_node_samples[tree.apply(x)].tolist() == [100] * 1000


def test_a_values_bin_is_the_number_of_cuts_below_it():
    X = np.random.default_rng(0).normal(size=(3000, 3)).round(2) * [1, 1e-200, 1e200]
    bins = bin_columns(X, [THRESHOLD] * 3, np.ones(3000), 256, None)
    for x, cuts, found in zip(X.T, bins.cuts, bins.by_column, strict=True):
        assert_array_equal(found, cuts.searchsorted(x))
        assert found.max() > 240


def test_more_categories_than_bins():
    codes = np.concatenate([np.arange(400).repeat(3), [399] * 50])
    X = pd.DataFrame({"shop": [f"shop {code}" for code in codes]})
    model = XGBRegressor(n_estimators=1, learning_rate=1, reg_lambda=0).fit(X, codes == 399)
    assert_allclose(model.predict(X), codes == 399, atol=1e-12)
    assert "shop 399" in export_text(model.estimators_[0, 0])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("like", [0, 1])
def test_gaps_go_the_way_that_was_learned(method, like):
    X, y = [[1], [2], [None]] * 20, [0, 1, like] * 20
    assert XGBClassifier(tree_method=method).fit(X, y).predict([[None]]).tolist() == [like]


@pytest.mark.parametrize("method", METHODS)
def test_a_vanishing_hessian(method):
    X, y = [[1], [2], [3], [4]], [0, 0, 1, 1]
    model = XGBClassifier(
        reg_lambda=0, min_child_weight=0, learning_rate=1, n_estimators=200, tree_method=method
    ).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert model.predict(X).tolist() == y


@pytest.mark.parametrize("method", METHODS)
def test_subsampling(method):
    X, y = problem(0, d=10)

    def trees(**options):
        model = XGBRegressor(n_estimators=40, tree_method=method, random_state=0, **options)
        model.fit(X, y, eval_set=[(X, y)])
        assert model.score(X, y) > 0.8  # the rows that a tree did not see were moved too
        return [member.tree_ for member in model.estimators_.flat]

    assert {tree.n_node_samples[0] for tree in trees(subsample=0.7)} == {210}
    used = [set(tree.feature) - {-1} for tree in trees(colsample_bytree=0.3)]
    assert max(map(len, used)) == 3
    assert len(set.union(*used)) == 10
    by_node = trees(colsample_bynode=0.1)
    assert min(len(set(tree.feature)) for tree in by_node) > 3
    assert len({tree.feature[0] for tree in by_node}) > 5


@pytest.mark.parametrize(
    ("n_classes", "metrics"),
    [
        (0, ["mae", "rmse"]),
        (2, ["error", "logloss"]),
        (2, ["logloss", "auc"]),
        (3, ["merror", "mlogloss"]),
    ],
)
def test_early_stopping_equals_xgboosts(n_classes, metrics):
    X, y = problem(n_classes, n=600)
    options = {"tree_method": "exact", "max_depth": 2, "min_child_weight": 5, "learning_rate": 0.7}
    ours, peer = (
        model_for(
            n_classes, library, early_stopping_rounds=4, eval_metric=metrics, n_jobs=1, **options
        ).fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])], verbose=False)
        for library in (None, xgboost)
    )
    assert len(ours.estimators_) - 1 == ours.best_iteration == peer.best_iteration < 95
    for name in metrics:
        curves = [model.evals_result()["validation_0"][name] for model in (ours, peer)]
        assert_allclose(*curves, atol=1e-5)
    assert_allclose(outputs(ours, X), outputs(peer, X), atol=5e-6)


def test_the_linear_booster_is_the_elastic_net():
    (X, y), v = problem(0), weights(300)
    model = XGBRegressor(booster="gblinear", reg_alpha=0.1, reg_lambda=0.3).fit(X + 1e6, y, v)
    peer = ElasticNet(alpha=0.4, l1_ratio=0.25, tol=1e-14).fit(X, y, v)
    assert 0 in peer.coef_
    assert_allclose(model.coef_, peer.coef_, atol=1e-8)
    assert_allclose(model.predict(X + 1e6), peer.predict(X), atol=1e-7)
    assert_allclose(list(model.staged_predict(X))[-1], model.predict(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_linear_booster_is_penalised_logistic_regression(n_classes):
    X, y = problem(n_classes)
    options = {"booster": "gblinear", "reg_lambda": 0.1, "n_estimators": 200}
    model = XGBClassifier(**options).fit(X, y)
    peer = LogisticRegression(C=1 / 30, tol=1e-12, solver="newton-cg").fit(X, y)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-7)
    library = xgboost.XGBClassifier(**options, updater="coord_descent", n_jobs=1).fit(X, y)
    assert_allclose(model.predict_proba(X), library.predict_proba(X), atol=1e-4)


def test_a_gigabyte_on_disk_is_fitted_in_under_half_of_that(tmp_path):
    N, d, rng = 2_500_000, 50, np.random.default_rng(0)
    y, block = np.empty(N, np.bool_), rng.random((50_000, d))
    with (tmp_path / "X").open("wb") as file:
        for start in range(0, N, len(block)):
            block[:, 7] = rng.random(len(block))
            y[start : start + len(block)] = block[:, 7] > 0.3
            block.tofile(file)
    X = np.memmap(tmp_path / "X", np.float64, "r", shape=(N, d))
    XGBClassifier(n_estimators=1).fit(X[:99], y[:99]).predict(X[:9])  # compiling allocates too
    tracemalloc.start()
    try:
        accuracy = np.mean(XGBClassifier(n_estimators=3).fit(X, y).predict(X) == y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        (tmp_path / "X").unlink()
    assert X.nbytes == 1e9
    assert peak < X.nbytes / 2
    assert accuracy > 1 - 1 / 255  # a threshold is right to within a bin


@pytest.mark.parametrize(
    ("options", "fitting", "cause"),
    [
        ({"early_stopping_rounds": 3}, {}, "eval_set"),
        ({}, {"eval_set": ([[1], [2], [3]], [0, 1, 1])}, "list of pairs"),
        ({}, {"eval_set": [([[1]], [7])]}, "not among the classes"),
        ({"eval_metric": "rmse"}, {}, "eval_metric"),
        ({"max_bin": 1000}, {}, "exact"),
        ({"base_score": 1}, {}, "base_score"),
        ({"objective": "rank:pairwise"}, {}, "objective"),
    ],
)
def test_misuse_is_explained(options, fitting, cause):
    with pytest.raises(ValueError, match=cause):
        XGBClassifier(**options).fit([[1], [2]], [0, 1], **fitting)


def test_a_refit_forgets_the_other_booster():
    X, y = problem(0)
    model = XGBRegressor(booster="gblinear", n_estimators=3).fit(X, y)
    trees = model.set_params(booster="gbtree").fit(X, y).predict(X)
    assert_array_equal(trees, XGBRegressor(n_estimators=3).fit(X, y).predict(X))
