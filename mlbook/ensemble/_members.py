"""The fitted members of a bagged or boosted committee, and what they say about rows.

What a member says is a row for each query. As a `vote` it is 1 for the predicted class. As a
`value` it is the class probabilities (or the vote, if there are none), or the predicted number.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing

from mlbook._typing import Floats, Ints
from mlbook._validation import check_columns
from mlbook.tree._base import BaseTree
from mlbook.tree._grove import Grove

Output = Literal["vote", "value", "confidence"]


def adopt_columns(owner: BaseEstimator, fitted: BaseEstimator) -> None:
    """Give the ensemble the record of the columns that one of its parts was fitted on."""
    owner._columns = getattr(fitted, "_columns", None)
    for name in ("n_features_in_", "feature_names_in_"):
        vars(owner).pop(name, None)
        if hasattr(fitted, name):
            setattr(owner, name, getattr(fitted, name))


class TreeMembers:
    """CART trees that share one encoding of the table, and are walked by one compiled loop."""

    features = None

    def __init__(self, template: BaseTree, grove: Grove) -> None:
        self.template, self.grove = template, grove

    def __len__(self) -> int:
        return self.grove.n_trees

    def __getstate__(self) -> dict[str, Any]:
        return {"template": self.template, "grove": self.grove}  # the rest would be copies

    @cached_property
    def estimators(self) -> tuple[Any, ...]:
        return tuple(map(self.template._holding, self.grove.trees()))

    @cached_property
    def _votes(self) -> Floats:
        return one_hot(self.grove.nodes.value.argmax(axis=1), self.grove.nodes.value.shape[1])

    def read(self, owner: BaseEstimator, X: Any) -> Any:
        """X in the form that the other methods take."""
        return self.template._schema.encode(owner, X, learn=False)

    def each(self, X: Any, output: Output, n_jobs: int | None = None) -> Iterator[Floats]:
        """What each member says."""
        values = self._votes if output == "vote" else self.grove.nodes.value
        for t in range(len(self)):
            out = np.zeros((len(X), values.shape[1]))
            yield self.grove.add(X, out, values, slice(t, t + 1), n_jobs)

    def total(
        self, X: Any, output: Output, weights: Floats | None = None, n_jobs: int | None = None
    ) -> Floats:
        """The sum of what they say."""
        values = self._votes if output == "vote" else self.grove.nodes.value
        if weights is not None:
            values = values * weights.repeat(np.diff(self.grove.roots))[:, None]
        return self.grove.add(X, np.zeros((len(X), values.shape[1])), values, n_jobs=n_jobs)


class OtherMembers:
    """Any estimators. Each gets the user's data as it is, or its own columns of it."""

    def __init__(self, estimators: list[Any], features: list[Ints] | None, classes: Any) -> None:
        self.estimators, self.features, self.classes = tuple(estimators), features, classes

    def __len__(self) -> int:
        return len(self.estimators)

    def read(self, owner: BaseEstimator, X: Any) -> Any:
        X = indexable(X)
        if getattr(X, "ndim", 0) == 2:  # otherwise the members will say what is wrong
            check_columns(owner, X, reset=False)
        return X

    def each(self, X: Any, output: Output, n_jobs: int | None = None) -> Iterator[Floats]:
        for t, member in enumerate(self.estimators):
            seen = X if self.features is None else _safe_indexing(X, self.features[t], axis=1)
            yield say(member, seen, output, self.classes)

    def total(
        self, X: Any, output: Output, weights: Floats | None = None, n_jobs: int | None = None
    ) -> Floats:
        weights = np.ones(len(self)) if weights is None else weights
        return np.asarray(
            sum(w * said for w, said in zip(weights, self.each(X, output), strict=True))
        )


Members = TreeMembers | OtherMembers


def indexable(X: Any) -> Any:
    """X in a form whose rows and columns can be picked, with its text and gaps unchanged."""
    if issparse(X):
        return X.tocsr()
    if hasattr(X, "iloc") or isinstance(X, np.ndarray):
        return X
    array = np.asarray(X)
    return np.asarray(X, dtype=object) if array.dtype.kind in "US" else array


def one_hot(codes: Ints, n_classes: int) -> Floats:
    return (codes[:, None] == np.arange(n_classes)).astype(np.float64)


def say(member: Any, X: Any, output: Output, classes: Any) -> Floats:
    """One member's output, with a column for each of `classes`, even those that it never saw."""
    if classes is None:
        return np.asarray(member.predict(X), np.float64).reshape(-1, 1)
    if output != "vote" and hasattr(member, "predict_proba"):
        found = member.predict_proba(X)
    elif output == "confidence" and hasattr(member, "decision_function"):
        found = member.decision_function(X)
        found = np.column_stack([-found, found]) if found.ndim == 1 else found
    else:
        return one_hot(classes.searchsorted(member.predict(X)), len(classes))
    out = np.zeros((len(found), len(classes)))
    out[:, classes.searchsorted(member.classes_)] = found
    return out
