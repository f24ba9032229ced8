"""The kernels (chapter 10). Calling one on two tables gives the matrix of κ(a, b)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlbook._compile import kernel, rough_kernel, unsigned
from mlbook._typing import Floats, Ints
from mlbook._validation import as_numbers, check_integer, check_real
from mlbook.svm._smo import EPSILON

# The most that rounding may change a value of the Gaussian kernel.
GAUSSIAN_ERROR = 1e-10
LN_2 = math.log(2)
TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


class Kernel(ABC):
    """κ(a, b), computed a block at a time from rows that are prepared once."""

    def __call__(self, A: Any, B: Any = None) -> Floats:
        """The matrix of κ between the rows of A and of B. Without B, the Gram matrix of A."""
        A = as_numbers(A, "A")
        B = A if B is None else as_numbers(B, "B")
        if A.shape[1] != B.shape[1]:
            raise ValueError(f"A has {A.shape[1]} columns, but B has {B.shape[1]}.")
        origin = self.origin(B)
        return self.block(self.prepare(A, origin), self.prepare(B, origin))

    def origin(self, X: Floats) -> Floats | None:
        """A point from which to measure rows like X, if moving them all leaves κ as it is."""
        return None

    def prepare(self, X: Floats, origin: Floats | None) -> Floats:
        """A row for each row of X, in the form that `block` takes."""
        return X

    @abstractmethod
    def block(self, A: Floats, B: Floats) -> Floats:
        """A new matrix of κ between prepared rows."""


@dataclass(frozen=True)
class LinearKernel(Kernel):
    """κ(a, b) = a·b.

    Examples
    --------
    >>> LinearKernel()([[1, 2]], [[3, 4], [0, 1]]).tolist()
    [[11.0, 2.0]]
    """

    def block(self, A: Floats, B: Floats) -> Floats:
        return A @ B.T


@dataclass(frozen=True)
class PolynomialKernel(Kernel):
    """κ(a, b) = (gamma a·b + coef0) ** degree. It is positive definite if coef0 ≥ 0.

    Examples
    --------
    >>> PolynomialKernel(degree=2, coef0=1)([[1, 2]], [[3, 4]]).tolist()
    [[144.0]]
    """

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        check_integer("degree", self.degree, 0)
        check_real("gamma", self.gamma, 0)
        check_real("coef0", self.coef0, -np.inf)

    def block(self, A: Floats, B: Floats) -> Floats:
        base = (self.gamma * A) @ B.T
        base += self.coef0
        if self.degree * np.log10(max(base.max(), -base.min(), 1)) > 200:
            raise ValueError("The polynomial kernel overflows. Scale X, or lower gamma or degree.")
        K = base.copy() if self.degree else np.ones_like(base)
        for bit in f"{self.degree:b}"[1:]:  # repeated squaring: np.power is many times slower
            K *= K
            if bit == "1":
                K *= base
        return K


@dataclass(frozen=True)
class SigmoidKernel(Kernel):
    """κ(a, b) = tanh(gamma a·b + coef0). It is not positive definite in general.

    Examples
    --------
    >>> SigmoidKernel(gamma=0.5)([[1, 1]]).round(3).tolist()
    [[0.762]]
    """

    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        check_real("gamma", self.gamma, 0)
        check_real("coef0", self.coef0, -np.inf)

    def block(self, A: Floats, B: Floats) -> Floats:
        K = (self.gamma * A) @ B.T
        K += self.coef0
        return np.tanh(K, out=K)


@dataclass(frozen=True)
class GaussianKernel(Kernel):
    """κ(a, b) = exp(−gamma ‖a − b‖²), to within 1e-10 whatever the offsets and outliers.

    Examples
    --------
    >>> GaussianKernel(gamma=0.5)([[1.7e9], [1.7e9 + 1]]).round(3).tolist()
    [[1.0, 0.607], [0.607, 1.0]]
    """

    gamma: float = 1.0

    def __post_init__(self) -> None:
        check_real("gamma", self.gamma, 0, 1e300)

    def origin(self, X: Floats) -> Floats:
        # The point of X's box that is nearest to 0. Subtracting it makes no entry larger, so it
        # keeps all their digits; subtracting a mean would not, beside one huge value.
        return np.clip(0, X.min(axis=0), X.max(axis=0))

    def prepare(self, X: Floats, origin: Floats | None) -> Floats:
        rows = np.empty((len(X), X.shape[1] + 2))  # (x, 1, −‖x‖²/2)
        moved = np.subtract(X, 0 if origin is None else origin, out=rows[:, :-2])
        rows[:, -2], rows[:, -1] = 1, np.einsum("ij,ij->i", moved, moved) / -2
        if not float(rows[:, -1].min()) * self.gamma > -1e300:
            raise ValueError("Squared distances overflow: X or gamma is too large. Scale X.")
        return rows

    def block(self, A: Floats, B: Floats) -> Floats:
        swapped = 2 * self.gamma * A
        swapped[:, -2:] = swapped[:, :-3:-1]
        exponents = swapped @ B.T  # 2γ (a·b − ‖a‖²/2 − ‖b‖²/2) = −γ ‖a − b‖²
        mend_exponents(exponents, A, B, float(self.gamma))
        exponentiate(exponents.reshape(-1))
        return exponents


@rough_kernel
def exponentiate(values: Floats) -> None:
    """Replace each x ≤ 700 by eˣ, to 13 digits, or by 0 if x < −700.

    This loop runs on vector instructions, and on most processors NumPy's 64-bit one does not.
    """
    for k in range(len(values)):
        x = max(values[k], -700.0)
        n = np.floor(x * (1 / LN_2) + 0.5)  # eˣ = 2ⁿ eʳ, with r small enough for a short series
        r, series = x - n * LN_2, 0.0
        for coefficient in TAYLOR:
            series = series * r + coefficient
        power = np.int64((np.int64(np.int32(n)) + 1023) << 52).view(np.float64)  # 2ⁿ, by its bits
        values[k] = series * power if values[k] >= -700 else 0.0


@rough_kernel
def mend_exponents(exponents: Floats, A: Floats, B: Floats, gamma: float) -> None:
    """Compute from differences each exponent that the dot product may have got wrong.

    It errs by at most ``rate * (‖a‖² + ‖b‖²) / 2``. A short row a is safe against every b: either
    ‖b‖ ≤ 2‖a‖, or ‖a − b‖ ≥ ‖b‖ / 2 and the error is a tiny share of the exponent itself.
    """
    d = A.shape[1] - 2
    rate = 4 * gamma * (d + 2) * EPSILON
    for i in range(len(A)):
        if -5 * rate * A[i, d + 1] <= GAUSSIAN_ERROR:
            continue
        for k in range(len(B)):
            if exponents[i, k] - rate * (A[i, d + 1] + B[k, d + 1]) > -40:  # or κ is below 1e-17
                total = 0.0
                for j in range(d):
                    total += (A[i, j] - B[k, j]) ** 2
                exponents[i, k] = -gamma * total


@dataclass(frozen=True)
class FunctionKernel(Kernel):
    """A user's function of two tables, whose answers are checked."""

    function: Callable[[Floats, Floats], Any]

    def block(self, A: Floats, B: Floats) -> Floats:
        K = self.function(A.copy(), B.copy())
        if np.shape(K) != (len(A), len(B)):
            raise ValueError(
                f"For tables of {len(A)} and {len(B)} rows, the kernel must return a matrix of "
                f"that shape; got the shape {np.shape(K)}."
            )
        return as_numbers(K, "The kernel's matrix").copy()


@dataclass(frozen=True)
class StoredKernel(Kernel):
    """Entries of a given matrix. A prepared row is just its number."""

    K: Floats

    def prepare(self, X: Floats, origin: Floats | None) -> Floats:
        return np.arange(len(X), dtype=np.float64)[:, None]

    def block(self, A: Floats, B: Floats) -> Floats:
        return entries(self.K, A[:, 0].astype(np.intp), B[:, 0].astype(np.intp))


def entries(K: Floats, rows: Ints, columns: Ints) -> Floats:
    """K[rows][:, columns], several times quicker than NumPy picks them."""
    out = np.empty((len(rows), len(columns)))
    pick_entries(K, rows, columns, out)
    return out


@kernel
def pick_entries(K: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    for a, i in enumerate(rows):
        row, picked = K[i], out[a]
        for b, k in enumerate(columns):
            picked[b] = row[unsigned(k)]
