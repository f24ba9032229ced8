"""The fit that the classifier and the regressor share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from mlbook._scaling import Scaling, choose_scaling, warn_if_unscaled
from mlbook._solving import run
from mlbook._typing import Floats, Ints
from mlbook._validation import as_weights, check_matrix
from mlbook.losses import Loss
from mlbook.neural_network._activations import ACTIVATIONS, Activation, Array, identity
from mlbook.neural_network._objective import Network, Objective
from mlbook.neural_network._outputs import outputs
from mlbook.neural_network._parameters import MLPParameters
from mlbook.neural_network._passes import Layer
from mlbook.neural_network._training import Patience, check_outcome, lbfgs_steps, warn_unfinished
from mlbook.optimize import Descent, sgd

# Rows times parameters. Below this, the calls cost more than the arithmetic that float32 halves.
WORTH_FLOAT32 = 1_000_000

Rescale = Callable[[Array, Array], tuple[Array, Array]]  # of a layer's W and b


class BaseMLP(MLPParameters, ABC):
    """A subclass turns y into a matrix of targets, and supplies the loss."""

    coefs_: list[Array]
    intercepts_: list[Array]
    loss_curve_: list[float]
    best_loss_: float | None
    validation_scores_: list[float] | None
    best_validation_score_: float | None
    t_: int
    _network: Network
    _rng: np.random.RandomState
    _scaling: Scaling
    _target_scaling = Scaling()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train from random weights, or with `warm_start` from the last fit's."""
        if not self.warm_start:
            self.__dict__.pop("coefs_", None)
        objective, theta = self._prepare(X, y, sample_weight, None, streaming=False)
        if self.solver == "lbfgs":
            objective.X, objective.scaling = self._scaling.apply(objective.X), Scaling()
            steps = lbfgs_steps(objective, theta, self.tol, self.max_iter)
            last = run(steps, self.verbose, self.max_iter + 1, "L-BFGS")
            self.n_iter_, self.loss_, theta = last.t, last.value, last.theta
        else:
            theta = run(self._epochs(objective, theta), self.verbose, self.max_iter, "epochs")
        return self._keep(objective, theta)

    def _has_partial_fit(self) -> bool:
        return self.solver != "lbfgs"

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        if self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        objective, theta = self._prepare(X, y, sample_weight, classes, streaming=True)
        # Taken out while it is used, so that an error leaves no spoilt averages behind.
        rule, old = self._new_rule(), self.__dict__.pop("_rule", None)
        if type(old) is type(rule):
            rule.t, rule.averages = old.t, old.averages
            self._slow_down(rule)
        (theta,) = self._descend(objective, theta, rule, 1)
        self._rule = rule
        return self._keep(objective, theta)

    def _epochs(self, objective: Objective, theta: Array) -> Iterator[Array]:
        """The parameters after each epoch. With early stopping, the last yield is the best."""
        held_out = self._hold_out(objective) if self.early_stopping else None
        N = len(objective.Y)
        first_loss, _ = objective(theta, np.arange(0, N, 1 + N // 200))
        patience, rule = self._patience(held_out), self._new_rule()
        scores, stalled = [], False
        for now in self._descend(objective, theta, rule, self.max_iter):
            scores.append(-self.loss_ if held_out is None else self._validate(held_out, now))
            yield now
            if patience.has_run_out(scores[-1], now):
                is_adaptive = self.solver == "sgd" and self.learning_rate == "adaptive"
                if stalled := not (is_adaptive and rule.eta > 1e-6):
                    break
                rule.eta, patience.waited = rule.eta / 5, 0
        loss = self.loss_
        if held_out is not None:
            is_best = np.equal(scores, patience.best_score)
            loss = np.array(self.loss_curve_[-len(scores) :])[is_best].min()
            self.validation_scores_, self.best_validation_score_ = scores, patience.best_score
        check_outcome(first_loss, loss, lambda: self._constant_loss(objective), stalled)
        if not stalled:
            warn_unfinished(self.max_iter)
        self._rule = rule
        if held_out is not None:
            yield patience.best_theta

    def _descend(self, objective: Objective, theta: Array, rule: Any, n: int) -> Iterator[Array]:
        N, self.n_iter_ = len(objective.Y), 0
        size = 200 if self.batch_size == "auto" else int(self.batch_size)
        order: dict[str, Any] = {"shuffle": self.shuffle, "random_state": self._rng}
        for step in sgd(objective, theta, N, rule, batch_size=size, n_epochs=n, **order):
            self.n_iter_, self.t_, self.loss_ = step.epoch, self.t_ + N, step.value
            self.loss_curve_.append(step.value)
            if not self.early_stopping:
                best = np.inf if self.best_loss_ is None else self.best_loss_
                self.best_loss_ = min(best, step.value)
            self._slow_down(rule)
            yield step.theta

    def _slow_down(self, rule: Descent) -> None:
        if self.solver == "sgd" and self.learning_rate == "invscaling":
            rule.eta = self.learning_rate_init / (self.t_ + 1) ** self.power_t

    def _hold_out(self, objective: Objective) -> tuple[Any, Array, Floats]:
        """Take the validation rows out of the objective."""
        N = len(objective.Y)
        if not 2 <= np.ceil(N * self.validation_fraction) < N:
            raise ValueError(
                f"validation_fraction={self.validation_fraction} of {N} rows must hold out at "
                "least 2 and leave at least 1. Change it, or turn early_stopping off."
            )
        kept, out = self._split(objective.Y)
        X, Y, weights = objective.X, objective.Y, objective.weights
        objective.X, objective.Y, objective.weights = X[kept], Y[kept], weights[kept]
        return objective.scaling.apply(X[out]), Y[out], weights[out]

    def _patience(self, held_out: tuple[Any, Array, Floats] | None) -> Patience:
        return Patience(self.n_iter_no_change, self.tol)

    def _validate(self, held_out: tuple[Any, Array, Floats], theta: Array) -> float:
        X, Y, weights = held_out
        return self._score_outputs(outputs(self._network.layers(theta), X), Y, weights)

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, streaming: bool
    ) -> tuple[Objective, Array]:
        """The objective on the scaled data, and the parameters to start from."""
        hidden_sizes, is_new = self._check_parameters(), not self.__sklearn_is_fitted__()
        X = check_matrix(self, X, reset=is_new)
        Y = self._read_targets(y, X.shape[0], classes, is_new)
        weights = as_weights(sample_weight, len(Y))
        if not weights.all():
            X, Y, weights = X[weights > 0], Y[weights > 0], weights[weights > 0]
        if is_new:
            self._scaling = choose_scaling(
                self.standardize, X, weights, streaming=streaming, columns=self._columns
            )
        is_unchecked = streaming or not is_new or not self.standardize
        is_unscaled = is_unchecked and warn_if_unscaled(
            self._scaling.apply(X), self._scaling, "X", self._columns
        )
        Y = self._scale_targets(Y, weights, is_new, streaming, is_unchecked)
        theta = self._start([X.shape[1], *hidden_sizes, Y.shape[1]], issparse(X), is_new)
        if is_new and not streaming:
            self._settle_constants(self._network.layers(theta)[-1], Y)
        is_fast = self.precision == "auto" and self.solver != "lbfgs" and not is_unscaled
        if is_fast and len(Y) * len(theta) >= WORTH_FLOAT32:
            theta = theta.astype(np.float32)
        objective = Objective(self._network, self._loss(), X, Y, weights, self.alpha, self._scaling)
        return objective, theta

    def _start(self, sizes: list[int], is_sparse: bool, is_new: bool) -> Floats:
        order: Any = ("F" if is_sparse else "C") if is_new else self._network.order
        if not is_new and sizes != self._network.sizes:
            raise ValueError(
                f"The layers would have the sizes {sizes}, but they had {self._network.sizes}. "
                "Call fit without warm_start to begin again."
            )
        self._network = Network(sizes, ACTIVATIONS[self.activation], identity, order)
        self.validation_scores_ = self.best_validation_score_ = None
        if not is_new:
            pairs = _rescaled(
                self._layers(),
                self._scaling.to_scaled_inputs,
                self._target_scaling.to_scaled_outputs,
            )
            return self._network.flatten(pairs).astype(np.float64, copy=False)
        self.__dict__.pop("_rule", None)
        self._rng = check_random_state(self.random_state)
        self.n_layers_, self.n_outputs_, self.t_ = len(sizes), sizes[-1], 0
        self.loss_curve_, self.best_loss_ = [], None
        return self._network.initial(self._rng)

    def _keep(self, objective: Objective, theta: Array) -> Self:
        """Store the weights in the user's units. Only an unscaled float32 model stays float32."""
        is_scaled = self._scaling.scale is not None or self._target_scaling.scale is not None
        if is_scaled or objective.X.dtype == np.float64:
            theta = theta.astype(np.float64, copy=False)
        pairs = _rescaled(
            self._network.layers(theta),
            self._scaling.to_raw_inputs,
            self._target_scaling.to_raw_outputs,
        )
        self.coefs_, self.intercepts_ = [W.T for W, _ in pairs], [b for _, b in pairs]
        return self

    def _layers(self, output: Activation = identity) -> list[Layer]:
        activations = [self._network.hidden] * (len(self.coefs_) - 1) + [output]
        parts = zip(self.coefs_, self.intercepts_, activations, strict=True)
        return [Layer(W.T, b, activation) for W, b, activation in parts]

    def _outputs(self, X: Any, output: Activation = identity) -> Floats:
        """The last layer, with a row for each row of X."""
        check_is_fitted(self)
        return outputs(self._layers(output), check_matrix(self, X, reset=False, in_order=False))

    @abstractmethod
    def _read_targets(self, y: Any, n_rows: int, classes: Any, is_new: bool) -> Array:
        """A row for each example, and a column for each output."""

    def _scale_targets(
        self, Y: Array, weights: Floats, is_new: bool, streaming: bool, is_unchecked: bool
    ) -> Array:
        return Y

    def _settle_constants(self, last: Layer, Y: Array) -> None:
        """Start any output whose target never varies at its answer."""

    @abstractmethod
    def _loss(self) -> Loss: ...

    @abstractmethod
    def _constant_loss(self, objective: Objective) -> float:
        """The training loss of the best constant prediction."""

    @abstractmethod
    def _split(self, Y: Array) -> tuple[Ints, Ints]:
        """The rows to train on, and those to validate on."""

    @abstractmethod
    def _score_outputs(self, scores: Floats, Y: Array, weights: Floats) -> float: ...

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _rescaled(layers: list[Layer], first: Rescale, last: Rescale) -> list[tuple[Array, Array]]:
    pairs = [(W, b) for W, b, _ in layers]
    pairs[0] = first(*pairs[0])
    pairs[-1] = last(*pairs[-1])
    return pairs
