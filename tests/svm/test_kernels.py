import numpy as np
import pytest
from numpy.testing import assert_allclose

from mlbook.svm import GaussianKernel, LinearKernel, PolynomialKernel, SigmoidKernel
from mlbook.svm._gram import Gram
from mlbook.svm._kernels import exponentiate
from tests.svm.reference import GRAMS

A, B = np.random.default_rng(0).normal(size=(2, 40, 30))
KERNELS = {
    "linear": LinearKernel(),
    "poly": PolynomialKernel(3, 0.2, 1),
    "rbf": GaussianKernel(0.2),
    "sigmoid": SigmoidKernel(0.2, 1),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_is_its_formula(name):
    assert_allclose(KERNELS[name](A[:7], B), GRAMS[name](A[:7], B), rtol=1e-10)
    assert_allclose(KERNELS[name](A), GRAMS[name](A, A), rtol=1e-10)


@pytest.mark.parametrize("degree", range(9))
def test_every_degree(degree):
    assert_allclose(PolynomialKernel(degree, 2, -1)(A, B), (2 * A @ B.T - 1) ** degree, rtol=1e-9)


def test_the_exponential_is_numpys():
    x = np.concatenate([np.linspace(-700, 700, 100_001), -np.logspace(-300, 0, 301)])
    found, ends = x.copy(), np.array([0, -700.1, -1e300, -np.inf])
    exponentiate(found)
    exponentiate(ends)
    assert_allclose(found, np.exp(x), rtol=1e-13)
    assert ends.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("far", [1e2, 1e3, 1e5, 1.7e9, -1e15, 3.4e38])
@pytest.mark.parametrize(
    "where", [np.s_[:], np.s_[:, 0], np.s_[3, 2], np.s_[::2], np.s_[5:, 1], np.s_[:2, :3]], ids=str
)
def test_the_gaussian_kernel_is_exact_beside_offsets_sentinels_and_far_clusters(far, where):
    left, right = A / 4, B / 4
    left[where] += far
    right[where] += far
    for pair in [(left, right), (left, left), (left, B / 4), (A / 4, right)]:
        assert_allclose(GaussianKernel(0.2)(*pair), GRAMS["rbf"](*pair), rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GaussianKernel(-1), "gamma"),
        (lambda: PolynomialKernel(2.5), "degree"),
        (lambda: SigmoidKernel(coef0=np.nan), "coef0"),
        (lambda: LinearKernel()(A, B[:, :3]), "30 columns"),
        (lambda: GaussianKernel()(A * 1e200), "overflow"),
        (lambda: PolynomialKernel(300)(A), "overflow"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("n_slots", [0, 1, 7, 60, 1000])
def test_the_row_cache_changes_no_sum_and_keeps_to_its_size(n_slots):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 30))
    K, gram = GRAMS["poly"](X, X), Gram(KERNELS["poly"], X, 8 * 900 * n_slots, 1)
    n_hits = 0
    for _ in range(40):
        rows, weights, g = rng.choice(150, 50, replace=False), rng.normal(size=50), np.zeros(900)
        n_hits += np.sum(gram.slot_of[rows] >= 0)
        gram.subtract_rows(g, rows, weights, rng.random(50) < 0.7)
        assert_allclose(g, -weights @ K[rows], atol=1e-9)
        assert len(gram.cache) <= n_slots
    assert (n_hits > 0) == (n_slots > 0)
