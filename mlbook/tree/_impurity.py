"""Measures of how mixed a set of labels is, and of how much a feature unmixes it."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.special import entr

from mlbook._typing import Floats
from mlbook._validation import as_label_array, as_labels, as_weights, encode_categories


def entropy_of_shares(shares: Floats) -> Floats:
    """−Σ p log2 p along the last axis, with 0 log 0 = 0."""
    return entr(shares).sum(axis=-1) / np.log(2)


def gini_of_shares(shares: Floats) -> Floats:
    """Σ p (1 − p) along the last axis."""
    return np.einsum("...c,...c->...", shares, 1 - shares)


def error_of_shares(shares: Floats) -> Floats:
    """1 − max p along the last axis."""
    return 1 - shares.max(axis=-1)


def entropy(y: Any, sample_weight: Any = None) -> float:
    """The entropy of some labels, in bits.

    >>> entropy(["a", "a", "b", "c"])
    1.5
    """
    return float(entropy_of_shares(_shares(y, sample_weight)))


def gini(y: Any, sample_weight: Any = None) -> float:
    """The Gini index of some labels: the chance that two draws, with replacement, differ.

    >>> gini(["a", "a", "b", "c"])
    0.625
    """
    return float(gini_of_shares(_shares(y, sample_weight)))


def information_gain(x: Any, y: Any, sample_weight: Any = None) -> float:
    """H(y) − H(y | x) in bits, where each distinct value of the feature x is a category.

    With gaps in x, it is the gain on the known rows times their share of the weight.

    >>> information_gain(["sun", "sun", "rain", "rain"], ["go", "go", "stay", "stay"])
    1.0
    """
    return _gain_and_split_entropy(x, y, sample_weight)[0]


def gain_ratio(x: Any, y: Any, sample_weight: Any = None) -> float:
    """The information gain divided by the entropy of x, in which gaps count as one more value.

    It is 0 for a constant feature.

    >>> gain_ratio([1, 2, 3, 4], ["go", "go", "stay", "stay"])
    0.5
    """
    gain, split_entropy = _gain_and_split_entropy(x, y, sample_weight)
    return gain / split_entropy if split_entropy > 0 else 0.0


def _shares(y: Any, sample_weight: Any) -> Floats:
    _, labels = as_labels(y, len(y))
    totals = np.bincount(labels, as_weights(sample_weight, len(labels)))
    return totals / totals.sum()


def _gain_and_split_entropy(x: Any, y: Any, sample_weight: Any) -> tuple[float, float]:
    x = as_label_array(x)
    if x.ndim != 1:
        raise ValueError(f"x must be one column; it has the shape {x.shape}.")
    codes = encode_categories(x, "x")
    _, labels = as_labels(y, len(x))
    weights = as_weights(sample_weight, len(x))
    known = ~np.isnan(codes)
    split_entropy = entropy(np.where(known, codes, -1), weights)
    if not weights[known].any():
        return 0.0, split_entropy
    joint = coo_array(
        (weights[known] / weights[known].sum(), (codes[known].astype(int), labels[known]))
    )
    joint.sum_duplicates()
    # H(y | x) = H(x, y) − H(x)
    H_y, H_x, H_xy = map(entropy_of_shares, (joint.sum(axis=0), joint.sum(axis=1), joint.data))
    return float(max(H_y + H_x - H_xy, 0) * weights[known].sum() / weights.sum()), split_entropy
