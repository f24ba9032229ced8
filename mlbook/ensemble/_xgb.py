"""XGBoost's estimators, under the xgboost library's parameter names."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from mlbook import losses
from mlbook._threads import count_threads
from mlbook._typing import Floats
from mlbook._validation import (
    as_weights,
    check_features,
    check_integer,
    check_option,
    check_positive,
    check_real,
    check_spread,
)
from mlbook.ensemble._boosting import BoostedClasses, BoostedNumbers, Booster, refuse_divergence
from mlbook.ensemble._members import adopt_columns
from mlbook.ensemble._objectives import Objective
from mlbook.ensemble._sampling import generator
from mlbook.ensemble._xgb_metrics import HIGHER_IS_BETTER, metrics_for
from mlbook.ensemble._xgb_rounds import ExactGrower, Settings, linear_rounds, tree_rounds
from mlbook.tree import DecisionTreeRegressor
from mlbook.tree._bins import MOST_BINS, bin_columns
from mlbook.tree._grove import find_stops
from mlbook.tree._grow_binned import BinnedGrower
from mlbook.tree._plan import Plan
from mlbook.tree._structure import row_major


class BaseXGB(Booster):
    """The parameters and the fit that the two estimators share."""

    _objectives: ClassVar[list[str]]
    _read_target: Callable[..., Objective]
    best_iteration: int
    best_score: float

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        learning_rate: float | None = None,
        max_depth: int = 6,
        min_child_weight: float = 1.0,
        gamma: float = 0.0,
        reg_lambda: float | None = None,
        reg_alpha: float = 0.0,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        colsample_bynode: float = 1.0,
        tree_method: str = "hist",
        max_bin: int = 256,
        booster: str = "gbtree",
        objective: str | None = None,
        base_score: float | None = None,
        scale_pos_weight: float = 1.0,
        early_stopping_rounds: int | None = None,
        eval_metric: str | list[str] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_child_weight = min_child_weight
        self.gamma = gamma
        self.reg_lambda = reg_lambda
        self.reg_alpha = reg_alpha
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.colsample_bynode = colsample_bynode
        self.tree_method = tree_method
        self.max_bin = max_bin
        self.booster = booster
        self.objective = objective
        self.base_score = base_score
        self.scale_pos_weight = scale_pos_weight
        self.early_stopping_rounds = early_stopping_rounds
        self.eval_metric = eval_metric
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        verbose: bool | int = False,
    ) -> Self:
        """Boost for `n_estimators` rounds, scoring each (X, y) in `eval_set` after every one.

        With `early_stopping_rounds`, the last metric on the last set decides when to stop, and
        the model is that of the best round.
        """
        for name in ("_start", "_members", "coef_", "intercept_", "best_iteration", "best_score"):
            self.__dict__.pop(name, None)
        settings, sets = self._settings(), self._checked_sets(eval_set)
        fit = self._fit_linear if self.booster == "gblinear" else self._fit_trees
        fit(X, y, sample_weight, settings, sets, bool(verbose or self.verbose))
        return self

    def evals_result(self) -> dict[str, dict[str, list[float]]]:
        """Each metric on each of `eval_set`, round by round."""
        check_is_fitted(self)
        return self.evals_result_

    @property
    def feature_importances_(self) -> Floats:
        """The mean gain of the splits on each feature, scaled to sum to 1."""
        trees, d = [member.tree_ for member in self.estimators_.flat], self.n_features_in_
        features = self._members.grove.nodes.feature
        means = sum(tree.gains_by_feature(d) for tree in trees) / np.bincount(
            features[features >= 0], minlength=d
        ).clip(1)
        return means / (means.sum() or 1)

    def _settings(self) -> Settings:
        check_option("booster", self.booster, ["gbtree", "gblinear"])
        check_option("tree_method", self.tree_method, ["hist", "exact", "auto"])
        check_option("objective", self.objective, [None, *self._objectives])
        check_integer("n_estimators", self.n_estimators, 1)
        if check_integer("max_bin", self.max_bin, 3) > MOST_BINS:
            raise ValueError(f"max_bin is at most {MOST_BINS}. For more, use tree_method='exact'.")
        count_threads(self.n_jobs, 0)
        rate, l2 = (0.5, 0.0) if self.booster == "gblinear" else (0.3, 1.0)
        plan = Plan(
            "newton",
            max_depth=check_integer("max_depth", self.max_depth, 0) or math.inf,
            min_leaf_weight=check_real("min_child_weight", self.min_child_weight, 0),
            min_total_gain=check_real("gamma", self.gamma, 0),
            l1=check_real("reg_alpha", self.reg_alpha, 0),
            l2=l2 if self.reg_lambda is None else check_real("reg_lambda", self.reg_lambda, 0),
        )
        rate = (
            rate
            if self.learning_rate is None
            else check_positive("learning_rate", self.learning_rate)
        )
        names = "subsample", "colsample_bytree", "colsample_bynode"
        subsample, by_tree, by_node = (
            check_positive(name, getattr(self, name), 1) for name in names
        )
        return Settings(plan, rate, subsample, by_tree, by_node, self.n_jobs)

    def _checked_sets(self, eval_set: Any) -> list[tuple[Any, Any]]:
        sets = list(eval_set or [])
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in sets):
            raise ValueError(
                "eval_set must be a list of pairs, such as [(X_held_out, y_held_out)]."
            )
        if self.early_stopping_rounds is not None:
            check_integer("early_stopping_rounds", self.early_stopping_rounds, 1)
            if not sets:
                raise ValueError(
                    "early_stopping_rounds needs fit(X, y, eval_set=[(X_held_out, y_held_out)])."
                )
        return sets

    def _begin(self, y: Any, weights: Floats) -> tuple[Objective, Floats, Floats]:
        """The objective, the starting constant, and the scores."""
        objective, base = self._read_target(y, weights), self.base_score
        is_binary = objective.loss is losses.log
        if check_positive("scale_pos_weight", self.scale_pos_weight) != 1:
            if not is_binary:
                raise ValueError("scale_pos_weight needs two classes. Use sample_weight.")
            objective = objective._replace(
                weights=np.where(objective.y[0] > 0, self.scale_pos_weight, 1) * weights
            )
        if base is None:
            start = objective.best_constant()
        elif is_binary:
            start = np.array([logit(check_positive("base_score", base, 1 - 1e-12))])
        else:
            start = np.full(len(objective.y), check_real("base_score", base, -math.inf))
        return objective, start, np.repeat(start[:, None], len(weights), axis=1)

    def _fit_trees(
        self, X: Any, y: Any, sample_weight: Any, settings: Settings, sets: Any, verbose: bool
    ) -> None:
        template = DecisionTreeRegressor()
        method: Any
        if self.tree_method == "exact":
            method = ExactGrower(template._prepare_table(X, self.n_jobs), self.n_jobs)
            X = row_major(method.problem.X)
        else:
            X, kinds = template._read_table(X)
        adopt_columns(self, template)
        objective, start, f = self._begin(y, as_weights(sample_weight, len(X)))
        if self.tree_method != "exact":
            bins = bin_columns(X, kinds, objective.weights, self.max_bin, self.n_jobs)
            template._has_gaps = bins.by_column.max(axis=1) == bins.gap_bin
            method = BinnedGrower(bins, self.n_jobs)
        tables = [
            row_major(template._schema.encode(self, held_out, learn=False)) for held_out, _ in sets
        ]
        scores = [np.repeat(start[:, None], len(table), axis=1) for table in tables]

        def rounds() -> Iterator[Any]:
            for trees in tree_rounds(
                method, X, objective, f, settings, generator(self.random_state)
            ):
                for table, sums in zip(tables, scores, strict=True):
                    sums += [
                        settings.rate * tree.value[find_stops(tree, table), 0] for tree in trees
                    ]
                yield trees

        kept = self._run(rounds(), objective, f, sets, scores, verbose)
        self._keep(template, [tree for trees in kept for tree in trees], start, settings.rate)

    def _fit_linear(
        self, X: Any, y: Any, sample_weight: Any, settings: Settings, sets: Any, verbose: bool
    ) -> None:
        X = check_features(self, X, reset=True)
        objective, start, f = self._begin(y, as_weights(sample_weight, len(X)))
        # Centring leaves the optimum where it is, but without it a large offset stalls every sweep.
        origin, total = X[objective.weights.argmax()], objective.weights.sum()
        columns = np.ones((1 + X.shape[1], len(X)))
        columns[1:] = (X - origin).T
        shift = columns[1:] @ objective.weights / total
        columns[1:] -= shift[:, None]
        check_spread(np.abs(columns[1:]).max(), "X")
        tables = [check_features(self, held_out, reset=False) for held_out, _ in sets]
        scores = [np.empty((len(f), len(table))) for table in tables]
        penalties = settings.plan.l1 * total, settings.plan.l2 * total

        def rounds() -> Iterator[Any]:
            for w in linear_rounds(columns, objective, f, settings.rate, *penalties):
                coef, intercept = w[:, 1:].copy(), start + w[:, 0] - w[:, 1:] @ (origin + shift)
                for table, sums in zip(tables, scores, strict=True):
                    sums[:] = coef @ table.T + intercept[:, None]
                yield coef, intercept

        self._lines = self._run(rounds(), objective, f, sets, scores, verbose)
        coef, self.intercept_ = self._lines[-1]
        self.coef_, self._start = coef[0] if len(coef) == 1 else coef, start

    def _run(
        self,
        rounds: Iterator[Any],
        objective: Objective,
        f: Floats,
        sets: Any,
        scores: list[Floats],
        verbose: bool,
    ) -> list[Any]:
        """The rounds to keep. Each one has brought f, and the held-out `scores`, up to date."""
        metrics = metrics_for(objective.loss, self.eval_metric)
        truths = [
            self._read_target(y, np.ones(sums.shape[1]), learn=False)
            for (_, y), sums in zip(sets, scores, strict=True)
        ]
        self.evals_result_: dict[str, dict[str, list[float]]] = {
            f"validation_{s}": {name: [] for name in metrics} for s in range(len(sets))
        }
        sign, kept = -1 if list(metrics)[-1] in HIGHER_IS_BETTER else 1, []
        n = self.n_estimators
        for t, step in enumerate(
            tqdm(islice(rounds, n), type(self).__name__, n, disable=not verbose)
        ):
            refuse_divergence(f)
            kept.append(step)
            for truth, sums, record in zip(
                truths, scores, self.evals_result_.values(), strict=True
            ):
                for name, metric in metrics.items():
                    record[name].append(latest := metric(truth, sums))
            if self.early_stopping_rounds is not None:
                if t == 0 or sign * latest < sign * self.best_score:
                    self.best_iteration, self.best_score = t, latest
                elif t - self.best_iteration == self.early_stopping_rounds:
                    break
        return kept if self.early_stopping_rounds is None else kept[: self.best_iteration + 1]

    def _scores(self, X: Any) -> Floats:
        if not hasattr(self, "coef_"):
            return super()._scores(X)
        return check_features(self, X, reset=False) @ np.atleast_2d(self.coef_).T + self.intercept_

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        if not hasattr(self, "coef_"):
            return super()._staged_scores(X)
        X = check_features(self, X, reset=False)
        return (X @ coef.T + intercept for coef, intercept in self._lines)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.booster != "gblinear"
        return tags


class XGBRegressor(BoostedNumbers, BaseXGB):
    """Minimise Σ ½ (y − f)², plus ½ gamma + ½ reg_lambda w² + `reg_alpha |w|` for each leaf w.

    Text columns and gaps go in as for one tree. With "hist", X may be a memory-mapped array of
    floats: it is read block by block, and two bytes are kept for each value.

    Parameters
    ----------
    n_estimators : int, default=100
    learning_rate : float, optional
        By default 0.3, or 0.5 for the linear booster.
    max_depth : int, default=6
        0 means no limit.
    min_child_weight : float, default=1.0
        The least sum of second derivatives in a leaf.
    gamma : float, default=0.0
        The least gain of a split. "exact" keeps a weak split that leads to a strong one.
    reg_lambda, reg_alpha : float
        By default 1 and 0. For the linear booster, 0 and 0, and they are per unit of row weight.
    subsample, colsample_bytree, colsample_bynode : float, default=1.0
        The shares of the rows and columns that a tree draws, and of its columns that a node does.
    tree_method : {"hist", "exact"}, default="hist"
    max_bin : int, default=256
        At most 256. One bin is kept for gaps.
    booster : {"gbtree", "gblinear"}, default="gbtree"
    objective : str, optional
        It follows from the estimator and the classes, so xgboost's name for that changes nothing.
    base_score : float, optional
        The starting prediction; for two classes, a probability. By default, the best constant.
    scale_pos_weight : float, default=1.0
        With two classes, it multiplies the weights of the second.
    early_stopping_rounds : int, optional
    eval_metric : str or list of str, optional
        "rmse", "mae"; "logloss", "error", "auc", "aucpr"; or "mlogloss", "merror".
    n_jobs : int, optional
        By default, every core.
    random_state : int or RandomState, optional
    verbose : bool, default=False

    Attributes
    ----------
    estimators_ : array of shape (rounds, trees in a round)
        Each is an `mlbook.tree.DecisionTreeRegressor`, which can be printed and drawn.
    feature_importances_, best_iteration, best_score, evals_result_, coef_, intercept_
        As in xgboost.

    Examples
    --------
    >>> model = XGBRegressor(n_estimators=1, learning_rate=1, base_score=0)
    >>> model.fit([[0], [1], [2], [3]], [3, 3, -6, -6]).predict([[0], [3]]).tolist()
    [2.0, -4.0]
    """

    _objectives: ClassVar[list[str]] = ["reg:squarederror"]


class XGBClassifier(BoostedClasses, BaseXGB):
    """`XGBRegressor`'s method for the log loss, with labels of any type.

    Examples
    --------
    >>> X = [[1, "red"], [2, "red"], [None, "blue"], [9, "blue"]] * 5
    >>> XGBClassifier().fit(X, list("aabb") * 5).predict([[None, "blue"]]).tolist()
    ['b']
    """

    _objectives: ClassVar[list[str]] = ["binary:logistic", "multi:softprob", "multi:softmax"]
