import numpy as np

from mlbook.tree import entropy, information_gain


def midpoints(x):
    return (np.unique(x)[1:] + np.unique(x)[:-1]) / 2


def squared_error(x, y, b):
    return sum(len(side) * side.var() for side in (y[x <= b], y[x > b]))


MISTAKES = {
    "information_gain": [
        lambda x, y: information_gain(x, y) * np.log(2),
        lambda x, y: entropy(y) - np.mean([entropy(y[x == a]) for a in set(x)]),
    ],
    "best_threshold": [
        lambda x, y: min(midpoints(x), key=lambda b: y[x <= b].var() + y[x > b].var()),
        lambda x, y: x[x <= min(midpoints(x), key=lambda b: squared_error(x, y, b))].max(),
    ],
}
