"""Stochastic gradient descent, and the rules that turn a gradient into a move (chapters 5, 8)."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from mlbook._compile import kernel, subroutine
from mlbook._typing import Ints
from mlbook._validation import as_floats, check_integer, check_real

Vector = NDArray[Any]  # of 32-bit or 64-bit floats
BatchObjective = Callable[[Vector, Ints], tuple[float, Any]]
StepSize = float | Callable[[int], float]


class StochasticStep(NamedTuple):
    """Where `sgd` has got to."""

    theta: Vector  # live: later updates change it
    value: float  # the mean over this step's rows, each batch taken just before its update
    rows: Ints  # the rows that this step used, in order
    epoch: int  # counted from 1


@dataclass(frozen=True)
class Decay:
    """The step size η / (1 + t / delay) ** power, after t updates."""

    eta: float
    delay: float = 1.0
    power: float = 1.0

    def __post_init__(self) -> None:
        _check_positive("eta", self.eta)
        _check_positive("delay", self.delay)
        check_real("power", self.power, 0)

    def __call__(self, t: int) -> float:
        return float(self.eta / (1 + t / self.delay) ** self.power)


class Descent:
    """The plain rule, θ ← θ − η g.

    A rule counts its updates in `t`, and keeps its averages. Pass the same one to `sgd` again to
    carry on, and a new one to start afresh.

    Parameters
    ----------
    eta : float or callable
        The step size, or a function such as `Decay` that gives it after t updates.
    """

    n_averages = 0

    def __init__(self, eta: StepSize = 0.01) -> None:
        self.eta = eta if callable(eta) else _check_positive("eta", eta)
        self.t = 0
        self.averages: list[Vector] = []

    def prepare(self, theta: Vector) -> None:
        """Start the averages at zero, or check that they belong to parameters like these."""
        if self.averages and self.averages[0].shape != theta.shape:
            raise ValueError(
                f"This rule has been used on {self.averages[0].size} parameters, "
                f"not {theta.size}. Make a new one."
            )
        averages = self.averages or [np.zeros_like(theta) for _ in range(self.n_averages)]
        self.averages = [np.require(average, theta.dtype, ["C", "W"]) for average in averages]
        self._least = math.sqrt(np.finfo(theta.dtype).tiny)

    def update(self, theta: Vector, gradient: Vector) -> None:
        """Move `theta`, in place."""
        eta = self.eta(self.t) if callable(self.eta) else self.eta
        self.t += 1
        self._move(theta, gradient, float(eta))

    def _move(self, theta: Vector, gradient: Vector, eta: float) -> None:
        theta -= eta * gradient


class Momentum(Descent):
    """u ← β u − η g, and then θ ← θ + u; or, in Nesterov's form, θ ← θ + β u − η g."""

    n_averages = 1

    def __init__(self, eta: StepSize = 0.01, beta: float = 0.9, nesterov: bool = False) -> None:
        super().__init__(eta)
        self.beta, self.nesterov = check_real("beta", beta, 0, 1), bool(nesterov)

    def _move(self, theta: Vector, gradient: Vector, eta: float) -> None:
        settings = np.array([eta, self.beta, self._least], theta.dtype)
        momentum_update(theta, gradient, self.averages[0], settings, self.nesterov)


class Adam(Descent):
    """Move each parameter by its mean gradient over its root-mean-square gradient.

    `beta_1` and `beta_2` are the shares of those two running means that an update keeps, and
    `epsilon` is added to the denominator.
    """

    n_averages = 2

    def __init__(
        self,
        eta: StepSize = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
    ) -> None:
        super().__init__(eta)
        self.beta_1 = check_real("beta_1", beta_1, 0, 0.99999999)
        self.beta_2 = check_real("beta_2", beta_2, 0, 0.99999999)
        self.epsilon = _check_positive("epsilon", epsilon)

    def _move(self, theta: Vector, gradient: Vector, eta: float) -> None:
        eta_t = eta * math.sqrt(1 - self.beta_2**self.t) / (1 - self.beta_1**self.t)
        settings = [eta_t, 1 - self.beta_1, 1 - self.beta_2, self.epsilon, self._least]
        m, s = self.averages
        adam_update(theta, gradient, m, s, np.array(settings, theta.dtype))


@kernel
def momentum_update(theta: Vector, g: Vector, u: Vector, settings: Vector, nesterov: bool) -> None:
    """One update with momentum, in place."""
    eta, beta, least = settings[0], settings[1], settings[2]
    for j in range(len(theta)):
        u[j] = flush(beta * u[j] - eta * g[j], least)
        theta[j] += beta * u[j] - eta * g[j] if nesterov else u[j]


@kernel
def adam_update(theta: Vector, g: Vector, m: Vector, s: Vector, settings: Vector) -> None:
    """One update of Adam, in place. The rates are 1 − β₁ and 1 − β₂."""
    eta_t, rate_1, rate_2 = settings[0], settings[1], settings[2]
    epsilon, least = settings[3], settings[4]
    for j in range(len(theta)):
        m[j] = flush(m[j] + rate_1 * (g[j] - m[j]), least)
        s[j] = flush(s[j] + rate_2 * (g[j] * g[j] - s[j]), least * least)
        theta[j] = flush(theta[j] - eta_t * m[j] / (np.sqrt(s[j]) + epsilon), least)


@subroutine
def flush(x: Any, least: Any) -> Any:
    """Zero for a number on its way to underflow, where arithmetic can be many times slower."""
    return x - x if abs(x) < least else x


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


def _check_positive(name: str, value: Any) -> float:
    if check_real(name, value, 0) == 0:
        raise ValueError(f"{name} must be above 0; got {value!r}.")
    return float(value)
