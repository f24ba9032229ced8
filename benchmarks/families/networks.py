"""The contests and workloads of `mlbook.neural_network` and the perceptron."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn import linear_model, neural_network
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import MinMaxScaler, normalize, scale

from benchmarks.data import Data, Input, bundled, documents, friedman, gaussian
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from mlbook.linear_model import Perceptron
from mlbook.neural_network import MLPClassifier, MLPRegressor

TRIAL = gaussian(600, 40, 900, classes=3)


def scaled(source: Input) -> Input:
    """Between 0 and 1, with any real-valued target standardised, as scikit-learn needs."""

    def load() -> Data:
        X, y, queries, answers = source.load()
        if y.dtype.kind == "f":
            y, answers = scale(y), (answers - y.mean()) / y.std()
        if issparse(X):  # its perceptron also needs 32-bit indices
            X, queries = (csr_matrix((M.data, M.indices, M.indptr), M.shape) for M in (X, queries))
            return Data(normalize(X), y, normalize(queries), answers)
        scaler = MinMaxScaler().fit(X)
        return Data(scaler.transform(X), y, scaler.transform(queries), answers)

    return Input(f"{source.label}, scaled", load)


def _fitting(model: Any, data: Data) -> Callable[[], Any]:
    def call() -> Any:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(data.X, data.y)

    return call


def _networks(data: Data, layers: Any, epochs: int, activation: str) -> list[Any]:
    kind = MLPRegressor if data.y.dtype.kind == "f" else MLPClassifier
    options = {"hidden_layer_sizes": layers, "activation": activation, "random_state": 0}
    options |= {"max_iter": epochs, "n_iter_no_change": epochs}
    return [kind(**options), getattr(neural_network, kind.__name__)(**options)]


def _answers(model: Any, queries: Any) -> Any:
    return getattr(model, "predict_proba", model.predict)(queries)


def _are_close(a: Any, b: Any) -> bool:
    """The same seed gives both sides the same network, apart from rounding."""
    return bool(np.mean(abs(a - b)) < 0.02 * np.mean(abs(b)))


def fit(data: Data, layers: Any = 100, epochs: int = 10, activation: str = "relu") -> Contest:
    def agree(a: Any, b: Any) -> bool:
        scores = [model.score(data.queries, data.answers) for model in (a, b)]
        answers = [_answers(model, data.queries) for model in (a, b)]
        return scores[0] > scores[1] - 0.005 and _are_close(*answers)

    a, b = _networks(data, layers, epochs, activation)
    return Contest(_fitting(a, data), _fitting(b, data), agree)


def predict(data: Data, layers: Any = 100) -> Contest:
    """Through `predict_proba`."""
    a, b = (_fitting(model, data)() for model in _networks(data, layers, 10, "relu"))
    return Contest(lambda: _answers(a, data.queries), lambda: _answers(b, data.queries), _are_close)


def perceptron(data: Data, epochs: int = 5) -> Contest:
    a, b = (kind(max_iter=epochs, tol=None) for kind in (Perceptron, linear_model.Perceptron))
    # On less data, the peer's threads cost more than they save.
    if len(np.unique(data.y)) > 2 and data.X.size > 1e6:
        b.set_params(n_jobs=-1)

    def agree(a: Any, b: Any) -> bool:
        """The last plane depends much on the order of the rows, so the peer tries several."""
        peers = [b, *(_fitting(clone(b).set_params(random_state=s), data)() for s in range(1, 6))]
        scores = [model.score(data.queries, data.answers) for model in peers]
        least = np.mean(scores) - 3 * np.std(scores, ddof=1) - 0.005
        return bool(a.score(data.queries, data.answers) >= least)

    return Contest(_fitting(a, data), _fitting(b, data), agree)


WORKLOADS = [
    W("MLP fit", fit, scaled(bundled("digits")), epochs=100),
    W("MLP fit", fit, gaussian(100_000, 20, 5000), epochs=3),
    W(
        "MLP fit",
        fit,
        scaled(friedman(30_000, 10, 5000)),
        layers=(64, 64, 64),
        epochs=3,
        activation="tanh",
    ),
    W("MLP fit", fit, gaussian(10_000, 784, 2000, classes=10), layers=256, epochs=3),
    W("MLP fit", fit, gaussian(30_000, 100, 2000, 10, "float32"), layers=(128, 64), epochs=3),
    W("MLP fit", fit, scaled(documents(5000, 10_000, 5)), epochs=2),
    W("MLP fit", fit, scaled(bundled("iris")), epochs=200, small=True),
    W("MLP predict", predict, gaussian(2000, 20, 200_000, classes=10)),
    W("MLP predict", predict, gaussian(1000, 784, 20_000), layers=256),
    W("MLP predict", predict, gaussian(500, 20, 1), small=True),
    W("perceptron fit", perceptron, gaussian(500_000, 20, 5000)),
    W("perceptron fit", perceptron, gaussian(50_000, 100, 5000, classes=10)),
    W("perceptron fit", perceptron, scaled(documents(50_000, 50_000, 5))),
    W("perceptron fit", perceptron, bundled("iris"), small=True),
]

FIRST_CALLS = [
    ("neural_network", "MLPClassifier", (150, 4), ""),
    ("linear_model", "Perceptron", (150, 4), ""),
]
