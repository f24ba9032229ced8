from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn.tree

from mlbook import datasets
from mlbook.plotting import plot_tree
from mlbook.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    export_rules,
    export_text,
)


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_outline_and_rules():
    model = ID3Classifier().fit(*datasets.load("loans"))
    assert export_text(model).splitlines() == [
        "owns_house = no",
        "|   has_job = no: no (6 of 6)",
        "|   has_job = yes: yes (3 of 3)",
        "owns_house = yes: yes (6 of 6)",
    ]
    assert export_text(model, max_depth=0) == "all rows: yes (9 of 15) ..."
    assert export_rules(model) == [
        "if owns_house = no and has_job = no then no",
        "if owns_house = no and has_job = yes then yes",
        "if owns_house = yes then yes",
    ]
    assert export_rules(model.prune(100)) == ["always yes"]


@pytest.mark.parametrize(
    ("x", "first", "second"),
    [
        ([1, None, 3, 4], "x[0] <= 2 or missing", "x[0] > 2"),
        ([None, None, 3, 4], "x[0] is known", "x[0] is missing"),
        ([None, None, "a", "b"], "x[0] is known", "x[0] is missing"),
        (["a", "a", None, "b"], "x[0] = a", "x[0] != a"),
    ],
)
def test_gaps_are_described_where_they_go(x, first, second):
    X = [[value] for value in x]
    model = DecisionTreeRegressor().fit(X, [0, 0, 8, 8])
    assert [line.split(":")[0] for line in export_text(model).splitlines()] == [first, second]
    assert model.predict(X).tolist() == [0, 0, 8, 8]


def test_class_names_blank_categories_and_close_means_can_be_read():
    model = DecisionTreeClassifier().fit([[""], ["a"]], [0, 1])
    assert export_rules(model, class_names=["no", "yes"])[0] == "if x[0] = '' then no"
    model = DecisionTreeRegressor().fit([[0], [1], [2]], [1e9, 123456, 123457])
    assert [rule.split()[-1] for rule in export_rules(model)] == ["1000000000", "123456", "123457"]


def awkward_tree():
    names = [r"$\notacommand$ <b>", "a very long name " * 6, "W" * 40, "two\nlines"]
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(names, size=(40, 3)), columns=names[:3])
    return ID3Classifier().fit(X, rng.choice(names, 40))


@pytest.mark.parametrize(
    ("make", "max_depth"),
    [
        (awkward_tree, None),
        (lambda: C45Classifier().fit(*datasets.load("credit")), 5),
        (lambda: DecisionTreeRegressor().fit(*datasets.load("wages")), 4),
        (lambda: DecisionTreeClassifier().fit([[0]], [0]), None),
    ],
)
def test_boxes_hold_their_text_and_never_overlap(make, max_depth):
    figure = plot_tree(make(), max_depth=max_depth)
    figure.canvas.draw()
    (ax,) = figure.axes
    boxes = [patch.get_window_extent() for patch in reversed(ax.patches)]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    for box, text in zip(boxes, ax.texts, strict=True):
        assert box.count_contains(text.get_window_extent().corners()) == 4
        assert figure.bbox.count_contains(box.corners()) == 4


def test_the_drawing_names_columns_and_categories():
    texts = plot_tree(ID3Classifier().fit(*datasets.load("weather"))).axes[0].texts
    assert "outlook = overcast\nyes (4 of 4)" in [text.get_text() for text in texts]


def test_what_cannot_be_shown_is_refused():
    model = DecisionTreeClassifier().fit(*datasets.load("credit"))
    with pytest.raises(ValueError, match="max_depth"):
        plot_tree(model)
    with pytest.raises(ValueError, match="1 names, but the model needs 13"):
        export_text(model, feature_names=["a"])
    with pytest.raises(TypeError, match=r"mlbook\.tree"):
        export_text(sklearn.tree.DecisionTreeClassifier())
