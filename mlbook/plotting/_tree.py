"""A decision tree, drawn from left to right so that many leaves stay readable."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from mlbook.plotting._style import COLORS, GREY, plain_text
from mlbook.tree import describe_nodes

MOST_BOXES = 300
LINE_LENGTH = 26
# In inches, like the whole layout.
PADDING, COLUMN_GAP, ROW_GAP, NARROWEST = 0.06, 0.26, 0.08, 6.4


def plot_tree(
    decision_tree: Any,
    *,
    feature_names: Sequence[Any] | None = None,
    class_names: Sequence[Any] | None = None,
    max_depth: int | None = None,
) -> Figure:
    """Draw a tree from `mlbook.tree` on a new figure, which is as large as the boxes need.

    A box holds the condition that leads to it and what it would predict. Leaves are coloured,
    by class in a classifier. More than 300 boxes are refused: set `max_depth`.
    """
    nodes = []
    for node in describe_nodes(decision_tree, feature_names, class_names, max_depth):
        nodes.append(node)
        if len(nodes) > MOST_BOXES:
            raise ValueError(f"The drawing would have over {MOST_BOXES} boxes. Pass max_depth.")
    tree = decision_tree.tree_
    figure = plt.figure(layout="none")
    ax = figure.add_axes((0, 0, 1, 1))
    ax.axis("off")
    texts = {}
    for node in nodes:
        lines = node.condition or "all rows", f"{node.answer} ({node.evidence})"
        label = "\n".join(textwrap.fill(line, LINE_LENGTH) for line in lines)
        label += " ..." if node.is_cut_off else ""
        texts[node.node] = ax.text(0, 0, label, va="center", fontsize=9, **plain_text())
    sizes = np.array([text.get_window_extent().size for text in texts.values()]) / figure.dpi
    sizes += 2 * PADDING

    # A depth has its own column, and a subtree its own rows, so no two boxes can meet.
    widths = np.zeros(1 + max(node.depth for node in nodes))
    np.maximum.at(widths, [node.depth for node in nodes], sizes[:, 0])
    lefts, height = np.cumsum([0, *(widths + COLUMN_GAP)]), sizes[:, 1].max()
    ends = [node.node for node in nodes if node.is_leaf or node.is_cut_off]
    level = {node: row * (height + ROW_GAP) for row, node in enumerate(ends)}
    for node in reversed(nodes):
        left, width, colour = lefts[node.depth], widths[node.depth], np.ones(3)
        if node.node not in level:
            rows = [level[child] for child in tree.children(node.node)]
            level[node.node] = y = (rows[0] + rows[-1]) / 2
            bends = left + width + np.array([0, 0.5, 0.5, 1]) * COLUMN_GAP
            for row in rows:
                ax.plot(bends, [y, y, row, row], color=GREY, linewidth=1, solid_capstyle="butt")
        elif node.is_leaf:
            label_index = tree.value[node.node].argmax() * hasattr(decision_tree, "classes_")
            colour = 0.75 + 0.25 * np.array(to_rgb(COLORS[label_index % len(COLORS)]))
        corner = left, level[node.node] - height / 2
        ax.add_patch(plt.Rectangle(corner, width, height, facecolor=colour, edgecolor=GREY))
        texts[node.node].set_position((left + PADDING, level[node.node]))

    across, down = max(lefts[-1], NARROWEST), len(ends) * (height + ROW_GAP) + ROW_GAP
    margin, top = (across - lefts[-1] + COLUMN_GAP) / 2, -height / 2 - ROW_GAP
    ax.set(xlim=(-margin, across - margin), ylim=(top + down, top))
    figure.set_size_inches(across, down)
    return figure
