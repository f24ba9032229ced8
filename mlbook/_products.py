"""Squared distances as dot products, with a bound on their rounding."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import rough_kernel
from mlbook._typing import Floats, Reals

CENTRE_SAMPLE = 63


def sample_size(n_rows: int, most: int) -> int:
    """How many rows to take medians of, so that sorting them costs less than reading all."""
    return min(most, 3 + n_rows // 32 * 2)


def medians(sample: Reals) -> Floats:
    """Of each column. Of two middle values, the greater."""
    columns = np.array(sample.T, np.float64, order="C")
    columns.sort()
    return columns[:, len(sample) // 2].copy()


def middle_of(X: Reals) -> Floats:
    """The medians of some rows. As an origin, they keep the norms, and so the rounding, small."""
    return medians(X[:: max(1, len(X) // sample_size(len(X), CENTRE_SAMPLE))])


class Products:
    """Points and queries whose dot products are lower bounds on their squared distances.

    A point a is extended to (a, s|a|², 1) and a query b to (-2b, 1, s|b|²), so that their dot
    product is s(|a|² + |b|²) - 2 a·b. With s = 1 that would be the squared distance. Rounding
    adds at most (1.5 d + 7) eps (|a|² + |b|²), so s = 1 - 2 (d + 4) eps makes it a lower bound.
    Only as many columns count as the centre has, from the `first`.
    """

    def __init__(self, centre: Floats, dtype: type[np.floating], first: int = 0) -> None:
        self.centre, self.dtype, self.first = centre, dtype, first
        d, precision = len(centre), np.finfo(dtype)
        self.shrink = 1 - 2 * (d + 4) * float(precision.eps)
        self.underflow = 4 * d * float(precision.tiny)
        # Clipping can only bring two points closer, and it keeps every sum finite.
        self.reach = math.sqrt(float(precision.max) / (8 * d))

    def points(self, X: NDArray[Any]) -> NDArray[Any]:
        extended = np.empty((len(X), len(self.centre) + 2), self.dtype)
        extend(X, self.first, self.centre, self.reach, self.shrink, self.underflow, extended)
        return extended

    def queries(self, X: Floats) -> NDArray[Any]:
        extended = self.points(X)
        extended[:, :-2] *= -2
        extended[:, -1], extended[:, -2] = extended[:, -2], 1
        return extended


@rough_kernel
def extend(
    points: Floats,
    first: int,
    centre: Floats,
    reach: float,
    shrink: float,
    underflow: float,
    out: NDArray[Any],
) -> None:
    """Write each centred, clipped point, followed by its shrunken squared norm and a 1."""
    d = len(centre)
    for i in range(len(points)):
        point, squared_norm = points[i, first:], 0.0
        for j in range(d):
            value = min(max(point[j] - centre[j], -reach), reach)
            out[i, j] = value
            squared_norm += value * value
        out[i, d], out[i, d + 1] = shrink * squared_norm - underflow, 1
