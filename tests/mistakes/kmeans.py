import numpy as np
from scipy.spatial.distance import cdist


def step(X, centres, metric="euclidean", average=np.mean):
    labels = cdist(X, centres, metric).argmin(axis=1)
    return [average(X[labels == c], axis=0) for c in range(len(centres))]


def shares(odds):
    return odds / odds.sum()


MISTAKES = {
    "lloyd_step": [
        lambda X, centres: step(X, centres, metric="cityblock"),
        lambda X, centres: step(X, centres, average=np.median),
    ],
    "seeding_probabilities": [
        lambda X, centres: shares(cdist(X, centres).min(axis=1)),
        lambda X, centres: shares(cdist(X, centres)[:, -1] ** 2),
    ],
}
