"""The lasso, against its optimality conditions, enumeration and scikit-learn."""

from itertools import pairwise, product

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as theirs
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.exceptions import ConvergenceWarning

from mlbook.linear_model import Lasso, LinearRegression, lasso_path
from mlbook.plotting import record

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
TIGHT = {"tol": 1e-13, "max_iter": 100_000}


def problem(N, d, shared=0.5, seed=0):
    rng = np.random.default_rng(seed)
    X = 1 + rng.normal(size=(N, d)) + shared * rng.normal(size=(N, 1))
    return X, 3 + X[:, :5] @ [3, -2, 1, -0.5, 0.2] + rng.normal(size=N)


def objective(X, y, w, alpha):
    return np.var(y - (X - X[0]) @ w) / 2 + alpha * abs(w).sum()


@pytest.mark.parametrize("shape", [(80, 10), (40, 150), (400, 300)])
@pytest.mark.parametrize("alpha", [0.02, 0.3, 50])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
def test_scikit_learn_agrees(shape, alpha, fit_intercept, weighted):
    X, y = problem(*shape)
    v = np.arange(len(y)) % 4 if weighted else None
    a = Lasso(alpha, fit_intercept=fit_intercept).fit(X, y, v)
    b = theirs.Lasso(alpha, fit_intercept=fit_intercept, **TIGHT).fit(X, y, v)
    assert_allclose([*a.coef_, a.intercept_], [*b.coef_, b.intercept_], atol=1e-7)
    assert_array_equal(a.coef_ == 0, b.coef_ == 0)


@pytest.mark.parametrize("shape", [(80, 10), (40, 150)])
@pytest.mark.parametrize("n_targets", [1, 3])
def test_several_targets(shape, n_targets):
    X, y = problem(*shape)
    Y = np.column_stack([y, -y + X[:, 7], np.ones(len(y))])[:, :n_targets]
    a, b = Lasso(0.1).fit(X, Y), theirs.Lasso(0.1, **TIGHT).fit(X, Y)
    assert_allclose(a.coef_, b.coef_, atol=1e-7, strict=True)
    assert_allclose(a.intercept_, b.intercept_, atol=1e-7, strict=True)
    assert np.shape(a.dual_gap_) == np.shape(b.dual_gap_) == np.shape(a.n_iter_)


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([1e-4, 0.05, 0.5]))
def test_no_pattern_of_signs_does_better(seed, N, alpha):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(N, 4)).astype(float), rng.normal(size=N)
    centred, least = X - X.mean(axis=0), np.inf
    for signs in map(np.array, product([-1, 0, 1], repeat=4)):
        A = centred * abs(signs)
        w = np.linalg.pinv(A.T @ A / N) @ (A.T @ y / N - alpha * signs)
        least = min(least, objective(X, y, w, alpha))
    model = Lasso(alpha, tol=0).fit(X, y)
    assert objective(X, y, model.coef_, alpha) == pytest.approx(least, abs=1e-12)


def hard_tables():
    X, y = problem(100, 6)
    x, cancer = np.linspace(0, 1, 100), load_breast_cancer().data
    return {
        "raw diabetes": load_diabetes(return_X_y=True, scaled=False),
        "raw breast cancer": (cancer[:, 1:], cancer[:, 0]),
        "timestamps": (X * [1e6, 1, 1, 1, 1, 1] + 1.7e9, y),
        "nanoseconds": (X * [1e16, 1, 1, 1, 1, 1e-9], y),
        "one column explains nearly all": (X * [1e8, 1, 1, 1, 1, 1], y + 1e8 * X[:, 0]),
        "copies and constants": (np.column_stack([X, X, -X[:, 0], X.sum(axis=1), 0 * y + 0.1]), y),
        "one-hot": (np.eye(5)[y.argsort().argsort() // 20], y),
        "polynomial": (x[:, None] ** np.arange(1, 11), np.sin(9 * x)),
        "wide and nearly collinear": problem(30, 200, shared=30),
    }


@pytest.mark.parametrize("name", hard_tables())
@pytest.mark.parametrize("alpha", [1e-5, 1e-2, 1])
def test_hard_tables_meet_the_optimality_conditions_by_default(name, alpha):
    X, y = hard_tables()[name]
    w, X = Lasso(alpha).fit(X, y).coef_, X - X[0]
    residuals = y - X @ w
    g = (X - X.mean(axis=0)).T @ (residuals - residuals.mean()) / len(y)
    excess = np.where(w == 0, abs(g) - alpha, abs(g - alpha * np.sign(w)))
    assert np.all(excess <= 1e-3 * alpha + 1e-12 * X.std(axis=0) * y.std())


@pytest.mark.parametrize("jumps", [False, True])
@pytest.mark.parametrize("shape", [(80, 10), (40, 150)])
def test_steps_descend_and_the_gap_bounds_their_excess(shape, jumps):
    X, y = problem(*shape)
    steps = record(Lasso(0.1).steps(X, y, jumps=jumps))
    least = objective(X, y, theirs.Lasso(0.1, **TIGHT).fit(X, y).coef_, 0.1)
    assert [step.converged for step in steps] == [False] * (len(steps) - 1) + [True]
    for before, step in pairwise(steps):
        assert step.objective == pytest.approx(objective(X, y, step.coef, 0.1))
        assert step.objective <= min(before.objective, least + step.gap) + 1e-12
        assert jumps or step.n_sweeps == before.n_sweeps + 1


@pytest.mark.parametrize("shape", [(80, 10), (40, 150)])
def test_the_path_equals_scikit_learns(shape):
    X, y = problem(*shape)
    alphas, coefs, gaps = lasso_path(X, y, alphas=30, eps=0.005, tol=1e-10)
    expected = theirs.lasso_path(X, y, alphas=30, eps=0.005, **TIGHT)
    assert_allclose(alphas, expected[0])
    assert_allclose(coefs, expected[1], atol=1e-7)
    assert not coefs[:, 0].any()
    assert gaps.max() < 1e-8


def test_a_path_with_an_intercept_and_weights_equals_single_fits():
    (X, y), v = problem(50, 8), np.arange(50) % 3
    alphas, coefs, _ = lasso_path(X, y, alphas=[0.1, 0, 2], fit_intercept=True, sample_weight=v)
    assert alphas.tolist() == [2, 0.1, 0]
    assert_allclose(coefs.T, [Lasso(alpha).fit(X, y, v).coef_ for alpha in alphas], atol=1e-9)
    assert_allclose(coefs[:, 2], LinearRegression().fit(X, y, v).coef_)


@pytest.mark.parametrize("shape", [(80, 10), (40, 150)])
def test_a_warm_start_needs_one_sweep(shape):
    X, y = problem(*shape)
    model = Lasso(0.05, warm_start=True).fit(X, y)
    first, n_iter = model.coef_, model.n_iter_
    assert model.fit(X, y).n_iter_ == 1 < n_iter
    assert_allclose(model.coef_, first)
    assert model.fit(X[:, :6], y).coef_.shape == (6,)


def test_stopping_short_warns_and_verbose_shows_a_bar(capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter = 1 "):
        assert Lasso(0.001, max_iter=1, verbose=True).fit(*problem(40, 150)).n_iter_ == 1
    assert "Lasso" in capsys.readouterr().err


@pytest.mark.parametrize("options", [{"alphas": []}, {"alphas": [-1]}, {"alphas": 0}, {"eps": 0}])
def test_the_path_names_a_bad_parameter(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        lasso_path(*problem(9, 5), **options)


@pytest.mark.parametrize("longest", [0.01, 1, 60, 3600])
@pytest.mark.parametrize("unit", [1, 1e9])
@pytest.mark.parametrize("form", ["narrow", "wide", "sparse", "repeated"])
def test_a_start_and_an_end_time(longest, unit, form):
    rng = np.random.default_rng(0)
    start, other = 1.7e9 + 3e7 * rng.random(1000), rng.normal(size=(1000, 2))
    times = np.column_stack([start, start + longest * rng.random(1000)]) * unit
    duration = times[:, 1] - times[:, 0]
    y = 3 * duration / duration.max() + other[:, 0] + 0.1 * rng.normal(size=1000)
    alpha, rest = 0.003 * min(1, longest), np.zeros((1000, 2 if form == "narrow" else 600))
    rest[:, :2] = other
    X = np.hstack([times, rest, times[:, : 2 * (form == "repeated")]])
    # The weights w and −w cost 2 α |w|, as a column of half the duration would. A trend is free.
    line = np.column_stack([np.ones(1000), start - start.mean()])
    table = np.column_stack([duration / 2, other, y])
    Q = np.linalg.qr(line)[0]
    table -= Q @ (Q.T @ table)
    expected = theirs.Lasso(alpha, tol=1e-14, fit_intercept=False).fit(table[:, :3], table[:, 3])
    model = Lasso(alpha).fit(scipy.sparse.csr_array(X) if form == "sparse" else X, y)
    assert_allclose(y - model.predict(X), table[:, 3] - expected.predict(table[:, :3]), atol=2e-3)
