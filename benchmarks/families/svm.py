"""The contests of `mlbook.svm`."""

from typing import Any

import numpy as np
from sklearn import svm as theirs
from sklearn.preprocessing import StandardScaler

from benchmarks.data import Data, Input, bundled, gaussian, table
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from mlbook import svm as ours


def same_scores(a: Any, b: Any) -> bool:
    """The margin is at 1, and each side stops within 0.001 of the KKT conditions."""
    return bool(np.abs(a - b).mean() < 0.002 and np.abs(a - b).max() < 0.05)


def _models(**options: Any) -> list[Any]:
    return [side.SVC(decision_function_shape="ovo", **options) for side in (ours, theirs)]


def fit(data: Data, **options: Any) -> Contest:
    a, b = _models(**options)

    def libsvm_cache() -> int:
        """At least a row of 32-bit floats for each support vector of an average pair."""
        n_rows = 2 * len(data.X) / len(b.classes_)
        n_support = np.count_nonzero(b.dual_coef_) / len(b.intercept_)
        return int(min(4 * n_rows * n_support, b.cache_size * 2**20))

    return Contest(
        lambda: a.fit(data.X, data.y),
        lambda: b.fit(data.X, data.y),
        lambda a, b: same_scores(*(side.decision_function(data.queries) for side in (a, b))),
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
