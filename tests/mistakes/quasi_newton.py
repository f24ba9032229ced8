import numpy as np
from scipy.special import expit

from mlbook.optimize import bfgs_update, dfp_update


def newton_step(theta, X, z, curvature):
    rows = np.c_[X, np.ones(len(X))]
    pi = expit(rows @ theta)
    return theta - np.linalg.solve((rows.T * curvature(pi)) @ rows, (pi - z) @ rows)


def transposed(G, s, u):
    V = np.eye(len(s)) - np.outer(u, s) / (s @ u)
    return V @ G @ V.T + np.outer(s, s) / (s @ u)


MISTAKES = {
    "newton_step": [
        lambda *case: newton_step(*case, lambda pi: 1 / 4),
        lambda *case: newton_step(*case, lambda pi: pi * (1 - pi) / len(pi)),
    ],
    "bfgs_update": [dfp_update, transposed, lambda G, s, u: bfgs_update(G, u, s)],
}
