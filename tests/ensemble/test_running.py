"""The same model however it is run."""

import multiprocessing

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import SGDRegressor

from mlbook import ensemble
from tests.ensemble.data import problem

X, Y = problem(0, n=30_000, d=27, gaps=0.02)
FOREST = ensemble.RandomForestRegressor(6, max_features=3, max_depth=8, random_state=0)
XGB = ensemble.XGBRegressor(n_estimators=3, subsample=0.9, colsample_bynode=0.5, random_state=0)

ALL_PATHS = """
import numpy as np
from mlbook import ensemble as e
from tests.ensemble.data import problem
X, y = problem(3, n=70, d=27, gaps=0.1)
X = X.astype(object)
X[:, 1] = np.array(["a", "b", None])[(y + np.arange(70) % 2) % 3]
for model in [
    e.RandomForestClassifier(3, max_depth=3),
    e.XGBClassifier(n_estimators=2, tree_method="exact", gamma=0.5, max_depth=2),
    e.XGBClassifier(n_estimators=2, max_depth=0, min_child_weight=0.1),
    e.XGBClassifier(n_estimators=2, max_bin=5, subsample=0.8, colsample_bynode=0.5),
]:
    print(*model.set_params(random_state=0).fit(X, y).predict_proba(X).ravel())
X = np.eye(30)[np.arange(70) % 30]  # most draws are constant, and some nodes cannot be split
print(*e.RandomForestRegressor(2, max_features=2, random_state=0).fit(X, y).predict(X))
X, y = np.tile(X[:, :6], (30, 1)), np.tile(y, 30)  # rows enough to be added up by pattern
print(*e.XGBRegressor(n_estimators=2, max_depth=2).fit(X, y).predict(X[:9]))
X, y = problem(0, n=50_001, d=2, gaps=0.1)  # in shards, on two threads
print(*e.XGBRegressor(n_estimators=1, max_depth=2, max_bin=9, n_jobs=2).fit(X, y).predict(X[:9]))
"""


def predictions(model, **options):
    return clone(model).set_params(**options).fit(X, Y).predict(X)


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_plain_python_and_checked_indices_agree_with_compiled_code(run_python, tmp_path, switch):
    switched = run_python(ALL_PATHS, NUMBA_CACHE_DIR=str(tmp_path), **{switch: "1"})
    found, expected = (np.array(text.split(), float) for text in (switched, run_python(ALL_PATHS)))
    assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(
    "model", [FOREST, XGB, clone(XGB).set_params(tree_method="exact")], ids=str
)
def test_any_number_of_threads(eager_threads, model):
    expected = predictions(model, n_jobs=1)
    for n_jobs in (2, 5, None):
        assert_array_equal(predictions(model, n_jobs=n_jobs), expected)
    assert not np.array_equal(predictions(model, random_state=1), expected)


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("options", [{}, {"subsample": 0.8, "colsample_bynode": 0.5}])
def test_threads_that_take_a_class_each(eager_threads, method, options):
    rows, y = problem(4, n=2000, d=14, gaps=0.02)
    model = ensemble.XGBClassifier(n_estimators=3, tree_method=method, random_state=0, **options)
    one, *more = (model.set_params(n_jobs=n).fit(rows, y).predict_proba(rows) for n in (1, 2, 5))
    assert_array_equal(more, [one, one])


def test_members_in_other_processes():
    with joblib.parallel_config("loky", n_jobs=2):
        found = predictions(FOREST)
    assert_array_equal(found, predictions(FOREST))
    rows, y = problem(0)
    alone, together = (
        ensemble.BaggingRegressor(SGDRegressor(), n_jobs=n, random_state=0)
        .fit(rows, y)
        .predict(rows)
        for n in (1, 2)
    )
    assert_array_equal(alone, together)


def test_a_forest_on_a_dask_cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        LocalCluster(
            **options, dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
        ) as cluster,
        Client(cluster),
    ):
        with joblib.parallel_config("dask"):
            found = predictions(FOREST, n_jobs=-1)
        assert cluster.scheduler.n_tasks > 0
    assert_array_equal(found, predictions(FOREST, n_jobs=1))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.parametrize("model", [FOREST, XGB], ids=str)
def test_after_a_fork(eager_threads, model):
    expected = predictions(model)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(predictions, [model]).get(timeout=120), expected)


@pytest.mark.parametrize("model", [FOREST, XGB], ids=str)
def test_a_model_loaded_as_a_read_only_memory_map(model, tmp_path):
    joblib.dump(clone(model).fit(X, Y), tmp_path / "model")
    assert_array_equal(
        joblib.load(tmp_path / "model", mmap_mode="r").predict(X), predictions(model)
    )
