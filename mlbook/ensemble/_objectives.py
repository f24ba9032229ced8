"""A loss bound to its targets: what boosting needs to know of it.

The scores f have a column for each row, and one row, or a row for each of three or more classes.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from mlbook import losses
from mlbook._typing import Floats, Ints
from mlbook.ensemble._median import weighted_median

EPSILON = float(np.finfo(float).eps)


class Objective(NamedTuple):
    """The squared loss counts half here, so that its gradient is minus the residual."""

    loss: losses.Loss
    y: NDArray[Any]  # shaped like f: numbers, ±1, or one-hot
    weights: Floats

    @classmethod
    def of_labels(cls, codes: Ints, n_classes: int, weights: Floats) -> Self:
        """The log loss."""
        if n_classes == 2:
            return cls(losses.log, 2.0 * codes[None] - 1, weights)
        return cls(losses.cross_entropy, codes == np.arange(n_classes)[:, None], weights)

    def of_rows(self, rows: Ints | slice) -> Self:
        return self._replace(y=self.y[:, rows], weights=self.weights[rows])

    def best_constant(self) -> Floats:
        """The scores of least loss that are the same for every row."""
        if self.loss is losses.absolute:
            return weighted_median(self.y, self.weights)
        mean = np.einsum("ci,i->c", self.y, self.weights) / self.weights.sum()
        if self.loss is losses.squared:  # a second pass, so that a large offset costs no digits
            return (
                mean
                + np.einsum("ci,i->c", self.y - mean[:, None], self.weights) / self.weights.sum()
            )
        if self.loss is losses.log:
            return logit(np.clip((1 + mean) / 2, EPSILON, 1 - EPSILON))
        logs = np.log(np.maximum(mean, EPSILON))
        return logs - logs.mean()

    def derivatives(self, f: Floats) -> tuple[Floats, Floats]:
        """The loss's first and second derivatives at each score, not yet weighted."""
        g, h = self.loss._derivatives(self.y.T, f.T)
        if self.loss is losses.squared:
            g *= 0.5
            h *= 0.5
        return g.T, h.T

    def risk(self, f: Floats) -> float:
        """The weighted mean loss, with the squared loss in full."""
        values = self.loss._value(self.y.T, f.T).ravel()
        return float(np.einsum("i,i", values, self.weights) / self.weights.sum())


def probabilities(scores: Floats) -> Floats:
    """From scores with a row for each query, and one column or one for each class."""
    return expit(scores * [-1, 1]) if scores.shape[1] == 1 else losses.softmax(scores)
