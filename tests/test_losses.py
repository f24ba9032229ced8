import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn import metrics

from mlbook import losses

DIFFERENTIABLE = ["squared", "absolute", "log", "hinge", "exponential"]
MARGIN = ["log", "hinge", "exponential"]


@pytest.mark.parametrize(
    ("name", "y", "f", "expected"),
    [
        ("zero_one", ["a", "b"], ["a", "a"], [0, 1]),
        ("zero_one", [1, "a"], ["1", "a"], [1, 0]),
        ("squared", [1, -2], [4, -2.5], [9, 0.25]),
        ("absolute", [1, -2], [4, -2.5], [3, 0.5]),
        ("log", [1, -1], [0, math.log(3)], [math.log(2), math.log(4)]),
        ("hinge", [1, 1, -1], [2, 0.25, 2], [0, 0.75, 3]),
        ("exponential", [1, -1], [math.log(2), math.log(2)], [0.5, 2]),
    ],
)
def test_values_worked_on_paper(name, y, f, expected):
    assert_allclose(getattr(losses, name)(y, f), expected, rtol=1e-15)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
@given(y=st.sampled_from([-1, 1]), f=st.floats(-8, 8))
def test_derivatives_equal_finite_differences(name, y, f):
    assume(abs(f - y) > 1e-3)  # the kinks
    loss, h = getattr(losses, name), 1e-5
    for function, derivative in [(loss, loss.gradient), (loss.gradient, loss.hessian)]:
        slope = (function(y, f + h) - function(y, f - h)) / (2 * h)
        assert_allclose(derivative(y, f), slope, rtol=1e-6, atol=1e-8)


def test_gradient_is_zero_at_kinks_and_for_the_zero_one_loss():
    assert losses.absolute.gradient(2, 2) == 0
    assert losses.hinge.gradient(-1, -1) == 0
    assert_array_equal(losses.zero_one.gradient(["a", "b"], "a"), [0, 0])
    assert_array_equal(losses.zero_one.hessian(["a", "b"], "a"), [0, 0])


def test_weighted_risks_equal_scikit_learns():
    rng = np.random.default_rng(0)
    y, f, w = rng.choice([-1, 1], 50), rng.normal(size=50), rng.random(50)
    for loss, reference, ours, theirs in [
        (losses.zero_one, metrics.zero_one_loss, np.sign(f), np.sign(f)),
        (losses.squared, metrics.mean_squared_error, f, f),
        (losses.absolute, metrics.mean_absolute_error, f, f),
        (losses.log, metrics.log_loss, f, expit(f)),
        (losses.hinge, metrics.hinge_loss, f, f),
    ]:
        assert_allclose(loss.risk(y, ours, w), reference(y, theirs, sample_weight=w), rtol=1e-12)


def test_log_loss_keeps_its_digits_at_extreme_scores():
    assert_allclose(losses.log(1, [-1000, 50]), [1000, math.exp(-50)], rtol=1e-14)
    assert_allclose(losses.log.gradient(1, [-1000, 50]), [-1, -math.exp(-50)], rtol=1e-14)
    assert_allclose(losses.log.hessian(1, [-50, 50]), math.exp(-50), rtol=1e-14)
    assert_array_equal(losses.log([1, -1], logit([1.0, 1.0])), [0, np.inf])


def test_cross_entropy_equals_scikit_learns_and_has_its_derivatives():
    rng = np.random.default_rng(0)
    labels, f, loss = rng.integers(3, size=20), rng.normal(size=(20, 3)), losses.cross_entropy
    y, p = np.eye(3)[labels], np.exp(f) / np.exp(f).sum(axis=1, keepdims=True)
    assert_allclose(losses.softmax(f + 1000), p, rtol=1e-11)
    assert_allclose(loss.risk(y, f - 1000), metrics.log_loss(labels, p), rtol=1e-11)
    for c, h in enumerate(1e-5 * np.eye(3)):
        assert_allclose(loss.gradient(y, f)[:, c], (loss(y, f + h) - loss(y, f - h)) / 2e-5, 1e-6)
        slope = (loss.gradient(y, f + h) - loss.gradient(y, f - h)) / 2e-5
        assert_allclose(loss.hessian(y, f)[:, c], slope[:, c], rtol=1e-6)
    with pytest.raises(ValueError, match="column for each class"):
        loss(labels, f)


def test_a_row_of_weight_zero_does_not_count():
    assert losses.log.risk([1, 1], [0, -np.inf], [1, 0]) == pytest.approx(math.log(2))


def test_small_unsigned_integers_do_not_wrap():
    assert_array_equal(losses.squared(np.uint8([1]), np.uint8([201])), [40_000])


def test_series_are_matched_by_position():
    y, f = pd.Series(["a", "b"], index=[1, 0]), pd.Series(["a", "b"], dtype="category")
    assert losses.zero_one.risk(y, f) == 0


@pytest.mark.parametrize("name", MARGIN)
def test_labels_0_and_1_are_refused(name):
    with pytest.raises(ValueError, match=r"2 \* y - 1"):
        getattr(losses, name)([0, 1], [0.3, 0.3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: losses.squared([1, 2], [[1], [2]]), "shape"),
        (lambda: losses.squared([1, None], [1, 2]), "gap .* row 1"),
        (lambda: losses.absolute(np.inf, 2), "infinity"),
        (lambda: losses.squared(["tall"], [1]), "needs numbers.*'tall'"),
        (lambda: losses.zero_one(["a", np.nan], "a"), "gap"),
        (lambda: losses.zero_one(["1", "0"], [1, 0]), "text"),
        (lambda: losses.zero_one([1, 0], [0.9, 0.2]), "not scores"),
        (lambda: losses.zero_one([1, 0], np.array([0.9, 0.2], dtype=object)), "not scores"),
        (lambda: losses.squared.risk([], []), "no rows"),
        (lambda: losses.squared.risk([1, 2], 0, [1]), "2 rows"),
        (lambda: losses.squared.risk([1, 2], 0, [2, -1]), "negative"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
