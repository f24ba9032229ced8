"""Data as people have it gives the clean result, or an error that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from mlbook.neighbors import KNeighborsClassifier, KNeighborsRegressor

X = np.array([[0, 1], [200, 0], [3, 1], [250, 1]], dtype=float)
LABELS = [0, 1, 0, 1]
DATES = pd.date_range("2024-01-01", periods=4)


def frame(**columns):
    return pd.DataFrame({"size": X[:, 0], **columns})


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@pytest.mark.parametrize(
    "data",
    [
        X.tolist(),
        X.astype(np.uint8),
        X.astype(np.float32),
        X.astype(">f8"),
        X.astype(object),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.frombuffer(X.tobytes()).reshape(X.shape),
        frame(flag=X[:, 1] == 1).set_axis([9, 7, 8, 6]),
        frame(flag=X[:, 1] == 1).convert_dtypes(),
        pd.read_csv(io.StringIO("大小,$<b>\n0,1\n200,0\n3,1\n250,1\n"), dtype=str),
    ],
)
def test_any_container_gives_the_same_neighbours(data, algorithm):
    model = KNeighborsClassifier(3, algorithm=algorithm)
    expected = model.fit(X, LABELS).kneighbors(X)
    assert_array_equal(model.fit(data, LABELS).kneighbors(data), expected)


@pytest.mark.parametrize(
    "y",
    [
        ["猫", "$dog", "猫", "$dog"],
        [True, False, True, False],
        [2.0, -1.0, 2.0, -1.0],
        np.array([7, 3, 7, 3], dtype=object),
        np.array([2**60, 2**60 + 1] * 2),
        [2**70, 1, 2**70, 1],
        [2**63, 2**63 + 1, 1, 5],
        pd.Series(["b", "a", "b", "a"], dtype="category", index=[3, 2, 1, 0]),
        pd.Series(["b", "a", "b", "a"], dtype="string"),
        pd.Series([5, 6, 5, 6], dtype="Int64"),
        pd.Series([True, False, True, False], dtype="boolean"),
        pd.cut(pd.Series(X[:, 0]), 2),
        DATES.to_numpy()[LABELS],
    ],
)
def test_labels_come_back_as_they_went_in(y):
    assert list(KNeighborsClassifier(1).fit(X, y).predict(X)) == list(y)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (frame(mass=[1, 2, np.nan, 4]), "gap .* column 'mass', at row 2.*SimpleImputer"),
        (frame(mass=pd.array([1, None, 3, 4])), "gap .* column 'mass', at row 1"),
        (frame(mass=np.array([1, pd.NA, 3, 4], dtype=object)), "gap .* column 'mass', at row 1"),
        ([[0, 1], [1, None], [2, 2], [3, 3]], "gap .* column 1, at row 1"),
        (frame(mass=[1, -np.inf, 3, 4]), "infinity in column 'mass'"),
        (frame(town=["1", "2", "Oslo", "4"]), "'Oslo' in column 'town', at row 2.*OneHotEncoder"),
        (frame(town=pd.Categorical(list("abab"))), "'a' in column 'town'"),
        (frame(price=["1,5", "2", "3", "4"]), "'1,5' in column 'price'"),
        (frame(day=DATES), "'day' of X holds dates"),
        (frame(day=DATES.tz_localize("UTC")), "'day' of X holds dates"),
        (frame(wait=DATES - DATES[0]), "'wait' of X holds dates or durations"),
        (frame(day=DATES.date), "'day' of X holds dates"),
        (frame(day=pd.Categorical(DATES)), "'day' of X holds dates"),
        (frame(day=DATES.to_period("D")), "'day' of X holds dates"),
        ([[np.timedelta64(1, unit), 0.5] for unit in "Dhms"], "X holds dates"),
        (DATES.to_numpy()[:, None], "X holds dates"),
        (np.ma.masked_equal(X, 3), "masked"),
        (X[:0], "0 sample"),
        (X[:, 0], "2D"),
        (X[:3], "3 rows and 4 targets"),
    ],
)
def test_bad_features(data, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(1).fit(data, LABELS)


def test_sparse_features():
    with pytest.raises(TypeError, match="toarray"):
        KNeighborsClassifier(1).fit(scipy.sparse.csr_array(X), LABELS)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (KNeighborsClassifier, ["a", np.nan, "a", "b"], "gap"),
        (KNeighborsClassifier, ["a", None, "a", "b"], "gap"),
        (KNeighborsClassifier, pd.array(["a", None, "a", "b"]), "gap"),
        (KNeighborsClassifier, np.array([0, np.nan, 0, 1]), "gap"),
        (KNeighborsClassifier, np.ma.masked_equal(LABELS, 0), "gap"),
        (KNeighborsClassifier, ["a", 1, "a", 1], "int and str"),
        (KNeighborsClassifier, [0.1, 0.7, 0.3, 0.2], "continuous"),
        (KNeighborsClassifier, X, "1d array"),
        (KNeighborsClassifier, pd.Series([[0], [1, 2], [0], [1]]), "one value"),
        (KNeighborsRegressor, [1, 2, np.nan, 4], "y contains a gap .* row 2"),
        (KNeighborsRegressor, ["low", "high", "low", "low"], "y needs numbers"),
        (KNeighborsRegressor, pd.Series(DATES), "y holds dates"),
    ],
)
def test_bad_targets(model, y, message):
    with pytest.raises(ValueError, match=message):
        model(1).fit(X, y)


@pytest.mark.parametrize(
    ("columns", "message"), [(["mass", "size"], "same order"), (["size"], "missing:\n- mass")]
)
def test_changed_columns_at_prediction(columns, message):
    data = frame(mass=X[:, 1])
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(1).fit(data, LABELS).predict(data[columns])


@pytest.mark.parametrize(("before", "after"), [([0, 1], [1, 0]), ([2019, 2020], [2020, 2021])])
def test_changed_numbered_columns_at_prediction(before, after):
    data = pd.DataFrame(X, columns=before)
    with pytest.raises(ValueError, match="same order"):
        KNeighborsClassifier(1).fit(data, LABELS).predict(data.set_axis(after, axis=1))
