"""Optimisers. Each is a generator of its steps, and works on any objective."""

from mlbook.optimize._stochastic import Adam, Decay, Descent, Momentum, StochasticStep, sgd

__all__ = ["Adam", "Decay", "Descent", "Momentum", "StochasticStep", "sgd"]
