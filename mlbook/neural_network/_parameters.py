"""The parameters of both estimators. `MLPClassifier` describes them."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from mlbook._validation import check_integer, check_option, check_real
from mlbook.neural_network._activations import ACTIVATIONS
from mlbook.optimize import Adam, Momentum


class MLPParameters(BaseEstimator):
    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        standardize: bool | str = "auto",
        precision: str = "auto",
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.standardize = standardize
        self.precision = precision

    def _check_parameters(self) -> list[int]:
        """Returns the hidden layers' sizes."""
        check_option("activation", self.activation, list(ACTIVATIONS))
        check_option("solver", self.solver, ["adam", "sgd", "lbfgs"])
        check_option("learning_rate", self.learning_rate, ["constant", "invscaling", "adaptive"])
        check_option("precision", self.precision, ["auto", "float64"])
        for name in ("shuffle", "warm_start", "nesterovs_momentum", "early_stopping"):
            check_option(name, getattr(self, name), [True, False])
        for name in ("alpha", "power_t", "tol"):
            check_real(name, getattr(self, name), 0)
        for name in ("momentum", "validation_fraction"):
            check_real(name, getattr(self, name), 0, 1)
        check_real("learning_rate_init", self.learning_rate_init, 1e-30)
        check_integer("max_iter", self.max_iter, 1)
        if self.batch_size != "auto":
            check_integer("batch_size", self.batch_size, 1)
        if self.n_iter_no_change != np.inf:
            check_integer("n_iter_no_change", self.n_iter_no_change, 1)
        sizes = self.hidden_layer_sizes
        sizes = sizes if np.iterable(sizes) else [sizes]
        return [check_integer("Each of hidden_layer_sizes", size, 1) for size in sizes]

    def _new_rule(self) -> Any:
        if self.solver == "adam":
            return Adam(self.learning_rate_init, self.beta_1, self.beta_2, self.epsilon)
        return Momentum(self.learning_rate_init, self.momentum, self.nesterovs_momentum)
