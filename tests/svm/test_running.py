"""The same answers however the code is run, in bounded memory, and never out of reach."""

import _thread
import itertools
import signal
import tracemalloc
from functools import partial

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mlbook.svm import SVC, _solver
from tests.svm.reference import clouds

ALL_PATHS = """
import numpy as np
from mlbook.svm import SVC, _gram, _solver
from tests.svm.reference import clouds
_solver.WORKING_SET, _solver.BATCH, _gram.FIRST_SLOTS = 12, 4, 2
X, y = clouds(48, 3, 3)
for kernel, C in [("linear", 5), ("rbf", 5), ("rbf", np.inf)]:
    X[0, 0] = 1e9 * (kernel == "rbf")
    model = SVC(kernel=kernel, C=C, gamma=1 + (C > 5), tol=1e-9, cache_size=0.003).fit(X, y)
    print(*model.decision_function(X[:9] / 2).ravel())
K = np.exp(-np.square(X[:, None] - X).sum(axis=2))
print(*SVC(kernel="precomputed", tol=1e-9).fit(K, y).decision_function(K[:3]).ravel())
X, y = clouds(27, 3, 7)
for kernel in "linear", "rbf":
    print(*SVC(kernel=kernel, C=0.05, tol=1e-9).fit(X, y).decision_function(X[:2] / 2).ravel())
"""


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_plain_python_and_checked_indices_agree_with_compiled_code(run_python, tmp_path, switch):
    switched = run_python(ALL_PATHS, NUMBA_CACHE_DIR=str(tmp_path), **{switch: "1"})
    found, expected = (np.array(text.split(), float) for text in (switched, run_python(ALL_PATHS)))
    assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("n_classes", "cache_size"), [(2, 200), (4, 200), (4, 1)])
def test_any_number_of_threads(kernel, n_classes, cache_size):
    X, y = clouds(4000, 10, n_classes)
    first, *others = (
        SVC(kernel=kernel, cache_size=cache_size, n_jobs=n).fit(X / 2, y) for n in (1, 2, 5)
    )
    for model in others:
        assert_array_equal(model.dual_coef_, first.dual_coef_)
        assert_array_equal(model.decision_function(X), first.decision_function(X))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_model_loaded_as_a_read_only_memory_map(kernel, tmp_path):
    X, y = clouds(90, n_classes=3)
    joblib.dump(model := SVC(kernel=kernel).fit(X, y), tmp_path / "model")
    assert_array_equal(joblib.load(tmp_path / "model", mmap_mode="r").predict(X), model.predict(X))


def test_memory_is_the_cache_and_a_multiple_of_the_data():
    X, y = clouds(12_000, 10)
    SVC().fit(X[:600], y[:600]).predict(X[:9])
    tracemalloc.start()
    try:
        SVC(cache_size=4, gamma=0.5, n_jobs=2).fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * 2**20 + 10 * X.nbytes  # the Gram matrix would be 1,200 times X


@pytest.mark.parametrize("n_classes", [2, 3])
def test_ctrl_c_is_heard_within_a_few_rounds(n_classes, monkeypatch, request):
    rounds, choose = itertools.count(), _solver.choose_working_set

    def interrupt_once(*arguments):
        if next(rounds) == 2:
            _thread.interrupt_main()
        return choose(*arguments)

    monkeypatch.setattr(_solver, "choose_working_set", interrupt_once)
    # A shell starts a background job with Ctrl-C ignored.
    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT)))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        SVC(C=1000).fit(clouds(4500)[0], np.arange(4500) % n_classes)
    assert next(rounds) < 50


def test_progress_is_shown_only_when_asked(capsys):
    X, y = clouds(90, n_classes=3)
    quiet = SVC().fit(X, y)
    assert capsys.readouterr().err == ""
    assert_array_equal(SVC(verbose=True).fit(X, y).dual_coef_, quiet.dual_coef_)
    assert "SVC" in capsys.readouterr().err
