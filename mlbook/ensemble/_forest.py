"""Random forests: bagged trees that draw their candidate features at every node."""

from typing import Any

import numpy as np

from mlbook._typing import Floats, Ints
from mlbook._validation import as_weights, weigh_classes
from mlbook.ensemble._bagging import BaggedClasses, BaggedNumbers, BaseBagging
from mlbook.ensemble._learners import Learner
from mlbook.tree import DecisionTreeClassifier, DecisionTreeRegressor
from mlbook.tree._grove import find_stops

TREE_PARAMETERS = (
    "criterion",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
)


class BaseForest(BaseBagging):
    """The parameters that the two forests share."""

    _tree: Any

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool | str = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = 0,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples

    def apply(self, X: Any) -> Ints:
        """The leaf that each row reaches in each tree: (n_rows, n_estimators)."""
        X = self._read(X)
        return np.column_stack([find_stops(member.tree_, X) for member in self.estimators_])

    def _base_estimator(self) -> Any:
        return self._tree(**{name: getattr(self, name) for name in TREE_PARAMETERS})


class RandomForestClassifier(BaggedClasses, BaseForest):
    """The mean class shares of many trees. Text columns and gaps go in as for one tree.

    Parameters
    ----------
    n_estimators : int, default=100
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many features are drawn at each node.
    class_weight : dict, "balanced" or "balanced_subsample", optional
        It multiplies `sample_weight`. The last balances each tree's own sample instead.
    bootstrap, max_samples, oob_score, n_jobs, random_state, verbose
        As in `BaggingClassifier`.
    criterion, max_depth, min_samples_leaf, and the rest
        As in `mlbook.tree.DecisionTreeClassifier`.

    Attributes
    ----------
    estimators_, estimators_samples_, feature_importances_, oob_score_, oob_decision_function_
        As in scikit-learn.
    estimators_oob_samples_ : list of arrays

    Examples
    --------
    >>> X = [[1, "red"], [2, "red"], [None, "red"], [8, "blue"], [9, "blue"], [7, "blue"]]
    >>> RandomForestClassifier(random_state=0).fit(X, list("aaabbb")).predict([[9, "blue"]])[0]
    'b'
    """

    _tree = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool | str = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = 0,
        class_weight: dict[Any, float] | str | None = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
    ) -> None:
        super().__init__(
            n_estimators,
            criterion=criterion,
            max_depth=max_depth,
            min_samples_split=min_samples_split,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            max_features=max_features,
            max_leaf_nodes=max_leaf_nodes,
            min_impurity_decrease=min_impurity_decrease,
            bootstrap=bootstrap,
            oob_score=oob_score,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
            ccp_alpha=ccp_alpha,
            max_samples=max_samples,
        )
        self.class_weight = class_weight

    def _weigh(self, weights: Floats, learner: Learner) -> Floats:
        if self.class_weight is None or self.class_weight == "balanced_subsample":
            return weights
        by_class = weigh_classes(self.class_weight, self.classes_, learner.y)
        return as_weights(weights * by_class[learner.y], len(weights))


class RandomForestRegressor(BaggedNumbers, BaseForest):
    """The mean prediction of many trees.

    It is like `RandomForestClassifier`, but by default every feature is tried at every node.
    The out-of-bag score is R², and the predictions behind it are `oob_prediction_`.

    Examples
    --------
    >>> model = RandomForestRegressor(random_state=0)
    >>> model.fit([[x] for x in range(40)], [0] * 20 + [4] * 20).predict([[0], [39]]).tolist()
    [0.0, 4.0]
    """

    _tree = DecisionTreeRegressor
