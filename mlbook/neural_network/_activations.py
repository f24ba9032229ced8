"""Activation functions, each beside its derivative. A row is a unit, and a column an example."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook import losses
from mlbook._compile import kernel
from mlbook._validation import as_floats

Array = NDArray[Any]  # of 32-bit or 64-bit floats


class Activation(ABC):
    """A function a = ψ(z). Both methods may overwrite their last argument, to save an array."""

    def __call__(self, z: Any) -> Array:
        """ψ(z), as a new array."""
        return self.apply(as_floats(z, "z").copy())

    @abstractmethod
    def apply(self, z: Array) -> Array:
        """a = ψ(z)."""

    @abstractmethod
    def chain(self, a: Array, slope: Array) -> Array:
        """∂L/∂z, from the slope ∂L/∂a."""


class Identity(Activation):
    """A linear unit."""

    def apply(self, z: Array) -> Array:
        return z

    def chain(self, a: Array, slope: Array) -> Array:
        return slope


class Sigmoid(Activation):
    """1 / (1 + exp(−z))."""

    def apply(self, z: Array) -> Array:
        with np.errstate(over="ignore"):  # 1 / (1 + ∞) is rightly 0
            np.exp(np.negative(z, out=z), out=z)
        z += 1
        return np.divide(1, z, out=z)

    def chain(self, a: Array, slope: Array) -> Array:
        slope *= a
        slope *= 1 - a
        return slope


class Tanh(Activation):
    """The hyperbolic tangent."""

    def apply(self, z: Array) -> Array:
        return np.tanh(z, out=z)

    def chain(self, a: Array, slope: Array) -> Array:
        slope *= 1 - a * a
        return slope


class ReLU(Activation):
    """max(0, z). At the kink its slope is taken to be 0."""

    def apply(self, z: Array) -> Array:
        z = np.asarray(z, order="C")
        zero_negatives(z.ravel())
        return z

    def chain(self, a: Array, slope: Array) -> Array:
        slope = np.asarray(slope, order="C")
        zero_where_off(a.ravel(), slope.ravel())
        return slope


# NumPy takes five times as long over each of these two.
@kernel
def zero_negatives(z: Array) -> None:
    zero = np.float32(0)  # an integer would widen float32 to float64
    for j in range(len(z)):
        z[j] = zero if z[j] < zero else z[j]


@kernel
def zero_where_off(a: Array, slope: Array) -> None:
    zero = np.float32(0)
    for j in range(min(len(a), len(slope))):
        slope[j] = slope[j] if a[j] > zero else zero


class Softmax(Activation):
    """Each column as probabilities. Every output depends on every z."""

    def apply(self, z: Array) -> Array:
        return losses.softmax(z.T).T

    def chain(self, a: Array, slope: Array) -> Array:
        return a * (slope - (a * slope).sum(axis=0))


identity, sigmoid, tanh, relu, softmax = Identity(), Sigmoid(), Tanh(), ReLU(), Softmax()
ACTIVATIONS = {"identity": identity, "logistic": sigmoid, "tanh": tanh, "relu": relu}
