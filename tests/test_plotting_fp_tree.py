import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest

from mlbook import plotting
from mlbook.patterns import fp_tree
from tests.test_plotting import AWKWARD, headless  # noqa: F401


def boxes(ax):
    ax.figure.canvas.draw()
    return [text.get_bbox_patch() for text in ax.texts]


def test_each_count_stands_in_the_row_of_its_item():
    tree = fp_tree([["a", "b"], ["a", "b"], ["a", "c"], ["c"]], 0.5)
    ax = plotting.plot_fp_tree(tree, marked=tree.chain("b"))
    rows = dict(zip(ax.get_yticks(), [t.get_text() for t in ax.get_yticklabels()], strict=True))
    drawn = sorted((rows.get(t.get_position()[1], ""), t.get_text()) for t in ax.texts)
    assert drawn == [("", "root"), ("a: 3", "3"), ("b: 2", "2"), ("c: 2", "1"), ("c: 2", "1")]
    thick = {t.get_text() for t in ax.texts if t.get_bbox_patch().get_linewidth() > 2}
    assert thick == {"root", "3", "2"}


def test_no_two_boxes_meet():
    baskets = [np.flatnonzero(row) for row in np.random.default_rng(0).random((30, 6)) < 0.5]
    extents = [
        box.get_window_extent() for box in boxes(plotting.plot_fp_tree(fp_tree(baskets, 0.1)))
    ]
    assert len(extents) > 30
    assert not any(a.overlaps(b) for a, b in itertools.combinations(extents, 2))


def test_users_items_stay_text():
    ax = plotting.plot_fp_tree(fp_tree([AWKWARD], 1.0))
    assert len(boxes(ax)) == 4  # drawing raises if a label is read as mathematics
    assert {t.get_text() for t in ax.get_yticklabels()} == {f"{item}: 1" for item in AWKWARD}


def test_an_empty_tree_is_a_root_and_a_large_one_is_refused():
    assert len(boxes(plotting.plot_fp_tree(fp_tree([["a"], ["b"]], 1.0), plt.gca()))) == 1
    with pytest.raises(ValueError, match="over 100 nodes"):
        plotting.plot_fp_tree(fp_tree([range(200)], 1.0))
