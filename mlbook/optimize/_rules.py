"""The rules by which `sgd` turns a gradient into a move (chapters 5 and 8)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._compile import kernel, subroutine
from mlbook._validation import check_real

Vector = NDArray[Any]  # of 32-bit or 64-bit floats
StepSize = float | Callable[[int], float]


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
        g_bar, s = self.averages
        adam_update(theta, gradient, g_bar, s, np.array(settings, theta.dtype))


@kernel
def momentum_update(theta: Vector, g: Vector, u: Vector, settings: Vector, nesterov: bool) -> None:
    """One update with momentum, in place."""
    eta, beta, least = settings[0], settings[1], settings[2]
    for j in range(len(theta)):
        u[j] = flush(beta * u[j] - eta * g[j], least)
        theta[j] += beta * u[j] - eta * g[j] if nesterov else u[j]


@kernel
def adam_update(theta: Vector, g: Vector, g_bar: Vector, s: Vector, settings: Vector) -> None:
    """One update of Adam, in place. The rates are 1 − β₁ and 1 − β₂."""
    eta_t, rate_1, rate_2 = settings[0], settings[1], settings[2]
    epsilon, least = settings[3], settings[4]
    for j in range(len(theta)):
        g_bar[j] = flush(g_bar[j] + rate_1 * (g[j] - g_bar[j]), least)
        s[j] = flush(s[j] + rate_2 * (g[j] * g[j] - s[j]), least * least)
        theta[j] = flush(theta[j] - eta_t * g_bar[j] / (np.sqrt(s[j]) + epsilon), least)


@subroutine
def flush(x: Any, least: Any) -> Any:
    """Zero for a number on its way to underflow, where arithmetic can be many times slower."""
    return x - x if abs(x) < least else x


def _check_positive(name: str, value: Any) -> float:
    if check_real(name, value, 0) == 0:
        raise ValueError(f"{name} must be above 0; got {value!r}.")
    return float(value)
