"""Naive Bayes for measurements."""

from typing import Any

import numpy as np

from mlbook._compile import kernel, rough_kernel
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import check_features, check_real, check_spread
from mlbook.naive_bayes._base import BaseNB, as_prior


class GaussianNB(BaseNB):
    """Each feature is Gaussian in each class, with a mean and a variance of its own.

    A column that is constant over the training rows, rounding aside, is left out.

    Parameters
    ----------
    priors : array-like of shape (n_classes,), optional
    var_smoothing : float, default=1e-9
        This share of each column's own overall variance is added to its variance in every class,
        so the units of the columns do not matter.

    Attributes
    ----------
    theta_, var_ : ndarrays of shape (n_classes, n_features)
    epsilon_ : ndarray of shape (n_features,)
        What was added to the variances.
    classes_, class_count_, class_prior_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = GaussianNB().fit([[0], [1], [4], [5]], [0, 0, 1, 1])
    >>> model.predict_proba([[2.4]]).round(3).tolist()
    [[0.832, 0.168]]
    """

    def __init__(self, *, priors: Any = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    @property
    def class_prior_(self) -> Floats:
        """P(c)."""
        return np.exp(self._log_prior)

    def _check_parameters(self) -> None:
        check_real("var_smoothing", self.var_smoothing, minimum=0)

    def _read(self, X: Any, learn: bool) -> Floats:
        return check_features(self, X, reset=not self.__sklearn_is_fitted__())

    def _start(self, n_classes: int, X: Floats) -> None:
        self._moments = np.zeros((3, n_classes, X.shape[1]))

    def _prior(self, class_count: Floats) -> Floats:
        if self.priors is None:
            return class_count / class_count.sum()
        return as_prior(self.priors, "priors", len(class_count))

    def _absorb(self, X: Floats, labels: Ints, weights: Floats, class_count: Floats) -> None:
        moments = self._moments.copy()
        origins, means, squares = moments
        update_moments(X, labels, weights, self.class_count_.copy(), origins, means, squares)
        shares, origin = class_count / class_count.sum(), origins[class_count.argmax()]
        with np.errstate(all="ignore"):
            variances = squares / np.where(class_count > 0, class_count, 1)[:, None]
            centres = (origins - origin + means) * (class_count > 0)[:, None]
            overall = shares @ (variances + (centres - shares @ centres) ** 2)
        for j in np.flatnonzero(~((overall > 1e-200) & (overall < 1e200))):
            check_spread(abs(X[weights > 0, j] / 2 - origin[j] / 2).max(), self._name(j))
        # 0.1 + 0.2 among many 0.3s is rounding, which the model would take as decisive.
        self._varies = np.sqrt(overall) > 4 * np.finfo(float).eps * abs(origin)
        self._moments, self.epsilon_ = moments, self.var_smoothing * overall
        self.theta_, self.var_ = origins + means, variances + self.epsilon_

    def _add_log_likelihood(self, X: Floats, log_prior: Floats) -> tuple[Floats, None]:
        seen = self.class_count_ > 0
        used = seen[:, None] & self._varies
        variances = np.where(used, self.var_, 1 / (2 * np.pi))  # whose log-normaliser is 0
        if not variances.all():
            c, j = np.argwhere(variances == 0)[0]
            raise ValueError(
                f"{self._name(j)} is constant in the class {self.classes_.tolist()[c]!r}, so it "
                "has no density there. Fit with var_smoothing above 0."
            )
        offsets = np.where(seen, log_prior - np.log(2 * np.pi * variances).sum(axis=1) / 2, -np.inf)
        scales, scores = used / np.sqrt(2 * variances), np.empty((len(X), len(seen)))
        n_threads = count_threads(None, X.size * len(seen))
        run_all(
            lambda rows: sum_squares(X[rows], self.theta_, scales, scores[rows]),
            blocks(len(X), 1 + 10**8 // scales.size, n_threads),
            n_threads,
        )
        return np.subtract(offsets, scores, out=scores), None

    def _name(self, j: int | np.integer) -> str:
        return f"Column {self._columns[j] if self._columns else int(j)!r} of X"


@kernel
def update_moments(
    X: Floats,
    labels: Ints,
    weights: Floats,
    counts: Floats,
    origins: Floats,
    means: Floats,
    squares: Floats,
) -> None:
    """Welford's update of each class's means and sums of squared deviations, row by row.

    Means are measured from the class's first row, so that timestamps keep their digits.
    """
    for i in range(len(X)):
        c, weight = labels[i], weights[i]
        if weight > 0:
            before = counts[c]
            if before == 0:
                for j in range(X.shape[1]):
                    origins[c, j] = X[i, j]
            counts[c] = before + weight
            step = weight / counts[c]
            for j in range(X.shape[1]):
                deviation = X[i, j] - origins[c, j] - means[c, j]
                means[c, j] += step * deviation
                squares[c, j] += before * step * deviation * deviation


@rough_kernel
def sum_squares(X: Floats, means: Floats, scales: Floats, out: Floats) -> None:
    """By differences: expanding the square would lose every digit of a timestamp."""
    for i in range(len(X)):
        for c in range(len(means)):
            total = 0.0
            for j in range(X.shape[1]):
                z = (X[i, j] - means[c, j]) * scales[c, j]
                total += z * z
            out[i, c] = total
