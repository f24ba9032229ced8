"""The table of workloads. To measure something new, add a row."""

from benchmarks import neighbors as knn
from benchmarks.data import bundled, gaussian, photo
from benchmarks.measure import Workload as W

WORKLOADS = [
    W("kd-tree build", knn.build, gaussian(20_000, 2)),
    W("kd-tree build", knn.build, gaussian(1_000_000, 3)),
    W("kd-tree build", knn.build, gaussian(100_000, 10)),
    W("kd-tree build", knn.build, photo()),
    W("kd-tree build", knn.build_scipy, gaussian(1_000_000, 3)),
    W("kd-tree query", knn.query, gaussian(20_000, 2, 20_000)),
    W("kd-tree query", knn.query, gaussian(100_000, 3, 50_000)),
    W("kd-tree query", knn.query, gaussian(1_000_000, 3, 100_000)),
    W("kd-tree query", knn.query, gaussian(100_000, 8, 5_000)),
    W("kd-tree query", knn.query, gaussian(100_000, 4, 10_000), n_neighbors=50),
    W("kd-tree query", knn.query, gaussian(100_000, 5, 10_000), p=1),
    W("kd-tree query", knn.query, gaussian(100_000, 5, 5_000), p=3),
    W("kd-tree query", knn.query, gaussian(100_000, 10, 20_000, form="unlike scales")),
    W("kd-tree query", knn.query, gaussian(100_000, 4, 10_000, form="few values")),
    W("kd-tree query", knn.query, photo()),
    W("kd-tree query", knn.query_scipy, gaussian(1_000_000, 3, 100_000)),
    W("kd-tree query", knn.query_scipy, gaussian(100_000, 8, 5_000)),
    W("`KDTree.query`, peer on one core", knn.query_bare, gaussian(100_000, 3, 50_000)),
    W("brute force", knn.brute, bundled("digits")),
    W("brute force", knn.brute, gaussian(20_000, 30, 5_000)),
    W("brute force", knn.brute, gaussian(100_000, 20, 100_000)),
    W("brute force", knn.brute, gaussian(200_000, 100, 2_000, classes=10)),
    W("brute force", knn.brute, gaussian(20_000, 784, 2_000, classes=10)),
    W("brute force", knn.brute, gaussian(20_000, 30, 5_000), n_neighbors=50),
    W("brute force", knn.brute, gaussian(20_000, 30, 1_000), p=1),
    W("brute force", knn.brute, gaussian(50_000, 128, 2_000, form="float32")),
    W("brute force", knn.brute, gaussian(20_000, 30, 5_000, form="far clusters")),
    W("brute force", knn.brute, gaussian(50_000, 20, 2_000, form="mostly zeros")),
    W("kNN fit, predict", knn.fit_predict, gaussian(100_000, 3, 50_000, classes=10), n_jobs=-1),
    W("kNN fit, predict", knn.fit_predict, gaussian(20_000, 12, 5_000), peer_algorithm="brute"),
    W("kNN fit, predict", knn.fit_predict, gaussian(50_000, 5, 9000), model="Regressor", n_jobs=-1),
    W("kNN fit, predict", knn.fit_predict, bundled("iris"), small=True),
    W("kNN fit, predict", knn.fit_predict, bundled("breast_cancer"), small=True),
    W("kNN, one row", knn.predict, gaussian(100_000, 3, 1), small=True),
    W("kNN, one row", knn.predict, gaussian(100_000, 30, 1), small=True),
    W("kNN, one row", knn.predict, gaussian(20_000, 784, 1), small=True),
]

_KNN = "import numpy as np; from mlbook.neighbors import KNeighborsClassifier as Model"
_FIT = "X = np.random.default_rng(0).normal(size=({}, {})); Model().fit(X, X[:, 0] > 0).predict(X)"

# A name, the imports, and a statement whose first run compiles.
FIRST_CALLS = [
    ("kNN by kd-tree", _KNN, _FIT.format(150, 4)),
    ("kNN by brute force", _KNN, _FIT.format(150, 30)),
    ("kNN that tries the tree, then takes brute force", _KNN, _FIT.format(2000, 12)),
]
