"""Make a sparse matrix safe to loop over, without SciPy's sorting of every row."""

from typing import Any

import numpy as np

from mlbook._compile import kernel
from mlbook._typing import Ints


def without_repeats(X: Any) -> Any:
    """A CSR matrix itself; or, if it stores some cell twice, a copy in which those are added."""
    if find_repeat(as_unsigned(X.indptr), as_unsigned(X.indices), np.full(X.shape[1], -1)):
        X = X.copy()
        X.sum_duplicates()
    return X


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
