"""Answers that share no code with the package."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer

GRAMS = {
    "linear": lambda A, B: A @ B.T,
    "poly": lambda A, B: (0.2 * A @ B.T + 1) ** 3,
    "rbf": lambda A, B: np.exp(-0.2 * cdist(A, B, "sqeuclidean")),
    "sigmoid": lambda A, B: np.tanh(0.2 * A @ B.T + 1),
}
SETTINGS = {"gamma": 0.2, "coef0": 1}


def clouds(n, d=4, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % n_classes)
    return rng.normal(size=(n, d)) + rng.normal(size=(n_classes, d))[y], y


def scaled_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def signed_alphas(model, n):
    beta = np.zeros(n)
    beta[model.support_] = model.dual_coef_[0]
    return beta


def dual_objective(model, K):
    beta = signed_alphas(model, len(K))
    return np.abs(beta).sum() - beta @ K @ beta / 2


def assert_kkt(model, K, y, C, tol):
    """The conditions as chapter 9 states them, from the public attributes."""
    y = np.where(y == model.classes_[1], 1, -1)
    beta = signed_alphas(model, len(K))
    alpha, margin = y * beta, y * (K @ beta + model.intercept_[0])
    assert np.all((alpha >= 0) & (alpha <= C))
    assert abs(beta.sum()) <= 1e-10 * alpha.max()
    assert np.all(margin[alpha < C] >= 1 - tol)
    assert np.all(margin[alpha > 0] <= 1 + tol)
