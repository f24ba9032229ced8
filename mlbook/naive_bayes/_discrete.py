"""Smoothing, for the models that count."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbook._typing import Floats
from mlbook._validation import check_option, check_real
from mlbook.naive_bayes._base import BaseNB, as_prior


class Estimate(NamedTuple):
    """Log-probabilities. A zero is the limit of alpha / total, and `logs` holds -ln total."""

    logs: Floats
    is_zero: NDArray[np.bool_] | None

    def with_infinities(self) -> Floats:
        return self.logs if self.is_zero is None else np.where(self.is_zero, -np.inf, self.logs)


def smooth(counts: Floats, totals: Floats, n_values: int, alpha: float) -> Estimate:
    """ln of (count + alpha) / (total + n_values × alpha). Each row is a class."""
    above, below = counts + alpha, totals + n_values * float(alpha)
    is_zero = None
    if alpha == 0:
        # A class with no counts at all is uniform for every alpha > 0, and so in the limit.
        above[totals == 0], below[totals == 0] = 1, n_values
        is_zero = above == 0
        above[is_zero] = 1
    logs = np.log(above, out=above)
    logs -= np.log(below)[:, None]
    return Estimate(logs, is_zero)


class DiscreteNB(BaseNB):
    """The parameters and the prior that the categorical, multinomial and Bernoulli models share."""

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        prior_alpha: float = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        self.alpha = alpha
        self.prior_alpha = prior_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    @property
    def class_log_prior_(self) -> Floats:
        """ln P(c)."""
        return self._log_prior

    def _check_parameters(self) -> None:
        check_real("alpha", self.alpha, minimum=0)
        check_option("fit_prior", self.fit_prior, [True, False])
        check_real("prior_alpha", self.prior_alpha, minimum=0)

    def _prior(self, class_count: Floats) -> Floats:
        if self.class_prior is not None:
            return as_prior(self.class_prior, "class_prior", len(class_count))
        counts = class_count + self.prior_alpha if self.fit_prior else np.ones(len(class_count))
        return counts / counts.sum()
