import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes as theirs
from sklearn.datasets import load_digits, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from mlbook import datasets
from mlbook.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

MODELS = [CategoricalNB, MultinomialNB, BernoulliNB, GaussianNB]
each_model = pytest.mark.parametrize("model", MODELS)
seeds = st.integers(0, 10**6)


def close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


def sample(seed, n=60):
    rng = np.random.default_rng(seed)
    return rng.integers(4, size=(n, 5)), np.arange(n) % 3, rng


@parametrize_with_checks([model() for model in MODELS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_model
def test_scikit_learns_check_of_column_names(model):
    if model is CategoricalNB:  # the check would feed it continuous columns
        X, y = datasets.load("weather")
        with pytest.raises(ValueError, match="same order"):
            model().fit(X, y).partial_fit(X.iloc[:, ::-1], y)
    else:
        check_dataframe_column_names_consistency(model.__name__, model())


@pytest.mark.parametrize(
    ("alpha", "joint", "posterior"),
    [(0, [1 / 15, 1 / 45], 0.75), (1, [28 / 459, 5 / 153], 0.651162790698)],
)
def test_li_hang_examples_4_1_and_4_2(alpha, joint, posterior):
    model = CategoricalNB(alpha=alpha, prior_alpha=alpha).fit(*datasets.load("two_features"))
    query = pd.DataFrame({"x1": [2], "x2": ["S"]})
    close(np.exp(model.predict_joint_log_proba(query)), [joint])
    close(model.predict_proba(query)[0, 0], posterior)
    assert model.predict(query) == [-1]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (MultinomialNB, {}),
        (MultinomialNB, {"alpha": 0.1, "fit_prior": False}),
        (BernoulliNB, {"binarize": 7.0}),
        (BernoulliNB, {"class_prior": np.arange(1, 11) / 55}),
        (CategoricalNB, {"min_categories": 17, "alpha": 0.5}),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, scipy.sparse.coo_matrix])
@pytest.mark.parametrize("copies", [1, 20])
def test_counting_models_equal_scikit_learns(model, options, form, copies):
    X, y = load_digits(return_X_y=True)
    X, y = np.tile(X.astype(int), (copies, 1)), np.tile(y, copies)
    X, w = X if model is CategoricalNB else form(X), np.random.default_rng(0).random(len(y))
    a, b = model(**options).fit(X, y, w), getattr(theirs, model.__name__)(**options).fit(X, y, w)
    close(a.predict_proba(X), b.predict_proba(X))
    close(a.predict_joint_log_proba(X), b.predict_joint_log_proba(X))
    close(a.class_log_prior_, b.class_log_prior_)
    if model is not CategoricalNB:
        close(a.feature_log_prob_, b.feature_log_prob_)


@pytest.mark.parametrize("priors", [None, [0.2, 0.1, 0.7]])
def test_gaussian_equals_scikit_learns(priors):
    X, y = load_wine(return_X_y=True)
    w = np.random.default_rng(0).random(len(y))
    a, b = (
        side(priors=priors, var_smoothing=0).fit(X, y, w)
        for side in (GaussianNB, theirs.GaussianNB)
    )
    close(a.predict_proba(X), b.predict_proba(X))
    close(a.predict_joint_log_proba(X), b.predict_joint_log_proba(X))
    assert_allclose([a.theta_, a.var_], [b.theta_, b.var_], rtol=1e-12)
    assert_allclose(GaussianNB(var_smoothing=0.5).fit(X, y).epsilon_, X.var(axis=0) / 2)


@each_model
@given(seeds)
def test_batches_weights_order_and_names_change_nothing(model, seed):
    X, y, rng = sample(seed)
    w, rows, columns = rng.integers(1, 4, size=60), rng.permutation(60), rng.permutation(5)
    expected = model().fit(X, y, w).predict_proba(X)
    close(model().fit(X.repeat(w, axis=0), y.repeat(w)).predict_proba(X), expected)
    close(model().fit(X[:, columns], -y, w).predict_proba(X[:, columns])[:, ::-1], expected)
    online = model()
    for batch in np.split(rows, [1, 3, 30]):  # later batches bring new classes and categories
        online.partial_fit(X[batch], y[batch], [2, 0, 1], w[batch])
        close(online.predict_proba(X).sum(axis=1), 1)
    close(online.predict_proba(X), expected)


@pytest.mark.parametrize("model", MODELS[:3])
@given(seeds)
def test_alpha_0_is_the_limit_of_small_alpha(model, seed):
    X, y, rng = sample(seed, n=6)
    X, queries = X * (rng.random(X.shape) < 0.4), rng.integers(3, size=(20, 5))
    exact, near = (model(alpha=alpha).fit(X, y) for alpha in (0, 1e-12))
    assert_allclose(exact.predict_proba(queries), near.predict_proba(queries), atol=1e-5)
    joints = [np.exp(fitted.predict_joint_log_proba(queries)) for fitted in (exact, near)]
    close(*joints)


@pytest.mark.parametrize("value", [2, "new", None, np.nan])
def test_an_unseen_value_or_a_gap_is_left_out(value):
    model = CategoricalNB().fit([[0, 0], [0, 0], [1, 1], [1, 1]], [0, 0, 1, 1])
    close(model.predict_proba([[0, value]]), [[0.75, 0.25]])


def test_gaps_in_training_leave_the_denominator_too():
    model = CategoricalNB().fit([["a"], [None], [None], ["b"]], [0, 0, 0, 1])
    close(np.exp(model.feature_log_prob_[0]), [[2 / 3, 1 / 3], [1 / 3, 2 / 3]])


@pytest.mark.parametrize("smoothing", [0, 1e-9])
@pytest.mark.parametrize("value", [7, 0.1, 1.7e9 + 0.1])
def test_constant_features_give_the_prior(smoothing, value):
    model = GaussianNB(var_smoothing=smoothing).fit([[value]] * 3, [0, 0, 1])
    close(model.predict_proba([[value], [99]]), [[2 / 3, 1 / 3]] * 2)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-8, 0), (1e80, 0), (1, 1.7e9)])
def test_units_do_not_matter(unit, offset):
    model = GaussianNB().fit(np.array([[0], [1], [4], [5]]) * unit + offset, [0, 0, 1, 1])
    assert model.predict_proba([[2.4 * unit + offset]])[0, 0] == pytest.approx(0.832018, abs=1e-6)


def test_one_column_does_not_drown_another():
    model = GaussianNB().fit([[0, 0], [1, 1e7], [4, 0], [5, 1e7]], [0, 0, 1, 1])
    assert model.predict_proba([[2.4, 0]])[0, 0] == pytest.approx(0.832018, abs=1e-6)


def test_a_long_document_does_not_underflow():
    model = MultinomialNB().fit([[2, 0], [0, 2]], [0, 1])
    close(model.predict_proba([[100_001, 100_000]]), [[0.75, 0.25]])


@pytest.mark.parametrize("model", [MultinomialNB, BernoulliNB])
def test_sparse_input_stays_sparse(model):
    X, y = scipy.sparse.eye_array(100_000, format="csr"), np.arange(100_000) % 2
    model().fit(X[:2], y[:2]).predict(X[:2])  # compile first
    tracemalloc.start()
    predicted = model().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert_array_equal(predicted, y)


def test_a_word_stored_twice_is_present_once():
    X = scipy.sparse.csr_array(([1, 1, 1], [0, 0, 1], [0, 2, 3]))
    assert_array_equal(BernoulliNB().fit(X, [0, 1]).feature_count_, np.eye(2))
    assert X.nnz == 3


@each_model
def test_a_refused_batch_changes_nothing(model):
    X, y, _ = sample(0)
    fitted = model().fit(X, y)
    expected = fitted.predict_proba(X + 1)
    for bad_X, bad_y in [(X + 1, y + 1), (np.where(X == 3, np.inf, X), y)]:
        with pytest.raises(ValueError, match=r"not among the classes|infinity"):
            fitted.partial_fit(bad_X, bad_y)
        assert_array_equal(fitted.predict_proba(X + 1), expected)
    if model is CategoricalNB:
        assert fitted.partial_fit(X, y).categories_ == [[0, 1, 2, 3]] * 5


@pytest.mark.parametrize("model", [MultinomialNB, BernoulliNB])
def test_tables_that_are_put_off_survive_a_pickle_and_a_later_change_of_alpha(model):
    X, y, _ = sample(0)
    online = model(alpha=0.3).fit(X[:30], y[:30]).partial_fit(X[30:], y[30:]).set_params(alpha=9)
    assert callable(online._tables)
    with pytest.raises(NotFittedError):
        _ = model().feature_log_prob_
    for each in pickle.loads(pickle.dumps(online)), online:
        close(each.feature_log_prob_, model(alpha=0.3).fit(X, y).feature_log_prob_)


@pytest.mark.parametrize("model", [MultinomialNB, BernoulliNB])
@pytest.mark.parametrize("fill", [0, 1, np.nan])
def test_a_sparse_frame_may_leave_out_any_value(model, fill):
    X, y, _ = sample(0)
    frame = pd.DataFrame(X * 1.0).astype(pd.SparseDtype(float, fill))
    close(model().fit(frame, y).predict_proba(frame), model().fit(X, y).predict_proba(X))


def test_a_column_that_is_constant_but_for_rounding_is_left_out():
    X, y, _ = sample(0)
    padded = np.column_stack([X, [0.1 + 0.2, *[0.3] * 59]])
    close(
        GaussianNB().fit(padded, y).predict_proba(padded), GaussianNB().fit(X, y).predict_proba(X)
    )


def test_an_outlier_in_one_class_does_not_blur_the_others():
    model = GaussianNB().fit([[1e20], [0], [1], [4], [5]], [2, 0, 0, 1, 1])
    assert_array_equal(model.theta_[:, 0], [0.5, 4.5, 1e20])


def test_a_small_numpy_integer_as_alpha():
    model = BernoulliNB(alpha=np.uint8(200)).fit(np.eye(2), [0, 1])
    close(np.exp(model.feature_log_prob_[0]), [201 / 401, 200 / 401])


TWO = [[0.0], [1.0]], [0, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MultinomialNB(alpha=-1).fit(*TWO), "^alpha"),
        (lambda: CategoricalNB(prior_alpha=-1).fit(*TWO), "^prior_alpha"),
        (lambda: CategoricalNB(min_categories=0).fit(*TWO), "^min_categories"),
        (lambda: BernoulliNB(class_prior=[1, 1]).fit(*TWO), "^class_prior"),
        (lambda: GaussianNB(var_smoothing=-1).fit(*TWO), "^var_smoothing"),
        (lambda: GaussianNB(var_smoothing=0).fit(*TWO).predict([[0]]), "constant in the class 0"),
        (lambda: GaussianNB().fit(*TWO).predict([[1e300]]), "far from every class"),
        (lambda: GaussianNB().fit([[0], [1e-200]], [0, 1]), "Rescale"),
        (lambda: GaussianNB().fit([[0], [1e200]], [0, 1]), "Rescale"),
        (lambda: GaussianNB().partial_fit(*TWO), "classes must be passed"),
        (lambda: GaussianNB().fit(*TWO).partial_fit(*TWO, classes=[0, 1, 2]), "first call"),
        (lambda: MultinomialNB().fit(*TWO).predict([[-1]]), "Negative"),
        (lambda: MultinomialNB().fit([["great"], ["awful"]], [0, 1]), "needs numbers"),
        (
            lambda: MultinomialNB().fit(pd.DataFrame({"a": [1, np.nan]}), [0, 1]),
            "gap .* column 'a'",
        ),
        (lambda: BernoulliNB().fit(scipy.sparse.csr_array([[np.nan], [1]]), [0, 1]), "gap"),
        (lambda: BernoulliNB(binarize=None).fit([[0], [2]], [0, 1]), "0 and 1"),
        (lambda: BernoulliNB(binarize=-1).fit(scipy.sparse.eye_array(2), [0, 1]), "negative"),
        (lambda: CategoricalNB().fit(*load_wine(return_X_y=True)), "GaussianNB"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
