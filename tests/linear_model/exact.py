"""Least squares in rational arithmetic, on exactly the floats that the model is given."""

from fractions import Fraction

import numpy as np

rational = np.frompyfunc(Fraction, 1, 1)


def exact_fit(X, y, alpha=0, weights=None, fit_intercept=True):
    """The slopes and the intercept. A tiny `alpha` picks the shortest of many solutions."""
    X, y = rational(np.asarray(X, float)), rational(np.asarray(y, float))
    v = rational(np.ones(len(y)) if weights is None else np.asarray(weights, float))
    x_mean, y_mean = v @ X / v.sum() * fit_intercept, v @ y / v.sum() * fit_intercept
    rows = (X - x_mean).T * v @ np.column_stack([X - x_mean, y - y_mean])
    for j in range(len(rows)):
        rows[j, j] += Fraction(alpha)
    for j in range(len(rows)):
        pivot = rows[j] / rows[j, j]
        rows -= np.outer(rows[:, j], pivot)
        rows[j] = pivot
    return rows[:, -1].astype(float), float(y_mean - x_mean @ rows[:, -1])


def error(w, exact, X):
    """The error in the slopes, each in the units of its column, as a share of their size."""
    scales = np.std(X, axis=0)
    return np.linalg.norm((w - exact) * scales) / np.linalg.norm(exact * scales)
