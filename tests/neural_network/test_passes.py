import numpy as np
import pytest
import scipy.sparse
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

from mlbook import losses
from mlbook.neural_network import (
    Layer,
    Network,
    Objective,
    backward,
    forward,
    half_squared,
    identity,
    relu,
    sigmoid,
    softmax,
    tanh,
)

ENDINGS = {
    "linear, squared": (identity, half_squared),
    "sigmoid, squared": (sigmoid, losses.squared),
    "softmax, squared": (softmax, half_squared),
    "relu, absolute": (relu, losses.absolute),
    "tanh, exponential": (tanh, losses.exponential),
    "log": (identity, losses.log),
    "hinge": (identity, losses.hinge),
    "cross-entropy": (identity, losses.cross_entropy),
}


def differences(function, theta, h=1e-6):
    return np.array([function(theta + e) - function(theta - e) for e in h * np.eye(len(theta))]) / (
        2 * h
    )


def test_mazurs_example():
    network = Network([2, 2, 2], sigmoid, sigmoid)
    theta = network.flatten(
        [([[0.15, 0.2], [0.25, 0.3]], [0.35, 0.35]), ([[0.4, 0.45], [0.5, 0.55]], [0.6, 0.6])]
    )
    x, y = np.array([[0.05, 0.1]]), np.array([[0.01, 0.99]])
    _, hidden, output = forward(network.layers(theta), x.T)
    objective = Objective(network, half_squared, x, y)
    value, gradient = objective(theta)
    first, second = network.layers(theta - 0.5 * gradient)
    frozen = network.flatten([(first.W, [0.35, 0.35]), (second.W, [0.6, 0.6])])
    for found, expected in [
        (hidden.ravel(), [0.593269992107, 0.59688437826]),
        (output.ravel(), [0.751365069552, 0.772928465321]),
        (value, 0.29837110876),
        (first.W, [[0.149780716133, 0.199561432266], [0.249751143632, 0.299502287265]]),
        (second.W, [[0.358916479718, 0.408666186076], [0.511301270239, 0.561370121108]]),
        (first.b, [0.345614322655, 0.345022872647]),
        (second.b, [0.530750719186, 0.619049118258]),
        (objective(frozen)[0], 0.291027773694),
        (objective(theta - 0.5 * gradient)[0], 0.280471446791),
    ]:
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("hidden", [identity, sigmoid, tanh, relu], ids=lambda a: type(a).__name__)
def test_every_gradient_equals_finite_differences(hidden, ending):
    rng, (output, loss) = np.random.default_rng(0), ENDINGS[ending]
    network = Network([4, 5, 4, 3], hidden, output)
    Y = np.eye(3)[rng.integers(3, size=7)]
    Y = Y if loss is losses.cross_entropy else 2 * Y - 1
    objective = Objective(network, loss, rng.normal(size=(7, 4)), Y, rng.random(7), alpha=0.3)
    theta, rows = network.initial(0), np.array([5, 0, 2, 3])
    expected = differences(lambda t: objective(t, rows)[0], theta)
    np.testing.assert_allclose(objective(theta, rows)[1], expected, rtol=0, atol=1e-8)


@given(st.lists(st.integers(1, 4), min_size=2, max_size=6), st.sampled_from("CF"), st.booleans())
def test_any_depth_layout_and_kind_of_matrix(sizes, order, is_sparse):
    rng, network = np.random.default_rng(0), Network(sizes, tanh, order=order)
    X, Y = rng.normal(size=(3, sizes[0])), rng.normal(size=(3, sizes[-1]))

    def by_rows(theta):
        layers, total = network.layers(theta), 0
        for a, y in zip(X, Y, strict=True):
            for W, b, _ in layers[:-1]:
                a = np.tanh(W @ a + b)
            total += np.sum((layers[-1].W @ a + layers[-1].b - y) ** 2) / 2
        return (total + 0.7 / 2 * sum(np.sum(W**2) for W, *_ in layers)) / 3

    theta, matrix = network.initial(1), scipy.sparse.csr_array(X) if is_sparse else X
    value, gradient = Objective(network, half_squared, matrix, Y, alpha=0.7)(theta)
    assert value == pytest.approx(by_rows(theta))
    np.testing.assert_allclose(gradient, differences(by_rows, theta), rtol=0, atol=1e-8)


def test_activations_at_extremes():
    z = np.array([[-1e4, -40, 0, 0.5, 1e4]]).T
    np.testing.assert_allclose(sigmoid(z), scipy.special.expit(z))
    np.testing.assert_allclose(softmax(z), scipy.special.softmax(z))
    assert relu(z).ravel().tolist() == [0, 0, 0, 0.5, 1e4]
    assert sigmoid(0) == 0.5


def test_the_passes_change_no_argument():
    layers = [Layer(np.ones((2, 2)), np.ones(2), tanh)]
    x, slope = np.ones((2, 1)), np.ones((2, 1))
    a = forward(layers, x)
    backward(layers, a, slope)
    assert np.all(np.hstack([x, slope, layers[0].W]) == 1)
    assert np.all(a[1] == np.tanh(3))


def test_wrong_shapes_are_named():
    network = Network([2, 1], tanh)
    with pytest.raises(ValueError, match="column for each example"):
        forward(network.layers(np.ones(3)), np.ones(2))
    with pytest.raises(ValueError, match="theta has shape"):
        network.layers(np.ones(4))
    with pytest.raises(ValueError, match="Y has shape"):
        Objective(network, half_squared, np.ones((5, 2)), np.ones(5))


def test_half_squared_has_its_derivatives():
    found = half_squared(1, 4), half_squared.gradient(1, 4), half_squared.hessian(1, 4)
    assert found == (4.5, 3, 1)
