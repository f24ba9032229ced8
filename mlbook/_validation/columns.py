"""The columns at prediction must be the columns of the fit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from mlbook._typing import Floats
from mlbook._validation.numbers import as_numbers, is_clean, is_row_major


def check_features(estimator: BaseEstimator, X: Any, *, reset: bool) -> Floats:
    """`as_numbers`, and the columns are recorded (`reset`) or compared with the recorded ones."""
    array: Floats = read_columns(estimator, X, partial(as_numbers, name="X"), reset=reset)
    return array


def read_columns(
    estimator: BaseEstimator, X: Any, convert: Callable[[Any], Any], *, reset: bool
) -> Any:
    """`convert` and `check_columns`, in the order that gives the better error."""
    # A frame's names are compared first: one that is reindexed to wrong columns is full of gaps.
    if hasattr(X, "columns"):
        check_columns(estimator, X, reset=reset)
        return convert(X)
    converted = convert(X)
    check_columns(estimator, converted, reset=reset)
    return converted


def check_reals(
    estimator: BaseEstimator, X: Any, *, reset: bool, finite: bool = True
) -> NDArray[Any]:
    """`check_features`, but a float32 array is not widened.

    Without `finite`, the caller looks for gaps and infinities, as each block comes into the cache.
    """
    is_unread = not finite and (is_row_major(X, np.float32) or is_row_major(X, np.float64))
    if not (is_unread or is_clean(X, np.float32)):
        return check_features(estimator, X, reset=reset)
    check_columns(estimator, X, reset=reset)
    return np.asarray(X)


def check_columns(estimator: BaseEstimator, X: Any, *, reset: bool) -> None:
    """Record the columns of a frame or 2-D array (`reset`), or compare them with the record."""
    has_no_names = type(X) is np.ndarray and not hasattr(estimator, "feature_names_in_")
    if has_no_names and not reset and X.shape[1:] == (getattr(estimator, "n_features_in_", -1),):
        return  # scikit-learn's search for names is much of the time of a one-row prediction
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    if reset:
        estimator._columns = column_labels(X)
    else:  # scikit-learn compares only names that are text
        check_same_columns(estimator._columns, X)


def column_labels(X: Any) -> list[Any] | None:
    """A frame's column labels; None for an array."""
    return list(X.columns) if hasattr(X, "columns") else None


def check_same_columns(expected: list[Any] | None, X: Any) -> None:
    """Refuse a frame whose columns differ, unless one side has only pandas' default numbers."""
    found = column_labels(X)
    if expected is None or found is None or found == expected:
        return
    if set(found) == set(expected) or list(range(len(found))) not in (found, expected):
        raise ValueError(f"X has the columns {found}; it needs {expected}, in the same order.")
