"""The weighted median."""

import numpy as np

from mlbook._typing import Floats


def weighted_median(values: Floats, weights: Floats) -> Floats:
    """Along the last axis. If a whole interval minimises Σ weight × |value − m|, its middle."""
    order = values.argsort(axis=-1)
    so_far = weights.take(order).cumsum(axis=-1)
    half = so_far[..., -1:] / 2
    low, high = (
        np.take_along_axis(values, np.take_along_axis(order, place, -1), -1)[..., 0]
        for place in (
            (so_far < half * slack).sum(-1, keepdims=True) for slack in (1 - 1e-12, 1 + 1e-12)
        )
    )
    return low / 2 + high / 2
