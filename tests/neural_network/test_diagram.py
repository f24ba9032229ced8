import matplotlib.pyplot as plt
import numpy as np
import pytest

from mlbook.plotting import plot_network

UNITS = [["a", "b", "c"], ["d", "e"], ["f"]]
WEIGHTS = [[[1, 2, 3], [4, 5, 6]], [[7, -8]]]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def connections(ax):
    """Each arrow's weight, with the units nearest to its tail and its tip."""
    units = {text.get_text(): text.get_position() for text in ax.texts if text.get_text().isalpha()}
    weights = [text.get_text() for text in ax.texts if text.get_text() not in units]

    def nearest(point):
        return min(units, key=lambda name: np.linalg.norm(point - units[name]))

    ends = [nearest(arrow.get_xy()[3]) + nearest(arrow.get_xy()[0]) for arrow in ax.patches]
    return dict(zip(ends, weights, strict=True))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {},
            {
                "ad": "1",
                "bd": "2",
                "cd": "3",
                "ae": "4",
                "be": "5",
                "ce": "6",
                "df": "7",
                "ef": "−8",
            },
        ),
        ({"focus": (1, 1)}, {"ae": "4", "be": "5", "ce": "6"}),
        ({"focus": (0, 2), "backward": True}, {"dc": "3", "ec": "6"}),
    ],
)
def test_each_weight_is_on_its_own_arrow(options, expected):
    assert connections(plot_network(UNITS, weights=WEIGHTS, **options)) == expected


def test_labels_stay_text():
    ax = plot_network([[r"$\no$"], ["<b>"]], titles=[r"$\nor$", "$5 or $6"])
    ax.figure.canvas.draw()
    assert [text.get_parse_math() for text in ax.texts] == [False] * 4


@pytest.mark.parametrize("sizes", [[3], [3, 0], [13, 1], [1] * 13])
def test_a_diagram_that_cannot_be_read_is_refused(sizes):
    with pytest.raises(ValueError, match="2 to 12 layers"):
        plot_network([[""] * n for n in sizes])
