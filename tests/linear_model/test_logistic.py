"""`LogisticRegression` against scikit-learn, closed forms and its own conditions of optimality."""

import pickle
import tracemalloc
from copy import copy, deepcopy

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax
from sklearn import datasets, linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlbook import losses
from mlbook.linear_model import LogisticObjective, LogisticRegression, _logistic_solvers
from mlbook.linear_model._dense_rows import LongRows
from mlbook.linear_model._logistic_preconditioner import sample_rows

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

EXACT_SOLVERS = ["lbfgs", "newton", "bfgs", "dfp", "gradient_descent"]
layouts = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
class_counts = pytest.mark.parametrize("K", [2, 3])


def noisy(N=300, d=4, K=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, d))
    return X, (X @ rng.normal(size=(d, K)) * 2 / d**0.5 + rng.gumbel(size=(N, K))).argmax(axis=1)


def theirs(X, y, sample_weight=None, solver="newton-cholesky", **options):
    model = linear_model.LogisticRegression(solver=solver, tol=1e-12, max_iter=1000, **options)
    return model.fit(X, y, sample_weight)


def total(model, X, y, C=1.0):
    own = model.predict_log_proba(X)[np.arange(len(y)), np.searchsorted(model.classes_, y)]
    return -own.sum() + (model.coef_**2).sum() / (2 * C)


def assert_same_model(a, b, atol):
    assert_allclose(a.coef_, b.coef_, atol=atol, rtol=0)
    assert_allclose(a.intercept_, b.intercept_, atol=atol, rtol=0)


# The checks compare probabilities to seven digits, which needs a tighter tol than the default.
@parametrize_with_checks([LogisticRegression(tol=1e-11)])
def test_estimator_checks(estimator, check):
    check(estimator)


@layouts
@class_counts
def test_the_objective_and_its_derivatives(layout, K):
    (X, y), rng = noisy(30, 3, K), np.random.default_rng(1)
    weights = rng.integers(3, size=30)
    objective = LogisticObjective(layout(X), y, 0.5, weights)
    theta = rng.normal(size=objective.n_parameters)
    w, b = theta.reshape(4, -1)[:3], theta.reshape(4, -1)[3]
    risk = (
        losses.log.risk(2 * y - 1, (X @ w + b)[:, 0], weights)
        if K == 2
        else losses.cross_entropy.risk(np.eye(K)[y], X @ w + b, weights)
    )
    value, gradient = objective(theta)
    assert_allclose(value, risk + (w**2).sum() / weights.sum())
    assert_allclose(gradient, approx_fprime(theta, lambda at: objective(at)[0]), atol=1e-6)
    differences = approx_fprime(theta, lambda at: objective(at)[1])
    assert_allclose(objective.hessian(theta), differences, atol=1e-6)
    thirds = [objective(theta, rows) for rows in np.split(rng.permutation(30), 3)]
    assert_allclose(np.mean([np.append(*third) for third in thirds], 0), np.append(value, gradient))


def test_tiny_and_huge_losses_keep_their_digits():
    assert_allclose(LogisticObjective([[-1], [1]], [0, 1])([50, 0])[0], np.exp(-50))
    assert_allclose(LogisticObjective([[-1], [1]], [0, 1])([-1e4, 0])[0], 1e4)
    three = LogisticObjective(np.eye(3), [0, 1, 2])
    assert_allclose(three(50 * np.eye(4, 3))[0], 2 * np.exp(-50))
    assert_allclose(three(-1e4 * np.eye(4, 3))[0], 1e4 + np.log(2))


@layouts
@class_counts
@pytest.mark.parametrize("solver", EXACT_SOLVERS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": np.inf},
        {"C": 0.01, "fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {0: 3}},
    ],
    ids=str,
)
def test_scikit_learns_coefficients(layout, K, solver, options):
    (X, y), weights = noisy(K=K), np.random.default_rng(1).integers(4, size=300)
    X = np.where(X > -0.5, X + 1, 0)
    ours = LogisticRegression(solver=solver, tol=1e-9, max_iter=5000, **options)
    reference = theirs(X, y, weights, **options)
    assert_same_model(ours.fit(layout(X), y, weights), reference, 1e-5)
    for method in ("decision_function", "predict_proba", "predict_log_proba", "predict"):
        assert_allclose(getattr(ours, method)(layout(X)), getattr(reference, method)(X), atol=1e-5)


@layouts
@pytest.mark.parametrize("name", ["breast_cancer", "wine", "iris", "digits"])
def test_raw_real_columns(layout, name):
    X, y = (part[:600] for part in getattr(datasets, f"load_{name}")(return_X_y=True))
    reference, default = theirs(X, y), LogisticRegression().fit(layout(X), y)
    assert_allclose(total(default, X, y), total(reference, X, y), rtol=1e-7)
    assert default.n_iter_[0] < 150
    assert_same_model(LogisticRegression(tol=1e-10).fit(layout(X), y), reference, 1e-5)
    if name == "breast_cancer":
        assert round(total(default, X, y), 2) == 53.79


def newton_gap(model, X, y, C=1.0):
    """How far a two-class fit is above its least objective, relative to that, by Newton's step."""
    A = np.c_[X - X.mean(axis=0), np.ones(len(X))]
    p, price = model.predict_proba(X)[:, 1], np.append(np.full(X.shape[1], 1 / C), 0)
    gradient = (p - y) @ A + price * np.append(model.coef_, 0)
    step = np.linalg.solve((A.T * p * (1 - p)) @ A + np.diag(price), gradient)
    return gradient @ step / 2 / total(model, X, y, C)


@layouts
@pytest.mark.parametrize(("N", "d"), [(40_000, 5), (1500, 400), (60, 900)])
def test_tall_and_wide_data_with_unlike_scales_and_offsets(layout, N, d):
    (X, y), rng = noisy(N, d), np.random.default_rng(2)
    X = (X + X[:, :1] + rng.choice([0, 5, 1e4], d)) * 10 ** rng.uniform(-3, 3, d)
    assert newton_gap(LogisticRegression().fit(layout(X), y), X, y) < 1e-6


def test_sparse_counts_of_many_classes():
    rng = np.random.default_rng(0)
    y, words = rng.integers(5, size=600), (3000 ** rng.random((600, 30))).astype(int)
    words[:, :3] = (words[:, :3] + 20 * y[:, None]) % 3000
    # Unsorted, with repeated entries, as a hand-built matrix often is.
    X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(601) * 30), (600, 3000))
    ours, reference = LogisticRegression().fit(X, y), theirs(X.copy(), y, solver="newton-cg")
    assert_allclose(total(ours, X, y), total(reference, X, y), rtol=1e-6)
    assert_array_equal(X.indices, words.ravel())


@layouts
@class_counts
@pytest.mark.parametrize("solver", EXACT_SOLVERS)
def test_timestamps(layout, K, solver):
    X, y = noisy(K=K)
    X[:, 0], offset = (60 * X[:, 0]).round(), np.array([1.7e12, 0, 2000, 0])
    model, reference = LogisticRegression(solver=solver).fit(layout(X + offset), y), theirs(X, y)
    assert_allclose(model.predict_proba(X + offset), reference.predict_proba(X), atol=3e-4)


@layouts
def test_two_timestamps_whose_difference_matters(layout):
    X, y = noisy(5000)
    start = 1.7e9 + 1e7 * X[:, 1]
    stamps = np.c_[start, start + 100 * X[:, 0], X[:, 2:]]
    model = LogisticRegression(penalty=None).fit(layout(stamps), y)
    assert_allclose(model.predict_proba(stamps), theirs(X, y, C=np.inf).predict_proba(X), atol=1e-4)


@layouts
@class_counts
def test_without_a_penalty_units_and_useless_columns_change_nothing(layout, K):
    X, y = noisy(K=K)
    odd = np.c_[X * [1e-40, 1e-9, 1e9, 1e40], X[:, 0], np.zeros(300), np.full((300, 2), [0.1, 2e9])]
    model = LogisticRegression(penalty=None).fit(layout(odd), y)
    assert_allclose(model.predict_proba(odd), theirs(X, y, C=np.inf).predict_proba(X), atol=1e-5)


@layouts
@class_counts
@pytest.mark.parametrize("N", [300, 20_000])
@pytest.mark.parametrize("sentinel", [1e6, 1e9, 1e15])
def test_one_huge_value(layout, K, N, sentinel):
    X, y = noisy(N, K=K)
    rest = theirs(X[1:], y[1:])
    X[0, 0], pull = sentinel, rest.coef_[:, 0] if K > 2 else [0, rest.coef_[0, 0]]
    y[0] = np.argmax(pull)  # the other rows' model is sure of this one, so it changes nothing
    model = LogisticRegression().fit(layout(X), y)
    assert_allclose(total(model, X, y), total(rest, X[1:], y[1:]), rtol=1e-6)
    if K == 2:  # with the other label, it holds its column's weight at almost 0
        y[0] = 1 - y[0]
        model, rest = LogisticRegression().fit(layout(X), y), theirs(X[1:, 1:], y[1:])
        assert_allclose(total(model, X, y), total(rest, X[1:, 1:], y[1:]), rtol=1e-4)


def test_separable_data_in_huge_units_has_an_optimum():
    model = LogisticRegression().fit([[-1e9], [1e9]], [0, 1])
    w = model.coef_.item()
    assert_allclose(w, 2e9 * expit(-1e9 * w), rtol=1e-3)


@pytest.mark.parametrize("solver", [*EXACT_SOLVERS, "sgd"])
@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]])
def test_separable_data_without_a_penalty(solver, y):
    X = np.arange(6.0)[:, None]
    with pytest.warns(ConvergenceWarning, match="separable.*all the rows.*finite C"):
        model = LogisticRegression(penalty=None, solver=solver).fit(X, y)
    assert_array_equal(model.predict(X), y)


@layouts
@pytest.mark.parametrize("solver", ["lbfgs", "newton", "bfgs"])
@pytest.mark.parametrize("N", [300, 20_000])
def test_a_rare_category_with_one_label(layout, solver, N):
    X, y = noisy(N)
    X, model = np.c_[X, np.zeros(N)], LogisticRegression(C=np.inf, solver=solver)
    X[np.flatnonzero(y)[5:8], -1] = 1
    with pytest.warns(ConvergenceWarning, match="separable.*some rows"):
        model.fit(layout(X), y)
    X[np.flatnonzero(y == 0)[5], -1] = 1
    assert newton_gap(model.fit(layout(X), y), X, y, np.inf) < 1e-10


def test_one_separable_class():
    with pytest.warns(ConvergenceWarning, match="separable.*some rows"):
        LogisticRegression(penalty=None).fit(*datasets.load_iris(return_X_y=True))


@pytest.mark.parametrize("solver", [*EXACT_SOLVERS, "sgd"])
def test_stopping_short_warns(solver):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        model = LogisticRegression(solver=solver, max_iter=2, random_state=0).fit(*noisy())
    assert model.n_iter_.tolist() == [2]
    assert caught[0].filename == __file__


@class_counts
def test_a_tolerance_of_zero_ends_at_the_limit_of_rounding(K):
    assert_same_model(LogisticRegression(tol=0).fit(*noisy(K=K)), theirs(*noisy(K=K)), 1e-10)


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.integers(2, 4), st.sampled_from([None, "balanced"]))
def test_order_names_and_repeats_change_nothing(seed, K, class_weight):
    (X, y), rng = noisy(60, 3, K, seed), np.random.default_rng(seed)
    y[:K], counts = range(K), np.append(np.ones(K, int), rng.integers(4, size=60 - K))
    rows, names = rng.permutation(np.repeat(np.arange(60), counts)), np.array(list("dcba"))
    model = LogisticRegression(tol=1e-9, class_weight=class_weight)
    expected = model.fit(X, y, counts).predict_proba(X)
    found = model.fit(X[rows, ::-1], names[y[rows]]).predict_proba(X[:, ::-1])
    assert_allclose(found[:, ::-1], expected, atol=1e-7)


def test_a_class_without_weight_is_never_predicted():
    X, y = noisy(K=4)
    model, rest = LogisticRegression().fit(X, y, y != 3), theirs(X[y != 3], y[y != 3])
    assert_allclose(model.predict_proba(X), np.c_[rest.predict_proba(X), np.zeros(300)], atol=3e-4)


def contents(X):
    return np.asarray(X.toarray() if sparse.issparse(X) else X).tolist()


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        np.float32,
        np.int16,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: pd.DataFrame(X, columns=list("abcd")).astype({"a": "Int64", "b": str}),
        lambda X: pd.DataFrame(X).astype({0: np.int8, 1: np.float32}),
        sparse.csc_matrix,
        lambda X: sparse.coo_array(X.astype(np.int8)),
    ],
)
@pytest.mark.parametrize("solver", ["lbfgs", "sgd"])
def test_forms_of_input(form, solver):
    X, y = noisy()
    X, names = (3 * X).round(), pd.Series(np.array(["no", "是"])[y], dtype="category")
    given_X = form(X)
    before = contents(given_X)
    model = LogisticRegression(solver=solver, random_state=0).fit(given_X, names)
    atol = 0.02 if solver == "sgd" else 1e-4
    assert_allclose(model.predict_proba(given_X), theirs(X, y).predict_proba(X), atol=atol)
    assert model.classes_.tolist() == ["no", "是"]
    assert contents(given_X) == before


@layouts
@class_counts
def test_sgd_comes_within_its_tolerance(layout, K):
    X, y = noisy(500, K=K)
    X = X * [1, 100, 0.3, 1e4] + [0, 0, 0, 1e6]
    model = LogisticRegression(solver="sgd", random_state=0).fit(layout(X), y)
    assert 0 < total(model, X, y) / total(LogisticRegression().fit(X, y), X, y) - 1 < 2e-4


@layouts
@class_counts
@pytest.mark.parametrize("size", [1, 100])
def test_a_stream_of_raw_rows_approaches_the_batch_fit(layout, K, size):
    X, y = noisy(500 if size == 1 else 10_000, K=K)
    X = X * [1, 1e-2, 1e3, 1e4] + [0, 0, 0, 1.7e9]
    model = LogisticRegression(C=1e4, random_state=0)
    for rows in np.split(np.arange(len(y)), len(y) // size):
        model.partial_fit(layout(X[rows]), y[rows], classes=range(K))
    excess = total(model, X, y, 1e4) / total(LogisticRegression(C=1e4).fit(X, y), X, y, 1e4) - 1
    assert excess < (0.12 if size == 1 else 0.03)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("N", "K"), [(400, 2), (401, 3), (402, 4), (403, 7)])
def test_the_objective_on_long_rows_is_the_one_on_sparse_rows(N, K, dtype):
    X, y = noisy(N, 61, K)
    X = X.astype(dtype)
    dense, other = (LogisticObjective(rows, y, 1) for rows in (X, sparse.csr_array(X)))
    theta = np.random.default_rng(1).normal(size=dense.n_parameters) / 8
    assert isinstance(dense.design.block(slice(N), dense.n_scores), LongRows) == (
        K > 2 or dtype == np.float32
    )
    for found, expected in zip(dense(theta), other(theta), strict=True):
        assert_allclose(found, expected, atol=1e-14, rtol=1e-12)


def test_partial_fit_is_the_textbook_update():
    # Without an intercept, entries of ±1 keep their scale, so the steps can be followed by hand.
    model = LogisticRegression(None, fit_intercept=False, learning_rate=0.5)
    assert_allclose(model.partial_fit([[1, -1]], [1], [0, 1]).coef_, [[0.25, -0.25]])
    eta = 0.5 / (1 + 1 / 300)
    assert_allclose(model.partial_fit([[1, 1]], [0]).coef_, [[0.25 - eta / 2, -0.25 - eta / 2]])


def test_a_pass_decays_its_step_and_takes_a_short_last_batch_in_proportion():
    # All rows are alike, so their order cannot matter, and the steps can be followed by hand.
    model = LogisticRegression(None, fit_intercept=False, learning_rate=0.01, batch_size=2)
    w = n_done = 0
    for length in [2] * 20_000 + [1]:
        w += 0.01 / (1 + n_done / 600) * length / 2 / (1 + np.exp(w))
        n_done += length
    for layout in np.asarray, sparse.csr_array:
        fitted = clone(model).partial_fit(layout(np.ones((n_done, 1))), np.ones(n_done), [0, 1])
        assert_allclose(fitted.coef_, [[w]], rtol=1e-11)


def one_pass_by_hand(model, X, y, v, order, is_sparse):
    """The pass over the last rows of X, in this order, with scales measured on all of X."""
    v_new, size, lam = v[-len(order) :], model.batch_size, 1 / (model.C * v.sum())
    mean = np.average(X, 0, v) * model.fit_intercept
    filled = v @ (X != 0)
    scale = np.sqrt(np.where(filled > 0, v @ (X - mean) ** 2 / filled.clip(1e-9), 1) + lam)
    centre, prices = mean * (not is_sparse), lam / scale**2
    w, b = model.coef_ * scale, model.intercept_ + model.coef_ @ centre
    owed = np.zeros(X.shape[1])
    for first in range(0, len(order), size):
        rows = len(X) - len(order) + order[first : first + size]
        eta = model.learning_rate / (1 + (len(X) - len(order) + first) / size / 300)
        is_read = X[rows].any(axis=0) | (not is_sparse)
        w, owed = w / (1 + prices * owed * is_read), owed * ~is_read + eta * len(rows) / size
        scores = (X[rows] - centre) / scale @ w.T + b
        z = y[rows, None] == np.arange(len(model.classes_))
        errors = expit(scores) - z[:, 1:] if len(b) == 1 else softmax(scores, axis=1) - z
        errors *= eta * v[rows, None] / v_new.mean() / size
        w, b = (
            w - errors.T @ ((X[rows] - centre) / scale),
            b - errors.sum(axis=0) * model.fit_intercept,
        )
    w = w / (1 + prices * owed) / scale
    return w, b - w @ centre


@layouts
@class_counts
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_stream_of_rare_words_pays_the_penalty_that_it_owes(layout, K, fit_intercept):
    rng = np.random.default_rng(K)
    X = rng.random((90, 60)) * (rng.random((90, 60)) < np.geomspace(0.5, 0.005, 60))
    y, v = rng.integers(K, size=90), rng.integers(1, 4, size=90) / 2
    model = LogisticRegression(C=0.5, fit_intercept=fit_intercept, learning_rate=0.7, batch_size=4)
    model.partial_fit(layout(X[:30]), y[:30], range(K), v[:30])
    assert (X[:30].any(axis=0) & ~X[30:60].any(axis=0)).any()  # some words fade, unread
    for stop in 60, 90:
        order, new = deepcopy(model._rng).permutation(30), slice(stop - 30, stop)
        w, b = one_pass_by_hand(model, X[:stop], y, v[:stop], order, layout is not np.asarray)
        model.partial_fit(layout(X[new]), y[new], sample_weight=v[new])
        assert_allclose(model.coef_, w, atol=1e-12)
        assert_allclose(model.intercept_, b, atol=1e-12)


@class_counts
def test_a_stream_is_the_same_among_a_million_empty_columns_and_with_repeated_cells(K):
    X, y = noisy(400, 6, K)
    narrow = sparse.csr_array(X * (abs(X) > 1))
    places = np.array([900_000, 5, 70_000, 0, 12, 2**20 - 1])
    parts = narrow.data.repeat(2) / 2, places[narrow.indices].repeat(2), 2 * narrow.indptr
    wide, models = sparse.csr_array(parts, (400, 2**20)), []
    for rows in narrow, wide:
        models.append(model := LogisticRegression(random_state=0))
        for batch in np.split(np.arange(400), [1, 2, 5, 200]):
            model.partial_fit(rows[batch], y[batch], range(K))
        model.partial_fit(rows[:3] * 0, y[:3]).partial_fit(type(rows)(rows[:3].shape), y[:3])
    assert_allclose(models[1].coef_[:, places], models[0].coef_, atol=1e-12)
    assert np.count_nonzero(models[1].coef_) == models[0].coef_.size


def streamed(X, y, seed=0, **options):
    model = LogisticRegression(random_state=seed, **options)
    for rows in np.split(np.arange(len(y)), 20):
        model.partial_fit(X[rows], y[rows], [0, 1])
    return model


@layouts
@pytest.mark.parametrize(("unit", "C"), [(1e-3, 1), (1, 1e-5), (0, np.inf)])
def test_a_stream_finds_the_base_rate_when_the_columns_cannot_help(layout, unit, C):
    X, _ = noisy(2000)
    y = (np.random.default_rng(1).random(2000) < 0.3) * 1
    for seed in range(10):
        found = streamed(layout(X * unit), y, seed, C=C).predict_proba(X * unit)[:, 1].mean()
        assert abs(found - y[-400:].mean()) < 0.06


@layouts
@pytest.mark.parametrize("N", [32, 33, 40])
def test_a_short_last_batch_pays_only_its_share_of_the_penalty(layout, N):
    X, y = noisy(N, 2)
    model = LogisticRegression(C=0.1, solver="sgd", random_state=0).fit(layout(X), y)
    assert_allclose(model.coef_, theirs(X, y, C=0.1).coef_, atol=0.02)


def test_a_short_stream_follows_one_strong_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 1))
    y = (8 * X[:, 0] + rng.logistic(size=1000) > 0) * 1
    assert total(streamed(X, y), X, y) < 1.1 * total(theirs(X, y), X, y)


def test_stored_zeros_change_nothing_in_a_stream():
    X, y = noisy(2000)
    padded = sparse.csr_array(X * [1e-3, 1, 1, 1])
    padded.data *= (abs(X) > [2.8, 2, 2, 2]).ravel()  # some batches lack the first column
    plain = sparse.csr_array(padded.toarray())
    for C in 0.01, 1:
        assert_same_model(streamed(padded, y, C=C), streamed(plain, y, C=C), 1e-13)
    by_epochs = LogisticRegression(C=0.01, solver="sgd", random_state=0)
    assert_same_model(clone(by_epochs).fit(padded, y), by_epochs.fit(plain, y), 1e-13)


@layouts
@pytest.mark.parametrize("mode", ["r", "r+"])
def test_going_on_harms_neither_a_saved_model_nor_a_shallow_copy(layout, mode, tmp_path):
    X, y = noisy(400)
    joblib.dump(model := streamed(layout(X), y), path := tmp_path / "model")
    saved, expected = path.read_bytes(), deepcopy(model).partial_fit(layout(X), y)
    twin = copy(model)
    twin._rng = deepcopy(model._rng)
    for other in twin, joblib.load(path, mmap_mode=mode):
        other.partial_fit(layout(1000 * X * [1, 1, 0, 1]), y)
    assert path.read_bytes() == saved
    assert_same_model(model.partial_fit(layout(X), y), expected, 0)


def test_a_sparse_stream_refuses_a_vanishing_column_and_overflowing_steps():
    X = sparse.csr_array(([1.0, 1e-120], [700, 900], [0, 1, 2]), (2, 1000))
    with pytest.raises(ValueError, match="Column 900 of X"):
        LogisticRegression(None).partial_fit(X, [0, 1], [0, 1])
    with pytest.raises(ValueError, match="diverged"):
        streamed(*noisy(d=100), penalty=None, learning_rate=1e308, batch_size=1)


def test_a_sparse_stream_names_the_column_of_a_gap_and_is_unharmed():
    X = sparse.csr_array(([1.0, 2.0], [700, 900], [0, 1, 2]), (2, 1000))
    model = LogisticRegression(random_state=0).partial_fit(X, [0, 1], [0, 1])
    earlier, twin = model.coef_, deepcopy(model)
    with pytest.raises(ValueError, match="column 900, at row 1"):
        model.partial_fit(X.multiply([[1], [np.nan]]), [0, 1])
    model.partial_fit(X, [0, 1])
    assert_array_equal(earlier, twin.coef_)
    assert_same_model(model, twin.partial_fit(X, [0, 1]), 0)


@pytest.mark.parametrize(("K", "size"), [(2, 7001), (3, 400_000)])
def test_a_long_stream_of_correlated_rows_comes_close(K, size):
    # Copies of one weak column have the greatest curvature that rows of their length can have.
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400_000, 1)) + 0.1 * rng.normal(size=(400_000, 20))
    y = (0.2 * X[:, :K] * np.arange(K) + rng.gumbel(size=(len(X), K))).argmax(axis=1)
    model = LogisticRegression(random_state=0)
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], classes=range(K))
    assert total(model, X, y) < 1.01 * total(theirs(X, y), X, y)


def test_a_long_stream_survives_a_change_of_scale():
    X, y = noisy(1_600_000, 3)
    model = LogisticRegression(random_state=0).partial_fit(X[:1_500_000], y[:1_500_000], [0, 1])
    X, y = X[-40_000:] + 10 * X[-40_000:, :1], y[-40_000:]
    best = total(theirs(X, y), X, y)
    for rows in np.split(np.arange(len(y)), 8):
        model.partial_fit(X[rows], y[rows])
        assert total(model, X, y) < 1.3 * best


def test_partial_fit_goes_on_from_fit_and_survives_a_pickle_and_a_bad_batch():
    X, y = noisy(6000)
    model = LogisticRegression(random_state=0).fit(X[:5000], y[:5000])
    model.partial_fit(X[5000:5500], y[5000:5500])
    twin = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="gap"):
        model.partial_fit(X[:5] * np.nan, y[:5])
    with pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit(X[:5], y[:5] + 7)
    assert_same_model(*(each.partial_fit(X[5500:], y[5500:]) for each in (model, twin)), 0)
    assert total(model, X, y) < 1.02 * total(theirs(X, y), X, y)


@class_counts
def test_a_warm_start(K):
    X, y = noisy(K=K)
    model = LogisticRegression(warm_start=True, tol=1e-8).fit(X + 50, y)
    assert model.set_params(tol=1e-6).fit(X + 50, y).n_iter_.tolist() == [0]
    assert_same_model(model.fit(X[:, :2], y), theirs(X[:, :2], y), 1e-5)
    assert_allclose(model.fit(X[:, :2] * 1e6, y).coef_ * 1e6, theirs(X[:, :2], y).coef_, atol=0.05)


@pytest.mark.filterwarnings("error")
def test_a_tiny_probability_of_either_class_keeps_its_digits():
    model, far = LogisticRegression().fit([[-1], [1]], [0, 1]), [[-1e9], [-100], [100], [1e9]]
    signed = np.outer(model.decision_function(far), [-1, 1])
    assert_allclose(model.predict_proba(far), expit(signed), rtol=1e-14)
    assert_allclose(model.predict_log_proba(far), -np.logaddexp(0, -signed), rtol=1e-14)


@layouts
@class_counts
def test_many_queries_and_a_gap_in_the_last(layout, K):
    model, X = LogisticRegression(n_jobs=2).fit(*noisy(K=K)), noisy(150_000)[0]
    scores = X @ model.coef_.T + model.intercept_
    scores = np.c_[np.zeros(len(X)), scores][:, -K:]
    assert_allclose(model.predict_proba(layout(X)), softmax(scores, axis=1))
    X[-1, 2] = np.nan
    with pytest.raises(ValueError, match="in column 2, at row 149999"):
        model.predict_proba(layout(X))


def test_extreme_scores_give_finite_logarithms():
    model = LogisticRegression().fit(*noisy(K=3))
    far = 1e6 * np.eye(4)
    assert np.isfinite(model.predict_log_proba(far)).all()
    assert_allclose(model.predict_proba(far), softmax(model.decision_function(far), axis=1))


def spoiled(value):
    X = noisy()[0]
    X[7, 2] = value
    return X


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (spoiled(np.nan), r"gap \(NaN\) in column 2, at row 7"),
        (np.float32(spoiled(-np.inf)), "infinity in column 2, at row 7"),
        (sparse.csr_array(spoiled(np.nan)), "in column 2, at row 7"),
        (pd.DataFrame(spoiled(np.nan)).replace(np.nan, "?"), r"'\?' in column 2, at row 7"),
        (np.full((300, 4), np.nan), "gap"),
        (np.zeros((0, 4)), "0 sample"),
    ],
)
def test_bad_values(X, message):
    y, model = noisy()[1], LogisticRegression()
    constant = LogisticRegression().fit(np.zeros((300, 4)), y)  # all its weights are 0
    for call in (model.fit, lambda *data: model.partial_fit(*data, [0, 1]), constant.score):
        with pytest.raises(ValueError, match=message):
            call(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"C": 0}, None, "C must be"),
        ({"C": np.nan}, None, "C must be"),
        ({"penalty": "l1"}, None, "penalty must be"),
        ({"solver": "saga"}, None, "solver must be"),
        ({"class_weight": {0: 0}}, None, "only one class, 1,"),
        ({"class_weight": {"a": 1}}, None, "class_weight names"),
        ({"learning_rate": 0}, None, "learning_rate must be"),
        ({}, spoiled(1e200), "overflows"),
        ({"penalty": None}, noisy()[0] * 1e-200, "Rescale"),
        ({"solver": "bfgs"}, sparse.eye(300, 9000), "Use lbfgs"),
    ],
)
def test_bad_settings(options, X, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**options).fit(noisy()[0] if X is None else X, noisy()[1])


def test_a_progress_bar(capsys):
    LogisticRegression(verbose=True).fit(*noisy())
    assert "lbfgs" in capsys.readouterr().err


def test_a_sample_of_rows_stands_for_all_of_them():
    importance = np.random.default_rng(0).exponential(size=100_000)
    importance[[5, 77]] = 1e18, 1e9
    rows, times = sample_rows(importance, 1000)
    assert {5, 77} < set(rows)
    assert 600 < len(rows) <= 1000
    assert_allclose((importance[rows] * times)[importance[rows] < 1e3].sum(), 100_000, rtol=0.03)


@layouts
@class_counts
def test_any_number_of_threads(layout, K):
    X, y = noisy(30_000, 40, K)
    one, three = (LogisticRegression(n_jobs=n).fit(layout(X), y) for n in (1, 3))
    assert_same_model(one, three, 0)
    assert_array_equal(one.predict_proba(layout(X)), three.predict_proba(layout(X)))


@pytest.mark.parametrize("form", [np.asarray, np.float32, pd.DataFrame, lambda X: X + 1.7e9])
def test_the_matrix_is_not_copied(form):
    X, y = noisy(40_000, 100)
    given_X = form(X)
    tracemalloc.start()
    LogisticRegression(n_jobs=2).fit(given_X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


SPARSE_PATHS = """
import numpy as np, scipy.sparse
from mlbook.linear_model import LogisticRegression
X = scipy.sparse.random(12, 200, 0.05, "csr", random_state=0)
for K in (2, 3):
    print(LogisticRegression(tol=1e-10).fit(X, np.arange(12) % K).predict_proba(X).round(5))
    for rows in X, X.toarray():
        model = LogisticRegression(batch_size=5, random_state=0)
        for some in slice(1), slice(1, 12), slice(3):
            model.partial_fit(rows[some], np.arange(12)[some] % K, range(K))
        print(model.predict_proba(X).round(5))
from mlbook.linear_model._dense_rows import LongRows
rows, totals = LongRows(np.arange(21.0).reshape(7, 3)), np.zeros((3, 3))
rows.add_rows(rows.times(np.eye(3)), totals)
print(totals)
"""


def test_plain_python_and_checked_indices_agree(run_python, tmp_path):
    checked = run_python(SPARSE_PATHS, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_BOUNDSCHECK="1")
    assert checked == run_python(SPARSE_PATHS, NUMBA_DISABLE_JIT="1")


def test_standardised_data_agrees_with_scikit_learns_default():
    X, y = datasets.load_wine(return_X_y=True)
    assert_same_model(
        LogisticRegression().fit(scale(X), y),
        linear_model.LogisticRegression().fit(scale(X), y),
        0.02,
    )


def embeddings(N, d, K):
    """Correlated columns far from 0, and classes that grow rarer."""
    rng = np.random.default_rng(0)
    y, sizes = (K * rng.random(N) ** 3).astype(int), np.arange(1, d + 1) ** -0.7
    X = (rng.normal(size=(N, d)) + rng.normal(size=(K, d))[y] / 3) * sizes
    return 9 + 30 * X @ np.linalg.qr(rng.normal(size=(d, d)))[0], y


def scaled_gradient(model, X, y, weights):
    """Of the summed loss and the penalty, in units of each column's size."""
    slopes = (model.predict_proba(X) - np.eye(y.max() + 1)[y]).T[-len(model.coef_) :] * weights
    gradient = (slopes @ X + model.coef_) / abs(X).max(axis=0)
    return np.c_[gradient, slopes.sum(axis=1) * model.fit_intercept]


@class_counts
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("form", ["plain", "repeated rows", "one huge column", "float32"])
def test_few_long_rows_are_solved_in_their_span(monkeypatch, K, fit_intercept, form):
    early = {120: 2}  # by the number of columns, so that the narrow problem is left alone
    monkeypatch.setattr(
        _logistic_solvers, "steps_before_narrowing", lambda o: early.get(o.design.d, np.inf)
    )
    (X, y), weights = embeddings(40, 120, K), np.arange(40) % 4
    X[20:] = X[:20] if form == "repeated rows" else X[20:]
    X[:, 0] *= 1e4 if form == "one huge column" else 1
    X = X.astype(np.float32 if form == "float32" else float)
    model = LogisticRegression(fit_intercept=fit_intercept, tol=1e-7).fit(X, y, weights)
    assert abs(scaled_gradient(model, X, y, weights)).max() < 1e-5
    assert model.n_iter_ < 12


def test_classes_that_share_a_preconditioner_reach_the_optimum_in_few_steps():
    X, y = embeddings(1500, 300, 12)  # a matrix for each class would not be allowed
    model = LogisticRegression(tol=1e-7).fit(X, y)
    assert abs(scaled_gradient(model, X, y, np.ones(len(y)))).max() < 1e-4
    assert model.n_iter_ < 200  # with a diagonal, there are about 850


@pytest.mark.parametrize("wild", [1e4, 1e6, 1e9])
@pytest.mark.parametrize("seed", range(3))
def test_a_wild_cell_hides_no_slope_in_a_column_that_others_nearly_explain(seed, wild):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 8)) @ rng.normal(size=(8, 60)) / 3 + 0.05 * rng.normal(size=(600, 60))
    y = (X[:, :4] + rng.gumbel(size=(600, 4))).argmax(axis=1)
    # Without the row, the least objective can only be lower. This sign lets it cost nothing.
    best = theirs(X[1:], y[1:])
    y[0], X[0, 50] = best.coef_[:, 50].argmax(), wild
    assert total(LogisticRegression().fit(X, y), X, y) < total(best, X[1:], y[1:]) * (1 + 1e-7)
