"""The loops that fill, centre and multiply a block of a regression's rows."""

from typing import Any

from numpy.typing import NDArray

from mlbook._compile import kernel, rough_kernel
from mlbook._typing import Floats


@kernel
def shift_rows(
    X: NDArray[Any], Y: Floats, origin: Floats, roots: Floats, first: int, block: Floats
) -> None:
    """Fill a block with rows of [1, X - origin, Y - origin], each times its root."""
    d = X.shape[1]
    for i in range(len(block)):
        x, out, root = X[first + i], block[i], roots[first + i]
        out[0] = root
        for j in range(d):
            out[1 + j] = root * (x[j] - origin[j])
        for k in range(Y.shape[1]):
            out[1 + d + k] = root * (Y[first + i, k] - origin[d + k])


@kernel
def shift_columns(
    X: NDArray[Any], Y: Floats, origin: Floats, roots: Floats, first: int, columns: Floats
) -> None:
    """The transpose of that block. Short rows would leave vector instructions nothing to do."""
    d, roots, X, Y = X.shape[1], roots[first:], X[first:], Y[first:]
    for i in range(columns.shape[1]):
        columns[0, i] = roots[i]
    for j in range(d):
        for i in range(columns.shape[1]):
            columns[1 + j, i] = roots[i] * (X[i, j] - origin[j])
    for k in range(Y.shape[1]):
        for i in range(columns.shape[1]):
            columns[1 + d + k, i] = roots[i] * (Y[i, k] - origin[d + k])


@rough_kernel
def multiply_columns(columns: Floats, products: Floats) -> None:
    """Each with each. For a few, BLAS would spend longer rearranging them."""
    for j in range(len(columns)):
        for k in range(j + 1):
            total = 0.0
            for i in range(columns.shape[1]):
                total += columns[j, i] * columns[k, i]
            products[j, k] = products[k, j] = total


@kernel
def centre(matrix: Floats, start: int, sums: Floats, squares: Floats, subtract: bool) -> None:
    """Measure a strip of the columns that `shift_rows` made, and centre it while it is in cache."""
    for i in range(len(matrix)):
        row, root = matrix[i, start:], matrix[i, 0]
        for j in range(len(sums)):
            sums[j] += root * row[j]
            squares[j] += row[j] * row[j]
    for i in range(len(matrix) if subtract else 0):
        row, root = matrix[i, start:], matrix[i, 0]
        for j in range(len(sums)):
            row[j] -= root * sums[j]
