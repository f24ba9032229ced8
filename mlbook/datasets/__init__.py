"""The book's data, as DataFrames. Nothing is downloaded. Needs the `book` extra.

>>> X, y = load("penguins")
>>> X.shape, sorted(set(y))
((344, 7), ['Adelie', 'Chinstrap', 'Gentoo'])
>>> credit("six_points")
'Li Hang, Statistical Learning Methods, example 3.2.'
"""

from mlbook._extras import book_extra

with book_extra():
    from mlbook.datasets import _packaged, _textbook
    from mlbook.datasets._csv import read_csv
    from mlbook.datasets._source import Dataset, Source

__all__ = ["Dataset", "credit", "load", "names", "read_csv"]

_SOURCES = {**_packaged.SOURCES, **_textbook.SOURCES}


def names() -> list[str]:
    """What `load` can load."""
    return list(_SOURCES)


def load(name: str) -> Dataset:
    """A fresh copy of a data set's features X and target y. Gaps and text are left as they are."""
    source = _source(name)
    table = source.read()
    if source.target is None:
        return Dataset(table, None)
    return Dataset(table.drop(columns=source.target), table[source.target])


def credit(name: str) -> str:
    """Who made a data set, and how it reaches us."""
    return _source(name).credit


def _source(name: str) -> Source:
    if name not in _SOURCES:
        raise ValueError(f"There is no data set {name!r}. The names are {names()}.")
    return _SOURCES[name]
