"""The contests and workloads of `mlbook.tree`."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
from sklearn import tree as theirs

from benchmarks.data import Data, bundled, friedman, gaussian, mixed, photo, table
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from benchmarks.models import answers, fits, pair, scores_as_well
from mlbook import tree as ours


def fit(data: Data, model: str = "Classifier", **options: Any) -> Contest:
    return fits(data, *pair(f"DecisionTree{model}", **options))


def predict(data: Data, model: str = "Classifier", **options: Any) -> Contest:
    return answers(data, *pair(f"DecisionTree{model}", **options))


def c45(data: Data) -> Contest:
    """The peer's encoding is done beforehand, and is not timed."""
    one_hot = pd.get_dummies(pd.concat([pd.DataFrame(data.X), pd.DataFrame(data.queries)]))
    X, queries = np.split(one_hot.to_numpy(np.float32), [len(data.X)])
    peer = theirs.DecisionTreeClassifier(random_state=0)
    return Contest(
        lambda: ours.C45Classifier().fit(data.X, data.y),
        lambda: peer.fit(X, data.y),
        lambda a, b: scores_as_well(a.predict(data.queries), b.predict(queries), data.answers),
        untraced_peer_bytes=lambda: X.nbytes + len(pickle.dumps(peer.tree_)),
    )


WORKLOADS = [
    W("CART fit", fit, gaussian(10_000, 20, 5_000)),
    W("CART fit", fit, gaussian(100_000, 20, 10_000)),
    W("CART fit", fit, gaussian(500_000, 4, 10_000)),
    W("CART fit", fit, gaussian(5_000, 500, 5_000, classes=10)),
    W("CART fit", fit, gaussian(50_000, 20, 10_000, classes=10), criterion="entropy"),
    W("CART fit", fit, gaussian(100_000, 20, 10_000), max_depth=4),
    W("CART fit", fit, gaussian(100_000, 20, 10_000), max_leaf_nodes=100),
    W("CART fit", fit, gaussian(100_000, 20, 10_000, form="few values")),
    W("CART fit", fit, gaussian(15_000, 200, 5_000, form="one-hot")),
    W("CART fit", fit, gaussian(50_000, 20, 10_000, form="5% gaps")),
    W("CART fit", fit, friedman(100_000, 10, 10_000), model="Regressor"),
    W("CART fit", fit, photo()),
    W("CART fit", fit, bundled("digits")),
    W("CART fit", fit, bundled("iris"), small=True),
    W("CART fit", fit, bundled("breast_cancer"), small=True),
    W("CART predict", predict, gaussian(100_000, 20, 200_000)),
    W("CART predict", predict, gaussian(20_000, 20, 200_000, classes=10), max_depth=5),
    W("CART predict", predict, gaussian(5_000, 500, 20_000, form="float32")),
    W("CART predict", predict, friedman(100_000, 10, 200_000), model="Regressor"),
    W("CART predict", predict, gaussian(10_000, 20, 1), small=True),
    W("C4.5 fit, peer on one-hot", c45, mixed(100_000)),
    W("C4.5 fit, peer on one-hot", c45, mixed(100_000, gaps=0.05)),
    W("C4.5 fit, peer on one-hot", c45, table("credit")),
]

FIRST_CALLS = [
    ("tree", "DecisionTreeClassifier", (150, 4), ""),
    ("tree", "C45Classifier", (150, 4), ""),
]
