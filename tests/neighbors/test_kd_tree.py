import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mlbook.neighbors import KDTree
from tests.neighbors.reference import exhaustive

SIX_POINTS = np.array([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]])


def textbook_preorder(X, rows, depth=0):
    if not rows:
        return []
    rows = sorted(rows, key=lambda row: X[row, depth % X.shape[1]])
    half = len(rows) // 2
    left, right = (
        textbook_preorder(X, part, depth + 1) for part in (rows[:half], rows[half + 1 :])
    )
    return [rows[half], *left, *right]


def test_li_hang_example_3_2():
    nodes = KDTree(SIX_POINTS, leaf_size=1).nodes()
    assert [(n.number, SIX_POINTS[n.rows].tolist(), n.axis) for n in nodes] == [
        (1, [[7, 2]], 0),
        (2, [[5, 4]], 1),
        (4, [[2, 3]], None),
        (5, [[4, 7]], None),
        (3, [[9, 6]], 1),
        (6, [[8, 1]], None),
    ]


@given(st.integers(1, 200), st.integers(1, 4))
def test_leaf_size_1_gives_the_textbook_tree(N, d):
    X = np.random.default_rng(N).normal(size=(N, d)) * 100.0 ** np.arange(d)
    rows = [node.rows.item() for node in KDTree(X, leaf_size=1).nodes()]
    assert rows == textbook_preorder(X, list(range(N)))


@pytest.mark.parametrize("shape", ["random", "sorted", "organ pipe", "few values", "constant"])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_large_tree_is_well_formed(shape, n_jobs):
    N = 70_001
    x = {
        "random": np.random.default_rng(0).random(N),
        "sorted": np.arange(N),
        "organ pipe": np.abs(np.arange(N) - N // 2),
        "few values": np.arange(N) % 3,
        "constant": np.zeros(N),
    }[shape]
    X = np.column_stack([x, x[::-1] / 2])
    tree = KDTree(X, leaf_size=20, n_jobs=n_jobs)
    assert_array_equal(tree.points, X)
    under = {}
    for node in reversed(list(tree.nodes())):
        rows = node.rows
        if node.axis is None:
            assert len(rows) < 40
        else:
            left, right = under.pop(2 * node.number), under.pop(2 * node.number + 1)
            assert len(left) - len(right) in (0, 1)
            assert X[left, node.axis].max() <= X[rows[0], node.axis] <= X[right, node.axis].min()
            rows = np.concatenate([left, rows, right])
        assert_array_equal([node.lower, node.upper], [X[rows].min(axis=0), X[rows].max(axis=0)])
        under[node.number] = rows
    assert_array_equal(np.sort(under[1]), np.arange(N))


def test_steps_worked_on_paper():
    steps = KDTree(SIX_POINTS, leaf_size=1).search_steps([2, 4.5])
    assert [(step.action, step.node, step.row) for step in steps] == [
        ("descend", 1, None),
        ("descend", 2, None),
        ("scan", 5, 3),
        ("cross", 2, 1),
        ("scan", 4, 0),
        ("skip", 1, 0),
    ]
    assert_allclose([step.radius**2 for step in steps[2:]], [10.25, 9.25, 2.25, 2.25])


def test_steps_end_at_the_answer_and_account_for_the_count():
    X = np.random.default_rng(0).random((520, 3))
    tree = KDTree(X[20:], leaf_size=3)
    sizes = {node.number: len(node.rows) for node in tree.nodes()}
    answers = zip(
        X[:20], *exhaustive(X[20:], X[:20], 4), tree.count_distances(X[:20], 4), strict=True
    )
    for x, distances, rows, count in answers:
        steps = tree.search_steps(x, k=4)
        assert (steps[-1].row, steps[-1].radius) == (rows[-1], pytest.approx(distances[-1]))
        measured = [s.node for s in steps if s.action in ("scan", "pivot", "cross")]
        assert count == sum(sizes[node] for node in measured) < 100


def test_a_search_for_all_points_examines_each_once():
    X = np.random.default_rng(0).random((100, 2))
    assert_array_equal(KDTree(X, leaf_size=1).count_distances(X[:3], k=100), 100)


def test_the_default_axes_ignore_columns_that_hardly_vary():
    X = np.random.default_rng(0).random((20_000, 10)) * ([1e-6] * 8 + [1, 1])
    widest, cycle = (
        KDTree(X, axes=a).count_distances(X[:50] + 1e-3).mean() for a in ("auto", "cycle")
    )
    assert widest < 200 < cycle


def test_pickle_and_rows_only():
    tree = pickle.loads(pickle.dumps(KDTree(SIX_POINTS, leaf_size=1, metric="chebyshev")))
    assert_array_equal(tree.query([[8, 4]], k=3, return_distance=False), [[2, 5, 1]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KDTree([[0, np.nan]]), "gap"),
        (lambda: KDTree(np.empty((0, 2))), "0 sample"),
        (lambda: KDTree(SIX_POINTS, leaf_size=0), "leaf_size"),
        (lambda: KDTree(SIX_POINTS, axes="random"), "axes"),
        (lambda: KDTree(SIX_POINTS).query([[1, 2, 3]]), "3 columns"),
        (lambda: KDTree(SIX_POINTS).query([[1, np.inf]]), "infinity"),
        (lambda: KDTree(SIX_POINTS).query([1, 2]), "2D"),
        (lambda: KDTree(SIX_POINTS).query([[1, 2]], k=7), "6 points"),
        (lambda: KDTree(SIX_POINTS).query([[1, 2]], k=0), "k must"),
        (lambda: KDTree(SIX_POINTS).search_steps([1, 2, 3]), "3 columns"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_query_with_its_columns_in_another_order_is_refused():
    frame = pd.DataFrame(SIX_POINTS, columns=["east", "north"])
    assert_array_equal(KDTree(frame).query(frame, return_distance=False)[:, 0], range(6))
    with pytest.raises(ValueError, match=r"columns \['north', 'east'\]"):
        KDTree(frame).query(frame[["north", "east"]])
    with pytest.raises(ValueError, match="same order"):
        KDTree(frame).search_steps(frame.iloc[0, ::-1])
