"""What gradient boosting and XGBoost share: a model that is a constant plus a sum of trees."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mlbook import losses
from mlbook._decisions import decisions, winners
from mlbook._typing import Floats
from mlbook._validation import as_batch_labels, as_one_target, check_two_classes
from mlbook.ensemble._members import TreeMembers
from mlbook.ensemble._objectives import Objective, probabilities
from mlbook.tree import DecisionTreeRegressor, Tree
from mlbook.tree._grove import Grove


class Booster(BaseEstimator):
    """A round has one tree, or one for each of three or more classes."""

    _start: Floats
    _members: TreeMembers

    @property
    def estimators_(self) -> NDArray[Any]:
        """The trees: (rounds, trees in a round). Their values are before the learning rate."""
        check_is_fitted(self)
        trees = np.fromiter(self._members.estimators, object)
        trees.flags.writeable = False  # it is a copy, so a change would do nothing
        return trees.reshape(-1, len(self._start))

    def _keep(
        self, template: DecisionTreeRegressor, trees: list[Tree], start: Floats, rate: float
    ) -> None:
        self._members = TreeMembers(template, Grove.of(trees, 1))
        self._steps = rate * self._members.grove.nodes.value
        self._start = start

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = self._members.read(self, X)
        scores = np.zeros((len(X), len(self._start)))
        self._members.grove.add(X, scores, self._steps, n_jobs=getattr(self, "n_jobs", None))
        return scores + self._start

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        check_is_fitted(self)
        X, K = self._members.read(self, X), len(self._start)
        scores = np.zeros((len(X), K))
        for first in range(0, len(self._members), K):
            self._members.grove.add(X, scores, self._steps, slice(first, first + K))
            yield scores + self._start

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_start")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def refuse_divergence(f: Floats) -> None:
    """Stop before the squares of the scores overflow."""
    if not -1e150 < f.min() <= f.max() < 1e150:
        raise ValueError("The scores have grown without bound. Lower learning_rate.")


class BoostedClasses(ClassifierMixin, Booster):
    """The scores are log-odds, or go through a softmax."""

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second class, or a score for each of three or more."""
        return decisions(self._scores(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class."""
        return self._winner(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability."""
        return probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(decisions, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._winner, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(probabilities, self._staged_scores(X))

    def _winner(self, scores: Floats) -> NDArray[Any]:
        return self.classes_.take(winners(scores))

    def _read_target(self, y: Any, weights: Floats, learn: bool = True) -> Objective:
        classes, codes = as_batch_labels(y, len(weights), None, None if learn else self.classes_)
        check_two_classes(classes)
        self.classes_: NDArray[Any] = classes
        self.n_classes_ = len(classes)
        return Objective.of_labels(codes, self.n_classes_, weights)


class BoostedNumbers(RegressorMixin, Booster):
    """The score is the prediction."""

    def predict(self, X: Any) -> Floats:
        """The starting constant, plus every tree's step."""
        return self._scores(X)[:, 0]

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each round."""
        return map(decisions, self._staged_scores(X))

    def _read_target(self, y: Any, weights: Floats, learn: bool = True) -> Objective:
        return Objective(losses.squared, as_one_target(y, len(weights))[None], weights)
