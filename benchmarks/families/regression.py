"""The contests and workloads of the linear regressions and the model tree."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import linear_model as theirs
from sklearn.datasets import make_friedman1
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import OneHotEncoder

from benchmarks.data import Data, Input, bundled, documents, reviews
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from mlbook import linear_model as ours
from mlbook.datasets import load as load_book_data
from mlbook.tree import ModelTreeRegressor


def linear(n: int, d: int, queries: int = 100, collinear: bool = False) -> Input:
    """Columns with a correlation of 0.2, of which 20 matter. The last may be the sum of two."""

    def load() -> Data:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n + queries, d)) + rng.normal(size=(n + queries, 1)) / 2
        if collinear:
            X[:, -1] = X[:, 0] + X[:, 1]
        y = X[:, :20] @ rng.normal(size=min(d, 20)) + rng.normal(size=len(X))
        return Data(X[:n], y[:n], X[n:], y[n:])

    notes = [f"{n:,} × {d:,}", collinear and "collinear", queries > 100 and f"{queries:,} queries"]
    return Input(", ".join(note for note in notes if note), load)


def many_targets(n: int, d: int, n_targets: int) -> Input:
    def load() -> Data:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n, d))
        Y = X @ rng.normal(size=(d, n_targets)) + rng.normal(size=(n, n_targets))
        return Data(X, Y, X[:100])

    return Input(f"{n:,} × {d:,}, {n_targets:,} targets", load)


def curved(n: int, d: int) -> Input:
    """Friedman's first function, which bends in three of its columns."""

    def load() -> Data:
        X, y = make_friedman1(n + 100, d, noise=1, random_state=0)
        return Data(X[:n], y[:n], X[n:], y[n:])

    return Input(f"{n:,} × {d:,}, curved", load)


def wages() -> Input:
    """A real DataFrame, with a column for every category but the first."""

    def load() -> Data:
        table, wage = load_book_data("wages")
        X, y = pd.get_dummies(table, drop_first=True, dtype=float), np.log(np.asarray(wage))
        return Data(X, y, X[:100], y[:100])

    return Input("wages, 28,155 × 8", load)


def one_hot_wages() -> Input:
    """As a pipeline's `OneHotEncoder` gives it: sparse, with a column for every value."""

    def load() -> Data:
        table, wage = load_book_data("wages")
        X = OneHotEncoder().fit_transform(table)
        return Data(X, np.log(np.asarray(wage)), X[:100])

    return Input("wages, sparse one-hot", load)


def categories(n: int, *sizes: int, n_numeric: int = 0) -> Input:
    """One-hot columns for a few features, such as a shop and a product. Some values are rare."""

    def load() -> Data:
        rng = np.random.default_rng(0)
        X = OneHotEncoder().fit_transform((sizes * rng.random((n, len(sizes))) ** 3).astype(int))
        X = sparse.hstack([X, rng.normal(size=(n, n_numeric))], "csr")
        return Data(X, X @ rng.normal(size=X.shape[1]) + rng.normal(size=n), X[:100])

    numeric = f" and {n_numeric} numeric" if n_numeric else ""
    return Input(f"{n:,} × {sum(sizes):,} sparse one-hot{numeric}", load)


def scored(source: Input, tf_idf: bool = False) -> Input:
    """Documents, with 1 for the first class and 0 for the others."""

    def load() -> Data:
        data = source.load()
        X = TfidfTransformer().fit_transform(data.X) if tf_idf else data.X.astype(float)
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # for the peer
        return Data(X, 1.0 * (np.asarray(data.y) == np.min(data.y)), X[:100])

    return Input(source.label + ", tf-idf" * tf_idf, load)


def _same_predictions(data: Data, atol: float = 1e-6) -> Any:
    return lambda a, b: np.allclose(a.predict(data.queries), b.predict(data.queries), atol=atol)


def least_squares(data: Data, peer_tol: float = 1e-6, atol: float = 1e-6) -> Contest:
    return Contest(
        lambda: ours.LinearRegression().fit(data.X, data.y),
        lambda: theirs.LinearRegression(tol=peer_tol).fit(data.X, data.y),
        _same_predictions(data, atol),
    )


def ridge(data: Data, peer_tol: float = 1e-4, atol: float = 1e-6) -> Contest:
    """The peer iterates only on sparse rows, and `peer_tol` is what it needs there to agree."""
    return Contest(
        lambda: ours.Ridge().fit(data.X, data.y),
        lambda: theirs.Ridge(tol=peer_tol).fit(data.X, data.y),
        _same_predictions(data, atol),
    )


def _as_low(data: Data, alphas: Any, a: Any, b: Any, centre: bool) -> bool:
    """Whether each column of a has an objective as low as b's, within the solvers' tolerance."""

    def objective(W: Any) -> Any:
        residuals = np.asarray(data.y)[:, None] - np.asarray(data.X @ W)
        residuals -= centre * residuals.mean(axis=0)
        return np.mean(residuals**2, axis=0) / 2 + alphas * abs(W).sum(axis=0)

    return bool(np.all(objective(a) <= objective(b) * (1 + 1e-4)))


def lasso(data: Data, alpha: float = 0.05, precompute: bool = False) -> Contest:
    """`precompute` is for the peer, and is set where that is faster."""
    return Contest(
        lambda: ours.Lasso(alpha).fit(data.X, data.y),
        lambda: theirs.Lasso(alpha, precompute=precompute).fit(data.X, data.y),
        lambda a, b: _as_low(data, alpha, a.coef_[:, None], b.coef_[:, None], centre=True),
    )


def path(data: Data, eps: float = 1e-3) -> Contest:
    return Contest(
        lambda: ours.lasso_path(data.X, data.y, eps=eps),
        lambda: theirs.lasso_path(data.X, data.y, eps=eps, alphas=100),
        lambda a, b: np.allclose(a[0], b[0]) and _as_low(data, b[0], a[1], b[1], centre=False),
    )


def predict(data: Data) -> Contest:
    a, b = (side.Ridge().fit(data.X, data.y) for side in (ours, theirs))
    return Contest(lambda: a.predict(data.queries), lambda: b.predict(data.queries), np.allclose)


def local(data: Data, bandwidth: float = 1.0) -> Contest:
    """scikit-learn has no such model, so the peer is the textbook's formula in NumPy."""
    model = ours.LocallyWeightedRegression(bandwidth, alpha=0).fit(data.X, data.y)
    scales = data.X.std(axis=0)

    def one(query: Any) -> float:
        Z = (data.X - query) / scales
        squares, A = np.einsum("ij,ij->i", Z, Z), np.column_stack([np.ones(len(Z)), Z])
        B = A.T * np.exp(-squares / (2 * max(bandwidth**2, squares.min())))
        return float(np.linalg.solve(B @ A, B @ data.y)[0])

    return Contest(
        lambda: model.predict(data.queries),
        lambda: [one(query) for query in data.queries],
        np.allclose,
        "NumPy, a query at a time",
    )


def _textbook_model_tree(A: Any, queries: Any, depth: int, fewest: int) -> Any:
    """Predictions, by running sums of the Gram matrix of A = [1, X, y], solved at every cut."""
    if depth == 0 or len(A) < 2 * fewest:
        line = np.linalg.lstsq(A[:, :-1], A[:, -1])[0]
        return line[0] + queries @ line[1:]
    best = []
    for j in range(1, A.shape[1] - 1):
        rows = A[A[:, j].argsort()]
        sums = np.cumsum(rows[:, :, None] * rows[:, None], axis=0)
        left = sums[fewest - 1 : len(A) - fewest]
        errors = sum(np.linalg.cholesky(G)[:, -1, -1] ** 2 for G in (left, sums[-1] - left))
        n = fewest + np.argmin(errors)
        best.append((np.min(errors), j, rows[n - 1 : n + 1, j].mean()))
    _, j, cut = min(best)
    sides = (A[A[:, j] <= cut], A[A[:, j] > cut])
    found = (_textbook_model_tree(side, queries, depth - 1, fewest) for side in sides)
    return np.where(queries[:, j - 1] <= cut, *found)


def model_tree(data: Data, depth: int = 3, fewest: int = 50) -> Contest:
    """scikit-learn has no such model, so the peer is the same exact search in NumPy."""
    model = ModelTreeRegressor(
        max_depth=depth, min_samples_leaf=fewest, split_penalty=0, shrinkage=0
    )
    A = np.column_stack([np.ones(len(data.y)), data.X, data.y])
    return Contest(
        lambda: model.fit(data.X, data.y).predict(data.queries),
        lambda: _textbook_model_tree(A, data.queries, depth, fewest),
        np.allclose,
        "NumPy, running sums",
    )


TRIAL = linear(600, 6)
DOCUMENTS = documents(50_000, 50_000, 2)
CATEGORIES = categories(100_000, 1_500, 400, 7)

WORKLOADS = [
    W("least squares", least_squares, linear(1_000_000, 8)),
    W("least squares", least_squares, linear(100_000, 100)),
    W("least squares", least_squares, linear(100_000, 50, collinear=True)),
    W("least squares", least_squares, linear(500, 5_000)),
    W("least squares", least_squares, wages()),
    W("least squares", least_squares, bundled("diabetes"), small=True),
    W("least squares", least_squares, one_hot_wages(), atol=1e-3),
    # At the peer's default tolerance, and at the one that it needs to pass the usual check.
    W("least squares", least_squares, CATEGORIES, atol=1e-2),
    W("least squares", least_squares, CATEGORIES, peer_tol=1e-9),
    W("least squares", least_squares, categories(80_000, 4_000, 90, 30, n_numeric=8), atol=1e-2),
    W("ridge", ridge, linear(100_000, 1)),
    W("ridge", ridge, linear(1_000_000, 8)),
    W("ridge", ridge, linear(100_000, 100)),
    W("ridge", ridge, linear(10_000, 1_000)),
    W("ridge", ridge, linear(500, 10_000)),
    W("ridge", ridge, many_targets(1_000, 30, 5_000)),
    W("ridge", ridge, scored(reviews()), peer_tol=1e-5, atol=1e-4),
    W("ridge", ridge, scored(reviews(), tf_idf=True), atol=1e-4),
    W("ridge", ridge, scored(DOCUMENTS, tf_idf=True), atol=1e-4),
    W("lasso", lasso, scored(reviews()), alpha=0.002),
    W("lasso", lasso, scored(DOCUMENTS, tf_idf=True), alpha=2e-5),
    W("lasso", lasso, linear(200_000, 50), precompute=True),
    W("lasso", lasso, linear(10_000, 1_000)),
    W("lasso", lasso, linear(500, 10_000), alpha=0.1),
    W("lasso", lasso, bundled("diabetes"), small=True),
    W("lasso path", path, linear(20_000, 200)),
    W("lasso path", path, linear(300, 3_000), eps=0.01),
    W("linear predict", predict, linear(1_000, 50, 200_000)),
    W("linear predict", predict, linear(1_000, 50, 1), small=True),
    W("locally weighted predict", local, linear(10_000, 4, 500)),
    W("model tree", model_tree, curved(20_000, 6)),
    W("model tree", model_tree, curved(2_000, 20)),
]

FIRST_CALLS = [
    ("linear_model", "LinearRegression", (150, 4), ""),
    ("linear_model", "Lasso", (150, 4), ""),
    ("linear_model", "LocallyWeightedRegression", (150, 4), ""),
    ("tree", "ModelTreeRegressor", (150, 4), ""),
]
