"""Arrays of numbers.

scikit-learn's `check_array` does the converting. The checks here cover what it lets through
(dates, masks) and name the column, which it does not.
"""

import datetime
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.utils.validation import check_array

from mlbook._typing import Floats

_DATES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


def as_numbers(data: Any, name: str, *, ensure_2d: bool = True) -> Floats:
    """A finite, row-major float64 array with at least one row. It may share memory with `data`."""
    values = unframed(data)
    if values is not data:
        values = np.require(values, np.float64, ["C", "W"])
    if is_clean(values, np.float64, ensure_2d):
        return values  # check_array alone would double the time of a one-row prediction
    with naming_the_cause(data, name):
        array = check_array(
            values,
            dtype=np.float64,
            order="C",
            force_writeable=True,  # or Numba compiles everything again for read-only arrays
            ensure_all_finite=False,
            ensure_2d=ensure_2d,
            input_name=name,
        )
    if not is_finite(array):
        _refuse_first(~np.isfinite(array), array, data, name)
    return array


def unframed(data: Any) -> Any:
    """A frame or list of plain numbers as an array of floats. `check_array` is slow to read one."""
    if type(data) is list and (array := np.asarray(data)).dtype.kind in "biuf":
        return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    if hasattr(data, "iloc") and data.ndim == 2:
        dtypes = set(data.dtypes)
        if any(getattr(dtype, "fill_value", 0) != 0 for dtype in dtypes) and is_sparse_frame(data):
            return unframed(data.sparse.to_dense())  # what it leaves out is not 0
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return data.to_numpy(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)
    return data


def as_sparse(data: Any) -> Any:
    """A sparse matrix, or a frame that leaves out its zeros, by rows; and otherwise None.

    Real numbers become float64. SciPy's `astype` would first sort every row.
    """
    if is_sparse_frame(data) and all(dtype.fill_value == 0 for dtype in data.dtypes):
        data = data.sparse.to_coo()
    if not issparse(data) or data.ndim != 2:
        return None
    rows = data.tocsr()
    if rows.dtype == np.float64 or rows.dtype.kind not in "biuf":
        return rows
    # The indices are copied too, because sorting them later would reorder the user's.
    return csr_array((rows.data.astype(float), rows.indices.copy(), rows.indptr.copy()), rows.shape)


def is_sparse_frame(data: Any) -> bool:
    """Whether each column of a frame leaves out some value, which need not be 0."""
    is_frame = hasattr(data, "iloc") and data.ndim == 2 and data.size > 0
    return is_frame and all(hasattr(dtype, "fill_value") for dtype in data.dtypes)


def is_clean(data: Any, dtype: type[np.floating], ensure_2d: bool = True) -> bool:
    """Whether it is plainly a finite, row-major table of this type; or else one column."""
    return is_row_major(data, dtype, ensure_2d) and _has_finite_sum(data)


def is_row_major(data: Any, dtype: type[np.floating], ensure_2d: bool = True) -> bool:
    """The same, without a look at the values."""
    is_plain = type(data) is np.ndarray and data.dtype == dtype and data.flags.carray
    return bool(is_plain and 1 + ensure_2d <= data.ndim <= 2 and data.size)


def is_finite(array: NDArray[Any]) -> bool:
    """Whether it has no gap and no infinity."""
    return _has_finite_sum(array) or bool(np.isfinite(array).all())


def _has_finite_sum(array: NDArray[Any]) -> bool:
    """One pass, with no copy. A gap or an infinity spoils the sum, but so does an overflow."""
    return math.isfinite(np.einsum("i->", array.ravel("K")))


def as_floats(data: Any, name: str, *, allow_infinity: bool = False) -> Floats:
    """Numbers of any shape, a single one included, for a formula that works on each."""
    with naming_the_cause(data, name):
        array = np.asarray(data, dtype=np.float64)
    bad = np.isnan(array) if allow_infinity else ~np.isfinite(array)
    if bad.any():
        _refuse_first(bad, array, data, name)
    return array


def as_weights(sample_weight: Any, n_rows: int) -> Floats:
    """One non-negative weight for each row, not all zero. None means equal weights."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_floats(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must have no negative value, and not be all zero.")
    if not 1e-30 < weights.max() < 1e30:  # they get squared
        raise ValueError(f"sample_weight reaches {weights.max():.0e}. Rescale it to nearer 1.")
    return weights


def check_spread(spread: float, name: str) -> None:
    """Refuse a scale at which sums of squares would overflow or vanish."""
    if spread != 0 and not 1e-100 < spread < 1e100:
        raise ValueError(f"{name} varies on a scale of {spread:.0e}. Rescale it to nearer 1.")


def is_gap(value: Any) -> bool:
    """Whether one value is None, NaN, NaT or pandas.NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return True


def _place(data: Any, position: Any) -> str:
    if len(position) != 2:
        return f" at row {position[0]}" if len(position) else ""
    column = list(data.columns)[position[1]] if hasattr(data, "columns") else int(position[1])
    return f" in column {column!r}, at row {position[0]}"


def _refuse_first(bad: Any, array: Floats, data: Any, name: str) -> None:
    position = np.argwhere(bad)[0]
    found = "a gap (NaN)" if np.isnan(array[tuple(position)]) else "infinity"
    raise ValueError(
        f"{name} contains {found}{_place(data, position)}. Drop such rows, or fill them in "
        "(sklearn.impute.SimpleImputer fills gaps)."
    )


@contextmanager
def naming_the_cause(data: Any, name: str) -> Iterator[None]:
    """Wrap a conversion of `data` to floats."""
    _refuse_dates_and_masks(data, name)
    try:
        yield
    except (TypeError, ValueError) as error:
        _refuse_first_non_number(data, name, error)
        raise


def _refuse_dates_and_masks(data: Any, name: str) -> None:
    """Both would convert silently: a date to a count of some unit, a mask to what it hides."""
    if np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values (gaps). Drop such rows, or fill them in.")
    if hasattr(data, "columns"):
        dtypes = enumerate(getattr(data, "dtypes", ()))
        unsure = [j for j, dtype in dtypes if getattr(dtype, "kind", "f") not in "biuf"]
        parts = [(f"Column {data.columns[j]!r} of {name}", data.iloc[:, j]) for j in unsure]
    else:
        parts = [] if issparse(data) else [(name, data)]
    for part, values in parts:
        refuse_dates(np.asarray(values), part)


def refuse_dates(values: NDArray[Any], name: str) -> None:
    """Only the user can choose a unit for dates."""
    kinds = set(map(type, values.flat)) if values.dtype == object else {values.dtype.type}
    if any(issubclass(kind, _DATES) or kind.__name__ == "Period" for kind in kinds):
        raise ValueError(
            f"{name} holds dates or durations. Convert them to numbers in a unit that you "
            "choose, such as days: (dates - start) / numpy.timedelta64(1, 'D')."
        )


def _refuse_first_non_number(data: Any, name: str, error: Exception) -> None:
    """Name the cell that `check_array` could not convert, if one cell was the cause."""
    if "float" not in str(error):
        return
    for position, value in np.ndenumerate(np.asarray(data, dtype=object)):
        try:
            float(value)
        except (TypeError, ValueError) as cause:
            # scikit-learn's contract: TypeError for a container, ValueError for a bad value.
            kind = TypeError if isinstance(value, dict | set | list) else ValueError
            found = f"a gap ({value})" if is_gap(value) else repr(value)
            raise kind(
                f"{name} needs numbers, but has {found}{_place(data, position)} ({cause}). "
                "Encode text with sklearn.preprocessing.OneHotEncoder, fill gaps, "
                "or drop the column."
            ) from None
