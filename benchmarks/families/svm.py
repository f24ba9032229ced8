"""The contests of `mlbook.svm`."""

from itertools import combinations
from typing import Any

import numpy as np
from sklearn import svm as theirs
from sklearn.preprocessing import StandardScaler

from benchmarks.data import Data, Input, bundled, gaussian, table
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from mlbook import svm as ours


def dual_objective(model: Any) -> float:
    """Σ α − ½‖w‖², added up over the pairs of classes."""
    vectors, n_classes = model.support_vectors_, len(model.classes_)
    scores = model.decision_function(vectors).reshape(len(vectors), -1) - model.intercept_
    owner, total = np.repeat(range(n_classes), model.n_support_), 0.0
    for pair, (a, b) in enumerate(combinations(range(n_classes), 2)):
        beta = model.dual_coef_[b - 1] * (owner == a) + model.dual_coef_[a] * (owner == b)
        total += np.abs(beta).sum() - beta @ scores[:, pair] / 2
    return total


def _models(**options: Any) -> list[Any]:
    return [side.SVC(decision_function_shape="ovo", **options) for side in (ours, theirs)]


def fit(data: Data, **options: Any) -> Contest:
    a, b = _models(**options)

    def agree(a: Any, b: Any) -> bool:
        apart = np.abs(a.decision_function(data.queries) - b.decision_function(data.queries))
        return apart.mean() < 0.01 and abs(dual_objective(a) / dual_objective(b) - 1) < 1e-5

    def libsvm_cache() -> int:
        """At least a row of 32-bit floats for each support vector of an average pair."""
        n_rows = 2 * len(data.X) / len(b.classes_)
        n_support = np.count_nonzero(b.dual_coef_) / len(b.intercept_)
        return int(min(4 * n_rows * n_support, b.cache_size * 2**20))

    return Contest(
        lambda: a.fit(data.X, data.y),
        lambda: b.fit(data.X, data.y),
        agree,
        untraced_peer_bytes=libsvm_cache,
    )


def predict(data: Data, **options: Any) -> Contest:
    """A query on the boundary may fall either way."""
    a, b = (side.fit(data.X, data.y) for side in _models(**options))
    return Contest(
        lambda: a.predict(data.queries),
        lambda: b.predict(data.queries),
        lambda a, b: np.mean(a == b) >= 0.998,
    )


def credit() -> Input:
    """The numeric columns of the loan applications, with gaps at the mean, standardised."""

    def load() -> Data:
        data = table("credit").load()
        X, queries = data.X.select_dtypes("number"), data.queries.select_dtypes("number")
        scale = StandardScaler().fit(X).transform
        return Data(np.nan_to_num(scale(X)), data.y, np.nan_to_num(scale(queries)))

    return Input("credit, standardised", load)


WORKLOADS = [
    W("SVC fit", fit, gaussian(10_000, 20, 500)),
    W("SVC fit", fit, gaussian(4_000, 20, 500), C=100),
    W("SVC fit", fit, gaussian(8_000, 3, 500)),
    W("SVC fit", fit, gaussian(10_000, 20, 500, classes=10)),
    W("SVC fit", fit, gaussian(2_000, 500, 500, classes=10)),
    W("SVC fit", fit, bundled("digits")),
    W("SVC fit", fit, gaussian(10_000, 20, 500), kernel="linear"),
    W("SVC fit", fit, gaussian(8_000, 20, 500, classes=10), kernel="linear"),
    W("SVC fit", fit, credit(), kernel="linear"),
    W("SVC fit", fit, bundled("iris"), small=True),
    W("SVC predict", predict, gaussian(5_000, 20, 10_000)),
    W("SVC predict", predict, gaussian(3_000, 100, 5_000, classes=10)),
    W("SVC predict", predict, gaussian(3_000, 20, 10_000), kernel="linear"),
    W("SVC predict", predict, gaussian(3_000, 20, 5_000, classes=10), kernel="linear"),
    W("SVC predict", predict, gaussian(3_000, 20, 1, classes=10), small=True),
]

FIRST_CALLS = [("svm", "SVC", (2000, 4), "")]
