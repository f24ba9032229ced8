import numpy as np


def knn_with(weigh, last_wins=False):
    def predict(X, y, x, k):
        r = np.linalg.norm(X - x, axis=1)
        nearest = np.lexsort((np.arange(len(r)) * (-1 if last_wins else 1), r))[:k]
        return np.average(y[nearest], weights=weigh(r[nearest]))

    return predict


def inverse(r):
    return r == 0 if r.min() == 0 else 1 / r


MISTAKES = {
    "lp_distance": [
        lambda a, b, p: np.sum(abs(a - b) ** p) ** (1 / p),
        lambda a, b, p: abs(np.max(a - b)) if p == np.inf else np.linalg.norm(a - b, p),
    ],
    "weighted_knn": [
        knn_with(np.ones_like),
        knn_with(lambda r: inverse(r**2)),
        knn_with(lambda r: 1 / (r + 1e-3)),
        knn_with(inverse, last_wins=True),
    ],
    "box_distance": [
        lambda x, lower, upper: np.linalg.norm(np.minimum(abs(x - lower), abs(x - upper))),
        lambda x, lower, upper: np.linalg.norm(np.maximum(x - upper, 0)),
    ],
}
