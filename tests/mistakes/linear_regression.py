import numpy as np

from mlbook.linear_model import Ridge, soft_threshold


def penalised_intercept(X, y, lam):
    A = np.column_stack([X, np.ones(len(y))])
    return np.linalg.solve(A.T @ A / len(y) + lam * np.eye(A.shape[1]), A.T @ y / len(y))


def summed_loss(X, y, lam):
    model = Ridge(lam).fit(X, y)
    return [*model.coef_, model.intercept_]


def all_at_once(X, y, w, lam):
    squares = np.mean(X**2, axis=0)
    return [soft_threshold(z, lam) for z in X.T @ (y - X @ w) / len(y) + squares * w] / squares


def assuming_unit_variance(X, y, w, lam):
    for j in range(len(w)):
        w[j] = soft_threshold(X[:, j] @ (y - X @ w) / len(y) + w[j], lam)
    return w


MISTAKES = {
    "ridge_fit": [penalised_intercept, summed_loss],
    "lasso_sweep": [all_at_once, assuming_unit_variance],
}
