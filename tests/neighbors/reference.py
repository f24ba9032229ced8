import numpy as np
from scipy.spatial.distance import cdist

from mlbook.neighbors import KNeighborsRegressor

ALGORITHMS = ["kd_tree", "brute"]


def exhaustive(X, queries, k, p=2):
    """Sort SciPy's whole distance matrix. A stable sort puts the earlier of tied rows first."""
    distances = (
        cdist(queries, X, "chebyshev") if p == np.inf else cdist(queries, X, "minkowski", p=p)
    )
    rows = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, axis=1), rows


def neighbours(X, queries, k, algorithm, **options):
    model = KNeighborsRegressor(k, algorithm=algorithm, **options)
    return model.fit(X, np.zeros(len(X))).kneighbors(queries)
