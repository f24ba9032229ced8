"""Bagging: fit each member to a sample of its own, and let them vote."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from mlbook._threads import blocks, count_threads, map_all
from mlbook._typing import Floats, Ints
from mlbook._validation import as_weights, check_integer, check_option, count_of
from mlbook.ensemble._committee import Committee
from mlbook.ensemble._learners import Learner, Sample, TreeLearner, learner_for
from mlbook.ensemble._members import Output, indexable
from mlbook.ensemble._sampling import SEEDS, Sampler, generator
from mlbook.tree import DecisionTreeClassifier, DecisionTreeRegressor

# Trees grow side by side until they hold about this many rows, or are this many.
TEAM_ROWS, TEAM_SIZE = 100_000, 25
# joblib looks for results every 10 ms, which is much of the time that a table this small takes.
BRIEF_VALUES = 2**22


def elect(votes: Floats, confidence: Floats) -> Ints:
    """For each row, the class with the most votes. Of tied classes, the most confident wins."""
    is_top = votes == votes.max(axis=1, keepdims=True)
    return np.where(is_top, confidence, -np.inf).argmax(axis=1)


def fit_team(learner: Learner, sampler: Sampler, seeds: Ints, balanced: bool) -> list[Any]:
    """The members with these seeds: one job."""

    def draw(seed: int) -> Sample:
        counts = sampler.counts(seed)
        # Weights have shaped a bootstrap already. Otherwise the members must heed them.
        weights = None if sampler.replace else sampler.weights
        if not balanced:
            return counts, weights
        sizes = np.bincount(learner.y, counts)
        balance = (sizes.sum() / np.count_nonzero(sizes) / sizes.clip(1))[learner.y]
        return counts, balance if weights is None else balance * weights

    return learner.fit_samples(map(draw, seeds.tolist()), np.random.default_rng([1, *seeds]))


class BaseBagging(Committee):
    """Sampling, fitting through joblib, and the out-of-bag estimate."""

    n_estimators: int
    max_samples: float | None
    bootstrap: bool | str
    oob_score: Any
    n_jobs: int | None
    random_state: Any
    verbose: bool | int

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members. A row's weight is its chance of being drawn into a bootstrap."""
        for name in ("_members", "oob_score_", "oob_prediction_", "oob_decision_function_"):
            self.__dict__.pop(name, None)
        n = check_integer("n_estimators", self.n_estimators, 1)
        learner = learner_for(self, self._base_estimator(), X, y, self._count_columns(X))
        if learner.classes is not None:
            self.classes_, self.n_classes_ = learner.classes, len(learner.classes)
        weights = as_weights(sample_weight, len(learner.y))
        self._sampler = self._make_sampler(learner, self._weigh(weights, learner))
        self._seeds = generator(self.random_state).integers(SEEDS, size=n)
        members = tqdm(self._fit_members(learner), type(self).__name__, n, disable=not self.verbose)
        self._members = learner.gather(members)
        if self.oob_score:
            self._score_out_of_bag(self._read(X), learner, weights)
        return self

    @property
    def estimators_samples_(self) -> list[Ints]:
        """Each member's rows, with their repeats."""
        check_is_fitted(self)
        return [np.arange(len(counts)).repeat(counts) for counts in self._counts()]

    @property
    def estimators_oob_samples_(self) -> list[Ints]:
        """The rows that each member never saw."""
        check_is_fitted(self)
        return [np.flatnonzero(counts == 0) for counts in self._counts()]

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the members' importances, if they have them."""
        return self._mean_importances()

    def _counts(self) -> Iterator[Ints]:
        return map(self._sampler.counts, self._seeds.tolist())

    def _count_columns(self, X: Any) -> int | None:
        """How many columns each member gets; None for all."""
        return None

    def _weigh(self, weights: Floats, learner: Learner) -> Floats:
        return weights

    def _make_sampler(self, learner: Learner, weights: Floats) -> Sampler:
        N = len(weights)
        kinds = [True, False] if learner.classes is None else [True, False, "per_class"]
        check_option("bootstrap", self.bootstrap, kinds)
        n_draws = N if self.max_samples is None else count_of("max_samples", self.max_samples, N)
        if n_draws > N and not self.bootstrap:
            raise ValueError(f"max_samples is {n_draws}, but there are {N} rows to draw from.")
        if self.oob_score and not self.bootstrap and n_draws == N:
            raise ValueError("oob_score needs rows that are left out. Use bootstrap=True.")
        groups = None
        if self.bootstrap == "per_class":
            groups = [np.flatnonzero(learner.y == c) for c in range(self.n_classes_)]
        is_plain = np.ptp(weights) == 0 and (self.bootstrap or weights[0] == 1)
        return Sampler(
            N, n_draws, bool(self.bootstrap), None if is_plain else weights.copy(), groups
        )

    def _fit_members(self, learner: Learner) -> Iterator[Any]:
        """Which members share a job does not depend on `n_jobs`, so neither does the model."""
        n_jobs, size, prefer, is_brief = self.n_jobs, 1, None, False
        if isinstance(learner, TreeLearner):
            size = min(
                max(1, TEAM_ROWS // self._sampler.n_draws), TEAM_SIZE, -(-len(self._seeds) // 2)
            )
            prefer = "threads"  # the compiled loops run side by side
            if n_jobs is None and joblib.effective_n_jobs(None) == 1:  # no backend has been set up
                n_jobs = count_threads(None, 10 * learner.problem.X.size * len(self._seeds))
                is_brief = learner.problem.X.size <= BRIEF_VALUES and not self.verbose
        balanced = getattr(self, "class_weight", None) == "balanced_subsample"
        fit = partial(fit_team, learner, self._sampler, balanced=balanced)
        seeds = [self._seeds[team] for team in blocks(len(self._seeds), size)]
        if is_brief:
            teams = map_all(fit, seeds, n_jobs or 1)
        else:
            teams = Parallel(n_jobs, prefer=prefer, return_as="generator")(map(delayed(fit), seeds))
        for team in teams:
            yield from team

    def _out_of_bag_total(self, X: Any, output: Output) -> tuple[Floats, Ints]:
        """The sum of what the members that never saw a row say about it, and their number."""
        total: Any = 0.0
        n_members = np.zeros(self._sampler.N, np.intp)
        for said, counts in zip(
            self._members.each(X, output, self.n_jobs), self._counts(), strict=True
        ):
            total, n_members = total + said * (counts == 0)[:, None], n_members + (counts == 0)
        return total, n_members

    def _score_out_of_bag(self, X: Any, learner: Learner, weights: Floats) -> None:
        total, n_members = self._out_of_bag_total(X, self._output())
        known = n_members > 0
        if not known.all():
            warnings.warn(
                f"{np.sum(~known)} rows are in every member's sample, so oob_score_ leaves them "
                "out and their out-of-bag predictions are NaN. Raise n_estimators.",
                stacklevel=3,
            )
        mean = np.divide(
            total, n_members[:, None], out=np.full_like(total, np.nan), where=known[:, None]
        )
        if learner.classes is None:
            self.oob_prediction_ = mean[:, 0]
            truth, found, metric = learner.y, mean[:, 0], r2_score
        else:
            self.oob_decision_function_ = mean
            codes = elect(total, self._out_of_bag_total(X, "confidence")[0])
            truth, found, metric = learner.y, codes, accuracy_score
            if callable(self.oob_score):
                truth, found = learner.classes[truth], learner.classes[found]
        known &= weights > 0
        if not known.any():
            self.oob_score_ = np.nan
        elif callable(self.oob_score):
            self.oob_score_ = self.oob_score(truth[known], found[known])
        else:
            self.oob_score_ = metric(truth[known], found[known], sample_weight=weights[known])

    def _output(self) -> Output:
        return "value"

    def _mean(self, X: Any) -> Floats:
        total = self._members.total(X, self._output(), n_jobs=self.n_jobs)
        total /= len(self._members)
        return total


class BaggedClasses(ClassifierMixin, BaseBagging):
    """Prediction by a committee of classifiers."""

    def predict_proba(self, X: Any) -> Floats:
        """The mean of the members' probabilities, or each class's share of their votes."""
        return self._mean(self._read(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the greatest share. A tie goes to the most confident, then the first."""
        X = self._read(X)
        shares = self._mean(X)
        codes = shares.argmax(axis=1)
        if self._output() == "vote" or not hasattr(self._base_estimator(), "predict_proba"):
            (tied,) = np.nonzero(codes != shares.shape[1] - 1 - shares[:, ::-1].argmax(axis=1))
            if len(tied):
                rows = X.iloc[tied] if hasattr(X, "iloc") else X[tied]
                codes[tied] = elect(shares[tied], self._members.total(rows, "confidence"))
        return self.classes_.take(codes)


class BaggedNumbers(RegressorMixin, BaseBagging):
    """Prediction by a committee of regressors."""

    def predict(self, X: Any) -> Floats:
        """The mean of the members' predictions."""
        return self._mean(self._read(X))[:, 0]


class BaggingOfAny(BaseBagging):
    """The parameters that the two bagging estimators share."""

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool | str = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def estimators_features_(self) -> list[Ints]:
        """Each member's columns."""
        check_is_fitted(self)
        return self._members.features or [np.arange(self.n_features_in_)] * len(self._members)

    def _count_columns(self, X: Any) -> int | None:
        if isinstance(self.max_features, float) and self.max_features == 1:
            return None
        d = indexable(X).shape[-1]
        if (n := count_of("max_features", self.max_features, d)) > d:
            raise ValueError(f"max_features is {n}, but X has {d} feature(s).")
        return n


class BaggingClassifier(BaggedClasses, BaggingOfAny):
    """Copies of any classifier, each fitted to a random sample of the rows.

    Parameters
    ----------
    estimator : classifier, optional
        Ours or scikit-learn's. By default, a full `DecisionTreeClassifier`.
    n_estimators : int, default=10
    max_samples : int or float, optional
        The draws for each member, or their share of the rows. By default, one for each row.
    max_features : int or float, default=1.0
        How many columns each member gets, or their share.
    bootstrap : bool or "per_class", default=True
        False draws without replacement. "per_class" keeps each class's share in every sample.
    voting : {"soft", "hard"}, default="soft"
        Average the members' probabilities, if they have them, or count their votes. Tied votes
        go to the class with the greatest summed probability or decision function.
    oob_score : bool or callable, default=False
        Score each row by the members that never saw it: by accuracy, or ``f(y, predicted)``.
    n_jobs : int, optional
        For joblib. By default CART trees use every core, and other estimators one.
    random_state : int or RandomState, optional
    verbose : bool, default=False

    Attributes
    ----------
    estimators_, estimators_samples_, estimators_features_, oob_score_, oob_decision_function_
        As in scikit-learn.
    estimators_oob_samples_ : list of arrays

    Examples
    --------
    >>> model = BaggingClassifier(bootstrap="per_class", random_state=0)
    >>> model.fit([[1], [2], [8], [9]], list("aabb")).predict([[0], [10]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool | str = True,
        voting: str = "soft",
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = 0,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators,
            max_samples=max_samples,
            max_features=max_features,
            bootstrap=bootstrap,
            oob_score=oob_score,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.voting = voting

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members. A row's weight is its chance of being drawn into a bootstrap."""
        check_option("voting", self.voting, ["soft", "hard"])
        return super().fit(X, y, sample_weight)

    def _base_estimator(self) -> Any:
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _output(self) -> Output:
        return "vote" if self.voting == "hard" else "value"


class BaggingRegressor(BaggedNumbers, BaggingOfAny):
    """The mean of copies of any regressor, each fitted to a random sample of the rows.

    It is like `BaggingClassifier`, without `voting` and "per_class". The out-of-bag score is R²,
    and the predictions behind it are `oob_prediction_`.

    Examples
    --------
    >>> model = BaggingRegressor(random_state=0).fit([[x] for x in range(20)], [0] * 10 + [4] * 10)
    >>> model.predict([[0], [19]]).tolist()
    [0.0, 4.0]
    """

    def _base_estimator(self) -> Any:
        return DecisionTreeRegressor() if self.estimator is None else self.estimator
