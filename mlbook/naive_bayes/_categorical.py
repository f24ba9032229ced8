"""Naive Bayes for features that each take one of a few values."""

import copy
from typing import Any

import numpy as np
from sklearn.utils import Tags

from mlbook._compile import kernel
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import Schema, check_integer
from mlbook.naive_bayes._discrete import DiscreteNB, smooth

MOST_FRACTIONS = 32


class CategoricalNB(DiscreteNB):
    """Each feature follows its own categorical distribution in each class.

    P(x_j = a | c) = (N_cja + alpha) / (N_cj + S_j alpha), where feature j has S_j distinct values.
    The values may be text, numbers or Booleans. A gap, or a value that was never seen, says
    nothing about the class, so its factor is left out. A column with more than 32 distinct
    fractional numbers is refused as continuous.

    Parameters
    ----------
    alpha : float, default=1.0
        With 0, a row that every class finds impossible gets the limit as alpha → 0.
    prior_alpha : float, default=0.0
        Smooths the prior in the same way: P(c) = (N_c + prior_alpha) / (N + K prior_alpha).
    fit_prior : bool, default=True
        If false, the classes are equally likely.
    class_prior : array-like of shape (n_classes,), optional
    min_categories : int or array-like of shape (n_features,), optional
        A lower limit for S_j.

    Attributes
    ----------
    categories_ : list of lists
        Each feature's values, in the order of the columns of the next two.
    category_count_, feature_log_prob_ : lists of arrays of shape (n_classes, n_values)
    classes_, class_count_, class_log_prior_, n_categories_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X = [["sun", "dry"], ["sun", "dry"], ["rain", "wet"], ["rain", "wet"]]
    >>> CategoricalNB().fit(X, [0, 0, 1, 1]).predict_proba([["sun", "icy"]]).round(2).tolist()
    [[0.75, 0.25]]
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        prior_alpha: float = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha, prior_alpha=prior_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.min_categories = min_categories

    def _read(self, X: Any, learn: bool) -> Floats:
        if not self.__sklearn_is_fitted__():
            remedy = "Use GaussianNB, or bin the column (sklearn.preprocessing.KBinsDiscretizer)."
            self._schema = Schema(MOST_FRACTIONS, remedy, fractions_only=True)
        if not learn:
            return self._schema.encode(self, X, learn=False)
        self._extended = copy.deepcopy(self._schema)  # adopted only if the batch is accepted
        return self._extended.encode(self, X, learn=True)

    def _start(self, n_classes: int, X: Floats) -> None:
        self.category_count_ = [np.zeros((n_classes, 0))] * X.shape[1]

    def _absorb(self, X: Floats, labels: Ints, weights: Floats, class_count: Floats) -> None:
        fewest = self._fewest_categories(X.shape[1])
        self._schema = self._extended
        self.categories_ = [list(known or ()) for known in self._schema.categories]
        self.n_categories_, self.feature_log_prob_ = np.zeros(X.shape[1], np.intp), []
        logs, zeros = [], []
        for j, old in enumerate(self.category_count_):
            counts = self.category_count_[j] = np.zeros((len(old), len(self.categories_[j])))
            counts[:, : old.shape[1]] = old
            count_codes(X[:, j], labels, weights, counts)
            seen = counts.any(axis=0)  # a row of weight 0 must not introduce a value
            self.n_categories_[j] = max(int(seen.sum()), fewest[j])
            estimate = smooth(counts, counts.sum(axis=1), self.n_categories_[j], self.alpha)
            self.feature_log_prob_.append(estimate.with_infinities())
            logs.append(estimate.logs * seen)
            if estimate.is_zero is not None:
                zeros.append(1.0 * estimate.is_zero * seen)
        # One table for all the features, with a row for each value.
        self._starts = np.cumsum([0, *map(len, self.categories_)])
        self._logs = np.hstack(logs).T.copy()
        self._zeros = np.hstack(zeros).T.copy() if zeros else None

    def _fewest_categories(self, d: int) -> list[int]:
        fewest = 1 if self.min_categories is None else self.min_categories
        if np.shape(fewest) not in ((), (d,)):
            raise ValueError(f"min_categories must be one integer, or {d} of them.")
        return [check_integer("min_categories", n, 1) for n in np.broadcast_to(fewest, d).tolist()]

    def _add_log_likelihood(self, X: Floats, log_prior: Floats) -> tuple[Floats, Floats | None]:
        def total(table: Floats, start: Any) -> Floats:
            sums = np.full((len(X), len(log_prior)), start)
            n_threads = count_threads(None, X.size * len(log_prior))
            run_all(
                lambda rows: add_rows(X.T, rows.start, rows.stop, self._starts, table, sums),
                blocks(len(X), 2**12, n_threads),
                n_threads,
            )
            return sums

        return total(self._logs, log_prior), None if self._zeros is None else total(
            self._zeros, 0.0
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags


@kernel
def count_codes(codes: Floats, labels: Ints, weights: Floats, counts: Floats) -> None:
    for i in range(len(codes)):
        if codes[i] >= 0:  # false for a gap
            counts[labels[i], int(codes[i])] += weights[i]


@kernel
def add_rows(
    columns: Floats, first: int, last: int, starts: Ints, table: Floats, sums: Floats
) -> None:
    """Add the table's row for each known value."""
    for j in range(len(columns)):
        for i in range(first, last):
            if columns[j, i] >= 0:
                row = starts[j] + int(columns[j, i])
                for c in range(sums.shape[1]):
                    sums[i, c] += table[row, c]
