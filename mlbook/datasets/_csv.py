"""A reader's own CSV file. pandas reads it; the checks here notice when it was read wrongly."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from mlbook._validation import Schema
from mlbook.datasets._source import Dataset

FEWEST_IN_CLASS = 10
MOST_CLASSES = 20
LAYOUT = (
    "If the file is not separated by commas, pass sep=';' or sep='\\t'. "
    "If there are lines above the column names, pass skiprows."
)


def read_csv(path: Any, target: str, *, codes: Sequence[str] = (), **options: Any) -> Dataset:
    """The features of a CSV file, and the classes in its column `target`.

    `options` go to `pandas.read_csv`. Spaces around text are ignored. Empty columns, and rows with
    no class, are dropped. A file that looks misread is refused, with the option that would mend it.
    There may be up to 20 classes, and each needs 10 rows. The columns listed in `codes`, such as
    postcodes, are kept as text exactly as they are written.

    Examples
    --------
    >>> from io import StringIO
    >>> text = "mass;kind\\n" + "1,5;small\\n" * 10 + "9,5;large\\n" * 10
    >>> X, y = read_csv(StringIO(text), "kind", sep=";", decimal=",")
    >>> X.mass.sum().item(), sorted(set(y))
    (110.0, ['large', 'small'])
    """
    dtype = options.pop("dtype", None) or {}
    if dtype == "category" or (codes and not isinstance(dtype, Mapping)):
        raise ValueError("Give dtype column by column, and list the categories in codes.")
    if isinstance(dtype, Mapping):
        # Asked for categories, pandas would make one value of "01" and "1".
        codes = [*codes, *(name for name, kind in dtype.items() if kind == "category")]
        dtype = {**dtype, **dict.fromkeys(codes, str)}
    defaults = {"skipinitialspace": True, "low_memory": False, "dtype": dtype}
    try:
        table = pd.read_csv(path, **(defaults | options))
    except UnicodeDecodeError as error:
        raise ValueError("Save the file as UTF-8, or pass its encoding, such as 'gbk'.") from error
    except pd.errors.ParserError as error:
        raise ValueError(f"The lines do not form a table: {str(error).strip()}. {LAYOUT}") from None
    if absent := [name for name in codes if name not in table]:
        raise ValueError(f"codes lists {absent}, but the columns are {list(table)}. {LAYOUT}")
    table = table.astype(dict.fromkeys(codes, "category"))
    table = table.rename(columns=lambda name: str(name).strip())
    _check_layout(table, target, has_index="index_col" in options)
    for name, column in table.items():
        if column.dtype.kind == "O" and column.dtype != "category":
            table[name] = column.astype(str).str.strip().where(column.notna()).replace("", None)
            _refuse_two_spellings(table[name])
    table = table.dropna(subset=target).reset_index(drop=True)
    y = _classes(table.pop(target))
    return Dataset(_features(table.dropna(axis=1, how="all")), y)


def _check_layout(table: pd.DataFrame, target: str, *, has_index: bool) -> None:
    names = list(table.columns)
    if len(names) == 1:
        raise ValueError(f"The file was read as one column, {names[0]!r}. {LAYOUT}")
    if target not in names:
        raise ValueError(f"There is no column {target!r}. The first line gave {names}. {LAYOUT}")
    # pandas makes an index of the extra values, and every name then sits over the wrong column.
    if not has_index and not table.index.equals(pd.RangeIndex(len(table))):
        raise ValueError(
            "The rows have more values than there are column names. Name every column, and put "
            "quotes around a value with a comma. If each row ends in one, pass index_col=False."
        )
    if len(set(names)) < len(names) or f"{target}.1" in names:
        raise ValueError(f"Two columns have the same name, among {names}. Rename or delete one.")


def _refuse_two_spellings(column: pd.Series) -> None:
    spellings: dict[str, str] = {}
    for value in column.dropna().unique():
        plain = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        if spellings.setdefault(plain, value) != value:
            raise ValueError(
                f"Column {column.name!r} has both {spellings[plain]!r} and {value!r}. Spell them "
                f"alike, or if they do differ, pass codes=[{column.name!r}]."
            )


def _classes(y: pd.Series) -> pd.Series:
    counts = y.value_counts()
    if not 2 <= len(counts) <= MOST_CLASSES:
        raise ValueError(
            f"Column {y.name!r} has {len(counts):,} different values, but a column of classes "
            f"needs 2 to {MOST_CLASSES}. For a quantity, use a regressor."
        )
    if counts.min() < FEWEST_IN_CLASS:
        raise ValueError(
            f"The class {str(counts.idxmin())!r} has only {counts.min()} of the {FEWEST_IN_CLASS} "
            "rows that testing needs. If it is a misspelling, a total or a note, mend the file. "
            "Otherwise merge it with another."
        )
    return y.astype(str)


def _features(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        raise ValueError("The file has no values besides the classes.")
    for name, column in table.items():
        counts_rows = column.dtype.kind in "if" and (column.diff().abs() == 1).mean() > 0.9
        if str(name).startswith("Unnamed: ") or (counts_rows and column.is_unique):
            raise ValueError(
                f"Column {name!r} has no name, or just numbers the rows. A model could learn from "
                "it how the file was sorted. Delete it, or pass its position as index_col."
            )
    schema = Schema()
    numbers = schema.encode(BaseEstimator(), table, learn=True)  # refuses "1,5", "?" and dates
    columns = zip(table.items(), numbers.T, schema.categories, strict=True)
    return pd.DataFrame(
        {
            name: values if categories is None else column.astype(str).where(column.notna())
            for (name, column), values, categories in columns
        }
    )
