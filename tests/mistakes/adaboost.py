import numpy as np


def updated(v, y, u, share):
    error = v[y != u].sum()
    return v * np.exp(-share * np.log((1 - error) / error) * y * u)


def cuts_between_equal_values(x, y, v):
    errors = v[y == 1].sum() - np.cumsum((v * y)[np.argsort(x, kind="stable")])
    return min(errors.min(), 1 - errors.max())


MISTAKES = {
    "reweight": [
        lambda v, y, u: updated(v, y, u, 1 / 2),  # not normalised
        lambda v, y, u: updated(v, y, u, 1) / updated(v, y, u, 1).sum(),  # the two forms mixed
    ],
    "stump_error": [
        lambda x, y, v: min(v[np.where(x <= b, 1, -1) != y].sum() for b in x),
        lambda x, y, v: min(np.mean(np.where(x <= b, s, -s) != y) for b in x for s in (-1, 1)),
        cuts_between_equal_values,
    ],
}
