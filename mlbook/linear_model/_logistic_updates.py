"""The updates of logistic regression's SGD.

`optimize.sgd` takes a gradient with an entry for every parameter. Here an update touches only the
weights of the columns that its rows have. The others owe their penalty until they are next read.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from mlbook._compile import kernel, rough_kernel, subroutine
from mlbook._sparse import as_unsigned
from mlbook._typing import Floats, Ints
from mlbook.linear_model._dense_rows import add_rows, multiply
from mlbook.linear_model._logistic_objective import LogisticObjective
from mlbook.linear_model._running_scales import Seen, centre_and_spread
from mlbook.linear_model._sparse_rows import Parts

Amount = TypeVar("Amount", float, Floats)


class Updates(NamedTuple):
    """Part of a pass. Each update takes the next `size` rows, and has its own step size."""

    rows: Ints
    size: int
    etas: Floats
    labels: Ints  # of those rows
    weights: Floats  # 1 for an average row


def descend_dense(
    objective: LogisticObjective, start: Floats, size: int, pieces: Iterator[Updates]
) -> Floats:
    design, theta, prices = objective.design, start.T.copy(), objective.prices.ravel()
    every, scores = np.arange(design.d), np.empty((len(theta), size))
    for updates in pieces:
        dense_updates(design.dense(updates.rows, every), updates, prices, theta, scores)
    return theta.T


def descend_sparse(
    objective: LogisticObjective, start: Floats, size: int, pieces: Iterator[Updates]
) -> Floats:
    design, theta, prices = objective.design, start.copy(), objective.prices.ravel()
    X = as_unsigned(design.X.indptr), as_unsigned(design.X.indices), design.X.data
    units, scores = np.append(design.unit, design.one), np.empty((size, theta.shape[1]))
    paid_until, now = np.zeros(len(theta)), 0.0
    for updates in pieces:
        now = sparse_updates(X, units, updates, prices, paid_until, now, theta, scores)
    return theta * kept(prices, now - paid_until)[:, None]


def faded(w: Floats, seen: Seen, centred: bool, lam: float, elapsed: float) -> Floats:
    """The weights after steps of this total size, had no row touched them."""
    (filled, mean, squares), shares = seen.tallies, np.empty(len(w))
    fade(filled, mean, squares, seen.weight, centred, lam, elapsed, shares)
    return np.einsum("jc,j->jc", w, shares)


@subroutine
def kept(price: Amount, owed: Amount) -> Amount:
    """The share of a weight that the penalty leaves, after steps whose sizes add up to `owed`."""
    return 1 / (1 + price * owed)


@subroutine
def to_moves(scores: Floats, label: int, eta: float) -> None:
    """Turn one row's scores into η (z − π). A single score competes with a fixed score of 0."""
    is_single = len(scores) == 1
    greatest = 0.0 if is_single else scores[0]
    for score in scores:
        greatest = max(greatest, score)
    total = math.exp(-greatest) if is_single else 0.0
    for c in range(len(scores)):
        scores[c] = math.exp(scores[c] - greatest)
        total += scores[c]
    for c in range(len(scores)):
        scores[c] = eta * ((label == c + is_single) - scores[c] / total)


@kernel
def dense_updates(
    X: Floats, updates: Updates, prices: Floats, theta: Floats, scores: Floats
) -> None:
    """X holds the rows of the design, in order. `theta` has a row for each score."""
    for t, eta in enumerate(updates.etas):
        first = t * updates.size
        batch = X[first : first + updates.size]
        multiply(batch, theta, scores)
        for r in range(len(batch)):
            share = updates.weights[first + r] / len(batch)
            to_moves(scores[:, r], updates.labels[first + r], eta * share)
        add_rows(batch, scores, theta)
        for c in range(len(theta)):
            for j in range(len(prices)):
                theta[c, j] *= kept(prices[j], eta)


@rough_kernel
def sparse_updates(
    X: Parts,
    units: Floats,
    updates: Updates,
    prices: Floats,
    paid_until: Floats,
    now: float,
    theta: Floats,
    scores: Floats,
) -> float:
    """`now` is the sum of the step sizes so far, and is returned."""
    (offsets, columns, values), K = X, theta.shape[1]
    for t, eta in enumerate(updates.etas):
        first = t * updates.size
        batch = updates.rows[first : first + updates.size]
        for r, i in enumerate(batch):
            entries = range(offsets[i], offsets[i + 1])
            for e in entries:
                j = columns[e]
                if values[e] == 0:  # a stored zero must count as an absent one
                    continue
                left, paid_until[j] = kept(prices[j], now - paid_until[j]), now
                for c in range(K):
                    theta[j, c] *= left
            for c in range(K):
                total = theta[-1, c] * units[-1]
                for e in entries:
                    total += theta[columns[e], c] * units[columns[e]] * values[e]
                scores[r, c] = total
            share = updates.weights[first + r] / len(batch)
            to_moves(scores[r], updates.labels[first + r], eta * share)
        for r, i in enumerate(batch):
            for c in range(K):
                move = scores[r, c]
                theta[-1, c] += move * units[-1]
                for e in range(offsets[i], offsets[i + 1]):
                    theta[columns[e], c] += move * units[columns[e]] * values[e]
        now += eta
    return now


@kernel
def fade(
    filled: Floats,
    mean: Floats,
    squares: Floats,
    weight: float,
    centred: bool,
    lam: float,
    elapsed: float,
    shares: Floats,
) -> None:
    for j in range(len(shares)):
        _, spread = centre_and_spread(filled[j], mean[j], squares[j], weight, centred)
        shares[j] = kept(lam / (spread * spread + lam), elapsed)
