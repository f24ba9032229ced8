"""The results as one picture."""

from pathlib import Path
from statistics import geometric_mean

import matplotlib as mpl
from matplotlib.figure import Figure

from mlbook.plotting import COLORS, GREY

DESCRIPTION = "Speed-ups by task, on a log scale: a dot for each workload, and a bar at their mean."


def draw(speed_ups: dict[tuple[str, str], list[float]], path: Path) -> None:
    """A line for each task and peer, with the greatest mean at the top."""
    ranked = sorted(speed_ups.items(), key=lambda item: geometric_mean(item[1]))
    figure = Figure(figsize=(7.5, 1 + 0.21 * len(ranked)), layout="constrained")
    ax = figure.subplots()
    for height, (_, ratios) in enumerate(ranked):
        ax.plot(ratios, [height] * len(ratios), "o", color=COLORS[0], markersize=4, alpha=0.6)
        ax.plot(geometric_mean(ratios), height, "|", color="black", markersize=11, mew=2)
    ax.axvline(1, color=COLORS[1], linewidth=1)
    names = [task if peer == "scikit-learn" else f"{task}, {peer}" for (task, peer), _ in ranked]
    ax.set_yticks(range(len(ranked)), [name.replace("`", "") for name in names], fontsize=9)
    ax.set(xscale="log", ylim=(-1, len(ranked)), xlabel="times as fast as the peer")
    ax.set_title("The peer is scikit-learn unless another is named", fontsize=10)
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.tick_params(top=True, labeltop=True)
    ax.grid(axis="y", color=GREY, alpha=0.15)
    # No date and no random names, so that the file changes only when the results do.
    with mpl.rc_context({"svg.hashsalt": "mlbook"}):
        figure.savefig(path, metadata={"Date": None})
