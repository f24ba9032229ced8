import itertools
import pickle

import numpy as np
import pytest

from mlbook.optimize import Adam, Decay, Descent, Momentum, sgd

rng = np.random.default_rng(0)
X = rng.normal(size=(23, 3))
y = X @ [1, -2, 0.5] + rng.normal(size=23) / 10
RULES = {
    "plain": lambda: Descent(Decay(0.3, delay=20)),
    "momentum": lambda: Momentum(Decay(0.03, delay=20), 0.8),
    "nesterov": lambda: Momentum(Decay(0.03, delay=20), 0.8, nesterov=True),
    "adam": lambda: Adam(Decay(0.2, delay=20), 0.8, 0.95, 1e-12),
}


def least_squares(theta, rows):
    residuals = X[rows] @ theta - y[rows]
    return np.mean(residuals**2) / 2, X[rows].T @ residuals / len(rows)


def path(rule, start=(0, 0, 0), **options):
    return np.array([s.theta.copy() for s in sgd(least_squares, start, len(y), rule, **options)])


def test_steps_of_one_over_t_give_the_running_mean():
    def objective(theta, rows):
        return 0, theta - y[rows]

    seen = []
    for step in sgd(objective, [99], 23, Descent(Decay(1)), updates_per_step=1, random_state=0):
        seen += list(step.rows)
        assert step.theta[0] == pytest.approx(y[seen].mean())
    assert len(seen) == 23


def test_momentum_is_the_heavy_ball():
    before = theta = np.zeros(3)
    for found in path(Momentum(0.1, 0.7), batch_size=23, n_epochs=10):
        move = -0.1 * least_squares(theta, np.arange(23))[1] + 0.7 * (theta - before)
        before, theta = theta, theta + move
        np.testing.assert_allclose(found, theta)


def test_nesterov_takes_the_gradient_at_the_point_ahead():
    theta, u = np.zeros(3), 0
    for found in path(Momentum(0.1, 0.7, nesterov=True), batch_size=23, n_epochs=10):
        u = 0.7 * u - 0.1 * least_squares(theta + 0.7 * u, np.arange(23))[1]
        theta = theta + u
        np.testing.assert_allclose(found, theta + 0.7 * u)


def test_adam_divides_weighted_means_of_all_past_gradients():
    theta, gradients = np.zeros(3), []
    for found in path(Adam(0.1, 0.8, 0.95, 1e-14), batch_size=23, n_epochs=10):
        gradients.insert(0, least_squares(theta, np.arange(23))[1])
        ages = np.arange(len(gradients))
        mean = np.average(gradients, axis=0, weights=0.8**ages)
        square = np.average(np.square(gradients), axis=0, weights=0.95**ages)
        theta = theta - 0.1 * mean / np.sqrt(square)
        np.testing.assert_allclose(found, theta)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", RULES)
def test_each_rule_reaches_the_optimum(name, dtype):
    end = path(RULES[name](), np.zeros(3, dtype), batch_size=4, n_epochs=200, random_state=0)[-1]
    assert end.dtype == dtype
    np.testing.assert_allclose(end, np.linalg.lstsq(X, y)[0], atol=0.005)


@pytest.mark.parametrize("name", RULES)
def test_a_pickled_rule_carries_on_where_it_stopped(name):
    whole = path(RULES[name](), n_epochs=4, shuffle=False)
    rule = RULES[name]()
    half = path(rule, n_epochs=2, shuffle=False)
    rest = path(pickle.loads(pickle.dumps(rule)), half[-1], n_epochs=2, shuffle=False)
    np.testing.assert_array_equal(rest, whole[2:])


def test_each_epoch_uses_every_row_once_in_a_new_order():
    steps = sgd(least_squares, [0, 0, 0], 23, n_epochs=None, random_state=np.random.default_rng(0))
    orders = [tuple(step.rows) for step in itertools.islice(steps, 5)]
    assert len(set(orders)) == 5
    assert all(sorted(order) == list(range(23)) for order in orders)


def test_how_often_it_yields_does_not_change_the_path():
    options = {"batch_size": 5, "n_epochs": 3, "random_state": 1}
    single = path(Adam(0.1), updates_per_step=1, **options)
    np.testing.assert_array_equal(single[4::5], path(Adam(0.1), **options))


def test_the_value_counts_each_row_once_despite_a_short_last_batch():
    (step,) = sgd(lambda theta, rows: (y[rows].mean(), [0]), [0], 23, batch_size=10)
    assert step.value == pytest.approx(y.mean())


def test_the_start_is_not_changed():
    start = np.ones(3)
    path(Adam(), start)
    assert start.tolist() == [1, 1, 1]


def test_divergence_names_the_learning_rate():
    with pytest.raises(ValueError, match="learning rate"):
        path(Descent(50), n_epochs=100)


def test_averages_reach_zero_without_passing_through_subnormal_numbers():
    rule, gradients = Adam(beta_2=0.9), itertools.chain([1], itertools.repeat(0))
    for _ in sgd(lambda *_: (0, [next(gradients)]), np.ones(1, np.float32), 1, rule, n_epochs=999):
        assert all(a == 0 or abs(a) >= np.finfo(np.float32).tiny for (a,) in rule.averages)
    assert not np.any(rule.averages)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Descent(0), "eta"),
        (lambda: Decay(1, delay=0), "delay"),
        (lambda: Momentum(beta=2), "beta"),
        (lambda: Adam(beta_2=1), "beta_2"),
        (lambda: path(None, batch_size=0), "batch_size"),
        (lambda: path(None, n_epochs=0), "n_epochs"),
        (lambda: path(None, [[0, 0, 0]]), "flat"),
        (lambda: path(None, [0, np.nan, 0]), "start"),
        (lambda: next(sgd(lambda *_: (0, [1]), [0, 0], 5, Adam())), "gradient has shape"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_rule_refuses_a_problem_of_another_size():
    rule = Adam()
    path(rule)
    with pytest.raises(ValueError, match="new one"):
        next(sgd(lambda theta, rows: (0, theta), np.ones(9), 5, rule))
