"""The optimisers that use the whole gradient, on objectives whose answers are known."""

from functools import partial
from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize as reference
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning

from mlbook import optimize

pytestmark = pytest.mark.filterwarnings("error")


def newton_by_differences(objective, start, **options):
    def hessian(theta):
        with np.errstate(all="ignore"):
            rows = reference.approx_fprime(theta, lambda at: objective(at)[1], 1e-7)
        return np.nan_to_num(np.atleast_2d(rows))

    return optimize.newton(objective, start, hessian, **options)


METHODS = [
    optimize.gradient_descent,
    newton_by_differences,
    optimize.dfp,
    optimize.bfgs,
    optimize.lbfgs,
]
every_method = pytest.mark.parametrize("method", METHODS)


def quadratic(seed, n=5, condition=30):
    rng = np.random.default_rng(seed)
    Q = np.linalg.qr(rng.normal(size=(n, n)))[0]
    H, best = Q * np.geomspace(1, condition, n) @ Q.T, rng.normal(size=n)
    return (lambda theta: ((theta - best) @ H @ (theta - best) / 2, H @ (theta - best))), H, best


def rosenbrock(theta):
    return reference.rosen(theta), reference.rosen_der(theta)


@every_method
@pytest.mark.parametrize("offset", [0, 1e6, -1e6])
def test_a_quadratic_beyond_the_precision_of_its_values(method, offset):
    bowl, _, best = quadratic(0)
    steps = list(method(lambda at: (bowl(at)[0] + offset, bowl(at)[1]), np.zeros(5), tol=1e-11))
    assert_allclose(steps[-1].theta, best, atol=1e-10)
    assert [step.t for step in steps] == list(range(len(steps)))
    assert np.abs(steps[-2].gradient).max() > 1e-11


@every_method
def test_rosenbrock(method):
    steps = list(method(rosenbrock, [-1.2, 1], max_iter=100_000))
    assert_allclose(steps[-1].theta, [1, 1], atol=1e-5)
    assert all(b.value <= a.value for a, b in pairwise(steps))
    assert len(steps) < 60 or method is optimize.gradient_descent


@every_method
def test_scipys_optimum(method):
    A = np.random.default_rng(0).normal(size=(40, 6))

    def objective(theta):
        return logsumexp(A @ theta), softmax(A @ theta) @ A

    *_, last = method(objective, np.ones(6), tol=1e-9)
    assert_allclose(last.theta, reference.minimize(objective, np.ones(6), jac=True, tol=1e-9).x)


@every_method
@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_an_objective_in_odd_units(method, size):
    bowl, _, best = quadratic(1)
    steps = method(lambda at: [size * part for part in bowl(at)], np.zeros(5), tol=1e-8 * size)
    assert_allclose(list(steps)[-1].theta, best, atol=1e-7)


def test_a_fixed_rate_follows_the_closed_form():
    bowl, H, best = quadratic(2)
    for step in islice(optimize.gradient_descent(bowl, np.zeros(5), 0.05), 8):
        shrunk = np.linalg.matrix_power(np.eye(5) - 0.05 * H, step.t) @ best
        assert_allclose(step.theta, best - shrunk, atol=1e-12)


def test_newton_takes_one_step_on_a_quadratic():
    bowl, H, best = quadratic(3, condition=1e6)
    _, last = optimize.newton(bowl, np.zeros(5), lambda _: H)
    assert_allclose(last.theta, best)


@pytest.mark.parametrize("start", [0.1, 3**-0.5, -0.3])
def test_newton_goes_downhill_where_the_curvature_is_not_positive(start):
    *_, last = optimize.newton(lambda x: (x**4 - 2 * x**2, 4 * x**3 - 4 * x), start, twelve_x2)
    assert_allclose(abs(last.theta), 1, atol=1e-6)


def twelve_x2(x):
    return 12 * x**2 - 4


def test_newton_with_a_singular_hessian():
    def trough(theta):
        return (theta.sum() - 2) ** 2 / 2, np.full(2, theta.sum() - 2)

    *_, last = optimize.newton(trough, [0, 0], lambda _: np.ones((2, 2)))
    assert_allclose(last.theta, [1, 1], atol=1e-3)


@pytest.mark.parametrize("method", [optimize.dfp, optimize.bfgs])
def test_the_secant_condition_symmetry_and_positive_curvature(method):
    for a, b in pairwise(method(rosenbrock, [-1.2, 1, 0.5])):
        G, s = b.inverse_hessian, b.theta - a.theta
        assert_allclose(G @ (b.gradient - a.gradient), s, atol=1e-8 * np.abs(s).max())
        assert_allclose(G, G.T, atol=1e-10)
        assert np.linalg.eigvalsh(G).min() > 0


def test_the_updates_are_scipys_and_each_others_duals():
    _, H, s = quadratic(4)
    u, G = H @ s, quadratic(5)[1]
    theirs = reference.BFGS(init_scale=(G + G.T) / 2)
    theirs.initialize(5, "inv_hess")
    theirs.update(s, u)
    assert_allclose(optimize.bfgs_update(G, s, u), theirs.get_matrix())
    dual = optimize.bfgs_update(np.linalg.inv(G), u, s)
    assert_allclose(optimize.dfp_update(G, s, u), np.linalg.inv(dual))


@given(st.integers(0, 1000), st.integers(1, 7))
def test_two_loops_equal_the_matrix(seed, n_pairs):
    (_, H, g), first = quadratic(seed), quadratic(seed + 1)[1]
    pairs = [(s, H @ s) for s in np.random.default_rng(seed).normal(size=(n_pairs, 5))]
    s, u = pairs[-1]
    G = first * (s @ u) / (u @ first @ u)
    for s, u in pairs:
        G = optimize.bfgs_update(G, s, u)
    assert_allclose(optimize.two_loops(g, pairs, lambda v: first @ v), G @ g, atol=1e-10)


def test_the_true_inverse_hessian_needs_one_step():
    bowl, H, _ = quadratic(6)
    for method in (
        partial(optimize.bfgs, inverse_hessian=np.linalg.inv(H)),
        partial(optimize.lbfgs, precondition=lambda g: np.linalg.solve(H, g)),
    ):
        assert len(list(method(bowl, np.zeros(5)))) == 2


@given(st.floats(-3, 3), st.floats(-8, 8), st.sampled_from([0.01, 0.1, 0.9]))
def test_the_search_meets_the_strong_wolfe_conditions(start, power, c2):
    def wavy(x):
        return x[0] ** 2 + np.sin(5 * x[0]), 2 * x + 5 * np.cos(5 * x)

    here = optimize.first_step(wavy, start)
    there = optimize.wolfe_search(wavy, here, -here.gradient, 10**power, c2)
    assert there.value <= here.value - 1e-4 * there.eta * here.gradient[0] ** 2 + 1e-12
    assert abs(there.gradient[0]) <= c2 * abs(here.gradient[0])


def test_a_level_step_that_gains_nothing_is_too_long():
    def valley(x):  # falls from 0, and is back at 0 with no slope at 1
        return -x[0] * (1 - x[0]) ** 2, (1 - x) * (3 * x - 1)

    there = optimize.wolfe_search(valley, optimize.first_step(valley, 0), np.ones(1))
    assert there.value <= -1e-4 * there.eta


@every_method
def test_a_trial_outside_the_domain_is_taken_back(method):
    *_, last = method(lambda x: (100 * x - np.log(x), 100 - 1 / x), 5)
    assert_allclose(last.theta, 0.01)


@every_method
def test_an_objective_that_reuses_and_overwrites_arrays(method):
    buffer, start = np.zeros(2), np.array([3, 4])

    def untidy(theta):
        theta -= 1
        return theta @ theta, np.multiply(2, theta, out=buffer)

    def hessian(theta):
        theta[:] = 0
        return 2 * np.eye(2)

    if method is newton_by_differences:
        method = partial(optimize.newton, hessian=hessian)
    steps = list(method(untidy, start))
    assert_allclose(steps[-1].theta, 1, atol=1e-6)
    assert_array_equal([steps[0].theta, steps[0].gradient, start], [[3, 4], [4, 6], [3, 4]])


@every_method
@pytest.mark.parametrize(
    ("objective", "start", "error", "message"),
    [
        (lambda x: (x.sum(), np.ones(1)), 0, ValueError, "unbounded below"),
        (lambda x: (-x @ x, -2 * x), [1, 2], ValueError, "unbounded below"),
        (lambda x: (-np.exp(x), -np.exp(x)), 0, ValueError, "unbounded below"),
        (lambda x: (np.log(x), 1 / x), -1, ValueError, "NaN or infinite at the start"),
        (
            lambda x: (x + np.sqrt(x) ** 4, 1 + 2 * x),
            0,
            ValueError,
            "NaN or infinite just downhill",
        ),
        (lambda x: (x @ x, 2 * x), [1, np.nan], ValueError, "start contains a gap"),
        (lambda x: (x @ x, 2 * x), [[1, 2]], ValueError, "must be a vector"),
        (lambda x: (x @ x, [1]), [1, 2], ValueError, r"gradient has shape \(1,\)"),
        (lambda x: x @ x, [1, 2], TypeError, "must return a pair"),
        (lambda x: (2 * x, x @ x), [1, 2], TypeError, "must return a pair"),
    ],
)
def test_errors_name_their_cause(method, objective, start, error, message):
    with pytest.raises(error, match=message):
        list(method(objective, start))


@every_method
def test_stopping_short_warns(method):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert len(list(method(rosenbrock, [-1.2, 1], max_iter=3))) == 4
    with pytest.warns(ConvergenceWarning, match="gradient is wrong"):
        *_, last = method(lambda x: (x @ x, -2 * x), [1, 2])
    assert (last.t, last.value) == (1, 5)


@every_method
def test_a_kink_is_reached_and_reported(method):
    with pytest.warns(ConvergenceWarning, match="kink"):
        *_, last = method(lambda x: (abs(x - 0.3), np.where(x > 0.3, 1, -1)), 2)
    assert_allclose(last.theta, 0.3)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (optimize.gradient_descent, {"learning_rate": 1}, "Lower learning_rate"),
        (optimize.gradient_descent, {"learning_rate": -1}, "learning_rate must be"),
        (optimize.lbfgs, {"tol": -1}, "tol must be"),
        (optimize.lbfgs, {"max_iter": 2.5}, "max_iter must be"),
        (optimize.lbfgs, {"memory": 0}, "memory must be"),
        (optimize.bfgs, {"inverse_hessian": -np.eye(2)}, "positive definite"),
        (optimize.newton, {"hessian": lambda _: np.eye(3)}, r"shape \(3, 3\)"),
        (optimize.newton, {"hessian": lambda _: np.full((2, 2), np.nan)}, "contains NaN"),
    ],
)
def test_bad_settings(method, options, message):
    with pytest.raises(ValueError, match=message):
        list(method(rosenbrock, [-1.2, 1], **options))


def test_many_parameters_need_lbfgs():
    scales = np.linspace(1, 10, 100_000)

    def objective(theta):
        return theta @ (scales * theta) / 2, scales * theta

    with pytest.raises(ValueError, match="Use lbfgs"):
        next(optimize.bfgs(objective, scales))
    assert max(step.t for step in optimize.lbfgs(objective, scales)) < 50
