"""Figures, sliders and live source for the chapters. Needs the `book` extra."""

from mlbook._extras import book_extra

with book_extra():
    from mlbook.plotting._classes import decision_regions, scatter_classes
    from mlbook.plotting._display import record, show, slider, source
    from mlbook.plotting._fp_tree import plot_fp_tree
    from mlbook.plotting._margin import plot_margin
    from mlbook.plotting._network import plot_network
    from mlbook.plotting._style import COLORS, GREY, MARKERS, plain_text, use_style
    from mlbook.plotting._tree import plot_tree

__all__ = [
    "COLORS",
    "GREY",
    "MARKERS",
    "decision_regions",
    "plain_text",
    "plot_fp_tree",
    "plot_margin",
    "plot_network",
    "plot_tree",
    "record",
    "scatter_classes",
    "show",
    "slider",
    "source",
    "use_style",
]
