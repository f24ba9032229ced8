"""The contests and workloads of `mlbook.cluster`."""

from typing import Any

import numpy as np
from sklearn import cluster as theirs

from benchmarks.data import Data, bundled, gaussian, photo
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from mlbook import cluster as ours


def same_clusters(a: Any, b: Any) -> bool:
    """The two sides round differently, and stop by slightly different rules."""
    return bool(abs(a.inertia_ / b.inertia_ - 1) < 0.005 and np.mean(a.labels_ == b.labels_) > 0.8)


def fit(data: Data, k: int = 8, model: str = "KMeans", **options: Any) -> Contest:
    """Seeding included. One seed gives both sides the same starting centres."""
    a, b = (getattr(side, model)(k, random_state=0, **options) for side in (ours, theirs))
    return Contest(lambda: a.fit(data.X), lambda: b.fit(data.X), same_clusters)


def predict(data: Data, k: int = 8, method: str = "predict") -> Contest:
    a, b = (side.KMeans(k, init=data.X[:k]).fit(data.X) for side in (ours, theirs))
    return Contest(
        lambda: getattr(a, method)(data.queries),
        lambda: getattr(b, method)(data.queries),
        lambda a, b: np.allclose(a, b, rtol=1e-9, atol=0),
    )


WORKLOADS = [
    W("k-means fit", fit, gaussian(500_000, 2, classes=10), k=10),
    W("k-means fit", fit, gaussian(100_000, 20, classes=10), k=10),
    W("k-means fit", fit, gaussian(30_000, 50, classes=30), k=100),
    W("k-means fit", fit, gaussian(20_000, 500, classes=10), k=20),
    # In 32 bits scikit-learn's k-means++ rounds its odds, and so draws other rows.
    W(
        "k-means fit",
        fit,
        gaussian(100_000, 20, classes=10, form="float32"),
        k=10,
        init="random",
        n_init=1,
    ),
    W("k-means fit", fit, photo(), k=32),
    W("k-means fit", fit, bundled("digits"), k=10, small=True),
    W("k-means fit", fit, bundled("iris"), k=3, small=True),
    # Only with no tolerance do the two stop each split at the same place.
    W("k-means fit", fit, gaussian(100_000, 20, classes=10), k=10, model="BisectingKMeans", tol=0),
    W("k-means fit", fit, gaussian(20_000, 8, classes=5), k=200, model="BisectingKMeans", tol=0),
    W("k-means predict", predict, gaussian(5000, 3, 10**6, classes=10), k=32),
    W("k-means predict", predict, gaussian(5000, 100, 10**5, classes=10), k=50),
    W("k-means predict", predict, gaussian(5000, 100, 10**5, classes=10), k=50, method="transform"),
    W("k-means predict", predict, gaussian(5000, 768, 30_000, classes=10, form="float32"), k=8),
    W("k-means predict", predict, gaussian(500, 20, 1), k=8, small=True),
]

FIRST_CALLS = [("cluster", "KMeans", (150, 4), ""), ("cluster", "KMeans", (1000, 100), "wide")]
