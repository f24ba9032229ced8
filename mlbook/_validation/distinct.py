"""The distinct values of a column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._typing import Ints

SHORT_COLUMN, FEW_VALUES = 500, 1000
LARGEST = np.finfo(np.float64).max


def factorize(values: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """``np.unique(values, return_inverse=True)``, by counting where that beats sorting."""
    if counted := factorize_by_counting(values):
        return counted
    if values.dtype.kind != "f":
        return np.unique(values, return_inverse=True)
    codes = np.empty((1, len(values)), np.intp)
    ordered, is_new = rank_rows(values[None], codes)
    return ordered[is_new], codes[0]


def factorize_by_counting(values: NDArray[Any]) -> tuple[NDArray[Any], Ints] | None:
    """None, unless they are many whole numbers in a short range."""
    if values.dtype.kind not in "biuf" or len(values) <= SHORT_COLUMN or values[0].item() % 1:
        return None
    low, high = values.min().item(), values.max().item()
    if not (high - low < len(values) and abs(low) < 2**52):
        return None
    whole = values.astype(np.intp)
    if values.dtype.kind == "f" and not (whole == values).all():
        return None
    whole -= int(low)
    present = np.bincount(whole) > 0
    distinct = (np.flatnonzero(present) + int(low)).astype(values.dtype)
    return distinct, (present.cumsum() - 1).take(whole)


def rank_rows(values: NDArray[Any], ranks: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Fill in each float's place among the distinct ones of its row. `ranks` is contiguous.

    Return the sorted rows, and where a new value begins in them.
    """
    order, ordered = _sorted(values)
    is_new = np.ones(values.shape, np.bool_)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_new[:, 1:])
    if is_new.all() and not np.isnan(ordered[:, -1:]).any():
        ranks.ravel()[order] = np.arange(values.shape[1], dtype=ranks.dtype)
    else:
        is_new[:, 1:] &= ordered[:, :-1] == ordered[:, :-1]  # NaN sorts last, and counts once
        ranks.ravel()[order] = is_new.cumsum(axis=1, dtype=ranks.dtype) - 1
    return ordered, is_new


def factorize_objects(items: list[Any]) -> tuple[list[Any], Ints]:
    """The different items, in the order in which they appear, and each one's position there."""
    position = {item: i for i, item in enumerate(dict.fromkeys(items))}
    return list(position), np.fromiter(map(position.__getitem__, items), np.intp, len(items))


def _sorted(values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """The order of the floats in each row, as flat positions, and the floats in it.

    `sort` is several times quicker than `argsort`, so each value carries its position in place of
    its last digits. Values that differed only there are put right afterwards.
    """
    n, row_starts = values.shape[1], values.shape[1] * np.arange(len(values))[:, None]
    if values.size <= FEW_VALUES:
        order = values.argsort() + row_starts
        return order, values.take(order)
    mask = (1 << n.bit_length()) - 1
    keys = np.fmin(values, LARGEST, dtype=np.float64, order="C")
    order = np.maximum(keys, -LARGEST, out=keys).view(np.int64)
    order &= ~mask
    order |= np.arange(n)
    keys.sort()
    order &= mask
    order += row_starts
    ordered = values.take(order)
    for row in np.flatnonzero(~(ordered[:, :-1] <= ordered[:, 1:]).all(axis=1)):
        mended = ordered[row].argsort(kind="stable")  # quick when little is out of place
        order[row], ordered[row] = order[row].take(mended), ordered[row].take(mended)
    return order, ordered
