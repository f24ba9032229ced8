"""Each checker accepts the solution printed in the book, and rejects plausible mistakes."""

import ast

import jupytext
import numpy as np
import pytest

from mlbook.exercises import EXERCISES, check
from mlbook.tree import entropy, information_gain
from tests.book.checks import CHAPTERS


def book_solution(name):
    """The function `<name>_solution`, with the imports of its chapter."""
    for chapter in CHAPTERS:
        cells = jupytext.read(chapter.with_suffix(".md")).cells
        statements = ast.parse("\n".join(c.source for c in cells if c.cell_type == "code")).body
        imports = [s for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
        for statement in statements:
            if getattr(statement, "name", None) == f"{name}_solution":
                namespace = {}
                exec(compile(ast.Module([*imports, statement], []), chapter, "exec"), namespace)
                return namespace[statement.name]
    pytest.fail(f"No chapter defines {name}_solution.")


def knn_with(weigh, last_wins=False):
    def predict(X, y, x, k):
        r = np.linalg.norm(X - x, axis=1)
        nearest = np.lexsort((np.arange(len(r)) * (-1 if last_wins else 1), r))[:k]
        return np.average(y[nearest], weights=weigh(r[nearest]))

    return predict


def inverse(r):
    return r == 0 if r.min() == 0 else 1 / r


def midpoints(x):
    return (np.unique(x)[1:] + np.unique(x)[:-1]) / 2


def squared_error(x, y, b):
    return sum(len(side) * side.var() for side in (y[x <= b], y[x > b]))


MISTAKES = {
    "bayes_decision": [
        lambda posterior, cost: posterior.argmax(axis=1),
        lambda posterior, cost: (posterior @ cost.T).argmin(axis=1),
    ],
    "auc": [
        lambda y, s: np.mean(s[y == 1][:, None] > s[y == -1]),
        lambda y, s: np.mean(s[y == 1][:, None] >= s[y == -1]),
    ],
    "lp_distance": [
        lambda a, b, p: np.sum(abs(a - b) ** p) ** (1 / p),
        lambda a, b, p: abs(np.max(a - b)) if p == np.inf else np.linalg.norm(a - b, p),
    ],
    "weighted_knn": [
        knn_with(np.ones_like),
        knn_with(lambda r: inverse(r**2)),
        knn_with(lambda r: 1 / (r + 1e-3)),
        knn_with(inverse, last_wins=True),
    ],
    "information_gain": [
        lambda x, y: information_gain(x, y) * np.log(2),
        lambda x, y: entropy(y) - np.mean([entropy(y[x == a]) for a in set(x)]),
    ],
    "best_threshold": [
        lambda x, y: min(midpoints(x), key=lambda b: y[x <= b].var() + y[x > b].var()),
        lambda x, y: x[x <= min(midpoints(x), key=lambda b: squared_error(x, y, b))].max(),
    ],
    "word_probabilities": [
        lambda counts, lam: (counts + lam) / (counts.sum() + lam * len(counts)),
        lambda counts, lam: (counts.sum(0) + lam) / (counts.sum() + lam),
        lambda counts, lam: ((counts > 0).sum(0) + lam) / (counts.sum() + lam * counts.shape[1]),
    ],
    "posterior": [
        lambda s: np.exp(s) / (np.exp(s).sum(axis=1, keepdims=True) + 1e-300),
        lambda s: np.exp(s - s.max()) / (np.exp(s - s.max()).sum(axis=1, keepdims=True) + 1e-300),
    ],
    "box_distance": [
        lambda x, lower, upper: np.linalg.norm(np.minimum(abs(x - lower), abs(x - upper))),
        lambda x, lower, upper: np.linalg.norm(np.maximum(x - upper, 0)),
    ],
}


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes_and_the_mistakes_do_not(name):
    assert check(name, book_solution(name))
    for mistake in MISTAKES[name]:
        verdict = check(name, mistake)
        assert not verdict
        assert "got:" in verdict.message


@pytest.mark.parametrize(
    ("function", "outcome"),
    [
        (lambda a, b, p: 1 / 0, "raised:   ZeroDivisionError: division by zero"),
        (lambda a, b: 0, "raised:   TypeError"),
        (lambda a, b, p: None, "got:      None (is there a return statement?)"),
        (lambda a, b, p: [7.0], "got:      [7.0]"),
        (lambda a, b, p: np.nan, "got:      nan"),
        (lambda a, b, p: "7", "got:      '7'"),
        (lambda a, b, p: [1, [2]], "got:      [1, [2]]"),
        (lambda a, b, p: b.fill(0), "got:      None"),
    ],
)
def test_the_counterexample_shows_the_input_as_it_was_given(capsys, function, outcome):
    assert not check("lp_distance", function)
    assert (
        f"    b = [3.0, -4.0]\n    p = 1\n  expected: 7.0\n  {outcome}" in capsys.readouterr().out
    )


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="lp_distance"):
        check("distance", abs)
    with pytest.raises(TypeError, match="without calling it"):
        check("auc", 0.5)
