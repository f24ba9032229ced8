"""Multilayer perceptrons for classification and regression."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, expit, log_expit, log_softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.utils.metaestimators import available_if

from mlbook import losses
from mlbook._decisions import winners
from mlbook._scaling import choose_scaling, warn_if_unscaled
from mlbook._typing import Floats, Ints
from mlbook._validation import as_batch_labels, as_targets, check_two_classes
from mlbook.neural_network._activations import Array, softmax
from mlbook.neural_network._base import BaseMLP
from mlbook.neural_network._objective import Objective, half_squared
from mlbook.neural_network._outputs import outputs
from mlbook.neural_network._passes import Layer
from mlbook.neural_network._training import Patience, PatienceWithLoss


class MLPClassifier(ClassifierMixin, BaseMLP):
    """A feedforward network that minimises the mean log loss, plus ½ α Σ ‖W‖² / n for n rows.

    Two classes share one sigmoid output. More classes get a softmax.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default (100,)
    activation : {"relu", "tanh", "logistic", "identity"}, default "relu"
        Of the hidden layers.
    solver : {"adam", "sgd", "lbfgs"}, default "adam"
        "lbfgs" takes all the rows at once, and suits small data. It ignores the parameters about
        batches, learning rates and early stopping.
    alpha : float, default 0.0001
        The price of the L2 penalty. Its n is the size, or total weight, of the batch.
    batch_size : int or "auto", default "auto"
        "auto" is 200.
    learning_rate : {"constant", "invscaling", "adaptive"}, default "constant"
        For "sgd". "invscaling" divides `learning_rate_init` by ``(t_ + 1) ** power_t`` after each
        epoch. "adaptive" divides it by 5 in place of stopping, until it is below 1e-6.
    learning_rate_init : float, default 0.001
    power_t : float, default 0.5
    max_iter : int, default 200
        The most epochs, or steps of "lbfgs".
    shuffle : bool, default True
    random_state : int, RandomState or None
        For the first weights, the order of the rows and the validation rows.
    tol : float, default 1e-4
        The least gain that counts. For "lbfgs", the slope at which to stop.
    verbose : bool, default False
        Show a progress bar.
    warm_start : bool, default False
        Let `fit` start from the last fit's weights.
    momentum : float, default 0.9
    nesterovs_momentum : bool, default True
        These two are for "sgd".
    early_stopping : bool, default False
        Watch the score on held-out rows in place of the training loss, and end with the weights
        that scored best. A classifier also waits while those rows' loss is falling, and of equally
        accurate epochs it keeps the one with the least.
    validation_fraction : float, default 0.1
    beta_1, beta_2, epsilon : float, default 0.9, 0.999, 1e-8
        For "adam".
    n_iter_no_change : int, default 10
        Stop after more than this many epochs in a row without a gain.
    standardize : "auto", True or False, default "auto"
        Train on standardised columns. "auto" does so unless all of them are already near 1 in
        size. The penalty is then on the weights of the standardised columns. `coefs_` and
        predictions are always in your own units.
    precision : {"auto", "float64"}, default "auto"
        "auto" trains large problems in 32-bit floats, after any scaling.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coefs_ : list of arrays of shape (n_in, n_out)
    intercepts_ : list of arrays of shape (n_out,)
    loss_curve_ : list of float
        The objective in each epoch, averaged over its batches. Empty for "lbfgs".
    loss_, best_loss_ : float
        Its last value, and its least, which is None with early stopping.
    validation_scores_, best_validation_score_ : list of float, float
        With early stopping, each epoch's score and the best; otherwise None.
    n_iter_, t_ : int
        The epochs of the last call, and the rows seen in all.
    n_layers_, n_outputs_ : int
        The input counts as a layer here.
    out_activation_ : str

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> MLPClassifier(8, "tanh", solver="lbfgs", random_state=0).fit(X, y).predict(X).tolist()
    ['same', 'differ', 'differ', 'same']
    """

    classes_: NDArray[Any]

    @available_if(BaseMLP._has_partial_fit)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """One epoch on these rows. The first call lists all the `classes`, and sets the scaling."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return self._partial_fit(X, y, sample_weight, classes)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class."""
        codes = winners(self._outputs(X))
        return self.classes_.take(codes)

    def predict_proba(self, X: Any) -> Floats:
        """P(c | x)."""
        if len(getattr(self, "classes_", ())) == 2:
            return expit(self._outputs(X) * [-1, 1])
        return self._outputs(X, softmax)

    def predict_log_proba(self, X: Any) -> Floats:
        """ln P(c | x)."""
        scores = self._outputs(X)
        return log_expit(scores * [-1, 1]) if len(self.classes_) == 2 else log_softmax(scores, 1)

    def _read_targets(self, y: Any, n_rows: int, classes: Any, is_new: bool) -> Array:
        classes, labels = as_batch_labels(y, n_rows, classes, None if is_new else self.classes_)
        check_two_classes(classes)
        self.classes_ = classes
        self.out_activation_ = "logistic" if len(classes) == 2 else "softmax"
        if len(classes) == 2:
            return (2 * labels[:, None] - 1).astype(np.int8)
        return labels[:, None] == np.arange(len(classes))

    def _loss(self) -> losses.Loss:
        return losses.log if len(self.classes_) == 2 else losses.cross_entropy

    def _constant_loss(self, objective: Objective) -> float:
        totals = np.bincount(winners(objective.Y), objective.weights)
        return float(entr(totals / totals.sum()).sum())

    def _split(self, Y: Array) -> tuple[Ints, Ints]:
        """Each class gives its share of the rows, rounded so that it keeps one to train on."""
        labels = winners(Y)
        order = self._rng.permutation(len(Y))
        order = order[np.argsort(labels[order], kind="stable")]
        n_out = int(np.ceil(len(Y) * self.validation_fraction))
        is_out = np.diff(np.arange(len(Y) + 1) * n_out // len(Y)) > 0
        is_out &= np.diff(labels[order], prepend=-1) == 0
        if not is_out.any():
            raise ValueError("early_stopping needs more than one row of each class.")
        return np.sort(order[~is_out]), order[is_out]

    def _patience(self, held_out: tuple[Any, Array, Floats] | None) -> Patience:
        if held_out is None:
            return super()._patience(None)
        X, Y, weights = held_out

        def loss(theta: Array) -> float:
            scores = outputs(self._network.layers(theta), X)
            return float(np.average(self._loss()._value(Y, scores).ravel(), weights=weights))

        return PatienceWithLoss(self.n_iter_no_change, self.tol, loss)

    def _score_outputs(self, scores: Floats, Y: Array, weights: Floats) -> float:
        return float(np.average(winners(scores) == winners(Y), weights=weights))


class MLPRegressor(RegressorMixin, BaseMLP):
    """A feedforward network that minimises the mean of ½ ‖f(x) − y‖², plus ½ α Σ ‖W‖² / n.

    The output layer is linear, with a unit for each column of y. The parameters and attributes are
    those of `MLPClassifier`. `standardize` applies to y too, and then `loss_curve_` and `tol` are
    in its standardised units. Early stopping watches R².

    Examples
    --------
    >>> x = np.linspace(-2, 2, 50)[:, None]
    >>> Y = np.hstack([x**2, 1e6 + 1000 * np.sin(x)])
    >>> model = MLPRegressor(10, "tanh", solver="lbfgs", tol=1e-3, random_state=0).fit(x, Y)
    >>> model.score(x, Y) > 0.99
    True
    """

    @available_if(BaseMLP._has_partial_fit)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One epoch on these rows. The first call sets the scaling."""
        return self._partial_fit(X, y, sample_weight, None)

    def predict(self, X: Any) -> Floats:
        """An array of shape (n,) for one target, and (n, n_targets) for more."""
        predictions = self._outputs(X)
        return predictions.ravel() if predictions.shape[1] == 1 else predictions

    def _read_targets(self, y: Any, n_rows: int, classes: Any, is_new: bool) -> Array:
        self.out_activation_ = "identity"
        return as_targets(y, n_rows).reshape(n_rows, -1)

    def _scale_targets(
        self, Y: Array, weights: Floats, is_new: bool, streaming: bool, is_unchecked: bool
    ) -> Array:
        if is_new:  # `tol` is absolute, so a narrow target would stop the training early
            self._target_scaling = choose_scaling(
                self.standardize, Y, weights, narrow=2, streaming=streaming, name="y"
            )
        elif Y.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {Y.shape[1]} columns, but it had {self.n_outputs_}.")
        Y = self._target_scaling.apply(Y)
        if is_unchecked:
            warn_if_unscaled(Y, self._target_scaling, "y", None)
        return Y

    def _settle_constants(self, last: Layer, Y: Array) -> None:
        # It has no spread to scale by, so training would stop a few per cent away.
        is_constant = np.ptp(Y, axis=0) == 0
        last.W[is_constant], last.b[is_constant] = 0, Y[0, is_constant]

    def _loss(self) -> losses.Loss:
        return half_squared

    def _constant_loss(self, objective: Objective) -> float:
        Y, shares = objective.Y, objective.weights / objective.weights.sum()
        return float((shares @ half_squared._value(Y, shares @ Y)).sum()) * bool(np.ptp(Y, 0).any())

    def _split(self, Y: Array) -> tuple[Ints, Ints]:
        kept, out = train_test_split(
            np.arange(len(Y)), test_size=self.validation_fraction, random_state=self._rng
        )
        return kept, out

    def _score_outputs(self, scores: Floats, Y: Array, weights: Floats) -> float:
        return float(r2_score(Y, scores, sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
