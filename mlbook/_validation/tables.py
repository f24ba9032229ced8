"""Tables of mixed columns: numbers, text, categories, Booleans and gaps."""

from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats
from mlbook._validation.columns import check_columns, column_labels
from mlbook._validation.distinct import SHORT_COLUMN, factorize, factorize_objects
from mlbook._validation.numbers import as_floats, is_gap, refuse_dates
from mlbook._validation.spelling import (
    FEW_NUMERALS,
    as_number,
    is_numeral,
    refuse_disguised_numbers,
    refuse_twins,
)

UNSEEN = -1
BOOLEANS = {False: 0, True: 1}


class Schema:
    """What a model has learned about its columns.

    With `max_categories`, every column is categorical, and one that holds more distinct numbers
    than that is refused with the `remedy`. `fractions_only` leaves whole numbers out of the count.
    """

    def __init__(
        self, max_categories: int | None = None, remedy: str = "", fractions_only: bool = False
    ) -> None:
        self.max_categories, self.remedy, self.fractions_only = (
            max_categories,
            remedy,
            fractions_only,
        )
        self.names: list[str] = []
        self.categories: list[dict[Any, int] | None] = []  # None for a numeric column
        # Text columns that were taken as numeric on little evidence. A word in one is a gap.
        self.guessed: set[int] = set()

    @property
    def n_categories(self) -> list[int | None]:
        return [None if known is None else len(known) for known in self.categories]

    def encode(self, estimator: BaseEstimator, X: Any, *, learn: bool) -> NDArray[Any]:
        """Floats, with NaN for a gap, a code for a category, and UNSEEN for one not learned.

        The result may share memory with X. Learning again adds categories after the old ones.
        """
        is_new = not self.names
        X = _as_table(X)
        check_columns(estimator, X, reset=is_new)
        N, d = X.shape
        if is_new:
            self.names = list(map(str, column_labels(X) or (f"x[{j}]" for j in range(d))))
            self.categories = [None if self.max_categories is None else {} for _ in range(d)]
        is_array = isinstance(X, np.ndarray)
        dtypes = [X.dtype] if is_array else list(X.dtypes)
        kinds = {dtype.kind for dtype in dtypes}
        is_short = all(isinstance(t, np.dtype) and np.can_cast(t, np.float32) for t in set(dtypes))
        if self._needs_no_codes(kinds, dtypes):
            exact = np.float32 if is_short else np.float64
            encoded = np.asarray(X, exact) if is_array else X.to_numpy(exact, na_value=np.nan)
        else:
            columns = list(X.T) if is_array else [column for _, column in X.items()]
            most = max(n or 0 for n in self.n_categories) + N
            is_short = (is_short or self.max_categories is not None) and most < 2**24
            encoded = np.empty((N, d), np.float32 if is_short else np.float64, order="F")

            def fill(j: int) -> None:
                encoded[:, j] = self._encode_column(columns[j], j, learn, is_new)

            n_threads = count_threads(None, N * d * (kinds <= set("biuf")))
            run_all(fill, range(d), n_threads, blas=False)
        if None in self.categories:  # codes are finite
            self._refuse_infinity(encoded)
        return encoded

    def _needs_no_codes(self, kinds: set[str], dtypes: list[Any]) -> bool:
        """Whether each column holds numbers, or Booleans that are their own codes."""
        if "b" not in kinds:
            return kinds <= set("iuf") and self.categories.count(None) == len(self.categories)
        return all(
            known == BOOLEANS if dtype == np.bool_ else dtype.kind in "iuf" and known is None
            for known, dtype in zip(self.categories, cycle(dtypes))
        )

    def _refuse_infinity(self, X: NDArray[Any]) -> None:
        def check(rows: slice) -> None:
            if np.isinf(X[rows]).any():
                i, j = np.argwhere(np.isinf(X))[0]
                raise ValueError(f"X contains infinity in column {self.names[j]!r}, at row {i}.")

        run_all(
            check, blocks(len(X), 1 + 2**20 // X.shape[1]), count_threads(None, X.size), blas=False
        )

    def _encode_column(self, column: Any, j: int, learn: bool, is_new: bool) -> Floats:
        name, known = f"Column {self.names[j]!r} of X", self.categories[j]
        if known is None and column.dtype.kind in "iuf":
            return np.asarray(column, np.float64)
        values, codes = _distinct(column, name)
        if is_new:
            known = self._classify(
                column, [value for value in values if not is_gap(value)], j, name
            )
        if known is None:
            numbers = [np.nan if is_gap(value) else as_number(value) for value in values]
            if None in numbers and j not in self.guessed:
                stray = values[numbers.index(None)]
                raise ValueError(f"{name} held numbers in fit, but has {stray!r}.")
            return np.array(numbers, np.float64).take(codes)
        if learn and self.max_categories is not None:
            self._check_limit([*known, *values], name)
        return _look_up(values, known, name, learn).take(codes)

    def _classify(self, column: Any, values: list[Any], j: int, name: str) -> dict[Any, int] | None:
        """Text that all spells numbers is numeric, unless its dtype says that it is categories."""
        may_be_numeric, is_declared = self.categories[j] is None, column.dtype.name == "category"
        if column.dtype.kind not in "iuf" and not is_declared:
            refuse_disguised_numbers(values, name, strict=may_be_numeric)
        if is_declared or not (may_be_numeric and all(map(is_numeral, values))):
            self.categories[j] = {}
        elif len(values) <= FEW_NUMERALS and all(isinstance(value, str) for value in values):
            self.guessed.add(j)
        return self.categories[j]

    def _check_limit(self, values: list[Any], name: str) -> None:
        counted = set()
        for value in values:
            number = None if is_gap(value) else as_number(value)
            if number is not None and not (self.fractions_only and number % 1 == 0):
                counted.add(number)
                if len(counted) > (self.max_categories or 0):
                    raise ValueError(
                        f"{name} has more than {self.max_categories} different numbers, too many "
                        f"to treat as categories. {self.remedy}"
                    )


def encode_categories(column: Any, name: str) -> Floats:
    """A code for each value of one column, and NaN for a gap."""
    values, codes = _distinct(column, name)
    return _look_up(values, {}, name, learn=True).take(codes)


def _as_table(X: Any) -> Any:
    """A DataFrame, or a 2-D array, with at least one row and column."""
    if hasattr(X, "iloc") and X.ndim == 2 and X.size:
        return X
    if np.ma.is_masked(X):
        X = X.astype(object).filled(np.nan)
    if issparse(X):
        raise TypeError(
            "This model does not take sparse data. It needs no one-hot encoding; "
            "otherwise use X.toarray(), or sparse_output=False in the encoder."
        )
    if not isinstance(X, np.ndarray):
        array = np.asarray(X)
        # NumPy turns a row of numbers and text into all text.
        X = np.asarray(X, dtype=object) if array.dtype.kind in "US" else array
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return X
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def _distinct(column: Any, name: str) -> tuple[list[Any], Any]:
    """A column's different values, gaps among them, and each row's position in that list."""
    values: Any
    if column.dtype == np.bool_ and 0 < np.count_nonzero(column) < len(column):
        return [False, True], np.asarray(column, np.intp)
    try:
        if (
            len(column) > SHORT_COLUMN
            and column.dtype.kind in "biuf"
            and isinstance(column.dtype, np.dtype)
        ):
            values, codes = factorize(np.ascontiguousarray(column))
            return values.tolist(), codes
        if len(column) > SHORT_COLUMN and hasattr(column, "factorize"):
            codes, values = column.factorize(use_na_sentinel=False)
            values = values.tolist()
        else:
            values, codes = factorize_objects(column.tolist())
    except TypeError:
        raise TypeError(
            f"{name} holds a container: each argument must be a string or a number."
        ) from None
    if column.dtype.kind not in "biuf":
        is_time = column.dtype.kind in "mM"
        refuse_dates(np.asarray(column) if is_time else np.fromiter(values, object), name)
    return values, codes


def _look_up(values: list[Any], known: dict[Any, int], name: str, learn: bool) -> Floats:
    new = [value for value in values if value not in known and not is_gap(value)]
    if new:
        as_floats([value for value in new if isinstance(value, float)], name)  # refuses infinity
        refuse_twins(known, new, name, learning=learn)
    if learn:
        try:
            new.sort()
        except TypeError:
            new.sort(key=lambda value: (type(value).__name__, str(value)))
        known.update({value: code for code, value in enumerate(new, len(known))})
    return np.array([np.nan if is_gap(v) else known.get(v, UNSEEN) for v in values], np.float64)
