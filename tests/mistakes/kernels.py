import numpy as np


def by_dot_products(A, B, sigma):
    squares = (A**2).sum(axis=1)[:, None] + (B**2).sum(axis=1) - 2 * A @ B.T
    return np.exp(-squares / (2 * sigma**2))


def step_with(length):
    def step(K, y, beta, C, i, j):
        g, q = y - K @ beta, K[i, i] + K[j, j] - 2 * K[i, j]
        rooms = max(C * y[i], 0) - beta[i], beta[j] - min(C * y[j], 0)
        unit = np.eye(len(y))
        return beta + length(g[i] - g[j], q, *rooms) * (unit[i] - unit[j])

    return step


MISTAKES = {
    "gaussian_matrix": [
        lambda A, B, sigma: np.exp(-((A[:, None] - B) ** 2).sum(axis=2) / sigma**2),
        by_dot_products,
    ],
    "smo_step": [
        step_with(lambda slope, q, room_i, room_j: min(slope / max(q, 1e-12), room_i)),
        step_with(lambda slope, q, room_i, room_j: min(slope / q, room_i, room_j) if q > 0 else 0),
    ],
}
