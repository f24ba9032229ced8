"""What a data set is."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd


class Dataset(NamedTuple):
    """Features, and the target if there is one."""

    X: pd.DataFrame
    y: pd.Series | None


class Source(NamedTuple):
    """How to read a table, which of its columns is the target, and whom to thank."""

    read: Callable[[], pd.DataFrame]
    target: str | None
    credit: str
