import matplotlib.pyplot as plt
from matplotlib.colors import to_rgba_array
from numpy.testing import assert_allclose

from mlbook.plotting import plot_margin
from mlbook.plotting._margin import CASES


def test_the_curves_are_the_scores_levels_and_the_colours_are_the_cases():
    X, y = [[-3, 0], [-0.5, 1], [0.2, 2], [0.5, 3]], [-1, -1, 1, 1]
    ax = plot_margin(lambda Z: 2 * Z[:, 0] + 1, X, y, alpha=[0, 1, 2, 2], C=2)
    _, curves, negative, positive = ax.collections
    for path, place in zip(curves.get_paths(), [-1, -0.5, 0], strict=True):
        assert_allclose(path.vertices[:, 0], place, atol=1e-9)
    colours = to_rgba_array(list(CASES.values()))
    assert_allclose(negative.get_facecolors(), colours[[0, 1]])
    assert_allclose(positive.get_facecolors(), colours[[2, 2]])
    plt.close(ax.figure)
