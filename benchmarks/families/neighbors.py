"""The contests and workloads of `mlbook.neighbors`."""

from typing import Any

import numpy as np
import scipy.spatial
from sklearn import neighbors as theirs

from benchmarks.data import Data, bundled, gaussian, photo
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from mlbook import neighbors as ours


def same_distances(a: Any, b: Any) -> bool:
    """Rows may differ where distances tie, and the peer's dot products lose some digits."""
    return np.allclose(a[0], np.reshape(b[0], a[0].shape), rtol=1e-5, atol=1e-6)


def build(data: Data, peer: Any = theirs.KDTree) -> Contest:
    sample = data.X[:200] + 0.01
    return Contest(
        lambda: ours.KDTree(data.X),
        lambda: peer(data.X),
        lambda a, b: same_distances(a.query(sample, 5), b.query(sample, 5)),
    )


def build_scipy(data: Data) -> Contest:
    return build(data, scipy.spatial.KDTree)._replace(peer_name="SciPy")


def query(data: Data, **options: Any) -> Contest:
    """Through `kneighbors`, because scikit-learn's bare tree cannot use more than one core."""
    a, b = (
        side.KNeighborsClassifier(algorithm="kd_tree", n_jobs=-1, **options).fit(data.X, data.y)
        for side in (ours, theirs)
    )
    return Contest(
        lambda: a.kneighbors(data.queries), lambda: b.kneighbors(data.queries), same_distances
    )


def query_bare(data: Data) -> Contest:
    a, b = ours.KDTree(data.X), theirs.KDTree(data.X)
    return Contest(
        lambda: a.query(data.queries, 5), lambda: b.query(data.queries, 5), same_distances
    )


def query_scipy(data: Data) -> Contest:
    a, b = ours.KDTree(data.X), scipy.spatial.KDTree(data.X)
    return Contest(
        lambda: a.query(data.queries, 5),
        lambda: b.query(data.queries, 5, workers=-1),
        same_distances,
        "SciPy",
    )


def brute(data: Data, **options: Any) -> Contest:
    """Fitting is timed too, because ours copies the data then."""

    def run(side: Any) -> Any:
        model = side.KNeighborsClassifier(algorithm="brute", **options)
        return model.fit(data.X, data.y).kneighbors(data.queries)

    return Contest(lambda: run(ours), lambda: run(theirs), same_distances)


def same_predictions(a: Any, b: Any) -> bool:
    """All but the few that a tie between distances can change."""
    return bool(np.isclose(a, b).mean() >= 0.995)


def fit_predict(
    data: Data, model: str = "Classifier", peer_algorithm: str = "auto", **options: Any
) -> Contest:
    """Ours chooses its own search. The peer is told, where its own choice is the slower one."""

    def run(side: Any, algorithm: str) -> Any:
        estimator = getattr(side, f"KNeighbors{model}")(algorithm=algorithm, **options)
        return estimator.fit(data.X, data.y).predict(data.queries)

    return Contest(lambda: run(ours, "auto"), lambda: run(theirs, peer_algorithm), same_predictions)


def predict(data: Data) -> Contest:
    a, b = (side.KNeighborsClassifier().fit(data.X, data.y) for side in (ours, theirs))
    return Contest(
        lambda: a.predict(data.queries), lambda: b.predict(data.queries), same_predictions
    )


WORKLOADS = [
    W("kd-tree build", build, gaussian(20_000, 2)),
    W("kd-tree build", build, gaussian(1_000_000, 3)),
    W("kd-tree build", build, gaussian(100_000, 10)),
    W("kd-tree build", build, photo()),
    W("kd-tree build", build_scipy, gaussian(1_000_000, 3)),
    W("kd-tree query", query, gaussian(20_000, 2, 20_000)),
    W("kd-tree query", query, gaussian(100_000, 3, 50_000)),
    W("kd-tree query", query, gaussian(1_000_000, 3, 100_000)),
    W("kd-tree query", query, gaussian(100_000, 8, 5_000)),
    W("kd-tree query", query, gaussian(100_000, 4, 10_000), n_neighbors=50),
    W("kd-tree query", query, gaussian(100_000, 5, 10_000), p=1),
    W("kd-tree query", query, gaussian(100_000, 5, 5_000), p=3),
    W("kd-tree query", query, gaussian(100_000, 10, 20_000, form="unlike scales")),
    W("kd-tree query", query, gaussian(100_000, 4, 10_000, form="few values")),
    W("kd-tree query", query, photo()),
    W("kd-tree query", query_scipy, gaussian(1_000_000, 3, 100_000)),
    W("kd-tree query", query_scipy, gaussian(100_000, 8, 5_000)),
    W("`KDTree.query`, peer on one core", query_bare, gaussian(100_000, 3, 50_000)),
    W("brute force", brute, bundled("digits")),
    W("brute force", brute, gaussian(20_000, 30, 5_000)),
    W("brute force", brute, gaussian(100_000, 20, 20_000)),
    W("brute force", brute, gaussian(200_000, 100, 2_000, classes=10)),
    W("brute force", brute, gaussian(20_000, 784, 2_000, classes=10)),
    W("brute force", brute, gaussian(20_000, 30, 5_000), n_neighbors=50),
    W("brute force", brute, gaussian(20_000, 30, 1_000), p=1),
    W("brute force", brute, gaussian(50_000, 128, 2_000, form="float32")),
    W("brute force", brute, gaussian(20_000, 30, 5_000, form="far clusters")),
    W("brute force", brute, gaussian(50_000, 20, 2_000, form="mostly zeros")),
    W("kNN fit, predict", fit_predict, gaussian(100_000, 3, 50_000, classes=10), n_jobs=-1),
    W("kNN fit, predict", fit_predict, gaussian(20_000, 12, 5_000), peer_algorithm="brute"),
    W("kNN fit, predict", fit_predict, gaussian(50_000, 5, 9000), model="Regressor", n_jobs=-1),
    W("kNN fit, predict", fit_predict, gaussian(100, 20_000, 300), peer_algorithm="brute"),
    W("kNN fit, predict", fit_predict, gaussian(30_000, 4, 1500), n_neighbors=701, n_jobs=-1),
    W("kNN fit, predict", fit_predict, bundled("iris"), small=True),
    W("kNN fit, predict", fit_predict, bundled("breast_cancer"), small=True),
    W("kNN, one row", predict, gaussian(100_000, 3, 1), small=True),
    W("kNN, one row", predict, gaussian(100_000, 30, 1), small=True),
    W("kNN, one row", predict, gaussian(20_000, 784, 1), small=True),
]

FIRST_CALLS = [
    ("neighbors", "KNeighborsClassifier", (150, 4), "kd-tree"),
    ("neighbors", "KNeighborsClassifier", (150, 30), "brute force"),
    ("neighbors", "KNeighborsClassifier", (2000, 12), "tries the tree, then brute force"),
]
