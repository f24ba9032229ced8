"""Say why a fit fell short, and what to do about it."""

from typing import Any

import numpy as np

from mlbook._typing import Floats
from mlbook.svm._machines import Machine


def shortfall(machines: Machine, tol: float) -> str | None:
    """What went wrong with the worst machine, if anything did."""
    worst = Machine._make(array[machines.violation.argmax()] for array in machines)
    if not worst.violation <= tol:
        reason = (
            f"at its limit of {worst.n_updates:,} updates (max_iter)"
            if worst.hit_limit
            else "because rounding hides any further gain"
        )
        return f"SMO stopped {reason}, with a KKT violation of {worst.violation:.2g} (tol={tol:g})."
    if machines.rounding.max() > 0.25:
        return "The kernel's values are so large that their rounding may have spoiled the fit."
    return None


def bad_scales(X: Floats, names: list[Any] | None, offsets_matter: bool) -> str | None:
    """A sentence that names the columns whose scales make the dual hard, if some do."""
    remedy = "Scale the columns first, for example with sklearn.preprocessing.StandardScaler."
    spreads, sizes = X.std(axis=0), np.abs(X).max(axis=0)
    names = names or list(range(X.shape[1]))
    widest, largest = int(spreads.argmax()), int(sizes.argmax())
    narrowest = int(np.where(spreads > 0, spreads, np.inf).argmin())
    if spreads[widest] > 100 * spreads[narrowest]:
        return (
            f"The columns are badly scaled: {names[widest]!r} has a standard deviation of "
            f"{spreads[widest]:.2g}, and {names[narrowest]!r} of {spreads[narrowest]:.2g}. {remedy}"
        )
    if spreads[widest] > 100 or (offsets_matter and sizes[largest] > 100):
        return f"The column {names[largest]!r} reaches {sizes[largest]:.2g}. {remedy}"
    return None
