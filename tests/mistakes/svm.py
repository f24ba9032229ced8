import numpy as np


def edge_intercepts(X, y, alpha):
    return y - X @ ((alpha * y) @ X)


def forgets_the_interval(X, y, alpha, C):
    free = (alpha > 0) & (alpha < C)
    return edge_intercepts(X, y, alpha)[free if free.any() else alpha > 0].mean()


MISTAKES = {
    "geometric_margin": [
        lambda X, y, w, b: np.min(y * (X @ w + b)),
        lambda X, y, w, b: np.min(np.abs(X @ w + b)) / np.linalg.norm(w),
    ],
    "svm_intercept": [
        lambda X, y, alpha, C: edge_intercepts(X, y, alpha)[alpha.argmax()],
        forgets_the_interval,
    ],
}
