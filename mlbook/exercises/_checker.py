"""Compare a reader's function with an exercise's answers."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Exercise(NamedTuple):
    """Inputs, smallest first, as {parameter: value}, and a function that gives their answers."""

    cases: Callable[[np.random.Generator], Iterable[dict[str, Any]]]
    answer: Callable[..., Any]


@dataclass(frozen=True)
class Verdict:
    """True if the function passed."""

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def _ipython_display_(self) -> None:
        """Show nothing: `check` has printed the message."""


def judge(name: str, exercise: Exercise, function: Callable[..., Any]) -> Verdict:
    """Stop at the first input on which the function is wrong or raises."""
    n_cases = 0
    for case in exercise.cases(np.random.default_rng(0)):
        n_cases += 1
        expected = exercise.answer(**case)
        try:
            # A copy, so that the input we show is the one that the function was given.
            actual = function(*copy.deepcopy(list(case.values())))
        except Exception as error:
            outcome = f"raised:   {type(error).__name__}: {error}"
        else:
            if _matches(actual, expected):
                continue
            hint = " (is there a return statement?)" if actual is None else ""
            outcome = f"got:      {_readable(actual)}{hint}"
        lines = [
            f"✗ {name}: wrong for this input.",
            *(f"    {parameter} = {_readable(value)}" for parameter, value in case.items()),
            f"  expected: {_readable(expected)}",
            f"  {outcome}",
        ]
        return Verdict(False, "\n".join(lines))
    return Verdict(True, f"✓ {name}: right on all {n_cases} inputs.")


def _matches(actual: Any, expected: Any) -> bool:
    try:
        actual, expected = np.asarray(actual), np.asarray(expected)
        if actual.shape != expected.shape:
            return False
        if expected.dtype.kind == "f":
            return np.allclose(actual, expected, rtol=1e-7, atol=1e-9)
        return np.array_equal(actual, expected)
    except (TypeError, ValueError):  # ragged, or not numbers
        return False


def _readable(value: Any) -> str:
    """Ten digits: enough to show any difference that `_matches` objects to."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_readable, value))}]"
    return repr(float(f"{value:.10g}") if isinstance(value, float) else value)
