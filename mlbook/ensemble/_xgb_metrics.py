"""Scores on held-out rows, under xgboost's names."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from mlbook import losses
from mlbook._typing import Floats
from mlbook._validation import check_option
from mlbook.ensemble._objectives import Objective

Metric = Callable[[Objective, Floats], float]


def _error(objective: Objective, f: Floats) -> float:
    y = objective.y
    wrong = (f[0] > 0) != (y[0] > 0) if len(f) == 1 else f.argmax(axis=0) != y.argmax(axis=0)
    return float(np.average(wrong, weights=objective.weights))


def _ranking(score: Any) -> Metric:
    return lambda objective, f: float(score(objective.y[0], f[0], sample_weight=objective.weights))


# The first for each loss is its default.
METRICS: dict[losses.Loss, dict[str, Metric]] = {
    losses.squared: {
        "rmse": lambda objective, f: math.sqrt(objective.risk(f)),
        "mae": lambda objective, f: objective._replace(loss=losses.absolute).risk(f),
    },
    losses.log: {
        "logloss": Objective.risk,
        "error": _error,
        "auc": _ranking(roc_auc_score),
        "aucpr": _ranking(average_precision_score),
    },
    losses.cross_entropy: {"mlogloss": Objective.risk, "merror": _error},
}
HIGHER_IS_BETTER = ("auc", "aucpr")


def metrics_for(loss: losses.Loss, names: str | list[str] | None) -> dict[str, Metric]:
    """The metrics that `eval_metric` names."""
    known = METRICS[loss]
    names = names or next(iter(known))
    listed = list(names) if isinstance(names, list | tuple) else [names]
    for name in listed:
        check_option("eval_metric", name, list(known))
    return {name: known[name] for name in listed}
