"""Score rows, in whatever layout they have, with a fitted linear classifier."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats
from mlbook._validation import read_columns
from mlbook.linear_model._matrices import as_matrix, refuse_values


def class_scores(model: Any, X: Any, link: Callable[[Floats], Floats] | None = None) -> Floats:
    """The rows' scores, or their `link`, worked out a block at a time while it is in cache."""
    check_is_fitted(model)
    matrix, w = read_columns(model, X, as_matrix, reset=False), model.coef_.T
    out = np.empty((matrix.shape[0], len(model.classes_) if link else w.shape[1]))
    products = matrix @ w if issparse(matrix) else None  # slicing would copy its rows

    def fill(rows: slice) -> None:
        with np.errstate(all="ignore"):
            scores = matrix[rows] @ w if products is None else products[rows]
            scores += model.intercept_
            # A gap or an infinity in X shows in its row's scores, so X is read only once.
            if not np.isfinite(scores).all():
                refuse_values(X if hasattr(X, "columns") else matrix)
            out[rows] = link(scores) if link else scores

    n_threads = count_threads(getattr(model, "n_jobs", None), matrix.size + 10 * out.size)
    run_all(fill, blocks(len(out), 64 + 2**18 // len(w), n_threads), n_threads)
    return out[:, 0] if out.shape[1] == 1 else out
