"""The k-nearest-neighbour classifier and regressor."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from mlbook._threads import blocks, count_threads
from mlbook._typing import Floats, Ints, Reals
from mlbook._validation import (
    as_labels,
    as_targets,
    check_features,
    check_integer,
    check_option,
    check_reals,
)
from mlbook.neighbors._brute import BruteForce
from mlbook.neighbors._kd_tree import KDTree

WIDEST_TREE = 15
# Up to this many points the tree is quick even if it prunes nothing.
SMALL_TREE = 1000
# A point costs the tree about as much as this many cost a matrix product.
TREE_OVERHEAD = 15
# Brute force meets the rows in no useful order, so each neighbour costs it more offers to the heap.
HEAP_OVERHEAD = 100
N_PROBES = 8
MOST_VOTE_CELLS = 2**20


def neighbor_weights(distances: Floats, weights: str | Callable[[Floats], Any] | None) -> Floats:
    """Each neighbour's weight, up to a factor that is common to its query."""
    if callable(weights):
        values = np.asarray(weights(distances), dtype=np.float64)
        usable = values.shape == distances.shape and np.all(np.isfinite(values) & (values >= 0))
        if not (usable and values.any(axis=1).all()):
            raise ValueError(
                "The weights function must return a finite, non-negative weight for each "
                "distance, and a positive one for at least one neighbour of each query."
            )
        return values / values.max(axis=1, keepdims=True)
    uniform = np.ones_like(distances)
    if weights == "distance":
        # nearest / distance is proportional to 1 / distance, and exact matches get all the weight.
        return np.divide(distances[:, :1], distances, out=uniform, where=distances > 0)
    return uniform


def vote(labels: Ints, weights: Floats, n_classes: int) -> Floats:
    """Each class's share of the weight, from arrays of shape (n_queries, k)."""
    cells = labels + n_classes * np.arange(len(labels))[:, None]
    totals = np.bincount(cells.ravel(), weights.ravel(), minlength=len(labels) * n_classes)
    return totals.reshape(-1, n_classes) / np.einsum("qk->q", weights)[:, None]


class _KNeighbors(BaseEstimator):
    """The parameters and the search that the classifier and the regressor share."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str | Callable[[Floats], Any] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "minkowski",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.n_jobs = n_jobs

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest training rows.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), optional
            If left out, each training row is a query, and is not its own neighbour.
        n_neighbors : int, optional
            Overrides the model's own.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Nearest first. Left out if `return_distance` is false.
        indices : ndarray of shape (n_queries, n_neighbors)
            Of equally distant rows, the earlier comes first.
        """
        check_is_fitted(self, "_index")
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        k = check_integer("n_neighbors", k, minimum=1)
        n_candidates = self.n_samples_fit_ - (X is None)
        if k > n_candidates:
            raise ValueError(
                f"n_neighbors = {k}, but only {n_candidates} training rows can be neighbours "
                f"(n_samples = {self.n_samples_fit_}). Lower n_neighbors."
            )
        self._index.n_jobs = self.n_jobs
        if X is None:
            distances, rows = _without_self(*self._index.find(self._index.points, k + 1))
        else:
            distances, rows = self._index.find(check_features(self, X, reset=False), k)
        return (distances, rows) if return_distance else rows

    def _start_fit(self, X: Any) -> Reals:
        # A fit that fails half-way must not leave the old points under the new labels.
        self.__dict__.pop("_index", None)
        check_integer("n_neighbors", self.n_neighbors, minimum=1)
        check_integer("leaf_size", self.leaf_size, minimum=1)
        check_option("algorithm", self.algorithm, ["auto", "kd_tree", "brute"])
        self._check_weights()
        count_threads(self.n_jobs, work=0)  # refuse a bad value now, not at the first query
        return check_reals(self, X, reset=True)

    def _check_weights(self) -> None:
        if not callable(self.weights):
            check_option("weights", self.weights, ["uniform", "distance", None])

    def _finish_fit(self, X: Reals) -> Self:
        index = self._choose_index(X)
        self.n_samples_fit_ = len(X)
        self.algorithm_ = "kd_tree" if isinstance(index, KDTree) else "brute"
        p = index.metric.p
        name = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(p, "minkowski")
        self.effective_metric_ = name if self.metric == "minkowski" else self.metric
        self.effective_metric_params_ = {"p": p} if name == "minkowski" else {}
        self._index = index
        return self

    def _choose_index(self, X: Reals) -> KDTree | BruteForce:
        if self.algorithm == "kd_tree" or (self.algorithm == "auto" and X.shape[1] <= WIDEST_TREE):
            tree = KDTree(X, self.leaf_size, self.metric, p=self.p, n_jobs=self.n_jobs)
            if self.algorithm == "kd_tree" or self._tree_pays(tree, X):
                return tree
            del tree  # or both copies of X would be held at once
        return BruteForce(X, self.metric, self.p, self.n_jobs)

    def _tree_pays(self, tree: KDTree, X: Reals) -> bool:
        """How much a tree prunes depends on the shape of the data, so try it on a few rows."""
        if len(X) <= SMALL_TREE or tree.metric.screen_p != 2:
            return True
        probes, k = X[:: len(X) // N_PROBES], min(int(self.n_neighbors) + 1, len(X))
        examined = tree.count_distances(probes, k).mean()
        return bool(examined * TREE_OVERHEAD < len(X) + SMALL_TREE + HEAP_OVERHEAD * k)

    def _weighted_neighbors(self, X: Any) -> tuple[Ints, Floats]:
        distances, rows = self.kneighbors(X)
        self._check_weights()
        return rows, neighbor_weights(distances, self.weights)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_index")


def _without_self(distances: Floats, rows: Ints) -> tuple[Floats, Ints]:
    keep = rows != np.arange(len(rows))[:, None]
    # Earlier copies of a row can crowd the row itself out. Then the spare neighbour goes.
    keep[keep.all(axis=1), -1] = False
    return distances[keep].reshape(len(rows), -1), rows[keep].reshape(len(rows), -1)


class KNeighborsClassifier(ClassifierMixin, _KNeighbors):
    """Predict the class with the most weight among the k nearest training rows.

    Of equally distant rows the earlier is nearer, and a tied vote goes to the class that comes
    first in `classes_`. Every `algorithm` gives the same answer.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
        "distance" weighs a neighbour by 1 / distance; rows equal to the query, if there are
        any, share all the weight. A callable maps an array of distances to one of weights.
    algorithm : {"auto", "kd_tree", "brute"}, default="auto"
        "auto" uses brute force above 15 columns, or if a few trial searches show that the tree
        prunes too little.
    leaf_size : int, default=30
        See `KDTree`.
    p : float, default=2
        The power of the Minkowski (Lp) distance, from 1 to ``float("inf")``.
    metric : {"minkowski", "manhattan", "euclidean", "chebyshev"}, default="minkowski"
    n_jobs : int, optional
        Threads. None means all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    algorithm_ : {"kd_tree", "brute"}
        The search that was chosen.
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["cat", "cat", "dog", "dog"])
    >>> model.predict([[1.2]]).tolist(), model.predict_proba([[1.2]]).round(2).tolist()
    (['cat'], [[0.67, 0.33]])
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Store a copy of X, of shape (n_samples, n_features), and its labels y."""
        X = self._start_fit(X)
        self.classes_, self._labels = as_labels(y, len(X))
        return self._finish_fit(X)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote. With X=None, each training row is left out in turn."""
        rows, weights = self._weighted_neighbors(X)
        return vote(self._labels[rows], weights, len(self.classes_))

    def predict(self, X: Any) -> NDArray[Any]:
        """The winner of each vote. With X=None, each training row is left out in turn."""
        rows, weights = self._weighted_neighbors(X)
        n_classes = len(self.classes_)
        winners = [
            vote(self._labels[rows[block]], weights[block], n_classes).argmax(axis=1)
            for block in blocks(len(rows), 1 + MOST_VOTE_CELLS // n_classes)
        ]
        return self.classes_[np.concatenate(winners)]


class KNeighborsRegressor(MultiOutputMixin, RegressorMixin, _KNeighbors):
    """Predict the weighted mean target of the k nearest training rows.

    The parameters and the attributes, `classes_` aside, are those of `KNeighborsClassifier`.

    Examples
    --------
    >>> model = KNeighborsRegressor(2, weights="distance").fit([[0], [4], [9]], [10, 30, 50])
    >>> model.predict([[1]]).round(6).tolist()
    [15.0]
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Store a copy of X and of y, of shape (n_samples,) or (n_samples, n_targets)."""
        X = self._start_fit(X)
        self._targets = as_targets(y, len(X))
        return self._finish_fit(X)

    def predict(self, X: Any) -> Floats:
        """The weighted means. With X=None, each training row is left out in turn."""
        rows, weights = self._weighted_neighbors(X)
        totals = np.einsum("qk,qk...->q...", weights, self._targets[rows])
        return (totals.T / np.einsum("qk->q", weights)).T
