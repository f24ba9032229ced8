"""Read baskets, and number their frequent items."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import count, islice
from numbers import Integral, Real
from operator import itemgetter
from struct import Struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csc_array, csr_array, issparse

from mlbook._validation import check_real
from mlbook._validation.numbers import is_gap

Codes = NDArray[np.int32]

PLAIN_BASKETS: frozenset[type] = frozenset({list, tuple, set})
BLOCK_BASKETS = 256
BLOCK_CELLS = 2**24


class Lists(NamedTuple):
    """Sorted lists of numbers, end to end. List i is `values[starts[i] : starts[i + 1]]`."""

    starts: NDArray[np.int64]
    values: Codes


class Baskets(NamedTuple):
    """Baskets cut down to their frequent items, which are numbered from the rarest."""

    items: list[Hashable]
    contents: Lists  # the items of each basket
    holders: Lists  # the baskets of each item
    n_transactions: int
    min_count: int


def read_baskets(
    transactions: Any, min_support: float, order: Sequence[Hashable] | None = None
) -> Baskets:
    """The first pass of both miners. `order` numbers the items in another way."""
    min_support = as_share("min_support", min_support)
    is_table = hasattr(transactions, "columns") or issparse(transactions)
    items, matrix = _read_table(transactions) if is_table else _read_lists(transactions)
    n_transactions = matrix.shape[0]
    if n_transactions == 0:
        raise ValueError("There are no baskets. (A generator can be read only once.)")
    matrix.sum_duplicates()
    counts, min_count = np.diff(matrix.indptr), least_count(min_support, n_transactions)
    kept = [j for j in np.flatnonzero(counts >= min_count).tolist() if not _is_blank(items[j])]
    if order is None:
        kept.sort(key=lambda j: (-counts[j], _sort_key(items[j])))
        kept.reverse()
    else:
        kept.sort(key=lambda j: order.index(items[j]))
    matrix = matrix[:, kept]
    contents, holders = (
        Lists(m.indptr.astype(np.int64), m.indices.astype(np.int32, copy=False))
        for m in (matrix.tocsr(), matrix)
    )
    return Baskets([_plain(items[j]) for j in kept], contents, holders, n_transactions, min_count)


def as_share(name: str, value: Any) -> float:
    """A threshold from 0 to 1. A support must be above 0, and must not look like a count."""
    if name == "min_support" and isinstance(value, Real):
        is_count = isinstance(value, Integral) and int(value) == 1
        if is_count or not 0 < float(value) <= 1:
            raise ValueError(
                f"min_support is a fraction of the baskets, above 0 and at most 1.0, not a count "
                f"or a percentage; got {value!r}. For a count, divide by the number of baskets."
            )
    # float32(0.07) is more than 0.07, but prints as what was meant.
    return check_real(name, float(str(value)) if isinstance(value, np.floating) else value, 0, 1)


def least_count(min_support: float, n_transactions: int) -> int:
    """Found by dividing, since 7 / 100 is 0.07 in floating point but 0.07 * 100 exceeds 7."""
    near = math.floor(min_support * n_transactions)
    return next(n for n in count(max(near - 1, 1)) if n / n_transactions >= min_support)


def _read_lists(transactions: Any) -> tuple[list[Hashable], csc_array]:
    if isinstance(transactions, str | bytes | Mapping) or not isinstance(transactions, Iterable):
        raise TypeError(
            "transactions must be an iterable of baskets or a one-hot DataFrame; got a "
            f"{type(transactions).__name__}. For a dict of baskets, pass its values()."
        )
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    baskets, blocks, sizes = _sized_baskets(transactions), [np.empty(0, np.int32)], [0]
    while block := list(islice(baskets, BLOCK_BASKETS)):
        sizes += map(len, block)
        blocks.append(_look_up(reduce(list.__iadd__, block, []), numbers))
    codes = np.concatenate(blocks)
    starts = np.cumsum(sizes, dtype=np.int32 if len(codes) < 2**31 else np.int64)
    _refuse_unnamed_one_hot(numbers.keys(), starts, isinstance(transactions, np.ndarray))
    matrix = csr_array((np.ones(len(codes), bool), codes, starts), (len(sizes) - 1, len(numbers)))
    return list(numbers), matrix.tocsc()


def _sized_baskets(transactions: Iterable[Any]) -> Iterator[Collection[Hashable]]:
    """Baskets that can be kept: a generator might refill one list, or make each lazily."""
    if type(transactions) is list and set(map(type, transactions)) <= PLAIN_BASKETS:
        return iter(transactions)
    accepted = set(PLAIN_BASKETS)

    def listed(position: int, basket: Any) -> list[Hashable]:
        if type(basket) not in accepted:
            _check_basket(basket, position)
            accepted.add(type(basket))
        # tolist is quicker than reading an array item by item, but turns dates into integers.
        is_plain_array = type(basket) is np.ndarray and basket.dtype.kind not in "mM"
        return list(basket.tolist() if is_plain_array else basket)

    return map(listed, count(), transactions)


def _look_up(items: list[Hashable], numbers: dict[Hashable, int]) -> Codes:
    """Two loops in C. `itemgetter` makes no tuple for a lone item."""
    try:
        codes = itemgetter(*items)(numbers) if len(items) > 1 else [numbers[i] for i in items]
    except TypeError as error:
        raise TypeError(f"An item must be hashable, as text and tuples are: {error}") from None
    return np.frombuffer(Struct(f"{len(codes)}i").pack(*codes), np.int32)


def _check_basket(basket: Any, position: int) -> None:
    if isinstance(basket, str | bytes):
        found, remedy = "a string, whose letters would be its items", "Split it, as by split(',')."
    elif isinstance(basket, Mapping):
        found, remedy = "a mapping", "List the items that were bought."
    elif not isinstance(basket, Iterable):
        found = "a gap" if is_gap(basket) else "a single value"
        remedy = "Write an empty basket as [], and a lone item in a list."
    else:
        return
    raise TypeError(
        f"Basket {position}, {basket!r:.60}, is {found}. A basket is a list of items. {remedy}"
    )


def _refuse_unnamed_one_hot(items: Collection[Hashable], starts: Any, is_array: bool) -> None:
    """Read as baskets, its rows would all hold the items 0 and 1."""
    if 0 < len(items) <= 2 and set(items) <= {0, 1} and len(set(np.diff(starts))) == 1:
        is_boolean = isinstance(next(iter(items)), bool | np.bool_)
        if is_array or is_boolean or (starts[1] > 2 and len(starts) > 3):
            raise ValueError(
                "transactions looks like a one-hot table without column names. "
                "Pass pandas.DataFrame(table, columns=items)."
            )


def _read_table(table: Any) -> tuple[list[Hashable], csc_array]:
    n_rows, n_columns = table.shape
    if issparse(table):
        cells = coo_array(table, copy=True)
        cells.sum_duplicates()
        cells.eliminate_zeros()
        _check_ones(cells.data, cells.row, cells.col, range(n_columns))
        return list(range(n_columns)), csc_array(cells, dtype=bool)
    labels, rows, sizes = list(table.columns), [np.empty(0, np.int32)], [np.zeros(1, np.intp)]
    # A block at a time, since a sparse frame is made dense, and mixed columns become objects.
    width = max(1, BLOCK_CELLS // max(n_rows, 1))
    for start in range(0, n_columns if n_rows else 0, width):
        block = (table if width >= n_columns else table.iloc[:, start : start + width]).to_numpy()
        found = _read_block(block, labels[start : start + width])
        rows.append(found.indices.astype(np.int32, copy=False))
        sizes.append(np.diff(found.indptr))
    if not n_rows:
        return [], csc_array((0, 0), dtype=bool)
    indices, starts = np.concatenate(rows), np.concatenate(sizes).cumsum()
    starts = starts.astype(np.int32 if len(indices) < 2**31 else np.int64)
    matrix = csc_array((np.ones(len(indices), bool), indices, starts), table.shape)
    numbers = {label: j for j, label in enumerate(dict.fromkeys(labels))}
    if len(numbers) < n_columns:  # columns of one name are one item
        merge = np.ones(n_columns, bool), (range(n_columns), [numbers[label] for label in labels])
        matrix = csc_array(matrix @ csc_array(merge))
    return list(numbers), matrix


def _read_block(block: NDArray[Any], labels: list[Hashable]) -> csc_array:
    """The cells that are 1, read in the order in which they lie in memory."""
    by_column = block.strides[0] < block.strides[1]
    lines = block.T if by_column else block
    if block.dtype.kind not in "biuf":
        lines = np.frompyfunc(lambda value: math.nan if is_gap(value) else value, 1, 1)(lines)
    places = np.flatnonzero(lines if block.dtype == bool else lines != 0)
    starts = places.searchsorted(np.arange(len(lines) + 1) * lines.shape[1])
    line = np.repeat(np.arange(len(lines)), np.diff(starts))
    places -= line * lines.shape[1]
    if block.dtype != bool:
        _check_ones(lines[line, places], *((places, line) if by_column else (line, places)), labels)
    cells = np.ones(len(places), bool), places, starts
    return csc_array(cells, block.shape) if by_column else csr_array(cells, block.shape).tocsc()


def _check_ones(values: Any, rows: Any, columns: Any, labels: Sequence[Hashable]) -> None:
    wrong = np.flatnonzero(values != 1)
    if len(wrong) == 0:
        return
    value, row, column = _plain(values[wrong[0]]), rows[wrong[0]], labels[columns[wrong[0]]]
    if is_gap(value):
        found, remedy = "a gap", "If a gap means that the item is absent, pass table.fillna(0)."
    else:
        found = repr(value)
        remedy = (
            "Drop a column of identifiers. For quantities, pass table > 0. For one item in each "
            "row, pass table.groupby(basket_column)[item_column].agg(list). For one basket in "
            "each row, pass table.to_numpy(). For categories, use pandas.get_dummies."
        )
    raise ValueError(
        f"A one-hot table holds only 0 and 1, or False and True, but column {column!r} has "
        f"{found} at row {row}. {remedy}"
    )


def _is_blank(item: Any) -> bool:
    """The padding of a ragged file is not an item."""
    return item == "" if isinstance(item, str) else is_gap(item)


def _plain(item: Any) -> Any:
    return item.item() if isinstance(item, np.str_ | np.bool_ | np.number) else item


def _sort_key(item: Any) -> tuple[str, Any]:
    """An order for items of any types, which does not depend on their hashes."""
    if isinstance(item, Real):
        return "number", item
    if isinstance(item, str):
        return "str", item
    if isinstance(item, tuple):
        return "tuple", [_sort_key(part) for part in item]
    if isinstance(item, frozenset):
        return "frozenset", sorted(map(_sort_key, item))
    shows_address = type(item).__repr__ is object.__repr__
    return f"{type(item)}", "" if shows_address else repr(item)
