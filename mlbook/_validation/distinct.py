"""The distinct values of a column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._typing import Ints

SHORT_COLUMN = 500


def factorize(values: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """``np.unique(values, return_inverse=True)``, by counting where that beats sorting."""
    if values.dtype.kind in "biuf" and len(values) > SHORT_COLUMN:
        low, high = values.min().item(), values.max().item()
        if high - low < len(values) and abs(low) < 2**52 and low % 1 == high % 1 == 0:
            whole = values.astype(np.intp)
            if values.dtype.kind != "f" or (whole == values).all():
                whole -= int(low)
                present = np.bincount(whole) > 0
                distinct = (np.flatnonzero(present) + int(low)).astype(values.dtype)
                return distinct, (present.cumsum() - 1).take(whole)
    if values.dtype.kind != "f":
        return np.unique(values, return_inverse=True)
    order = values.argsort()
    ordered = values.take(order)
    is_new = np.ones(len(values), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    is_new[1:] &= ordered[:-1] == ordered[:-1]  # NaN sorts last, and counts once
    codes = np.empty(len(values), np.intp)
    codes[order] = is_new.cumsum() - 1
    return ordered[is_new], codes
