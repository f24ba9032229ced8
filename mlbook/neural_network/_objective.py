"""A network as one flat vector of parameters, and its loss as an objective for the optimisers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_random_state

from mlbook._compile import rough_kernel
from mlbook._scaling import Scaling
from mlbook._typing import Floats, Ints
from mlbook.losses import Loss, SquaredLoss
from mlbook.neural_network._activations import Activation, Array, Sigmoid, identity
from mlbook.neural_network._passes import Layer, backward, forward


class HalfSquaredLoss(SquaredLoss):
    """½ (y − f)², whose slope is simply f − y."""

    def _value(self, y: Floats, f: Floats) -> Floats:
        return super()._value(y, f) / 2

    def _gradient(self, y: Floats, f: Floats) -> Floats:
        return f - y

    def _hessian(self, y: Floats, f: Floats) -> Floats:
        return np.ones(f.shape)


half_squared = HalfSquaredLoss()


@dataclass(frozen=True)
class Network:
    """The shape of a network: its widths, from the input to the output, and its activations.

    `order` is how each W lies in the flat vector. Sparse input is fastest with "F".
    """

    sizes: Sequence[int]
    hidden: Activation
    output: Activation = identity
    order: Literal["C", "F"] = "C"

    @property
    def n_parameters(self) -> int:
        return sum((n_in + 1) * n_out for n_in, n_out in pairwise(self.sizes))

    def layers(self, theta: Array) -> list[Layer]:
        """Views of the flat vector, which follow it when an optimiser changes it."""
        if theta.shape != (self.n_parameters,):
            raise ValueError(f"theta has shape {theta.shape}, not ({self.n_parameters},).")
        layers, start = [], 0
        for n_in, n_out in pairwise(self.sizes):
            middle = start + n_in * n_out
            W = theta[start:middle].reshape((n_out, n_in), order=self.order)
            start = middle + n_out
            layers.append(Layer(W, theta[middle:start], self.hidden))
        layers[-1] = layers[-1]._replace(activation=self.output)
        return layers

    def flatten(self, pairs: Sequence[Sequence[Any]]) -> Array:
        """The flat vector of each layer's W and b."""
        return np.concatenate([np.ravel(part, self.order) for pair in pairs for part in pair[:2]])

    def initial(self, random_state: Any = None) -> Floats:
        """Uniform random parameters, with Glorot and Bengio's variance 2 / (n_in + n_out).

        For sigmoid units it is a third of that, as in scikit-learn.
        """
        rng, pairs = check_random_state(random_state), []
        for n_in, n_out in pairwise(self.sizes):
            bound = np.sqrt((2 if isinstance(self.hidden, Sigmoid) else 6) / (n_in + n_out))
            W = rng.uniform(-bound, bound, (n_in, n_out)).T
            pairs.append((W, rng.uniform(-bound, bound, n_out)))
        return self.flatten(pairs)


class Objective:
    """J = (Σ vᵢ L(yᵢ, output for xᵢ) + ½ α Σ ‖W‖²) / Σ vᵢ, over all the rows or a batch.

    ``objective(theta)`` or ``objective(theta, rows)`` gives J and its gradient, as the optimisers
    need. X and Y have a row for each example. A loss that works element by element is summed over
    the outputs. The data is taken as it is: the estimators are what checks it.

    >>> from mlbook.optimize import Adam, sgd
    >>> from mlbook.neural_network import tanh
    >>> X, Y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0], [1], [1], [0]])
    >>> network = Network([2, 8, 1], tanh)
    >>> objective = Objective(network, half_squared, X, Y)
    >>> *_, last = sgd(objective, network.initial(0), 4, Adam(0.05), batch_size=4, n_epochs=300)
    >>> bool(last.value < 1e-6)
    True
    """

    def __init__(
        self,
        network: Network,
        loss: Loss,
        X: Any,
        Y: Array,
        weights: Floats | None = None,
        alpha: float = 0.0,
        scaling: Scaling | None = None,
    ) -> None:
        if Y.shape != (X.shape[0], network.sizes[-1]):
            raise ValueError(f"Y has shape {Y.shape}, not {(X.shape[0], network.sizes[-1])}.")
        self.network, self.loss, self.alpha = network, loss, alpha
        self.X, self.Y, self.scaling = X, Y, scaling or Scaling()
        self.weights = np.ones(len(Y)) if weights is None else weights
        self._theta: Array | None = None

    def __call__(self, theta: Array, rows: Ints | None = None) -> tuple[float, Array]:
        if theta is not self._theta:  # stochastic descent passes the same array every time
            self._theta, self._layers = theta, self.network.layers(theta)
        X, Y, weights = self.batch(rows, theta.dtype)
        total = float(weights.sum())
        shares = (weights / total).astype(theta.dtype)

        a = forward(self._layers, X.T)
        value = float((shares @ self.loss._value(Y, a[-1].T)).sum())
        gradients = backward(self._layers, a, self.loss._gradient(Y, a[-1].T).T * shares)

        flat, start, price = np.empty_like(theta), 0, theta.dtype.type(self.alpha / total)
        for dW, db in gradients:
            middle = start + dW.size
            value += add_penalty(
                theta[start:middle], dW.ravel(self.network.order), price, flat[start:middle]
            )
            start = middle + db.size
            flat[middle:start] = db
        return value, flat

    def batch(self, rows: Ints | None, dtype: Any) -> tuple[Any, Array, Floats]:
        """Rows are scaled in 64 bits, and only then rounded to `dtype`."""
        X, Y, weights = self.X, self.Y, self.weights
        if rows is not None:
            X = X[rows] if issparse(X) else X.take(rows, axis=0)
            Y, weights = Y.take(rows, axis=0), weights.take(rows)
        return self.scaling.apply(X).astype(dtype, copy=False), Y.astype(dtype, order="F"), weights


@rough_kernel
def add_penalty(W: Array, dW: Array, price: Any, gradient: Array) -> float:
    """Return the penalty on these weights, and write dW plus its gradient, in one pass."""
    squares = price - price  # a zero of the same precision
    for j in range(len(W)):
        gradient[j] = dW[j] + price * W[j]
        squares += W[j] * W[j]
    return float(price * squares / 2)
