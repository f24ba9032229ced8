"""Many tiny classes, whose pairs are set up together."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from mlbook.svm import SVC, _pairs, _tiny
from tests.svm.reference import GRAMS, SETTINGS

SIZES = [1, 9, 64, 2, 65, 20, 1, 33, 12]
RNG = np.random.default_rng(0)
Y = RNG.permutation(np.repeat(np.arange(len(SIZES)), SIZES))
X = RNG.normal(size=(len(Y), 4)) + RNG.normal(size=(len(SIZES), 4))[Y]
WEIGHTS = RNG.uniform(0.5, 2, len(Y))
PAIRS = {"decision_function_shape": "ovo", **SETTINGS}


@pytest.fixture
def solved_alone(monkeypatch):
    """The pairs that the general solver was given."""
    pairs, rounds = [], _pairs.PairFitter._rounds

    def watched(self, pair, n_jobs):
        pairs.append(pair)
        return rounds(self, pair, n_jobs)

    monkeypatch.setattr(_pairs.PairFitter, "_rounds", watched)
    return pairs


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "precomputed"])
@pytest.mark.parametrize(("batch", "values"), [(1000, 2**17), (1000, 1), (20, 2**17)])
def test_every_pair_is_libsvms(monkeypatch, solved_alone, kernel, batch, values):
    monkeypatch.setattr(_tiny, "BATCH", batch)
    monkeypatch.setattr(_tiny, "STACK_VALUES", values)
    rows = GRAMS["rbf"](X, X) if kernel == "precomputed" else X
    ours, theirs = (
        Model(kernel=kernel, C=0.3, tol=1e-7, **PAIRS).fit(rows, Y, WEIGHTS)
        for Model in (SVC, svm.SVC)
    )
    if kernel == "linear":  # its Gram matrix is singular, so only w is unique
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    else:
        assert_array_equal(ours.support_, theirs.support_)
        assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-4)
    assert_allclose(ours.decision_function(rows), theirs.decision_function(rows), atol=1e-4)
    # Class 4 is too large for a stack. With a short batch, some other pairs do not finish.
    n_left = sum(4 not in pair for pair in solved_alone)
    assert 0 < n_left < 28 if batch == 20 else n_left < 5


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_offsets_and_threads_change_nothing(eager_threads, kernel):
    one, two, far = (
        SVC(kernel=kernel, tol=1e-7, n_jobs=n, **PAIRS)
        .fit(X + offset, Y)
        .decision_function(X + offset)
        for n, offset in [(1, 0), (2, 0), (1, 1e8)]
    )
    assert_array_equal(two, one)
    assert_allclose(far, one, atol=1e-4)


def test_the_hard_margin_and_the_limit_on_updates_still_hold():
    assert_array_equal(SVC(C=np.inf, gamma=2).fit(X, Y).predict(X), Y)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert SVC(max_iter=3).fit(X, Y).n_iter_.max() == 3
