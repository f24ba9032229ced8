"""Seeded inputs for the workloads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split


class Data(NamedTuple):
    X: Any
    y: Any
    queries: Any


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
    "float32": lambda X: X.astype(np.float32),
}


def gaussian(n: int, d: int, queries: int = 0, classes: int = 2, form: str = "") -> Input:
    """Overlapping Gaussian classes, in one of the FORMS."""

    def load() -> Data:
        rng = np.random.default_rng(0)
        y = rng.integers(classes, size=n + queries)
        X = FORMS[form](rng.normal(size=(n + queries, d)) + rng.normal(size=(classes, d))[y] / 2)
        return Data(X[:n], y[:n], X[n:])

    notes = [form, classes != 2 and f"{classes} classes", queries > 1 and f"{queries:,} queries"]
    return Input(", ".join([f"{n:,} × {d}", *(note for note in notes if note)]), load)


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


def _split(X: Any, y: Any, held_out: float) -> Data:
    X, queries, y, _ = train_test_split(X, y, test_size=held_out, random_state=0)
    return Data(X, y, queries)
