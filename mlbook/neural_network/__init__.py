"""Feedforward networks (chapters 7 and 8). The functions are the ones that `fit` runs."""

from mlbook.neural_network._activations import Activation, identity, relu, sigmoid, softmax, tanh
from mlbook.neural_network._estimators import MLPClassifier, MLPRegressor
from mlbook.neural_network._objective import Network, Objective, half_squared
from mlbook.neural_network._passes import Layer, backward, forward
from mlbook.neural_network._training import Patience

__all__ = [
    "Activation",
    "Layer",
    "MLPClassifier",
    "MLPRegressor",
    "Network",
    "Objective",
    "Patience",
    "backward",
    "forward",
    "half_squared",
    "identity",
    "relu",
    "sigmoid",
    "softmax",
    "tanh",
]
