import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model as theirs
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlbook.linear_model import Perceptron

rng = np.random.default_rng(0)
X = scale(rng.normal(size=(300, 5)))
NOISY = X @ [1, -2, 0, 1, 0.5] + rng.normal(size=300)
LABELS = {"two": np.where(NOISY > 1, "yes", "no"), "three": np.digitize(NOISY, [-1, 1])}
ORDER_MATTERS = "One double step is not two visits: after the first, the row may be right."


def planes(model):
    return np.column_stack([model.coef_, model.intercept_])


@parametrize_with_checks(
    [Perceptron(), Perceptron(dual=True)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": ORDER_MATTERS,
        "check_sample_weight_equivalence_on_sparse_data": ORDER_MATTERS,
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("dual", [False, True])
def test_li_hangs_examples(dual):
    model, rows, path = Perceptron(shuffle=False, dual=dual), [], []
    for step in model.steps([[3, 3], [4, 3], [1, 1]], [1, 1, -1], rows_per_step=1):
        if step.n_mistakes:
            rows += step.rows.tolist()
            path += planes(model).tolist()
    assert rows == [0, 2, 2, 2, 0, 2, 2]
    assert path == [
        [3, 3, 1],
        [2, 2, 0],
        [1, 1, -1],
        [0, 0, -2],
        [3, 3, -1],
        [2, 2, -2],
        [1, 1, -3],
    ]
    assert not dual or model.alpha_.tolist() == [[2, 0, 5]]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weights", [None, rng.integers(3, size=300)])
def test_in_a_fixed_order_it_is_scikit_learns(labels, fit_intercept, weights):
    options = {"shuffle": False, "fit_intercept": fit_intercept}
    if weights is not None:  # it counts rows of no weight in its stopping rule
        options |= {"tol": None, "max_iter": 7, "eta0": 0.3}
    a, b = (
        M(**options).fit(X, LABELS[labels], sample_weight=weights)
        for M in (Perceptron, theirs.Perceptron)
    )
    np.testing.assert_allclose(planes(a), planes(b), atol=1e-10)
    assert (a.n_iter_, a.predict(X).tolist()) == (b.n_iter_, b.predict(X).tolist())


def test_class_weights_are_scikit_learns_for_two_classes():
    options = {"shuffle": False, "class_weight": "balanced"}
    a, b = (M(**options).fit(X, LABELS["two"]) for M in (Perceptron, theirs.Perceptron))
    assert a.n_iter_ == b.n_iter_
    np.testing.assert_allclose(planes(a), planes(b), atol=1e-10)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("unit", [1, 1e4])
@pytest.mark.parametrize("dual", [False, True])
@pytest.mark.parametrize("convert", [scipy.sparse.csc_matrix, np.asfortranarray, pd.DataFrame])
def test_both_forms_agree_on_every_kind_of_input(labels, unit, dual, convert):
    plain = np.where(X > [-9, -1, 0.5, 1, 1], X, 0) * unit
    given = convert(plain.copy())
    model = pickle.loads(pickle.dumps(Perceptron(dual=dual).fit(given, LABELS[labels])))
    expected = Perceptron().fit(plain, LABELS[labels]).decision_function(plain)
    np.testing.assert_allclose(model.decision_function(given), expected, atol=1e-9)
    assert np.array_equal(scipy.sparse.csr_array(given).toarray(), plain)


def test_a_primal_fit_leaves_no_alphas_from_a_dual_one():
    model = Perceptron(dual=True).fit([[0], [1]], [0, 1])
    assert not hasattr(model.set_params(dual=False).fit([[1], [0]], [0, 1]), "alpha_")


def test_blocks_of_rows_change_nothing():
    wide = np.random.default_rng(1).normal(size=(300, 2000))
    a, b = (M(shuffle=False).fit(wide, LABELS["three"]) for M in (Perceptron, theirs.Perceptron))
    np.testing.assert_allclose(planes(a), planes(b), atol=1e-9)


@given(st.integers(0, 1000), st.sampled_from([0.05, 0.2, 0.5]))
def test_novikoffs_bound(seed, margin):
    points = np.c_[X, np.ones(300)]
    normal = np.random.default_rng(seed).normal(size=6) * [1, 1, 1, 1, 1, 0.3]
    distance = points @ normal / np.linalg.norm(normal)
    kept = abs(distance) >= margin
    model = Perceptron(tol=None, random_state=seed, standardize=False)
    mistakes = sum(step.n_mistakes for step in model.steps(X[kept], distance[kept] > 0))
    assert 0 < mistakes <= (np.linalg.norm(points[kept], axis=1).max() / margin) ** 2
    assert model.score(X[kept], distance[kept] > 0) == 1


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (60, 1.7e9), ([1e8, 1, 1, 1e-8, 1], 0)])
def test_odd_units_give_the_clean_result(unit, offset):
    raw, y = X * unit + offset, LABELS["three"]
    expected = Perceptron().fit(X, y).decision_function(X)
    np.testing.assert_allclose(Perceptron().fit(raw, y).decision_function(raw), expected, atol=1e-6)


def test_without_an_intercept_scaling_adds_none():
    assert Perceptron(fit_intercept=False).fit(X * 100 + 50, LABELS["two"]).intercept_ == 0


def test_the_step_size_only_scales_the_plane():
    a, b = (Perceptron(eta0=eta).fit(X, LABELS["three"]) for eta in (1, 2.0**-30))
    np.testing.assert_array_equal(planes(a), planes(b) * 2**30)


def test_partial_fit_in_pieces_is_one_epoch_and_a_warm_start_goes_on():
    y, a, b = LABELS["three"], Perceptron(shuffle=False), theirs.Perceptron(shuffle=False)
    for rows in np.array_split(np.arange(300), 60):
        a.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    np.testing.assert_allclose(planes(a), planes(b.partial_fit(X, y, [0, 1, 2])), atol=1e-10)
    a, b = (model.set_params(warm_start=True).fit(X, y) for model in (a, b))
    np.testing.assert_allclose(planes(a), planes(b), atol=1e-10)


def test_partial_fit_keeps_the_first_batchs_scaling():
    raw, y, a, b = X * 50 + 1e4, LABELS["two"], Perceptron(), Perceptron()
    for _ in range(3):
        a.partial_fit(raw, y, ["no", "yes"]), b.partial_fit(X, y, ["no", "yes"])
    np.testing.assert_allclose(a.decision_function(raw), b.decision_function(X), atol=1e-9)
    with pytest.warns(UserWarning, match="spread of the first batch"):
        a.partial_fit(X, y)


def test_xor_ends_with_a_warning_that_names_the_cause():
    with pytest.warns(ConvergenceWarning, match="no plane separates"):
        Perceptron(tol=None).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


@pytest.mark.parametrize(
    ("options", "n_rows", "cause"),
    [
        ({"dual": True}, 5001, "at most 5,000 rows"),
        ({"dual": True, "warm_start": True}, 4, "warm_start"),
        ({"eta0": 0}, 4, "eta0"),
        ({"max_iter": 0}, 4, "max_iter"),
        ({"class_weight": {0: 0, 1: 0}}, 4, "all zero"),
        ({}, 1, "only one class"),
    ],
)
def test_bad_input_is_named(options, n_rows, cause):
    with pytest.raises(ValueError, match=cause):
        Perceptron(**options).fit(np.ones((n_rows, 1)), np.arange(n_rows) % 2)
