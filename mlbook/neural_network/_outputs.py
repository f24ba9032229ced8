"""The forward pass on many rows."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats
from mlbook.neural_network._passes import Layer, forward

CACHED_VALUES = 2**15


def outputs(layers: list[Layer], X: Any) -> Floats:
    """`forward` on blocks of rows, so that the hidden layers stay in the cache."""
    out = np.empty((X.shape[0], len(layers[-1].b)))
    if issparse(X):  # or SciPy would copy W for each block
        layers = [layers[0]._replace(W=np.asfortranarray(layers[0].W)), *layers[1:]]

    def fill(rows: slice) -> None:
        with np.errstate(over="ignore", invalid="ignore"):  # reported below
            out[rows] = forward(layers, (X if len(parts) == 1 else X[rows]).T)[-1].T

    longest = 256 + CACHED_VALUES // max(len(layer.b) for layer in layers)
    # An even number of parts keeps two threads busy, and does not depend on how many there are.
    parts = blocks(len(out), longest, 2 if len(out) > longest else 1)
    run_all(fill, parts, count_threads(None, len(out) * sum(W.size for W, *_ in layers) / 20))
    if not np.isfinite(out).all():
        raise ValueError(
            f"The network's output overflows at row {np.isfinite(out).all(axis=1).argmin()} of X. "
            "Is a huge value standing in for a gap, or are the rows on another scale?"
        )
    return out
