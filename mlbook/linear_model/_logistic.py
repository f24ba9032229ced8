"""Logistic regression (chapters 5 and 6)."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state

from mlbook import losses
from mlbook._decisions import decisions, winners
from mlbook._solving import run
from mlbook._sparse import filled_columns
from mlbook._threads import one_blas_thread
from mlbook._typing import Floats, Ints
from mlbook._validation import (
    as_batch_labels,
    as_labels,
    as_weights,
    check_integer,
    check_option,
    check_real,
    check_spread,
    check_two_classes,
    read_columns,
    weigh_classes,
)
from mlbook.linear_model._logistic_design import Design, typical_values
from mlbook.linear_model._logistic_objective import LogisticObjective, check_price
from mlbook.linear_model._logistic_online import Stochastic
from mlbook.linear_model._logistic_solvers import SOLVERS, Solver
from mlbook.linear_model._logistic_updates import faded
from mlbook.linear_model._matrices import as_matrix, refuse_values
from mlbook.linear_model._running_scales import Seen
from mlbook.linear_model._scores import linear_scores


class LogisticRegression(ClassifierMixin, BaseEstimator):
    """Minimise C Σ v_i L(y_i, f(x_i)) + ‖w‖² / 2, where L is the log loss and f is linear.

    Two classes share one score, and more have one each, through softmax. The intercepts are not
    penalised. The columns need no scaling for the fit to reach its optimum, though the penalty
    itself depends on their units.

    Parameters
    ----------
    penalty : "l2" or None
    C : float
        The price of the loss. A smaller C shrinks the weights more, and infinity not at all.
    tol : float
        The fit stops when the objective is within a share of about tol² of its least value,
        or for "sgd" within about tol.
    fit_intercept : bool
    class_weight : dict, "balanced" or None
        Multiplies the weights of each class's rows.
    random_state : int, RandomState or None
        Orders the rows for "sgd" and `partial_fit`.
    solver : {"lbfgs", "newton", "bfgs", "dfp", "gradient_descent", "sgd"}
        The optimisers of chapters 5 and 6. "newton-cholesky" is another name for "newton".
    max_iter : int
        The most steps, or for "sgd" the most passes over the rows.
    verbose : bool
        Show a progress bar.
    warm_start : bool
        Start from the last fit, if it had the same classes and number of columns.
    n_jobs : int or None
        Threads. None means all the cores.
    learning_rate : float or None
        The first step size of "sgd" and `partial_fit`, on scaled columns. None chooses one.
    batch_size : int
        Their number of rows for each update.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : array of shape (1,) or (n_classes,)
    n_iter_ : array of shape (1,)

    Examples
    --------
    The odds are 1 to 3 at x = 0, and 3 to 1 at x = 1, so the weight is ln 9.

    >>> X, y = [[0]] * 4 + [[1]] * 4, ["no"] * 3 + ["yes"] * 4 + ["no"]
    >>> model = LogisticRegression(penalty=None).fit(X, y)
    >>> np.exp(model.coef_).round(3).tolist(), model.predict_proba([[1]]).round(3).tolist()
    ([[9.0]], [[0.25, 0.75]])
    """

    def __init__(
        self,
        penalty: str | None = "l2",
        *,
        C: float = 1.0,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 1000,
        verbose: bool | int = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        learning_rate: float | None = None,
        batch_size: int = 32,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.learning_rate = learning_rate
        self.batch_size = batch_size

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the best weights for these rows."""
        self._check_parameters()
        was_fitted = self.__dict__.pop("_seen", None) is not None
        matrix = read_columns(self, X, as_matrix, reset=True)
        classes, labels = as_labels(y, matrix.shape[0])
        weights = self._weigh(sample_weight, classes, labels)
        if len(counted := classes[np.bincount(labels, weights) > 0]) < 2:
            raise ValueError(
                f"The fit needs at least 2 classes, but only one class, {counted.tolist()[0]!r}, "
                "has rows that carry weight."
            )
        can_resume = (
            self.warm_start
            and was_fitted
            and self.coef_.shape[1] == matrix.shape[1]
            and self.classes_.tolist() == classes.tolist()
        )
        # BLAS's own threads would fight ours, and their number would change the rounding.
        with one_blas_thread(), np.errstate(all="ignore"):
            seen = Seen.like(weights, *typical_values(matrix, weights, self.fit_intercept))
            objective, seen = self._objective(X, matrix, labels, weights, len(classes), seen)
            solver = Solver(
                objective,
                self.solver,
                lambda start: self._stochastic(self._new_rng()).epochs(objective, start, seen),
            )
            start = self._parameters(objective) if can_resume else None
            last = run(solver.steps(start, self.tol, self.max_iter), self.verbose, name=self.solver)
        self.__dict__.pop("_rng", None)
        return self._keep(classes, *_coefficients(objective, last.theta), last.t, seen)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass of SGD over these rows. The first call must list all the `classes`.

        The penalty is the one that `fit` would use on all the rows so far.
        """
        self._check_parameters()
        if self.class_weight == "balanced":
            raise ValueError("partial_fit cannot balance classes that it has not seen: use a dict.")
        is_new = not self.__sklearn_is_fitted__()
        if is_new and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        matrix = read_columns(self, X, as_matrix, reset=is_new)
        N, d = matrix.shape
        classes, labels = as_batch_labels(y, N, classes, None if is_new else self.classes_)
        check_two_classes(classes)
        weights = self._weigh(sample_weight, classes, labels)
        if is_new or not hasattr(self, "_rng"):
            self._rng = self._new_rng()
        earlier = Seen(0, 0.0, np.zeros((3, d))) if is_new else self._seen
        # Hashed words can have a million columns, of which a batch fills a few.
        columns, matrix = filled_columns(matrix)
        with np.errstate(all="ignore"):
            seen = earlier.with_rows(matrix, weights, columns)
            objective, seen = self._objective(
                X, matrix, labels, weights, len(classes), seen, columns
            )
            start = np.zeros(objective.shape) if is_new else self._parameters(objective, columns)
            stochastic = self._stochastic(self._rng)
            theta, elapsed = stochastic.one_pass(objective, start, seen, earlier.n_rows)
        (w, b), seen = _coefficients(objective, theta), earlier.merged(seen, columns)
        if len(columns) < d:
            shape = d, objective.n_scores
            old = np.zeros(shape) if is_new else self.coef_.T.reshape(shape)
            w, touched = faded(old, seen, bool(self.fit_intercept), objective.lam, elapsed), w
            w[columns] = touched
        return self._keep(classes, w, b, 1, seen)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of ``classes_[1]``; or, with more classes, a score for each."""
        return linear_scores(self, X, decisions)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class. A tie goes to the first in `classes_`."""
        codes = linear_scores(self, X, winners)
        return self.classes_.take(codes)

    def predict_proba(self, X: Any) -> Floats:
        """P(c | x), with a column for each of `classes_`."""
        return linear_scores(self, X, _probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        """ln P(c | x). It stays finite where the probability rounds to 0."""
        return linear_scores(self, X, _log_probabilities)

    def _check_parameters(self) -> None:
        check_option("penalty", self.penalty, ["l2", None])
        check_option("solver", self.solver, SOLVERS)
        check_option("fit_intercept", self.fit_intercept, [True, False])
        check_price(self.C)
        check_real("tol", self.tol, 0)
        check_integer("max_iter", self.max_iter, 0)
        check_integer("batch_size", self.batch_size, 1)
        if self.learning_rate is not None:
            check_real("learning_rate", self.learning_rate, 1e-100)

    def _weigh(self, sample_weight: Any, classes: NDArray[Any], labels: Ints) -> Floats:
        weights = as_weights(sample_weight, len(labels))
        if self.class_weight is None:
            return weights
        if self.class_weight == "balanced":  # by weight, so that a weight of 2 is two rows
            totals = np.bincount(labels, weights)
            factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        else:
            factors = weigh_classes(self.class_weight, classes, labels)
        return as_weights(weights * factors[labels], len(labels))

    def _objective(
        self,
        X: Any,
        matrix: Any,
        labels: Ints,
        weights: Floats,
        n_classes: int,
        seen: Seen,
        columns: Ints | None = None,
    ) -> tuple[LogisticObjective, Seen]:
        """The objective on scaled columns. `seen` includes these rows, and gets their lengths."""
        lam = 0.0 if self.penalty is None else 1 / (self.C * seen.weight)
        centre, spread = seen.scales(self.fit_intercept)
        # The penalty adds curvature too, and is all that a column in tiny units has.
        scale = np.hypot(spread, math.sqrt(lam))
        design = Design(matrix, centre, scale, self.fit_intercept, self.n_jobs)
        if not np.isfinite(design.row_squares.max() + scale.max()):
            refuse_values(X if hasattr(X, "columns") else as_matrix(X))
        j = scale.argmin()
        check_spread(scale[j], f"Column {j if columns is None else columns[j]} of X")
        share, mean_square = weights.sum() / seen.weight, np.average(design.row_squares, 0, weights)
        return (
            LogisticObjective._of_design(design, labels, weights, n_classes, lam),
            seen._replace(row_square=(1 - share) * seen.row_square + share * mean_square),
        )

    def _new_rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _stochastic(self, rng: np.random.Generator) -> Stochastic:
        return Stochastic(self.learning_rate, self.batch_size, rng)

    def _parameters(self, objective: LogisticObjective, columns: Ints | None = None) -> Floats:
        w = self.coef_.T if columns is None else self.coef_.T.take(columns, axis=0)
        return objective.design.parameters(w, self.intercept_).ravel()

    def _keep(self, classes: NDArray[Any], w: Floats, b: Floats, t: int, seen: Seen) -> Self:
        self.classes_, self.coef_, self.intercept_ = classes, w.T, b
        self.n_iter_, self._seen = np.array([t], np.int32), seen
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_seen")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _coefficients(objective: LogisticObjective, theta: Floats) -> tuple[Floats, Floats]:
    table = theta.reshape(objective.shape)
    if table.shape[1] > 1:  # of the equally good answers, the one that sums to 0 over the classes
        table = table - table.mean(axis=1, keepdims=True)
    return objective.design.coefficients(table)


def _probabilities(scores: Floats) -> Floats:
    """The sigmoid is written out because NumPy's exp is several times faster than `expit`."""
    if scores.shape[1] > 1:
        return losses.softmax(scores)
    return 1 / (1 + np.exp(np.hstack([scores, -scores])))


def _log_probabilities(scores: Floats) -> Floats:
    if scores.shape[1] > 1:
        return log_softmax(scores, axis=1)
    return log_expit(np.hstack([-scores, scores]))
