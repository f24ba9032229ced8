"""Inputs on which the peers, which round features to 32 bits, solve the same problem as we do."""

import numpy as np


def features(n, d, seed=0, gaps=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)).astype(np.float32).astype(np.float64)
    signal = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 0] * X[:, -1] + rng.normal(size=n) / 2
    return np.where(rng.random(X.shape) < gaps, np.nan, X), signal


def problem(n_classes, n=300, d=4, **options):
    """Regression if `n_classes` is 0."""
    X, signal = features(n, d, **options)
    if n_classes == 0:
        return X, signal.astype(np.float32).astype(np.float64)
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / (n_classes + 0.5)))


def weights(n, seed=1):
    return np.random.default_rng(seed).uniform(0.5, 2, n).astype(np.float32).astype(np.float64)
