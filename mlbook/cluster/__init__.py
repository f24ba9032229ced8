"""Clustering: k-means and bisecting k-means."""

from mlbook.cluster._assign import loosen
from mlbook.cluster._bisecting import BisectingKMeans, bisect
from mlbook.cluster._kmeans import KMeans
from mlbook.cluster._lloyd import lloyd
from mlbook.cluster._rows import Rows
from mlbook.cluster._seeding import kmeans_plus_plus
from mlbook.cluster._sums import relocate

__all__ = [
    "BisectingKMeans",
    "KMeans",
    "Rows",
    "bisect",
    "kmeans_plus_plus",
    "lloyd",
    "loosen",
    "relocate",
]
