"""An FP-tree, drawn with each node in the row of its item, so that a chain of links is a line."""

from collections.abc import Collection

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from mlbook.patterns import FPTree
from mlbook.plotting._style import COLORS, GREY, plain_text

MOST_NODES = 100
MARKED, MARKED_FILL = COLORS[1], "#F7DFCC"


def plot_fp_tree(
    tree: FPTree, ax: Axes | None = None, *, marked: Collection[int] = (), n_columns: int = 1
) -> Axes:
    """Draw a tree from `mlbook.patterns`, with its header table on the left.

    A node shows its count, and a dotted line joins the nodes of one item. The paths from the root
    to the `marked` nodes stand out. There is room for at least `n_columns` leaves.
    """
    nodes = tree.nodes
    if max(len(nodes), len(tree.header)) > MOST_NODES:
        raise ValueError(
            f"The drawing would have over {MOST_NODES} nodes. Use fewer baskets or raise "
            "min_support."
        )
    row_of = {item: row for row, item in enumerate(tree.header, 1)}
    xs, ys = _columns(tree), [0, *(row_of[node.item] for node in nodes[1:])]
    n_columns = max(n_columns, int(max(xs)) + 1)
    if ax is None:
        size = max(6.4, 2 + 0.6 * n_columns), 0.8 + 0.5 * len(row_of)
        ax = plt.subplots(figsize=size)[1]

    on_paths = set(marked)
    for n, (_, count, parent, _) in reversed(list(enumerate(nodes))):
        colour, width = (MARKED, 2.6) if n in on_paths else (GREY, 1.2)
        if parent is not None:
            if n in on_paths:
                on_paths.add(parent)
            # A subtree has its own columns, so the edge drops past other rows without a collision.
            edge = [xs[parent], xs[n], xs[n]], [ys[parent], ys[parent] + 0.55, ys[n]]
            ax.plot(*edge, color=colour, linewidth=width)
        fill = MARKED_FILL if n in marked else "white"
        box = {"boxstyle": "round,pad=0.35", "fc": fill, "ec": colour, "lw": width}
        ax.text(xs[n], ys[n], str(count) if n else "root", ha="center", va="center", bbox=box)

    for item, row in row_of.items():
        end = max((xs[n] for n in tree.chain(item)), default=-0.6)
        ax.plot([-0.6, end], [row, row], ":", color=COLORS[0], linewidth=1.2, zorder=1)
    labels = [f"{item}: {count}" for item, (count, _) in tree.header.items()]
    ax.set_yticks(list(row_of.values()), labels, **plain_text())
    ax.set(xticks=[], xlim=(-0.6, n_columns - 0.4), ylim=(len(row_of) + 0.5, -0.5))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def _columns(tree: FPTree) -> list[float]:
    """Each leaf has a column, and a node stands over the middle of its leaves."""
    parents = [node.parent or 0 for node in tree.nodes]
    widths = np.zeros(len(parents))
    for n in reversed(range(len(parents))):  # a child is always newer than its parent
        widths[n] = max(widths[n], 1)
        widths[parents[n]] += widths[n] if n else 0
    lefts, used = np.zeros((2, len(parents)))
    for n, parent in list(enumerate(parents))[1:]:
        lefts[n] = lefts[parent] + used[parent]
        used[parent] += widths[n]
    return list(lefts + (widths - 1) / 2)
