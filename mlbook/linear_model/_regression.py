"""Least squares and ridge regression."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mlbook._typing import Floats
from mlbook._validation import check_columns, check_option, check_real
from mlbook.linear_model._conjugate import by_conjugate_gradients
from mlbook.linear_model._design import Design
from mlbook.linear_model._least_squares import least_squares
from mlbook.linear_model._scores import linear_scores
from mlbook.linear_model._sparse_design import SparseDesign, make_design
from mlbook.linear_model._sparse_least_squares import shortest_by_conjugate_gradients


class LinearRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """What the three linear regressions share: reading the data, and predicting."""

    fit_intercept: bool
    coef_: Floats
    intercept_: Any

    def predict(self, X: Any) -> Floats:
        """X · w + b, with a column for each target if there are several."""
        predictions = linear_scores(self, X)
        return predictions[:, 0] if np.ndim(self.coef_) == 1 else predictions

    def _design(
        self, X: Any, y: Any, sample_weight: Any, allows_for_singles: bool = False
    ) -> Design:
        self.__dict__.pop("coef_", None)  # a failed fit must not leave an old one on new columns
        check_option("fit_intercept", self.fit_intercept, [True, False])
        n_jobs = getattr(self, "n_jobs", None)
        design = make_design(
            X, y, sample_weight, bool(self.fit_intercept), n_jobs, allows_for_singles
        )
        check_columns(self, X if hasattr(X, "columns") else design.X, reset=True)
        return design

    def _store(self, design: Design, W: Floats, is_flat: bool) -> Self:
        intercepts = design.intercepts(W)
        self.intercept_ = intercepts[0] if design.has_one_target else intercepts
        if not self.fit_intercept:
            self.intercept_ = 0.0
        self.coef_ = (W[:, 0] if is_flat else W.T).copy()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegression(LinearRegressor):
    """Minimise Σ vᵢ (yᵢ - w · xᵢ - b)², as accurately as a QR factorisation does.

    The fitted values do not depend on the columns' units and offsets. If some columns are
    combinations of others, to within rounding, many w fit equally well, and the shortest is
    returned.

    Parameters
    ----------
    fit_intercept : bool, default=True
        If false, b is 0.
    n_jobs : int, optional
        Threads for the passes over the rows. By default, all cores.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    rank_ : int or None
        The number of independent columns, after centring.
    solver_ : {"normal equations", "QR", "conjugate gradients"}
        The route that was taken. The first is faster, and is used only where it is as accurate.
        The last is for a sparse X that is wide, or has many columns of counts and few others. It
        leaves `rank_` and `singular_` None.
    singular_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = LinearRegression().fit([[0, 0], [1e8, 0], [0, 1], [1e8, 1]], [0, 1, 1, 2])
    >>> print(*(f"{w:.6g}" for w in model.coef_))
    1e-08 1
    """

    def __init__(self, *, fit_intercept: bool = True, n_jobs: int | None = None) -> None:
        self.fit_intercept = fit_intercept
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit one target, or each column of a two-dimensional y."""
        design = self._design(X, y, sample_weight, allows_for_singles=True)
        W = shortest_by_conjugate_gradients(design) if isinstance(design, SparseDesign) else None
        self.rank_: int | None = None
        self.solver_ = "conjugate gradients"
        if W is None:
            W, self.rank_, root, self.solver_ = least_squares(design, 0.0)
            self._root, self._n_singular = root * np.sqrt(design.total_weight), min(design.X.shape)
        return self._store(design, W, design.has_one_target)

    @property
    def singular_(self) -> Floats | None:
        """The singular values of the centred, weighted X. They are computed when asked for."""
        check_is_fitted(self)
        if self.rank_ is None:
            return None
        values = np.linalg.svd(self._root, compute_uv=False)
        return np.pad(values, (0, self._n_singular - len(values)))


class Ridge(LinearRegressor):
    """Minimise Σ vᵢ (yᵢ - w · xᵢ - b)² + alpha ‖w‖².

    The losses are summed, so `alpha` is the book's Nλ. The penalty depends on the columns' units:
    standardise them first, unless they share one.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
    fit_intercept : bool, default=True
    random_state : ignored
        The fit draws no random numbers.

    Attributes
    ----------
    solver_ : {"normal equations", "QR", "conjugate gradients"}
        The last is for a large sparse X, and gives w to within a millionth of its length.
    coef_, intercept_, n_features_in_, feature_names_in_
        As in `LinearRegression`.

    Examples
    --------
    >>> Ridge(alpha=2).fit([[-1], [0], [1]], [0, 3, 6]).coef_.round(6).tolist()
    [1.5]
    """

    def __init__(
        self, alpha: Any = 1.0, *, fit_intercept: bool = True, random_state: Any = None
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit one target, or each column of a two-dimensional y."""
        design = self._design(X, y, sample_weight)
        alphas = [check_real("alpha", a, 0, 1e200) for a in np.ravel(self.alpha).tolist()]
        n_targets = design.Y.shape[1]
        if len(alphas) not in (1, n_targets):
            raise ValueError(f"alpha has {len(alphas)} values, but y has {n_targets} targets.")
        W = np.empty((design.d, n_targets))
        for alpha in dict.fromkeys(alphas):
            np.copyto(W, self._solve(design, alpha), where=np.equal(alphas, alpha))
        return self._store(design, W, is_flat=n_targets == 1)

    def _solve(self, design: Design, alpha: float) -> Floats:
        penalty = alpha / design.total_weight
        W = by_conjugate_gradients(design, penalty) if isinstance(design, SparseDesign) else None
        self.solver_ = "conjugate gradients"
        if W is None:
            W, _, _, self.solver_ = least_squares(design, penalty)
        return W
