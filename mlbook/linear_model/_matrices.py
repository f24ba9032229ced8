"""Read X for a linear model: in any layout, sparse or dense, and without a copy if possible."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from mlbook._validation import as_numbers, as_sparse, is_sparse_frame, naming_the_cause, unframed

MOST_DENSE_CELLS = 10**8


def as_matrix(X: Any) -> Any:
    """An array of floats in any layout, or a CSR matrix. It is not yet checked for NaN."""
    X = unframed(X) if (rows := as_sparse(X)) is None else rows
    if _is_plain(X) or (rows is not None and rows.dtype == np.float64 and min(rows.shape)):
        return X
    types = np.float64 if issparse(X) else [np.float64, np.float32]
    with naming_the_cause(X, "X"):
        return check_array(X, accept_sparse="csr", dtype=types, ensure_all_finite=False)


def as_queries(X: Any) -> Any:
    """`as_matrix`, but whole numbers are left for the caller to convert, a block at a time."""
    is_table = _is_table(X) or (issparse(X) and X.format == "csr" and X.ndim == 2 and X.shape[0])
    return X if is_table and X.dtype.kind in "biu" else as_matrix(X)


def refuse_values(X: Any) -> None:
    """Say why arithmetic on this matrix gave NaN or infinity."""
    if not issparse(X):
        as_numbers(X, "X")
    elif not np.isfinite((entries := X.tocoo()).data).all():
        e = np.argmin(np.isfinite(entries.data))
        raise ValueError(
            f"X contains a gap (NaN) or infinity in column {entries.col[e]}, at row "
            f"{entries.row[e]}. Drop such rows, or fill them in."
        )
    raise ValueError(
        "X has values so large that the arithmetic overflows. Is one standing in for a gap?"
    )


def read_matrix(X: Any) -> NDArray[Any]:
    """X as floats, not copied if that can be avoided. The caller must look for NaN and infinity."""
    if issparse(X) or is_sparse_frame(X):
        check_dense_size(X)
        X = X.toarray() if issparse(X) else X.sparse.to_dense()
    return array if _is_plain(array := unframed(X)) else as_numbers(X, "X")


def check_dense_size(X: Any, side: int | None = None) -> None:
    """Refuse a dense copy of X, or else a square matrix with this `side`, if it is huge."""
    if (side**2 if side else X.shape[0] * X.shape[-1]) > MOST_DENSE_CELLS:
        raise ValueError(
            f"X is sparse, of shape {X.shape}, and this model would make it dense. The limit is "
            f"{MOST_DENSE_CELLS:,} cells. Ridge and Lasso keep it sparse, unless alpha is tiny "
            "beside the squares of its values, or large columns nearly repeat each other. Rescale "
            "the columns, replace one of such a pair by their difference, or raise alpha."
        )


def _is_table(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0


def _is_plain(X: Any) -> bool:
    return _is_table(X) and X.dtype in (np.float64, np.float32)
