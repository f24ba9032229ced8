"""What bagging and AdaBoost share: members of any kind."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from mlbook._typing import Floats
from mlbook.ensemble._members import Members


class Committee(BaseEstimator, ABC):
    """Many fitted copies of one base estimator."""

    _members: Members

    @property
    def estimators_(self) -> tuple[Any, ...]:
        """The members. Each takes the same kind of data as the ensemble, and gives its labels."""
        check_is_fitted(self)
        return self._members.estimators

    @abstractmethod
    def _base_estimator(self) -> Any: ...

    def _read(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._members.read(self, X)

    def _mean_importances(self, weights: Floats | None = None) -> Floats:
        totals = np.zeros(self.n_features_in_)
        for t, member in enumerate(self.estimators_):
            columns = slice(None) if self._members.features is None else self._members.features[t]
            totals[columns] += member.feature_importances_ * (1 if weights is None else weights[t])
        return totals / (totals.sum() or 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_members")

    def __sklearn_tags__(self) -> Tags:
        tags, base = super().__sklearn_tags__(), self._base_estimator()
        if isinstance(base, BaseEstimator):
            tags.input_tags.allow_nan = get_tags(base).input_tags.allow_nan
            tags.input_tags.sparse = get_tags(base).input_tags.sparse
        return tags
