"""Self-checking exercises.

>>> def my_distance(a, b, p):
...     return sum(abs(a - b))
>>> passed = check("lp_distance", my_distance)
✗ lp_distance: wrong for this input.
    a = [0.0, 0.0]
    b = [3.0, -4.0]
    p = 2
  expected: 5.0
  got:      7.0
"""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from mlbook.exercises._checker import Verdict, judge

__all__ = ["EXERCISES", "Verdict", "check"]

# Each chapter has a module of its own.
EXERCISES = {
    name: exercise
    for module in iter_modules(__path__)
    for name, exercise in vars(import_module(f"{__name__}.{module.name}"))
    .get("EXERCISES", {})
    .items()
}


def check(name: str, function: Callable[..., Any]) -> Verdict:
    """Try a function on an exercise's inputs, smallest first, and print the first that it fails.

    The result is true if it passed, so ``assert check(...)`` stops a notebook where it did not.
    """
    if name not in EXERCISES:
        raise ValueError(f"There is no exercise {name!r}. The names are {sorted(EXERCISES)}.")
    if not callable(function):
        raise TypeError("Pass the function itself, without calling it: check(name, my_function).")
    verdict = judge(name, EXERCISES[name], function)
    print(verdict.message)
    return verdict
