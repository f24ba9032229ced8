"""Input for the models that learn a batch at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from mlbook._typing import Ints
from mlbook._validation.columns import check_reals, read_columns
from mlbook._validation.numbers import as_sparse
from mlbook._validation.targets import as_labels


def check_matrix(estimator: BaseEstimator, X: Any, *, reset: bool, in_order: bool = True) -> Any:
    """`check_reals`, but sparse input becomes CSR. A mere product need not have it `in_order`."""
    if (rows := as_sparse(X)) is None:
        return check_reals(estimator, X, reset=reset)

    def convert(_: Any) -> Any:
        return csr_array(check_array(rows, accept_sparse="csr", dtype=np.float64, input_name="X"))

    matrix = read_columns(estimator, X, convert, reset=reset)
    if in_order and not matrix.has_canonical_format:  # SciPy would put it in order in place
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def as_batch_labels(
    y: Any, n_rows: int, classes: Any, known: NDArray[Any] | None
) -> tuple[NDArray[Any], Ints]:
    """`as_labels`, among the `classes` that a user lists or those `known` from earlier batches."""
    found, labels = as_labels(y, n_rows)
    if classes is not None:
        classes = list(classes) if isinstance(classes, set) else classes
        listed = as_labels(classes, len(classes))[0]
        if known is not None and listed.tolist() != known.tolist():
            raise ValueError(f"classes is {listed}, but it was {known} in the first call.")
        known = listed
    if known is None:
        return found, labels
    position = {label: c for c, label in enumerate(known.tolist())}
    if strays := [label for label in found.tolist() if label not in position]:
        raise ValueError(f"y has labels that are not among the classes: {strays}.")
    return known, np.array([position[label] for label in found.tolist()]).take(labels)


def check_two_classes(classes: NDArray[Any]) -> None:
    """A boundary needs something on each side."""
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; at least 2 are needed.")
