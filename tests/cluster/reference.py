"""k-means from its definition."""

from fractions import Fraction

import numpy as np


def nearest(X, centres):
    squares = np.zeros((len(X), len(centres)))
    for j in range(X.shape[1]):
        squares += (X[:, [j]] - centres[:, j]) ** 2
    return squares.argmin(axis=1)


def exact_mean(X, weights):
    v = [Fraction(weight) for weight in weights]
    return [float(sum(w * Fraction(x) for w, x in zip(v, xs, strict=True)) / sum(v)) for xs in X.T]


def blobs(N, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(N, d)) + 1.5 * rng.normal(size=(6, d))[rng.integers(6, size=N)]


def with_outliers(X):
    X = X.copy()
    X[[40, 41, 77], 0] = 1e12, -3e25, 9.97e36
    return X


FORMS = {
    "plain": lambda X: X,
    "timestamps": lambda X: X + 1.7e9,
    "coarse offset": lambda X: X + 1e15,
    "outliers": with_outliers,
    "far clusters": lambda X: X + 1e7 * (np.arange(len(X)) % 2)[:, None],
    "ties": np.round,
    "tiny": lambda X: X * 1e-90,
    "huge": lambda X: X * 1e90,
}
