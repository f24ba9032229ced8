import warnings

import numpy as np
import pytest
import sklearn.svm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from mlbook.svm import SVC, Dual, smo_steps
from mlbook.svm._gram import Gram
from mlbook.svm._newton import settle_free_variables
from mlbook.svm._smo import argmax
from tests.svm.reference import (
    GRAMS,
    SETTINGS,
    assert_kkt,
    clouds,
    dual_objective,
    scaled_cancer,
    signed_alphas,
)

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("C", [0.25, 1, 1e6, np.inf])
def test_li_hangs_example(C):
    model = SVC(kernel="linear", C=C).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert_allclose(model.coef_, [[0.5, 0.5]], atol=1e-6)
    assert_allclose(model.intercept_, [-2], atol=1e-6)
    assert_allclose(signed_alphas(model, 3), [0.25, 0, -0.25], atol=1e-6)
    assert sorted(model.support_) == [0, 2]


def test_zero_curvature():
    model = SVC(kernel="linear").fit([[-2], [0], [0], [2]], [-1, -1, 1, 1])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [0.5, 0], atol=1e-9)
    assert_allclose(signed_alphas(model, 4), [-0.125, -1, 1, 0.125])


def test_with_no_free_vector_b_is_the_middle_of_its_interval():
    # w = 0.01 (4 + 9 − 0 − 1), and the outer points allow b from −1 to 1 − 9 w.
    model = SVC(kernel="linear", C=0.01).fit([[0], [1], [4], [9]], [0, 0, 1, 1])
    assert_allclose(np.abs(model.dual_coef_), 0.01)
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [0.12, -0.54])


@pytest.mark.parametrize("kernel", GRAMS)
def test_identical_rows_give_the_majority(kernel):
    assert SVC(kernel=kernel).fit([[7, 7]] * 5, [0, 1, 1, 1, 0]).predict([[7, 7]]) == 1


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("C", 10.0 ** np.arange(-3, 4))
@pytest.mark.parametrize("data", [clouds(150), clouds(540, 9, seed=1)], ids=["whole", "in sets"])
def test_the_dual_objective_is_libsvms(kernel, C, data):
    X, y = data
    ours, theirs = (S(kernel=kernel, C=C, **SETTINGS).fit(X, y) for S in (SVC, sklearn.svm.SVC))
    K = GRAMS[kernel](X, X)
    assert_kkt(ours, K, y, C, 1.001e-3)
    assert dual_objective(ours, K) == pytest.approx(dual_objective(theirs, K), rel=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("shrinking", "cache_size"), [(True, 200), (False, 200), (True, 0.3)])
def test_shrinking_and_the_cache_leave_the_answer_optimal(
    kernel, shrinking, cache_size, monkeypatch
):
    parts, part = [], Gram.part
    monkeypatch.setattr(Gram, "part", lambda gram, rows: parts.append(rows) or part(gram, rows))
    X, y = clouds(2000, 4)
    y[::5] = 1 - y[::5]
    model = SVC(kernel=kernel, C=10, shrinking=shrinking, cache_size=cache_size, **SETTINGS)
    assert_kkt(model.fit(X, y), GRAMS[kernel](X, X), y, 10, 1.001e-3)
    assert bool(parts) == shrinking


@settings(max_examples=150)
@given(
    st.lists(st.tuples(*[st.integers(-3, 3)] * 2, st.integers(0, 1)), max_size=25),
    st.sampled_from(list(GRAMS)),
    st.sampled_from([0.01, 1, 100]),
)
def test_the_answer_meets_kkt_with_ties_and_indefinite_kernels(rows, kernel, C):
    rows = np.array([(0, 1, 0), (1, 0, 1), *rows], float)
    X, y = rows[:, :2], rows[:, 2]
    model = SVC(kernel=kernel, C=C, tol=1e-7, **SETTINGS).fit(X, y)
    assert_kkt(model, GRAMS[kernel](X, X), y, C, 1e-6)


@pytest.mark.parametrize("n", [60, 700])
def test_it_ends_on_any_symmetric_matrix(n):
    rng = np.random.default_rng(0)
    noise, y = rng.normal(size=(n, n)), rng.integers(2, size=n)
    for K in (noise + noise.T, -np.eye(n), np.zeros((n, n)), -np.ones((n, n))):
        assert_kkt(SVC(kernel="precomputed").fit(K, y), K, y, 1, 1.001e-3)


def test_each_step_takes_the_promised_pair_and_raises_the_objective():
    X, y = clouds(40)
    K, y = GRAMS["rbf"](X, X), 2.0 * y - 1
    dual, before, n_steps = Dual.start(K, y, 2), np.zeros(40), 0
    for step in smo_steps(dual):
        g = y - K @ before
        assert g[step.i] == pytest.approx(g[before < dual.high].max())
        curvatures = np.maximum(2 - 2 * K[step.i], 1e-12)
        gains = np.maximum(g[step.i] - g, 0) ** 2 / curvatures * (before > dual.low)
        assert gains[step.j] == pytest.approx(gains.max())
        assert set(np.flatnonzero(step.beta != before)) == {step.i, step.j}
        assert step.beta @ (y + step.g) > before @ (y + g)
        assert_allclose(step.g, y - K @ step.beta, atol=1e-12)
        before, n_steps = step.beta.copy(), n_steps + 1
    batches = [step.n_updates for step in smo_steps(Dual.start(K, y, 2), batch=7)]
    assert sum(batches) == n_steps > 14
    assert [step.n_updates for step in smo_steps(Dual.start(K, y, 2), 0, 4, 10)] == [4, 4, 2]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_newtons_steps_level_the_free_gradients(kernel):
    X, y = clouds(200, 6)
    y[::5] = 1 - y[::5]
    K, y = GRAMS[kernel](X, X), 2.0 * y - 1
    dual = Dual.start(K, y, 30)
    next(smo_steps(dual, batch=300))
    before = dual.beta @ (y + dual.g)
    settle_free_variables(dual)
    free = (dual.low < dual.beta) & (dual.beta < dual.high)
    assert free.sum() > 2
    assert np.ptp((y - K @ dual.beta)[free]) < 1e-8
    assert dual.beta @ (y + dual.g) > before
    assert abs(dual.beta.sum()) < 1e-9


@given(st.lists(st.floats(allow_nan=False).map(lambda x: x + 0.0), min_size=1, max_size=70))
def test_argmax(scores):
    assert argmax(np.array(scores)) == np.argmax(scores)


def test_unscaled_columns_converge():
    X, y = load_breast_cancer(return_X_y=True)
    model = SVC(kernel="linear").fit(X, y)
    centred = X - X.mean(axis=0)
    hinge = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X)).sum()
    primal = np.sum(model.coef_**2) / 2 + hinge
    assert primal == pytest.approx(dual_objective(model, centred @ centred.T), rel=1e-4)


def is_separable(X, y):
    signed = np.where(y, 1, -1)[:, None] * np.column_stack([X, np.ones(len(X))])
    return linprog(np.zeros(X.shape[1] + 1), -signed, -np.ones(len(X)), bounds=(None, None)).success


@pytest.mark.parametrize(("n", "d"), [(4, 1), (10, 4), (60, 29), (200, 99)])
def test_the_hard_margin_exists_just_when_a_linear_program_says_so(n, d):
    # Half of all random labellings of 2 (d + 1) points can be separated, most of them barely.
    outcomes = set()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(n, d)) * 10.0 ** (3 * seed - 15), np.arange(n) % 2
        outcomes.add(separable := is_separable(X / X.std(), y))
        model = SVC(kernel="linear", C=np.inf)
        if separable:
            assert_kkt(model.fit(X, y), X @ X.T, y, np.inf, 1.001e-3)
        else:
            with pytest.raises(ValueError, match="cannot be separated"):
                model.fit(X, y)
    assert outcomes == {True, False}


@pytest.mark.parametrize("band", [1e-2, 1e-4, 1e-5])
@pytest.mark.parametrize("n", [50, 3000])
def test_a_thin_band_is_found_and_a_thin_overlap_is_refused(band, n):
    X = np.random.default_rng(0).uniform(-1, 1, size=(n, 3))
    X[:8] = [[0, a, b] for a in (-1, 1) for b in (-1, 1) for _ in range(2)]
    y = np.where(X[:, 0] == 0, np.arange(n) % 2, X[:, 0] > 0)
    shift = np.outer(y - 0.5, [band, 0, 0])
    model = SVC(kernel="linear", C=np.inf).fit(X + shift + 1000, y)
    assert 2 / np.linalg.norm(model.coef_) == pytest.approx(band, rel=2e-3)
    assert model.score(X + shift + 1000, y) == 1
    with pytest.raises(ValueError, match="cannot be separated"):
        model.fit(X - shift, y)


def test_raw_breast_cancer_is_separable_by_a_hair():
    X, y = load_breast_cancer(return_X_y=True)
    assert is_separable(scaled_cancer()[0], y)
    model = SVC(kernel="linear", C=np.inf, tol=0.05).fit(X, y)  # the band is 1e-7 of the spread
    assert ((2 * y - 1) * model.decision_function(X)).min() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("kernel", GRAMS)
@pytest.mark.parametrize("n", [2, 30, 1500])
def test_no_kernel_separates_a_row_from_its_copy(kernel, n):
    X, y = clouds(n, 8)
    X[np.argmax(y)] = X[np.argmin(y)]
    with pytest.raises(ValueError, match=r"'no' and 'yes' cannot be separated.*finite C"):
        SVC(kernel=kernel, C=np.inf).fit(X, np.array(["no", "yes"])[y])


def test_the_gaussian_kernel_separates_random_labels():
    X, y = clouds(700, 6)[0], np.arange(700) % 2
    assert_kkt(SVC(C=np.inf, gamma=0.2).fit(X, y), GRAMS["rbf"](X, X), y, np.inf, 1.001e-3)


def test_a_fit_that_stops_short_names_the_cause():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    with pytest.warns(ConvergenceWarning, match="limit of 50 updates.*'worst area'.*Standard"):
        model = SVC(kernel="linear", max_iter=50).fit(X, y)
    assert (model.n_iter_.tolist(), model.fit_status_) == ([50], 1)
    with pytest.warns(ConvergenceWarning, match="limit of 3 updates.*Lower C"):
        SVC(max_iter=3).fit(*scaled_cancer())


@pytest.mark.parametrize(
    ("options", "factor", "offset"),
    [
        ({"kernel": "linear"}, [1e12, 1, 1, 1], 0),
        ({"kernel": "linear", "C": 1e30}, 1, 0),
        ({"kernel": "poly"}, 1, 1.7e9),
    ],
)
@pytest.mark.parametrize("n", [100, 1000])
def test_a_problem_beyond_64_bits_ends_with_a_warning(options, factor, offset, n):
    X, y = clouds(n)
    y[::5] = 1 - y[::5]
    with pytest.warns(ConvergenceWarning, match="rounding"):
        SVC(**options).fit(X * factor + offset, y)


@pytest.mark.parametrize("n", [100, 1000])
def test_a_tolerance_below_rounding_ends_early_at_the_best_answer_there_is(n):
    X, y = clouds(n)
    y[::5] = 1 - y[::5]
    # It warns, unless the violation happens to round to exactly 0.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SMO stopped because rounding")
        model = SVC(tol=1e-30, **SETTINGS).fit(X, y)
    assert model.n_iter_[0] < 10**6
    assert_kkt(model, GRAMS["rbf"](X, X), y, 1, 1e-11)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_few_long_rows_meet_the_conditions_and_are_multiplied_once(monkeypatch, kernel, n_jobs):
    X, y = clouds(1500, 3)
    X, counts = np.hstack([X / 2, np.zeros((len(X), 100))]), []
    model = SVC(kernel=kernel, C=30, tol=1e-6, n_jobs=n_jobs, **SETTINGS)
    Kernel = type(model._choose_kernel(X, np.ones(len(X))))
    block = Kernel.block
    monkeypatch.setattr(
        Kernel, "block", lambda k, A, B: counts.append(len(A) * len(B)) or block(k, A, B)
    )
    assert_kkt(model.fit(X, y), GRAMS[kernel](X, X), y, 30, 1.1e-6)
    assert sum(counts) < 0.6 * len(X) ** 2
