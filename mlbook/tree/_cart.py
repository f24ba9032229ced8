"""CART: binary trees for classification and regression."""

import math
from numbers import Integral
from typing import Any, ClassVar, Self

from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from mlbook._typing import Floats, Ints
from mlbook._validation import (
    as_one_target,
    as_weights,
    check_integer,
    check_option,
    check_real,
    weigh_classes,
)
from mlbook.tree._base import BaseTree, BaseTreeClassifier
from mlbook.tree._grove import find_stops
from mlbook.tree._plan import Plan
from mlbook.tree._prune import held_out_errors, reduce_error
from mlbook.tree._structure import EQUALS


class BaseCart(BaseTree):
    """The parameters that the two CART estimators share."""

    _category_kind, _few_categories = EQUALS, 100
    _criteria: ClassVar[list[str]]

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha

    def _plan(self, n_rows: int, n_features: int, total_weight: float) -> Plan:
        check_option("criterion", self.criterion, self._criteria)
        depth, leaves = self.max_depth, self.max_leaf_nodes
        leaf_share = check_real("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5)
        decrease = check_real("min_impurity_decrease", self.min_impurity_decrease, 0)
        self.max_features_ = _count_features(self.max_features, n_features)
        return Plan(
            self.criterion,
            max_depth=math.inf if depth is None else check_integer("max_depth", depth, 1),
            min_split=count_rows("min_samples_split", self.min_samples_split, 2, n_rows),
            min_leaf=count_rows("min_samples_leaf", self.min_samples_leaf, 1, n_rows),
            min_leaf_weight=leaf_share * total_weight,
            min_total_gain=decrease * total_weight,
            max_leaves=None if leaves is None else check_integer("max_leaf_nodes", leaves, 2),
            max_features=self.max_features_,
        )


def _check_share(name: str, value: Any) -> float:
    # 1.0 is more likely to be a mistyped 1 than to mean that a leaf must hold every row.
    if check_real(name, value, 0, 1) == 0 or (name, value) == ("min_samples_leaf", 1):
        raise ValueError(f"{name} must be an integer, or a share between 0 and 1; got {value!r}.")
    return float(value)


def count_rows(name: str, value: Any, minimum: int, n_rows: int) -> int:
    if isinstance(value, Integral):
        return check_integer(name, value, minimum)
    return max(minimum, math.ceil(_check_share(name, value) * n_rows))


def _count_features(value: Any, d: int) -> int:
    if value is None or isinstance(value, str):
        check_option("max_features", value, [None, "sqrt", "log2"])
        return max(1, int({None: d, "sqrt": math.sqrt(d), "log2": math.log2(d)}[value]))
    if isinstance(value, Integral):
        return min(d, check_integer("max_features", value, 1))
    return max(1, int(_check_share("max_features", value) * d))


class DecisionTreeClassifier(BaseTreeClassifier, BaseCart):
    """A binary tree whose every split lowers the children's weighted impurity the most.

    A numeric column is asked "at most s?", and a text, category or Boolean one "equal to a?", to
    which an unseen category answers no. Gaps in a numeric column take the branch that suits them
    best, or the heavier one if the node saw none. In a categorical column they are a category.
    A categorical column is taken for an identifier, and left out, if it has over 100 values and
    more than one for every two known rows.
    Of tied splits the first column's and the lowest threshold wins.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss", "error"}, default="gini"
        "error" is the weighted share of wrong labels. It makes only splits that lower that share.
    max_depth : int, optional
    min_samples_split, min_samples_leaf : int or float, default=2 and 1
        The fewest rows in a node that is split, and in a child. A float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
    max_features : int, float or {"sqrt", "log2"}, optional
        How many features are drawn at each node. If none can split it, one that can is drawn.
    random_state : int or RandomState, optional
        Used for `max_features` only.
    max_leaf_nodes : int, optional
        If given, the tree grows by the best split anywhere, until it has this many leaves.
    min_impurity_decrease : float, default=0.0
        The least fall in impurity, times the node's share of the total weight.
    class_weight : dict or "balanced", optional
    ccp_alpha : float, default=0.0
        Prune by `C(T) + α |T|`, with α = ccp_alpha × the total weight. See also `prune`.

    Attributes
    ----------
    tree_ : Tree
    classes_, n_classes_, feature_importances_, max_features_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X = [[1.5, "red"], [2.5, "red"], [2.5, "blue"], [None, "blue"]]
    >>> DecisionTreeClassifier().fit(X, ["a", "a", "b", "b"]).predict([[9, "blue"]]).tolist()
    ['b']
    """

    _criteria: ClassVar[list[str]] = ["gini", "entropy", "log_loss", "error"]

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        ccp_alpha: float = 0.0,
    ) -> None:
        super().__init__(
            criterion=criterion,
            max_depth=max_depth,
            min_samples_split=min_samples_split,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            max_features=max_features,
            random_state=random_state,
            max_leaf_nodes=max_leaf_nodes,
            min_impurity_decrease=min_impurity_decrease,
            ccp_alpha=ccp_alpha,
        )
        self.class_weight = class_weight

    def _read_target(self, y: Any, weights: Floats) -> tuple[NDArray[Any], Floats, int]:
        labels, weights, n_classes = super()._read_target(y, weights)
        if self.class_weight is not None:
            by_class = weigh_classes(self.class_weight, self.classes_, labels)
            weights = as_weights(weights * by_class[labels], len(labels))
        return labels, weights, n_classes


class BaseTreeRegressor(RegressorMixin, BaseTree):
    """A tree that predicts a number. The first of a node's values is its mean target."""

    def predict(self, X: Any) -> Floats:
        """What each row's leaf predicts."""
        X = self._encode(X)
        return self._predict_at(X, find_stops(self.tree_, X))

    def prune_on(self, X: Any, y: Any, sample_weight: Any = None, *, greedy: bool = False) -> Self:
        """A copy that holds the smallest subtree with the least squared error on held-out rows.

        The nodes keep the predictions that they learned in `fit`. With `greedy`, a split stays
        only if it lowers the error by itself, as if the tree had been stopped while it grew.

        >>> model = DecisionTreeRegressor().fit([[1], [2], [3], [4]], [0, 2, 10, 14])
        >>> model.prune_on([[1], [4]], [1, 15]).predict([[1], [2], [3], [4]]).tolist()
        [1.0, 1.0, 10.0, 14.0]
        """
        X = self._encode(X)
        y, weights = as_one_target(y, len(X)), as_weights(sample_weight, len(X))
        errors = held_out_errors(self.tree_, self._predict_at, X, y, weights)
        return self._holding(reduce_error(self.tree_, errors, greedy))

    def _predict_at(self, X: NDArray[Any], nodes: Ints) -> Floats:
        """What these nodes would predict for these encoded rows, if they were leaves."""
        return self.tree_.value[:, 0].take(nodes)

    def _read_target(self, y: Any, weights: Floats) -> tuple[NDArray[Any], Floats, int]:
        return as_one_target(y, len(weights)), weights, 1


class DecisionTreeRegressor(BaseTreeRegressor, BaseCart):
    """A binary tree whose leaves predict their mean, and whose splits minimise squared error.

    The one `criterion` is "squared_error". The rest is as in `DecisionTreeClassifier`.

    Examples
    --------
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[0], [1], [2], [3]], [1, 2, 7, 9])
    >>> model.predict([[1.4], [1.6]]).tolist()
    [1.5, 8.0]
    """

    _criteria: ClassVar[list[str]] = ["squared_error"]
