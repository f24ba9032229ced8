"""A support vector machine in the plane: its boundary, its band and its rows."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mlbook._typing import Floats
from mlbook._validation import as_labels
from mlbook.plotting._classes import _two_columns, scatter_classes
from mlbook.plotting._style import COLORS, MARKERS

CASES = {r"$\alpha = 0$": "#A0A0A0", r"$0 < \alpha < C$": "black", r"$\alpha = C$": COLORS[1]}


def plot_margin(
    score: Callable[[Floats], Any],
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    alpha: Any = None,
    C: float = np.inf,
) -> Axes:
    """Draw the curves where `score` is −1, 0 and +1, under the points X with labels y.

    A point's shape shows its class. So does its colour, unless `alpha` is given: then the colour
    shows whether its α is 0, between 0 and C, or C.
    """
    ax = ax or plt.subplots()[1]
    points = _two_columns(X)
    low, high = points.min(axis=0), points.max(axis=0)
    border = 0.08 * (high - low).max() or 1.0
    across, up = np.linspace(low - border, high + border, 90).T
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    scores = np.reshape(score(grid.reshape(-1, 2)), grid.shape[:2])
    ax.contourf(across, up, scores, [-1, 1], colors="#EEEEEE")
    lines: dict[str, Any] = {"linestyles": ["--", "-", "--"], "linewidths": [0.8, 1.6, 0.8]}
    ax.contour(across, up, scores, [-1, 0, 1], colors="black", zorder=1, **lines)
    ax.set(xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
    if alpha is None:
        return scatter_classes(X, y, ax, legend=False)
    case = (np.asarray(alpha) > 0).astype(int) + (np.asarray(alpha) >= C)
    colours, codes = np.array(list(CASES.values()))[case], as_labels(y, len(points))[1]
    for code in np.unique(codes):
        (x1, x2), fills = points[codes == code].T, colours[codes == code]
        ax.scatter(x1, x2, s=48, c=fills, marker=MARKERS[code], edgecolors="white")
    keys = [Line2D([], [], color=colour, linewidth=7) for colour in CASES.values()]
    ax.legend(keys, CASES, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax
