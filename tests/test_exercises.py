"""Each checker accepts the solution printed in the book, and rejects plausible mistakes."""

import ast
from importlib import import_module
from pkgutil import iter_modules

import jupytext
import numpy as np
import pytest

from mlbook.exercises import EXERCISES, check
from tests import mistakes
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


MISTAKES = {
    name: functions
    for module in iter_modules(mistakes.__path__)
    for name, functions in import_module(f"tests.mistakes.{module.name}").MISTAKES.items()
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
