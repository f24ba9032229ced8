import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose

from mlbook import neighbors, plotting
from mlbook.neighbors import KNeighborsClassifier

AWKWARD = [r"$\notacommand$", "<b>bold</b>", "_hidden"]


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    with plt.rc_context():
        plotting.use_style()
        yield
    plt.close("all")


def draw(step):
    figure, ax = plt.subplots(figsize=(0.5, 0.5), layout="none")
    ax.set(facecolor=str(float(np.sum(step)) % 1), xticks=[], yticks=[])
    return figure


def test_each_region_has_the_colour_of_the_points_in_it():
    X = pd.DataFrame({"across": [0, 10, 0], "up": [0, 0, 5]})
    y = ["c", "a", "b"]
    model = KNeighborsClassifier(1).fit(X, y)
    ax = plotting.decision_regions(model, X[:2].iloc[::-1], y[1::-1])  # "b" is not drawn
    assert [points.get_facecolor()[0, :3].tolist() for points in ax.collections] == [
        list(to_rgb(plotting.COLORS[i])) for i in (0, 2)
    ]
    (image,) = plotting.decision_regions(model, X, y).images
    assert image.origin == "lower"
    for (row, column), label in zip([(0, 0), (0, -1), (-1, 0)], y, strict=True):
        colour = plotting.COLORS["abc".index(label)]
        assert_allclose(image.get_array()[row, column, :3], to_rgb(colour))


def test_users_text_stays_text_in_a_figure():
    X = pd.DataFrame(np.eye(3, 2), columns=AWKWARD[:2])
    ax = plotting.decision_regions(KNeighborsClassifier(1).fit(X, AWKWARD), X, AWKWARD)
    ax.figure.canvas.draw()  # raises if a label is read as mathematics
    assert [text.get_text() for text in ax.get_legend().get_texts()] == AWKWARD
    assert [ax.get_xlabel(), ax.get_ylabel()] == AWKWARD[:2]


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_labels_find_a_font():
    if len(plotting.plain_text()["fontfamily"]) == 1:
        pytest.skip("No Chinese font is installed.")
    ax = plotting.scatter_classes(np.eye(2), ["好瓜", "坏瓜"])
    ax.figure.canvas.draw()
    assert ax.get_legend().get_texts()[0].get_text() == "坏瓜"


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [(np.eye(3), [0, 1, 2], "2 columns"), (np.zeros((71, 2)), range(71), "limit is 70")],
)
def test_what_cannot_be_drawn_is_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        plotting.scatter_classes(X, y)


def test_source_is_the_code_that_runs():
    assert "select(values, rows, half)" in repr(plotting.source(neighbors.split_node))
    assert repr(plotting.source(KNeighborsClassifier.fit)).startswith("def fit(")


def test_a_slider_draws_each_step_before_it_changes_and_escapes_captions():
    def steps():
        live = np.zeros(1)
        for _ in range(3):
            live += 0.25
            yield live

    caption = '"><script>$x$ 支持向量'
    output = plotting.slider(steps(), draw, lambda step: f"{step[0]} {caption}")
    page = BeautifulSoup(output.formats["text/html"], "html.parser")
    expected = [f"Step {n} of 3. {n / 4} {caption}" for n in (1, 2, 3)]
    assert [image["alt"] for image in page("img")] == expected
    assert [line.text for line in page.select("[aria-live] > div")] == expected
    assert len({image["src"] for image in page("img")}) == 3
    assert not page("script")
    assert not plt.get_fignums()


@pytest.mark.parametrize(("steps", "message"), [([], "at least one"), (itertools.count(), "120")])
def test_a_slider_has_limits(steps, message):
    with pytest.raises(ValueError, match=message):
        plotting.slider(steps, draw, str)
