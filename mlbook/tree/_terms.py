"""What a model tree's lines are linear in, and their value at a row."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import kernel
from mlbook._typing import Floats, Ints

# A column with more categories than this is only asked about.
MOST_CATEGORIES = 10
NUMBER = -1


class Terms(NamedTuple):
    """Each term is a numeric column, or is 1 for one category of a column and 0 for the others."""

    features: Ints
    categories: Ints  # a code, or NUMBER

    @classmethod
    def for_columns(cls, n_categories: list[int | None]) -> Self:
        pairs = []
        for j, n in enumerate(n_categories):
            if n is None:
                pairs.append((j, NUMBER))
            elif 2 <= n <= MOST_CATEGORIES:
                pairs += [(j, code) for code in range(n == 2, n)]  # of two, one says it all
        return cls(*np.array(pairs, np.intp).reshape(-1, 2).T.copy())

    def of(self, X: NDArray[Any]) -> Floats:
        """The terms of encoded rows. An unseen category is a gap."""
        terms = np.ascontiguousarray(X.take(self.features, axis=1), np.float64)
        (indicators,) = np.nonzero(self.categories != NUMBER)
        if len(indicators):
            codes = terms[:, indicators]
            terms[:, indicators] = np.where(
                codes >= 0, codes == self.categories[indicators], np.nan
            )
        return terms


@kernel
def evaluate_lines(values: Floats, terms: Floats, nodes: Ints, out: Floats) -> None:
    """A node's values are its mean target, the terms' means, and their slopes."""
    p = terms.shape[1]
    for i in range(len(nodes)):
        line, total = values[nodes[i]], 0.0
        for j in range(p):
            change = terms[i, j] - line[1 + j]
            total += line[1 + p + j] * change if change == change else 0.0
        out[i] = line[0] + total
