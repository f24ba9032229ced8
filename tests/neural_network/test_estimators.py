import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import datasets
from sklearn import neural_network as theirs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, log_loss, r2_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlbook import losses
from mlbook import neural_network as ours
from mlbook.neural_network import MLPClassifier, MLPRegressor
from mlbook.optimize import Adam, sgd

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
X = scale(rng.normal(size=(230, 4)))
Y = scale(np.column_stack([np.sin(2 * X[:, 0]) + X[:, 1], X[:, 2] * X[:, 3]]))
TASKS = {
    "binary": ("MLPClassifier", np.where(Y[:, 0] > 0, "up", "down")),
    "softmax": ("MLPClassifier", np.digitize(Y[:, 0], [-0.5, 0.5])),
    "regression": ("MLPRegressor", Y[:, 0]),
    "two targets": ("MLPRegressor", Y),
}


def make(task, side=ours, **options):
    name, y = TASKS[task]
    defaults = {"hidden_layer_sizes": (6, 5), "max_iter": 6, "batch_size": 50, "random_state": 0}
    return getattr(side, name)(**defaults | options), y


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def assert_same_weights(a, b, atol=1e-10):
    for found, expected in zip(a.coefs_ + a.intercepts_, b.coefs_ + b.intercepts_, strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=atol)


@parametrize_with_checks(
    [
        MLPClassifier(20, learning_rate_init=0.02, max_iter=30),
        MLPRegressor(20, learning_rate_init=0.02, max_iter=30),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_the_defaults_are_scikit_learns(name):
    a, b = (getattr(side, name)().get_params() for side in (ours, theirs))
    assert {k for k in a if k not in b or a[k] != b[k]} == {"standardize", "precision"}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"activation": "logistic", "alpha": 2, "beta_1": 0.5, "beta_2": 0.9, "epsilon": 0.01},
        {"activation": "tanh", "solver": "sgd", "shuffle": False, "hidden_layer_sizes": ()},
        {"activation": "tanh", "solver": "sgd", "nesterovs_momentum": False, "momentum": 0.5},
        {"activation": "identity", "solver": "sgd", "learning_rate": "invscaling"},
        {
            "solver": "sgd",
            "learning_rate": "adaptive",
            "tol": 9,
            "n_iter_no_change": 1,
            "max_iter": 99,
        },
    ],
    ids=str,
)
def test_the_same_seed_gives_scikit_learns_network(task, options):
    weights = np.random.default_rng(1).random(len(X)) + 0.5
    (a, y), (b, _) = make(task, **options), make(task, theirs, **options)
    a.fit(X, y, weights), b.fit(X, y, weights)
    assert_same_weights(a, b)
    np.testing.assert_allclose(answers(a, X), answers(b, X), atol=1e-10)
    for name in ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_"):
        assert getattr(a, name) == getattr(b, name)
    if task != "two targets":  # there it reports a mean over the targets, but minimises their sum
        np.testing.assert_allclose([*a.loss_curve_, a.best_loss_], [*b.loss_curve_, b.best_loss_])
    if hasattr(a, "classes_"):
        assert a.predict(X).tolist() == b.predict(X).tolist()
        np.testing.assert_allclose(a.predict_log_proba(X), b.predict_log_proba(X))


@pytest.mark.parametrize("task", ["binary", "softmax", "regression"])
def test_lbfgs_reaches_scikit_learns_optimum(task):
    options = {"solver": "lbfgs", "activation": "tanh", "alpha": 5, "tol": 1e-7, "max_iter": 999}
    (a, y), (b, _) = (make(task, side, hidden_layer_sizes=2, **options) for side in (ours, theirs))
    assert a.fit(X, y).loss_ == pytest.approx(b.fit(X, y).loss_, rel=1e-5)


def test_early_stopping_ends_with_the_best_weights():
    options = {"early_stopping": True, "learning_rate_init": 0.05, "max_iter": 200}
    (a, y), (b, _) = make("regression", **options), make("regression", theirs, **options)
    assert_same_weights(a.fit(X, y), b.fit(X, y), atol=1e-8)
    np.testing.assert_allclose(a.validation_scores_, b.validation_scores_)
    _, X_out, _, y_out = train_test_split(X, y, test_size=0.1, random_state=after_drawing(a))
    assert a.score(X_out, y_out) == pytest.approx(a.best_validation_score_)
    assert a.best_validation_score_ > a.validation_scores_[-1]


def after_drawing(model):
    state = np.random.RandomState(0)
    state.uniform(size=sum(part.size for part in model.coefs_ + model.intercepts_))
    return state


def test_a_classifier_stopped_early_is_the_one_from_its_best_epoch():
    options = {"early_stopping": True, "learning_rate_init": 0.02}
    whole, y = make("softmax", max_iter=200, **options)
    whole.fit(X, y)
    # Replay the fit an epoch at a time, and judge each epoch with scikit-learn's metrics.
    splitter, network = MLPClassifier(), ours.Network([4, 6, 5, 3], ours.relu)
    splitter._rng, marks, models = after_drawing(whole), [], []
    kept, out = splitter._split(np.eye(3)[y])
    targets = np.eye(3)[y[kept]]
    objective = ours.Objective(network, losses.cross_entropy, X[kept], targets, alpha=1e-4)
    start, order = network.initial(0), {"batch_size": 50, "random_state": splitter._rng}
    for step in sgd(objective, start, len(kept), Adam(0.02), n_epochs=whole.n_iter_, **order):
        models.append(network.layers(step.theta.copy()))
        p = ours.softmax(ours.forward(models[-1], X[out].T)[-1]).T
        marks.append((accuracy_score(y[out], p.argmax(axis=1)), -log_loss(y[out], p)))

    gains = np.array(marks[1:]) >= np.maximum.accumulate(marks)[:-1] + whole.tol
    last_gain = np.flatnonzero(gains.any(axis=1))[-1] + 2
    assert whole.n_iter_ == last_gain + 11
    np.testing.assert_allclose(whole.validation_scores_, np.array(marks)[:, 0])
    for W, layer in zip(whole.coefs_, models[marks.index(max(marks))], strict=True):
        np.testing.assert_array_equal(W.T, layer.W)


@pytest.mark.parametrize("seed", range(4))
def test_early_stopping_outlasts_a_flat_accuracy_on_few_rows(seed):
    rows, y = datasets.load_wine(return_X_y=True)
    model = MLPClassifier(early_stopping=True, random_state=seed).fit(rows[::2], y[::2])
    assert model.score(rows[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
@pytest.mark.parametrize("value", [0, 0.5, 1e6])
def test_a_constant_target_is_predicted_exactly(solver, value):
    targets = np.column_stack([np.full(len(X), value), Y[:, 0]])
    for y in targets, targets[:, :1]:
        predictions = make("regression", solver=solver)[0].fit(X, y).predict(X + 1)
        np.testing.assert_allclose(predictions.reshape(len(X), -1)[:, 0], value, rtol=1e-12)


def test_validation_rows_are_stratified_and_leave_each_class_a_row():
    model = MLPClassifier()
    model._rng, labels = np.random.RandomState(0), np.repeat([0, 1, 2, 3], [9, 1, 30, 60])
    kept, out = model._split(np.eye(4)[labels])
    assert np.bincount(labels[out]).tolist() == [0, 0, 3, 6]
    assert sorted([*kept, *out]) == list(range(100))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("options", [{}, {"solver": "sgd", "learning_rate": "invscaling"}])
def test_partial_fit_carries_on_even_through_scaling_and_a_pickle(task, options):
    raw, (whole, y) = 1e3 * X + 5e4, make(task, shuffle=False, **options)
    y = 1e5 + 300 * y if isinstance(whole, MLPRegressor) else y
    model, _ = make(task, shuffle=False, **options)
    classes = {"classes": np.unique(y)} if isinstance(whole, MLPClassifier) else {}
    for _ in range(6):
        model = pickle.loads(pickle.dumps(model.partial_fit(raw, y, **classes)))
    np.testing.assert_allclose(answers(model, raw), answers(whole.fit(raw, y), raw))
    np.testing.assert_allclose(model.loss_curve_, whole.loss_curve_)


def test_warm_start_matches_and_refuses_a_new_shape():
    (a, y), (b, _) = (make("softmax", s, warm_start=True, shuffle=False) for s in (ours, theirs))
    assert_same_weights(a.fit(X, y).fit(X, y), b.fit(X, y).fit(X, y))
    with pytest.raises(ValueError, match="without warm_start"):
        a.set_params(hidden_layer_sizes=3).fit(X, y)


def test_zero_weights_drop_rows_and_whole_ones_repeat_them():
    raw, counts = 100 * X[:60] + 7, np.arange(60) % 3
    (a, y), (b, _) = make("regression", batch_size=200), make("regression", batch_size=200)
    a.fit(np.where(counts[:, None] == 0, 1e30, raw), y[:60], counts)
    assert_same_weights(a, b.fit(raw.repeat(counts, axis=0), y[:60].repeat(counts)))


@pytest.mark.parametrize("task", ["softmax", "two targets"])
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize(
    ("unit", "offset"),
    [(1e-9, 0), (1e60, 0), (60, 1.7e9), ([1e8, 1, 1e-8, 1], 0), (1e-3, 1), ([1, 0.01, 1, 1], 0)],
)
def test_odd_units_give_the_clean_result_in_float32_too(task, solver, unit, offset):
    options = {"hidden_layer_sizes": (80, 80), "activation": "tanh", "solver": solver}
    odd, y = make(task, **options)
    clean = make(task, precision="float64", **options)[0].fit(X, y)
    raw = X * unit + offset
    np.testing.assert_allclose(answers(odd.fit(raw, y), raw), answers(clean, X), atol=2e-5)


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1, 1e9), (1e5, 2e5), (0.05, 0)])
def test_targets_in_odd_units(unit, offset):
    odd, clean = (make("two targets", hidden_layer_sizes=(80, 80))[0] for _ in range(2))
    found = (odd.fit(X, Y * unit + offset).predict(X) - offset) / unit
    np.testing.assert_allclose(found, clean.fit(X, Y).predict(X), atol=2e-5)


def test_raw_real_data_trains_where_scikit_learn_fails():
    X_train, X_test, y_train, y_test = train_test_split(
        *datasets.load_diabetes(return_X_y=True, scaled=False), random_state=1
    )
    design, queries = (np.c_[part, np.ones(len(part))] for part in (X_train, X_test))
    linear = r2_score(y_test, queries @ np.linalg.lstsq(design, y_train)[0])
    model = MLPRegressor(random_state=0, max_iter=50).fit(X_train, y_train)
    assert model.score(X_test, y_test) > linear - 0.05


def test_digits():
    X_train, X_test, y_train, y_test = train_test_split(
        *datasets.load_digits(return_X_y=True), random_state=0
    )
    assert MLPClassifier(random_state=0).fit(X_train, y_train).score(X_test, y_test) >= 0.97


@pytest.mark.parametrize("unit", [1, 1e6])
@pytest.mark.parametrize(
    "convert",
    [
        scipy.sparse.csr_matrix,
        scipy.sparse.coo_array,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: np.broadcast_to(X, X.shape),
        lambda X: X.astype(np.float32),
        lambda X: pd.DataFrame(X, columns=list("abcd")),
    ],
)
def test_every_form_of_input_gives_the_same_model_and_is_not_changed(convert, unit):
    plain = np.round(8 * np.where(X > [-1, 0.5, 1, -9], X, 0)) / 8 * unit
    (a, y), (b, _), given = make("softmax"), make("softmax"), convert(plain.copy())
    np.testing.assert_allclose(answers(a.fit(given, y), given), answers(b.fit(plain, y), plain))
    assert np.array_equal(given.toarray() if scipy.sparse.issparse(given) else given, plain)


def test_only_an_unscaled_float32_model_stays_float32():
    model, y = make("binary", hidden_layer_sizes=(80, 80))
    for data, dtype in [(X, "f8"), (X.astype("f4"), "f4"), (X.astype("f4") + 1000, "f8")]:
        assert model.fit(data, y).coefs_[0].dtype == dtype


def test_prediction_in_blocks_uses_the_public_weights():
    model, y = make("regression", hidden_layer_sizes=200)
    model.fit(X, y).coefs_[1][:] = 1
    queries = np.random.default_rng(1).normal(size=(30_000, 4))
    hidden = np.maximum(queries @ model.coefs_[0] + model.intercepts_[0], 0)
    np.testing.assert_allclose(model.predict(queries), hidden.sum(axis=1) + model.intercepts_[1])


@pytest.mark.parametrize(("solver", "rate"), [("sgd", 5), ("adam", 100)])
def test_divergence_is_an_error_and_leaves_no_model(solver, rate):
    model, y = make("regression", solver=solver, learning_rate_init=rate)
    with pytest.raises(ValueError, match=r"diverged.*learning rate"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(X)


def test_a_batch_that_diverges_leaves_the_model_as_it_was():
    model, y = make("regression", solver="sgd")
    before = model.partial_fit(X, y).predict(X)
    with pytest.warns(UserWarning, match="Scale"), pytest.raises(ValueError, match="diverged"):
        model.partial_fit(X * 1e90, y)
    np.testing.assert_array_equal(model.predict(X), before)
    assert np.isfinite(model.partial_fit(X, y).loss_)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "max_iter=6"),
        ({"solver": "lbfgs"}, "max_iter=6"),
        ({"learning_rate_init": 1e-9, "max_iter": 50}, "no better than a constant"),
        ({"alpha": 1e3, "learning_rate_init": 0.05, "max_iter": 200}, "no better than a constant"),
    ],
)
def test_stopping_short_is_a_warning(options, cause):
    model, y = make("softmax", **options)
    with pytest.warns(ConvergenceWarning, match=cause):
        model.fit(X, y)


def test_data_that_scaling_cannot_reach_is_named():
    frame, (model, y) = pd.DataFrame(X, columns=list("abcd")), make("binary")
    with pytest.warns(UserWarning, match="Column 'c' of X has a few values so far out"):
        model.fit(frame.assign(c=np.r_[1e9, X[1:, 2]]), y)
    with pytest.warns(UserWarning, match="Column 'b' of X has values far above 1"):
        model.set_params(standardize=False).fit(frame.assign(b=X[:, 1] + 100), y)
    with pytest.warns(UserWarning, match="X has no value above"):
        MLPRegressor().partial_fit(X[:1] * 1e-9, [1.0])
    with pytest.warns(UserWarning, match="of y has values far above 1"):
        MLPRegressor().partial_fit(X[:1], [1e5])
    with pytest.raises(ValueError, match="Column 0 of X varies on a scale"):
        MLPRegressor().fit(X[:, :1] * 1e200, Y)


def test_a_prediction_that_overflows_is_an_error():
    model, y = make("softmax")
    with pytest.raises(ValueError, match="overflows at row 1"):
        model.fit(X * 1e-9, y).predict_proba([[0, 0, 0, 0], [1e308] * 4])


@pytest.mark.parametrize(
    "options",
    [
        {"hidden_layer_sizes": (4, 0)},
        {"hidden_layer_sizes": 2.5},
        {"activation": "sigmoid"},
        {"solver": "newton"},
        {"alpha": -1},
        {"batch_size": 0},
        {"learning_rate": 0.01},
        {"learning_rate_init": 0},
        {"max_iter": 0},
        {"beta_2": 1},
        {"standardize": "yes"},
        {"precision": 32},
        {"validation_fraction": 0, "early_stopping": True},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(options):
    model, y = make("binary", **options)
    with pytest.raises(ValueError, match=next(iter(options))):
        model.fit(X, y)


def test_bad_labels_are_named():
    with pytest.raises(ValueError, match="only one class"):
        MLPClassifier().fit(X, ["a"] * len(X))
    with pytest.raises(ValueError, match="classes must be passed"):
        MLPClassifier().partial_fit(X[:2], [0, 1])
    model = MLPClassifier().partial_fit(X[:1], ["b"], classes={"a", "b", "c"})
    with pytest.raises(ValueError, match=r"not among the classes: \['z'\]"):
        model.partial_fit(X[:1], ["z"])
    with pytest.raises(ValueError, match="in the first call"):
        model.partial_fit(X[:1], ["a"], classes=["a", "b"])


def test_verbose_shows_a_bar(capsys):
    model, y = make("binary", verbose=True)
    model.fit(X, y)
    assert "6/6" in capsys.readouterr().err


def test_the_result_is_the_same_without_the_compiler_and_on_any_threads(run_python, tmp_path):
    program = """
import warnings, numpy as np, scipy.sparse
from mlbook.linear_model import Perceptron
from mlbook.neural_network import MLPClassifier
warnings.simplefilter("ignore")
X = np.random.default_rng(0).normal(size=(40_000, 6))
y = np.digitize(X[:300, 0], [-0.5, 0.5])
for solver in "adam", "sgd":
    model = MLPClassifier(solver=solver, max_iter=3, random_state=0).fit(X[:300], y)
    print(model.predict_proba(X).mean(axis=0).round(10), round(model.loss_, 10))
for data, dual in [(X[:300], False), (X[:300], True), (scipy.sparse.csr_array(X[:300]), False)]:
    print(Perceptron(dual=dual, max_iter=2).fit(data, y).coef_.round(9))
"""
    plain = run_python(program, NUMBA_DISABLE_JIT="1", NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1")
    assert run_python(program, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_BOUNDSCHECK="1") == plain
