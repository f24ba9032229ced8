"""The contests and workloads of `mlbook.patterns`.

Our time includes reading every itemset out of the result, which is when its frozenset is made.
"""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from mlxtend import frequent_patterns
from mlxtend.preprocessing import TransactionEncoder
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.data import Data, Input
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from mlbook import datasets, patterns


def one_hot(baskets: list[list[str]]) -> pd.DataFrame:
    encoder = TransactionEncoder()
    return pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)


def _input(label: str, make: Callable[[], list[list[str]]], as_table: bool = False) -> Input:
    def load() -> Data:
        return Data(one_hot(make()) if as_table else make(), None, None)

    return Input(label + (", one-hot" if as_table else ""), load)


def shop(n: int, n_items: int = 500, as_table: bool = False) -> Input:
    """Sparse baskets of about ten items: a few recipes, each with some items forgotten."""

    def make() -> list[list[str]]:
        rng, names = np.random.default_rng(0), np.array([f"item {j}" for j in range(n_items)], "O")
        recipes = (n_items * rng.random((n_items, 5)) ** 2).astype(int)
        drawn = recipes[(n_items * rng.random((n, 3)) ** 2).astype(int)].reshape(n, -1)
        bought = rng.random(drawn.shape) < 0.7
        return [list(dict.fromkeys(names[row[b]])) for row, b in zip(drawn, bought, strict=True)]

    return _input(f"{n:,} sparse baskets", make, as_table)


def survey(n: int, as_table: bool = False) -> Input:
    """Dense baskets: 24 questions, which three kinds of people answer mostly in their own way."""

    def make() -> list[list[str]]:
        rng = np.random.default_rng(0)
        usual = (4 * rng.random((3, 24)) ** 3).astype(int)[rng.integers(3, size=n)]
        answers = np.where(rng.random((n, 24)) < 0.85, usual, rng.integers(4, size=(n, 24)))
        names = np.array([f"{question}={a}" for question in range(24) for a in range(4)], "O")
        return names[answers + 4 * np.arange(24)].tolist()

    return _input(f"{n:,} dense baskets", make, as_table)


def films() -> Input:
    def make() -> list[list[str]]:
        ratings = datasets.load("movie_ratings").X
        return ratings[ratings.rating >= 4].groupby("userId").movieId.agg(list).tolist()

    return _input("671 viewers' liked films", make)


def review_words() -> Input:
    def make() -> list[list[str]]:
        words = CountVectorizer(stop_words="english").build_analyzer()
        return [sorted(set(words(text))) for text in datasets.load("reviews_train").X.review]

    return _input("4,000 reviews' words", make)


def _mlxtend(X: Any, miner: str, support: float) -> pd.DataFrame:
    # Without low_memory it is slower on all but the smallest inputs, and takes gigabytes.
    options = {"low_memory": len(X) > 200} if miner == "apriori" else {}
    table = X if isinstance(X, pd.DataFrame) else one_hot(X)
    return getattr(frequent_patterns, miner)(table, support, use_colnames=True, **options)


def _ours(X: Any, miner: str, support: float) -> Callable[[], Any]:
    return lambda: list(getattr(patterns, miner)(X, support).items())


def mine(data: Data, miner: str = "apriori", support: float = 0.05) -> Contest:
    def agree(a: Any, b: pd.DataFrame) -> bool:
        return dict(a) == dict(zip(b.itemsets, (b.support * len(data.X)).round(), strict=True))

    ours = _ours(data.X, miner, support)
    return Contest(ours, lambda: _mlxtend(data.X, miner, support), agree, "mlxtend")


def mine_beside_c(data: Data, miner: str = "apriori", support: float = 0.05) -> Contest:
    """pyfim gives tuples, which are cheaper than frozensets. Its own memory is not traced."""
    theirs = getattr(import_module("fim"), miner)
    return Contest(
        _ours(data.X, miner, support),
        lambda: theirs(data.X, supp=100 * support),
        lambda a, b: dict(a) == {frozenset(itemset): count for itemset, count in b},
        "pyfim",
    )


def rules(data: Data, support: float = 0.05, confidence: float = 0.6) -> Contest:
    ours, theirs = patterns.fpgrowth(data.X, support), _mlxtend(data.X, "fpgrowth", support)
    options = {
        "min_threshold": confidence - 1e-12,
        "return_metrics": ["support", "confidence", "lift"],
    }

    def agree(a: list[patterns.Rule], b: pd.DataFrame) -> bool:
        lifts = dict(zip(zip(b.antecedents, b.consequents, strict=True), b.lift, strict=True))
        return len(a) == len(b) and np.allclose(
            [lifts.get(r[:2], 0) for r in a], [r.lift for r in a]
        )

    return Contest(
        lambda: patterns.association_rules(ours, confidence),
        lambda: frequent_patterns.association_rules(theirs, **options),
        agree,
        "mlxtend",
    )


# An array, so that doubling it renames the items. Doubling a list would change no rule.
TRIAL = Input("six answers", lambda: Data(np.array(survey(150).load().X, "O")[:, :6], None, None))
# The sizes are set by mlxtend, which needs about a second for each.
LISTS = [(shop(20_000), 0.003), (survey(5000), 0.3), (films(), 0.07)]
WORDS = review_words(), 0.02  # mlxtend's Apriori needs five seconds here
TABLES = [(shop(20_000, as_table=True), 0.003), (survey(5000, as_table=True), 0.3)]
NAMES = {"apriori": "Apriori", "fpgrowth": "FP-growth"}

WORKLOADS = [
    *(W(NAMES[m], mine, data, miner=m, support=s) for m in NAMES for data, s in LISTS + TABLES),
    W("FP-growth", mine, WORDS[0], miner="fpgrowth", support=WORDS[1]),
    *(W(NAMES[m], mine, shop(150, 30), True, miner=m, support=0.1) for m in NAMES),
    W("association rules", rules, films(), support=0.06, confidence=0.6),
]
if find_spec("fim"):
    WORKLOADS += [
        W(NAMES[m], mine_beside_c, data, miner=m, support=s)
        for m in NAMES
        for data, s in [*LISTS, WORDS]
    ]

FIRST_CALLS = [("patterns", miner, (150, 4), "") for miner in NAMES]
