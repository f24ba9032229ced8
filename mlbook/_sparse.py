"""Make a sparse matrix safe to loop over, without SciPy's sorting of every row."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from mlbook._compile import kernel
from mlbook._typing import Ints


def without_repeats(X: Any) -> Any:
    """A CSR matrix itself; or, if it stores some cell twice, a copy in which those are added."""
    if find_repeat(as_unsigned(X.indptr), as_unsigned(X.indices), np.full(X.shape[1], -1)):
        X = X.copy()
        X.sum_duplicates()
    return X


def filled_columns(X: Any) -> tuple[Ints, Any]:
    """The columns of a sparse X that are not all zeros, but at least one; and X with only those."""
    if not issparse(X):
        return np.arange(X.shape[1]), X
    if not X.data.all():
        X = X.copy()
        X.eliminate_zeros()
    is_filled = np.zeros(X.shape[1], bool)
    is_filled[X.indices if X.nnz else 0] = True
    columns, place = np.flatnonzero(is_filled), np.empty(X.shape[1], X.indices.dtype)
    place[columns] = np.arange(len(columns))
    narrow = csr_array((X.data, place.take(X.indices), X.indptr), (X.shape[0], len(columns)))
    return columns, without_repeats(narrow)


def as_unsigned(indices: Any) -> Any:
    """Compiled code tests each signed index for a count from the end."""
    return indices.view(f"u{indices.itemsize}")


@kernel
def find_repeat(offsets: Ints, columns: Ints, last_row: Ints) -> bool:
    for i in range(len(offsets) - 1):
        for e in range(offsets[i], offsets[i + 1]):
            if last_row[columns[e]] == i:
                return True
            last_row[columns[e]] = i
    return False
