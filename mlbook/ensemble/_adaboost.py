"""AdaBoost: each member attends to the rows that the earlier ones got wrong."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from mlbook._threads import blocks
from mlbook._typing import Floats
from mlbook._validation import (
    as_batch_labels,
    as_weights,
    check_integer,
    check_option,
    check_positive,
)
from mlbook.ensemble._committee import Committee
from mlbook.ensemble._learners import Learner, learner_for
from mlbook.ensemble._median import weighted_median
from mlbook.ensemble._sampling import draw_counts, generator
from mlbook.losses import softmax
from mlbook.tree import DecisionTreeClassifier, DecisionTreeRegressor

# After this many members in a row that are no better than chance, boosting ends.
N_TRIES = 10
# The latest member's error under the new weights is exactly chance, apart from rounding.
SLACK = 1e-12
R2_LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda share: share,
    "square": np.square,
    "exponential": lambda share: -np.expm1(-share),
}

# Given weights, and whether it must resample, it returns a member and its training predictions.
Fit = Callable[[Floats, bool], tuple[Any, NDArray[Any]]]


class Round(NamedTuple):
    """One member, its error, and its say: infinite if it is perfect."""

    member: Any
    error: float
    say: float


def samme_rounds(fit: Fit, y: NDArray[Any], v: Floats, K: int, rate: float) -> Iterator[Round]:
    """AdaBoost for K classes. For two, `say` is ln(1/β)."""
    failures = 0
    while failures < N_TRIES:
        v = normalised(v)
        member, predicted = fit(v, failures > 0)
        wrong = predicted != y
        error = np.sum(v * wrong)
        if error == 0:
            yield Round(member, 0.0, math.inf)
            return
        if error >= 1 - 1 / K - SLACK:
            failures += 1  # discard the member, and try again on a fresh sample
            continue
        say = rate * (math.log((1 - error) / error) + math.log(K - 1))
        yield Round(member, error, say)
        v, failures = v * np.where(wrong, 1.0, math.exp(-say)), 0


def r2_rounds(fit: Fit, y: Floats, v: Floats, loss: str, rate: float) -> Iterator[Round]:
    """AdaBoost.R2, in which a row is wrong by a degree from 0 to 1."""
    failures = 0
    while failures < N_TRIES:
        v = normalised(v)
        member, predicted = fit(v, True)
        misses = np.abs(predicted - y) * (v > 0)
        if misses.max() == 0:
            yield Round(member, 0.0, math.inf)
            return
        wrongness = R2_LOSSES[loss](misses / misses.max())
        error = np.sum(v * wrongness)
        if error >= 1 / 2 - SLACK:
            failures += 1
            continue
        say = rate * math.log((1 - error) / error)
        yield Round(member, error, say)
        v, failures = v * np.exp(-say * (1 - wrongness)), 0


def normalised(v: Floats) -> Floats:
    """Weights that sum to 1. None fades away altogether, or an error of 0 could be untrue."""
    return np.maximum(v / v.sum(), np.finfo(float).eps * (v > 0))


class BaseAdaBoost(Committee):
    """Running the rounds, and recording them."""

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost for `n_estimators` rounds, or until a member is perfect or none is of use."""
        self.__dict__.pop("_members", None)
        n = check_integer("n_estimators", self.n_estimators, 1)
        rate = check_positive("learning_rate", self.learning_rate, 10)
        learner = learner_for(self, self._base_estimator(), X, y)
        weights, rng = as_weights(sample_weight, len(learner.y)), generator(self.random_state)

        def fit(v: Floats, resample: bool) -> tuple[Any, NDArray[Any]]:
            if resample or not learner.takes_weights:
                (member,) = learner.fit_samples([(draw_counts(rng, len(v), len(v), v), None)], rng)
            else:  # on the user's scale, so that a penalised model is not swamped by its penalty
                member = learner.fit_weights(v * weights.sum(), rng)
            return member, learner.predict(member)

        steps = islice(self._rounds(fit, learner, weights, rate), n)
        rounds = list(tqdm(steps, type(self).__name__, n, disable=not self.verbose))
        members, errors, says = map(list, zip(*rounds or self._fallback(fit, weights), strict=True))
        if says[-1] == math.inf:  # a finite say that outvotes all the others does the same
            says[-1] = 1 + sum(says[:-1])
        self.estimator_weights_ = np.pad(says, (0, n - len(says)))
        self.estimator_errors_ = np.pad(errors, (0, n - len(says)), constant_values=1)
        self._members = learner.gather(members)
        return self

    @property
    def feature_importances_(self) -> Floats:
        """The members' importances, weighted by their say."""
        check_is_fitted(self)
        return self._mean_importances(self._says)

    @property
    def _says(self) -> Floats:
        return self.estimator_weights_[: len(self._members)]

    @abstractmethod
    def _rounds(
        self, fit: Fit, learner: Learner, weights: Floats, rate: float
    ) -> Iterator[Round]: ...

    @abstractmethod
    def _fallback(self, fit: Fit, weights: Floats) -> list[Round]:
        """What to do if not even a first member is of use."""


class AdaBoostClassifier(ClassifierMixin, BaseAdaBoost):
    """AdaBoost, and its extension SAMME to more than two classes.

    A member that is no better than chance is discarded, and another is fitted to a sample drawn
    by the weights. After ten such failures in a row, boosting ends.

    Parameters
    ----------
    estimator : classifier, optional
        By default a stump. One that takes no `sample_weight` gets samples drawn by the weights.
    n_estimators : int, default=50
    learning_rate : float, default=1.0
        It multiplies each member's say.
    random_state : int or RandomState, optional
    verbose : bool, default=False

    Attributes
    ----------
    estimator_weights_ : array of shape (n_estimators,)
        ln((1 − ε)/ε) + ln(K − 1), times the learning rate; 0 for rounds that did not happen.
    estimators_, estimator_errors_, feature_importances_, classes_
        As in scikit-learn.

    Examples
    --------
    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> list(AdaBoostClassifier(n_estimators=3).fit(X, y).staged_score(X, y))
    [0.7, 0.7, 1.0]
    """

    def decision_function(self, X: Any) -> Floats:
        """The vote, as scikit-learn scales it. For two classes it runs from −2 to 2."""
        return self._decision(self._shares(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the greatest share of the weighted vote."""
        return self._winner(self._shares(X))

    def predict_proba(self, X: Any) -> Floats:
        """scikit-learn's softmax of the vote. It ranks well, but stays too near 1/K."""
        return self._probabilities(self._shares(X))

    def margins(self, X: Any, y: Any) -> Floats:
        """The true class's share of the weighted vote, less the best other class's: −1 to 1."""
        return self._margins(self._shares(X), y)

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(self._decision, self._staged_shares(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._winner, self._staged_shares(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(self._probabilities, self._staged_shares(X))

    def staged_margins(self, X: Any, y: Any) -> Iterator[Floats]:
        """`margins` after each round."""
        return (self._margins(shares, y) for shares in self._staged_shares(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """The accuracy after each round."""
        return (
            accuracy_score(y, found, sample_weight=sample_weight)
            for found in self.staged_predict(X)
        )

    def _shares(self, X: Any) -> Floats:
        X = self._read(X)
        return self._members.total(X, "vote", self._says / self._says.sum())

    def _staged_shares(self, X: Any) -> Iterator[Floats]:
        X = self._read(X)
        votes = (
            say * vote for say, vote in zip(self._says, self._members.each(X, "vote"), strict=True)
        )
        return (
            total / said for total, said in zip(accumulate(votes), self._says.cumsum(), strict=True)
        )

    def _winner(self, shares: Floats) -> NDArray[Any]:
        return self.classes_.take(shares.argmax(axis=1))

    def _decision(self, shares: Floats) -> Floats:
        K = self.n_classes_
        return 2 * (shares[:, 1] - shares[:, 0]) if K == 2 else (K * shares - 1) / max(K - 1, 1)

    def _probabilities(self, shares: Floats) -> Floats:
        return softmax(shares * (self.n_classes_ / max(self.n_classes_ - 1, 1) ** 2))

    def _margins(self, shares: Floats, y: Any) -> Floats:
        codes = as_batch_labels(y, len(shares), None, self.classes_)[1]
        is_true = codes[:, None] == np.arange(self.n_classes_)
        return shares[is_true] - np.where(is_true, 0, shares).max(axis=1)

    def _base_estimator(self) -> Any:
        return DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator

    def _rounds(self, fit: Fit, learner: Learner, weights: Floats, rate: float) -> Iterator[Round]:
        self.classes_ = np.asarray(learner.classes)
        self.n_classes_ = len(self.classes_)
        return samme_rounds(fit, learner.y, weights, self.n_classes_, rate)

    def _fallback(self, fit: Fit, weights: Floats) -> list[Round]:
        raise ValueError(
            f"{self._base_estimator()} does no better than chance on this data, in {N_TRIES} "
            "tries, so there is nothing to boost. Use a stronger estimator, like a deeper tree."
        )


class AdaBoostRegressor(RegressorMixin, BaseAdaBoost):
    """AdaBoost.R2: members are fitted to samples drawn by the weights, and give a weighted median.

    The default `estimator` is a tree of depth 3. The rest is as in `AdaBoostClassifier`.

    Parameters
    ----------
    loss : {"linear", "square", "exponential"}, default="linear"
        How a miss, as a share of the round's largest, counts.

    Examples
    --------
    >>> X, y = [[x] for x in range(30)], [x // 10 for x in range(30)]
    >>> AdaBoostRegressor(random_state=0).fit(X, y).predict([[4], [14], [24]]).tolist()
    [0.0, 1.0, 2.0]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            learning_rate=learning_rate,
            random_state=random_state,
            verbose=verbose,
        )
        self.loss = loss

    def predict(self, X: Any) -> Floats:
        """The median of the members' predictions, weighted by their say."""
        X = self._read(X)
        parts = (
            blocks(X.shape[0], 1 + 2**19 // len(self._says)) if getattr(X, "ndim", 0) == 2 else []
        )
        return np.concatenate(
            [weighted_median(self._table(X[rows]), self._says) for rows in parts or [slice(None)]]
        )

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each round."""
        table = self._table(self._read(X))
        return (
            weighted_median(table[:, :t], self._says[:t]) for t in range(1, len(self._says) + 1)
        )

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """R² after each round."""
        return (r2_score(y, found, sample_weight=sample_weight) for found in self.staged_predict(X))

    def _table(self, X: Any) -> Floats:
        return np.hstack(list(self._members.each(X, "value")))

    def _base_estimator(self) -> Any:
        return DecisionTreeRegressor(max_depth=3) if self.estimator is None else self.estimator

    def _rounds(self, fit: Fit, learner: Learner, weights: Floats, rate: float) -> Iterator[Round]:
        check_option("loss", self.loss, list(R2_LOSSES))
        return r2_rounds(fit, learner.y, weights, self.loss, rate)

    def _fallback(self, fit: Fit, weights: Floats) -> list[Round]:
        warnings.warn(
            f"The mean loss of {self._base_estimator()} is at least half its largest, so it cannot "
            "be boosted, and the model is one member. Try loss='square', or a stronger estimator.",
            ConvergenceWarning,
            stacklevel=3,
        )
        return [Round(fit(normalised(weights), False)[0], 0.5, 1.0)]
