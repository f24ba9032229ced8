"""Predictions of the linear models, which are made a block of rows at a time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from mlbook.linear_model import LogisticRegression, Perceptron, Ridge
from mlbook.naive_bayes import BernoulliNB
from mlbook.neural_network import MLPClassifier

RNG = np.random.default_rng(0)
X = RNG.poisson(0.7, (9000, 70)).astype(float)
FORMS = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "Fortran float32": lambda X: np.asfortranarray(X, np.float32),
    "frame": pd.DataFrame,
    "frame that leaves out gaps": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float)),
    "sparse": sparse.csc_array,
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
}
WHOLE = {
    "bytes": lambda X: X.astype(np.uint8),
    "sparse int": lambda X: sparse.csr_array(X, dtype=int),
}


@pytest.mark.parametrize("form", FORMS | WHOLE)
@pytest.mark.parametrize("shape", [(), (1,), (3,), (40,)])
def test_a_regression_multiplies_in_64_bits(form, shape):
    model = Ridge().fit(X[:200], RNG.normal(5, 1, (200, *shape)))
    expected = X @ model.coef_.T + model.intercept_
    assert_allclose(model.predict((FORMS | WHOLE)[form](X)), expected, rtol=1e-12)


@pytest.mark.parametrize("form", FORMS | WHOLE)
@pytest.mark.parametrize("n_classes", [2, 3, 40])
def test_a_classifier_takes_the_highest_score(form, n_classes):
    model = LogisticRegression().fit(X[:200], np.arange(200) % n_classes)
    scores = np.c_[np.zeros(len(X)), X @ model.coef_.T + model.intercept_][:, -n_classes:]
    assert_array_equal(model.predict((FORMS | WHOLE)[form](X)), scores.argmax(axis=1))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_is_named_even_where_its_weight_is_zero(form, value):
    model, spoiled = Ridge().fit(X[:200], X[:200, 0]), X.copy()
    model.coef_[69], spoiled[8998, 69] = 0, value
    with pytest.raises(ValueError, match="in column 69, at row 8998"):
        model.predict(FORMS[form](spoiled))


@pytest.mark.parametrize(
    "model", [Perceptron(random_state=0), MLPClassifier(4, max_iter=3, random_state=0)], ids=str
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_sparse_frame_is_a_sparse_matrix_with_names(model):
    frame, y = FORMS["sparse frame"](X[:200]).add_prefix("word "), X[:200, 0] > 0
    named, plain = (clone(model).fit(rows, y) for rows in (frame, sparse.csr_array(X[:200])))
    assert_array_equal(named.predict(frame), plain.predict(sparse.csr_array(X[:200])))
    with pytest.raises(ValueError, match="names"):
        named.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize(
    "model",
    [Ridge(), LogisticRegression(), BernoulliNB(), MLPClassifier(4, max_iter=3, random_state=0)],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_unsorted_rows_give_the_same_answer_and_stay_as_they_were(model, dtype):
    ordered, y = sparse.csr_array(X[:300], dtype=dtype), X[:300, 0] > 0
    unsorted = sparse.csr_array(X[:300, ::-1], dtype=dtype)[:, np.arange(70)[::-1]]
    before, expected = unsorted.indices.copy(), clone(model).fit(ordered, y).predict(ordered)
    assert not np.array_equal(before, ordered.indices)
    assert_allclose(clone(model).fit(unsorted, y).predict(unsorted), expected, atol=1e-9)
    assert_array_equal(unsorted.indices, before)
