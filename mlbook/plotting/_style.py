"""The book's one look."""

from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib.font_manager import fontManager
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#707070"
# Ten shapes against seven colours: no two of the first seventy classes look the same.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">")
CHINESE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")


def use_style() -> None:
    """Set matplotlib's defaults. The figures stay white, so they also read on a dark page."""
    style: dict[Any, Any] = {
        "axes.prop_cycle": cycler(color=COLORS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": "medium",
        "figure.constrained_layout.use": True,
        "figure.dpi": 130,
        "figure.facecolor": "white",
        "figure.figsize": (6.4, 3.8),
        "font.size": 11.5,
        "legend.fontsize": "small",
        "legend.framealpha": 0.9,
        "lines.linewidth": 2,
    }
    mpl.rcParams.update(style)


def plain_text() -> dict[str, Any]:
    """Text properties for a user's label: `$` is not mathematics, and Chinese finds a font."""
    return {"parse_math": False, "fontfamily": _font_families()}


@cache
def _font_families() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in CHINESE_FONTS if name in installed)]
