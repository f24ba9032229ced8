"""k-nearest neighbours (chapter 2). The functions are the steps that the chapter shows."""

from mlbook.neighbors._build import split_node
from mlbook.neighbors._estimators import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    vote,
)
from mlbook.neighbors._kd_tree import KDTree, Node, SearchStep
from mlbook.neighbors._search import offer, search

__all__ = [
    "KDTree",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "Node",
    "SearchStep",
    "offer",
    "search",
    "split_node",
    "vote",
]
