"""The lasso, and its path."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mlbook._solving import run
from mlbook._typing import Floats
from mlbook._validation import as_floats, check_integer, check_option, check_real
from mlbook.linear_model._coordinate_descent import LassoStep, descend
from mlbook.linear_model._design import Design
from mlbook.linear_model._least_squares import least_squares
from mlbook.linear_model._regression import LinearRegressor
from mlbook.linear_model._sparse_design import make_design
from mlbook.linear_model._working_set import working_set


class Lasso(LinearRegressor):
    """Minimise (1 / 2N) Σ (yᵢ - w · xᵢ - b)² + alpha ‖w‖₁, by coordinate descent.

    With sample weights, the mean is weighted. The penalty depends on the columns' units:
    standardise them first, unless they share one.

    Parameters
    ----------
    alpha : float, default=1.0
    fit_intercept : bool, default=True
    max_iter : int, default=1000
        The most sweeps over the columns.
    tol : float, default=1e-4
        Stop when the objective is certainly within this share of its minimum. Once the signs of
        the weights are right, the solver jumps to the exact answer, whatever `tol` is.
    warm_start : bool, default=False
        Start from the last fit's weights.
    random_state : ignored
        The fit draws no random numbers.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    coef_, intercept_, n_features_in_, feature_names_in_
        As in `LinearRegression`.
    dual_gap_ : float or ndarray of shape (n_targets,)
        The objective is at most this far above its minimum.
    n_iter_ : int or list of int

    Examples
    --------
    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> Lasso(alpha=1).fit(X, [-3.5, -2.5, 2.5, 3.5]).coef_.round(6).tolist()
    [2.0, 0.0]
    """

    dual_gap_: Any
    n_iter_: Any

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit one target, or each column of a two-dimensional y on its own."""
        last = np.atleast_2d(getattr(self, "coef_", []))
        design, settings = self._design(X, y, sample_weight), self._settings()
        n_targets = design.Y.shape[1]
        W = np.zeros((n_targets, design.d))
        if self.alpha == 0:  # QR keeps digits that the Gram matrix would lose
            W, gaps, counts = least_squares(design, 0.0).W.T, np.zeros(n_targets), [1] * n_targets
        else:
            columns = working_set(design, n_targets)
            if self.warm_start and last.shape == W.shape:
                W[:] = last * design.varies
            ends = [
                _finish(descend(columns, k, w, *settings), self.verbose) for k, w in enumerate(W)
            ]
            gaps, counts = np.array([end.gap for end in ends]), [end.n_sweeps for end in ends]
        self.dual_gap_, self.n_iter_ = (gaps[0], counts[0]) if n_targets == 1 else (gaps, counts)
        return self._store(design, W.T, is_flat=n_targets == 1)

    def steps(self, X: Any, y: Any, *, jumps: bool = True) -> Iterator[LassoStep]:
        """The solver's states for one target, from w = 0. They share one `coef` array.

        Without `jumps`, each step is one sweep of plain coordinate descent. The model is unchanged.
        """
        columns = working_set(_one_target(X, y, None, self.fit_intercept))
        return descend(columns, 0, np.zeros(len(columns.norms)), *self._settings(), jumps)

    def _settings(self) -> tuple[float, float, int]:
        return (
            check_real("alpha", self.alpha, minimum=0),
            check_real("tol", self.tol, minimum=0),
            check_integer("max_iter", self.max_iter, minimum=1),
        )


def lasso_path(
    X: Any,
    y: Any,
    *,
    eps: float = 1e-3,
    alphas: Any = 100,
    fit_intercept: bool = False,
    sample_weight: Any = None,
    max_iter: int = 1000,
    tol: float = 1e-4,
) -> tuple[Floats, Floats, Floats]:
    """The lasso's weights for falling values of alpha. Each fit starts from the one before.

    Parameters
    ----------
    X, y : array-like of shapes (n_samples, n_features) and (n_samples,)
    eps : float, default=1e-3
        The last alpha as a share of the first, which is the least that makes every weight 0.
    alphas : int or array-like, default=100
        How many to space evenly on a log scale, or the values themselves.
    fit_intercept : bool, default=False
        As in scikit-learn's function, and unlike `Lasso`, there is none unless you ask.
    sample_weight, max_iter, tol
        As in `Lasso`.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
    coefs : ndarray of shape (n_features, n_alphas)
    dual_gaps : ndarray of shape (n_alphas,)

    Examples
    --------
    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> lasso_path(X, [-3.5, -2.5, 2.5, 3.5], alphas=[4, 1, 0.25])[1].round(6).tolist()
    [[0.0, 2.0, 2.75], [0.0, 0.0, 0.25]]
    """
    settings = check_real("tol", tol, minimum=0), check_integer("max_iter", max_iter, minimum=1)
    design = _one_target(X, y, sample_weight, fit_intercept)
    if isinstance(alphas, Integral):
        shares = np.geomspace(
            1, check_real("eps", eps, 1e-300, 1), check_integer("alphas", alphas, 1)
        )
        columns = working_set(design, len(shares))
        alphas = abs(columns.products).max() * shares
    else:
        alphas = as_floats(alphas, "alphas")
        if alphas.ndim != 1 or not len(alphas) or alphas.min() < 0:
            raise ValueError("alphas must be a count, or a list of numbers that are at least 0.")
        columns, alphas = working_set(design, len(alphas)), -np.sort(-alphas)
    w, coefs, gaps = np.zeros(design.d), np.empty((len(alphas), design.d)), np.empty(len(alphas))
    for a, alpha in enumerate(alphas.tolist()):
        gaps[a] = _finish(descend(columns, 0, w, alpha, *settings)).gap
        coefs[a] = w
    return alphas, coefs.T, gaps


def _one_target(X: Any, y: Any, sample_weight: Any, fit_intercept: bool) -> Design:
    check_option("fit_intercept", fit_intercept, [True, False])
    design = make_design(X, y, sample_weight, bool(fit_intercept))
    if design.Y.shape[1] != 1:
        raise ValueError(f"y has {design.Y.shape[1]} targets. Pass one at a time.")
    return design


def _finish(steps: Iterator[LassoStep], verbose: bool = False) -> LassoStep:
    end = run(steps, verbose, name="Lasso")
    if not end.converged:
        warnings.warn(
            f"The lasso stopped after max_iter = {end.n_sweeps} sweeps. Its objective, "
            f"{end.objective:.3g}, may be {end.gap:.2g} too high. Raise max_iter or alpha.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return end
