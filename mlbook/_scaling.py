"""Train on columns of a size near 1, and give the result in the user's own units.

Steps of a fixed size only work on such columns. A first layer that is linear can absorb any shift
and factor afterwards, so nothing has to be scaled at prediction.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from mlbook._compile import kernel
from mlbook._threads import blocks
from mlbook._typing import Floats
from mlbook._validation import check_option, check_spread

LARGEST_ORDINARY = 4  # root mean square; standardised columns have 1
FEWEST_ROWS_OF_A_STREAM = 30
CACHED_VALUES = 2**16


class Scaling(NamedTuple):
    """The map x → (x − shift) / scale. With None for both it changes nothing."""

    shift: Floats | None = None
    scale: Floats | None = None

    def apply(self, X: Any) -> Any:
        """The scaled rows. X is not changed, and stays sparse if it is."""
        if self.shift is None or self.scale is None:
            return X
        if not issparse(X):
            X = X - self.shift
            X /= self.scale
            return X
        X = shift_sparse(X, self.shift)
        X.data /= self.scale.take(X.indices)
        return X

    def to_raw_inputs(self, W: Floats, b: Floats) -> tuple[Floats, Floats]:
        """The weights and biases that give on raw rows what `W @ x + b` gives on scaled ones."""
        if self.shift is None or self.scale is None:
            return W, b
        W = W / self.scale
        return W, b - np.einsum("cj,j", W, self.shift)

    def to_scaled_inputs(self, W: Floats, b: Floats) -> tuple[Floats, Floats]:
        """The inverse."""
        if self.shift is None or self.scale is None:
            return W, b
        return W * self.scale, b + np.einsum("cj,j", W, self.shift)

    def to_raw_outputs(self, W: Floats, b: Floats) -> tuple[Floats, Floats]:
        """The weights and biases that give raw targets, where `W @ x + b` gives scaled ones."""
        if self.shift is None or self.scale is None:
            return W, b
        return W * self.scale[:, None], b * self.scale + self.shift

    def to_scaled_outputs(self, W: Floats, b: Floats) -> tuple[Floats, Floats]:
        """The inverse."""
        if self.shift is None or self.scale is None:
            return W, b
        return W / self.scale[:, None], (b - self.shift) / self.scale


def shift_sparse(X: Any, shift: Floats) -> Any:
    """X − shift, as a new sparse matrix. Only the columns with a shift are filled."""
    N, filled = X.shape[0], np.flatnonzero(shift != 0)
    kind = np.int32 if max(X.shape[1], N * len(filled)) < 2**31 else np.int64
    places = np.tile(filled.astype(kind), N), np.arange(N + 1, dtype=kind) * len(filled)
    return X - csr_array((np.tile(shift[filled], N), *places), X.shape)


def choose_scaling(
    standardize: Any,
    X: Any,
    weights: Floats,
    *,
    narrow: float = 0.25,
    centre: bool = True,
    streaming: bool = False,
    name: str = "X",
    columns: list[Any] | None = None,
) -> Scaling:
    """Standardise all the columns or none. "auto" leaves them if they are already near 1."""
    check_option("standardize", standardize, ["auto", True, False])
    if not standardize or (
        standardize == "auto" and streaming and X.shape[0] < FEWEST_ROWS_OF_A_STREAM
    ):
        return Scaling()
    low, high = _ends(X)
    for j in np.argmax(high - low), np.argmin(np.where(high > low, high - low, np.inf)):
        check_spread(high[j] - low[j], _column(name, columns, j))
    weights = weights / weights.sum()
    if standardize == "auto" and _is_ordinary(X, weights, low, high, narrow):
        return Scaling()
    scaling = _measure(X, weights, low, high, centre)
    if centre:
        _warn_of_outliers(X, scaling, name, columns)
    return scaling


def warn_if_unscaled(X: Any, scaling: Scaling, name: str, columns: list[Any] | None) -> bool:
    """For scaled rows that the scaling was not measured on: are they far from a size of 1?"""
    values = X.data if issparse(X) else X
    largest = max(values.max(initial=0), -values.min(initial=0))
    if 0 < largest < 1e-4 and scaling.scale is None:
        problem = f"{name} has no value above {largest:.0e} in size"
    elif largest > 30 and (sizes := _sizes(X, np.full(X.shape[0], 1 / X.shape[0]))).max() > 30:
        beyond = "" if scaling.scale is None else " times the spread of the first batch"
        problem = f"{_column(name, columns, sizes.argmax())} has values far above 1{beyond}"
    else:
        return False
    warnings.warn(
        f"{problem}, so training may fail. Scale the data (sklearn.preprocessing.StandardScaler), "
        f"or let standardize='auto' see at least {FEWEST_ROWS_OF_A_STREAM} typical rows first.",
        stacklevel=2,
    )
    return True


def _ends(X: Any) -> tuple[Floats, Floats]:
    """Each column's least and greatest value."""
    low, high = np.full(X.shape[1], np.inf), np.full(X.shape[1], -np.inf)
    if not issparse(X):
        widen_ends(X, low, high)
        return low, high
    has_zero = np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]
    low[has_zero] = high[has_zero] = 0
    np.minimum.at(low, X.indices, X.data)
    np.maximum.at(high, X.indices, X.data)
    return low, high


@kernel
def widen_ends(X: Floats, low: Floats, high: Floats) -> None:
    """NumPy reduces short rows slowly."""
    for i in range(len(X)):
        for j in range(len(low)):
            low[j], high[j] = min(low[j], X[i, j]), max(high[j], X[i, j])


def _is_ordinary(X: Any, weights: Floats, low: Floats, high: Floats, narrow: float) -> bool:
    width = high - low
    if np.maximum(high, -low).max() > LARGEST_ORDINARY < _sizes(X, weights).max():
        return False
    varies = width > 0
    is_far_from_zero = np.maximum(low, -high) > width
    if width.max() < narrow or np.any(varies & (is_far_from_zero | (width < narrow / 250))):
        return False
    # A rare word or a faint pixel is narrow by nature, not by its unit.
    suspects = np.flatnonzero(varies & (width < narrow))
    return not suspects.size or _means(lambda B: B[:, suspects] != 0, X, weights).max() < 0.5


def _measure(X: Any, weights: Floats, low: Floats, high: Floats, centre: bool) -> Scaling:
    """Mean and deviation; but a column of mostly zeros keeps them, and the rest get size 1."""
    share = _means(lambda B: B != 0, X, weights)
    is_centred = (share > 0.5 + 1e-9) & centre
    shift, scale = np.zeros(len(low)), np.ones(len(low))
    if not is_centred.all():
        scale = _sizes(X, weights) / np.sqrt(np.where(share > 0, share, 1))
    if is_centred.any():
        full: Any = slice(None) if is_centred.all() else np.flatnonzero(is_centred)
        start = low[full]  # measured from here, a large offset costs no digits
        mean = start + _means(lambda B: _dense(B[:, full]) - start, X, weights)
        variance = _means(lambda B: (_dense(B[:, full]) - mean) ** 2, X, weights)
        shift[full], scale[full] = mean, np.sqrt(variance)
    return Scaling(shift, np.where(scale > 0, scale, np.maximum(1, abs(high))))


def _warn_of_outliers(X: Any, scaling: Scaling, name: str, columns: list[Any] | None) -> None:
    full = np.flatnonzero(np.asarray(scaling.shift))
    sample = np.sort(_dense(X[:: 1 + X.shape[0] // 256][:, full]), axis=0)
    middle = sample[-1 - len(sample) // 4] - sample[len(sample) // 4]
    squashed = (middle > 0) & (middle < np.asarray(scaling.scale)[full] / 1000)
    if squashed.any():
        warnings.warn(
            f"{_column(name, columns, full[squashed][0])} has a few values so far out that, after "
            "scaling, the others look alike. If they stand for gaps, fill those in; otherwise "
            "take logarithms, or use sklearn.preprocessing.QuantileTransformer.",
            stacklevel=2,
        )


def _sizes(X: Any, weights: Floats) -> Floats:
    """Each column's root mean square."""
    with np.errstate(over="ignore"):
        return np.sqrt(_means(lambda B: B.astype(float, copy=False) ** 2, X, weights))


def _means(function: Callable[[Any], Any], X: Any, weights: Floats) -> Floats:
    """The column means of function(X), without a temporary array of X's size."""
    N, d = X.shape
    rows_at_once = 16 + int(max(CACHED_VALUES, 16 * d) * N / max(X.size, 1))
    return np.asarray(sum(weights[rows] @ function(X[rows]) for rows in blocks(N, rows_at_once)))


def _dense(X: Any) -> NDArray[Any]:
    return np.asarray(X.toarray() if issparse(X) else X)


def _column(name: str, columns: list[Any] | None, j: Any) -> str:
    return f"Column {int(j) if columns is None else columns[j]!r} of {name}"
