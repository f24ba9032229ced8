"""Seeded inputs for the workloads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split


class Data(NamedTuple):
    X: Any
    y: Any
    queries: Any


def synthetic(
    n: int,
    d: int,
    n_queries: int,
    n_classes: int = 2,
    transform: Callable[[Any], Any] = lambda X: X,
) -> Data:
    """Overlapping Gaussian classes, after an optional change to the features."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n + n_queries)
    X = transform(rng.normal(size=(n + n_queries, d)) + rng.normal(size=(n_classes, d))[y] / 2)
    return Data(X[:n], y[:n], X[n:])


def bundled(name: str) -> Data:
    """One of scikit-learn's real data sets, with a third of its rows as queries."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X, queries, y, _ = train_test_split(X, y, test_size=1 / 3, random_state=0)
    return Data(X, y, queries)


def photo() -> Data:
    """The colours of a photograph's pixels: clustered, with many repeats. Is a pixel high up?"""
    pixels = datasets.load_sample_image("china.jpg").reshape(-1, 3).astype(np.float64)
    y = np.arange(len(pixels)) < len(pixels) / 2
    X, queries, y, _ = train_test_split(pixels, y, test_size=50_000, random_state=0)
    return Data(X, y, queries)


def far_clusters(X: Any) -> Any:
    """Move every other row far away, where float32 cannot tell neighbours apart."""
    return X + 1e5 / np.sqrt(X.shape[1]) * (np.arange(len(X)) % 2)[:, None]


def unlike_scales(X: Any) -> Any:
    """Give the columns scales from 1 to 1000."""
    return X * np.geomspace(1, 1000, X.shape[1])
