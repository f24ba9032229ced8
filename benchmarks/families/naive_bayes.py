"""The contests and workloads of `mlbook.naive_bayes`."""

from typing import Any

import numpy as np
from sklearn import naive_bayes as theirs

from benchmarks.data import Data, bundled, documents, gaussian, reviews
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from mlbook import naive_bayes as ours


def same_probabilities(a: Any, b: Any) -> bool:
    return np.allclose(a, b, rtol=0, atol=1e-9)


def _models(model: str) -> list[Any]:
    # The two sides smooth variances differently.
    options = {"var_smoothing": 0} if model == "Gaussian" else {}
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


WORKLOADS = [
    W("naive Bayes fit", fit, gaussian(500_000, 20, 1000, classes=10), model="Gaussian"),
    W("naive Bayes fit", fit, gaussian(200_000, 20, 1000, form="codes"), model="Categorical"),
    W("naive Bayes fit", fit, gaussian(50_000, 500, 1000, 10, "counts"), model="Multinomial"),
    W("naive Bayes fit", fit, documents(100_000, 50_000, 2), model="Multinomial"),
    W("naive Bayes fit", fit, documents(100_000, 50_000, 20), model="Bernoulli"),
    W("naive Bayes fit", fit, reviews(), model="Multinomial"),
    W("naive Bayes fit", fit, bundled("iris"), model="Gaussian", small=True),
    W("naive Bayes predict", predict, gaussian(5000, 20, 200_000, 10), model="Gaussian"),
    W(
        "naive Bayes predict",
        predict,
        gaussian(5000, 20, 10**5, 2, "codes"),
        model="Categorical",
    ),
    W(
        "naive Bayes predict",
        predict,
        gaussian(500, 500, 50_000, 10, "counts"),
        model="Bernoulli",
    ),
    W("naive Bayes predict", predict, documents(100_000, 50_000, 2), model="Multinomial"),
    W("naive Bayes predict", predict, documents(100_000, 50_000, 20), model="Multinomial"),
    W("naive Bayes predict", predict, gaussian(500, 20, 1), model="Gaussian", small=True),
    W(
        "naive Bayes predict",
        predict,
        gaussian(500, 20, 1, 2, "codes"),
        True,
        model="Categorical",
    ),
]

FIRST_CALLS = [
    ("naive_bayes", "GaussianNB", (150, 4), ""),
    ("naive_bayes", "MultinomialNB", (150, 4), ""),
]
