"""Loss functions L(y, f), each with its first two derivatives in f (chapter 1).

=============== ======================= ==================================
loss            L(y, f)                 y and f
=============== ======================= ==================================
``zero_one``    1 if y ≠ f, else 0      labels of any type
``squared``     (y − f)²                numbers
``absolute``    abs(y − f)              numbers
``log``         ln(1 + exp(−y f))       y is −1 or +1; f is a real score
``hinge``       max(0, 1 − y f)         likewise
``exponential`` exp(−y f)               likewise
=============== ======================= ==================================

`cross_entropy` is the log loss for any number of classes. It takes a row of y and of f for each
example. The others work element by element.
At a kink the gradient is 0, which is one of the subgradients.

>>> squared([3, 5], [1, 6]).tolist(), squared.gradient([3, 5], [1, 6]).tolist()
([4.0, 1.0], [-4.0, 2.0])
>>> zero_one.risk(["cat", "dog", "dog", "dog"], "dog")
0.25
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import expit

from mlbook._typing import Floats
from mlbook._validation import as_floats, as_label_array, as_weights, distinct_labels, has_gaps

__all__ = [
    "Loss",
    "absolute",
    "cross_entropy",
    "exponential",
    "hinge",
    "log",
    "softmax",
    "squared",
    "zero_one",
]


class Loss(ABC):
    """A loss. A subclass gives the three formulas; the public methods check the arguments."""

    def __call__(self, y: Any, f: Any) -> Floats:
        """L(y, f). The arguments have the same shape, or one of them is a single value."""
        return self._value(*self._checked(y, f))

    def gradient(self, y: Any, f: Any) -> Floats:
        """∂L/∂f."""
        return self._gradient(*self._checked(y, f))

    def hessian(self, y: Any, f: Any) -> Floats:
        """∂²L/∂f²."""
        return self._hessian(*self._checked(y, f))

    def risk(self, y: Any, f: Any, sample_weight: Any = None) -> float:
        """The empirical risk: the mean loss, with an optional weight for each row."""
        losses = np.atleast_1d(self(y, f))
        if losses.size == 0:
            raise ValueError("The risk of no rows is undefined.")
        weights = as_weights(sample_weight, len(losses))
        counted = weights > 0  # an infinite loss times a weight of 0 would be NaN
        return float(np.average(losses[counted], axis=0, weights=weights[counted]).mean())

    def _checked(self, y: Any, f: Any) -> tuple[Any, Any]:
        y, f = self._convert(y, f)
        if y.ndim and f.ndim and y.shape != f.shape:
            # Broadcasting (N,) against (N, 1) would silently compare every row with every other.
            raise ValueError(f"y has shape {y.shape}, but f has shape {f.shape}.")
        y, f = np.broadcast_arrays(y, f)
        return y, f

    def _convert(self, y: Any, f: Any) -> tuple[Any, Any]:
        return as_floats(y, "y"), as_floats(f, "f")

    @abstractmethod
    def _value(self, y: Floats, f: Floats) -> Floats: ...

    @abstractmethod
    def _gradient(self, y: Floats, f: Floats) -> Floats: ...

    def _hessian(self, y: Floats, f: Floats) -> Floats:
        return np.zeros(f.shape)  # right for a loss that is made of straight pieces

    def _derivatives(self, y: Floats, f: Floats) -> tuple[Floats, Floats]:
        """Both at once, for a loss whose two share their costly part."""
        return self._gradient(y, f), self._hessian(y, f)


class ZeroOneLoss(Loss):
    """1 for a wrong label. It is flat wherever it has a derivative, so gradients cannot use it."""

    def _value(self, y: Floats, f: Floats) -> Floats:
        return np.asarray(y != f).astype(np.float64)

    def _gradient(self, y: Floats, f: Floats) -> Floats:
        return np.zeros(f.shape)

    def _convert(self, y: Any, f: Any) -> tuple[Any, Any]:
        if has_gaps(y) or has_gaps(f):
            raise ValueError("The labels contain a gap (NaN or None). Drop those rows.")
        y, f = as_label_array(y), as_label_array(f)
        sides = distinct_labels(y), distinct_labels(f)
        y_is_text, f_is_text = ({isinstance(a, str) for a in side} for side in sides)
        if y.size and f.size and y_is_text.isdisjoint(f_is_text):
            raise ValueError("One of y and f holds text and the other does not: none could match.")
        if any(isinstance(a, float | np.floating) and a % 1 for a in sides[0] | sides[1]):
            raise ValueError("The 0-1 loss compares labels, not scores. Threshold the scores.")
        return y, f


class SquaredLoss(Loss):
    """(y − f)². The best constant prediction is the mean."""

    def _value(self, y: Floats, f: Floats) -> Floats:
        return (y - f) ** 2

    def _gradient(self, y: Floats, f: Floats) -> Floats:
        return 2 * (f - y)

    def _hessian(self, y: Floats, f: Floats) -> Floats:
        return np.full(f.shape, 2.0)


class AbsoluteLoss(Loss):
    """abs(y − f). The best constant prediction is a median."""

    def _value(self, y: Floats, f: Floats) -> Floats:
        return np.abs(y - f)

    def _gradient(self, y: Floats, f: Floats) -> Floats:
        return np.sign(f - y)


class MarginLoss(Loss):
    """A loss that depends on the margin y f, for y = ±1. The score f may be infinite."""

    def _convert(self, y: Any, f: Any) -> tuple[Any, Any]:
        y = as_floats(y, "y")
        if np.any(np.abs(y) != 1):
            raise ValueError("This loss needs the labels −1 and +1. For 0 and 1, pass 2 * y - 1.")
        return y, as_floats(f, "f", allow_infinity=True)


class LogLoss(MarginLoss):
    """−ln P(y | x), where the score f is the log-odds of y = +1, so P(y | x) = expit(y f)."""

    def _value(self, y: Floats, f: Floats) -> Floats:
        return np.logaddexp(0, -y * f)  # ln(1 + exp(−y f)), without overflow

    def _gradient(self, y: Floats, f: Floats) -> Floats:
        return -y * expit(-y * f)

    def _hessian(self, y: Floats, f: Floats) -> Floats:
        return expit(f) * expit(-f)

    def _derivatives(self, y: Floats, f: Floats) -> tuple[Floats, Floats]:
        odds = np.exp(np.minimum(y * f, 700))  # of being right
        wrong = 1 / (1 + odds)
        return -y * wrong, odds * wrong * wrong


class HingeLoss(MarginLoss):
    """max(0, 1 − y f): nothing is paid once the margin reaches 1."""

    def _value(self, y: Floats, f: Floats) -> Floats:
        return np.maximum(0, 1 - y * f)

    def _gradient(self, y: Floats, f: Floats) -> Floats:
        return np.where(y * f < 1, -y, 0.0)


class ExponentialLoss(MarginLoss):
    """exp(−y f)."""

    def _value(self, y: Floats, f: Floats) -> Floats:
        return np.exp(-y * f)

    def _gradient(self, y: Floats, f: Floats) -> Floats:
        return -y * np.exp(-y * f)

    def _hessian(self, y: Floats, f: Floats) -> Floats:
        return np.exp(-y * f)


def softmax(scores: Any) -> Floats:
    """Each row of scores as probabilities: exp(f_c) / Σ exp(f).

    >>> softmax([[1000, 1000, -1000]]).tolist()
    [[0.5, 0.5, 0.0]]
    """
    exponentials = np.exp(_below_largest(np.asarray(scores)))
    exponentials /= np.einsum("...c->...", exponentials)[..., None]
    return exponentials


def _below_largest(scores: Floats) -> Floats:
    """Now the largest exponential is 1, so their sum can neither overflow nor vanish."""
    # NumPy reduces short rows slowly, so the classes go first.
    return scores - np.ascontiguousarray(scores.T).max(axis=0).T[..., None]


class CrossEntropyLoss(Loss):
    """−Σ y_c ln softmax(f)_c, where a row of y is one-hot or holds probabilities.

    `hessian` gives the diagonal of the matrix of second derivatives.
    """

    def _value(self, y: Floats, f: Floats) -> Floats:
        f = _below_largest(f)
        return np.log(np.einsum("...c->...", np.exp(f))) - np.einsum("...c,...c->...", y, f)

    def _gradient(self, y: Floats, f: Floats) -> Floats:
        return softmax(f) - y

    def _hessian(self, y: Floats, f: Floats) -> Floats:
        return self._derivatives(y, f)[1]

    def _derivatives(self, y: Floats, f: Floats) -> tuple[Floats, Floats]:
        p = softmax(f)
        return p - y, p * (1 - p)

    def _convert(self, y: Any, f: Any) -> tuple[Any, Any]:
        y, f = super()._convert(y, f)
        if not (y.ndim and f.ndim and np.all(y >= 0) and np.allclose(y.sum(axis=-1), 1)):
            raise ValueError(
                "This loss needs a column for each class, and rows of y that sum to 1. "
                "For labels 0 to K − 1, pass numpy.eye(K)[y]."
            )
        return y, f


zero_one = ZeroOneLoss()
squared = SquaredLoss()
absolute = AbsoluteLoss()
log = LogLoss()
hinge = HingeLoss()
exponential = ExponentialLoss()
cross_entropy = CrossEntropyLoss()
