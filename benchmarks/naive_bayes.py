"""The contests of `mlbook.naive_bayes`."""

from typing import Any

import numpy as np
from sklearn import naive_bayes as theirs

from benchmarks.data import Data
from benchmarks.measure import Contest
from mlbook import naive_bayes as ours


def same_probabilities(a: Any, b: Any) -> bool:
    return np.allclose(a, b, rtol=0, atol=1e-9)


def _models(model: str) -> list[Any]:
    options = (
        {"var_smoothing": 0} if model == "Gaussian" else {}
    )  # the two sides smooth differently
    return [getattr(side, f"{model}NB")(**options) for side in (ours, theirs)]


def fit(data: Data, model: str = "Gaussian") -> Contest:
    a, b = _models(model)
    return Contest(
        lambda: a.fit(data.X, data.y),
        lambda: b.fit(data.X, data.y),
        lambda a, b: same_probabilities(
            a.predict_proba(data.queries), b.predict_proba(data.queries)
        ),
    )


def predict(data: Data, model: str = "Gaussian") -> Contest:
    """Through `predict_proba`."""
    a, b = (side.fit(data.X, data.y) for side in _models(model))
    return Contest(
        lambda: a.predict_proba(data.queries),
        lambda: b.predict_proba(data.queries),
        same_probabilities,
    )
