"""A feedforward network as circles and arrows."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgba

from mlbook.plotting._style import COLORS, GREY, plain_text

MOST_UNITS = 12
GAP, RADIUS = 2.1, 0.39  # between layers, and of a unit; the units of a layer are 1 apart


def plot_network(
    labels: Sequence[Sequence[str]],
    ax: Axes | None = None,
    *,
    titles: Sequence[str] = (),
    weights: Sequence[Any] | None = None,
    focus: tuple[int, int] | None = None,
    backward: bool = False,
    math: bool = False,
) -> Axes:
    """Draw a circle for each label, with a column for each layer and the input on the left.

    Parameters
    ----------
    labels : list of lists of str
        The text in each unit. It is plain text, unless `math` is true.
    titles : list of str
        One above each layer.
    weights : list of arrays of shape (n_out, n_in)
        Written on the arrows.
    focus : (layer, unit)
        Shade this unit, and give arrows only to the connections into it.
    backward : bool
        The arrows bring values to `focus` from the layer after it instead.
    """
    sizes = [len(layer) for layer in labels]
    if len(sizes) < 2 or min(sizes) < 1 or max(*sizes, len(sizes)) > MOST_UNITS:
        raise ValueError(f"A diagram needs 2 to {MOST_UNITS} layers of 1 to {MOST_UNITS} units.")
    ax = ax or plt.subplots()[1]
    style, color = {} if math else plain_text(), COLORS[backward]
    place = {
        (layer, j): np.array([GAP * layer, (n - 1) / 2 - j])
        for layer, n in enumerate(sizes)
        for j in range(n)
    }
    faint = []
    for layer in range(1, len(sizes)):
        for j, k in product(range(sizes[layer]), range(sizes[layer - 1])):
            source, target = ((layer - 1, k), (layer, j))[:: -1 if backward else 1]
            if focus not in (None, target):
                faint.append([place[source], place[target]])
                continue
            text = "" if weights is None else f"{weights[layer - 1][j][k]:.3g}".replace("-", "−")
            _arrow(ax, place[source], place[target], text, GREY if focus is None else color)
    ax.add_collection(LineCollection(faint, colors="#D0D0D0", linewidths=1, zorder=0))
    _circles(ax, list(place.values()), "white")
    if focus is not None:
        _circles(ax, [place[focus]], to_rgba(color, 0.25))
    for (layer, j), (x, y) in place.items():
        ax.text(x, y, labels[layer][j], ha="center", va="center", **style)
    for layer, title in enumerate(titles):
        ax.text(GAP * layer, max(sizes) / 2, title, ha="center", va="bottom", **style)
    ax.set(xlim=(-0.6, GAP * (len(sizes) - 1) + 0.6), aspect="equal")
    ax.set_ylim(-max(sizes) / 2, max(sizes) / 2 + 0.3 * bool(titles))
    ax.axis("off")
    return ax


def _arrow(ax: Axes, start: Any, end: Any, text: str, color: str) -> None:
    along = (end - start) / np.linalg.norm(end - start)
    start, end = start + RADIUS * along, end - RADIUS * along
    ax.arrow(*start, *(end - start), color=color, head_width=0.07, length_includes_head=True)
    if text:
        x, y = start + 0.27 * (end - start)  # away from the middle, where arrows cross
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.text(x, y, text, ha="center", va="center", bbox=box)


def _circles(ax: Axes, centres: Any, fill: Any) -> None:
    shape = 2 * RADIUS, 2 * RADIUS, 0
    where: dict[str, Any] = {"units": "xy", "offsets": centres, "offset_transform": ax.transData}
    ax.add_collection(EllipseCollection(*shape, facecolors=fill, edgecolors="black", **where))
