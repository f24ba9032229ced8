"""Locally weighted regression."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from mlbook._compile import rough_kernel
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import as_targets, as_weights, check_features, check_real
from mlbook.linear_model._design import Design
from mlbook.linear_model._least_squares import least_squares

BANDWIDTHS = 2.0 ** np.arange(3, -8.1, -0.5)
# The bandwidth is chosen on as many rows as this work allows, within these limits.
PROBE_WORK, FEWEST_PROBES, MOST_PROBES = 2 * 10**8, 64, 512
# The search stops after this many bandwidths in a row that are no better.
PATIENCE = 4
BLOCK_CELLS, CHUNK = 2**16, 512
# It keeps the equations solvable, and a weight below exp(-FAINTEST) clear of subnormal numbers.
LEAST_ALPHA, FAINTEST = 1e-12, 300.0
FARTHEST = 1e50


class LocallyWeightedRegression(RegressorMixin, BaseEstimator):
    """For each query, fit a line in which a row at distance r has the weight exp(-r² / 2h²).

    Distances are measured in standard deviations of each column, so units do not matter. Where
    no row lies within h of a query, h grows to reach the nearest one.

    Parameters
    ----------
    bandwidth : float, optional
        h. By default it is chosen by leave-one-out error, on a sample of up to 512 rows.
    alpha : float, default=0.01
        Steadies lines that rest on few rows. The weighted mean squared error is penalised by
        alpha h² ‖w - w₀‖², where w₀ is the slope of the least-squares fit to all the rows.

    Attributes
    ----------
    bandwidth_ : float
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 41)[:, None]
    >>> model = LocallyWeightedRegression(bandwidth=0.1).fit(x, abs(x[:, 0]))
    >>> model.predict([[-0.5], [0.75]]).round(3).tolist()
    [0.5, 0.75]
    """

    def __init__(self, bandwidth: float | None = None, *, alpha: float = 0.01) -> None:
        self.bandwidth = bandwidth
        self.alpha = alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store the rows, and choose the bandwidth if none was given."""
        self.__dict__.pop("bandwidth_", None)
        self._alpha = max(check_real("alpha", self.alpha, 0, 1e30), LEAST_ALPHA)
        if self.bandwidth is not None:
            check_real("bandwidth", self.bandwidth, 1e-30, 1e30)
        points = check_features(self, X, reset=True)
        y = column_or_1d(as_targets(y, len(points)), warn=True)
        weights = as_weights(sample_weight, len(y))
        design = Design(X if hasattr(X, "columns") else points, y, weights, fit_intercept=True)
        slopes, d = least_squares(design, 0.0).W[:, 0], design.d
        (self._used,) = np.nonzero(design.varies)
        self._origin, self._means = design.origin[self._used], design.means[self._used]
        self._scales = np.sqrt(design.norms[self._used] ** 2 - self._means**2)
        self._slopes = slopes[self._used] * self._scales
        self._level = design.origin[d] + design.means[d]

        rows, self._weights = _merge_copies(np.column_stack([points, y]), weights)
        Z = self._standardise(rows[:, :d])
        residuals = rows[:, d] - self._level - Z @ self._slopes
        self._columns_of_rows = np.vstack([np.ones(len(Z)), Z.T, residuals]).copy()
        self.bandwidth_ = float(self.bandwidth or self._choose_bandwidth(Z, residuals))
        return self

    def predict(self, X: Any) -> Floats:
        """The height of each query's own line, at the query."""
        return self.local_lines(X)[0]

    def local_lines(self, X: Any) -> tuple[Floats, Floats]:
        """Each query's prediction, and the slopes of its line, of shape (n_queries, n_features)."""
        check_is_fitted(self)
        Z = self._standardise(check_features(self, X, reset=False))
        lines = self._lines(Z, self.bandwidth_, left_out=np.full(len(Z), -1))
        slopes = np.zeros((len(Z), self.n_features_in_))
        slopes[:, self._used] = (self._slopes + lines[:, 1:]) / self._scales
        return self._level + Z @ self._slopes + lines[:, 0], slopes

    def _standardise(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            Z = (X[:, self._used] - self._origin - self._means) / self._scales
        if abs(Z).max(initial=0) > FARTHEST:
            raise ValueError(f"X has a value over {FARTHEST} standard deviations from the mean.")
        return Z

    def _lines(self, Z: Floats, bandwidth: float, left_out: Ints) -> Floats:
        """What each query's line adds to the global one: its height, and then its slopes."""
        data = self._columns_of_rows
        p, N = data.shape
        queries, lines = np.zeros((len(Z), p)), np.empty((len(Z), p - 1))
        queries[:, 1:-1], slope = Z, np.arange(1, p - 1)

        def solve(block: slice) -> None:
            n = block.stop - block.start
            closeness, h2, sums = np.empty((n, N)), np.empty(n), np.zeros((n, p, p))
            exponents(data, queries[block], left_out[block], bandwidth**2, h2, closeness)
            np.exp(closeness, out=closeness)
            add_moments(data, self._weights, queries[block], closeness, np.empty(CHUNK), sums)
            sums[:, slope, slope] += self._alpha * (h2 * sums[:, 0, 0])[:, None]
            lines[block] = np.linalg.solve(sums[:, :-1, :-1], sums[:, :-1, -1:])[..., 0]

        n_threads = count_threads(None, len(Z) * N * p * p)
        run_all(solve, blocks(len(Z), 1 + BLOCK_CELLS // (N + p * p), n_threads), n_threads)
        return lines

    def _choose_bandwidth(self, Z: Floats, residuals: Floats) -> float:
        N, p = len(Z), Z.shape[1] + 3
        n_probes = min(N, max(FEWEST_PROBES, min(MOST_PROBES, PROBE_WORK // (N * p * p))))
        probes = (2 * np.arange(n_probes) + 1) * N // (2 * n_probes)
        best, least = 0, np.inf
        for k, bandwidth in enumerate(BANDWIDTHS if N > 1 else []):
            misses = residuals[probes] - self._lines(Z[probes], bandwidth, probes)[:, 0]
            error = self._weights[probes] @ misses**2
            if error < least * (1 - 1e-9):
                best, least = k, error
            # A fine pattern looks like noise until h is small, so only a clear rise is a guide.
            elif k - best >= PATIENCE and error > 1.2 * least:
                break
        return BANDWIDTHS[best]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "bandwidth_")


def _merge_copies(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Sorted, distinct rows and their shares. A row that is left out must take its copies along."""
    rows, weights = rows[weights > 0], weights[weights > 0]
    order = np.lexsort(rows.T[::-1])
    rows = rows[order]
    (firsts,) = np.nonzero(np.append(True, (rows[1:] != rows[:-1]).any(axis=1)))
    return rows[firsts], np.add.reduceat(weights[order], firsts) / weights.sum()


@rough_kernel
def exponents(
    data: Floats, queries: Floats, left_out: Ints, least: float, h2: Floats, out: Floats
) -> None:
    """-r² / 2h² from each query to each row, where h² is `least` or the nearest row's r²."""
    for q in range(len(queries)):
        squares = out[q]
        for i in range(len(squares)):
            squares[i] = 0.0
        for j in range(1, len(data) - 1):
            column, x = data[j], queries[q, j]
            for i in range(len(squares)):
                squares[i] += (column[i] - x) * (column[i] - x)
        if left_out[q] >= 0:
            squares[left_out[q]] = 1e200
        nearest = 1e200
        for i in range(len(squares)):
            nearest = min(nearest, squares[i])
        h2[q] = max(least, nearest)
        factor = -0.5 / h2[q]
        for i in range(len(squares)):
            squares[i] = max(factor * squares[i], -FAINTEST)


@rough_kernel
def add_moments(
    data: Floats, weights: Floats, queries: Floats, closeness: Floats, part: Floats, sums: Floats
) -> None:
    """Each query's weighted Gram matrix of [1, x - query, y]."""
    for q in range(len(queries)):
        for first in range(0, len(weights), len(part)):
            last = min(first + len(part), len(weights))
            v, near = weights[first:last], closeness[q, first:last]
            for a in range(len(data) - 1):
                column, x = data[a, first:last], queries[q, a]
                for i in range(len(v)):
                    part[i] = v[i] * near[i] * (column[i] - x)
                for b in range(a, len(data)):
                    column, x, total = data[b, first:last], queries[q, b], 0.0
                    for i in range(len(v)):
                        total += part[i] * (column[i] - x)
                    sums[q, a, b] += total
                    sums[q, b, a] = sums[q, a, b]
