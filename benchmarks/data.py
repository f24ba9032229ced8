"""Seeded inputs for the workloads."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import datasets
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split

from mlbook.datasets import load as load_book_data


class Data(NamedTuple):
    X: Any
    y: Any
    queries: Any
    answers: Any = None  # the queries' true targets


class Input(NamedTuple):
    """Data that is made only if its workload is run."""

    label: str
    load: Callable[[], Data]


FORMS: dict[str, Callable[[Any], Any]] = {
    "": lambda X: X,
    # Every other row is 1e5 away, where float32 cannot tell neighbours apart.
    "far clusters": lambda X: X + 1e5 / np.sqrt(X.shape[1]) * (np.arange(len(X)) % 2)[:, None],
    "unlike scales": lambda X: X * np.geomspace(1, 1000, X.shape[1]),
    "few values": np.round,
    "mostly zeros": lambda X: (X > 2.5).astype(float),
    "counts": lambda X: np.floor(np.exp(X)),
    "codes": lambda X: np.clip(np.round(X) + 2, 0, 4).astype(np.int64),
    "5% gaps": lambda X: np.where(np.random.default_rng(1).random(X.shape) < 0.05, np.nan, X),
    # Every fifty columns are one feature, whose categories are not equally common.
    "one-hot": lambda X: np.hstack(
        [np.eye(50)[part.argmax(axis=1)] for part in np.hsplit(X, X.shape[1] // 50)]
    ),
    "Booleans": lambda X: X > 1,
    "float32": lambda X: X.astype(np.float32),
}


def gaussian(n: int, d: int, queries: int = 0, classes: int = 2, form: str = "") -> Input:
    """Overlapping Gaussian classes, in one of the FORMS."""

    def load() -> Data:
        rng = np.random.default_rng(0)
        y = rng.integers(classes, size=n + queries)
        X = FORMS[form](rng.normal(size=(n + queries, d)) + rng.normal(size=(classes, d))[y] / 2)
        return Data(X[:n], y[:n], X[n:], y[n:])

    notes = [form, classes != 2 and f"{classes} classes", queries > 1 and f"{queries:,} queries"]
    return Input(", ".join([f"{n:,} × {d}", *(note for note in notes if note)]), load)


def rearranged(source: Input, how: str) -> Input:
    """The same numbers: "sorted" by class, in "Fortran order", or as a "DataFrame"."""

    def load() -> Data:
        data = source.load()
        if how == "sorted":
            order = np.lexsort([data.X[:, 0], data.y])
            return data._replace(X=data.X[order], y=data.y[order])
        convert: Any = {"Fortran order": np.asfortranarray, "DataFrame": _named_columns}[how]
        return data._replace(X=convert(data.X), queries=convert(data.queries))

    return Input(f"{source.label}, {how}", load)


def _named_columns(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("c")


def bundled(name: str) -> Input:
    """One of scikit-learn's real data sets, with a third of its rows as queries."""

    def load() -> Data:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        return _split(X, y, 1 / 3)

    return Input(name, load)


def photo() -> Input:
    """The colours of a photograph's pixels: clustered, with many repeats. Is a pixel high up?"""

    def load() -> Data:
        pixels = datasets.load_sample_image("china.jpg").reshape(-1, 3).astype(np.float64)
        return _split(pixels, np.arange(len(pixels)) < len(pixels) / 2, 50_000)

    return Input("a photo's 273,280 pixels", load)


def friedman(n: int, d: int, queries: int) -> Input:
    """Friedman's first regression problem."""

    def load() -> Data:
        X, y = datasets.make_friedman1(n + queries, d, noise=1, random_state=0)
        return _split(X, y, queries)

    return Input(f"{n:,} × {d}, regression", load)


def mixed(n: int, gaps: float = 0) -> Input:
    """A DataFrame of ten numeric columns and ten of text, with from 2 to 11 values."""

    def load() -> Data:
        data, rng = gaussian(n + 10_000, 20).load(), np.random.default_rng(1)
        frame = pd.DataFrame(data.X, columns=[f"c{j}" for j in range(20)])
        for j in range(10):
            frame[f"c{j}"] = pd.qcut(frame[f"c{j}"], j + 2, list("abcdefghijk"[: j + 2])).astype(
                str
            )
        return _split(frame.mask(rng.random(frame.shape) < gaps), data.y, 10_000)

    return Input(f"{n:,} × 20, half text" + (f", {gaps:.0%} gaps" if gaps else ""), load)


def table(name: str) -> Input:
    """One of the book's real tables, as it is."""
    return Input(name, lambda: _split(load_book_data(name).X, load_book_data(name).y, 1 / 3))


def reviews() -> Input:
    """Word counts of the book's food reviews."""

    def load() -> Data:
        (train, y), (test, answers) = (
            load_book_data("reviews_train"),
            load_book_data("reviews_test"),
        )
        words = CountVectorizer()
        return Data(words.fit_transform(train.review), y, words.transform(test.review), answers)

    return Input("4,000 food reviews", load)


def documents(n: int, d: int, classes: int) -> Input:
    """Sparse counts: 100 words in each document, with Zipf's frequencies."""

    def load() -> Data:
        rng = np.random.default_rng(0)
        y = rng.integers(classes, size=2 * n)
        words = (d ** rng.random((2 * n, 100))).astype(np.int32)  # as a vectoriser's are
        words[:, :5] = (words[:, :5] + 50 * y[:, None]) % d
        rows = np.repeat(np.arange(2 * n, dtype=np.int32), 100)
        X = scipy.sparse.csr_array((np.ones(words.size, int), (rows, words.ravel())), (2 * n, d))
        return Data(X[:n], y[:n], X[n:], y[n:])

    return Input(f"{n:,} × {d:,} sparse, {classes} classes", load)


def n_bytes(part: Any) -> int:
    """The size of one of the parts of a `Data`."""
    if scipy.sparse.issparse(part):
        return int(part.data.nbytes + part.indices.nbytes + part.indptr.nbytes)
    if isinstance(part, list):  # of baskets, whose items are shared
        return sys.getsizeof(part) + sum(map(sys.getsizeof, part))
    return int(np.asarray(part).nbytes)


def _split(X: Any, y: Any, held_out: float) -> Data:
    X, queries, y, answers = train_test_split(X, y, test_size=held_out, random_state=0)
    return Data(X, y, queries, answers)
