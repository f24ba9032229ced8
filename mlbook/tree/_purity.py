"""What a split is scored by.

A row is an *entry*: it adds an amount to one slot of a vector of totals. In classification the
slot is its class and the amount its weight. In regression there is one slot, and the amount is
its weight times its residual. Every criterion is then a *purity* of the totals S and the weight
W, which is minus the cost W × impurity, apart from a term that no split changes:

    Gini and squared error: Σ S² / W     entropy: Σ S log2 S − W log2 W     error: max S

The Gini index of two classes is twice a squared error, so it needs just one slot too. So does
second-order boosting, where the amount is a gradient and the weight is a second derivative.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mlbook._compile import subroutine
from mlbook._typing import Floats
from mlbook.tree._plan import Plan

# The columns of an entry. COUNT is 1, or the part of a row that a gap sent this way.
TARGET, AMOUNT, WEIGHT, COUNT = range(4)
# Gains that differ by less than this share of a node's scale are tied, and the first one wins.
TIE = 1e-12


class Rules(NamedTuple):
    """What makes a split good, and what makes it allowed."""

    # These are True or None. Those differ in type, so each case gets compiled loops of its own.
    one_slot: bool | None
    squares: bool | None
    penalised: bool | None
    error: bool  # with no squares, the criterion is the error or else the entropy
    min_count: float  # in each child, or in two children of a multiway split
    min_weight: float
    share_gaps: bool  # as C4.5 does; otherwise they all take one branch
    l1: float
    l2: float
    x_log_x: Floats  # a table for whole x


def rules_of(plan: Plan, n_values: int) -> Rules:
    """The rules for a tree whose nodes hold `n_values` numbers."""
    one_slot = plan.criterion in ("squared_error", "newton") or (plan.criterion, n_values) == (
        "gini",
        2,
    )
    return Rules(
        one_slot=one_slot or None,
        squares=plan.criterion not in ("entropy", "log_loss", "error") or None,
        penalised=plan.criterion == "newton" or None,
        error=plan.criterion == "error",
        min_count=plan.min_leaf - 1e-9,  # a sum of parts of rows may fall just short
        min_weight=float(plan.min_leaf_weight),
        share_gaps=plan.share_gaps,
        l1=plan.l1,
        l2=plan.l2,
        x_log_x=_x_log_x(),
    )


@cache
def _x_log_x() -> Floats:
    x = np.arange(2.0**16)
    return x * np.log2(np.maximum(x, 1))


@subroutine
def leaf_score(G: float, H: float, l1: float, l2: float) -> float:
    """Twice the fall in G w + ½ (H + l2) w² + l1 |w|, from w = 0 to the best w."""
    excess = abs(G) - l1
    return excess * excess / (H + l2) if excess > 0 else 0.0


@subroutine
def leaf_value(G: float, H: float, l1: float, l2: float) -> float:
    """That best w."""
    excess = abs(G) - l1
    return -math.copysign(excess, G) / (H + l2) if excess > 0 else 0.0


@subroutine
def slot_of(target: float, n_slots: int) -> int:
    return int(target) if n_slots > 1 else 0


@subroutine
def term(total: float, rules: Rules) -> float:
    """One slot's part in a purity. A lone slot's is the total itself, which `purity` squares."""
    if rules.squares is not None:
        return total * total if rules.one_slot is None else total
    if 0 <= total < len(rules.x_log_x) and total == int(total):
        return rules.x_log_x[int(total)]
    return total * math.log2(total) if total > 0 else 0.0


@subroutine
def update(terms: float, before: float, after: float, rules: Rules) -> float:
    """The sum of the terms, after one slot's total has grown. For the error, their maximum."""
    if rules.squares is None and rules.error:
        return after if after > terms else terms
    return terms + (term(after, rules) - term(before, rules))


@subroutine
def purity(terms: float, weight: float, rules: Rules) -> float:
    if rules.one_slot is not None:
        if rules.penalised is None:
            return terms * terms / weight
        return leaf_score(terms, weight, rules.l1, rules.l2)
    if rules.squares is not None:
        return terms / weight
    return terms if rules.error else terms - term(weight, rules)


@subroutine
def is_allowed(count: float, weight: float, rules: Rules) -> bool:
    return (count >= rules.min_count) & (weight >= rules.min_weight)
