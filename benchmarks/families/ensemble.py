"""The contests and workloads of `mlbook.ensemble`."""

import warnings
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble as theirs
from sklearn.base import clone

from benchmarks.data import Data, bundled, friedman, gaussian
from benchmarks.measure import Contest, fastest, resident_bytes
from benchmarks.measure import Workload as W
from benchmarks.models import answers, fits, fitted, pair, scores_as_well
from mlbook import ensemble as ours

# LightGBM invents column names in fit, and then misses them.
warnings.filterwarnings("ignore", "X does not have valid feature names, but LGBM")


def _kind(data: Data) -> str:
    return "Regressor" if data.y.dtype.kind == "f" else "Classifier"


def fit(data: Data, model: str = "RandomForest", trees: int = 20, **options: Any) -> Contest:
    return fits(data, *pair(model + _kind(data), n_estimators=trees, **options))


def predict(data: Data, model: str = "RandomForest", trees: int = 20, **options: Any) -> Contest:
    a, b = pair(model + _kind(data), n_estimators=trees, **options)
    contest = answers(data, a, b)
    if model != "RandomForest":
        return contest

    def with_more_seeds(found: Any, forest: Any) -> Any:
        """On this many queries, a forest's luck outweighs the standard error of its loss."""
        others = (clone(forest).set_params(random_state=seed) for seed in range(1, 5))
        return np.array([found, *(fitted(other, data).predict(data.queries) for other in others)])

    def agree(x: Any, y: Any) -> bool:
        return scores_as_well(with_more_seeds(x, a), with_more_seeds(y, b), data.answers)

    return contest._replace(agree=agree)


def _boosters(data: Data, trees: int, depth: int) -> tuple[Any, dict[str, Any]]:
    """Ours and the three specialists, set to grow the same trees as far as each allows."""
    kind, shared = _kind(data), {"learning_rate": 0.3, "max_depth": depth}
    penalised = {**shared, "n_estimators": trees, "reg_lambda": 1, "min_child_weight": 1}
    return getattr(ours, f"XGB{kind}")(**penalised), {
        "xgboost": getattr(xgboost, f"XGB{kind}")(**penalised),
        "LightGBM": getattr(lightgbm, f"LGBM{kind}")(
            **penalised, num_leaves=2**depth, min_child_samples=1, verbose=-1
        ),
        "scikit-learn": getattr(theirs, f"HistGradientBoosting{kind}")(
            **shared,
            max_iter=trees,
            max_leaf_nodes=None,
            min_samples_leaf=1,
            l2_regularization=1,
            early_stopping=False,
            random_state=0,
        ),
    }


def _beside_a_library(contest: Contest, name: str) -> Contest:
    # scikit-learn's booster keeps its data in arrays, which are traced already.
    untraced = int if name.endswith("scikit-learn") else partial(resident_bytes, contest.peer)
    return contest._replace(peer_name=name, untraced_peer_bytes=untraced)


def hist_fit(data: Data, trees: int = 50, depth: int = 6) -> Contest:
    a, peers = _boosters(data, trees, depth)
    name = fastest({name: partial(b.fit, data.X, data.y) for name, b in peers.items()})
    return _beside_a_library(fits(data, a, peers[name]), f"fastest booster: {name}")


def hist_predict(data: Data, trees: int = 50, depth: int = 6) -> Contest:
    a, peers = _boosters(data, trees, depth)
    contests = {name: answers(data, a, b) for name, b in peers.items()}
    name = fastest({name: contest.peer for name, contest in contests.items()})
    return _beside_a_library(contests[name], f"fastest booster: {name}")


def exact_fit(data: Data, trees: int = 20, depth: int = 6) -> Contest:
    a, peers = _boosters(data, trees, depth)
    models = (model.set_params(tree_method="exact") for model in (a, peers["xgboost"]))
    return _beside_a_library(fits(data, *models), "xgboost")


ADA: dict[str, Any] = {"model": "AdaBoost"}
BOOST: dict[str, Any] = {"model": "GradientBoosting"}
WORKLOADS = [
    W("forest fit", fit, gaussian(20_000, 20, 5_000), trees=20),
    W("forest fit", fit, gaussian(10_000, 400, 5_000, classes=10), trees=10),
    W("forest fit", fit, friedman(20_000, 10, 5_000), trees=10),
    W("forest fit", fit, gaussian(15_000, 200, 5_000, form="one-hot"), trees=20),
    W("forest fit", fit, bundled("digits"), trees=100),
    W("forest fit", fit, bundled("iris"), small=True, trees=100),
    W("forest predict", predict, gaussian(20_000, 20, 50_000), trees=50),
    W("forest predict", predict, gaussian(5_000, 50, 50_000, classes=10), trees=50),
    W("forest predict", predict, gaussian(2_000, 20, 1), small=True, trees=100),
    W("bagging fit", fit, gaussian(10_000, 20, 5_000), model="Bagging", trees=10),
    W("AdaBoost fit", fit, gaussian(20_000, 20, 5_000), **ADA, trees=20),
    W("AdaBoost fit", fit, gaussian(2_000, 300, 5_000, classes=10), **ADA, trees=20),
    W("AdaBoost fit", fit, friedman(20_000, 10, 5_000), **ADA, trees=20),
    W("AdaBoost fit", fit, bundled("breast_cancer"), small=True, **ADA, trees=50),
    W("AdaBoost predict", predict, gaussian(2_000, 20, 100_000), **ADA, trees=50),
    W("gradient boosting fit", fit, gaussian(20_000, 20, 5_000), **BOOST, trees=10),
    W("gradient boosting fit", fit, friedman(20_000, 10, 5_000), **BOOST, trees=20),
    W("gradient boosting fit", fit, bundled("digits"), **BOOST, trees=15),
    W("gradient boosting fit", fit, bundled("diabetes"), small=True, **BOOST, trees=100),
    W("gradient boosting predict", predict, gaussian(2_000, 20, 100_000), **BOOST, trees=100),
    W("XGB fit", hist_fit, gaussian(100_000, 20, 10_000), trees=50),
    W("XGB fit", hist_fit, friedman(500_000, 10, 10_000), trees=20),
    W("XGB fit", hist_fit, gaussian(10_000, 300, 5_000, form="5% gaps"), trees=10),
    W("XGB fit", hist_fit, gaussian(20_000, 20, 5_000, classes=10), trees=10),
    W("XGB fit", hist_fit, gaussian(15_000, 200, 5_000, form="one-hot"), trees=100),
    W("XGB fit", hist_fit, bundled("breast_cancer"), small=True, trees=100),
    W("XGB predict", hist_predict, gaussian(20_000, 20, 100_000), trees=100),
    W("XGB exact fit", exact_fit, gaussian(20_000, 20, 5_000), trees=20),
]

FIRST_CALLS = [
    ("ensemble", "RandomForestClassifier", (150, 4), ""),
    ("ensemble", "XGBClassifier", (150, 4), ""),
]
