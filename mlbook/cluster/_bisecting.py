"""Bisecting k-means."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import check_random_state

from mlbook._solving import run
from mlbook._typing import Floats, Ints
from mlbook._validation import check_integer, check_option
from mlbook.cluster._base import BaseKMeans, Solution, nearest
from mlbook.cluster._rows import Rows
from mlbook.cluster._sums import Sums
from mlbook.cluster._tiles import Labels

STRATEGIES = {"biggest_inertia": "inertia", "largest_cluster": "size"}
FEW_VALUES = 30_000  # in a smaller split, measuring every distance is quicker than keeping bounds


class Cluster(NamedTuple):
    members: Ints
    centre: Floats
    size: float
    inertia: float  # 0 if its rows are all one point, so that it cannot be split


class Split(NamedTuple):
    """The cluster at this position in the list made way for two, with these centres."""

    position: int
    centres: Floats
    converged: bool


def bisect(
    rows: Rows, clusters: list[Cluster], k: int, key: str, two_means: Callable[[Rows], Solution]
) -> Iterator[Split]:
    """Replace the cluster whose `key` is greatest by its two halves, until there are k."""
    while len(clusters) < k and any(cluster.inertia > 0 for cluster in clusters):
        position = int(np.argmax([getattr(c, key) if c.inertia > 0 else 0 for c in clusters]))
        members = clusters[position].members
        part = rows if len(members) == len(rows) else rows.subset(members)
        step, _, _, converged = two_means(part)
        clusters[position : position + 1] = _describe(part, members, step.centres, step.labels)
        yield Split(position, step.centres, converged)


def _describe(rows: Rows, members: Ints, centres: Floats, labels: Labels) -> list[Cluster]:
    costs, clusters = rows.weights * rows.squares(centres, labels), []
    for c, centre in enumerate(centres):
        own = np.flatnonzero(labels == c)
        weights = rows.weights[own]
        inertia = costs[own].sum() if _varies(rows.X, own[weights > 0]) else 0.0
        clusters.append(Cluster(members[own], centre, weights.sum(), inertia))
    return clusters


def _varies(X: Floats, chosen: Ints) -> bool:
    return any((X[some] != X[chosen[:1]]).any() for some in (chosen[-8:], chosen))


class BisectingKMeans(BaseKMeans):
    """Start with one cluster, and split one cluster at a time in two with k-means.

    `predict` follows the splits, so a row's cluster need not have the nearest centre.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"random", "k-means++"} or callable, default="random"
    n_init : int, default=1
        Runs for each split, of which the best is kept.
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}, default="biggest_inertia"
        Split the cluster that adds most to the objective, or the one of greatest weight.
    random_state, max_iter, verbose, tol, algorithm, n_jobs
        As in `KMeans`, for each split.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_features_in_, feature_names_in_
        As in `KMeans`.

    Examples
    --------
    >>> model = BisectingKMeans(3, random_state=0).fit([[0], [1], [10], [11], [50]])
    >>> sorted(model.cluster_centers_.ravel().tolist())
    [0.5, 10.5, 50.0]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "random",
        n_init: int = 1,
        random_state: Any = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        algorithm: str = "hamerly",
        bisecting_strategy: str = "biggest_inertia",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters. `y` is ignored."""
        n_runs = check_integer("n_init", self.n_init, 1)
        check_option("bisecting_strategy", self.bisecting_strategy, list(STRATEGIES))
        if not (isinstance(self.init, str) or callable(self.init)):
            raise ValueError("init cannot be given centres: each split needs two of its own.")
        rows, random = self._training_rows(X, sample_weight), check_random_state(self.random_state)
        labels = np.zeros(len(rows), np.int32)
        mean = Sums(rows, 1).means(labels, rows.points([0]))
        clusters, splits = _describe(rows, np.arange(len(rows)), mean, labels), []

        def steps() -> Iterator[None]:
            yield  # the first cluster
            key, k = STRATEGIES[self.bisecting_strategy], self.n_clusters
            for split in bisect(
                rows, clusters, k, key, lambda r: self._best_of(n_runs, r, 2, random)
            ):
                splits.append(split)
                yield

        run(steps(), self.verbose, self.n_clusters, "clusters")
        for c, cluster in enumerate(clusters):
            labels[cluster.members] = c
        centres = np.array([cluster.centre for cluster in clusters])
        self.cluster_centers_ = centres[np.arange(self.n_clusters) % len(centres)]
        self.labels_, self.inertia_, self._splits = labels, rows.inertia(centres, labels), splits
        self._warn(all(split.converged for split in splits), len(clusters))
        return self

    def _uses_bounds(self, rows: Rows) -> bool:
        return super()._uses_bounds(rows) and len(rows) * (rows.X.shape[1] + 4) > FEW_VALUES

    def _label(self, rows: Rows) -> Labels:
        if not self._splits:  # the rows must still be checked
            return super()._label(rows)
        groups = [np.arange(len(rows))]
        for position, centres, _ in self._splits:
            members = groups[position]
            sides = nearest(rows.subset(members), centres) if len(members) else members
            groups[position : position + 1] = members[sides == 0], members[sides == 1]
        labels = np.empty(len(rows), np.int32)
        for c, members in enumerate(groups):
            labels[members] = c
        return labels
