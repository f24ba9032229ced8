"""Class labels and regression targets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from mlbook._typing import Floats, Ints
from mlbook._validation.distinct import factorize, factorize_objects
from mlbook._validation.numbers import as_floats, as_numbers, check_spread, is_gap
from mlbook._validation.parameters import check_real


def has_gaps(labels: Any) -> bool:
    """Whether any label is NaN, None, NaT, pandas.NA or masked."""
    array = as_label_array(labels)
    if array.dtype == object:
        return np.ma.is_masked(labels) or any(map(is_gap, distinct_labels(array)))
    return np.ma.is_masked(labels) or bool(np.any(array != array))


def as_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's position among them."""
    _check_targets_given(y)
    labels = as_label_array(y)
    if labels.ndim != 1 or labels.dtype.kind == "c":
        labels = column_or_1d(labels, warn=True)
    _check_same_length(labels, n_rows)
    if np.ma.is_masked(y) or has_gaps(labels):
        raise ValueError("y contains a gap (NaN or None). Drop the rows that have no label.")
    if labels.dtype == object:
        classes, codes = _encode_objects(labels)
    else:
        classes, codes = factorize(labels)
    if classes.dtype.kind == "f" and np.any(as_floats(classes, "y") % 1):
        raise ValueError(
            "Unknown label type: y is continuous. Use a regressor, or convert the labels to str."
        )
    return classes, codes


def as_targets(y: Any, n_rows: int, *, copy: bool = True) -> Floats:
    """The regression targets, of shape (n_rows,) or (n_rows, n_targets)."""
    _check_targets_given(y)
    targets = as_numbers(y, "y", ensure_2d=False)
    _check_same_length(targets, n_rows)
    return targets.copy() if copy else targets


def as_one_target(y: Any, n_rows: int) -> Floats:
    """`as_targets` for a model of one target, whose squares it will sum."""
    targets: Floats = column_or_1d(as_targets(y, n_rows), warn=True)
    check_spread(np.ptp(targets / 2), "y")
    return targets


def weigh_classes(class_weight: Any, classes: NDArray[Any], labels: Ints) -> Floats:
    """Each class's weight, from "balanced" or a mapping in which a class left out has weight 1."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return len(labels) / (len(classes) * np.bincount(labels))
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be a dict or 'balanced'; got {class_weight!r}.")
    names = classes.tolist()
    # A class may be absent from a fold, but a stray key beside an unweighted class is a typo.
    if set(class_weight) - set(names) and set(names) - set(class_weight):
        raise ValueError(f"class_weight names {list(class_weight)}, but the classes are {names}.")
    return np.array([check_real("class_weight", class_weight.get(c, 1), 0) for c in names])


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
    values, codes = factorize_objects(labels.tolist())
    try:
        order = sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        kinds = " and ".join(sorted({type(value).__name__ for value in values}))
        raise ValueError(
            f"y mixes labels that cannot be sorted ({kinds}). Convert them all to str."
        ) from None
    classes, codes = [values[i] for i in order], np.argsort(order).take(codes)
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
