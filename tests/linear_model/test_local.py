"""Locally weighted regression, against one weighted fit for each query."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model as theirs

from mlbook.linear_model import LocallyWeightedRegression


def one_fit(X, y, v, query, h, alpha):
    scales = np.sqrt(np.cov(X.T, aweights=v, bias=True).diagonal())
    Z = (X - query) / scales
    squares = np.sum(Z**2, axis=1)
    h2 = max(h**2, squares[v > 0].min())
    weights = v * np.exp(-squares / (2 * h2))
    line = theirs.LinearRegression().fit(Z, y, v)
    local = theirs.Ridge(alpha * h2 * weights.sum()).fit(Z, y - line.predict(Z), weights)
    return line.intercept_ + local.intercept_, *(line.coef_ + local.coef_) / scales


@pytest.mark.parametrize(("h", "alpha"), [(0.01, 0.01), (0.3, 0.01), (0.6, 0), (5, 1)])
def test_each_query_gets_its_own_weighted_fit(h, alpha):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(700, 3)) * [1, 9, 0.1], rng.normal(size=(12, 3)) * [2, 9, 0.1]
    y, v = np.sin(X[:, 0]) + X[:, 1] * X[:, 2], rng.integers(3, size=700)
    model = LocallyWeightedRegression(h, alpha=alpha).fit(X, y, v)
    expected = [one_fit(X, y, v, query, h, alpha) for query in queries]
    assert_allclose(np.column_stack(model.local_lines(queries)), expected, atol=1e-8)


@pytest.mark.parametrize("h", [None, 1e-20, 0.1, 1e20])
def test_a_plane_is_reproduced_everywhere(h):
    X = np.random.default_rng(0).normal(size=(30, 2))
    queries = np.array([[0, 0], [5, -9], [1e6, 0], X[0]])
    model = LocallyWeightedRegression(h).fit(X, X @ [2, -3] + 1)
    assert_allclose(model.predict(queries), queries @ [2, -3] + 1)


@pytest.mark.parametrize("waves", [0, 1, 12])
def test_the_chosen_bandwidth_is_nearly_the_best(waves):
    rng = np.random.default_rng(0)
    x, queries = rng.random((1500, 1)), np.linspace(0, 1, 200)[:, None]
    y = np.sin(2 * np.pi * waves * x[:, 0]) + 0.3 * rng.normal(size=1500)

    def risk(h):
        found = LocallyWeightedRegression(h).fit(x, y).predict(queries)
        return 0.09 + np.mean((found - np.sin(2 * np.pi * waves * queries[:, 0])) ** 2)

    assert risk(None) < 1.03 * min(map(risk, np.geomspace(0.005, 10, 12)))


def test_copies_of_rows_do_not_fool_the_choice():
    rng = np.random.default_rng(0)
    x, y = rng.random((80, 1)), rng.normal(size=80)
    once = LocallyWeightedRegression().fit(x, y).bandwidth_
    assert LocallyWeightedRegression().fit(x.repeat(3, 0), y.repeat(3)).bandwidth_ == once


@pytest.mark.parametrize("h", [None, 0.001, 0.05])
def test_close_pairs_and_collinear_columns_give_no_wild_predictions(h):
    rng = np.random.default_rng(0)
    x, y = np.repeat(np.arange(10.0), 2) + rng.normal(size=20) * 1e-3, rng.normal(size=20)
    grid = np.linspace(-3, 12, 3000)
    X, queries = (np.column_stack([t, 2 * t, 0 * t]) for t in (x, grid))
    assert abs(LocallyWeightedRegression(h).fit(X, y).predict(queries)).max() < 3 * abs(y).max()


def test_one_row():
    assert LocallyWeightedRegression().fit([[1, 2]], [5]).predict([[0, 0]]).tolist() == [5]
