"""Naive Bayes for documents: how often each word occurs, or whether it does."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.utils import Tags

from mlbook._typing import Floats, Ints
from mlbook._validation import check_real
from mlbook.naive_bayes._discrete import DiscreteNB, smooth
from mlbook.naive_bayes._matrix import CountMatrix


class LinearNB(DiscreteNB):
    """A model whose log-likelihood is ``offset + X @ table``. So is its number of zero factors."""

    _logs: tuple[Floats, Floats]
    _zeros: tuple[Floats, Floats] | None

    def _start(self, n_classes: int, X: CountMatrix) -> None:
        self.feature_count_ = np.zeros((n_classes, X.shape[1]))

    def _absorb(self, X: CountMatrix, labels: Ints, weights: Floats, class_count: Floats) -> None:
        totals = X.class_totals(labels, weights, len(class_count))
        self.feature_count_ = np.add(totals, self.feature_count_, out=totals)
        self._estimate(class_count)

    @abstractmethod
    def _estimate(self, class_count: Floats) -> None: ...

    def _add_log_likelihood(
        self, X: CountMatrix, log_prior: Floats
    ) -> tuple[Floats, Floats | None]:
        table, offset = self._logs
        return X.times(table, offset + log_prior), X.times(*self._zeros) if self._zeros else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.poor_score = True  # on the checks' blobs, which are not counts
        return tags


class MultinomialNB(LinearNB):
    """A document is a series of independent draws from its class's distribution over words.

    P(word j | c) = (N_cj + alpha) / (Σ_j N_cj + d alpha), where N_cj counts every occurrence.
    X holds non-negative counts, and may be sparse. The likelihood is that of one ordering of the
    words: the multinomial coefficient, which all classes share, is left out.

    `alpha`, `prior_alpha`, `fit_prior` and `class_prior` are as in `CategoricalNB`.

    Attributes
    ----------
    feature_count_, feature_log_prob_ : ndarrays of shape (n_classes, n_features)
    classes_, class_count_, class_log_prior_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"]).predict_proba([[2, 0]]).round(2).tolist()
    [[0.9, 0.1]]
    """

    def _read(self, X: Any, learn: bool) -> CountMatrix:
        return CountMatrix(self, X, not self.__sklearn_is_fitted__(), None, largest=math.inf)

    def _estimate(self, class_count: Floats) -> None:
        counts, nothing = self.feature_count_, np.zeros(len(class_count))
        words = smooth(counts, counts.sum(axis=1), counts.shape[1], self.alpha)
        self.feature_log_prob_ = words.with_infinities()
        self._logs = words.logs.T.copy(), nothing
        self._zeros = (
            None if words.is_zero is None else (words.is_zero.T.astype(float, "C"), nothing)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class BernoulliNB(LinearNB):
    """Each word is present or absent by its own coin toss, so absences are evidence too.

    P(word j is present | c) = (N_cj + alpha) / (N_c + 2 alpha), where N_cj counts documents.
    X may be sparse. The other parameters and the attributes are as in `MultinomialNB`.

    Parameters
    ----------
    binarize : float or None, default=0.0
        A value above this is present. With None, X must already hold 0 and 1.

    Examples
    --------
    >>> BernoulliNB().fit([[7, 0], [0, 7]], ["a", "b"]).predict_proba([[1, 0]]).round(2).tolist()
    [[0.8, 0.2]]
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        prior_alpha: float = 0.0,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha, prior_alpha=prior_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.binarize = binarize

    def _read(self, X: Any, learn: bool) -> CountMatrix:
        cut = None if self.binarize is None else check_real("binarize", self.binarize, -math.inf)
        return CountMatrix(self, X, not self.__sklearn_is_fitted__(), cut, largest=1)

    def _estimate(self, class_count: Floats) -> None:
        missed = class_count[:, None] - self.feature_count_
        missed[missed < 1e-12 * class_count[:, None]] = 0  # rounding, in sums of weights
        present = smooth(self.feature_count_, class_count, 2, self.alpha)
        absent = smooth(missed, class_count, 2, self.alpha)
        self.feature_log_prob_ = present.with_infinities()
        self._logs = _from_the_empty_document(present.logs, absent.logs)
        self._zeros = None
        if present.is_zero is not None and absent.is_zero is not None:
            zeros = present.is_zero.astype(float), absent.is_zero.astype(float)
            self._zeros = _from_the_empty_document(*zeros)


def _from_the_empty_document(present: Floats, absent: Floats) -> tuple[Floats, Floats]:
    """Σ x present + (1 − x) absent = Σ x (present − absent) + Σ absent, which keeps X sparse."""
    return np.subtract(present.T, absent.T, order="C"), absent.sum(axis=1)
