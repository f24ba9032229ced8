"""The lasso's working set: the columns that may have a weight, and their Gram matrix."""

from abc import ABC, abstractmethod

import numpy as np

from mlbook._typing import Floats, Ints
from mlbook.linear_model._design import Design
from mlbook.linear_model._sparse_design import SparseDesign

# Up to this many columns, the whole Gram matrix costs about as much as a few passes over X.
NARROW = 400
MOST_MEMBERS = 15_000  # their Gram matrix takes 1.8 GB


def working_set(design: Design, n_fits: int = 1) -> "Columns":
    if isinstance(design, SparseDesign):
        return SparseColumns(design)
    if design.d < design.n_rows and design.d <= NARROW * np.sqrt(n_fits):
        return AllColumns(design)
    return DenseColumns(design)


class Columns(ABC):
    """It only grows. `products` is XᵀY, and `squares` holds each target's squared length."""

    is_whole = False

    def __init__(self, design: Design, products: Floats, squares: Floats) -> None:
        self.products, self.squares = products.T * design.varies, squares
        self.design, self.varies, self.norms = design, design.varies, design.norms[: design.d]
        self.members: Ints = np.empty(0, np.intp)
        self.gram: Floats = np.empty((0, 0))

    def correlations(self, target: int, w: Floats) -> Floats:
        """Xᵀ(y - Xw), for every column."""
        return self._correlations(target, w) if w.any() else self.products[target].copy()

    def admit(self, excess: Floats, most: int) -> None:
        """Add the columns outside the set whose excess is positive, the greatest first."""
        excess[self.members] = 0
        (new,) = np.nonzero((excess > 0) & self.varies)
        if len(new):
            new = np.sort(new[np.argsort(-excess[new] / self.norms[new], kind="stable")[:most]])
            across, own = self._take_in(new)
            self.gram = np.block([[self.gram, across.T], [across, own]])
            self.members = np.append(self.members, new)

    @abstractmethod
    def _correlations(self, target: int, w: Floats) -> Floats: ...

    def _take_in(self, new: Ints) -> tuple[Floats, Floats]:
        """The new columns' products with the members, and with each other."""
        raise NotImplementedError


class AllColumns(Columns):
    """Every column that varies is a member from the start."""

    is_whole = True

    def __init__(self, design: Design) -> None:
        gram, d = design.gram(), design.d
        super().__init__(design, gram[:, d:], design.centred_squares[d:])
        (self.members,) = np.nonzero(design.varies)
        self.gram = gram[np.ix_(self.members, self.members)]

    def _correlations(self, target: int, w: Floats) -> Floats:
        c = self.products[target].copy()
        c[self.members] -= self.gram @ w[self.members]
        return c


class DenseColumns(Columns):
    def __init__(self, design: Design) -> None:
        matrix = design.dense()
        self.X, self.Y = matrix[:, : design.d], matrix[:, design.d :]
        super().__init__(design, self.X.T @ self.Y, np.sum(self.Y**2, axis=0))
        self.rows = np.empty((0, len(matrix)))  # the members, transposed

    def _correlations(self, target: int, w: Floats) -> Floats:
        return (self.Y[:, target] - w[self.members] @ self.rows) @ self.X * self.varies

    def _take_in(self, new: Ints) -> tuple[Floats, Floats]:
        rows = self.X[:, new].T
        across, self.rows = rows @ self.rows.T, np.vstack([self.rows, rows])
        return across, rows @ rows.T


class SparseColumns(Columns):
    design: SparseDesign

    def __init__(self, design: SparseDesign) -> None:
        super().__init__(design, design.products(), design.target_squares())

    def _correlations(self, target: int, w: Floats) -> Floats:
        return np.asarray(self.products[target] - self.design.gram_times(w[:, None])[:, 0])

    def _take_in(self, new: Ints) -> tuple[Floats, Floats]:
        if len(self.members) + len(new) > MOST_MEMBERS:
            raise ValueError(
                f"At this alpha the lasso needs more than {MOST_MEMBERS:,} of the columns at once, "
                "which is its limit. Raise alpha, or use Ridge."
            )
        products = self.design.gram_between(new, np.append(self.members, new))
        return products[:, : len(self.members)], products[:, len(self.members) :]
