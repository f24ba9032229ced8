"""Ridge and the lasso on rows that stay sparse, against the same rows made dense."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone

from mlbook.linear_model import (
    Lasso,
    LinearRegression,
    Ridge,
    _conjugate,
    _sparse_design,
    _sparse_least_squares,
    _working_set,
    lasso_path,
)

RNG = np.random.default_rng(0)
N = 400
WORDS = RNG.poisson(3 / np.arange(2, 602), (N, 600)).astype(float)
ONE_HOT = np.eye(7)[RNG.integers(7, size=N)]  # collinear with the intercept
INCOME, SECONDS = RNG.normal(5e4, 1e4, (N, 1)), 1.7e9 + RNG.integers(10**7, size=(N, 1))
TABLES = {
    "words": WORDS,
    "tall": WORDS[:, :40],
    "mixed": np.hstack([WORDS[:, :90], ONE_HOT, INCOME, SECONDS, np.full((N, 1), 0.1)]),
    "repeated and empty": np.hstack([WORDS[:, :50], np.zeros((N, 3)), WORDS[:, 10:20]]),
    "all zero": np.zeros((N, 5)),
}
Y = WORDS[:, :30] @ RNG.normal(size=(30, 3)) + INCOME / 1e4 + RNG.normal(size=(N, 3))
WEIGHTS = RNG.integers(3, size=N)
each_model = pytest.mark.parametrize("model", [Ridge(), Lasso(0.02, tol=1e-12)], ids=str)


@pytest.fixture(autouse=True)
def always_sparse(monkeypatch):
    for name, value in [("FEWEST_CELLS", 0), ("MOST_FILLED", 10), ("SHARE_ENTRIES", 100)]:
        monkeypatch.setattr(_sparse_design, name, value)


@each_model
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_dense_answer(model, table, weights, fit_intercept):
    X, model = TABLES[table], clone(model).set_params(fit_intercept=fit_intercept)
    ours, dense = (clone(model).fit(rows, Y, weights) for rows in (sparse.csr_array(X), X))
    counted = X if weights is None else X[weights > 0]
    assert_allclose(ours.predict(counted), dense.predict(counted), atol=2e-5)
    if isinstance(model, Ridge):  # the lasso's weights need not be unique
        assert ours.solver_ == "conjugate gradients"
        errors, lengths = (
            np.linalg.norm(w, axis=1) for w in (ours.coef_ - dense.coef_, dense.coef_)
        )
        assert np.all(errors <= 1e-6 * lengths)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_least_squares_gives_the_dense_answer(table, weights, fit_intercept):
    X, model = TABLES[table], LinearRegression(fit_intercept=fit_intercept)
    ours, dense = (clone(model).fit(rows, Y, weights) for rows in (sparse.csr_array(X), X))
    assert ours.rank_ == dense.rank_
    assert_allclose(ours.predict(X + 1), dense.predict(X + 1), atol=1e-7)


def test_scikit_learn_agrees():
    X, y = sparse.csr_matrix(WORDS), Y[:, 0]
    for Ours, Theirs, alpha in (Ridge, linear_model.Ridge, 3), (Lasso, linear_model.Lasso, 0.05):
        ours, theirs = Ours(alpha).fit(X, y), Theirs(alpha, tol=1e-12).fit(X, y)
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
        assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5)
    ours, theirs = lasso_path(X, y, eps=0.05), linear_model.lasso_path(X, y, eps=0.05, tol=1e-12)
    assert_allclose(ours[1], theirs[1], atol=1e-5)


def in_halves(X):
    X = sparse.csr_array(X)
    return sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)


@each_model
@pytest.mark.parametrize(
    "form",
    [
        sparse.csc_matrix,
        sparse.coo_array,
        lambda X: sparse.csr_array(X.astype(np.uint8)),
        lambda X: sparse.csr_array(X[:, ::-1])[:, np.arange(600)[::-1]],  # unsorted
        in_halves,
    ],
)
def test_any_form_gives_one_answer_and_is_left_as_it_was(model, form):
    X = form(WORDS)
    before, expected = X.data.copy(), clone(model).fit(WORDS, Y[:, 0]).predict(WORDS)
    assert_allclose(clone(model).fit(X, Y[:, 0]).predict(X), expected, atol=2e-5)
    assert_array_equal(X.data, before)


@each_model
@pytest.mark.parametrize("fill", [0, 1, np.nan])
@pytest.mark.parametrize("fewest_cells", [0, 10**9])
def test_a_sparse_frame(monkeypatch, model, fill, fewest_cells):
    monkeypatch.setattr(_sparse_design, "FEWEST_CELLS", fewest_cells)
    dense = pd.DataFrame(TABLES["tall"]).add_prefix("word ")
    frame, expected = dense.astype(pd.SparseDtype(float, fill)), clone(model).fit(dense, Y)
    assert_allclose(clone(model).fit(frame, Y).predict(frame), expected.predict(dense), atol=2e-5)
    with pytest.raises(ValueError, match="names"):
        expected.predict(frame.iloc[:, ::-1])
    dummies = pd.get_dummies(WEIGHTS, sparse=True)
    ours, theirs = (clone(model).fit(X, Y).predict(X) for X in (dummies, dummies.to_numpy(float)))
    assert_allclose(ours, theirs, atol=2e-5)


def test_a_column_may_be_called_sparse():
    frame = pd.DataFrame({"sparse": WORDS[:, 0], "dense": WORDS[:, 1]})
    assert_allclose(
        Ridge().fit(frame, Y).predict(frame), Ridge().fit(WORDS[:, :2], Y).predict(WORDS[:, :2])
    )


def test_ridge_soon_gives_up_iterating_on_a_start_and_an_end_time(monkeypatch):
    X, calls = np.hstack([WORDS[:, :90], SECONDS, SECONDS + INCOME // 1000]), []
    expected, times = Ridge().fit(X, Y).predict(X), _sparse_design.SparseDesign.gram_times
    monkeypatch.setattr(
        _sparse_design.SparseDesign, "gram_times", lambda *both: calls.append(1) or times(*both)
    )
    assert_allclose(Ridge().fit(sparse.csr_array(X), Y).predict(X), expected, atol=1e-5)
    assert len(calls) < 500
    monkeypatch.setattr("mlbook.linear_model._matrices.MOST_DENSE_CELLS", 100)
    with pytest.raises(ValueError, match="nearly repeat each other"):
        Ridge().fit(sparse.csr_array(X), Y)


def test_each_target_has_its_own_alpha_and_may_be_constant_or_tiny():
    targets, model = Y * [1, 0, 1e-20] + [1e9, 5, 0], Ridge([1, 2, 30])
    ours, dense = (clone(model).fit(X, targets) for X in (sparse.csr_array(WORDS), WORDS))
    assert_allclose(ours.coef_ * [[1], [1], [1e20]], dense.coef_ * [[1], [1], [1e20]], atol=1e-5)
    assert_allclose(ours.intercept_, dense.intercept_, rtol=1e-6)


@pytest.mark.parametrize(("alpha", "most_steps"), [(0, 5000), (1e-12, 5000), (1, 3)])
def test_what_iterating_cannot_prove_is_solved_densely(monkeypatch, alpha, most_steps):
    monkeypatch.setattr(_conjugate, "MOST_STEPS", most_steps)
    X = TABLES["repeated and empty"]
    ours, dense = (Ridge(alpha).fit(rows, Y, WEIGHTS) for rows in (sparse.csr_array(X), X))
    assert ours.solver_ == dense.solver_
    assert_allclose(ours.predict(X + 1), dense.predict(X + 1), atol=1e-8)


@each_model
def test_any_number_of_threads(monkeypatch, model):
    fits = []
    for n in (1, 3):
        monkeypatch.setattr(_sparse_design, "count_threads", lambda *_, n=n: n)
        fits.append(clone(model).fit(sparse.csr_array(TABLES["tall"]), Y).coef_)
    assert_array_equal(*fits)


@each_model
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, "gap.*column 599, at row 3"),
        (np.inf, "infinity"),
        (1e300, "Column 599 of X varies"),
    ],
)
def test_a_bad_value_is_named(model, value, message):
    X = WORDS.copy()
    X[3, 599] = value
    with pytest.raises(ValueError, match=message):
        clone(model).fit(sparse.csr_array(X), Y)


def test_the_lassos_limit_on_columns_is_named(monkeypatch):
    monkeypatch.setattr(_working_set, "MOST_MEMBERS", 60)
    with pytest.raises(ValueError, match="more than 60 of the columns"):
        Lasso(0.001).fit(sparse.csr_array(WORDS), Y[:, 0])


@pytest.mark.parametrize("model", [Ridge(), Lasso(0.02)], ids=str)
def test_a_huge_matrix_is_never_made_dense(monkeypatch, model):
    monkeypatch.undo()
    X = sparse.hstack([sparse.csr_array(WORDS), sparse.csr_array((N, 300_000))], "csr")
    expected = clone(model).fit(WORDS, Y[:, 0]).predict(WORDS)
    clone(model).fit(X, Y[:, 0])  # compile first
    tracemalloc.start()
    found = clone(model).fit(X, Y[:, 0]).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(found, expected, atol=1e-3)
    assert peak < 100e6  # the matrix would take 960e6


@pytest.fixture
def always_iterate(monkeypatch):
    monkeypatch.setattr(_sparse_design, "STEP_COST", 1e-9)


@pytest.mark.parametrize("table", ["tall", "repeated and empty"])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
def test_iterating_gives_the_shortest_least_squares_fit(always_iterate, table, weights):
    X = np.hstack([TABLES[table], ONE_HOT, 2000 + np.arange(N)[:, None] % 25])
    ours, dense = (LinearRegression().fit(rows, Y, weights) for rows in (sparse.csr_array(X), X))
    assert (ours.solver_, ours.rank_, ours.singular_) == ("conjugate gradients", None, None)
    assert_allclose(ours.coef_, dense.coef_, atol=1e-8)
    assert_allclose(ours.predict(X), dense.predict(X), atol=1e-8)


@pytest.mark.parametrize("unit", [1, 0.3])
def test_iterating_on_wide_rows_gives_the_pseudoinverse(always_iterate, unit):
    model = LinearRegression(fit_intercept=False).fit(sparse.csr_array(unit * WORDS[:90]), Y[:90])
    assert model.solver_ == "conjugate gradients"
    assert_allclose(model.coef_.T, np.linalg.pinv(unit * WORDS[:90]) @ Y[:90], atol=1e-9)


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1, 1e12])
def test_iterating_misses_neither_a_small_column_nor_a_small_difference(always_iterate, unit):
    duration = np.arange(N)[:, None] % 60
    for extra in [unit * duration], [unit * SECONDS, unit * (SECONDS + duration)]:
        X = np.hstack([WORDS[:, :20], ONE_HOT, *extra])
        y = WORDS[:, 0] + duration[:, 0] / 60
        assert_allclose(LinearRegression().fit(sparse.csr_array(X), y).predict(X), y, atol=1e-6)


@pytest.mark.parametrize("n_empty", [0, N], ids=["tall", "wide"])
@pytest.mark.parametrize(("gap", "signal"), [(1e-7, 1e-5), (1e-9, 1e-3), (1e-10, 1e-2)])
def test_iterating_does_not_hide_a_weak_signal_in_a_tiny_gap(always_iterate, n_empty, gap, signal):
    z, u = np.random.default_rng(1).normal(size=(2, N, 1))
    X, y = np.hstack([ONE_HOT, z, z + gap * u, np.zeros((N, n_empty))]), z + signal * u
    assert_allclose(LinearRegression().fit(sparse.csr_array(X), y).predict(X), y, atol=signal / 1e3)


def test_many_one_hot_rows_are_not_made_dense():
    codes = RNG.integers(300, size=400_000)
    X = sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
    y = np.sin(codes) + np.cos(np.arange(len(codes)))
    means = np.bincount(codes, y) / np.bincount(codes)
    model = LinearRegression().fit(X, y)
    assert model.rank_ == 299
    assert_allclose(model.coef_, means - means.mean(), atol=1e-10)


SHOPS, PRODUCTS = RNG.integers(5, size=N), RNG.integers(30, size=N)
SALES = np.hstack([np.eye(5)[SHOPS], np.eye(30)[PRODUCTS]])
PRICE, MASS = RNG.normal(size=(2, 30, 1))[:, PRODUCTS]
AGE = RNG.normal(size=(N, 1))
BESIDE_COUNTS = {
    "new": ([AGE, INCOME, SECONDS], True),
    "in far-apart units": ([1e12 * AGE, 1e-12 * INCOME], True),
    "constant": ([np.full((N, 1), 0.1)], True),
    "tied to a category": ([PRICE, 1e6 * MASS, AGE], True),
    "nearly tied": ([PRICE + 1e-8 * AGE], False),
    "tied and repeated": ([1e12 * PRICE, 3e12 * PRICE], False),
    "a sum of others": ([AGE, AGE + PRICE], False),
}


@pytest.mark.parametrize("case", BESIDE_COUNTS)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_few_other_columns_beside_counts(always_iterate, case, weights, fit_intercept):
    (others, iterates), model = BESIDE_COUNTS[case], LinearRegression(fit_intercept=fit_intercept)
    X = np.hstack([others[0], SALES, *others[1:]])
    ours, dense = (clone(model).fit(rows, Y, weights) for rows in (sparse.csr_array(X), X))
    assert (ours.solver_ == "conjugate gradients") == iterates
    if iterates:  # rows that break the columns' ties tell equally good fits apart
        X = np.random.default_rng(0).permuted(X, axis=0)
    assert_allclose(ours.predict(X), dense.predict(X), atol=1e-6 if iterates else 1e-4)


def test_a_tied_column_shares_its_weight_as_in_the_pseudoinverse(always_iterate):
    X = np.hstack([SALES, PRICE, AGE])
    model = LinearRegression(fit_intercept=False).fit(sparse.csr_array(X), Y)
    assert model.solver_ == "conjugate gradients"
    assert_allclose(model.coef_.T, np.linalg.pinv(X) @ Y, atol=1e-9)


@pytest.mark.parametrize("step_cost", [1e-9, 1e9], ids=["iterating", "factorising"])
@pytest.mark.parametrize("weighted", [False, True])
def test_rounding_over_a_million_rows_does_not_hide_one_hot_columns(
    monkeypatch, step_cost, weighted
):
    monkeypatch.undo()
    monkeypatch.setattr(_sparse_design, "STEP_COST", step_cost)
    rng, n = np.random.default_rng(1), 1_000_000
    codes = ([300, 40, 2] * rng.random((n, 3)) ** 2).astype(int) + np.array([0, 300, 340])
    X = sparse.csr_array((np.ones(3 * n), codes.ravel(), 3 * np.arange(n + 1)))
    w = np.concatenate([part - part.mean() for part in np.split(rng.normal(size=342), [300, 340])])
    weights = np.where(np.arange(n) % 3, 0.3, 0.7) if weighted else None
    model = LinearRegression().fit(X, X @ w, weights)
    assert (model.solver_ == "conjugate gradients") == (step_cost < 1)
    assert_allclose(model.coef_, w, atol=1e-8)


@pytest.mark.parametrize("span", [10**5, 10**7, 10**9])
def test_ridge_shares_a_weight_between_a_start_an_end_and_their_difference(span):
    rng = np.random.default_rng(0)
    start, duration = 1.7e9 + rng.integers(span, size=5000), rng.integers(100, size=5000)
    X = np.c_[np.eye(200)[rng.integers(200, size=5000)], start, start + duration, duration]
    w = Ridge().fit(sparse.csr_array(X), duration + rng.normal(size=5000)).coef_
    assert abs(w[-3:] @ [1, -1, 1]) < 1e-6  # weight in that direction would change no fit
    assert w[-1] + w[-2] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("model", [Ridge(0.01), LinearRegression()], ids=str)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_wide_rows_that_iterate_too_slowly_need_only_their_own_products(
    monkeypatch, model, weights, fit_intercept
):
    X = np.hstack([WORDS, 2000 + INCOME // 1e4, np.full((N, 1), 0.1), np.zeros((N, 3))])
    model = clone(model).set_params(fit_intercept=fit_intercept)
    X[:, 600] -= 2000 * (not fit_intercept)
    dense = clone(model).fit(X, Y, weights)
    monkeypatch.setattr(_conjugate, "MOST_STEPS", 3)
    monkeypatch.setattr(_sparse_least_squares, "MOST_STEPS", 3)
    monkeypatch.setattr("mlbook.linear_model._matrices.MOST_DENSE_CELLS", N * N)
    ours = model.fit(sparse.csr_array(X), Y, weights)
    assert ours.solver_ == "normal equations"
    assert_allclose(ours.coef_, dense.coef_, atol=1e-9)
    assert_allclose(ours.intercept_, dense.intercept_, atol=1e-6)
