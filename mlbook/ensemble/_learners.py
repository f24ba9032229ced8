"""Fit a base estimator again and again, to weights or samples of one training set."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_array, has_fit_parameter

from mlbook._typing import Floats, Ints
from mlbook._validation import as_labels, as_one_target, check_columns
from mlbook.ensemble._members import OtherMembers, TreeMembers, adopt_columns, indexable, say
from mlbook.ensemble._sampling import SEEDS
from mlbook.tree import DecisionTreeClassifier, DecisionTreeRegressor, Tree
from mlbook.tree._grove import Grove, find_stops
from mlbook.tree._grow import Problem, grow, grow_samples
from mlbook.tree._structure import row_major

# The number of copies of each row, and the rows' weights if a member must heed them.
Sample = tuple[Ints, Floats | None]


class TreeLearner:
    """CART. The table is checked, encoded and sorted once, for all the members."""

    takes_weights = True

    def __init__(self, owner: BaseEstimator, estimator: Any, X: Any, y: Any) -> None:
        self.template = clone(estimator)
        problem = self.template._prepare(X, y, None, getattr(owner, "n_jobs", None))
        self.problem = problem._replace(X=row_major(problem.X))
        self.y, self.classes = problem.y, getattr(self.template, "classes_", None)
        adopt_columns(owner, self.template)

    def fit_weights(self, weights: Floats, rng: np.random.Generator) -> Tree:
        """One member, from all the rows."""
        weights = weights * self.problem.weights
        return self._pruned(grow(self._problem(weights.sum())._replace(weights=weights), rng))

    def fit_samples(self, samples: Iterable[Sample], rng: np.random.Generator) -> list[Tree]:
        """A member for each sample."""
        shares: Iterator[Any] = (counts * (1.0 if v is None else v) for counts, v in samples)
        first = next(shares)
        problem = self._problem(np.einsum("i,i", first, self.problem.weights))
        return list(map(self._pruned, grow_samples(problem, rng, chain([first], shares))))

    def predict(self, tree: Tree) -> NDArray[Any]:
        """A member's class codes, or numbers, for the training rows."""
        values = tree.value[:, 0] if self.classes is None else tree.value.argmax(axis=1)
        return values.take(find_stops(tree, self.problem.X))

    def gather(self, trees: Iterable[Tree]) -> TreeMembers:
        return TreeMembers(self.template, Grove.of(trees, self.problem.n_values))

    def _problem(self, total_weight: float) -> Problem:
        return self.problem._replace(plan=self.template._plan(*self.problem.X.shape, total_weight))

    def _pruned(self, tree: Tree) -> Tree:
        pruned: Tree = self.template._pruned(tree)
        return pruned


class OtherLearner:
    """Any estimator. A fitted member is paired with its columns, if it does not get them all."""

    def __init__(
        self, owner: BaseEstimator, estimator: Any, X: Any, y: Any, n_features: int | None = None
    ) -> None:
        self.estimator, self.n_features, self.X = estimator, n_features, indexable(X)
        self.takes_weights = has_fit_parameter(estimator, "sample_weight")
        if not hasattr(X, "iloc"):  # for its shape; the members judge its contents
            check_array(self.X, accept_sparse=True, dtype=None, ensure_all_finite=False)
        check_columns(owner, self.X, reset=True)
        self.y: NDArray[Any]
        self.classes: NDArray[Any] | None
        if is_classifier(owner):
            self.classes, self.y = as_labels(y, self.X.shape[0])
            self.targets = self.classes.take(self.y)
        else:
            self.classes, self.y = None, as_one_target(y, self.X.shape[0])
            self.targets = self.y

    def fit_weights(self, weights: Floats, rng: np.random.Generator) -> Any:
        return self._new(rng).fit(self.X, self.targets, sample_weight=weights), None

    def fit_samples(self, samples: Iterable[Sample], rng: np.random.Generator) -> list[Any]:
        return [self._fit_sample(*sample, rng) for sample in samples]

    def predict(self, member: Any) -> NDArray[Any]:
        said = say(member[0], self.X, "vote", self.classes)
        return said[:, 0] if self.classes is None else said.argmax(axis=1)

    def gather(self, members: Iterable[Any]) -> OtherMembers:
        estimators, features = map(list, zip(*members, strict=True))
        found = OtherMembers(estimators, features if self.n_features else None, self.classes)
        if isinstance(self.X, np.ndarray) and self.X.dtype.kind == "f":
            # Members that refuse gaps must do so now, even if no sample drew one.
            suspects = self.X[~np.isfinite(self.X).all(axis=1)][:100]
            if len(suspects):
                found.total(suspects, "vote")
        return found

    def _fit_sample(self, counts: Ints, weights: Floats | None, rng: np.random.Generator) -> Any:
        rows, features = np.repeat(np.arange(len(counts)), counts), None
        X, member = _safe_indexing(self.X, rows), self._new(rng)
        if self.n_features is not None:
            features = np.sort(rng.choice(X.shape[1], self.n_features, replace=False))
            X = _safe_indexing(X, features, axis=1)
        if self.classes is not None and np.ptp(self.y[rows]) == 0 and np.ptp(self.y) > 0:
            member = DummyClassifier()  # many classifiers refuse a sample of one class
        if weights is None:
            return member.fit(X, self.targets[rows]), features
        if not self.takes_weights:
            raise ValueError(f"{self.estimator} takes no sample_weight. Use bootstrap=True.")
        return member.fit(X, self.targets[rows], sample_weight=weights[rows]), features

    def _new(self, rng: np.random.Generator) -> Any:
        member = clone(self.estimator)
        names = [name for name in sorted(member.get_params()) if name.endswith("random_state")]
        return member.set_params(**{name: int(rng.integers(SEEDS)) for name in names})


Learner = TreeLearner | OtherLearner


def learner_for(
    owner: BaseEstimator, estimator: Any, X: Any, y: Any, n_features: int | None = None
) -> Learner:
    """Check the data, record its columns in `owner`, and get ready to fit `estimator` to it."""
    if not hasattr(estimator, "fit") or isinstance(estimator, type):
        raise ValueError(
            f"estimator must be a model, such as DecisionTreeClassifier(); got {estimator!r}."
        )
    if is_classifier(estimator) != is_classifier(owner):
        kind = "classifier" if is_classifier(owner) else "regressor"
        raise ValueError(f"estimator must be a {kind}; got {estimator!r}.")
    if type(estimator) in (DecisionTreeClassifier, DecisionTreeRegressor) and n_features is None:
        return TreeLearner(owner, estimator, X, y)
    return OtherLearner(owner, estimator, X, y, n_features)
