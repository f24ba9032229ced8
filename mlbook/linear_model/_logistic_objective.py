"""The objective of logistic regression, with its gradient and Hessian."""

import math
from numbers import Real
from typing import Any, Self

import numpy as np

from mlbook import losses
from mlbook._threads import blocks
from mlbook._typing import Floats, Ints
from mlbook._validation import as_labels, as_weights, check_two_classes
from mlbook.linear_model._logistic_design import Design
from mlbook.linear_model._matrices import as_matrix, refuse_values
from mlbook.optimize._quasi_newton import MOST_PARAMETERS


def binary_loss(f: Floats, z: Ints) -> tuple[Floats, Floats]:
    """Each row's log loss, and its slope π − z, from one exponential that cannot overflow."""
    y = 2.0 * z - 1
    margin = y * f
    small = np.exp(-np.abs(margin))
    loss = np.log1p(small) - np.minimum(margin, 0)
    wrong = np.maximum(small, margin < 0) / (1 + small)  # the other class's probability
    return loss, -y * wrong


def softmax_loss(f: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Each row's log loss, and its slopes π_c − z_c. f has a row for each class, and is reused.

    Nothing is subtracted from 1, so a loss of 1e-20 keeps its digits.
    """
    own = labels * f.shape[1] + np.arange(f.shape[1])
    f -= np.maximum.reduce(f)
    lead = f.take(own)  # over the greatest score, so at most 0
    np.exp(f, out=f).put(own, 0)
    others = np.add.reduce(f)
    f.put(own, -others)
    f /= others + np.exp(lead)
    return np.log1p(others + np.expm1(lead)) - lead, f


def check_price(C: Any) -> float:
    """C, which may be infinite."""
    if not (isinstance(C, Real) and float(C) >= 1e-100):
        raise ValueError(f"C must be at least 1e-100, or numpy.inf for no penalty; got {C!r}.")
    return float(C)


class LogisticObjective:
    """J(θ) = mean log loss + λ ‖w‖² / 2, where λ = 1 / (C N), for the optimisers.

    With two classes, θ is the weights and then the intercept. With K classes it is a flattened
    table with a column for each class, whose last row holds the intercepts.

    Parameters
    ----------
    X : array or sparse matrix of shape (N, d)
    y : array of shape (N,)
        Labels. Of two, the greater is the positive class.
    C : float
        By default there is no penalty.
    sample_weight : array of shape (N,), optional

    Examples
    --------
    >>> objective = LogisticObjective([[-1], [3]], ["no", "yes"])
    >>> value, gradient = objective([0, 0])
    >>> round(value, 4), gradient.tolist()
    (0.6931, [-1.0, 0.0])
    """

    def __init__(self, X: Any, y: Any, C: float = math.inf, sample_weight: Any = None) -> None:
        matrix = as_matrix(X)
        N, d = matrix.shape
        classes, labels = as_labels(y, N)
        check_two_classes(classes)
        weights = as_weights(sample_weight, N)
        design = Design(matrix, np.zeros(d), np.ones(d), intercept=True)
        if not np.isfinite(design.row_squares.max()):
            refuse_values(X)
        self._prepare(design, labels, weights, len(classes), 1 / (check_price(C) * weights.sum()))

    @classmethod
    def _of_design(
        cls, design: Design, labels: Ints, weights: Floats, n_classes: int, lam: float
    ) -> Self:
        """The same objective, as a function of the parameters of centred and scaled columns."""
        objective = cls.__new__(cls)
        objective._prepare(design, labels, weights, n_classes, lam)
        return objective

    def _prepare(
        self, design: Design, labels: Ints, weights: Floats, n_classes: int, lam: float
    ) -> None:
        self.design, self.labels, self.shares = design, labels, weights / weights.sum()
        self.lam, self.n_scores = lam, 1 if n_classes == 2 else n_classes
        self.shape = design.d + 1, self.n_scores
        self.n_parameters = math.prod(self.shape)
        # An intercept that is switched off has no slope. A penalty holds it at 0.
        self.prices = np.vstack([lam * design.unit**2, 1 - design.one])
        # Of each row's loss, at the last call on all the rows.
        self.slopes = np.zeros((self.n_scores, design.N))

    def __call__(self, theta: Any, rows: Ints | None = None) -> tuple[float, Floats]:
        """J and its gradient; or, for `sgd`, their estimates from some of the rows."""
        table = self._table(theta)
        w, b = self.design.fold(table)

        def add(rows: Any, totals: Floats) -> float:
            X, shares = self.design.block(rows, self.n_scores), self.shares[rows]
            f = X.times(w)
            f += b
            loss, slopes = (binary_loss if len(f) == 1 else softmax_loss)(f, self.labels[rows])
            if isinstance(rows, slice):
                self.slopes[:, rows] = slopes
            slopes *= shares
            X.add_rows(slopes, totals[:-1])
            totals[-1] += np.add.reduce(slopes, 1)
            return float(loss.ravel().dot(shares))

        if rows is None:
            value, totals = self.design.sweep(add, self.n_scores)
        else:
            totals, times = np.zeros(self.shape), self.design.N / len(rows)
            value = add(rows, totals) * times
            totals *= times
        pull = self.prices * table
        gradient = self.design.unfold(totals)
        gradient += pull
        return value + float(np.vdot(pull, table)) / 2, gradient.ravel()

    def hessian(self, theta: Any) -> Floats:
        """The matrix of second derivatives."""
        if self.n_parameters > MOST_PARAMETERS:
            raise ValueError(
                f"A Hessian is limited to {MOST_PARAMETERS:,} parameters, and there are "
                f"{self.n_parameters:,}. Use lbfgs."
            )
        return self._hessian_of(self._table(theta), np.arange(self.design.N), self.shares)

    def _hessian_of(self, table: Floats, rows: Ints, shares: Floats) -> Floats:
        n, (width, K) = self.n_parameters, self.shape
        total = np.zeros((n, n))
        for part in blocks(len(rows), 256 + 2**17 // n):
            X = self.design.dense(rows[part], np.arange(width - 1))
            if K == 1:
                X *= np.sqrt(shares[part] * losses.log._hessian(X, (X @ table)[:, 0]))[:, None]
            else:
                p = losses.softmax(X @ table) * np.sqrt(shares[part])[:, None]
                X = np.einsum("ij,ic->ijc", X, p).reshape(len(X), n)
            total += X.T @ X
        if K > 1:
            # The block of classes c and c' has the factor −π_c π_c'. Each row of blocks sums to 0.
            grid, c = total.reshape(width, K, width, K), np.arange(K)
            grid *= np.eye(K)[:, None, :] - 1
            grid[:, c, :, c] = -grid.sum(axis=3).transpose(1, 0, 2)
        total.flat[:: n + 1] += np.repeat(self.prices, K)
        return total

    def _without_flats(self, hessian: Floats) -> Floats:
        """Add curvature where softmax has none: in moving all the classes together."""
        if self.n_scores > 1:
            grid, j = hessian.reshape(2 * self.shape), np.arange(self.shape[0])
            grid[j, :, j, :] += hessian.diagonal().reshape(self.shape).min(axis=1)[:, None, None]
        return hessian

    def _of_rows(self, rows: Ints) -> "LogisticObjective":
        """The objective of a sample of the rows, with the same parameters."""
        return self._on(self.design.of_rows(rows), rows)

    def _on(self, design: Design, rows: Ints | slice = slice(None)) -> "LogisticObjective":
        """The same labels, weights and penalty, with another design for these rows."""
        n_classes = max(2, self.n_scores)
        return self._of_design(design, self.labels[rows], self.shares[rows], n_classes, self.lam)

    def _margin_range(self, theta: Floats) -> tuple[float, float]:
        """The least and greatest lead of a row's own class over another, in the rows that count."""
        w, b = self.design.fold(self._table(theta))
        ranges: list[tuple[float, float]] = []

        def visit(rows: slice, _: Floats) -> None:
            f, labels = self.design.block(rows).times(w) + b, self.labels[rows]
            f = np.vstack([np.zeros_like(f), f]) if len(f) == 1 else f
            is_rival = (np.arange(len(f))[:, None] != labels) & (self.shares[rows] > 0)
            leads = (f[labels, np.arange(len(labels))] - f)[is_rival & present[:, None]]
            ranges.append((leads.min(initial=np.inf), leads.max(initial=-np.inf)))

        present = np.bincount(self.labels, self.shares, max(2, self.n_scores)) > 0
        self.design.sweep(visit, self.n_scores)
        return min(low for low, _ in ranges), max(high for _, high in ranges)

    def _table(self, theta: Any) -> Floats:
        table = np.asarray(theta, np.float64)
        if table.size != self.n_parameters:
            raise ValueError(
                f"theta has {table.size} entries, but this objective needs {self.n_parameters}: "
                "the weights, and then the intercepts."
            )
        return table.reshape(self.shape)
