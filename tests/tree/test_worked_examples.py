import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mlbook import datasets
from mlbook.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    entropy,
    export_text,
    gain_ratio,
    gini,
    information_gain,
)
from tests.tree.reference import as_dict, leaf_cost


def close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "H", "gains", "ratios"),
    [
        (
            "loans",
            0.970950594455,
            [0.083007499856, 0.323650198152, 0.419973094022, 0.362989562537],
            [0.052371901429, 0.352446549521, 0.432538067766, 0.231853881287],
        ),
        (
            "weather",
            0.940285958671,
            [0.246749819774, 0.029222565659, 0.151835501362, 0.048127030408],
            [0.156427562421, 0.018772646222, 0.151835501362, 0.048848615512],
        ),
        (
            "watermelon",
            0.997502546369,
            [
                0.108125165265,
                0.142674959567,
                0.140781433615,
                0.380591897368,
                0.289158782842,
                0.006046489177,
            ],
            [
                0.068439565846,
                0.101759398054,
                0.105626709443,
                0.263085358719,
                0.186726899184,
                0.006918329853,
            ],
        ),
    ],
)
def test_gains_and_ratios(name, H, gains, ratios):
    X, y = datasets.load(name)
    columns = X.columns[: len(gains)]
    close(entropy(y), H)
    close([information_gain(X[j], y) for j in columns], gains)
    close([gain_ratio(X[j], y) for j in columns], ratios)
    stumps = [ID3Classifier(max_depth=1).fit(X[[j]], y).tree_ for j in columns]
    close([H - leaf_cost(stump) / len(y) for stump in stumps], gains)


def test_gains_in_inner_nodes():
    X, y = datasets.load("loans")
    rows = X.owns_house == "no"
    close(
        [information_gain(X[j][rows], y[rows]) for j in X],
        [0.251629167388, 0.918295834054, 0, 0.47385138961],
    )
    X, y = datasets.load("watermelon")
    rows, tied = X.texture == "clear", 0.458105895157
    gains = [information_gain(X[j][rows], y[rows]) for j in X.columns[:6]]
    close(gains, [0.043068395878, tied, 0.33085622541, 0, tied, tied])


def test_gains_with_gaps():
    X, y = datasets.load("watermelon_gaps")
    gains = [
        0.251965817656,
        0.171178264692,
        0.144802910827,
        0.423560267954,
        0.288825323515,
        0.00571302985,
    ]
    close([information_gain(X[j], y) for j in X], gains)
    for j, gain in zip(X, gains, strict=True):  # the grower finds the same gain
        assert C45Classifier(min_gain=gain - 1e-9).fit(X[[j]], y).get_depth() == 1
        assert C45Classifier(min_gain=gain + 1e-9).fit(X[[j]], y).get_depth() == 0
    tree = C45Classifier(max_depth=1).fit(X, y).tree_
    close(tree.n_node_samples, [17, 3 * 17 / 15, 7 * 17 / 15, 5 * 17 / 15])


@pytest.mark.parametrize("model", [ID3Classifier, C45Classifier])
def test_loan_and_weather_trees(model):
    assert as_dict(model().fit(*datasets.load("loans"))) == {
        "owns_house": {"no": {"has_job": {"no": "no", "yes": "yes"}}, "yes": "yes"}
    }
    assert as_dict(model().fit(*datasets.load("weather"))) == {
        "outlook": {
            "sunny": {"humidity": {"high": "no", "normal": "yes"}},
            "overcast": "yes",
            "rain": {"windy": {"False": "yes", "True": "no"}},
        }
    }


def test_watermelon_tree():
    X, y = datasets.load("watermelon")
    color = {"color": {"green": "yes", "dark": {"surface": {"hard": "yes", "soft": "no"}}}}
    assert as_dict(ID3Classifier().fit(X.iloc[:, :6], y)) == {
        "texture": {
            "clear": {"root": {"curly": "yes", "slightly_curly": color, "straight": "no"}},
            "slightly_blurry": {"surface": {"soft": "yes", "hard": "no"}},
            "blurry": "no",
        }
    }


@pytest.mark.parametrize(
    ("column", "gain", "threshold"),
    [("density", 0.262439260405, 0.3815), ("sugar", 0.349293722331, 0.126)],
)
def test_watermelon_thresholds(column, gain, threshold):
    X, y = datasets.load("watermelon")
    tree = C45Classifier(max_depth=1).fit(X[[column]], y).tree_
    close([tree.impurity[0] - leaf_cost(tree) / 17, tree.threshold[0]], [gain, threshold])


def test_loan_ginis():
    X, y = datasets.load("loans")
    close(gini(y), 0.48)
    questions = pd.get_dummies(X)  # in alphabetical order within each column
    stumps = [DecisionTreeClassifier(max_depth=1).fit(questions[[q]], y).tree_ for q in questions]
    expected = [0.48, 0.44, 0.44, 0.32, 0.32, 4 / 15, 4 / 15, 0.363636363636, 0.32, 0.474074074074]
    close([leaf_cost(stump) / 15 for stump in stumps], expected)
    assert export_text(DecisionTreeClassifier().fit(X, y)).startswith("owns_house = no\n")


def test_first_regression_stump_of_li_hang_8_2():
    y = [5.56, 5.7, 5.91, 6.4, 6.8, 7.05, 8.9, 8.7, 9.0, 9.05]
    tree = DecisionTreeRegressor(max_depth=1).fit([[x] for x in range(1, 11)], y).tree_
    close(
        [tree.threshold[0], *tree.value[1:, 0], leaf_cost(tree)],
        [6.5, 6.236666666667, 8.9125, 1.930008333333],
    )
