"""Naive Bayes for documents: how often each word occurs, or whether it does."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mlbook._typing import Floats, Ints
from mlbook._validation import check_real
from mlbook.naive_bayes._discrete import DiscreteNB, smooth
from mlbook.naive_bayes._matrix import FEW_CLASSES, CountMatrix


class Tables(NamedTuple):
    """What follows from the counts. `logs` and `zeros` are each a table and an offset."""

    feature_log_prob: Floats
    logs: tuple[Floats, Floats]
    zeros: tuple[Floats, Floats] | None


class LinearNB(DiscreteNB):
    """A model whose log-likelihood is ``offset + X @ table``. So is its number of zero factors."""

    _tables: Tables | Callable[[], Tables]

    @property
    def feature_log_prob_(self) -> Floats:
        """ln P(word j | c)."""
        check_is_fitted(self)
        return self._ready_tables().feature_log_prob

    def _start(self, n_classes: int, X: CountMatrix) -> None:
        self.feature_count_ = np.zeros((n_classes, X.shape[1]))

    def _absorb(self, X: CountMatrix, labels: Ints, weights: Floats, class_count: Floats) -> None:
        totals = X.class_totals(labels, weights, len(class_count))
        self.feature_count_ = np.add(totals, self.feature_count_, out=totals)
        # A logarithm for every word costs more than a batch, so later batches put it off.
        estimate = partial(self._estimate, self.feature_count_, class_count, self.alpha)
        self._tables = estimate if self.__sklearn_is_fitted__() else estimate()

    @staticmethod
    @abstractmethod
    def _estimate(counts: Floats, class_count: Floats, alpha: float) -> Tables: ...

    def _ready_tables(self) -> Tables:
        if callable(tables := self._tables):
            self._tables = tables = tables()
        return tables

    def _add_log_likelihood(
        self, X: CountMatrix, log_prior: Floats
    ) -> tuple[Floats, Floats | None]:
        _, (table, offset), zeros = self._ready_tables()
        return X.times(table, offset + log_prior), X.times(*zeros) if zeros else None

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

    @staticmethod
    def _estimate(counts: Floats, class_count: Floats, alpha: float) -> Tables:
        words = smooth(counts, counts.sum(axis=1), counts.shape[1], alpha)
        nothing = np.zeros(len(class_count))
        zeros = None if words.is_zero is None else (_by_word(words.is_zero.astype(float)), nothing)
        return Tables(words.with_infinities(), (_by_word(words.logs), nothing), zeros)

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

    @staticmethod
    def _estimate(counts: Floats, class_count: Floats, alpha: float) -> Tables:
        missed = class_count[:, None] - counts
        missed[missed < 1e-12 * class_count[:, None]] = 0  # rounding, in sums of weights
        present, absent = (smooth(some, class_count, 2, alpha) for some in (counts, missed))
        logs, zeros = _from_the_empty_document(present.logs, absent.logs), None
        if present.is_zero is not None and absent.is_zero is not None:
            zeros = _from_the_empty_document(
                present.is_zero.astype(float), absent.is_zero.astype(float)
            )
        return Tables(present.with_infinities(), logs, zeros)


def _from_the_empty_document(present: Floats, absent: Floats) -> tuple[Floats, Floats]:
    """Σ x present + (1 − x) absent = Σ x (present − absent) + Σ absent, which keeps X sparse.

    `absent` is overwritten.
    """
    offset = absent.sum(axis=1)
    return _by_word(np.subtract(present, absent, out=absent)), offset


def _by_word(table: Floats) -> Floats:
    """A copy with a row for each word. NumPy transposes into short rows slowly."""
    return np.stack(list(table), axis=1) if len(table) < FEW_CLASSES else table.T.copy()
