"""What all the tree estimators share."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Bunch, Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from mlbook._typing import Floats, Ints
from mlbook._validation import Schema, as_labels, as_weights, check_real
from mlbook.tree._grove import find_stops
from mlbook.tree._grow import Problem, grow
from mlbook.tree._plan import Plan
from mlbook.tree._prune import optimal_subtree, weakest_links
from mlbook.tree._ranks import rank_columns
from mlbook.tree._structure import ALL_BRANCHES, LEAF, THRESHOLD, Tree


class BaseTree(BaseEstimator, ABC):
    """Fitting, pruning and inspecting. A subclass supplies the target and the plan."""

    ccp_alpha: float
    tree_: Tree
    _category_kind: int
    _few_categories: float

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow and prune a tree. X may hold numbers, text, categories, Booleans and gaps."""
        self.__dict__.pop("tree_", None)  # a failed fit must not leave an old tree on new columns
        problem = self._prepare(X, y, sample_weight)
        seed = getattr(self, "random_state", None)
        # Seeding takes a sixth of a small fit, so it is skipped if nothing is drawn.
        draws = problem.plan.max_features not in (None, len(problem.names))
        is_unused = not draws and type(seed) is int and 0 <= seed < 2**32
        rng = None if is_unused else check_random_state(seed)
        self.tree_ = self._pruned(grow(problem, rng))
        return self

    def prune(self, alpha: float) -> Self:
        """A copy that holds the smallest subtree minimising C(T) + alpha |T|.

        C(T) adds up weight × impurity over the |T| leaves, so `alpha` is `ccp_alpha` times the
        total weight.
        """
        check_is_fitted(self)
        pruned = copy.copy(self)
        pruned.tree_ = optimal_subtree(self.tree_, check_real("alpha", alpha, minimum=0))
        pruned.ccp_alpha = max(self.ccp_alpha, alpha / self.tree_.weighted_n_node_samples[0])
        return pruned

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree, and collapse its weakest link until only the root is left.

        Returns
        -------
        Bunch with `ccp_alphas`, at which the collapses happen, and `impurities`, the weighted
        mean impurity of the leaves after each. Both start with the whole tree.
        """
        tree = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_
        alphas, costs = np.transpose(list(weakest_links(tree))) / tree.weighted_n_node_samples[0]
        return Bunch(ccp_alphas=alphas, impurities=costs)

    def apply(self, X: Any) -> Ints:
        """The node at which each row stops. In ID3 and C4.5 it need not be a leaf."""
        X = self._encode(X)
        return find_stops(self.tree_, X)

    def get_depth(self) -> int:
        """The most questions that a row can be asked."""
        check_is_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_is_fitted(self)
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in weight × impurity. All 0 if there is no fall."""
        check_is_fitted(self)
        totals = self.tree_.gains_by_feature(self.n_features_in_)
        return totals / (totals.sum() or 1)

    def _read_table(self, X: Any) -> tuple[NDArray[Any], list[int]]:
        """Learn the columns. Return X encoded, and the question that a node asks of each column."""
        self._schema = self._new_schema()
        X = self._schema.encode(self, X, learn=True)
        sizes = self._schema.n_categories
        return X, [self._question(column, n) for column, n in zip(X.T, sizes, strict=True)]

    def _prepare(self, X: Any, y: Any, sample_weight: Any, n_jobs: int | None = None) -> Problem:
        """All of `fit` that an ensemble needs to do only once."""
        problem = self._prepare_table(X, n_jobs)
        N, d = problem.X.shape
        y, weights, n_values = self._read_target(y, as_weights(sample_weight, N))
        plan = self._plan(N, d, weights.sum())
        return problem._replace(y=y, weights=weights, n_values=n_values, plan=plan)

    def _prepare_table(self, X: Any, n_jobs: int | None = None) -> Problem:
        """`_prepare` for boosting, which brings new targets and weights to every tree."""
        check_real("ccp_alpha", self.ccp_alpha, minimum=0)
        X, kinds = self._read_table(X)
        plan = self._plan(len(X), X.shape[1], len(X))
        data = rank_columns(X, self._schema.n_categories, kinds, n_jobs)
        self._has_gaps = data.ranks.max(axis=1) == data.gap_rank
        return Problem(X, self._schema.names, data, np.empty(0), np.empty(0), 1, plan)

    def _pruned(self, tree: Tree) -> Tree:
        alpha = self.ccp_alpha * tree.weighted_n_node_samples[0]
        return optimal_subtree(tree, alpha) if alpha else tree

    def _holding(self, tree: Tree) -> Self:
        """A copy of this prepared model, fitted with a tree that was grown for it."""
        model = copy.copy(self)
        model.tree_ = tree
        return model

    def _encode(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return self._schema.encode(self, X, learn=False)

    def _values(self, X: Any) -> Floats:
        X = self._encode(X)
        return self.tree_.predict(X, find_stops(self.tree_, X))

    def _question(self, column: NDArray[Any], n_categories: int | None) -> int:
        if n_categories is None:
            return THRESHOLD
        # An identifier cannot generalise. Its huge gain would push C4.5's average above every
        # real feature's, and CART would peel it off one row at a time, in quadratic time.
        n_known = np.count_nonzero(~np.isnan(column))
        return (
            LEAF if n_categories > max(self._few_categories, n_known / 2) else self._category_kind
        )

    def _new_schema(self) -> Schema:
        return Schema()

    @abstractmethod
    def _read_target(self, y: Any, weights: Floats) -> tuple[NDArray[Any], Floats, int]:
        """The target as the grower needs it, the final weights, and the width of a node's value."""

    @abstractmethod
    def _plan(self, n_rows: int, n_features: int, total_weight: float) -> Plan:
        """Check the parameters, and resolve those that are fractions."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class BaseTreeClassifier(ClassifierMixin, BaseTree):
    """A tree whose nodes hold class shares."""

    def predict_proba(self, X: Any) -> Floats:
        """The classes' shares of the training weight where each row ends up."""
        return self._values(X)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the greatest share. A tie goes to the first in `classes_`."""
        X = self._encode(X)
        tree, stops = self.tree_, find_stops(self.tree_, X)
        if tree.gap_branch[0] == ALL_BRANCHES or len(X) < tree.node_count:
            return self.classes_.take(tree.predict(X, stops).argmax(axis=1))
        return self.classes_.take(tree.value.argmax(axis=1)).take(stops)  # once for each node

    def _read_target(self, y: Any, weights: Floats) -> tuple[NDArray[Any], Floats, int]:
        self.classes_, labels = as_labels(y, len(weights))
        self.n_classes_ = len(self.classes_)
        return labels, weights, self.n_classes_
