"""Two estimators of one name, and contests between them on held-out quality."""

import pickle
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import all_estimators

from benchmarks.data import Data
from benchmarks.measure import Contest
from mlbook import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree

OURS = {
    name: getattr(module, name)
    for module in (ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree)
    for name in module.__all__
}
THEIRS = dict(all_estimators())
PARALLEL = ("RandomForest", "Bagging", "KNeighbors")


def scores_as_well(our_answers: Any, peer_answers: Any, truth: Any) -> bool:
    """Tied splits make the trees differ. Our held-out loss may be three standard errors higher.

    The answers may have a row for each of several fits, and are then judged by their mean loss.
    """
    truth = np.asarray(truth)
    a, b = (
        (found - truth) ** 2 if truth.dtype.kind == "f" else 1.0 * (found != truth)
        for found in (our_answers, peer_answers)
    )
    excess = np.atleast_2d(a - b).mean(axis=0)
    return bool(excess.mean() <= 3 * excess.std() / np.sqrt(len(truth)))


def seeded(model: Any) -> Any:
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def pair(name: str, **options: Any) -> list[Any]:
    """Ours and scikit-learn's, seeded, and free to use every core."""
    a, b = (seeded(side[name](**options)) for side in (OURS, THEIRS))
    return [a, b.set_params(n_jobs=-1) if name.startswith(PARALLEL) else b]


def fitted(model: Any, data: Data) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(data.X, data.y)


def as_good(data: Data) -> Any:
    """A check of two fitted models."""
    queries, answers = data.queries, data.answers
    return lambda a, b: scores_as_well(a.predict(queries), b.predict(queries), answers)


def fits(data: Data, a: Any, b: Any) -> Contest:
    def tree_bytes() -> int:
        """scikit-learn keeps its trees where they cannot be traced."""
        stored = pickle.dumps(b)
        return len(stored) if b"sklearn.tree" in stored else 0

    return Contest(
        lambda: fitted(a, data),
        lambda: fitted(b, data),
        as_good(data),
        untraced_peer_bytes=tree_bytes,
    )


def answers(data: Data, a: Any, b: Any, call: str = "predict") -> Contest:
    a, b = fitted(a, data), fitted(b, data)

    def agree(ours: Any, theirs: Any) -> bool:
        if ours.ndim == 2:  # a column for each class
            ours, theirs = (b.classes_[found.argmax(axis=1)] for found in (ours, theirs))
        return scores_as_well(ours, theirs, data.answers)

    return Contest(
        lambda: getattr(a, call)(data.queries), lambda: getattr(b, call)(data.queries), agree
    )
