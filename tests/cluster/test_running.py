"""The same answers however the code is run."""

import pytest
from numpy.testing import assert_array_equal

from mlbook.cluster import BisectingKMeans, KMeans
from tests.cluster.reference import FORMS, blobs

ALL_PATHS = """
import numpy as np
from mlbook.cluster import BisectingKMeans, KMeans, _assign
_assign.SCREEN_WORK = 0
rng = np.random.default_rng(0)
for N, d, k in [(1, 1, 1), (150, 3, 4), (1030, 1, 2), (45, 70, 9), (20, 50, 3), (300, 9, 3)]:
    X = rng.normal(size=(N, d))
    for model in KMeans(k, random_state=0), BisectingKMeans(min(k, 3), random_state=0):
        model.fit(X, sample_weight=np.arange(1, N + 1) % 3)
        print(model.predict(X).tolist(), f"{model.inertia_:.8f} {model.transform(X).sum():.8f}")
"""


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_plain_python_and_checked_indices_agree_with_compiled_code(run_python, tmp_path, switch):
    switched = run_python(ALL_PATHS, NUMBA_CACHE_DIR=str(tmp_path), **{switch: "1"})
    assert switched == run_python(ALL_PATHS)


def test_with_nowhere_to_keep_compiled_code(run_python):
    # Permissions do not stop root, so Numba is offered one folder, which cannot be made.
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": f"{__file__}/cache",
    }
    assert run_python(ALL_PATHS, **nowhere) == run_python(ALL_PATHS)


@pytest.mark.parametrize("Model", [KMeans, BisectingKMeans])
@pytest.mark.parametrize(("N", "d", "form"), [(60_000, 3, "outliers"), (9000, 60, "timestamps")])
def test_any_number_of_threads(eager_threads, Model, N, d, form):
    X = FORMS[form](blobs(N, d))
    one = Model(12, random_state=0, n_jobs=1, algorithm="lloyd").fit(X)
    for n_jobs in (2, 5):
        many = Model(12, random_state=0, n_jobs=n_jobs).fit(X)
        assert_array_equal(many.cluster_centers_, one.cluster_centers_)
        assert_array_equal(many.labels_, one.labels_)
        assert many.inertia_ == one.inertia_
