"""Rosenblatt's perceptron as an estimator: its input, its epochs and when it stops."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from mlbook._compile import kernel
from mlbook._decisions import decisions, winners
from mlbook._scaling import choose_scaling, warn_if_unscaled
from mlbook._solving import run
from mlbook._typing import Floats, Ints
from mlbook._validation import (
    as_batch_labels,
    as_weights,
    check_integer,
    check_matrix,
    check_option,
    check_real,
    check_two_classes,
    weigh_classes,
)
from mlbook.linear_model._perceptron_forms import DualForm, PrimalForm
from mlbook.linear_model._scores import linear_scores


class PerceptronStep(NamedTuple):
    """The rows that a step visited, and the updates that they caused, over all the classes."""

    epoch: int
    rows: Ints
    n_mistakes: int


@kernel
def shuffle_with(rows: Ints, uniform: Floats) -> None:
    """Fisher and Yates's shuffle. NumPy's takes longer than a sweep over narrow rows."""
    for i in range(len(rows)):
        k = int(uniform[i] * (i + 1))
        rows[i], rows[k] = rows[k], rows[i]


class Perceptron(ClassifierMixin, BaseEstimator):
    """Whenever y (w · x + b) ≤ 0, add η y x to w and η y to b.

    With more than two classes, each gets a perceptron against the rest, and the highest score wins.

    Parameters
    ----------
    fit_intercept : bool, default True
    max_iter : int, default 1000
        The most epochs.
    tol : float or None, default 1e-3
        An epoch without a mistake always ends the training. Unless this is None, so do
        `n_iter_no_change` epochs in a row that do not cut the mean of max(0, −y f(x)) / η by `tol`.
    shuffle : bool, default True
    verbose : bool, default False
        Show a progress bar.
    eta0 : float, default 1.0
        The step η. Each row's is multiplied by its sample and class weights.
    random_state : int, RandomState or None, default 0
    n_iter_no_change : int, default 5
    class_weight : dict, "balanced" or None
    warm_start : bool, default False
        Let `fit` start from the last fit's weights.
    dual : bool, default False
        Make the same updates from the rows' dot products alone. For at most 5,000 rows.
    standardize : "auto", True or False, default "auto"
        Train on standardised columns. "auto" does so unless all of them are already near 1 in
        size. `coef_` and predictions are always in your own units.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (1, d) for two classes, or else (n_classes, d)
    intercept_ : array of shape (1,) or (n_classes,)
    alpha_ : array of shape (1, N) or (n_classes, N)
        With `dual`, the sum of the steps that each row caused.
    n_iter_, t_ : int
        The epochs of the last call, and one more than the rows seen in all.

    Examples
    --------
    >>> model = Perceptron(shuffle=False, dual=True).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_.tolist(), model.intercept_.tolist(), model.alpha_.tolist()
    ([[1.0, 1.0]], [-3.0], [[2.0, 0.0, 5.0]])
    """

    classes_: NDArray[Any]
    coef_: Floats
    intercept_: Floats

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: bool = False,
        eta0: float = 1.0,
        random_state: Any = 0,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        dual: bool = False,
        standardize: bool | str = "auto",
    ) -> None:
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.random_state = random_state
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.dual = dual
        self.standardize = standardize

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Run `steps` to its end."""
        run(self.steps(X, y, sample_weight), self.verbose, self.max_iter, "epochs")
        return self

    def steps(
        self, X: Any, y: Any, sample_weight: Any = None, rows_per_step: int | None = None
    ) -> Iterator[PerceptronStep]:
        """Fit, pausing after each epoch or so many rows. The model is up to date at each pause."""
        if not self.warm_start:
            self.__dict__.pop("coef_", None)
        learner = self._prepare(X, y, sample_weight, None, streaming=False)
        N = len(learner.weighted_rows)
        size = N if rows_per_step is None else check_integer("rows_per_step", rows_per_step, 1)
        best, waited = np.full(len(learner.b), np.inf), np.zeros(len(learner.b))
        for epoch in range(1, self.max_iter + 1):
            order = self._begin(epoch, learner)
            for first in range(0, N, size):
                yield self._step(epoch, learner, order[first : first + size])
            if self.tol is not None:
                loss = learner.losses / learner.eta.sum()
                waited = np.where(loss > best - self.tol, waited + 1, 0)
                best = np.minimum(best, loss)
            learner.is_active &= (learner.mistakes > 0) & (waited < self.n_iter_no_change)
            if not learner.is_active.any():
                return
        warnings.warn(
            f"The perceptron was still making mistakes after max_iter={self.max_iter} epochs. If "
            "no plane separates the classes it always will: try LogisticRegression.",
            ConvergenceWarning,
            stacklevel=2,
        )

    @available_if(lambda self: not self.dual)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One epoch on these rows. The first call lists all the `classes`, and sets the scaling."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if isinstance(self.class_weight, str):
            raise ValueError("partial_fit cannot balance classes. Give class_weight as a dict.")
        learner = self._prepare(X, y, sample_weight, classes, streaming=True)
        self._step(1, learner, self._begin(1, learner))
        return self

    def decision_function(self, X: Any) -> Floats:
        """w · x + b, of shape (n,) for two classes and otherwise (n, n_classes)."""
        return linear_scores(self, X, decisions)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score. Of two, the second needs a score above 0."""
        codes = linear_scores(self, X, winners)
        return self.classes_.take(codes)

    def _begin(self, epoch: int, learner: PrimalForm) -> Ints:
        self.n_iter_, learner.mistakes[:], learner.losses[:] = epoch, 0, 0
        rows = learner.weighted_rows.copy()
        if self.shuffle:
            shuffle_with(rows, self._rng.random(len(rows)))
        return rows

    def _step(self, epoch: int, learner: PrimalForm, rows: Ints) -> PerceptronStep:
        before = learner.mistakes.sum()
        learner.visit(rows)
        if not np.isfinite(learner.losses).all():
            raise ValueError("The scores overflow. Scale the data to values near 1, or lower eta0.")
        self.coef_, self.intercept_ = self._scaling.to_raw_inputs(learner.w, learner.b)
        self.t_ += len(rows)
        if isinstance(learner, DualForm):
            self.alpha_ = learner.alpha
        return PerceptronStep(epoch, rows, int(learner.mistakes.sum() - before))

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, streaming: bool
    ) -> PrimalForm:
        self._check_parameters()
        is_new = not self.__sklearn_is_fitted__()
        self.__dict__.pop("alpha_", None)
        X = check_matrix(self, X, reset=is_new)
        N, d = X.shape
        self.classes_, labels = as_batch_labels(y, N, classes, None if is_new else self.classes_)
        check_two_classes(self.classes_)
        weights = as_weights(sample_weight, N)
        if self.class_weight is not None:
            by_class = weigh_classes(self.class_weight, self.classes_, labels)
            weights = as_weights(weights * by_class[labels], N)
        counted = slice(None) if weights.all() else weights > 0
        if is_new:
            self._scaling = choose_scaling(
                self.standardize,
                X if weights.all() else X[counted],
                weights[counted],
                centre=self.fit_intercept,
                streaming=streaming,
                columns=self._columns,
            )
            self._rng = np.random.default_rng(
                check_random_state(self.random_state).randint(2**31 - 1)
            )
            self.t_, n_planes = 1, len(self.classes_) - (len(self.classes_) == 2)
            w, b = np.zeros((n_planes, d)), np.zeros(n_planes)
        else:
            w, b = self._scaling.to_scaled_inputs(self.coef_.copy(), self.intercept_.copy())
        X, eta = self._scaling.apply(X), self.eta0 * weights
        if streaming or not is_new or not self.standardize:
            warn_if_unscaled(X, self._scaling, "X", self._columns)
        return (DualForm if self.dual else PrimalForm)(
            X, labels, eta, w, b, bool(self.fit_intercept)
        )

    def _check_parameters(self) -> None:
        for name in ("fit_intercept", "shuffle", "warm_start", "dual"):
            check_option(name, getattr(self, name), [True, False])
        for name in ("max_iter", "n_iter_no_change"):
            check_integer(name, getattr(self, name), 1)
        check_real("eta0", self.eta0, 1e-30, 1e30)
        if self.tol is not None:
            check_real("tol", self.tol, 0)
        if self.dual and self.warm_start:
            raise ValueError("dual=True starts from zero, so it cannot go with warm_start=True.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
