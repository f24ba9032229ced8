"""A regression's rows, centred and weighted a block at a time, so that X is never copied whole."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._products import medians, sample_size
from mlbook._threads import blocks, count_threads, run_all
from mlbook._typing import Floats, Ints
from mlbook._validation import as_numbers, as_targets, as_weights, check_spread, column_labels
from mlbook.linear_model._blocks import centre, multiply_columns, shift_columns, shift_rows
from mlbook.linear_model._matrices import read_matrix

EPSILON, SINGLE_EPSILON = (float(np.finfo(kind).eps) for kind in (np.float64, np.float32))
# A block fits in a core's cache, but is tall enough to repay adding its product to the total.
BLOCK_CELLS, SHORTEST_BLOCK, NARROWEST_STRIP = 2**15, 512, 256
# The rows are dealt into shares whose number does not depend on the threads.
N_SHARES, SHARE_CELLS = 8, 2**17
# With more columns than this, BLAS's own threads do better than a total for each share.
WIDEST_SHARED = 400
# Up to this width, a block is stored by columns.
WIDEST_NARROW = 20
N_SAMPLED = 31
MOST_LOST = 1e-4  # the share of a column that may be put down to its rounding to 32 bits


def triangle_of(matrix: Floats) -> Floats:
    """R of a QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def may_be_rounded(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each is other than a whole number that 32 bits hold exactly."""
    return np.asarray((values != values.round()) | (abs(values) > 2**24))


class Design:
    """The matrix [X, Y], less its weighted means, with each row times the root of its weight.

    The weights are divided by their total. After `gram` or `dense`, `norms` holds the lengths of
    the columns before their exact centring, and `varies` marks those of X that are not constant.
    With no penalty to tame it, a fit would follow the rounding errors of 32-bit columns: then
    `allows_for_singles` counts those as noise.
    """

    means: Floats  # measured from `origin`
    norms: Floats
    centred_squares: Floats
    varies: NDArray[np.bool_]

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        fit_intercept: bool,
        n_jobs: int | None = None,
        allows_for_singles: bool = False,
    ) -> None:
        self.source, self.X, self.allows_for_singles = X, self._read(X), allows_for_singles
        N, self.d = self.X.shape
        targets = as_targets(y, N, copy=False)
        self.Y, self.has_one_target = targets.reshape(N, -1), targets.ndim == 1
        self.fit_intercept, self.width = fit_intercept, 1 + self.d + self.Y.shape[1]
        # No fit needs the targets' products with each other. With few, including them is quicker.
        self.n_leading = self.width if self.Y.shape[1] <= self.d else 1 + self.d
        self.n_threads = count_threads(n_jobs, work=4 * N * self.width)
        # Subtracting a typical value is exact for timestamps and constant columns. A mean is not.
        n_sampled = sample_size(N, N_SAMPLED)
        places = (np.arange(n_sampled) + 0.5) / n_sampled
        if sample_weight is None:
            sample, self.n_rows = (places * N).astype(np.intp), N
            self.total_weight, self.roots = float(N), np.full(N, np.sqrt(1 / N))
        else:
            weights = as_weights(sample_weight, N)
            self.total_weight = float(weights.sum())
            sample = weights.cumsum().searchsorted(places * self.total_weight)
            self.roots = np.sqrt(weights / self.total_weight)
            self.n_rows = int(np.count_nonzero(self.roots))
        typical = np.append(self._typical(sample), medians(self.Y[sample]))
        self.origin = typical if fit_intercept else np.zeros(len(typical))

    def gram(self) -> Floats:
        """The products of each column of X with each column of X and of Y."""
        n, width = self.n_leading, self.width

        def with_squares(block: Floats) -> Floats:
            out = np.empty((n + 1, width))
            np.matmul(block[:, :n].T, block, out=out[:n])
            np.einsum("ij,ij->j", block, block, out=out[n])
            return out

        def each_with_each(block: Floats) -> Floats:
            if block.flags.c_contiguous:
                return block.T @ block
            multiply_columns(block.T, out := np.empty((width, width)))
            return out

        if n < width:
            products = self._total(with_squares, (n + 1, width))
            squares = products[n]
        else:
            products = self._total(each_with_each, (n, width))
            squares = products.diagonal()
        self._measure(products[0, 1:], squares[1:])
        return products[1 : 1 + self.d, 1:] - np.outer(self.means[: self.d], self.means)

    def dense(self) -> Floats:
        """The whole matrix, without the rows of weight 0."""
        matrix = np.empty((len(self.Y), self.width))
        shares = blocks(len(matrix), 1 + SHARE_CELLS // self.width)
        run_all(
            lambda rows: self._fill(rows.start, matrix[rows]), shares, self.n_threads, blas=False
        )
        sums, squares = np.zeros((2, self.width))

        def finish(some: slice) -> None:
            start, stop = 1 + some.start, 1 + some.stop
            centre(matrix, start, sums[start:stop], squares[start:stop], self.fit_intercept)

        strips = blocks(
            self.width - 1, NARROWEST_STRIP + BLOCK_CELLS // len(matrix), self.n_threads
        )
        run_all(finish, strips, self.n_threads, blas=False)
        with np.errstate(all="ignore"):
            self._measure(sums[1:], squares[1:])
        return matrix[:, 1:] if self.n_rows == len(matrix) else matrix[self.roots > 0, 1:]

    def triangle(self) -> Floats:
        """R of the matrix's QR factorisation, or at least the rows in which X has a part.

        A block is stacked on R of the blocks before it.
        """
        n = self.n_leading

        def absorb(*pieces: Floats) -> Floats:
            stacked = np.vstack(pieces)
            if n == self.width:
                return triangle_of(stacked)
            Q, R = np.linalg.qr(stacked[:, :n])
            return np.hstack([R, Q.T @ stacked[:, n:]])

        parts = self._fold(absorb, np.zeros((0, self.width)), shortest=4 * n)
        R = parts[0] if len(parts) == 1 else absorb(*parts)
        return R[1:, 1:] if self.fit_intercept else R[:, 1:]  # the first reflection centres

    def correlations(self, W: Floats) -> Floats:
        """Xᵀ(Y - XW), with the residuals taken from the rows themselves."""
        return self.residuals(W)[0]

    def residuals(self, W: Floats) -> tuple[Floats, Floats]:
        """XᵀE, and the squared lengths of E = [0, Y] - XW. W may have more columns than Y."""
        d, means, n_targets = self.d, self.means, self.Y.shape[1]
        lines = np.vstack([means[:d] @ W, -W])
        lines[0, -n_targets:] -= means[d:]

        def correlate(block: Floats) -> Floats:
            X, E = block[:, : 1 + d], block[:, : 1 + d] @ lines
            E[:, -n_targets:] += block[:, 1 + d :]
            return np.vstack([X.T @ E, np.einsum("ij,ij->j", E, E)])

        totals = self._total(correlate, (2 + d, W.shape[1]))
        return totals[1:-1] - np.outer(means[:d], totals[0]), totals[-1]

    def of_columns(self, columns: Ints, target: int) -> "Design":
        """The same rows, with some of the columns and one target."""
        return Design(self.X[:, columns], self.Y[:, target], self.roots**2, self.fit_intercept)

    def intercepts(self, W: Floats) -> Floats:
        """The intercepts that go with the slopes W, of shape (n_features, n_targets)."""
        origin, means, d = self.origin, self.means, self.d
        return (origin[d:] - origin[:d] @ W) + (means[d:] - means[:d] @ W)

    def noise(self) -> Floats:
        """How far rounding, in the data and in our sums, may have moved each column of X."""
        noise = self._double_noise()
        return noise + self._single_noise if self.allows_for_singles else noise

    def sum_noise(self) -> Floats:
        """The part of that noise which our sums add."""
        return np.asarray(32 * EPSILON * np.sqrt(max(self.n_rows, self.d)) * self.norms[: self.d])

    def _double_noise(self) -> Floats:
        return 2 * EPSILON * abs(self.origin[: self.d]) + self.sum_noise()

    @cached_property
    def _single_noise(self) -> Floats:
        """Of the user's columns in 32 bits. Whole numbers are taken to be exact, if they fit."""
        source = self.source
        types = source.dtypes if hasattr(source, "iloc") else [getattr(source, "dtype", None)]
        is_single = np.array([getattr(kind, "type", None) is np.float32 for kind in types])
        if not is_single.any():
            return np.zeros(self.d)
        is_rounded = is_single & self._has_fractions(is_single)
        origin, norms = abs(self.origin[: self.d]), self.norms[: self.d]
        return is_rounded * np.minimum(SINGLE_EPSILON / 2 * (origin + norms), MOST_LOST * norms)

    def _has_fractions(self, is_asked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For these columns at least. Most show one in their first rows."""
        found = np.zeros(self.d, bool)
        for rows in blocks(len(self.Y), 1 + BLOCK_CELLS // self.d):
            found |= may_be_rounded(self.X[rows]).any(axis=0)
            if (found | ~is_asked).all():
                break
        return found

    def _read(self, X: Any) -> Any:
        return read_matrix(X)

    def _typical(self, sample: Ints) -> Floats:
        return medians(self.X[sample])

    def _columns(self, chosen: Ints, has_overflowed: bool) -> Iterator[tuple[int, Floats]]:
        """Some columns of X, in which there is no gap or infinity."""
        if has_overflowed:
            as_numbers(self.source if hasattr(self.source, "columns") else self.X, "X")
        return ((j, self.X[:, j]) for j in chosen.tolist())

    def _measure(self, sums: Floats, squares: Floats) -> None:
        (extreme,) = np.nonzero(~((squares > 1e-200) & (squares < 1e200)))
        of_X = self._columns(extreme[extreme < self.d], not np.isfinite(squares).all())
        of_Y = ((j, self.Y[:, j - self.d]) for j in extreme[extreme >= self.d].tolist())
        for j, column in chain(of_X, of_Y):
            spread = abs(column[self.roots > 0] / 2 - self.origin[j] / 2).max()
            if spread:
                names = column_labels(self.source) or range(self.d)
                check_spread(float(spread), f"Column {names[j]!r} of X" if j < self.d else "y")
        self.means, self.norms = sums * self.fit_intercept, np.sqrt(squares)
        self.centred_squares = squares - self.means**2
        self.varies = self.norms[: self.d] > self._double_noise()

    def _fill(self, first: int, block: Floats) -> None:
        self._shift(self.X, self.Y, self.roots, first, block)

    def _shift(self, X: Any, Y: Floats, roots: Floats, first: int, block: Floats) -> None:
        if block.flags.c_contiguous:
            shift_rows(X, Y, self.origin, roots, first, block)
        else:
            shift_columns(X, Y, self.origin, roots, first, block.T)

    def _total(self, product: Callable[[Floats], Floats], shape: tuple[int, ...]) -> Floats:
        def add(total: Floats, block: Floats) -> Floats:
            return np.add(total, product(block), out=total)

        parts = self._fold(add, np.zeros(shape), shortest=2 * self.n_leading)
        with np.errstate(all="ignore"):
            return sum(parts[1:], parts[0])

    def _fold(
        self, absorb: Callable[[Floats, Floats], Floats], start: Floats, shortest: int
    ) -> list[Floats]:
        """For each share of the rows, the result of absorbing its blocks in turn."""
        N, width = len(self.Y), self.width
        n_shares = min(N_SHARES, 2 * (N * width // (2 * SHARE_CELLS)))
        n_shares *= self.n_leading <= WIDEST_SHARED and N_SHARES * self.n_leading < N
        shares = blocks(N, N, max(n_shares, 1))
        height = max(BLOCK_CELLS // width, SHORTEST_BLOCK * self.n_leading // width, shortest)
        parts = [start.copy() for _ in shares]
        layout: Any = "F" if width <= WIDEST_NARROW else "C"

        def fold(s: int) -> Iterator[None]:
            first, stop = shares[s].start, shares[s].stop
            space = np.empty(min(height, stop - first) * width)
            for i in range(first, stop, height):
                block = space[: (stop - i) * width].reshape(-1, width, order=layout)
                with np.errstate(all="ignore"):  # `_measure` names the cause
                    self._fill(i, block)
                    parts[s] = absorb(parts[s], block)
                yield

        run_all(fold, range(len(shares)), self.n_threads)
        return parts
