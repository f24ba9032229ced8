"""Scores for every pair of classes, and their one-against-one vote."""

import numpy as np

from mlbook._compile import kernel
from mlbook._threads import blocks
from mlbook._typing import Floats, Ints
from mlbook.svm._kernels import Kernel
from mlbook.svm._machines import place_of_pair


def sum_kernels(
    kernel: Kernel | None, queries: Floats, vectors: Floats, table: Floats, n_support: Ints
) -> Floats:
    """Σ β κ(x, xᵢ) for each query and pair. Without a kernel, `queries` holds the κ themselves.

    Each κ is computed once, and serves all the machines that its support vector is part of.
    """
    n_classes = len(n_support)
    scores = np.zeros((len(queries), n_classes * (n_classes - 1) // 2))
    for columns in blocks(table.shape[1], max(768, 100_000 // len(queries))):
        tile = queries[:, columns] if kernel is None else kernel.block(queries, vectors[columns])
        start = -columns.start
        for c, count in enumerate(n_support.tolist()):
            own = slice(max(start, 0), max(start + count, 0))
            if own.start < min(own.stop, tile.shape[1]):
                add_shares(scores, tile[:, own] @ table[:, columns][:, own].T, c)
            start += count
    return scores


@kernel
def add_shares(scores: Floats, shares: Floats, c: int) -> None:
    """Add what class c's support vectors give to the score of each pair that c is in."""
    n_classes = shares.shape[1] + 1
    for line in range(n_classes - 1):
        first, second = (line, c) if line < c else (c, line + 1)
        pair = place_of_pair(first, second, n_classes)
        for q in range(len(scores)):
            scores[q, pair] += shares[q, line]


@kernel
def count_votes(scores: Floats, votes: Floats, break_ties: bool) -> None:
    """Each class's wins. To break ties, add its total score squashed into (−1/3, 1/3)."""
    n_classes = votes.shape[1]
    for q in range(len(scores)):
        start = 0
        for c in range(n_classes):
            wins, total, pair = 0, 0.0, c - 1
            for earlier in range(c):
                wins += scores[q, pair] <= 0
                total -= scores[q, pair]
                pair += n_classes - earlier - 2
            for pair in range(start, start + n_classes - c - 1):
                wins += scores[q, pair] > 0
                total += scores[q, pair]
            start += n_classes - c - 1
            votes[q, c] = wins + (total / (3 * (abs(total) + 1)) if break_ties else 0.0)
