"""What every naive Bayes model shares: learning in batches, and Bayes' rule in log space."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from mlbook._compile import kernel
from mlbook._typing import Floats, Ints
from mlbook._validation import as_batch_labels, as_floats, as_weights


def log_posterior(log_joint: Floats) -> Floats:
    """Turn ln P(x, c) into ln P(c | x), in place. Each row is a query, and each column a class."""
    subtract_largest(log_joint)  # now the largest exponential is 1, so the sum cannot vanish
    log_joint -= np.log(np.einsum("qc->q", np.exp(log_joint)))[:, None]
    return log_joint


@kernel
def subtract_largest(scores: Floats) -> None:
    """``scores -= scores.max(axis=1, keepdims=True)``, which NumPy does slowly for short rows."""
    for i in range(len(scores)):
        largest = scores[i, 0]
        for c in range(1, scores.shape[1]):
            largest = max(largest, scores[i, c])
        for c in range(scores.shape[1]):
            scores[i, c] -= largest


def as_prior(prior: Any, name: str, n_classes: int) -> Floats:
    """A user's class probabilities."""
    prior = as_floats(prior, name).copy()
    if prior.shape != (n_classes,) or prior.min() < 0 or not np.isclose(prior.sum(), 1):
        raise ValueError(
            f"{name} must be {n_classes} probabilities, one for each class, that sum to 1; "
            f"got {prior.tolist()}."
        )
    return prior


class BaseNB(ClassifierMixin, BaseEstimator, ABC):
    """A subclass keeps totals for each class, and turns them into log-likelihoods."""

    classes_: NDArray[Any]
    class_count_: Floats

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn from these rows."""
        self.__dict__.pop("_log_prior", None)
        return self._learn(X, y, None, sample_weight)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add these rows to what has been learned. The first call must list all the `classes`."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return self._learn(X, y, classes, sample_weight)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class. A tie goes to the first in `classes_`."""
        winners = self._scores(X).argmax(axis=1)
        return self.classes_.take(winners)

    def predict_log_proba(self, X: Any) -> Floats:
        """ln P(c | x)."""
        return log_posterior(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """P(c | x)."""
        scores = self.predict_log_proba(X)
        return np.exp(scores, out=scores)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """ln P(x, c)."""
        scores, n_zeros = self._log_joint(X)
        return scores if n_zeros is None else np.where(n_zeros > 0, -np.inf, scores)

    def _log_joint(self, X: Any) -> tuple[Floats, Floats | None]:
        check_is_fitted(self)
        return self._add_log_likelihood(self._read(X, learn=False), self._log_prior)

    def _scores(self, X: Any) -> Floats:
        """ln P(x, c), apart from a term that all the classes share."""
        scores, n_zeros = self._log_joint(X)
        if n_zeros is not None:
            # The limit as alpha → 0: each zero is a factor of alpha, so the fewest zeros win.
            n_zeros[:, self._log_prior == -np.inf] = np.inf
            scores[n_zeros > n_zeros.min(axis=1, keepdims=True) * (1 + 1e-12)] = -np.inf
        if not scores.min() > -np.inf and not (best := scores.max(axis=1)).min() > -np.inf:
            raise ValueError(
                f"Row {np.argmin(best > -np.inf)} of X is so far from every class that its "
                "likelihood cannot be computed. Is a huge value standing in for a gap?"
            )
        return scores

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> Self:
        """Everything is checked before any total changes, so a refused batch does no harm."""
        is_new = not self.__sklearn_is_fitted__()
        self._check_parameters()
        X = self._read(X, learn=True)
        known = None if is_new else self.classes_
        classes, labels = as_batch_labels(y, X.shape[0], classes, known)
        weights = as_weights(sample_weight, len(labels))
        if is_new:
            self.classes_, self.class_count_ = classes, np.zeros(len(classes))
            self._start(len(classes), X)
        class_count = self.class_count_ + np.bincount(labels, weights, len(self.classes_))
        prior = self._prior(class_count)
        self._absorb(X, labels, weights, class_count)
        self.class_count_ = class_count
        with np.errstate(divide="ignore"):
            self._log_prior = np.log(prior)
        return self

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _read(self, X: Any, learn: bool) -> Any:
        """X in the form that the other methods take."""

    @abstractmethod
    def _start(self, n_classes: int, X: Any) -> None:
        """Set the totals to zero."""

    @abstractmethod
    def _prior(self, class_count: Floats) -> Floats: ...

    @abstractmethod
    def _absorb(self, X: Any, labels: Ints, weights: Floats, class_count: Floats) -> None:
        """Add the rows to the totals, and estimate again. `class_count` includes the rows."""

    @abstractmethod
    def _add_log_likelihood(self, X: Any, log_prior: Floats) -> tuple[Floats, Floats | None]:
        """ln P(x, c) with its zero factors left out, and their number (None if there are none)."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_log_prior")
