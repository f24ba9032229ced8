"""The support vector classifier."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import (
    as_labels,
    as_weights,
    check_features,
    check_integer,
    check_option,
    check_real,
    check_spread,
    weigh_classes,
)
from mlbook.svm._diagnosis import bad_scales, shortfall
from mlbook.svm._kernels import (
    FunctionKernel,
    GaussianKernel,
    Kernel,
    LinearKernel,
    PolynomialKernel,
    SigmoidKernel,
    StoredKernel,
)
from mlbook.svm._machines import Machines
from mlbook.svm._pairs import InseparableError, PairFitter
from mlbook.svm._votes import count_votes, sum_kernels


class SVC(ClassifierMixin, BaseEstimator):
    """A support vector machine for each pair of classes, and a vote among them.

    Each machine minimises ½‖w‖² + C Σ vᵢ max(0, 1 − yᵢ (w·φ(xᵢ) + b)), where vᵢ is row i's
    weight and φ is the kernel's feature map. SMO solves the dual.

    Parameters
    ----------
    C : float, default=1.0
        The price of slack. ``numpy.inf`` asks for the hard margin, and is an error for classes
        that cannot be separated.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        "rbf" is the Gaussian kernel. A callable takes two arrays of rows and returns their matrix.
        With "precomputed", X holds the kernel's values against all the training rows.
    degree : int, default=3
        The polynomial kernel's power.
    gamma : "scale", "auto" or float, default="scale"
        The scale of the polynomial, Gaussian and sigmoid kernels. With d columns, "auto" is 1 / d,
        and "scale" divides that by the variance of X's entries.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Set aside the rows that seem settled, and check them at the end.
    tol : float, default=1e-3
        The violation of the KKT conditions at which to stop.
    cache_size : float, default=200
        The most memory for rows of the Gram matrix, in MiB.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.
    verbose : bool, default=False
        Show progress.
    max_iter : int, default=-1
        The most updates for one machine. -1 means ten million, or 100 a row if that is more.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With more than two classes, whether `decision_function` scores classes or pairs.
    break_ties : bool, default=False
        Give a tied vote to the class with the greatest total score, not to the first.
    random_state : ignored
        Nothing is random. It is accepted because scikit-learn's `SVC` has it.
    n_jobs : int, optional
        The number of threads. None means all cores. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (K,)
        The classes that have some weight.
    support_, support_vectors_ : ndarray
        The numbers of the rows with α > 0, class by class, and those rows.
    n_support_ : ndarray of shape (K,)
    dual_coef_ : ndarray of shape (K − 1, n_support)
        y α. With two classes, y = +1 is ``classes_[1]``. With more, it is the earlier of each
        pair, and a column holds its row's coefficients against the other classes, in order.
    intercept_, n_iter_ : ndarray of shape (K (K − 1) / 2,)
        Each machine's b, and its number of updates.
    coef_ : ndarray of shape (K (K − 1) / 2, d)
        Each machine's w, for the linear kernel only.
    fit_status_ : int
        0, or 1 if the fit warned that it fell short.

    Examples
    --------
    >>> model = SVC(kernel="linear", C=np.inf).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_.tolist(), model.intercept_.tolist(), model.support_.tolist()
    ([[0.5, 0.5]], [-2.0], [2, 0])
    """

    _columns: list[Any] | None

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Floats, Floats], Any] = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the machines. A row of weight v has the price v C; one of weight 0 is left out."""
        self.__dict__.pop("_b", None)  # a fit that fails leaves the model unfitted
        self._check_parameters()
        X = check_features(self, X, reset=True)
        sample_weights = as_weights(sample_weight, len(X))
        labels, weights = self._weigh(y, sample_weights)
        counted = slice(None) if weights.all() else weights > 0
        kernel = self._choose_kernel(X, sample_weights)
        self._origin = kernel.origin(X[counted])
        self._kernel = None if isinstance(kernel, StoredKernel) else kernel
        try:
            machines = self._fit_pairs(kernel, X, labels, weights)
        except InseparableError as error:
            first, second = self.classes_[list(error.args[0])].tolist()
            raise ValueError(
                f"The classes {first!r} and {second!r} cannot be separated with this kernel, "
                f"unless by a band narrower than about {error.args[1]:.0e}, which is lost in "
                f"rounding. Use a finite C. {self._scales(X[counted]) or ''}".strip()
            ) from None
        self._store(machines, X, labels)
        problem = shortfall(machines.all, self.tol)
        self.fit_status_ = int(problem is not None)
        if problem:
            cause = self._scales(X[counted]) or "Lower C, or raise tol or max_iter."
            warnings.warn(f"{problem} {cause}", ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that wins the most of its pairs."""
        self._check_voting()
        winners = self._score(X, lambda s: self._votes(s, self.break_ties).argmax(axis=1))
        return self.classes_.take(winners)

    def decision_function(self, X: Any) -> Floats:
        """With two classes f(x), which is positive for ``classes_[1]``, of shape (n,).

        With more, "ovr" gives each class's wins plus less than 1/3 for its total score, of shape
        (n, K), and "ovo" gives each pair's f(x), which is positive for its earlier class.
        """
        self._check_voting()
        if len(self.classes_) == 2:
            return self._score(X, lambda scores: -scores[:, 0])
        if self.decision_function_shape == "ovo":
            return self._score(X, lambda scores: scores)
        return self._score(X, lambda scores: self._votes(scores, True))

    @property
    def coef_(self) -> Floats:
        """Each machine's w."""
        check_is_fitted(self)
        if self._w is None:
            raise AttributeError("coef_ is only available when using a linear kernel.")
        return -self._w if len(self.classes_) == 2 else self._w.copy()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_b")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags

    def _check_parameters(self) -> None:
        if math.inf != self.C:
            check_real("C, unless it is numpy.inf,", self.C, 1e-50, 1e50)
        check_real("tol", self.tol, 1e-300)
        check_real("cache_size", self.cache_size, 0)
        check_integer("max_iter", self.max_iter, -1)
        check_option("shrinking", self.shrinking, [True, False])
        count_threads(self.n_jobs, 0)
        if not callable(self.kernel):
            check_option("kernel", self.kernel, ["rbf", "linear", "poly", "sigmoid", "precomputed"])
        if isinstance(self.gamma, str):
            check_option("gamma, unless it is a number,", self.gamma, ["scale", "auto"])
        check_option("decision_function_shape", self.decision_function_shape, ["ovr", "ovo"])

    def _check_voting(self) -> None:
        check_is_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")

    def _weigh(self, y: Any, weights: Floats) -> tuple[Ints, Floats]:
        """Each row's place among the classes that have some weight, and its whole weight."""
        classes, labels = as_labels(y, len(weights))
        class_weights = np.ones(len(classes))
        if self.class_weight is not None:
            class_weights = weigh_classes(self.class_weight, classes, labels)
            weights = as_weights(weights * class_weights[labels], len(weights))
        present = np.bincount(labels, weights) > 0
        if present.sum() < 2:
            raise ValueError("SVC needs at least two classes with some weight; got 1 class.")
        self.classes_, self.class_weight_ = classes[present], class_weights[present]
        return (np.cumsum(present) - 1)[labels], weights

    def _choose_kernel(self, X: Floats, weights: Floats) -> Kernel:
        check_spread(max(float(X.max()), -float(X.min())), "X")
        if callable(self.kernel):
            return self.kernel if isinstance(self.kernel, Kernel) else FunctionKernel(self.kernel)
        if self.kernel == "precomputed":
            if len(X) != X.shape[1]:
                raise ValueError(f"A precomputed Gram matrix must be square; X is {X.shape}.")
            return StoredKernel(X)
        if self.kernel == "linear":
            return LinearKernel()
        gamma: Any = self.gamma
        if isinstance(gamma, str):
            variance = _variance(X, weights, self.kernel == "rbf") if gamma == "scale" else 1
            gamma = 1 / (X.shape[1] * variance) if variance else 1.0
        if self.kernel == "poly":
            return PolynomialKernel(self.degree, gamma, self.coef0)
        return GaussianKernel(gamma) if self.kernel == "rbf" else SigmoidKernel(gamma, self.coef0)

    def _fit_pairs(self, kernel: Kernel, X: Floats, labels: Ints, weights: Floats) -> Machines:
        points = kernel.prepare(X, self._origin)
        if isinstance(kernel, StoredKernel | FunctionKernel):
            _check_symmetric(kernel, points)
        prices = np.where(weights > 0, float(self.C), 0) * weights  # infinity times 0 is 0 here
        settings = float(self.tol), bool(self.shrinking), self.max_iter, self.cache_size * 2.0**20
        fitter = PairFitter(kernel, points, labels, prices, *settings)
        return fitter.fit(len(self.classes_), self._n_jobs(), self.verbose)

    def _n_jobs(self) -> int | None:
        # A user's function may not be safe to call from two threads, unless they say so.
        return 1 if isinstance(self._kernel, FunctionKernel) and not self.n_jobs else self.n_jobs

    def _scales(self, X: Floats) -> str | None:
        if self._kernel is None:
            return None
        offsets_matter = not isinstance(self._kernel, LinearKernel | GaussianKernel)
        return bad_scales(X, self._columns, offsets_matter)

    def _store(self, found: Machines, X: Floats, labels: Ints) -> None:
        n_classes, machines = len(self.classes_), found.all
        self.support_ = found.support()
        self._table = found.table.take(self.support_, axis=1)
        self.n_support_ = np.bincount(labels[self.support_], minlength=n_classes)
        self.support_vectors_ = self._vectors = np.empty((0, 0))
        if self._kernel is not None:
            self.support_vectors_ = X[self.support_]
            self._vectors = self._kernel.prepare(self.support_vectors_, self._origin)
        self._w = machines.w if machines.w.size else None
        self._b, self.n_iter_ = machines.b.copy(), machines.n_updates
        self.dual_coef_ = -self._table if n_classes == 2 else self._table
        self.intercept_ = -self._b if n_classes == 2 else self._b.copy()

    def _votes(self, scores: Floats, break_ties: bool) -> Floats:
        votes = np.empty((len(scores), len(self.classes_)))
        count_votes(scores, votes, bool(break_ties))
        return votes

    def _score(self, X: Any, finish: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """`finish` of the pairs' scores, a block of queries at a time."""
        X = check_features(self, X, reset=False)
        results: dict[int, NDArray[Any]] = {}

        def work(rows: slice) -> None:
            scores = self._sum_kernels(X[rows])
            scores += self._b
            if not np.isfinite(scores.sum()):
                raise ValueError("The scores overflow. Scale X as it was scaled for the fit.")
            results[rows.start] = finish(scores)

        width = len(self._b) + (len(self.support_) if self._w is None else 0)
        tasks = blocks(len(X), max(128, 100_000 // (width + X.shape[1])))
        run_all(work, tasks, count_threads(self._n_jobs(), len(X) * width * (X.shape[1] + 30) / 20))
        return np.concatenate([results[rows.start] for rows in tasks])

    def _sum_kernels(self, X: Floats) -> Floats:
        if self._w is not None:
            return X @ self._w.T
        kernel = self._kernel
        queries = (
            X.take(self.support_, axis=1) if kernel is None else kernel.prepare(X, self._origin)
        )
        return sum_kernels(kernel, queries, self._vectors, self._table, self.n_support_)


def _variance(X: Floats, weights: Floats, ignores_offsets: bool) -> float:
    """The variance of all X's entries, with each row counted by its weight."""
    shares, origin = weights / weights.sum(), X[weights.argmax()]
    centred = X - origin  # a constant column now has no variance at all
    means = np.einsum("i,ij->j", shares, centred)
    centred -= means
    within = float(np.einsum("i,i", shares, np.einsum("ij,ij->i", centred, centred))) / X.shape[1]
    between = float(np.var(means + origin))
    # A column of years or timestamps would make γ so small that all the rows looked alike.
    return within if ignores_offsets and between > 1000 * within else within + between


def _check_symmetric(kernel: Kernel, points: Floats) -> None:
    sample = points[:: 1 + len(points) // 64]
    K = kernel.block(sample, sample)
    if np.abs(K - K.T).max() > 1e-4 * np.abs(K).max():
        raise ValueError("A kernel must be symmetric, but κ(a, b) and κ(b, a) differ here.")
