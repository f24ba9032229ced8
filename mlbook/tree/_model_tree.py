"""A regression tree with a linear model in each leaf."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import check_integer, check_real, check_spread
from mlbook.tree._cart import BaseCart, BaseTreeRegressor, count_rows
from mlbook.tree._grow import heavy_rows
from mlbook.tree._grow_lines import LineGrower
from mlbook.tree._plan import Plan
from mlbook.tree._terms import NUMBER, Terms, evaluate_lines

MOST_TERMS = 200


class ModelTreeRegressor(BaseTreeRegressor):
    """A binary tree whose every split leaves the least squared error about a line on each side.

    The lines are linear in the numeric columns, and in an indicator for each category of a column
    that has at most 10. A gap or an unseen category counts as the leaf's mean of that term. The
    questions are those of `DecisionTreeRegressor`. `export_text` prints the lines.

    Parameters
    ----------
    max_depth, max_leaf_nodes : int, optional
    min_samples_leaf : int or float, optional
        The fewest rows in a leaf, or their share. By default, twice a line's number of parameters,
        and at least 10.
    split_penalty : float, default=1.0
        A node of n rows is split only if n ln(error before / error after) exceeds this many times
        (p + 2) ln n, where p terms vary in it. 1 is the Bayesian information criterion. With 0,
        the tree grows until another limit stops it. With sample weights v, the first n is
        (Σv)² / Σv², since a few heavy rows are little evidence.
    shrinkage : float, default=1.0
        Pulls a node's slopes towards its parent's, as hard as `shrinkage` × p of the parent's rows
        would, times the ratio of their noise variances. With 0, a line is plain least squares.
    ccp_alpha : float, default=0.0
        As in `DecisionTreeRegressor`. See also `prune` and `prune_on`.

    Attributes
    ----------
    tree_ : Tree
        A node's `impurity` is the mean squared error of its line.
    terms_ : list of str
    slopes_, intercepts_ : ndarray of shapes (n_nodes, n_terms) and (n_nodes,)
        Every node's line. `apply` gives each row's node.
    feature_importances_ : ndarray of shape (n_features,)
        Of the questions only: a feature that acts through its slope alone gets 0.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from mlbook.tree import export_text
    >>> x = np.arange(-19.5, 20)[:, None]
    >>> print(export_text(ModelTreeRegressor().fit(x, 1 + abs(2 * x[:, 0])), feature_names=["x"]))
    x <= 0: 1 - 2 * x (n = 20)
    x > 0: 1 + 2 * x (n = 20)
    """

    _category_kind, _few_categories = BaseCart._category_kind, BaseCart._few_categories

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_leaf: float | None = None,
        max_leaf_nodes: int | None = None,
        split_penalty: float = 1.0,
        shrinkage: float = 1.0,
        ccp_alpha: float = 0.0,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.split_penalty = split_penalty
        self.shrinkage = shrinkage
        self.ccp_alpha = ccp_alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow and prune a tree. X may hold numbers, text, categories, Booleans and gaps."""
        self.__dict__.pop("tree_", None)
        split_penalty = check_real("split_penalty", self.split_penalty, 0)
        shrinkage = check_real("shrinkage", self.shrinkage, 0, 1e30)
        problem = self._prepare(X, y, sample_weight)
        rows = heavy_rows(problem.weights)
        for column, name in zip(problem.X.T, problem.names, strict=True):
            halves = column[rows] / 2
            spread = np.fmax.reduce(halves) - np.fmin.reduce(halves)
            check_spread(float(np.nan_to_num(spread)), f"Column {name!r} of X")
        self.tree_ = self._pruned(LineGrower(problem, self._terms, split_penalty, shrinkage).grow())
        return self

    @property
    def terms_(self) -> list[str]:
        check_is_fitted(self)
        return self._term_names(self._schema.names)

    @property
    def slopes_(self) -> Floats:
        check_is_fitted(self)
        return self.tree_.value[:, 1 + len(self._terms.features) :]

    @property
    def intercepts_(self) -> Floats:
        return self._intercepts(self.slopes_, slice(None))

    def _intercepts(self, slopes: Floats, nodes: int | slice) -> Floats:
        values = self.tree_.value[nodes]
        return values[..., 0] - np.nansum(slopes * values[..., 1 : 1 + slopes.shape[-1]], axis=-1)

    def _term_names(self, names: list[str]) -> list[str]:
        categories = [list(known or ()) for known in self._schema.categories]
        return [
            names[j] if code == NUMBER else f"[{names[j]} = {categories[j][code]}]"
            for j, code in zip(*self._terms, strict=True)
        ]

    def _predict_at(self, X: NDArray[Any], nodes: Ints) -> Floats:
        out = np.empty(len(X))

        def evaluate(rows: slice) -> None:
            evaluate_lines(self.tree_.value, self._terms.of(X[rows]), nodes[rows], out[rows])

        shares = blocks(len(X), 1 + 2**16 // X.shape[1])
        run_all(evaluate, shares, count_threads(None, 4 * X.size), blas=False)
        return out

    def _plan(self, n_rows: int, n_features: int, total_weight: float) -> Plan:
        self._terms = Terms.for_columns(self._schema.n_categories)
        n_terms, depth, leaves = len(self._terms.features), self.max_depth, self.max_leaf_nodes
        if n_terms > MOST_TERMS:
            raise ValueError(
                f"Each line would have {n_terms} terms, and the limit is {MOST_TERMS}, because the "
                "time grows with their cube. Choose fewer columns, with Lasso for example."
            )
        fewest = self.min_samples_leaf
        if fewest is None:
            fewest = max(10, 2 * (n_terms + 1))
        return Plan(
            "squared_error",
            max_depth=math.inf if depth is None else check_integer("max_depth", depth, 1),
            min_leaf=count_rows("min_samples_leaf", fewest, 1, n_rows),
            max_leaves=None if leaves is None else check_integer("max_leaf_nodes", leaves, 2),
        )
