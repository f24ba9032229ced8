"""Least squares and ridge regression, against exact arithmetic and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import linear_model as theirs

from mlbook.linear_model import LinearRegression, Ridge
from tests.linear_model.exact import error, exact_fit

EPSILON, VANISHING = np.finfo(float).eps, 1e-90


def by_qr(X, y):
    Q, R = np.linalg.qr(X - X.mean(axis=0))
    return scipy.linalg.solve_triangular(R, Q.T @ (y - y.mean()))


def test_timestamps():
    model = LinearRegression().fit(1.7e9 + np.array([[0], [60], [120], [180]]), [5, 35, 65, 95])
    assert model.coef_[0] == pytest.approx(0.5, rel=1e-15)
    assert model.predict([[1.7e9 + 30]])[0] == pytest.approx(20, abs=1e-6)


def test_columns_of_unlike_scale():
    model = LinearRegression().fit([[0, 0], [1e8, 0], [0, 1], [1e8, 1]], [0, 1, 1, 2])
    assert_allclose(model.coef_, [1e-8, 1], rtol=1e-15)


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 1000), (-9, -3)])
def test_polynomials_are_as_accurate_as_by_qr(low, high, noise):
    rng, x = np.random.default_rng(0), np.linspace(low, high, 60)
    ours, reference = [], []
    for degree in range(1, 11):
        X = x[:, None] ** np.arange(1, degree + 1)
        y = X @ (1 / X.std(axis=0)) + noise * rng.normal(size=60)
        model, exact = LinearRegression().fit(X, y), exact_fit(X, y)[0]
        assert model.rank_ == degree
        ours.append(error(model.coef_, exact, X))
        reference.append(error(by_qr(X, y), exact, X))
        Z, z = (X - X.mean(axis=0)) / X.std(axis=0), exact * X.std(axis=0)
        miss = np.linalg.norm(y - y.mean() - Z @ z) / np.linalg.norm(Z, 2) / np.linalg.norm(z)
        kappa = np.linalg.cond(Z)
        assert ours[-1] <= 10 * EPSILON * (kappa + kappa**2 * miss)  # Wedin's bound for QR
    # One problem's rounding errors are luck, so compare their typical sizes.
    assert np.log10((np.array(ours) + EPSILON) / (np.array(reference) + EPSILON)).mean() < 0.3


@pytest.mark.parametrize("shape", [(150, 5), (5, 12)])
@pytest.mark.parametrize("digits", range(12))
def test_no_route_loses_more_than_the_condition_number(shape, digits):
    rng, rank = np.random.default_rng(digits), min(shape)
    U, _, Vt = np.linalg.svd(rng.normal(size=shape), full_matrices=False)
    X = U * np.geomspace(1, 10.0**-digits, rank) @ Vt
    y = X @ rng.normal(size=shape[1])
    model = LinearRegression(fit_intercept=False).fit(X, y)
    exact = exact_fit(X, y, VANISHING, fit_intercept=False)[0]
    assert error(model.coef_, exact, X) < 10 * EPSILON * 10**digits
    if digits != 4:
        assert model.solver_ == ("normal equations" if digits < 4 else "QR")


def awkward_tables():
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(-50, 50, size=(3, 24)).astype(float)
    wide = rng.normal(size=(6, 10))
    return {
        "timestamps and tiny units": ([1.7e9 + a, 1e-12 * b, 1e15 * c], 3),
        "a copy": ([a, b, a], 2),
        "a total": ([a, b, a + b, c], 3),
        "a copy in other units": ([a * 2.0**40, b * 2.0**-40, a, c], 3),
        "start, end and duration": ([1.7e9 + 1e5 * a, 1.7e9 + 1e5 * a + b, b], 2),
        "one-hot": ([*np.eye(3)[np.arange(24) % 3].T, 2.0**-60 * a, 2.0**60 * b], 4),
        "constant": ([a, np.full(24, 0.1), b, np.zeros(24)], 2),
        "wide": (wide.T, 5),
        "wide, unlike scales": ((wide * np.geomspace(1e-9, 1e9, 10)).T, 5),
        "wide, timestamps": ((1.7e9 + 100 * wide).T, 5),
        "wide, a repeated row": (wide[[0, 1, 2, 3, 4, 0]].T, 4),
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("alpha", [0, 1e-6, 1, 1e6])
@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables_get_the_exact_shortest_fit(name, alpha, weighted):
    columns, rank = awkward_tables()[name]
    X, rng = np.column_stack(columns), np.random.default_rng(1)
    y, v = rng.normal(size=len(X)), rng.uniform(0.1, 9, len(X)) if weighted else None
    model = (Ridge(alpha) if alpha else LinearRegression()).fit(X, y, v)
    w, b = exact_fit(X, y, alpha or VANISHING, v)
    assert error(model.coef_, w, X) < 1e-7
    assert_allclose(model.predict(X), X @ w + b, atol=1e-6)
    assert alpha or model.rank_ == rank


def test_columns_that_differ_only_by_rounding_get_no_wild_slopes():
    rng = np.random.default_rng(0)
    seconds, y = 1.7e9 + rng.uniform(0, 1e3, 200), rng.normal(size=200)
    X = np.column_stack([seconds, seconds / 86400, np.where(y > 0, 0.3, 0.1 + 0.2)])
    model, alone = LinearRegression().fit(X, y), LinearRegression().fit(X[:, :1], y)
    assert model.rank_ == 1
    assert error(model.coef_, alone.coef_ * [1, 1 / 86400, 0], X) < 1e-8
    assert model.coef_[2] == 0


def test_many_one_hot_rows_keep_their_rank():
    rng = np.random.default_rng(0)
    codes = np.sort(rng.integers(5, size=300_000))
    y = codes + rng.normal(size=len(codes))
    model = LinearRegression().fit(np.eye(5)[codes], y)
    means = np.bincount(codes, y) / np.bincount(codes)
    assert model.rank_ == 4
    assert_allclose(model.coef_, means - means.mean(), atol=1e-10)


@pytest.mark.parametrize("X", [[[3.0, 4.0]], [[1.0, 2.0]] * 5, [[0.0, 0.0]] * 2])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge()])
def test_with_nothing_to_go_on_the_mean_is_predicted(model, X):
    y = np.arange(len(X)) + 1.0
    assert_allclose(model.fit(X, y).predict([[7, 7]]), y.mean())


@pytest.mark.parametrize("shape", [(60, 7), (20, 45), (8, 8), (1200, 410), (40_000, 9)])
@pytest.mark.parametrize("targets", [(), (1,), (3,)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_scikit_learn_agrees(shape, targets, fit_intercept):
    rng = np.random.default_rng(0)
    X, y = 1 + rng.normal(size=shape), 2 + rng.normal(size=(shape[0], *targets))
    v = rng.integers(4, size=len(X))
    for a, b in [
        (Ridge(np.arange(np.prod(targets)) + 0.5), theirs.Ridge(np.arange(np.prod(targets)) + 0.5)),
        (LinearRegression(), theirs.LinearRegression()),
    ]:
        for model in (a, b):
            model.set_params(fit_intercept=fit_intercept).fit(X, y, v)
        assert_allclose(a.coef_, b.coef_, atol=1e-9, strict=True)
        assert_allclose(a.intercept_, b.intercept_, atol=1e-9, strict=True)
        assert_allclose(a.predict(X[:9]), b.predict(X[:9]), atol=1e-9, strict=True)
    assert a.rank_ == b.rank_
    assert_allclose(a.singular_, b.singular_, atol=1e-9)


def test_singular_values_on_the_qr_route():
    for columns, _ in awkward_tables().values():
        X = np.column_stack(columns)
        expected = scipy.linalg.svdvals(X - X[0] - (X - X[0]).mean(axis=0))
        found = LinearRegression().fit(X, np.arange(len(X))).singular_
        assert_allclose(found, expected, atol=1e-12 * expected[0])


@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(1, 6), st.sampled_from([0, 0.5]))
def test_small_tables_of_few_values_equal_exact_arithmetic(seed, N, d, alpha):
    rng = np.random.default_rng(seed)
    X, y, v = rng.integers(2, size=(N, d)), rng.normal(size=N), rng.integers(3, size=N)
    v[0] = 1
    w, b = exact_fit(X, y, alpha or VANISHING, v)
    model = Ridge(alpha).fit(X, y, v)
    assert_allclose([*model.coef_, model.intercept_], [*w, b], atol=1e-11)


@pytest.mark.parametrize("name", ["a copy", "a total", "a copy in other units", "one-hot"])
def test_exact_combinations_need_no_qr(name):
    X, y = np.column_stack(awkward_tables()[name][0]), np.sin(np.arange(48)).reshape(24, 2)
    model = LinearRegression().fit(X, y)
    assert model.solver_ == "normal equations"
    for w, target in zip(model.coef_, y.T, strict=True):
        assert error(w, exact_fit(X, target, VANISHING)[0], X) < 1e-13


@pytest.mark.parametrize("size", [1e-4, 1e-6, 1e-8, 1e-10])
def test_a_near_copy_beside_one_hot_columns_is_not_taken_for_a_copy(size):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 30))
    X = np.column_stack([np.eye(3)[np.arange(30) % 3], a, a + size * b])
    model = LinearRegression().fit(X, b)
    assert model.rank_ == 4
    assert_allclose(model.predict(X), b, atol=1e-14 / size)


@pytest.mark.parametrize("gap", [1e-4, 1e-6, 1e-8, 1e-10])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_near_combination_beside_exact_ones_loses_only_the_digits_of_its_gap(gap, fit_intercept):
    rng = np.random.default_rng(0)
    shops, products = (np.eye(n)[rng.integers(n, size=400)] for n in (5, 30))
    price, (age, y) = products @ rng.normal(size=30), rng.normal(size=(2, 400))
    X, plain = (np.c_[first, shops, products] for first in (price + gap * age, age))
    model = LinearRegression(fit_intercept=fit_intercept).fit(X, y)
    assert_allclose(model.predict(X), plain @ np.linalg.lstsq(plain, y)[0], atol=1e-14 / gap)


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.astype(np.float32),
        lambda X: pd.DataFrame(X).astype({2: np.float32}),
        lambda X: scipy.sparse.csr_array(X.astype(np.float32)),
    ],
    ids=["array", "one column of a frame", "sparse"],
)
@pytest.mark.parametrize("offset", [0, 1000])
def test_a_total_in_32_bits_is_still_the_sum_of_its_parts(form, offset):
    rng = np.random.default_rng(0)
    a, b = offset + rng.uniform(1, 100, (2, 100)).round(2)
    X, y = np.c_[a, b, a + b], a + 2 * b + 10 * rng.normal(size=100)
    model = LinearRegression().fit(form(X), y)
    assert model.rank_ == 2
    assert_allclose(model.coef_, np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ y, atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("N", [2000, 200_000])
def test_a_total_in_32_bits_is_seen_in_columns_that_are_empty_until_their_last_rows(form, N):
    rng = np.random.default_rng(1)
    parts = np.zeros((N, 2), np.float32)
    parts[-20:] = 100 * rng.random((20, 2))
    y = parts @ [1, 2] + rng.normal(size=N)
    model = LinearRegression().fit(form(np.c_[parts, parts.sum(axis=1)]), y)
    assert_allclose(model.coef_, [0, 1, 1], atol=0.02)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(1e-3)], ids=str)
@pytest.mark.parametrize(
    "case", ["years squared", "identifiers", "dates", "start and end", "cubic"]
)
def test_a_real_difference_in_32_bits_is_not_taken_for_rounding(model, case):
    rng = np.random.default_rng(0)
    k, start, t = (
        rng.integers(6, size=400),
        rng.integers(10**6, 16 * 10**6, 400),
        np.arange(400) % 35,
    )
    X, y = {
        "years squared": (np.c_[2022 + k, (2022 + k) ** 2], (k - 2) ** 2),
        "identifiers": (np.c_[12_000_000 + k], k),
        "dates": (np.c_[20240101 + k], k),
        "start and end": (np.c_[start, start + k], k),
        "cubic": ((1990.0 + t[:, None]) ** [1, 2, 3], (t - 17) ** 3),
    }[case]
    single = X.astype(np.float32)
    double = single.astype(float)
    assert_allclose(model.fit(single, y).predict(single), model.fit(double, y).predict(double))
