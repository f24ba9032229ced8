"""Stochastic gradient descent: the epochs and their batches (chapters 5 and 8)."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from mlbook._typing import Ints
from mlbook._validation import as_floats, check_integer
from mlbook.optimize._rules import Descent, Vector

BatchObjective = Callable[[Vector, Ints], tuple[float, Any]]


class StochasticStep(NamedTuple):
    """Where `sgd` has got to."""

    theta: Vector  # live: later updates change it
    value: float  # the mean over this step's rows, each batch taken just before its update
    rows: Ints  # the rows that this step used, in order
    epoch: int  # counted from 1


def sgd(
    objective: BatchObjective,
    start: Any,
    n_rows: int,
    rule: Descent | None = None,
    *,
    batch_size: int = 1,
    n_epochs: int | None = 1,
    updates_per_step: int | None = None,
    shuffle: bool = True,
    random_state: Any = None,
) -> Iterator[StochasticStep]:
    """Minimise a mean over rows, by following the gradient of a few rows at a time.

    Parameters
    ----------
    objective : callable
        ``objective(theta, rows)`` returns the mean loss of those rows, and its gradient.
    start : array of shape (n_parameters,)
        It is copied. The work is in float32 if this is, and otherwise in float64.
    n_rows : int
    rule : Descent, Momentum or Adam
        It holds the step size, the count of updates and the averages. By default, ``Descent()``.
    batch_size : int
        Rows for each update. An epoch's last batch takes what is left.
    n_epochs : int or None
        Passes over the rows. With None, it goes on for as long as steps are asked for.
    updates_per_step : int or None
        How often to yield. A step also ends with each epoch, and with None only then.
    shuffle : bool
        Whether each epoch takes the rows in a new random order.
    random_state : int, RandomState, Generator or None

    Yields
    ------
    StochasticStep
        `theta`, `value`, `rows` and `epoch`, after the updates. The start is not yielded.

    Raises
    ------
    ValueError
        If the objective or the parameters stop being finite.

    Examples
    --------
    With the step sizes 1, 1/2, 1/3, ..., one epoch finds the mean.

    >>> from mlbook.optimize import Decay
    >>> y = np.array([1.0, 2.0, 6.0])
    >>> def objective(theta, rows):
    ...     return np.mean((theta - y[rows]) ** 2) / 2, theta - y[rows].mean()
    >>> steps = sgd(objective, [0], 3, Descent(Decay(1)), updates_per_step=1, shuffle=False)
    >>> [step.theta.item() for step in steps]
    [1.0, 1.5, 3.0]
    """
    theta, rule = _as_start(start), rule or Descent()
    rule.prepare(theta)
    rows_per_step = _rows_per_step(n_rows, batch_size, updates_per_step)
    for epoch, order in enumerate(_orders(n_rows, n_epochs, shuffle, random_state), 1):
        for first in range(0, n_rows, rows_per_step):
            rows = order[first : first + rows_per_step]
            with np.errstate(over="ignore", invalid="ignore"):  # reported just below
                value = descend(objective, theta, rows, batch_size, rule)
            if not (math.isfinite(value) and np.isfinite(theta).all()):
                raise ValueError(
                    f"The descent diverged in epoch {epoch}: the numbers are no longer finite. "
                    "Lower the learning rate, or scale the data to values near 1."
                )
            yield StochasticStep(theta, value, rows, epoch)


def descend(
    objective: BatchObjective, theta: Vector, rows: Ints, batch_size: int, rule: Descent
) -> float:
    """Update `theta` once for each batch of these rows, and return their mean loss."""
    total = 0.0
    for first in range(0, len(rows), batch_size):
        batch = rows[first : first + batch_size]
        value, gradient = objective(theta, batch)
        rule.update(theta, _like(theta, gradient))
        total += float(value) * len(batch)
    return total / len(rows)


def _as_start(start: Any) -> Vector:
    theta = as_floats(start, "start")
    if theta.ndim != 1 or not theta.size:
        raise ValueError(f"start must be a flat vector of parameters; its shape is {theta.shape}.")
    return theta.astype(np.float32 if getattr(start, "dtype", None) == np.float32 else np.float64)


def _like(theta: Vector, gradient: Any) -> Vector:
    """The compiled rules would read past the end of a gradient that is too short."""
    gradient = np.ascontiguousarray(gradient, theta.dtype)
    if gradient.shape != theta.shape:
        raise ValueError(f"The gradient has shape {gradient.shape}, but theta has {theta.shape}.")
    return gradient


def _rows_per_step(n_rows: int, batch_size: int, updates_per_step: int | None) -> int:
    n_rows = check_integer("n_rows", n_rows, 1)
    batch_size = check_integer("batch_size", batch_size, 1)
    if updates_per_step is None:
        return n_rows
    return batch_size * check_integer("updates_per_step", updates_per_step, 1)


def _orders(n_rows: int, n_epochs: int | None, shuffle: bool, seed: Any) -> Iterator[Ints]:
    rng = seed if isinstance(seed, np.random.Generator) else check_random_state(seed)
    order = np.arange(n_rows)
    endless = n_epochs is None
    for _ in itertools.count() if endless else range(check_integer("n_epochs", n_epochs, 1)):
        if shuffle:
            order = rng.permutation(order)
        yield order
