"""Trees against brute force, scikit-learn, and inputs that break other implementations."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as theirs
from sklearn.base import clone
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from mlbook import datasets
from mlbook.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    _choose,
    _grow,
    export_text,
    gain_ratio,
    information_gain,
)
from tests.tree import reference

MODELS = [ID3Classifier(), C45Classifier(), DecisionTreeClassifier(), DecisionTreeRegressor()]
each_model = pytest.mark.parametrize("model", MODELS, ids=str)
seeds = st.integers(0, 10**6)


def column(*values):
    return np.array(values, dtype=float)[:, None]


def mixed(seed, n, gaps):
    """Two categorical columns and two numeric ones, as an array and as a frame."""
    rng = np.random.default_rng(seed)
    X = rng.integers([2, 5, 4, 1000], size=(n, 4)).astype(float)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, pd.DataFrame(X).astype({0: "category", 1: "category"}), rng.integers(3, size=n), rng


@parametrize_with_checks(MODELS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", [ID3Classifier(max_categories=150), *MODELS[1:]], ids=str)
def test_scikit_learns_check_of_column_names(model):
    check_dataframe_column_names_consistency(type(model).__name__, model)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "error", "squared_error"])
@given(seeds, st.integers(2, 120), st.sampled_from([0, 0.3]), st.integers(1, 4))
def test_every_split_is_the_best_of_all_questions(criterion, seed, n, gaps, min_leaf):
    X, frame, y, rng = mixed(seed, n, gaps)
    w = rng.random(n) if seed % 2 else np.ones(n)
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    model = kind(criterion=criterion, min_samples_leaf=min_leaf, max_depth=3).fit(frame, y, w)
    tree, leaves = model.tree_, model.apply(frame)

    def visit(node, depth):
        sides = [visit(child, depth + 1) for child in tree.children(node)]
        here = sides[0] | sides[1] if sides else leaves == node
        cost = reference.cost(y[here], w[here], criterion)
        assert_allclose(
            [tree.costs()[node], tree.n_node_samples[node]], [cost, here.sum()], atol=1e-9
        )
        x, t, v = X[here], y[here], w[here]
        costs = [
            sum(reference.cost(t[side], v[side], criterion) for side in (left, ~left))
            for j in range(4)
            for left in reference.binary_questions(x[:, j], j < 2)
            if min_leaf <= left.sum() <= len(t) - min_leaf
        ]
        if sides:
            assert tree.costs()[tree.children(node)].sum() == pytest.approx(min(costs), abs=1e-9)
        elif costs and cost > 1e-9 and depth < 3:
            assert criterion == "error"
            assert min(costs) == pytest.approx(cost)
        return here

    visit(0, 0)


@pytest.mark.parametrize("n", [127, 128, 129, 2**16 - 1, 2**16, 2**16 + 1])
def test_sizes_at_which_the_sort_or_the_ranks_change_form(n):
    rng = np.random.default_rng(n)
    X = np.column_stack([rng.permutation(n), rng.permutation(n)]).astype(float)
    y = np.sin(X / n * 9).sum(axis=1) + rng.normal(size=n)
    X[0, 0] = np.nan
    ours, peer = (
        Model(max_depth=9, min_samples_leaf=10).fit(X, y).predict(X)
        for Model in (DecisionTreeRegressor, theirs.DecisionTreeRegressor)
    )
    assert_allclose(ours, peer, atol=1e-9)


@pytest.mark.parametrize("most_pairs", [200, 2**16])
def test_a_deep_tree_on_one_hot_columns_equals_scikit_learns(monkeypatch, most_pairs):
    monkeypatch.setattr(_grow, "MOST_PAIRS", most_pairs)  # small batches must inherit correctly too
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(n)[rng.integers(n, size=6000)] for n in (40, 9, 3)])
    y, w = X @ rng.normal(size=52) + rng.normal(size=6000), rng.random(6000)
    ours, peer = (
        Model().fit(X, y, w) for Model in (DecisionTreeRegressor, theirs.DecisionTreeRegressor)
    )
    assert ours.get_n_leaves() == len(np.unique(X, axis=0))
    assert_allclose(np.sort(ours.tree_.impurity), np.sort(peer.tree_.impurity), atol=1e-9)


@given(seeds, st.integers(3, 50), st.sampled_from([0, 0.1, 0.4]))
def test_c45_equals_its_definition(seed, n, gaps):
    X, frame, y, _ = mixed(seed, n, gaps)
    y[:3] = range(3)
    queries, query_frame, *_ = mixed(seed + 1, 30, 0.3)
    predict = reference.c45(X, y, np.ones(n), [True, True, False, False])
    found = C45Classifier().fit(frame, y).predict_proba(query_frame)
    assert_allclose(found, [predict(row) for row in queries], atol=1e-12)


def test_a_node_that_drew_only_constant_features_draws_fairly_from_the_rest():
    X = np.zeros((2, 40))
    X[1, :3] = 1
    model = DecisionTreeClassifier(max_features=1, random_state=np.random.RandomState(0))
    chosen = [model.fit(X, [0, 1]).tree_.feature[0] for _ in range(300)]
    assert_allclose(np.bincount(chosen, minlength=3), 100, atol=30)


def test_the_average_gain_rule_rejects_a_lopsided_split():
    y = np.repeat([0, 1], 20)
    broad = list("aaaaaabbbbbbccddeeff" + "aabbccddeeeeeeffffff")
    X = pd.DataFrame({"rare": np.arange(40) < 2, "broad": broad})
    assert gain_ratio(X.rare, y) > gain_ratio(X.broad, y)
    assert information_gain(X.rare, y) < information_gain(X.broad, y)
    assert C45Classifier().fit(X, y).tree_.feature[0] == 1


@pytest.mark.parametrize("name", ["Classifier", "Regressor"])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 5},
        {"max_leaf_nodes": 2},
        {"max_leaf_nodes": 20},
        {"max_leaf_nodes": 90},
        {"min_samples_leaf": 0.02},
        {"min_samples_split": 400},
        {"min_impurity_decrease": 0.002},
        {"min_weight_fraction_leaf": 0.02},
        {"ccp_alpha": 0.002},
    ],
    ids=str,
)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_cart_equals_scikit_learns_where_no_splits_tie(name, options, gaps):
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(3000, 4)).astype(np.float32), rng.random(3000)
    y = X[:, 0] * X[:, 1] + X[:, 2] + 2 * rng.normal(size=3000)
    X[rng.random(X.shape) < gaps] = np.nan
    if name == "Classifier":
        y = np.digitize(y, [-1, 1])
        options = {**options, "criterion": "entropy" if gaps else "gini", "class_weight": {0: 2}}
    options = {"min_samples_leaf": 15, **options}
    a = {"Classifier": DecisionTreeClassifier, "Regressor": DecisionTreeRegressor}[name](**options)
    b = getattr(theirs, f"DecisionTree{name}")(**options)
    a.fit(X, y, w), b.fit(X, y, w)
    assert (a.get_n_leaves(), a.get_depth()) == (b.get_n_leaves(), b.get_depth())
    assert_allclose(a.feature_importances_, b.feature_importances_, atol=1e-9)
    if "max_leaf_nodes" in options:  # both number the nodes in the order of their splits
        assert_array_equal(a.tree_.feature.clip(-1), b.tree_.feature.clip(-1))
    method = "predict_proba" if name == "Classifier" else "predict"
    for queries in (X, rng.normal(size=(500, 4)).astype(np.float32)):
        assert_allclose(getattr(a, method)(queries), getattr(b, method)(queries), atol=1e-9)


@each_model
@given(seeds)
def test_row_order_weights_and_offsets_change_nothing(model, seed):
    X, _, y, rng = mixed(seed, 60, 0)
    X, w, order = X % 30, rng.integers(4, size=60), rng.permutation(60)
    w[:3], y[:3] = 1, range(3)

    def answers(X_fit, y_fit, w_fit=None, offset=0):
        fitted = clone(model).fit(X_fit + offset, y_fit, w_fit)
        return getattr(fitted, "predict_proba", fitted.predict)(X + offset)

    expected = answers(X, y, w)
    assert_allclose(answers(X[order], y[order], w[order]), expected, atol=1e-12)
    assert_allclose(answers(X.repeat(w, axis=0), y.repeat(w)), expected, atol=1e-12)
    assert_allclose(answers(X, y, w * 1e-9), expected, atol=1e-12)
    assert_allclose(answers(X, y, w, offset=1.7e9), expected, atol=1e-12)


@pytest.mark.parametrize("model", [C45Classifier, DecisionTreeClassifier])
@given(seeds)
def test_column_order_and_label_names_change_nothing_without_ties(model, seed):
    rng = np.random.default_rng(seed)
    X, y, w = rng.normal(size=(400, 3)), rng.integers(2, size=400), rng.random(400)
    a = model(max_depth=2, min_samples_leaf=20).fit(X, y, w)
    b = model(max_depth=2, min_samples_leaf=20).fit(X[:, ::-1], np.array(["z", "a"])[y], w)
    assert_allclose(a.predict_proba(X), b.predict_proba(X[:, ::-1])[:, ::-1])


@pytest.mark.parametrize("model", MODELS[:3], ids=str)
def test_no_split_left(model):
    fitted = clone(model).fit([[5, 0], [5, 0], [5, 0], [5, 1]], [0, 0, 1, 1])
    assert_allclose(fitted.predict_proba([[5, 0]]), [[2 / 3, 1 / 3]])


@pytest.mark.parametrize("model", MODELS[1:], ids=str)
@pytest.mark.parametrize(
    "X",
    [
        column(1, 2, 3, 4) * 1e-9,
        1.7e9 + column(0, 1, 2, 3),
        column(1.0000000000000002, 1.0000000000000004).repeat(2, axis=0),
        column(1, 1.5, 1.6, 1.7) * 1e308,
        column(1, 2, 3, 4) * 5e-324,
    ],
    ids=["tiny", "timestamps", "adjacent floats", "huge", "denormal"],
)
def test_close_values_are_separated(model, X):
    fitted = clone(model).fit(X, [0, 0, 1, 1])
    assert (fitted.get_n_leaves(), fitted.predict(X).tolist()) == (2, [0, 0, 1, 1])
    assert X[1, 0] <= float(export_text(fitted).split()[2].rstrip(":")) < X[2, 0]


@pytest.mark.parametrize("y", [np.array([1, 1, 3, 3]) * 1e-9, 1e9 + np.array([1, 1, 3, 3])])
def test_the_targets_scale_does_not_matter(y):
    model = DecisionTreeRegressor().fit(column(0, 1, 2, 3), y)
    assert (model.get_n_leaves(), model.tree_.threshold[0]) == (2, 1.5)
    assert_array_equal(model.predict(column(0, 1, 2, 3)), y)


def test_very_light_rows_do_not_mislead_a_split():
    X, w = column(0, 1, 2, 3, 4, 5), [1e-25, 1, 1, 1, 1, 1e-25]
    assert (
        DecisionTreeClassifier(max_depth=1).fit(X, [1, 0, 0, 1, 1, 0], w).tree_.threshold[0] == 2.5
    )


@pytest.mark.parametrize("model", [DecisionTreeClassifier, C45Classifier])
def test_thousands_of_levels(model):
    X, y = np.arange(3000)[:, None], np.arange(3000) % 2
    fitted = pickle.loads(pickle.dumps(model().fit(X, y)))
    assert fitted.get_depth() == 2999
    assert_array_equal(fitted.predict(X), y)
    assert fitted.predict_proba([[np.nan]]).sum() == pytest.approx(1)
    assert len(export_text(fitted, max_depth=None).splitlines()) == 2 * 2999
    assert fitted.prune(10).get_n_leaves() == 1


def test_drawn_features_are_uniform_seeded_and_never_leave_a_node_stuck():
    X, y = np.zeros((40, 6)), np.arange(40) % 2
    X[:, :3] = np.random.default_rng(0).normal(size=(40, 3))
    models = [DecisionTreeClassifier(max_features=1, random_state=s).fit(X, y) for s in range(300)]
    assert all(model.score(X, y) == 1 for model in models)
    roots = np.bincount([model.tree_.feature[0] for model in models])
    assert_allclose(roots, [100, 100, 100], atol=25)
    assert export_text(clone(models[7]).fit(X, y)) == export_text(models[7])


def test_a_draw_is_uniform_among_the_features_that_both_vary_and_can_split():
    X, y = np.zeros((40, 12)), np.arange(40) % 2
    X[:, [1, 5, 11]] = np.random.default_rng(0).normal(size=(40, 3))
    X[0, [2, 7]] = 1  # these vary, but would leave one row in a leaf
    tree = DecisionTreeClassifier(max_features=1, max_depth=1, min_samples_leaf=2)
    roots = [tree.set_params(random_state=s).fit(X, y).tree_.feature[0] for s in range(900)]
    features, counts = np.unique(roots, return_counts=True)
    assert features.tolist() == [1, 5, 11]
    assert_allclose(counts, 300, atol=45)


@pytest.mark.parametrize("model", [C45Classifier, DecisionTreeClassifier])
@pytest.mark.parametrize("worth_sharing", [1000, np.inf])
def test_batches_and_threads_change_nothing(model, worth_sharing, monkeypatch):
    X, y = datasets.load("credit")
    expected = outlines(model().fit(X, y))
    monkeypatch.setattr(_grow, "WORTH_SHARING", worth_sharing)
    monkeypatch.setattr(_grow, "MOST_PAIRS", 200)
    monkeypatch.setattr(_grow, "FEW_ROWS", 0)
    for module in (_grow, _choose):
        monkeypatch.setattr(module, "count_threads", lambda *_: 3)
    assert outlines(model().fit(X, y)) == expected


def outlines(model):
    pruned = model.prune(3)
    importances = pruned.feature_importances_.round(9).tolist()
    return export_text(model, max_depth=None), (export_text(pruned, max_depth=None), importances)


def test_a_seed_gives_the_same_tree_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(_grow, "WORTH_SHARING", 1000)
    found = []
    for n_threads in (1, 3):
        monkeypatch.setattr(_grow, "count_threads", lambda *_, n=n_threads: n)
        found.append(
            outlines(
                DecisionTreeClassifier(max_features=3, random_state=0).fit(*datasets.load("credit"))
            )
        )
    assert found[0] == found[1]


ALL_PATHS = """
import numpy as np, scipy.sparse
from mlbook import datasets, naive_bayes as nb, tree
X, y = (part[:250] for part in datasets.load("credit"))
X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
for model, target in [
    (tree.C45Classifier(ccp_alpha=0.002), y),
    (tree.DecisionTreeClassifier(criterion="entropy", max_features=3, random_state=0), y),
    (tree.DecisionTreeRegressor(max_leaf_nodes=12), np.arange(250)),
]:
    print(tree.export_text(model.fit(X, target)), model.predict(X))
counts = X.select_dtypes("number").fillna(0).to_numpy().astype(np.uint8)
for model, data in [
    (nb.CategoricalNB(alpha=0), X),
    (nb.GaussianNB(), counts),
    (nb.MultinomialNB(), counts),
    (nb.BernoulliNB(), scipy.sparse.csr_array(counts)),
]:
    print(model.fit(data, np.arange(250) % 9).predict_proba(data).round(7).tolist())
"""


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_plain_python_and_checked_indices_agree_with_compiled_code(run_python, tmp_path, switch):
    switched = run_python(ALL_PATHS, NUMBA_CACHE_DIR=str(tmp_path), **{switch: "1"})
    assert switched == run_python(ALL_PATHS)


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        (DecisionTreeClassifier, "criterion", "squared_error"),
        (DecisionTreeClassifier, "class_weight", {"typo": 2}),
        (DecisionTreeClassifier, "class_weight", "even"),
        (DecisionTreeRegressor, "criterion", "gini"),
        (DecisionTreeRegressor, "max_depth", 0),
        (DecisionTreeRegressor, "min_samples_split", 1),
        (DecisionTreeRegressor, "min_samples_leaf", 1.5),
        (DecisionTreeRegressor, "min_samples_leaf", 1.0),
        (DecisionTreeRegressor, "min_weight_fraction_leaf", 0.6),
        (DecisionTreeRegressor, "max_features", "auto"),
        (DecisionTreeRegressor, "max_leaf_nodes", 1),
        (DecisionTreeRegressor, "min_impurity_decrease", -1),
        (C45Classifier, "ccp_alpha", np.nan),
        (C45Classifier, "min_gain", -1),
        (ID3Classifier, "max_categories", 0),
    ],
)
def test_a_parameter_out_of_range_is_named(model, name, value):
    with pytest.raises(ValueError, match=f"^{name} "):
        model(**{name: value}).fit([[0], [1]], [0, 1])


def test_id3_refuses_a_continuous_column():
    X, y = pd.DataFrame({"mass": np.arange(33) / 2}), np.arange(33) % 2
    assert ID3Classifier().fit(X[:32], y[:32]).get_n_leaves() == 32
    for table in (X, X.astype(str)):
        with pytest.raises(ValueError, match=r"'mass' .* more than 32 .* C4\.5 .* bin"):
            ID3Classifier().fit(table, y)


def test_a_target_whose_squares_vanish_is_refused():
    with pytest.raises(ValueError, match="Rescale"):
        DecisionTreeRegressor().fit([[0], [1]], [0, 1e-200])


@pytest.mark.parametrize(
    ("model", "name", "known"),
    [
        (C45Classifier, "loans", 1),
        (C45Classifier, "credit", 3),
        (DecisionTreeClassifier, "credit", 1),
    ],
)
def test_an_identifier_is_left_out(model, name, known):
    X, y = datasets.load(name)
    with_names = X.assign(name=[None if i % known else f"row {i}" for i in X.index])
    assert (
        len({export_text(model().fit(table, y), max_depth=None) for table in (X, with_names)}) == 1
    )


def test_sharing_gaps_among_thousands_of_branches_is_refused():
    X = pd.DataFrame({"shop": [f"s{i // 6}" if i % 2 else None for i in range(30_000)]})
    with pytest.raises(ValueError, match="'shop' has too many categories"):
        C45Classifier().fit(X, np.arange(30_000) % 5)


def test_a_bad_seed_is_refused_even_if_no_features_are_drawn():
    with pytest.raises(ValueError, match="seed"):
        DecisionTreeClassifier(random_state="0").fit([[0], [1]], [0, 1])
