"""The passes and step sizes of SGD for logistic regression, on data that may arrive in batches."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlbook._typing import Floats
from mlbook.linear_model._logistic_objective import LogisticObjective
from mlbook.linear_model._logistic_updates import Updates, descend_dense, descend_sparse
from mlbook.linear_model._running_scales import Seen

DELAY = 300  # the updates after which the step size has halved
# In one piece of a pass: dense rows fit in the cache, and sparse ones leave time to hear Ctrl-C.
CACHED_VALUES, SPARSE_SCORES = 2**16, 2**14


class Stochastic(NamedTuple):
    """The estimator's settings for SGD."""

    learning_rate: float | None
    batch_size: int
    rng: np.random.Generator

    def epochs(self, objective: LogisticObjective, theta: Floats, seen: Seen) -> Iterator[Floats]:
        """The parameters after each pass, without end."""
        for n_done in itertools.count(0, objective.design.N):
            theta, _ = self.one_pass(objective, theta, seen, n_done)
            yield theta

    def one_pass(
        self, objective: LogisticObjective, theta: Floats, seen: Seen, n_done: int
    ) -> tuple[Floats, float]:
        """Go on after so many rows. Return the new parameters, and the sum of the step sizes."""
        design = objective.design
        N, size = design.N, min(self.batch_size, design.N)
        # A row's curvature is at most a quarter of its squared length. A batch averages out some
        # noise, and the first few rows give scales that cannot be trusted.
        eta = 2 * math.sqrt(size) / seen.row_square * seen.n_rows / (seen.n_rows + 10)
        # What all rows share does not average out: the intercept's curvature, and the penalty's.
        eta = self.learning_rate or min(eta, 1 / max(0.25, objective.prices.max()))
        firsts = np.arange(0, N, size)
        etas = eta / (1 + (n_done + firsts) / size / DELAY)
        etas[-1] *= (N - firsts[-1]) / size  # a short batch makes a short move, penalty included
        order, (width, K) = self.rng.permutation(N), objective.shape
        n_updates = 1 + (SPARSE_SCORES // K if design.is_sparse else CACHED_VALUES // width) // size

        def pieces() -> Iterator[Updates]:
            for t in range(0, len(etas), n_updates):
                rows = order[t * size : (t + n_updates) * size]
                weights = objective.shares.take(rows) * N
                labels = objective.labels.take(rows).astype(np.intp, copy=False)
                yield Updates(rows, size, etas[t : t + n_updates], labels, weights)

        descend = descend_sparse if design.is_sparse else descend_dense
        theta = descend(objective, theta.reshape(objective.shape), size, pieces())
        if not np.isfinite(theta).all():
            raise ValueError("The descent diverged: the weights overflow. Lower learning_rate.")
        return theta.ravel(), float(etas.sum())
