"""Score rows, in whatever layout they have, with a fitted linear model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats
from mlbook._validation import read_columns
from mlbook.linear_model._dense_rows import MOST_SCORES, dense_rows
from mlbook.linear_model._matrices import as_queries, refuse_values

BLOCK_VALUES = 2**18


def linear_scores(model: Any, X: Any, link: Callable[[Floats], Any] = np.asarray) -> NDArray[Any]:
    """The `link` of X · w + b, which has a column for each row of `coef_`.

    A block of rows at a time is converted, multiplied and linked, while it is in the cache.
    """
    check_is_fitted(model)
    matrix = read_columns(model, X, as_queries, reset=False)
    w, N = np.atleast_2d(np.asarray(model.coef_, np.float64)).T, matrix.shape[0]
    products = matrix @ w if issparse(matrix) else None  # slicing would copy its rows

    def linked(rows: slice) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            scores = _times(matrix[rows], w) if products is None else products[rows].copy()
            scores += model.intercept_
            # A gap or an infinity in X shows in its row's scores, so X is read only once.
            if not np.isfinite(scores).all():
                refuse_values(X if hasattr(X, "columns") and products is None else matrix)
            return np.asarray(link(scores))

    row_values = w.shape[1] + (len(w) if products is None else 0)
    n_threads = count_threads(getattr(model, "n_jobs", None), N * (row_values + w.shape[1]) // 2)
    parts = blocks(N, 64 + BLOCK_VALUES // row_values, n_threads)
    if len(parts) < 2:
        return linked(slice(None))
    sample = linked(slice(1))
    out = np.empty((N, *sample.shape[1:]), sample.dtype)
    run_all(lambda rows: np.copyto(out[rows], linked(rows)), parts, n_threads)
    return out


def _times(values: NDArray[Any], w: Floats) -> Floats:
    """A few scores are stored by columns, since NumPy is slow on short rows."""
    if w.shape[1] > MOST_SCORES:
        return np.asarray(values @ w)
    return dense_rows(values, w.shape[1]).times(w).T
