"""Describe a batch's nodes as leaves, and fill in their entries.

Each kernel also gives every node a *scale*: the size of its purities, or 0 if no split can help.
"""

import math
from typing import Any

from numpy.typing import NDArray

from mlbook._compile import kernel, unsigned
from mlbook._typing import Floats
from mlbook.tree._batch import Batch
from mlbook.tree._purity import AMOUNT, COUNT, TARGET, WEIGHT, Rules, leaf_score, leaf_value
from mlbook.tree._structure import Tree


@kernel
def gather_entries(batch: Batch, y: NDArray[Any], weights: Floats, share_gaps: bool) -> None:
    """Read each row's target and weight once, for all the features that will be tried."""
    for e in range(len(batch.rows)):
        row, share = batch.rows[e], batch.shares[e]
        batch.entries[e, TARGET], batch.entries[e, WEIGHT] = y[row], share * weights[row]
        batch.entries[e, COUNT] = share if share_gaps else 1.0


@kernel
def summarise_labels(batch: Batch, rules: Rules, tree: Tree, scales: Floats) -> None:
    """A node's value is its class shares."""
    entries = batch.entries
    for m in range(len(scales)):
        node, weight, count, is_mixed = batch.first_node + m, 0.0, 0.0, False
        first_label = entries[batch.offsets[m], TARGET]
        for e in range(unsigned(batch.offsets[m]), unsigned(batch.offsets[m + 1])):
            entries[e, AMOUNT] = entries[e, WEIGHT]
            tree.value[node, unsigned(entries[e, TARGET])] += entries[e, WEIGHT]
            weight, count = weight + entries[e, WEIGHT], count + entries[e, COUNT]
            is_mixed |= entries[e, TARGET] != first_label
        for c in range(tree.value.shape[1]):
            tree.value[node, c] /= weight
        if rules.one_slot is not None and is_mixed:  # √2, as Gini is twice the squared error
            mean = tree.value[node, 1]
            for e in range(unsigned(batch.offsets[m]), unsigned(batch.offsets[m + 1])):
                entries[e, AMOUNT] *= math.sqrt(2) * (entries[e, TARGET] - mean)
        tree.weighted_n_node_samples[node], tree.n_node_samples[node] = weight, count
        scales[m] = weight * is_mixed


@kernel
def summarise_numbers(batch: Batch, rules: Rules, tree: Tree, scales: Floats) -> None:
    """A node's value is its mean. Residuals from each node's own mean keep their digits."""
    entries = batch.entries
    for m in range(len(scales)):
        node, weight, count, total = batch.first_node + m, 0.0, 0.0, 0.0
        origin = entries[batch.offsets[m], TARGET]
        for e in range(unsigned(batch.offsets[m]), unsigned(batch.offsets[m + 1])):
            weight, count = weight + entries[e, WEIGHT], count + entries[e, COUNT]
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
def summarise_gradients(batch: Batch, rules: Rules, tree: Tree, scales: Floats) -> None:
    """Targets are gradients, and weights second derivatives. A node's cost is minus its score."""
    entries = batch.entries
    for m in range(len(scales)):
        node, G, H, size = batch.first_node + m, 0.0, 0.0, 0.0
        for e in range(unsigned(batch.offsets[m]), unsigned(batch.offsets[m + 1])):
            entries[e, AMOUNT] = g = entries[e, TARGET]
            G, H, size = G + g, H + entries[e, WEIGHT], size + abs(g)
        tree.value[node, 0] = leaf_value(G, H, rules.l1, rules.l2)
        tree.impurity[node] = -leaf_score(G, H, rules.l1, rules.l2) / H
        tree.weighted_n_node_samples[node] = H
        tree.n_node_samples[node] = batch.offsets[m + 1] - batch.offsets[m]
        scales[m] = leaf_score(size, H, rules.l1, rules.l2)
