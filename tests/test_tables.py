"""Mixed tables give the clean result, or an error that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mlbook import datasets
from mlbook._validation import factorize
from mlbook.naive_bayes import CategoricalNB
from mlbook.tree import C45Classifier, DecisionTreeClassifier, ID3Classifier
from mlbook.tree._ranks import rank_columns

MODELS = [DecisionTreeClassifier, C45Classifier, ID3Classifier, CategoricalNB]
each_model = pytest.mark.parametrize("model", MODELS)

FORMS = {
    "categories": lambda X: X.astype({"Home": "category", "Job": "category"}),
    "nullable": lambda X: X.convert_dtypes(),
    "objects": lambda X: X.astype(object),
    "None for gaps": lambda X: X.astype(object).where(X.notna(), None),
    "array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
    "shuffled index": lambda X: X.set_axis(X.index[::-1]),
    "saved and read": lambda X: pd.read_csv(io.StringIO(X.to_csv(index=False))),
}


@each_model
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n", [60, 900])  # short columns take another path
def test_any_container_gives_the_same_model(model, form, n):
    X, y = (part[:n] for part in datasets.load("credit"))
    X = X[["Home", "Job", "Time"]].assign(Records=X.Records == "yes", Income=X.Income // 50)
    expected = model().fit(X, y).predict_proba(X)
    data = FORMS[form](X)
    assert_allclose(model().fit(data, y).predict_proba(data), expected)
    if isinstance(data, pd.DataFrame):
        assert_allclose(model().fit(X, y).predict_proba(data), expected)


@pytest.mark.parametrize("model", MODELS[:2])
def test_numerals_are_numbers_unless_declared_categories(model):
    X, y = pd.DataFrame({"size": ["1", "2", "10", "20"]}), [0, 0, 1, 1]
    assert model().fit(X, y).predict(pd.DataFrame({"size": ["5", "7"]})).tolist() == [0, 1]
    assert model().fit(X.astype("category"), y).tree_.threshold[0] != 6


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (DecisionTreeClassifier, [0, 1]),
        (C45Classifier, [0.25, 0.75]),
        (ID3Classifier, [0.25, 0.75]),
    ],
)
def test_an_unseen_category(model, expected):
    fitted = model().fit([["a"], ["b"], ["b"], ["c"]], [0, 1, 1, 1])
    assert_allclose(fitted.predict_proba([["0"], ["z"]]), [expected] * 2)


@each_model
def test_a_column_of_gaps_is_ignored(model):
    X = pd.DataFrame({"empty": [None] * 4, "also": np.nan, "x": list("aabb")})
    assert model().fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]


@each_model
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.date_range("2024-01-01", periods=600), "'x' of X holds dates"),
        (pd.date_range("2024-01-01", periods=6).date, "'x' of X holds dates"),
        (pd.Categorical(pd.date_range("2024-01-01", periods=6)), "'x' of X holds dates"),
        ([1.0, np.inf], "'x'.*infinity|infinity.*'x'"),
        (
            [*map(str, np.arange(50) + 0.5), "?"],
            r"'x' of X looks like numbers.*'\?'",
        ),
        ([*np.arange(50) + 0.5, False], "looks like numbers.*False"),
        *(
            ([form.format(n) for n in range(10, 40)], "looks like numbers or dates")
            for form in ("{},5", "${}.50", "1,2{}", "{}%", "{} mm", "20{}-05-17")
        ),
        ([1, 2, "1", "x"], "another type"),
    ],
)
def test_bad_columns(model, column, message):
    with pytest.raises(ValueError, match=message):
        model().fit(pd.DataFrame({"x": column}), np.arange(len(column)) % 2)


@pytest.mark.parametrize("model", MODELS[:2])
def test_text_where_fit_saw_numbers(model):
    with pytest.raises(ValueError, match="held numbers in fit, but has 'n/a'"):
        model().fit([[1], [2]], [0, 1]).predict([["n/a"]])


@pytest.mark.parametrize("model", MODELS[2:])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (1, "1"),
        ("1", 1.0),
        (True, "TRUE"),
        ("true", True),
        ("01234", 1234),
        (float(np.float32(0.1)), 0.1),
    ],
)
def test_a_category_that_changed_type_is_not_taken_as_unseen(model, before, after):
    with pytest.raises(ValueError, match="another type"):
        model().fit([[before], ["x"]], [0, 1]).predict([[after]])


@given(
    st.sampled_from([np.int8, np.uint8, np.int64, np.uint64, np.float32, np.float64, bool]),
    st.sampled_from([3, 127, 10**6]),
    st.sampled_from([1, 0.25]),
    st.sampled_from([9, 2000]),
)
def test_factorize_equals_unique(dtype, reach, step, n):
    values = (
        np.random.default_rng(0).integers(-reach, reach, n)
        * (step if np.dtype(dtype).kind == "f" else 1)
    ).astype(dtype)
    for found, expected in zip(
        factorize(values), np.unique(values, return_inverse=True), strict=True
    ):
        assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_factorize_tells_neighbouring_floats_apart(dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    steps = rng.integers(-300, 300, 2000).astype(dtype)
    extremes = [np.nan, np.inf, -np.inf, limits.max, limits.min, 0.0, -0.0] * 3
    parts = [1 + steps * limits.eps, steps * limits.eps - 1, steps * limits.smallest_subnormal]
    values = rng.permutation(np.concatenate([*parts, np.array(extremes, dtype)]))
    for found, expected in zip(
        factorize(values), np.unique(values, return_inverse=True), strict=True
    ):
        assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("model", MODELS[:2])
def test_a_gaps_mark_among_a_few_numerals_is_refused(model):
    with pytest.raises(ValueError, match="na_values"):
        model().fit([["1"], ["?"], ["10"]], [0, 0, 1])


@pytest.mark.parametrize("model", MODELS[:2])
@pytest.mark.parametrize("seen", [["1", "2", "2"], [None] * 3])
def test_a_word_that_only_the_held_out_fold_has_is_a_gap(model, seen):
    fitted = model().fit([[value] for value in seen], [0, 1, 1])
    assert_array_equal(fitted.predict_proba([["3+"]]), fitted.predict_proba([[None]]))


@pytest.mark.parametrize("n", [7, 900, 70_000])
def test_columns_that_are_ranked_together_are_ranked_as_if_alone(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 70))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(), X[:, 2].round(1), 1 + X[:, 3] * 1e-14
    X[1::3, 2], X[-1, 4], X[:, 5], X[0, 6] = np.nan, np.nan, np.nan, 1
    found = rank_columns(X, [None] * 70, [1] * 70)
    for column, ranks, gap_rank in zip(X.T, found.ranks, found.gap_rank, strict=True):
        values, codes = np.unique(column, return_inverse=True)
        assert_array_equal(ranks, codes)
        assert gap_rank == np.count_nonzero(~np.isnan(values))


@each_model
@pytest.mark.parametrize(
    "form", [np.asarray, pd.DataFrame, lambda X: pd.DataFrame(X).astype({0: int})]
)
def test_booleans_are_the_categories_that_words_would_be(model, form):
    rng = np.random.default_rng(0)
    X, queries = rng.random((2, 700, 4)) < 0.4
    y = X[:, 0] ^ X[:, 1] & X[:, 3] | (rng.random(700) < 0.2)
    for is_constant in (False, True):  # False is then an unseen category
        X[:, 3] |= is_constant
        expected = (
            model().fit(np.where(X, "yes", "no"), y).predict_proba(np.where(queries, "yes", "no"))
        )
        assert_allclose(model().fit(form(X), y).predict_proba(form(queries)), expected)
