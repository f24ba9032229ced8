import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.svm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlbook.svm import SVC, GaussianKernel, LinearKernel
from tests.svm.reference import GRAMS, SETTINGS, clouds, scaled_cancer

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
X, y = clouds(90, n_classes=3)


# Weights must equal repeated rows to 1e-7, which an iterative solver does only when asked to.
@parametrize_with_checks([SVC(kernel=k, tol=1e-10) for k in ("rbf", "linear", "precomputed")])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("n_classes", [2, 3, 10])
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}])
def test_attributes_and_scores_follow_scikit_learn(kernel, n_classes, class_weight):
    X, y = clouds(203, n_classes=n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if class_weight else None
    options = {"kernel": kernel, "tol": 1e-9, "class_weight": class_weight, **SETTINGS}
    ours, theirs = (S(**options).fit(X, y, weights) for S in (SVC, sklearn.svm.SVC))
    for name in ["support_", "support_vectors_", "n_support_", "classes_", "class_weight_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name))
    for name in ["dual_coef_", "intercept_", *["coef_"] * (kernel == "linear")]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3)
    assert hasattr(ours, "coef_") == (kernel == "linear")
    queries = clouds(100, seed=1)[0]
    for shape, break_ties in [("ovo", False), ("ovr", False), ("ovr", True)]:
        for model in (ours, theirs):
            model.set_params(decision_function_shape=shape, break_ties=break_ties)
        scores = ours.decision_function(queries)
        assert_allclose(scores, theirs.decision_function(queries), atol=1e-3)
        assert_array_equal(ours.predict(queries), theirs.predict(queries))


# With a larger gamma the sigmoid kernel's dual has several peaks, and solvers may differ.
@pytest.mark.parametrize(
    ("kernel", "gamma"),
    [("rbf", "scale"), ("rbf", "auto"), ("poly", "scale"), ("poly", "auto"), ("sigmoid", "auto")],
)
def test_the_default_settings_are_scikit_learns(kernel, gamma):
    X, y = scaled_cancer()
    X = X / 2 + np.linspace(0, 0.3, 30)
    ours, theirs = (S(kernel=kernel, gamma=gamma).fit(X, y) for S in (SVC, sklearn.svm.SVC))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.02)


@pytest.mark.parametrize(("n", "n_classes"), [(90, 3), (2400, 3), (900, 2)])
def test_a_callable_a_matrix_and_a_name_give_one_model(n, n_classes):
    X, y = clouds(n, n_classes=n_classes)
    options = {"tol": 1e-8, "decision_function_shape": "ovo"}
    queries = clouds(300, seed=1)[0]
    named = SVC(gamma=0.2, **options).fit(X, y)
    expected = named.decision_function(queries)
    for kernel in (GRAMS["rbf"], GaussianKernel(0.2)):
        found = SVC(kernel=kernel, **options).fit(X, y).decision_function(queries)
        assert_allclose(found, expected, atol=1e-6)
    stored = SVC(kernel="precomputed", **options).fit(GRAMS["rbf"](X, X), y)
    assert_allclose(stored.decision_function(GRAMS["rbf"](queries, X)), expected, atol=1e-6)
    assert_allclose(named.decision_function(queries[:1]), expected[:1], atol=1e-12)


def test_a_matrix_can_be_cross_validated_and_is_not_kept():
    K = X @ X.T
    scores = cross_val_score(SVC(kernel="precomputed"), K, y)
    assert_array_equal(scores, cross_val_score(SVC(kernel=LinearKernel()), X, y))
    assert len(pickle.dumps(SVC(kernel="precomputed").fit(K, y))) < K.nbytes / 10


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("offset", [1.7e9, [1.7e9, 0, -1e12, 2008]])
def test_an_offset_changes_nothing(kernel, offset):
    X, y = clouds(700)
    X = np.round(X * 64) / 64  # so that adding the offset loses no digit
    plain, moved = (SVC(kernel=kernel, gamma=0.3, tol=1e-8).fit(X + a, y) for a in (0, offset))
    assert_allclose(moved.decision_function(X + offset), plain.decision_function(X), atol=1e-3)


def test_a_column_of_timestamps_does_not_spoil_the_default_gamma():
    X, y = scaled_cancer()
    moved = X + 1.7e9 * (np.arange(30) == 3)
    expected = SVC().fit(X, y).decision_function(X)
    assert_allclose(SVC().fit(moved, y).decision_function(moved), expected, atol=0.01)


@pytest.mark.parametrize("unit", [1e-40, 1e-9, 1e9, 1e40])
def test_the_default_gamma_absorbs_a_common_unit(unit):
    expected = SVC(tol=1e-8).fit(X, y).decision_function(X)
    assert_allclose(SVC(tol=1e-8).fit(X * unit, y).decision_function(X * unit), expected, atol=1e-6)


@pytest.mark.parametrize("sentinel", [1e9, -1e9, 3.4e38])
def test_a_sentinel_value(sentinel):
    X, y = scaled_cancer()
    X[7, 3] = sentinel
    K = GRAMS["rbf"](X * 0.4, X * 0.4)
    model = SVC(gamma=0.2 * 0.4**2, tol=1e-7).fit(X, y)
    expected = sklearn.svm.SVC(kernel="precomputed", tol=1e-7).fit(K, y).decision_function(K)
    assert_allclose(model.decision_function(X), expected, atol=1e-4)
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize("sentinel", [1e9, -1e9])
def test_a_sentinel_value_under_the_linear_kernel(sentinel):
    X, y = scaled_cancer()
    X[7, 21] = sentinel
    model = SVC(kernel="linear", tol=1e-5).fit(X, y)
    hinge = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X)).sum()
    w = model.dual_coef_ @ model.support_vectors_
    dual = np.abs(model.dual_coef_).sum() - np.sum(w**2) / 2
    assert np.sum(model.coef_**2) / 2 + hinge == pytest.approx(dual, rel=1e-4)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.sampled_from(["linear", "rbf", "poly"]))
def test_weights_are_repeats_and_order_is_nothing(seed, kernel):
    rng = np.random.default_rng(seed)
    counts, columns = rng.integers(4, size=len(y)), rng.permutation(4)
    rows = rng.permutation(np.repeat(np.arange(len(y)), counts))
    model = SVC(kernel=kernel, tol=1e-9, decision_function_shape="ovo")
    expected = model.fit(X, y, counts).decision_function(X)
    assert counts[model.support_].all()
    model.fit(X[rows][:, columns], np.array(["c", "b", "a"])[y[rows]])
    assert_allclose(-model.decision_function(X[:, columns])[:, ::-1], expected, atol=1e-6)


def test_a_class_with_no_weight_is_left_out():
    expected = SVC().fit(X[y != 1], y[y != 1])
    model = SVC().fit(X, y, y != 1)
    assert model.classes_.tolist() == [0, 2]
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=5e-3)
    assert 1 not in SVC(class_weight={1: 0}).fit(X, y).predict(X)


def test_the_hard_margin_ignores_a_row_with_no_weight():
    model = SVC(kernel="linear", C=np.inf).fit([[0], [2], [3]], [0, 1, 0], [5, 1, 0])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [1, -1])


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_every_form_of_table_gives_the_same_model(kernel):
    plain = X.astype(np.float32).astype(float)
    expected = SVC(kernel=kernel).fit(plain, y).decision_function(plain)
    frozen = plain.copy()
    frozen.flags.writeable = False
    frame = pd.DataFrame(plain, columns=["$a$", "宽", "<c>", "d"])
    labels = pd.Series(y).map({0: "a", 1: "b", 2: "c"}).astype("category")
    for table in (
        plain.astype(np.float32),
        np.asfortranarray(plain),
        frozen,
        plain.tolist(),
        frame,
    ):
        model = pickle.loads(pickle.dumps(SVC(kernel=kernel).fit(table, labels)))
        assert_array_equal(model.decision_function(table), expected)
    assert_array_equal(plain, frozen)
    model = SVC(kernel=kernel).fit(plain, y)
    plain[:] = 0
    assert_array_equal(model.decision_function(frozen), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"C": C}, "C, unless") for C in (0, -1, np.nan, "1", -np.inf)),
        ({"kernel": "gaussian"}, "kernel must be one of"),
        ({"gamma": "big"}, "gamma"),
        ({"gamma": -1}, "gamma"),
        ({"kernel": "poly", "degree": -1}, "degree"),
        ({"tol": 0}, "tol"),
        ({"cache_size": -1}, "cache_size"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"decision_function_shape": "all"}, "decision_function_shape"),
        ({"class_weight": {"a": 2}}, "class_weight"),
        ({"class_weight": {0: 0, 1: 0}}, "two classes"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": lambda A, B: 1.0}, "must return a matrix"),
        ({"kernel": lambda A, B: A @ B.T * np.nan}, "kernel's matrix contains a gap"),
        ({"kernel": lambda A, B: A @ (B**2).T}, "symmetric"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_no_model(options, message):
    model = SVC().fit(X, y).set_params(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_bad_data_is_named():
    with pytest.raises(ValueError, match="column 'b'"):
        SVC().fit(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), [0, 1])
    with pytest.raises(TypeError, match="dense"):
        SVC().fit(scipy.sparse.csr_array(X), y)
    with pytest.raises(ValueError, match="Rescale"):
        SVC().fit(X * 1e200, y)
    with pytest.raises(ValueError, match="overflow"):
        SVC().fit(X, y).predict(X * 1e200)
