"""A committee of unlike classifiers, all fitted to the same rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.utils import Bunch, Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, has_fit_parameter
from tqdm import tqdm

from mlbook._typing import Floats
from mlbook._validation import as_floats, as_labels, check_option
from mlbook.ensemble._members import OtherMembers, adopt_columns, indexable


def _is_soft(model: Any) -> bool:
    if model.voting != "soft":
        raise AttributeError("predict_proba needs voting='soft'.")
    return True


class VotingClassifier(ClassifierMixin, BaseEstimator):
    """The class with the most votes, or the greatest mean probability. A tie goes to the first.

    Parameters
    ----------
    estimators : list of (name, classifier)
        A member's parameters are ``name__parameter``. In place of a classifier, "drop" omits it.
    voting : {"hard", "soft"}, default="hard"
    weights : one number for each member, optional
    n_jobs : int, optional
    verbose : bool, default=False

    Attributes
    ----------
    estimators_, named_estimators_, classes_
        As in scikit-learn, but the members are fitted to the labels themselves.

    Examples
    --------
    >>> from mlbook import naive_bayes, tree
    >>> members = [("tree", tree.DecisionTreeClassifier()), ("bayes", naive_bayes.GaussianNB())]
    >>> model = VotingClassifier(members, voting="soft").fit([[1], [2], [8], [9]], list("aabb"))
    >>> model.predict([[3]]).tolist()
    ['a']
    """

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        voting: str = "hard",
        weights: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimators = estimators
        self.voting = voting
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a copy of every member."""
        self.__dict__.pop("estimators_", None)
        members = self._checked_members(sample_weight is not None)
        X = indexable(X)
        self.classes_, codes = as_labels(y, X.shape[0])
        options = {} if sample_weight is None else {"sample_weight": sample_weight}
        jobs = (
            delayed(clone(m).fit)(X, self.classes_.take(codes), **options) for m in members.values()
        )
        fitting = Parallel(self.n_jobs, return_as="generator")(jobs)
        self.estimators_ = list(
            tqdm(fitting, type(self).__name__, len(members), disable=not self.verbose)
        )
        self.named_estimators_ = Bunch(
            **self._named() | dict(zip(members, self.estimators_, strict=True))
        )
        adopt_columns(self, self.estimators_[0])
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The winning class."""
        shares = self._shares(X)
        return self.classes_.take(shares.argmax(axis=1))

    @available_if(_is_soft)
    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of the members' probabilities."""
        return self._shares(X)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and with `deep` each member and its parameters."""
        parameters: dict[str, Any] = super().get_params(deep=False)
        for name, member in self._named().items() if deep else ():
            inner = member.get_params() if hasattr(member, "get_params") else {}
            parameters |= {name: member, **{f"{name}__{key}": inner[key] for key in inner}}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters, a member's parameters, or a whole member by its name."""
        self.estimators = parameters.pop("estimators", self.estimators)
        if self._named().keys() & parameters.keys():
            self.estimators = [(name, parameters.pop(name, old)) for name, old in self.estimators]
        super().set_params(**parameters)
        return self

    def _named(self) -> dict[str, Any]:
        """Empty if `estimators` is malformed, which only `fit` may complain of."""
        try:
            return dict(self.estimators)
        except (TypeError, ValueError):
            return {}

    def _checked_members(self, needs_weights: bool) -> dict[str, Any]:
        check_option("voting", self.voting, ["hard", "soft"])
        named, own = self._named(), self.get_params(deep=False)
        members = {name: member for name, member in named.items() if member != "drop"}
        if (
            not members
            or len(named) != len(self.estimators)
            or any("__" in n or n in own for n in named)
        ):
            raise ValueError(
                "estimators must be a list of (name, classifier) pairs, with different names "
                f"that hold no '__' and are not among {list(own)}; got {self.estimators!r}."
            )
        for name, member in members.items():
            if not (isinstance(member, BaseEstimator) and is_classifier(member)):
                raise ValueError(f"The member {name!r} is not a classifier.")
            if self.voting == "soft" and not hasattr(member, "predict_proba"):
                raise ValueError(f"The member {name!r} has no predict_proba. Use voting='hard'.")
            if needs_weights and not has_fit_parameter(member, "sample_weight"):
                raise ValueError(f"The member {name!r} takes no sample_weight.")
        weights = (
            np.ones(len(named)) if self.weights is None else as_floats(self.weights, "weights")
        )
        is_kept = [name in members for name in named]
        if weights.shape != (len(named),) or weights.min() < 0 or not weights[is_kept].any():
            raise ValueError(f"weights must be {len(named)} numbers, none negative and not all 0.")
        self._weights = weights[is_kept]
        return members

    def _shares(self, X: Any) -> Floats:
        check_is_fitted(self)
        members = OtherMembers(self.estimators_, None, self.classes_)
        output: Any = "value" if self.voting == "soft" else "vote"
        return members.total(members.read(self, X), output, self._weights) / self._weights.sum()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = [
            get_tags(m).input_tags for m in self._named().values() if isinstance(m, BaseEstimator)
        ]
        tags.input_tags.allow_nan = all(member.allow_nan for member in inputs)
        tags.input_tags.sparse = all(member.sparse for member in inputs)
        return tags
