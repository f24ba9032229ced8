"""What the two clusterers share: their input, their restarts and their predictions."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from mlbook._solving import run
from mlbook._typing import Floats
from mlbook._validation import (
    as_numbers,
    as_weights,
    check_integer,
    check_option,
    check_real,
    check_reals,
    check_same_columns,
    check_spread,
    is_finite,
)
from mlbook.cluster._assign import Assignment
from mlbook.cluster._lloyd import Run, Step, lloyd
from mlbook.cluster._rows import Rows
from mlbook.cluster._seeding import kmeans_plus_plus, random_rows
from mlbook.cluster._tiles import Labels

CACHED_VALUES = 2**19
SEEDINGS = {"k-means++": kmeans_plus_plus, "random": random_rows}


class Solution(NamedTuple):
    """Where one run of Lloyd's algorithm ended."""

    step: Step
    inertia: float
    n_iter: int
    converged: bool


class BaseKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    n_clusters: int
    init: Any
    max_iter: int
    tol: float
    algorithm: str
    n_jobs: int | None
    cluster_centers_: Floats

    def predict(self, X: Any) -> Labels:
        """The cluster of each row."""
        return self._label(self._queries(X, finite=False))

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre, of shape (n_rows, n_clusters)."""
        distances = self._queries(X).distances(self._own_centres())
        _check_finite(distances)
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the objective on these rows, so that higher is better."""
        rows = self._queries(X)
        rows.weights = _as_own_weights(sample_weight, len(rows))
        return -rows.inertia(self._own_centres(), self._label(rows))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _label(self, rows: Rows) -> Labels:
        return nearest(rows, self._own_centres())

    def _own_centres(self) -> Floats:
        """Checked, because users do assign to the attribute."""
        return self._as_centres(self.cluster_centers_, "cluster_centers_")

    def _as_centres(self, centres: Any, name: str) -> Floats:
        check_same_columns(self._columns, centres)
        array = as_numbers(centres, name)
        if array.shape[1] != self.n_features_in_:
            raise ValueError(
                f"{name} has {array.shape[1]} columns, but X has {self.n_features_in_}."
            )
        return array

    def _queries(self, X: Any, finite: bool = True) -> Rows:
        check_is_fitted(self)
        X = check_reals(self, X, reset=False, finite=finite)
        return Rows(X, np.broadcast_to(1.0, len(X)), self.n_jobs)

    def _training_rows(self, X: Any, sample_weight: Any) -> Rows:
        check_integer("n_clusters", self.n_clusters, 1)
        check_integer("max_iter", self.max_iter, 1)
        check_real("tol", self.tol, 0)
        check_option("algorithm", self.algorithm, ["hamerly", "lloyd", "elkan"])
        if isinstance(self.init, str):
            check_option("init", self.init, list(SEEDINGS))
        X = check_reals(self, X, reset=True)
        if len(X) < self.n_clusters:
            raise ValueError(f"n_clusters={self.n_clusters} is more than n_samples={len(X)}.")
        rows = Rows(X, _as_own_weights(sample_weight, len(X)), self.n_jobs)
        rows.check_scale()
        return rows

    def _start(self, rows: Rows, k: int, random: np.random.RandomState) -> Floats:
        if isinstance(self.init, str):
            return SEEDINGS[self.init](rows, k, random)
        given = self.init(rows.points(...), k, random) if callable(self.init) else self.init
        centres = self._as_centres(given, "init").copy()
        if len(centres) != k:
            raise ValueError(f"init has {len(centres)} centres, but {k} are needed (n_clusters).")
        check_spread(max(abs(centres / 2 - rows.X[0] / 2).max(), 1), "init")
        return centres

    def _run(self, rows: Rows, k: int, random: np.random.RandomState) -> Run:
        steps = lloyd(rows, self._start(rows, k, random), self._uses_bounds(rows))
        return Run(rows, steps, self.max_iter, self.tol)

    def _uses_bounds(self, rows: Rows) -> bool:
        return self.algorithm != "lloyd"

    def _best_of(
        self, n_runs: int, rows: Rows, k: int, random: np.random.RandomState, verbose: int = 0
    ) -> Solution:
        def solutions() -> Iterator[Solution]:
            for _ in range(n_runs):
                steps = self._run(rows, k, random)
                last = run(steps, verbose, self.max_iter + 1, "k-means")
                yield Solution(last, steps.inertia(last), steps.n_iter, steps.converged)

        best = next(others := solutions())
        for other in others:
            if other.inertia < best.inertia * (1 - 1e-12):  # rounding must not choose the labels
                best = other
        return best

    def _warn(self, converged: bool, n_filled: int) -> None:
        if not converged:
            message = f"k-means was still moving after max_iter={self.max_iter}. Raise max_iter."
        elif n_filled < self.n_clusters:
            message = (
                f"X has only {n_filled} distinct points with any weight, fewer than "
                f"n_clusters={self.n_clusters}. The other clusters are empty."
            )
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def nearest(rows: Rows, centres: Floats) -> Labels:
    """The label of each row's nearest centre. The rows may not yet have been checked for gaps."""
    labels = np.empty(len(rows), np.int32)

    def assign(part: slice) -> None:
        if not is_finite(rows.X[part]):
            as_numbers(rows.X, "X")
        assignment = Assignment(rows.part(part), once=True)
        labels[part] = assignment.update(centres)
        _check_finite(assignment.upper)

    rows.in_parts(assign, len(centres), most_values=CACHED_VALUES)
    return labels


def _check_finite(distances: Floats) -> None:
    if distances.max() == np.inf:
        raise ValueError("X has a row so far from the centres that its squared distance overflows.")


def _as_own_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Contiguous and writable, or Numba would compile every loop again."""
    return np.require(as_weights(sample_weight, n_rows), requirements=["C", "W"])
