"""Turn users' data into clean arrays, or say what is wrong with it.

scikit-learn's `check_array` does the converting. The checks here cover what it lets through
(dates, masks) and name the column, which it does not.
"""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from mlbook._typing import Floats, Ints

_DATES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


def check_integer(name: str, value: Any, minimum: int) -> int:
    """Refuse anything but a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}; got {value!r}.")
    return int(value)


def check_option(name: str, value: Any, options: list[Any]) -> None:
    """Refuse a value that is not one of the options."""
    if value not in options:
        raise ValueError(f"{name} must be one of {options}; got {value!r}.")


def check_features(estimator: BaseEstimator, X: Any, *, reset: bool) -> Floats:
    """`as_numbers`, and the columns are recorded (`reset`) or compared with the recorded ones."""
    # A frame's names are compared first: one that is reindexed to wrong columns is full of gaps.
    if hasattr(X, "columns"):
        check_columns(estimator, X, reset=reset)
        return as_numbers(X, "X")
    array = as_numbers(X, "X")
    check_columns(estimator, array, reset=reset)
    return array


def check_columns(estimator: BaseEstimator, X: Any, *, reset: bool) -> None:
    """Record the columns of a frame or 2-D array (`reset`), or compare them with the record."""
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


def as_numbers(data: Any, name: str, *, ensure_2d: bool = True) -> Floats:
    """A finite, row-major float64 array with at least one row. It may share memory with `data`."""
    with _naming_the_cause(data, name):
        array = check_array(
            data,
            dtype=np.float64,
            order="C",
            force_writeable=True,  # or Numba compiles everything again for read-only arrays
            ensure_all_finite=False,
            ensure_2d=ensure_2d,
            input_name=name,
        )
    if not (np.isfinite(array.min()) and np.isfinite(array.max())):
        _refuse_first(~np.isfinite(array), array, data, name)
    return array


def as_floats(data: Any, name: str, *, allow_infinity: bool = False) -> Floats:
    """Numbers of any shape, a single one included, for a formula that works on each."""
    with _naming_the_cause(data, name):
        array = np.asarray(data, dtype=np.float64)
    bad = np.isnan(array) if allow_infinity else ~np.isfinite(array)
    if bad.any():
        _refuse_first(bad, array, data, name)
    return array


def as_weights(sample_weight: Any, n_rows: int) -> Floats:
    """One non-negative weight for each row, not all zero. None means equal weights."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_floats(sample_weight, "sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must have no negative value, and not be all zero.")
    return weights


def has_gaps(labels: Any) -> bool:
    """Whether any label is NaN, None, NaT, pandas.NA or masked."""
    array = as_label_array(labels)
    if array.dtype == object:
        return np.ma.is_masked(labels) or any(map(is_gap, distinct_labels(array)))
    return np.ma.is_masked(labels) or bool(np.any(array != array))


def as_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's position among them."""
    _check_targets_given(y)
    labels = column_or_1d(as_label_array(y), warn=True)
    _check_same_length(labels, n_rows)
    if has_gaps(y):
        raise ValueError("y contains a gap (NaN or None). Drop the rows that have no label.")
    if labels.dtype == object:
        classes, codes = _encode_objects(labels)
    else:
        classes, codes = np.unique(labels, return_inverse=True)
    if classes.dtype.kind == "f" and np.any(as_floats(classes, "y") % 1):
        raise ValueError(
            "Unknown label type: y is continuous. Use a regressor, or convert the labels to str."
        )
    return classes, codes


def as_targets(y: Any, n_rows: int) -> Floats:
    """A copy of the regression targets, of shape (n_rows,) or (n_rows, n_targets)."""
    _check_targets_given(y)
    targets = as_numbers(y, "y", ensure_2d=False)
    _check_same_length(targets, n_rows)
    return targets.copy()


def distinct_labels(labels: NDArray[Any]) -> set[Any]:
    """The different values in an array."""
    try:
        return set(labels.ravel().tolist())
    except TypeError:
        raise ValueError("A label must be one value, not a list. Fit one model for each.") from None


def as_label_array(labels: Any) -> NDArray[Any]:
    """Labels as an array, with each one's type unchanged."""
    # NumPy would turn the list ["a", nan] into the text "a" and "nan", so lists go in as objects.
    return np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)


def _encode_objects(labels: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    values = distinct_labels(labels)
    try:
        classes = sorted(values)
    except TypeError:
        kinds = " and ".join(sorted({type(value).__name__ for value in values}))
        raise ValueError(
            f"y mixes labels that cannot be sorted ({kinds}). Convert them all to str."
        ) from None
    position = {label: i for i, label in enumerate(classes)}
    codes = np.fromiter(map(position.__getitem__, labels), np.intp, len(labels))
    objects, native = np.fromiter(classes, object, len(classes)), np.array(classes)
    # scikit-learn's metrics need numbers in a numeric array.
    is_numeric = native.dtype.kind in "biuf" and native.tolist() == classes
    return native if is_numeric else objects, codes


def _check_targets_given(y: Any) -> None:
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")


def _check_same_length(y: NDArray[Any], n_rows: int) -> None:
    if len(y) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} rows and {len(y)} targets."
        )


def is_gap(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return True


def _place(data: Any, position: Any) -> str:
    if len(position) != 2:
        return f" at row {position[0]}" if len(position) else ""
    column = list(data.columns)[position[1]] if hasattr(data, "columns") else int(position[1])
    return f" in column {column!r}, at row {position[0]}"


def _refuse_first(bad: Any, array: Floats, data: Any, name: str) -> None:
    position = np.argwhere(bad)[0]
    found = "a gap (NaN)" if np.isnan(array[tuple(position)]) else "infinity"
    raise ValueError(
        f"{name} contains {found}{_place(data, position)}. Drop such rows, or fill them in "
        "(sklearn.impute.SimpleImputer fills gaps)."
    )


@contextmanager
def _naming_the_cause(data: Any, name: str) -> Iterator[None]:
    """Wrap a conversion of `data` to floats."""
    _refuse_dates_and_masks(data, name)
    try:
        yield
    except (TypeError, ValueError) as error:
        _refuse_first_non_number(data, name, error)
        raise


def _refuse_dates_and_masks(data: Any, name: str) -> None:
    """Both would convert silently: a date to a count of some unit, a mask to what it hides."""
    if np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values (gaps). Drop such rows, or fill them in.")
    if hasattr(data, "columns"):
        dtypes = enumerate(getattr(data, "dtypes", ()))
        unsure = [j for j, dtype in dtypes if getattr(dtype, "kind", "f") not in "biuf"]
        parts = [(f"Column {data.columns[j]!r} of {name}", data.iloc[:, j]) for j in unsure]
    else:
        parts = [(name, data)]
    for part, values in parts:
        refuse_dates(np.asarray(values), part)


def refuse_dates(values: NDArray[Any], name: str) -> None:
    """Only the user can choose a unit for dates."""
    kinds = set(map(type, values.flat)) if values.dtype == object else {values.dtype.type}
    if any(issubclass(kind, _DATES) or kind.__name__ == "Period" for kind in kinds):
        raise ValueError(
            f"{name} holds dates or durations. Convert them to numbers in a unit that you "
            "choose, such as days: (dates - start) / numpy.timedelta64(1, 'D')."
        )


def _refuse_first_non_number(data: Any, name: str, error: Exception) -> None:
    """Name the cell that `check_array` could not convert, if one cell was the cause."""
    if "float" not in str(error):
        return
    for position, value in np.ndenumerate(np.asarray(data, dtype=object)):
        try:
            float(value)
        except (TypeError, ValueError) as cause:
            # scikit-learn's contract: TypeError for a container, ValueError for a bad value.
            kind = TypeError if isinstance(value, dict | set | list) else ValueError
            found = f"a gap ({value})" if is_gap(value) else repr(value)
            raise kind(
                f"{name} needs numbers, but has {found}{_place(data, position)} ({cause}). "
                "Encode text with sklearn.preprocessing.OneHotEncoder, fill gaps, "
                "or drop the column."
            ) from None
