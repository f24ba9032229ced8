"""k-means."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from mlbook._validation import check_integer
from mlbook.cluster._base import BaseKMeans
from mlbook.cluster._lloyd import Step


class KMeans(BaseKMeans):
    """Minimise Σ v ‖x − μ‖², where μ is the centre nearest to the row x, by Lloyd's algorithm.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array-like of shape (n_clusters, n_features) or callable
        The starting centres. A callable is given the rows, `n_clusters` and a `RandomState`.
    n_init : int or "auto", default="auto"
        Runs, of which the best is kept. "auto" is 1 for k-means++, and 10 for "random" or a
        callable. Given centres are run once.
    max_iter : int, default=300
    tol : float, default=1e-4
        Stop when the centres' squared shifts add up to at most `tol` times the columns' mean
        variance. That variance is capped at 100 times the variance within the clusters.
        With 0, stop only when no centre moves.
    verbose : bool, default=False
    random_state : int or RandomState, optional
    algorithm : {"hamerly", "lloyd"}, default="hamerly"
        Whether bounds skip distances. The result is the same. "elkan" means "hamerly".
    n_jobs : int, optional
        Threads; None means all cores. The result is the same.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_rows,)
    inertia_ : float
        The objective.
    n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = KMeans(2, init=[[0], [1]]).fit([[0], [1], [10], [11]])
    >>> model.cluster_centers_.tolist(), model.labels_.tolist(), model.inertia_
    ([[0.5], [10.5]], [0, 0, 1, 1], 1.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        algorithm: str = "hamerly",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. `y` is ignored."""
        rows, random = self._training_rows(X, sample_weight), check_random_state(self.random_state)
        best = self._best_of(self._count_runs(), rows, self.n_clusters, random, self.verbose)
        self.cluster_centers_, self.labels_ = best.step.centres, best.step.labels
        self.inertia_, self.n_iter_ = best.inertia, best.n_iter
        self._warn(best.converged, int(np.count_nonzero(best.step.sizes)))
        return self

    def steps(self, X: Any, sample_weight: Any = None) -> Iterator[Step]:
        """The steps of the first run that `fit` would make. The model is not changed.

        Each has `centres`, the `labels` that they give, the clusters' `means` and `sizes`, and
        `n_distances`, the number of distances from rows to centres that were measured.
        """
        model = clone(self)
        rows, random = (
            model._training_rows(X, sample_weight),
            check_random_state(model.random_state),
        )
        return iter(model._run(rows, self.n_clusters, random))

    def _count_runs(self) -> int:
        is_named = isinstance(self.init, str)
        if self.n_init == "auto":
            n_runs = 1 if is_named and self.init == "k-means++" else 10
        else:
            n_runs = check_integer("n_init", self.n_init, 1)
        return n_runs if is_named or callable(self.init) else 1
