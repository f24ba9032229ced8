"""Describe a batch's nodes as leaves, and fill in their entries.

Each kernel also gives every node a *scale*: the size of its purities, or 0 if no split can help.
"""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from mlbook._compile import kernel, subroutine, unsigned
from mlbook._instructions import keep_loops_short
from mlbook._typing import Floats
from mlbook.tree._batch import Batch
from mlbook.tree._purity import AMOUNT, COUNT, TARGET, WEIGHT, Rules, leaf_score, leaf_value
from mlbook.tree._structure import Tree


class Source(NamedTuple):
    """What entries are made from."""

    y: NDArray[Any]
    weights: Floats
    share_gaps: bool


@subroutine
def gather(batch: Batch, m: int, source: Source) -> tuple[float, float]:
    """Read a node's targets and weights once, for all its features. Total its weight and count."""
    weight = count = 0.0
    for e in range(unsigned(batch.offsets[m]), unsigned(batch.offsets[m + 1])):
        row, share, entry = batch.rows[e], batch.shares[e], batch.entries[e]
        entry[TARGET], entry[COUNT] = source.y[row], share if source.share_gaps else 1.0
        entry[WEIGHT] = entry[AMOUNT] = share * source.weights[row]
        weight, count = weight + entry[WEIGHT], count + entry[COUNT]
    return weight, count


@kernel
def summarise_labels(
    batch: Batch, source: Source, rules: Rules, tree: Tree, scales: Floats
) -> None:
    """A node's value is its class shares."""
    keep_loops_short()
    for m in range(len(scales)):
        node, (weight, count) = batch.first_node + m, gather(batch, m, source)
        entries, shares = batch.entries[batch.offsets[m] : batch.offsets[m + 1]], tree.value[node]
        if rules.one_slot is None:
            for e in range(len(entries)):
                shares[unsigned(entries[e, TARGET])] += entries[e, WEIGHT]
        else:  # two sums that stay in registers
            first = second = 0.0
            for e in range(len(entries)):
                first += entries[e, WEIGHT] * (1 - entries[e, TARGET])
                second += entries[e, WEIGHT] * entries[e, TARGET]
            shares[0], shares[1] = first, second
            for e in range(len(entries)):  # √2, as Gini is twice the squared error
                entries[e, AMOUNT] *= math.sqrt(2) * (entries[e, TARGET] - second / weight)
        n_present = 0
        for c in range(len(shares)):
            shares[c], n_present = shares[c] / weight, n_present + int(shares[c] > 0)
        tree.weighted_n_node_samples[node], tree.n_node_samples[node] = weight, count
        scales[m] = weight * (n_present > 1)


@kernel
def summarise_numbers(
    batch: Batch, source: Source, rules: Rules, tree: Tree, scales: Floats
) -> None:
    """A node's value is its mean. Residuals from each node's own mean keep their digits."""
    keep_loops_short()
    entries = batch.entries
    for m in range(len(scales)):
        node, (weight, count) = batch.first_node + m, gather(batch, m, source)
        origin, total = entries[batch.offsets[m], TARGET], 0.0
        for e in range(unsigned(batch.offsets[m]), unsigned(batch.offsets[m + 1])):
            total += entries[e, WEIGHT] * (entries[e, TARGET] - origin)
        mean, squares = total / weight, 0.0
        for e in range(unsigned(batch.offsets[m]), unsigned(batch.offsets[m + 1])):
            residual = entries[e, TARGET] - origin - mean
            entries[e, AMOUNT] = entries[e, WEIGHT] * residual
            squares += entries[e, AMOUNT] * residual
        tree.value[node, 0], tree.impurity[node] = origin + mean, squares / weight
        tree.weighted_n_node_samples[node], tree.n_node_samples[node] = weight, count
        scales[m] = squares


@kernel
def summarise_gradients(
    batch: Batch, source: Source, rules: Rules, tree: Tree, scales: Floats
) -> None:
    """Targets are gradients, and weights second derivatives. A node's cost is minus its score."""
    keep_loops_short()
    entries = batch.entries
    for m in range(len(scales)):
        node, (H, count), G, size = batch.first_node + m, gather(batch, m, source), 0.0, 0.0
        for e in range(unsigned(batch.offsets[m]), unsigned(batch.offsets[m + 1])):
            entries[e, AMOUNT] = g = entries[e, TARGET]
            G, size = G + g, size + abs(g)
        tree.value[node, 0] = leaf_value(G, H, rules.l1, rules.l2)
        tree.impurity[node] = -leaf_score(G, H, rules.l1, rules.l2) / H
        tree.weighted_n_node_samples[node], tree.n_node_samples[node] = H, count
        scales[m] = leaf_score(size, H, rules.l1, rules.l2)
