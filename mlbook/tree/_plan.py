"""The choices in which ID3, C4.5 and CART differ."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlbook._typing import Floats, Ints


def by_gain(gain: Floats, split_entropy: Floats, tie: Floats) -> Ints:
    """ID3's and CART's choice of feature. The arrays have a column for each node."""
    return np.argmax(gain >= gain.max(axis=0) - tie, axis=0)


def by_gain_ratio(gain: Floats, split_entropy: Floats, tie: Floats) -> Ints:
    """C4.5's: the best gain ratio among the features of at least average gain."""
    possible = gain > -np.inf
    average = gain.sum(axis=0, where=possible) / np.maximum(possible.sum(axis=0), 1)
    eligible = (gain >= average - tie) & (split_entropy > 0)
    ratio = np.divide(gain, split_entropy, out=np.full_like(gain, -np.inf), where=eligible)
    return by_gain(ratio, split_entropy, tie)


@dataclass(frozen=True)
class Plan:
    """How to grow a tree. The estimators' parameters, resolved against the data."""

    criterion: str
    choose: Callable[[Floats, Floats, Floats], Ints] = by_gain
    share_gaps: bool = False
    max_depth: float = math.inf
    min_split: int = 2
    min_leaf: int = 1
    min_leaf_weight: float = 0.0
    min_node_gain: float = 0.0  # fall in impurity
    min_total_gain: float = 0.0  # fall in weight × impurity
    max_leaves: int | None = None
    max_features: int | None = None
    features: Ints | None = None  # the only columns that may be asked about
    l1: float = 0.0  # penalties on a leaf's value, for the criterion "newton"
    l2: float = 0.0
