"""The contests and workloads of `LogisticRegression`.

Ours runs under its defaults. Each row names the scikit-learn solver that was fastest to come
within `GAP` of the optimum, and the loosest power of ten for `tol` that got it there.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model as theirs
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.data import Data, Input, bundled, documents, gaussian, reviews, table
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from mlbook import linear_model as ours

GAP = 1e-6


def objective(model: Any, data: Data) -> float:
    """The summed log loss plus ‖w‖² / 2."""
    own = np.searchsorted(model.classes_, data.y)
    probabilities = model.predict_proba(data.X)[np.arange(len(own)), own]
    return float(-np.log(probabilities).sum() + (model.coef_**2).sum() / 2)


def fit(data: Data, peer_solver: str = "newton-cholesky", peer_tol: float = 1e-6) -> Contest:
    peer = theirs.LogisticRegression(solver=peer_solver, tol=peer_tol, max_iter=10_000)
    return Contest(
        lambda: ours.LogisticRegression().fit(data.X, data.y),
        lambda: peer.fit(data.X, data.y),
        lambda a, b: abs(objective(a, data) / objective(b, data) - 1) < GAP,
    )


def predict(data: Data) -> Contest:
    """Through `predict_proba`."""
    a = ours.LogisticRegression(tol=1e-8).fit(data.X, data.y)
    b = theirs.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(data.X, data.y)
    return Contest(
        lambda: a.predict_proba(data.queries),
        lambda: b.predict_proba(data.queries),
        lambda a, b: np.allclose(a, b, rtol=0, atol=1e-6),
    )


def correlated(n: int, d: int, classes: int) -> Input:
    """A third of the columns carry the classes, and another third are mixtures of those."""

    def load() -> Data:
        X, y = make_classification(
            n, d, n_informative=d // 3, n_redundant=d // 3, n_classes=classes, random_state=1
        )
        return Data(X, y, X[:0])

    return Input(f"{n:,} × {d}, correlated, {classes} classes", load)


def embeddings(n: int, d: int, classes: int) -> Input:
    """As a network's hidden layer gives them: a few directions hold most of the variance."""

    def load() -> Data:
        rng, sizes = np.random.default_rng(0), np.arange(1, d + 1) ** -0.6
        y, rank = rng.integers(classes, size=n), min(n, d)
        X = (rng.normal(size=(n, d)) + rng.normal(size=(classes, d))[y] * sizes**0.5 / 2) * sizes
        X = X[:, :rank] @ rng.normal(size=(rank, d))
        return Data(X / X.std() / 2, y, X[:0])

    return Input(f"{n:,} × {d:,} embeddings, {classes} classes", load)


def raw_loans() -> Input:
    """The complete rows of the credit table as a DataFrame, with its text one-hot encoded."""

    def load() -> Data:
        data = table("credit").load()
        complete = data.X.notna().all(axis=1)
        X = pd.get_dummies(data.X[complete], dtype=float)
        return Data(X, data.y[complete], X[:0])

    return Input("credit, unscaled", load)


def weighted_reviews() -> Input:
    def load() -> Data:
        data = reviews().load()
        return data._replace(X=TfidfTransformer().fit_transform(data.X))

    return Input("4,000 food reviews, tf-idf", load)


def row(data: Input, solver: str, tol: float, small: bool = False) -> W:
    return W("logistic regression fit", fit, data, small, peer_solver=solver, peer_tol=tol)


WORKLOADS = [
    row(gaussian(500_000, 20), "lbfgs", 1e-5),
    row(gaussian(100_000, 50, form="unlike scales"), "newton-cholesky", 1e-3),
    row(gaussian(30_000, 40, classes=10), "lbfgs", 1e-6),
    row(correlated(30_000, 200, 2), "newton-cholesky", 1e-3),
    row(correlated(20_000, 90, 5), "newton-cholesky", 1e-3),
    row(gaussian(3000, 1000), "lbfgs", 1e-7),
    row(gaussian(1500, 2000), "lbfgs", 3e-8),
    row(embeddings(4000, 384, 6), "newton-cg", 1e-6),
    row(embeddings(200, 8000, 3), "newton-cg", 1e-6),
    row(documents(15_000, 20_000, 2), "newton-cg", 1e-5),
    row(reviews(), "newton-cg", 1e-5),
    row(weighted_reviews(), "newton-cg", 1e-4),
    row(bundled("digits"), "newton-cholesky", 1e-5),
    row(raw_loans(), "newton-cholesky", 1e-3),
    row(bundled("iris"), "newton-cholesky", 1e-3, small=True),
    W("logistic regression predict", predict, gaussian(2000, 20, 500_000)),
    W("logistic regression predict", predict, gaussian(2000, 20, 200_000, classes=10)),
    W("logistic regression predict", predict, gaussian(500, 20, 1), small=True),
]

FIRST_CALLS = [("linear_model", "LogisticRegression", (150, 4), "")]
