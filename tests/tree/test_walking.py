"""Many rows take another way down a tree than few rows do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mlbook.tree import C45Classifier, DecisionTreeClassifier


def table(n, seed, gaps, colours):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)).round(1)).rename(columns=str)
    X["colour"] = rng.choice(colours, n)
    y = (X["0"] + (X["colour"] == "red") + rng.normal(size=n)).round().clip(-1, 1)
    return X.mask(rng.random(X.shape) < gaps), y


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(ccp_alpha=0.003),
        DecisionTreeClassifier(ccp_alpha=9),
        C45Classifier(),
    ],
    ids=str,
)
def test_they_stop_at_the_same_nodes(model, gaps):
    model.fit(*table(500, 0, gaps, ["red", "green", "blue"]))
    X, _ = table(9000, 1, 0.2, ["red", "green", "blue", "unseen"])
    X[["0", "1"]] += 0.05  # on the thresholds, or a rounding away
    for method in (model.apply, model.predict_proba):
        in_parts = [method(X[start : start + 500]) for start in range(0, len(X), 500)]
        assert_array_equal(method(X), np.concatenate(in_parts))
