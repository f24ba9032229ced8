"""The distinct values of a column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._typing import Ints

SHORT_COLUMN = 500
LARGEST = np.finfo(np.float64).max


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
    order, ordered = _sorted(values)
    is_new = np.ones(len(values), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    is_new[1:] &= ordered[:-1] == ordered[:-1]  # NaN sorts last, and counts once
    codes = np.empty(len(values), np.intp)
    if is_new.all():
        codes[order] = np.arange(len(values))
        return ordered, codes
    codes[order] = is_new.cumsum() - 1
    return ordered[is_new], codes


def factorize_objects(items: list[Any]) -> tuple[list[Any], Ints]:
    """The different items, in the order in which they appear, and each one's position there."""
    position = {item: i for i, item in enumerate(dict.fromkeys(items))}
    return list(position), np.fromiter(map(position.__getitem__, items), np.intp, len(items))


def _sorted(values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """The order of some floats, and the floats in it.

    `sort` is several times quicker than `argsort`, so each value carries its position in place of
    its last digits. Values that differed only there are put right afterwards.
    """
    if len(values) <= SHORT_COLUMN:
        order = values.argsort()
        return order, values.take(order)
    mask = (1 << len(values).bit_length()) - 1
    keys = np.fmin(values, LARGEST, dtype=np.float64)
    order = np.maximum(keys, -LARGEST, out=keys).view(np.int64)
    order &= ~mask
    order |= np.arange(len(values))
    keys.sort()
    order &= mask
    ordered = values.take(order)
    if not (ordered[:-1] <= ordered[1:]).all():
        mended = ordered.argsort(kind="stable")  # quick when little is out of place
        return order.take(mended), ordered.take(mended)
    return order, ordered
