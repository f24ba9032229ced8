"""A node's line, by least squares that takes in one row at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlbook._compile import kernel, subroutine
from mlbook._typing import Floats, Ints

# Each pivot starts at this share of the weight. It keeps collinear terms from dividing by 0.
VANISHING = 1e-13
# A term that varies by less than the first share of its size is constant. A slope or a residual
# that does less than the second share of the work is rounding error.
CONSTANT, ROUNDING = 1e-15, 1e-10
# One call of a kernel does about this many operations, so that Ctrl-C is heard.
CALL_WORK = 10**8
PADDING = 16


class Line(NamedTuple):
    """mean + slopes · (x - centre), where a gap counts as the centre."""

    mean: float
    centre: Floats
    slopes: Floats
    scales: Floats  # the terms' standard deviations; 0 for a constant one
    error: float  # the weighted mean squared residual
    is_exact: bool
    n_effective: float  # as many rows of equal weight would give as steady a mean


class Factor:
    """The squared error of the rows so far, as Σⱼ sⱼ (θⱼ + Σₖ Rⱼₖ θₖ)² + `error`, over k > j.

    A row is [1, its terms, its target], and θ is [intercept, slopes, -1].
    """

    def __init__(self, width: int, weight: float) -> None:
        # Padded, because NumPy packs small arrays together and threads would share cache lines.
        space = np.zeros((width + 1 + 2 * PADDING, width))[PADDING:-PADDING]
        self.R, self.s, self.a = space[:-2], space[-2, :-1], space[-1]
        self.s[:], self.error = VANISHING * weight, 0.0

    def add(self, rows: Floats, weights: Floats, order: Ints, errors: Floats) -> Iterator[None]:
        """Take in rows in this order, and write down the least squared error after each."""
        step = 1 + CALL_WORK // self.R.size
        for i in range(0, len(order), step):
            some, out = order[i : i + step], errors[i : i + step]
            self.error = add_rows(self.s, self.R, self.a, rows, weights, some, self.error, out)
            yield

    def add_all(self, rows: Floats, weights: Floats) -> None:
        for _ in self.add(rows, weights, np.arange(len(rows)), np.empty(len(rows))):
            pass

    def slopes(self) -> Floats:
        """Those that make every square 0."""
        triangle = self.R[1:, 1:-1] + np.eye(len(self.R) - 1)
        return np.asarray(np.linalg.solve(triangle, self.R[1:, -1]), float)


def fit_line(
    terms: Floats, y: Floats, weights: Floats, parent: Line | None, shrinkage: float
) -> tuple[Line, Floats]:
    """The line, and the rows [1, standardised terms, residual] from which a split is chosen."""
    n, p = terms.shape
    rows, shares = np.empty((n, p + 2)), weights / weights.sum()
    centre, scales, n_effective = np.empty(p), np.empty(p), 1 / (shares @ shares)
    standardise(terms, shares, centre, scales, np.empty(p), rows)
    Z, deviations = rows[:, 1:-1], y - y[shares.argmax()]
    offset = shares @ deviations
    deviations -= offset
    # Fitting what the parent's slopes leave over lets a constant term keep its slope.
    slopes = np.zeros(p) if parent is None else parent.slopes.copy()
    rows[:, -1] = deviations - Z @ (slopes * scales)
    size = np.sqrt(shares @ deviations**2 + shares @ rows[:, -1] ** 2)

    factor, (used,) = Factor(p + 2, 1.0), np.nonzero(scales)
    factor.add_all(rows, shares)
    if parent is not None and shrinkage:
        spare = n_effective - len(used) - 1
        noise = min(factor.error / parent.error * n_effective / spare, 1) if spare > 0 else 1
        priors = np.zeros((len(used), p + 2))
        priors[range(len(used)), 1 + used] = parent.scales[used] / scales[used]
        factor.add_all(priors, np.full(len(used), shrinkage * len(used) * noise / n_effective))
    slopes[used] += factor.slopes()[used] / scales[used]
    slopes[used] *= abs(slopes * scales)[used] > ROUNDING * size
    rows[:, -1] = deviations - Z @ (slopes * scales)
    bias = shares @ rows[:, -1]  # the centre of timestamps is rounded
    rows[:, -1] -= bias
    mean, error = y[shares.argmax()] + (offset + bias), float(shares @ rows[:, -1] ** 2)
    is_exact = error <= (10 * ROUNDING * size) ** 2
    return Line(mean, centre, slopes, scales, error, is_exact, n_effective), rows


@subroutine
def add_row(s: Floats, R: Floats, a: Floats, v: float) -> float:
    """Absorb the row a, of weight v, whose last entry is its target. Return the rise in error."""
    for j in range(len(s)):
        total = s[j] + v * a[j] * a[j]
        keep, take, a_j = s[j] / total, v * a[j] / total, a[j]
        r, rest = R[j, j + 1 :], a[j + 1 :]
        for k in range(len(rest)):
            r[k], rest[k] = keep * r[k] + take * rest[k], rest[k] - a_j * r[k]
        s[j], v = total, v * keep
    return v * a[-1] * a[-1]


@kernel
def add_rows(
    s: Floats,
    R: Floats,
    a: Floats,
    rows: Floats,
    weights: Floats,
    order: Ints,
    error: float,
    errors: Floats,
) -> float:
    for i in range(len(order)):
        for k in range(len(a)):
            a[k] = rows[order[i], k]
        error += add_row(s, R, a, weights[order[i]])
        errors[i] = error
    return error


@kernel
def standardise(
    terms: Floats, shares: Floats, centre: Floats, scales: Floats, known: Floats, rows: Floats
) -> None:
    """Fill all but the last column of `rows`. A gap, or a constant term, becomes 0."""
    n, p = terms.shape
    for j in range(p):
        centre[j] = scales[j] = known[j] = 0.0
    for i in range(n):  # a running mean is exact for a constant, and keeps a timestamp's digits
        for j in range(p):
            if terms[i, j] == terms[i, j]:
                known[j] += shares[i]
                change = terms[i, j] - centre[j]
                centre[j] += shares[i] / known[j] * change
                scales[j] += shares[i] * change * (terms[i, j] - centre[j])
    for j in range(p):
        scale = np.sqrt(max(scales[j], 0.0))
        scales[j] = scale if scale > CONSTANT * abs(centre[j]) else 0.0
        if known[j] == 0:
            centre[j] = np.nan
    for i in range(n):
        rows[i, 0] = 1.0
        for j in range(p):
            is_used = scales[j] > 0 and terms[i, j] == terms[i, j]
            rows[i, 1 + j] = (terms[i, j] - centre[j]) / scales[j] if is_used else 0.0
