"""The forward and the backward pass.

Each example is a column, so the equations for one example hold unchanged for a batch.

>>> from mlbook.neural_network import relu
>>> layers = [Layer(np.array([[2.0, -1.0]]), np.array([0.5]), relu)]
>>> a = forward(layers, np.array([[3.0], [1.0]]))
>>> ((dW, db),) = backward(layers, a, a[-1] - 4)  # half the squared error, with the target 4
>>> a[-1].tolist(), dW.tolist(), db.tolist()
([[5.5]], [[4.5, 1.5]], [1.5])
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlbook.neural_network._activations import Activation, Array


class Layer(NamedTuple):
    """W[j, k] is the weight into unit j of this layer from unit k of the one before."""

    W: Array
    b: Array
    activation: Activation


def forward(layers: Sequence[Layer], x: Array) -> list[Array]:
    """The input, and then each layer's activations. Each column of x is an example."""
    if x.ndim != 2:
        raise ValueError("x needs a column for each example. For one example, pass x[:, None].")
    a = [x]
    for W, b, activation in layers:
        z = W @ a[-1] + b[:, None]
        a.append(activation.apply(z))
    return a


def backward(layers: Sequence[Layer], a: list[Array], slope: Array) -> list[tuple[Array, Array]]:
    """Each layer's ∂L/∂W and ∂L/∂b, summed over the examples.

    `a` is what `forward` returned, and `slope` is ∂L/∂a at the output, for any loss L.
    """
    slope = np.array(slope, a[-1].dtype)  # a copy, which `chain` overwrites
    if slope.shape != a[-1].shape:
        raise ValueError(f"slope has shape {slope.shape}, but the output has {a[-1].shape}.")
    gradients, ones = [], np.ones(slope.shape[1], slope.dtype)
    for layer in reversed(range(len(layers))):  # it takes a[layer], and gives a[layer + 1]
        W, _, activation = layers[layer]
        delta = activation.chain(a[layer + 1], slope)
        gradients.append((delta @ a[layer].T, delta @ ones))
        if layer > 0:
            slope = np.dot(W.T, delta)
    return gradients[::-1]
