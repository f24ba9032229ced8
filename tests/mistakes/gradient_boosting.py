import numpy as np
from scipy.special import expit


def errors(y, f):
    return (y == 1) - expit(f)


def curvatures(f):
    return expit(f) * expit(-f)


def by_leaf(summary, values, leaves):
    return np.array([summary(values[leaves == leaf]) for leaf in leaves])


MISTAKES = {
    "log_loss_leaf": [
        lambda y, f: errors(y, f).mean(),
        lambda y, f: np.mean(errors(y, f) / curvatures(f)),
        lambda y, f: np.sum(y - expit(f)) / curvatures(f).sum(),
    ],
    "absolute_round": [
        lambda y, f, leaves, eta: f + eta * by_leaf(np.mean, y - f, leaves),
        lambda y, f, leaves, eta: f + eta * by_leaf(np.median, np.sign(y - f), leaves),
        lambda y, f, leaves, eta: (
            f + eta * (by_leaf(np.median, y, leaves) - by_leaf(np.median, f, leaves))
        ),
        lambda y, f, leaves, eta: f + by_leaf(np.median, y - f, leaves),
    ],
}
