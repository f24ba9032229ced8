"""Labelled points in the plane, and the regions that a classifier gives to each class."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.legend import Legend
from matplotlib.transforms import ScaledTranslation

from mlbook._typing import Floats
from mlbook._validation import as_labels, as_numbers, column_labels
from mlbook.plotting._style import COLORS, MARKERS, plain_text

MOST_CLASSES = len(COLORS) * len(MARKERS)


def scatter_classes(
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    classes: Any = None,
    legend: bool = True,
    size: float = 26,
) -> Axes:
    """Draw two columns, with a colour and a shape for each class.

    A DataFrame's column names label the axes. Give `classes` to keep each class's look when
    some are absent from y.
    """
    ax = ax or plt.subplots()[1]
    points = _two_columns(X)
    present, codes = as_labels(y, len(points))
    position = _positions(present if classes is None else [*classes, *present])
    handles = [
        ax.scatter(
            points[codes == code, 0],
            points[codes == code, 1],
            s=size,
            color=COLORS[position[label] % len(COLORS)],
            marker=MARKERS[position[label] % len(MARKERS)],
            edgecolors="white",
            linewidths=0.4,
        )
        for code, label in enumerate(present)
    ]
    if legend:
        # Set afterwards, because matplotlib drops a label that starts with an underscore.
        for text, label in zip(_legend_above(ax, handles).get_texts(), present, strict=True):
            text.set(text=str(label), **plain_text())
    if names := column_labels(X):
        ax.set_xlabel(str(names[0]), **plain_text())
        ax.set_ylabel(str(names[1]), **plain_text())
    else:
        ax.set(xlabel="$x_1$", ylabel="$x_2$")
    return ax


def decision_regions(
    model: Any, X: Any, y: Any, ax: Axes | None = None, *, resolution: int = 300, **options: Any
) -> Axes:
    """Shade the plane by a fitted classifier's predictions, under the points X with labels y.

    `options` go to `scatter_classes`.
    """
    if not hasattr(model, "classes_"):
        raise ValueError("decision_regions needs a fitted classifier.")
    classes = [*options.pop("classes", []), *model.classes_]
    points = _two_columns(X)
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.06 * (high - low), 1.0)
    across, up = np.linspace(low - margin, high + margin, resolution).T
    grid: Any = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    if names := column_labels(X):
        grid = pd.DataFrame(grid, columns=names)
    position = _positions(classes)
    predicted, codes = as_labels(model.predict(grid), len(grid))
    shades = to_rgba_array([COLORS[position[c] % len(COLORS)] for c in predicted], alpha=0.2)
    ax = scatter_classes(X, y, ax, classes=classes, **options)
    extent = across[0], across[-1], up[0], up[-1]
    image = shades[codes].reshape(resolution, resolution, 4)
    ax.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="nearest")
    return ax


def _legend_above(ax: Axes, handles: list[Any]) -> Legend:
    """There it hides no point. It clears a title of one line, if the axes have one by now."""
    lift = ScaledTranslation(0, 0.25 * bool(ax.get_title()), ax.figure.dpi_scale_trans)
    return ax.legend(
        handles,
        ["class"] * len(handles),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        bbox_transform=ax.transAxes + lift,
        ncols=min(len(handles), 5),
        frameon=False,
        borderaxespad=0,
    )


def _two_columns(X: Any) -> Floats:
    points = as_numbers(X, "X")
    if points.shape[1] != 2:
        raise ValueError(f"A plot of the plane needs 2 columns; X has {points.shape[1]}.")
    return points


def _positions(classes: Any) -> dict[Any, int]:
    distinct = dict.fromkeys(classes)
    if len(distinct) > MOST_CLASSES:
        raise ValueError(
            f"{len(distinct)} classes cannot be told apart; the limit is {MOST_CLASSES}."
        )
    return {label: i for i, label in enumerate(distinct)}
