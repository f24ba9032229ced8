"""Gradient boosting: each tree is fitted to the negative gradient of the loss."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import train_test_split
from tqdm import tqdm

from mlbook import losses
from mlbook._typing import Floats, Ints
from mlbook._validation import as_weights, check_integer, check_option, check_positive, check_real
from mlbook.ensemble._boosting import BoostedClasses, BoostedNumbers, Booster, refuse_divergence
from mlbook.ensemble._forest import TREE_PARAMETERS
from mlbook.ensemble._median import weighted_median
from mlbook.ensemble._members import adopt_columns
from mlbook.ensemble._objectives import Objective
from mlbook.ensemble._sampling import SEEDS, draw_rows, generator
from mlbook.tree import DecisionTreeRegressor, Tree
from mlbook.tree._grove import find_stops
from mlbook.tree._grow import grow, heavy_rows
from mlbook.tree._structure import LEAF, row_major

# Given targets and rows, it returns a regression tree, and the leaf of every row in the data.
FitTree = Callable[[Floats, Ints], tuple[Tree, Ints]]


def gradient_rounds(
    fit_tree: FitTree, objective: Objective, f: Floats, rate: float, samples: Iterator[Ints]
) -> Iterator[list[Tree]]:
    """Yield each round's trees, having added their steps to the scores f."""
    v = objective.weights
    for rows in samples:
        (g, h), trees = objective.derivatives(f), []
        for c in range(len(f)):  # one score, or one for each class
            tree, leaves = fit_tree(-g[c], rows)
            if objective.loss is losses.absolute:
                set_medians(tree, leaves[rows], (objective.y[c] - f[c])[rows], v[rows])
            elif objective.loss is not losses.squared:  # whose leaves are right already
                set_newton_steps(tree, leaves[rows], (v * g[c])[rows], (v * h[c])[rows], len(f))
            f[c] += rate * tree.value[:, 0].take(leaves)
            trees.append(tree)
        yield trees


def set_medians(tree: Tree, leaves: Ints, residuals: Floats, weights: Floats) -> None:
    """Give each leaf the value of least absolute loss."""
    order = leaves.astype(np.min_scalar_type(tree.node_count)).argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(leaves[order])) + 1):
        tree.value[leaves[rows[0]]] = weighted_median(residuals[rows], weights[rows])


def set_newton_steps(tree: Tree, leaves: Ints, g: Floats, h: Floats, n_scores: int) -> None:
    """Give each leaf −G/H, times (K − 1)/K if there is a score for each of K classes."""
    G, H = (np.bincount(leaves, part, tree.node_count) for part in (g, h))
    steps = np.divide(-G, H, out=np.zeros_like(G), where=H > 1e-100)
    is_leaf = tree.kind == LEAF
    tree.value[is_leaf, 0] = steps[is_leaf] * (1 if n_scores == 1 else 1 - 1 / n_scores)


class BaseGradientBoosting(Booster):
    """The parameters and the fit that the two estimators share."""

    _losses: ClassVar[list[str]]
    _read_target: Callable[..., Objective]

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: str | None = None,
        random_state: Any = None,
        max_features: float | str | None = None,
        verbose: bool | int = 0,
        max_leaf_nodes: int | None = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.subsample = subsample
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_depth = max_depth
        self.min_impurity_decrease = min_impurity_decrease
        self.init = init
        self.random_state = random_state
        self.max_features = max_features
        self.verbose = verbose
        self.max_leaf_nodes = max_leaf_nodes
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.ccp_alpha = ccp_alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost for `n_estimators` rounds, or until the held-out loss stops falling."""
        self.__dict__.pop("_start", None)
        self._check_parameters()
        settings = {name: getattr(self, name) for name in TREE_PARAMETERS if name != "criterion"}
        template, rng = DecisionTreeRegressor(**settings), generator(self.random_state)
        problem = template._prepare_table(X)
        adopt_columns(self, template)
        self.max_features_ = template.max_features_
        objective = self._read_target(y, as_weights(sample_weight, len(problem.X)))
        if self.loss == "absolute_error":
            objective = objective._replace(loss=losses.absolute)
        rows, held_out = self._hold_out(objective, rng)
        problem = problem._replace(X=row_major(problem.X), weights=objective.weights)

        def fit_tree(targets: Floats, some: Ints) -> tuple[Tree, Ints]:
            plan = template._plan(len(rows), problem.X.shape[1], objective.weights[some].sum())
            tree = template._pruned(grow(problem._replace(y=targets, plan=plan), rng, some))
            return tree, find_stops(tree, problem.X)

        training = objective.of_rows(rows) if len(rows) < len(problem.X) else objective
        start = np.zeros(len(objective.y)) if self.init == "zero" else training.best_constant()
        f = np.repeat(start[:, None], len(problem.X), axis=1)
        samples = (draw_rows(rng, rows, self.subsample) for _ in range(self.n_estimators))
        rounds = gradient_rounds(fit_tree, objective, f, self.learning_rate, samples)
        if held_out is not None:
            rounds = self._while_improving(rounds, objective.of_rows(held_out), f, held_out)
        trees, risks = [], []
        for new in tqdm(rounds, type(self).__name__, self.n_estimators, disable=not self.verbose):
            refuse_divergence(f)
            trees += new
            risks.append(training.risk(f[:, rows]))
        self.train_score_ = np.array(risks) * (2 if objective.loss is losses.log else 1)
        self.n_estimators_, self.n_trees_per_iteration_ = len(risks), len(f)
        self._keep(template, trees, start, self.learning_rate)
        return self

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in squared error, over all the trees."""
        totals = sum(m.tree_.gains_by_feature(self.n_features_in_) for m in self.estimators_.flat)
        return np.asarray(totals) / (np.sum(totals) or 1)

    def _check_parameters(self) -> None:
        check_option("loss", self.loss, self._losses)
        check_option("init", self.init, [None, "zero"])
        check_integer("n_estimators", self.n_estimators, 1)
        check_positive("learning_rate", self.learning_rate)
        check_positive("subsample", self.subsample, 1)
        check_positive("validation_fraction", self.validation_fraction, 0.99)
        check_real("tol", self.tol, 0)
        if self.n_iter_no_change is not None:
            check_integer("n_iter_no_change", self.n_iter_no_change, 1)

    def _hold_out(self, objective: Objective, rng: np.random.Generator) -> tuple[Ints, Ints | None]:
        """The rows to train on, and those that decide when to stop."""
        rows = heavy_rows(objective.weights)
        if self.n_iter_no_change is None:
            return rows, None
        y = objective.y[:, rows]
        labels = (y[0] if len(y) == 1 else y.argmax(axis=0)) if self.loss == "log_loss" else None
        seed = int(rng.integers(SEEDS))
        parts = train_test_split(
            rows, test_size=self.validation_fraction, random_state=seed, stratify=labels
        )
        return np.sort(parts[0]), np.sort(parts[1])

    def _while_improving(
        self, rounds: Iterator[list[Tree]], validation: Objective, f: Floats, held_out: Ints
    ) -> Iterator[list[Tree]]:
        best, n_stale = validation.risk(f[:, held_out]), 0
        # A regression's loss has the target's units, so `tol` is a share of where it starts.
        tol = self.tol * (1 if self.loss == "log_loss" else best)
        for trees in rounds:
            yield trees
            risk = validation.risk(f[:, held_out])
            best, n_stale = (risk, 0) if risk < best - tol else (best, n_stale + 1)
            if n_stale == self.n_iter_no_change:
                return


class GradientBoostingRegressor(BoostedNumbers, BaseGradientBoosting):
    """A constant plus a sum of small regression trees. Text columns and gaps go in as they are.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error"}, default="squared_error"
    learning_rate : float, default=0.1
    n_estimators : int, default=100
    subsample : float, default=1.0
        The share of the rows that each round draws, without replacement.
    init : {None, "zero"}, default=None
        Start from the best constant, or from 0.
    n_iter_no_change : int, optional
        Hold out `validation_fraction` of the rows, and stop after this many rounds in which
        their loss has not fallen by `tol`. In regression `tol` is a share of the starting loss.
    max_depth : int or None, default=3
        This and the other parameters of the trees are as in `mlbook.tree.DecisionTreeRegressor`.
    random_state : int or RandomState, optional
    verbose : bool, default=False

    Attributes
    ----------
    estimators_, n_estimators_, feature_importances_
        As in scikit-learn.
    train_score_ : array
        The mean loss on all the training rows after each round; doubled for two classes.

    Examples
    --------
    >>> model = GradientBoostingRegressor(n_estimators=2, learning_rate=0.5)
    >>> [f.tolist() for f in model.fit([[0], [1]], [0, 8]).staged_predict([[0], [1]])]
    [[2.0, 6.0], [1.0, 7.0]]
    """

    _losses: ClassVar[list[str]] = ["squared_error", "absolute_error"]


class GradientBoostingClassifier(BoostedClasses, BaseGradientBoosting):
    """Gradient boosting of the log loss. Each leaf takes one Newton step.

    The one `loss` is "log_loss". The rest is as in `GradientBoostingRegressor`.

    Examples
    --------
    >>> model = GradientBoostingClassifier().fit([[1], [2], [5], [9]], list("aabc"))
    >>> model.predict([[0], [5], [10]]).tolist()
    ['a', 'b', 'c']
    """

    _losses: ClassVar[list[str]] = ["log_loss"]

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: str | None = None,
        random_state: Any = None,
        max_features: float | str | None = None,
        verbose: bool | int = 0,
        max_leaf_nodes: int | None = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
    ) -> None:
        super().__init__(
            loss=loss,
            learning_rate=learning_rate,
            n_estimators=n_estimators,
            subsample=subsample,
            min_samples_split=min_samples_split,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            max_depth=max_depth,
            min_impurity_decrease=min_impurity_decrease,
            init=init,
            random_state=random_state,
            max_features=max_features,
            verbose=verbose,
            max_leaf_nodes=max_leaf_nodes,
            validation_fraction=validation_fraction,
            n_iter_no_change=n_iter_no_change,
            tol=tol,
            ccp_alpha=ccp_alpha,
        )
