"""The table of workloads. To measure something new, add a row."""

from functools import partial as P

from benchmarks import neighbors as knn
from benchmarks.data import bundled, far_clusters, photo, synthetic, unlike_scales
from benchmarks.measure import Workload as W

# fmt: off
WORKLOADS = [
    W("kd-tree build", "20,000 × 2", P(synthetic, 20_000, 2, 200), knn.build),
    W("kd-tree build", "1,000,000 × 3", P(synthetic, 1_000_000, 3, 200), knn.build),
    W("kd-tree build", "100,000 × 10", P(synthetic, 100_000, 10, 200), knn.build),
    W("kd-tree build", "photo, 223,280 × 3", photo, knn.build),
    W("kd-tree build", "1,000,000 × 3", P(synthetic, 1_000_000, 3, 200), P(knn.build, against_scipy=True)),
    W("kd-tree query", "20,000 × 2, 20,000 queries", P(synthetic, 20_000, 2, 20_000), knn.query),
    W("kd-tree query", "100,000 × 3, 50,000 queries", P(synthetic, 100_000, 3, 50_000), knn.query),
    W("kd-tree query", "1,000,000 × 3, 100,000 queries", P(synthetic, 1_000_000, 3, 100_000), knn.query),
    W("kd-tree query", "100,000 × 8, 5,000 queries", P(synthetic, 100_000, 8, 5_000), knn.query),
    W("kd-tree query", "100,000 × 4, 10,000 queries, k = 50", P(synthetic, 100_000, 4, 10_000), P(knn.query, n_neighbors=50)),
    W("kd-tree query", "100,000 × 5, 10,000 queries, p = 1", P(synthetic, 100_000, 5, 10_000), P(knn.query, p=1)),
    W("kd-tree query", "100,000 × 5, 5,000 queries, p = 3", P(synthetic, 100_000, 5, 5_000), P(knn.query, p=3)),
    W("kd-tree query", "100,000 × 10 of unlike scales, 20,000 queries", P(synthetic, 100_000, 10, 20_000, 2, unlike_scales), knn.query),
    W("kd-tree query", "photo, 223,280 × 3, 50,000 queries", photo, knn.query),
    W("kd-tree query", "1,000,000 × 3, 100,000 queries", P(synthetic, 1_000_000, 3, 100_000), knn.query_scipy),
    W("kd-tree query", "100,000 × 8, 5,000 queries", P(synthetic, 100_000, 8, 5_000), knn.query_scipy),
    W("brute force", "digits, 1,198 × 64, 599 queries", P(bundled, "digits"), knn.brute),
    W("brute force", "20,000 × 30, 5,000 queries", P(synthetic, 20_000, 30, 5_000), knn.brute),
    W("brute force", "200,000 × 100, 2,000 queries", P(synthetic, 200_000, 100, 2_000, 10), knn.brute),
    W("brute force", "20,000 × 784, 2,000 queries", P(synthetic, 20_000, 784, 2_000, 10), knn.brute),
    W("brute force", "20,000 × 30, 5,000 queries, k = 50", P(synthetic, 20_000, 30, 5_000), P(knn.brute, n_neighbors=50)),
    W("brute force", "20,000 × 30, 1,000 queries, p = 1", P(synthetic, 20_000, 30, 1_000), P(knn.brute, p=1)),
    W("brute force", "20,000 × 30 in far clusters, 5,000 queries", P(synthetic, 20_000, 30, 5_000, 2, far_clusters), knn.brute),
    W("kNN fit and predict", "100,000 × 3, 50,000 queries, ten classes", P(synthetic, 100_000, 3, 50_000, 10), P(knn.fit_predict, n_jobs=-1)),
    W("kNN fit and predict", "20,000 × 12, 5,000 queries, peer on brute force", P(synthetic, 20_000, 12, 5_000), P(knn.fit_predict, peer_algorithm="brute")),
    W("kNN fit and predict", "50,000 × 5, 20,000 queries, weighted regression", P(synthetic, 50_000, 5, 20_000, 10), P(knn.fit_predict, model="KNeighborsRegressor", weights="distance", n_jobs=-1)),
    W("kNN fit and predict", "iris, 100 × 4, 50 queries", P(bundled, "iris"), knn.fit_predict, small=True),
    W("kNN fit and predict", "breast cancer, 379 × 30, 190 queries", P(bundled, "breast_cancer"), knn.fit_predict, small=True),
    W("kNN predict one row", "100,000 × 3", P(synthetic, 100_000, 3, 1), knn.predict, small=True),
    W("kNN predict one row", "100,000 × 30", P(synthetic, 100_000, 30, 1), knn.predict, small=True),
    W("kNN predict one row", "20,000 × 784", P(synthetic, 20_000, 784, 1), knn.predict, small=True),
]
# fmt: on

_KNN = "import numpy as np; from mlbook.neighbors import KNeighborsClassifier as Model"
_FIT = "X = np.random.default_rng(0).normal(size=({}, {})); Model().fit(X, X[:, 0] > 0).predict(X)"

# A name, the imports, and a statement whose first run compiles.
FIRST_CALLS = [
    ("kNN by kd-tree", _KNN, _FIT.format(150, 4)),
    ("kNN by brute force", _KNN, _FIT.format(150, 30)),
    ("kNN that tries the tree, then takes brute force", _KNN, _FIT.format(2000, 12)),
]
