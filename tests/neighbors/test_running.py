"""The same answers however the code is run, and in bounded memory."""

import multiprocessing
import tracemalloc

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mlbook.neighbors import KNeighborsClassifier
from tests.neighbors.reference import ALGORITHMS, exhaustive, neighbours

X = np.random.default_rng(0).normal(size=(40_000, 4))

ALL_PATHS = """
import hashlib, numpy as np
from mlbook.neighbors import KDTree, KNeighborsRegressor
rng = np.random.default_rng(0)
for N, k, p in [(1, 1, 2), (2, 2, 2), (130, 3, 1), (130, 110, 2), (600, 3, 2), (64, 2, np.inf)]:
    X = rng.normal(size=(N, 3)).round(1)
    for algorithm, leaf_size in [("brute", 1), ("kd_tree", 1), ("kd_tree", 8)]:
        model = KNeighborsRegressor(k, algorithm=algorithm, p=p, leaf_size=leaf_size)
        found = model.fit(X, X[:, 0]).kneighbors(X[:5] + 0.1)
        print(hashlib.sha256(np.array(found)).hexdigest())
    print(KDTree(X, leaf_size=1).search_steps([0, 0, 0], k))
print(KDTree(X, leaf_size=2, p=3).query(X[:3] / 2, k=2)[0].round(12))
"""


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_plain_python_and_checked_indices_agree_with_compiled_code(run_python, tmp_path, switch):
    switched = run_python(ALL_PATHS, NUMBA_CACHE_DIR=str(tmp_path), **{switch: "1"})
    assert switched == run_python(ALL_PATHS)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("n_jobs", [1, 2, 5, -1, None])
def test_any_number_of_threads(algorithm, n_jobs):
    distances, rows = neighbours(X, X[:5000] / 2, 3, algorithm, n_jobs=n_jobs)
    assert_array_equal(rows[::50], exhaustive(X, X[:5000:50] / 2, 3)[1])
    assert_array_equal((distances, rows), neighbours(X, X[:5000] / 2, 3, "kd_tree", n_jobs=1))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_after_a_fork(algorithm):
    arguments = X, X[:3000] / 2, 3, algorithm
    expected = neighbours(*arguments)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(neighbours, arguments).get(timeout=120), expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_model_loaded_as_a_read_only_memory_map(algorithm, tmp_path):
    model = KNeighborsClassifier(algorithm=algorithm).fit(X, X[:, 0] > 0)
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(loaded.kneighbors(X[:9]), model.kneighbors(X[:9]))


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_100_000_by_100_000_never_forms_the_matrix():
    points, queries = np.random.default_rng(1).normal(size=(2, 100_000, 8))
    (_, rows), peak = peak_bytes(lambda: neighbours(points, queries, 5, "brute", n_jobs=2))
    assert peak < 50e6  # the matrix would take 80,000e6
    assert_array_equal(rows[::2000], exhaustive(points, queries[::2000], 5)[1])


def test_predicting_many_classes_never_forms_all_the_votes():
    model = KNeighborsClassifier(1).fit(X, np.arange(len(X)) // 4)
    labels, peak = peak_bytes(lambda: model.predict(X))
    assert peak < 50e6  # the votes would take 3,200e6
    assert_array_equal(labels, np.arange(len(X)) // 4)
